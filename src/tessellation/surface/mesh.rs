//! Makes on the CPU the vertices that `vertices.wgsl` and `morphs.wgsl` make on the GPU.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use super::{CurvedPatch, FULL, Form, Geometry, ListedVertex, Site, coordinates};
use crate::{bevy_internals::mesh_readback::unpack_vertices, tessellation::control::blended_morph};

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
            (attributes.layout).push_blend(&mut words, sources, normal);
        }

        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
            .with_inserted_indices(Indices::U32(indices.into()));
        unpack_vertices(&mut mesh, &attributes.list, bytemuck::cast_slice(&words));
        if attributes.morph_target_count > 0 {
            let targets = attributes.morphs.chunks(control.own_wedge_count as usize);
            mesh.set_morph_targets(
                targets
                    .flat_map(|target| {
                        blends.iter().map(|blend| {
                            blended_morph(
                                blend.map(|(wedge, weight)| (target[wedge as usize], weight)),
                            )
                        })
                    })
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
