//! Makes on the CPU the vertices that `vertices.wgsl` and `morphs.wgsl` make on the GPU.

use bevy::{
    mesh::{Indices, PrimitiveTopology, morph::MorphAttributes},
    prelude::*,
};

use super::{CurvedPatch, FULL, Form, Geometry, ListedVertex, Site, coordinates};
use crate::{bevy_internals::mesh_readback::unpack_vertices, tessellation::control::VertexLayout};

/// A site's wedges by falling weight. Both sides of an edge then add the same terms in the same order.
type Blend = [(u32, f32); 3];

impl Geometry {
    pub fn to_mesh(&self, vertices: &[ListedVertex], indices: &[u32]) -> Mesh {
        let (control, attributes) = (&*self.control, &self.control.attributes);
        let forms: Vec<Form> = self
            .shapes
            .iter()
            .map(|&shape| Form { shape, ..default() })
            .collect();
        let patch = |site: Site| {
            let form = &forms[control.patches[site.patch as usize].member as usize];
            CurvedPatch::new(control, site.patch as usize, form, self.scale)
        };
        let blends: Vec<Blend> = vertices
            .iter()
            .map(|vertex| self.blend(vertex.site))
            .collect();

        let mut words = Vec::with_capacity(vertices.len() * attributes.layout.stride as usize);
        for (vertex, blend) in vertices.iter().zip(&blends) {
            let owned = vertex.site.owned(control);
            let (owner, at) = (patch(owned), coordinates(owned.weights));
            let position = owner.base(at) + owner.step(at) * vertex.height;
            let normal = match self.has_base_normals || vertex.normal == Vec3::ZERO {
                true => patch(vertex.site)
                    .base_normal(coordinates(vertex.site.weights))
                    .into(),
                false => vertex.normal,
            };
            words.extend(
                [position.into(), normal]
                    .map(Vec3::into)
                    .map(|vector: [f32; 3]| vector.map(f32::to_bits))
                    .as_flattened(),
            );
            let sources = blend.map(|(wedge, weight)| {
                (
                    attributes.of(wedge).expect("vertices lie on own patches"),
                    weight,
                )
            });
            push_attributes(&mut words, &attributes.layout, sources, normal);
        }

        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
            .with_inserted_indices(Indices::U32(indices.into()));
        unpack_vertices(&mut mesh, &attributes.list, bytemuck::cast_slice(&words));
        if attributes.morph_target_count > 0 {
            let targets = attributes.morphs.chunks(control.own_wedge_count as usize);
            mesh.set_morph_targets(
                targets
                    .flat_map(|target| blends.iter().map(|blend| morph(target, blend)))
                    .collect(),
            );
        }
        mesh
    }

    fn blend(&self, site: Site) -> Blend {
        let wedges = self.control.patches[site.patch as usize].wedges;
        let mut blend =
            [0, 1, 2].map(|corner| (wedges[corner], site.weights[corner] as f32 / FULL as f32));
        blend.sort_by(|a, b| b.1.total_cmp(&a.1));
        blend
    }
}

/// All that follows the position and the normal.
fn push_attributes(
    words: &mut Vec<u32>,
    layout: &VertexLayout,
    sources: [(&[u32], f32); 3],
    normal: Vec3,
) {
    let mixed = |word: usize| -> f32 {
        sources
            .iter()
            .map(|(source, weight)| f32::from_bits(source[word]) * weight)
            .sum()
    };
    let (start, nearest) = (words.len() - 6, sources[0].0);
    while words.len() < start + layout.stride as usize {
        let word = words.len() - start;
        if word == layout.skin as usize {
            words.extend(merged_skin(
                sources.map(|(source, weight)| (&source[word..word + 6], weight)),
            ));
        } else if word == layout.tangent as usize {
            let tangent = vec3(mixed(word), mixed(word + 1), mixed(word + 2));
            words.extend(
                tangent
                    .reject_from_normalized(normal)
                    .normalize_or(tangent)
                    .to_array()
                    .map(f32::to_bits),
            );
            words.push(nearest[word + 3]);
        } else if layout.copied[word / 32] >> (word % 32) & 1 == 1 {
            words.push(nearest[word]);
        } else {
            words.push(mixed(word).to_bits());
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

fn morph(target: &[MorphAttributes], blend: &Blend) -> MorphAttributes {
    let mixed = |field: fn(&MorphAttributes) -> Vec3| {
        blend
            .iter()
            .map(|&(wedge, weight)| field(&target[wedge as usize]) * weight)
            .sum()
    };
    MorphAttributes::new(
        mixed(|morph| morph.position),
        mixed(|morph| morph.normal),
        mixed(|morph| morph.tangent),
    )
}
