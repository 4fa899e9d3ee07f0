//! Makes on the CPU the vertices that `vertices.wgsl` and `morphs.wgsl` make on the GPU.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use super::{CurvedPatch, FULL, Form, Geometry, Site, coordinates};
use crate::{
    bevy_internals::mesh_readback::unpack_vertices,
    tessellation::{control::blended_morph, plan::Piece},
};

/// A site's wedges by falling weight. Both sides of an edge then add the same terms in the same order.
type Blend = [(u32, f32); 3];

impl Geometry {
    pub fn to_mesh(&self, pieces: &[Piece], has_base_normals: bool) -> Mesh {
        let (control, attributes) = (&**self.control, &self.control.attributes);
        let forms = Vec::from_iter(self.members.iter().map(|member| member.form()));
        let (mut words, mut blends, mut indices) = (Vec::new(), Vec::new(), Vec::new());
        let mut add_vertex = |patch: &CurvedPatch, site: Site, footprint: f32| {
            let (position, normal) = self.vertex(&forms, patch, site, footprint, has_base_normals);
            let blend = self.blend(site);
            blends.push(blend);
            words.extend(
                [position, normal]
                    .map(|vector| vector.to_array().map(f32::to_bits))
                    .as_flattened(),
            );
            let sources = blend.map(|(wedge, weight)| {
                (
                    attributes.of(wedge).expect("vertices lie on own patches"),
                    weight,
                )
            });
            (attributes.layout).push_blend(&mut words, sources, normal);
        };
        let mut vertex_count = 0;
        for piece in pieces {
            let (patch, dicing) = (self.patch(&forms, piece.patch), piece.dicing());
            let vertices =
                Vec::from_iter((0..dicing.point_count()).map(|point| piece.vertex(point)));
            for (point, &vertex) in (0..).zip(&vertices) {
                if vertex == vertex_count {
                    let at = dicing.point(point);
                    add_vertex(&patch, piece.site(at), piece.footprint(at));
                    vertex_count += 1;
                }
            }
            indices.extend(
                dicing
                    .triangles()
                    .flatten()
                    .map(|point| vertices[point as usize]),
            );
        }
        // Bevy cannot hold an empty mesh, so that becomes one triangle with no area.
        if pieces.is_empty() {
            let site = Site::on_side(3 * control.own_patches.start, 0);
            add_vertex(&self.patch(&forms, site.patch), site, 0.0);
            indices = vec![0; 3];
        }

        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
            .with_inserted_indices(Indices::U32(indices));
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

    fn patch<'a>(&'a self, forms: &'a [Form], index: u32) -> CurvedPatch<'a> {
        let form = &forms[self.control.patches[index as usize].member as usize];
        CurvedPatch::new(&self.control, index as usize, form, self.scale)
    }

    /// Returns the position and the normal at a site of `patch`. `footprint` is that of [`CurvedPatch::normal`].
    fn vertex(
        &self,
        forms: &[Form],
        patch: &CurvedPatch,
        site: Site,
        footprint: f32,
        has_base_normal: bool,
    ) -> (Vec3, Vec3) {
        let owned = site.owned(&self.control);
        let other = (owned.patch != site.patch).then(|| self.patch(forms, owned.patch));
        let (owner, there, at) = (
            other.as_ref().unwrap_or(patch),
            coordinates(owned.weights),
            coordinates(site.weights),
        );
        let member = |site: Site| self.control.patches[site.patch as usize].member;
        // Where one smooth sheet goes on in another mesh, both take the owner's normal.
        let goes_on = || {
            member(owned) != member(site)
                && !owner.relief.is_empty()
                && owner.base_normal(there).dot(patch.base_normal(at)) > 0.9999
        };
        let normal = match has_base_normal || patch.relief.is_empty() {
            true => patch.base_normal(at),
            false if goes_on() => owner.normal(there, footprint),
            false => patch.normal(at, footprint),
        };
        (owner.position(there).into(), normal.into())
    }

    fn blend(&self, site: Site) -> Blend {
        let wedges = self.control.patches[site.patch as usize].wedges;
        let mut blend =
            [0, 1, 2].map(|corner| (wedges[corner], site.weights[corner] as f32 / FULL as f32));
        blend.sort_by(|a, b| b.1.total_cmp(&a.1));
        blend
    }
}
