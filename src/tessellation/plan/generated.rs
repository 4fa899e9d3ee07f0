//! A surface: one output mesh, with all that the GPU needs to generate it.

use std::sync::Arc;

use bevy::{
    asset::uuid::Uuid,
    math::bounding::BoundingVolume,
    mesh::{MeshVertexAttribute, PrimitiveTopology},
    prelude::*,
};

use super::{Density, Plan, StagedLevels, leaves::WHOLE_PATCH, split::Splitter};
use crate::{
    bevy_internals::gpu_mesh::MeshShape,
    tessellation::{
        Id,
        control::{ControlMesh, Shape},
        height::Relief,
        slices::checkpoint,
    },
};

/// What `stage_runner.wgsl` writes.
const STAGED_ATTRIBUTES: [MeshVertexAttribute; 4] = [
    Mesh::ATTRIBUTE_POSITION,
    Mesh::ATTRIBUTE_NORMAL,
    Mesh::ATTRIBUTE_UV_0,
    Mesh::ATTRIBUTE_COLOR,
];

/// The settings of one member of a control mesh.
#[derive(Clone)]
pub(in crate::tessellation) struct MemberSettings {
    pub shape: Shape,
    pub relief: Option<Relief>,
    pub density: Density,
}

/// Everything that decides a mesh's surface. Entities with equal recipes share one.
pub(in crate::tessellation) struct Recipe {
    pub control: Arc<ControlMesh>,
    pub members: Vec<MemberSettings>,
    /// The entity's axis lengths, or ones where they make no difference.
    pub scale: Vec3,
}

pub(in crate::tessellation) struct GeneratedMesh {
    pub id: Id,
    pub mesh: MeshShape,
    pub plan: Plan,
    /// `None` if a game's own stages compute the vertices.
    pub recipe: Option<Recipe>,
    pub(super) clearance: f32,
}

/// What one surface may take.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tessellation) struct Limits {
    pub triangles: u64,
    /// For all that generating it reads.
    pub input_bytes: u64,
    /// For each of its buffers, and for the morph targets that all surfaces together add.
    pub output_bytes: u64,
}

/// A surface passed its limits by at least this factor.
pub(super) struct Excess(pub f32);

impl Recipe {
    /// Equal for equal recipes.
    pub(super) fn fingerprint(&self) -> Vec<u64> {
        let mut words = vec![self.control.id.0];
        let mut numbers = self.scale.to_array().to_vec();
        for MemberSettings {
            shape,
            relief,
            density,
        } in &self.members
        {
            numbers.extend([shape.near, shape.far]);
            words.push(relief.as_ref().map_or(0, |relief| relief.source.id.0));
            if let Some(relief) = relief {
                numbers.extend([relief.height, relief.mid_level]);
                numbers.extend(relief.uv_transform.to_cols_array());
            }
            numbers.push(match density {
                Density::Level(level) => -level,
                Density::Tolerance { uniform, .. } => *uniform,
            });
            words.push(density.eyes().len() as u64);
            for eye in density.eyes() {
                numbers.extend(eye.position.to_array());
                numbers.extend([eye.slack, eye.near, eye.tolerance_per_metre]);
            }
        }
        words.extend(numbers.iter().map(|number| u64::from(number.to_bits())));
        words
    }

    pub fn own(&self) -> &MemberSettings {
        &self.members[self.control.own_member() as usize]
    }

    /// How far the surface can leave the source's bounds, along each of the mesh's axes.
    pub fn margin(&self) -> Vec3 {
        let margin = |member: &MemberSettings| {
            let reach = member.relief.as_ref().map_or(0.0, Relief::reach);
            self.control.max_bulge(member.shape) + reach * self.control.direction_reach(self.scale)
        };
        // A neighbour's settings apply on the edges that it owns.
        self.members.iter().map(margin).fold(Vec3::ZERO, Vec3::max)
    }

    /// If not, coarsening the whole scene for its sake would be in vain.
    pub(super) fn fits_uncut(&self, max_bytes: u64) -> bool {
        self.input_bytes() + Plan::max_bytes(self.control.own_patches.len()) <= max_bytes
    }

