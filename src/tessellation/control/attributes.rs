//! The vertex data that is interpolated across patches, packed as the output will be.

use bevy::{
    mesh::{MeshVertexAttribute, VertexFormat, morph::MorphAttributes},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use super::{source::Source, weld::NONE, welded::Between};
use crate::tessellation::refusal::Refusal;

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

    /// Packs the given vertices of a source, each with the given normal in place of its own.
    pub(super) fn new(source: &Source, vertices: &[(u32, Vec3)]) -> Result<Self, Refusal> {
        let mesh = &source.mesh;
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
            layout.push_vertex(&mut words, source, &columns, vertex, normal);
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
            morphs: Vec::from_iter(targets.flat_map(|target| {
                vertices
                    .iter()
                    .map(|&(vertex, _)| morph_at(source, target, vertex))
            })),
        })
    }
}

impl Between {
    /// The nearer end comes first. A blend takes three.
    fn weighted<T: Copy>(&self, [a, b]: [T; 2]) -> [(T, f32); 3] {
        let mut blend = [(a, 1.0 - self.share), (b, self.share), (a, 0.0)];
        blend.sort_by(|a, b| b.1.total_cmp(&a.1));
        blend
    }
}

impl VertexLayout {
    /// `columns` has the size and the bytes of each attribute after the normal.
    fn push_vertex(
        &self,
        words: &mut Vec<u32>,
        source: &Source,
        columns: &[(usize, &[u8])],
        vertex: u32,
        normal: Vec3,
    ) {
        // Positions come from the patch, not from here.
        words.extend([0; 3]);
        words.extend(normal.to_array().map(f32::to_bits));
        if let Some(between) = source.between(vertex) {
            let [a, b] = between.ends.map(|end| {
                let mut words = Vec::new();
                self.push_vertex(&mut words, source, columns, end, normal);
                words
            });
            return self.push_blend(words, between.weighted([&a, &b]), normal);
        }
        for &(size, bytes) in columns {
            let (chunks, _) = bytes[vertex as usize * size..][..size].as_chunks();
            words.extend(chunks.iter().map(|&chunk| u32::from_ne_bytes(chunk)));
        }
    }

    /// All that follows the position and the normal. The first source is the nearest.
    pub fn push_blend(&self, words: &mut Vec<u32>, sources: [(&[u32], f32); 3], normal: Vec3) {
        let mixed = |word: usize| -> f32 {
            sources
                .iter()
                .map(|(source, weight)| f32::from_bits(source[word]) * weight)
                .sum()
        };
        let (start, nearest) = (words.len() - 6, sources[0].0);
        while words.len() < start + self.stride as usize {
            let word = words.len() - start;
            if word == self.skin as usize {
                words.extend(merged_skin(
                    sources.map(|(source, weight)| (&source[word..word + 6], weight)),
                ));
            } else if word == self.tangent as usize {
                let tangent = vec3(mixed(word), mixed(word + 1), mixed(word + 2));
                words.extend(
                    tangent
                        .reject_from_normalized(normal)
                        .normalize_or(tangent)
                        .to_array()
                        .map(f32::to_bits),
                );
                words.push(nearest[word + 3]);
            } else if self.copied[word / 32] >> (word % 32) & 1 == 1 {
                words.push(nearest[word]);
            } else {
                words.push(mixed(word).to_bits());
            }
        }
    }
}

/// Merges the up to twelve joints of three corners into the strongest four. Ties go to the lower joint.
fn merged_skin(sources: [(&[u32], f32); 3]) -> [u32; 6] {
    let mut merged: Vec<(u16, f32)> = Vec::with_capacity(12);
    for (source, share) in sources {
        for (&joint, &weight) in bytemuck::cast_slice::<_, u16>(&source[4..])
            .iter()
            .zip(source)
        {
            match merged.iter_mut().find(|(other, _)| *other == joint) {
                Some((_, sum)) => *sum += f32::from_bits(weight) * share,
                None => merged.push((joint, f32::from_bits(weight) * share)),
            }
        }
    }
    merged.retain(|&(_, weight)| weight > 0.0);
    merged.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    merged.resize(4, (0, 0.0));
    let total = merged
        .iter()
        .map(|(_, weight)| weight)
        .sum::<f32>()
        .max(1e-20);
    let [a, b, c, d] = [0, 1, 2, 3].map(|slot| (merged[slot].1 / total).to_bits());
    let [first, second] = bytemuck::cast([0, 1, 2, 3].map(|slot| merged[slot].0));
    [a, b, c, d, first, second]
}

pub(super) fn morph_at(
    source: &Source,
    target: &[MorphAttributes],
    vertex: u32,
) -> MorphAttributes {
    match source.between(vertex) {
        Some(between) => {
            blended_morph(between.weighted(between.ends.map(|end| morph_at(source, target, end))))
        }
        None => target[vertex as usize],
    }
}

pub(in crate::tessellation) fn blended_morph(
    blend: [(MorphAttributes, f32); 3],
) -> MorphAttributes {
    let mixed = |field: fn(&MorphAttributes) -> Vec3| {
        (blend.iter())
            .map(|(morph, weight)| field(morph) * *weight)
            .sum()
    };
    MorphAttributes::new(
        mixed(|morph| morph.position),
        mixed(|morph| morph.normal),
        mixed(|morph| morph.tangent),
    )
}
