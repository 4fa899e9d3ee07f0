//! A tile: one mesh that is generated, kept and culled by itself.

use std::sync::Arc;

use bevy::{
    asset::uuid::Uuid,
    math::bounding::{Aabb3d, BoundingVolume},
    mesh::{MeshVertexAttribute, PrimitiveTopology},
    prelude::*,
};

use super::{
    Limits, MAX_LEVEL, Pattern, Piece, StagedLevels,
    budget::Excess,
    leaves::{Leaves, StagedPatch},
    pieces::numbered,
    recipe::Recipe,
};
use crate::{
    bevy_internals::gpu_mesh::MeshShape,
    tessellation::{Id, surface::Geometry},
};

/// What `stage_runner.wgsl` writes.
const STAGED_ATTRIBUTES: [MeshVertexAttribute; 4] = [
    Mesh::ATTRIBUTE_POSITION,
    Mesh::ATTRIBUTE_NORMAL,
    Mesh::ATTRIBUTE_UV_0,
    Mesh::ATTRIBUTE_COLOR,
];

pub(in crate::tessellation) struct Tile {
    pub id: Id,
    pub mesh: MeshShape,
    pub bounds: Aabb3d,
    pub plan: Plan,
    pub triangles: u64,
    /// Whether the CPU computes the vertices, as the device cannot.
    pub is_on_cpu: bool,
}

pub(in crate::tessellation) enum Plan {
    Pieces {
        pieces: Leaves<Piece>,
        geometry: Arc<Geometry>,
        /// The members of the control mesh that may own some of its vertices.
        owners: Vec<usize>,
    },
    /// A game's own stages compute the vertices.
    Stages(Leaves<StagedPatch>, Pattern),
}

impl Tile {
    /// With no pieces, it has the mesh's attributes and no area.
    pub(super) fn of_pieces(
        recipe: &Recipe,
        pieces: Vec<Piece>,
        owners: Vec<usize>,
        bounds: Aabb3d,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (geometry, attributes) = (recipe.geometry.clone(), &recipe.geometry.control.attributes);
        let pieces = numbered(pieces, &geometry.control);
        let plan = Plan::Pieces {
            pieces,
            geometry,
            owners,
        };
        Ok(Self {
            is_on_cpu: recipe.is_on_cpu,
            ..Self::new(
                plan,
                attributes.list.clone(),
                attributes.morph_target_count,
                bounds,
                limits,
            )?
        })
    }

    pub(super) fn of_stages(
        staged: &StagedLevels,
        coarsening: f32,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (mut patches, mut vertices, mut primitives) = (Vec::new(), 0, 0);
        for (patch, levels) in (0..)
            .zip(&staged.levels)
            .filter(|(_, levels)| !staged.pattern.discards(levels))
        {
            // Unlike `clamp`, `max` also replaces an inner level of NaN.
            let levels =
                levels.map(|level| (level.clamp(1.0, MAX_LEVEL) / coarsening.sqrt()).max(1.0));
            patches.push(StagedPatch {
                first_vertex: vertices as u32,
                first_primitive: primitives as u32,
                patch,
                levels,
            });
            let counts = staged.pattern.counts(&levels);
            (vertices, primitives) = (
                vertices + u64::from(counts.0),
                primitives + u64::from(counts.1),
            );
        }
        let plan = Plan::Stages(Leaves::new(patches, vertices, primitives), staged.pattern);
        let bounds = Aabb3d::new(staged.center, Vec3::ZERO);
        Self::new(
            plan,
            STAGED_ATTRIBUTES.to_vec(),
            staged.has_motion.into(),
            bounds,
            limits,
        )
    }

    fn new(
        plan: Plan,
        attributes: Vec<MeshVertexAttribute>,
        morph_target_count: u32,
        bounds: Aabb3d,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (vertices, triangles, pattern) = match &plan {
            Plan::Pieces { pieces, .. } => (
                pieces.vertex_count,
                pieces.primitive_count,
                Pattern::TRIANGLES,
            ),
            Plan::Stages(patches, pattern) => {
                (patches.vertex_count, patches.primitive_count, *pattern)
            }
        };
        let ((topology, corners), fit) = (pattern.topology(), |count: u64| {
            count.min(u32::MAX.into()) as u32
        });
        let mut mesh = MeshShape {
            attributes,
            topology,
            vertex_count: fit(vertices),
            index_count: fit(triangles * u64::from(corners)),
            morph_target_count,
            center: bounds.center().into(),
        };
        // Bevy cannot hold an empty mesh, so that becomes one triangle with no area.
        if triangles == 0 {
            (mesh.topology, mesh.vertex_count, mesh.index_count) =
                (PrimitiveTopology::TriangleList, 1, 3);
        }
        let tile = Self {
            id: Id::new(),
            mesh,
            bounds,
            plan,
            triangles,
            is_on_cpu: false,
        };
        // The control mesh has the other half of the input.
        let input_bytes: u64 = tile
            .gpu_parts()
            .iter()
            .map(|part| 4 * part.len() as u64)
            .sum();
        let fits = input_bytes <= limits.input_bytes / 2
            && tile
                .mesh
                .bytes()
                .iter()
                .all(|&bytes| bytes <= limits.output_bytes);
        fits.then_some(tile).ok_or(Excess::Bytes)
    }

    /// Returns what the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> [&[u32]; 3] {
        match &self.plan {
            Plan::Pieces { pieces, .. } => pieces.gpu_parts(),
            Plan::Stages(patches, _) => patches.gpu_parts(),
        }
    }

    /// `None` for a game's stages.
    pub fn pieces(&self) -> Option<(&[Piece], &Geometry)> {
        match &self.plan {
            Plan::Pieces {
                pieces, geometry, ..
            } => Some((&pieces.list, geometry)),
            Plan::Stages(..) => None,
        }
    }

    /// Computes the vertices as they are drawn. `None` if the GPU does that.
    pub fn mesh_from_cpu(&self) -> Option<Mesh> {
        let (pieces, geometry) = self.pieces().filter(|_| self.is_on_cpu)?;
        Some(geometry.to_mesh(pieces, geometry.has_base_normals))
    }

    /// The id under which Bevy's renderer knows the output.
    pub fn mesh_id(&self) -> AssetId<Mesh> {
        const NAMESPACE: u64 = 0x5ade_c4af_7e55_e11a;
        Uuid::from_u64_pair(NAMESPACE, self.id.0).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tessellation::strides::assert_words;

    #[test]
    fn a_games_stages_write_whole_vertices() {
        let bytes = STAGED_ATTRIBUTES.map(|attribute| attribute.format.size() as usize);
        let vertices = [("VERTEX_WORDS", bytes.iter().sum())];
        assert_words(include_str!("../gpu/stage_runner.wgsl"), &vertices);
    }
}
