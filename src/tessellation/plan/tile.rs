//! A tile: one mesh that is generated, kept and culled by itself.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::uuid::Uuid,
    math::bounding::{Aabb3d, BoundingVolume},
    mesh::{MeshVertexAttribute, PrimitiveTopology},
    prelude::*,
};

use super::{Leaves, Limits, Pattern, Recipe, StagedLevels, budget::Excess};
use crate::{
    bevy_internals::gpu_mesh::MeshShape,
    tessellation::{
        Id,
        slices::checkpoint,
        surface::{Geometry, ListedVertex},
    },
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
    /// `None` if a game's own stages compute the vertices.
    pub geometry: Option<Arc<Geometry>>,
    /// If the CPU computes the vertices: those that it has made ahead of their first use.
    made: Option<Mutex<Option<Mesh>>>,
}

pub(in crate::tessellation) enum Plan {
    /// The GPU cuts each patch.
    Patterns(Leaves),
    /// The planner has cut them.
    Listed {
        vertices: Vec<ListedVertex>,
        indices: Vec<u32>,
    },
}

impl Plan {
    pub fn primitive_count(&self) -> u64 {
        match self {
            Self::Patterns(leaves) => leaves.primitive_count,
            Self::Listed { indices, .. } => indices.len() as u64 / 3,
        }
    }

    /// What the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> Vec<&[u32]> {
        match self {
            Self::Patterns(leaves) => leaves.gpu_parts().into(),
            Self::Listed { vertices, .. } => vec![bytemuck::cast_slice(vertices)],
        }
    }
}

impl Tile {
    pub(super) fn of_mesh(
        recipe: &Recipe,
        plan: Plan,
        bounds: Aabb3d,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (geometry, attributes) = (&recipe.geometry, &recipe.geometry.control.attributes);
        let mut tile = Self::new(
            plan,
            attributes.list.clone(),
            attributes.morph_target_count,
            bounds,
            limits,
        )?;
        tile.geometry = Some(geometry.clone());
        tile.made = recipe.options.is_on_cpu.then(default);
        tile.made = tile.mesh_from_cpu().map(|mesh| Mutex::new(Some(mesh)));
        Ok(tile)
    }

    /// A whole mesh whose members all have fixed levels.
    pub(super) async fn of_levels(recipe: &Recipe, limits: Limits) -> Result<Self, Excess> {
        let control = &recipe.geometry.control;
        let levels: Vec<f32> = recipe
            .members
            .iter()
            .map(|(member, _)| member.level().unwrap_or(1) as f32)
            .collect();
        let mut leaves = Leaves::new(Pattern::TRIANGLES, control.own_wedge_count);
        for patch in control.own_patches.clone() {
            let level_of = |patch: usize| levels[control.patches[patch].member as usize];
            let outer = |side: usize| {
                control
                    .sides_around(patch * 3 + side)
                    .map(|(other, _)| level_of(other / 3))
                    .fold(1.0, f32::max)
            };
            // OpenGL numbers an outer level by the corner that it faces.
            leaves.push(
                patch,
                [outer(1), outer(2), outer(0), 1.0, level_of(patch), 1.0],
            );
            checkpoint().await;
        }
        Self::of_mesh(recipe, Plan::Patterns(leaves), control.bounds, limits)
    }

    pub(super) async fn of_stages(
        staged: &StagedLevels,
        coarsening: f32,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let mut leaves = Leaves::new(staged.pattern, 0);
        for (patch, levels) in staged.levels.iter().enumerate() {
            checkpoint().await;
            if !staged.pattern.discards(levels) {
                // Unlike `clamp`, `max` also replaces an inner level of NaN.
                let coarsened =
                    |level: f32| (level.clamp(1.0, super::MAX_LEVEL) / coarsening.sqrt()).max(1.0);
                leaves.push(patch, levels.map(coarsened));
            }
        }
        let bounds = Aabb3d::new(staged.center, Vec3::ZERO);
        Self::new(
            Plan::Patterns(leaves),
            STAGED_ATTRIBUTES.to_vec(),
            staged.has_motion.into(),
            bounds,
            limits,
        )
    }

    fn new(
        mut plan: Plan,
        attributes: Vec<MeshVertexAttribute>,
        morph_target_count: u32,
        bounds: Aabb3d,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (vertex_count, (topology, corners)) = match &plan {
            Plan::Patterns(leaves) => (leaves.vertex_count, leaves.pattern.topology()),
            Plan::Listed { vertices, .. } => (vertices.len() as u64, Pattern::TRIANGLES.topology()),
        };
        let fit = |count: u64| count.min(u32::MAX.into()) as u32;
        let mut mesh = MeshShape {
            attributes,
            topology,
            vertex_count: fit(vertex_count),
            index_count: fit(plan.primitive_count() * u64::from(corners)),
            morph_target_count,
            center: bounds.center().into(),
        };
        // Bevy cannot hold an empty mesh, so that becomes one triangle with no area.
        if plan.primitive_count() == 0 {
            (mesh.topology, mesh.vertex_count, mesh.index_count) =
                (PrimitiveTopology::TriangleList, 1, 3);
        }

        Excess::check(
            mesh.bytes().into_iter().fold(0, u64::max),
            limits.output_bytes,
        )?;
        if let Plan::Patterns(leaves) = &mut plan {
            leaves.finish();
        }
        // The control mesh has the other half.
        Excess::check(
            plan.gpu_parts()
                .iter()
                .map(|part| 4 * part.len() as u64)
                .sum(),
            limits.input_bytes / 2,
        )?;
        Ok(Self {
            id: Id::new(),
            mesh,
            bounds,
            plan,
            geometry: None,
            made: None,
        })
    }

    pub fn is_on_cpu(&self) -> bool {
        self.made.is_some()
    }

    /// `None` if the GPU computes the vertices.
    pub fn mesh_from_cpu(&self) -> Option<Mesh> {
        let made = self.made.as_ref()?.lock().unwrap().take();
        made.or_else(|| match (&self.plan, &self.geometry) {
            (Plan::Listed { vertices, indices }, Some(geometry)) => {
                Some(geometry.to_mesh(vertices, indices))
            }
            _ => None,
        })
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