    /// The bytes that generating the surface reads, not counting its plan.
    fn input_bytes(&self) -> u64 {
        let mut maps: Vec<_> = self
            .members
            .iter()
            .filter_map(|member| Some(&member.relief.as_ref()?.source))
            .collect();
        maps.sort_by_key(|source| source.id.0);
        maps.dedup_by_key(|source| source.id);
        let texels = maps.iter().map(|source| source.map().texels.len());
        (self
            .control
            .gpu_parts()
            .iter()
            .map(|part| part.len())
            .chain(texels))
        .sum::<usize>() as u64
            * 4
    }
}

impl GeneratedMesh {
    pub(super) async fn of_mesh(recipe: Recipe, limits: Limits) -> Result<Self, Excess> {
        let Splitter {
            plan, clearance, ..
        } = Splitter::run(&recipe, limits.triangles).await;
        let attributes = &recipe.control.attributes;
        let mut surface = Self::new(
            plan,
            attributes.list.clone(),
            attributes.morph_target_count,
            recipe.input_bytes(),
            limits,
        )?;
        surface.mesh.center = recipe.control.bounds.center().into();
        Ok(Self {
            recipe: Some(recipe),
            clearance,
            ..surface
        })
    }

    pub(super) async fn of_stages(
        staged: &StagedLevels,
        coarsening: f32,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let mut plan = Plan::new(staged.pattern, 0);
        for (patch, levels) in staged.levels.iter().enumerate() {
            checkpoint().await;
            if !staged.pattern.discards(levels) {
                // Unlike `clamp`, `max` also replaces an inner level of NaN.
                let coarsened =
                    |level: f32| (level.clamp(1.0, super::MAX_LEVEL) / coarsening.sqrt()).max(1.0);
                plan.push(patch, WHOLE_PATCH, levels.map(coarsened));
            }
        }
        let mut surface = Self::new(
            plan,
            STAGED_ATTRIBUTES.to_vec(),
            staged.has_motion.into(),
            0,
            limits,
        )?;
        surface.mesh.center = staged.center;
        Ok(surface)
    }

    fn new(
        mut plan: Plan,
        attributes: Vec<MeshVertexAttribute>,
        morph_target_count: u32,
        input_bytes: u64,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let (topology, corners) = plan.pattern.topology();
        let fit = |count: u64| count.min(u32::MAX.into()) as u32;
        let mut mesh = MeshShape {
            attributes,
            topology,
            vertex_count: fit(plan.vertex_count),
            index_count: fit(plan.primitive_count * u64::from(corners)),
            morph_target_count,
            center: Vec3::ZERO,
        };
        // Bevy cannot hold an empty mesh, so that becomes one triangle with no area.
        if plan.primitive_count == 0 {
            (mesh.topology, mesh.vertex_count, mesh.index_count) =
                (PrimitiveTopology::TriangleList, 1, 3);
        }

        let largest_buffer = mesh.bytes().into_iter().fold(0, u64::max);
        if plan.primitive_count > limits.triangles || largest_buffer > limits.output_bytes {
            let over = |used: u64, limit: u64| used as f32 / limit as f32;
            return Err(Excess(
                over(plan.primitive_count, limits.triangles)
                    .max(over(largest_buffer, limits.output_bytes)),
            ));
        }
        plan.finish();
        if input_bytes
            + plan
                .gpu_parts()
                .iter()
                .map(|part| 4 * part.len() as u64)
                .sum::<u64>()
            > limits.input_bytes
        {
            return Err(Excess(2.0));
        }
        Ok(Self {
            id: Id::new(),
            mesh,
            plan,
            recipe: None,
            clearance: 0.0,
        })
    }

    /// The bytes of morph targets beyond those of the uncut mesh.
    pub(super) fn added_morph_bytes(&self) -> u64 {
        let uncut = (self.recipe.as_ref()).map_or(0, |recipe| recipe.control.own_wedge_count);
        let [.., morph_bytes] = self.mesh.bytes();
        let added = self.mesh.vertex_count.saturating_sub(uncut);
        morph_bytes / u64::from(self.mesh.vertex_count) * u64::from(added)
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
