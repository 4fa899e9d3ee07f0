//! The vertex data that is interpolated across patches, packed as the output will be.

use bevy::{
    mesh::{MeshVertexAttribute, VertexFormat, morph::MorphAttributes},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use super::weld::NONE;
use crate::tessellation::{
    refusal::Refusal,
    slices::{self, checkpoint},
};

const MAX_VERTEX_WORDS: usize = 64;

/// Where the attributes that need more than a weighted sum lie in a vertex, in words.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(in crate::tessellation) struct VertexLayout {
    pub stride: u32,
    pub tangent: u32,
    /// Four weights, then four 16-bit joint indices.
    pub skin: u32,
    /// A bit for each word that is no `f32` and comes from the nearest corner.
    pub copied: [u32; 2],
}

pub(in crate::tessellation) struct Attributes {
    /// The source's, with normals added if it has none. Position and normal come first.
    pub list: Vec<MeshVertexAttribute>,
    pub layout: VertexLayout,
    pub words: Vec<u32>,
    /// All vertices of the first target, then of the second, and so on.
    pub morphs: Vec<MorphAttributes>,
    pub morph_target_count: u32,
}

impl Attributes {
    /// The words of one of the mesh's own wedges.
    pub fn of(&self, wedge: u32) -> Option<&[u32]> {
        let stride = self.layout.stride as usize;
        self.words
            .get(wedge as usize * stride..(wedge as usize + 1) * stride)
    }

    /// Packs the given vertices of `mesh`, each with the given normal in place of its own.
    pub(super) async fn new(mesh: &Mesh, vertices: &[(u32, Vec3)]) -> Result<Self, Refusal> {
        let mut list = vec![Mesh::ATTRIBUTE_POSITION, Mesh::ATTRIBUTE_NORMAL];
        let mut layout = VertexLayout {
            stride: 6,
            tangent: NONE,
            skin: NONE,
            copied: [0; 2],
        };
        let mut columns = Vec::new();
        for (attribute, values) in mesh
            .attributes()
            .filter(|(attribute, _)| attribute.id > Mesh::ATTRIBUTE_NORMAL.id)
        {
            let size = attribute.format.size() as usize;
            let words = layout.stride as usize..layout.stride as usize + size / 4;
            if !size.is_multiple_of(4) || words.end > MAX_VERTEX_WORDS {
                return Err(Refusal::VertexLayout);
            }
            let is = |other: MeshVertexAttribute| {
                (attribute.id, attribute.format) == (other.id, other.format)
            };
            if is(Mesh::ATTRIBUTE_TANGENT) {
                layout.tangent = layout.stride;
            }
            if is(Mesh::ATTRIBUTE_JOINT_INDEX)
                && mesh.contains_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT)
            {
                layout.skin = layout.stride - 4;
            }
            use VertexFormat::{Float32, Float32x2, Float32x3, Float32x4};
            if !matches!(
                attribute.format,
                Float32 | Float32x2 | Float32x3 | Float32x4
            ) {
                words
                    .clone()
                    .for_each(|word| layout.copied[word / 32] |= 1 << (word % 32));
            }
            layout.stride = words.end as u32;
            list.push(*attribute);
            columns.push((size, values.get_bytes()));
        }

        let mut words = Vec::with_capacity(vertices.len() * layout.stride as usize);
        for &(vertex, normal) in vertices {
            checkpoint().await;
            // Positions come from the patch, not from here.
            words.extend([0; 3]);
            words.extend(normal.to_array().map(f32::to_bits));
            for &(size, bytes) in &columns {
                let (chunks, _) = bytes[vertex as usize * size..][..size].as_chunks();
                words.extend(chunks.iter().map(|&chunk| u32::from_ne_bytes(chunk)));
            }
        }

        let targets = mesh
            .get_morph_targets()
            .unwrap_or_default()
            .chunks_exact(mesh.count_vertices().max(1));
        Ok(Self {
            list,
            layout,
            words,
            morph_target_count: targets.len() as u32,
            morphs: slices::collect(
                targets
                    .flat_map(|target| vertices.iter().map(|&(vertex, _)| target[vertex as usize])),
            )
            .await,
        })
    }
}
