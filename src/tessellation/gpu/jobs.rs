//! Describes surfaces to the generating shaders.

use bevy::{math::Affine2, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::arena::{Arena, Block};
use crate::tessellation::{
    control::{Shape, VertexLayout},
    plan::{Density, GeneratedMesh, Recipe},
};

const NONE: u32 = u32::MAX;

/// Slopes of a height map are averaged over this many tolerances either way.
const FOOTPRINT_TOLERANCES: f32 = 4.0;

/// The outputs of a surface, in the order of `MeshShape::bytes`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Output {
    Vertices,
    Indices,
    Morphs,
}

/// One output of one surface. Offsets are in words of the arena.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Job {
    /// The first workgroup of the dispatch that works on this job.
    pub first_group: u32,
    pub thread_count: u32,
    /// In words of the bound range of the slab.
    pub output: u32,
    pattern: u32,
    /// [`NONE`] if the surface is empty.
    leaves: u32,
    group_starts: u32,
    shared_vertex_count: u32,
    morph_target_count: u32,
    /// Wedges, patches, nets or [`NONE`], attributes and morph targets.
    control: [u32; 5],
    /// The first of its entries among the dispatch's members, and which of them is its own.
    members: u32,
    own_member: u32,
    layout: VertexLayout,
    scale: Vec3,
    /// The radius over which slopes are averaged, in metres: the smaller of a constant and a
    /// multiple of the distance from `eye`.
    footprint: f32,
    eye: Vec3,
    footprint_per_metre: f32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Member {
    shape: Shape,
    /// The offset of the height map, or [`NONE`].
    texels: u32,
    /// Two bits for each axis.
    wrap: u32,
    size: IVec2,
    height: f32,
    mid_level: f32,
    texel_from_uv: [f32; 6],
}

/// What must be in the arena for the surface's jobs.
pub(super) fn blocks(surface: &GeneratedMesh) -> Vec<Block<'_>> {
    let mut blocks = vec![Block {
        id: surface.id,
        parts: surface.plan.gpu_parts().into(),
    }];
    if let Some(Recipe {
        control, members, ..
    }) = &surface.recipe
    {
        blocks.push(Block {
            id: control.id,
            parts: control.gpu_parts().into(),
        });
        let maps = members
            .iter()
            .filter_map(|member| Some(&member.relief.as_ref()?.source));
        blocks.extend(maps.map(|source| Block {
            id: source.id,
            parts: vec![bytemuck::cast_slice(&source.map().texels)],
        }));
    }
    blocks
}

impl Job {
    /// Adds the surface's members to `members`.
    pub fn new(
        surface: &GeneratedMesh,
        output: Output,
        arena: &Arena,
        members: &mut Vec<Member>,
    ) -> Self {
        let (plan, offsets) = (&surface.plan, arena.offsets(surface.id));
        let is_empty = plan.primitive_count == 0;
        let job = Self {
            thread_count: match output {
                Output::Indices if is_empty => surface.mesh.index_count,
                Output::Indices => plan.primitive_count as u32,
                Output::Vertices | Output::Morphs => surface.mesh.vertex_count,
            },
            pattern: plan.pattern_bits(),
            leaves: if is_empty { NONE } else { offsets[0] },
            group_starts: offsets[1 + usize::from(output == Output::Indices)],
            morph_target_count: surface.mesh.morph_target_count,
            ..default()
        };
        match &surface.recipe {
            Some(recipe) => job.with_recipe(recipe, arena, members),
            None => job,
        }
    }

    fn with_recipe(self, recipe: &Recipe, arena: &Arena, members: &mut Vec<Member>) -> Self {
        let first_member = members.len() as u32;
        members.extend(recipe.members.iter().map(|member| {
            let plain = Member {
                shape: member.shape,
                texels: NONE,
                ..default()
            };
            let Some(relief) = &member.relief else {
                return plain;
            };
            let map = relief.source.map();
            Member {
                texels: arena.offsets(relief.source.id)[0],
                wrap: map.wrap[0] as u32 | (map.wrap[1] as u32) << 2,
                size: map.size,
                height: relief.height,
                mid_level: relief.mid_level,
                texel_from_uv: (Affine2::from_scale(map.size.as_vec2()) * relief.uv_transform)
                    .to_cols_array(),
                ..plain
            }
        }));

        let control = &recipe.control;
        let mut offsets: [u32; 5] = arena
            .offsets(control.id)
            .try_into()
            .expect("a control mesh has five parts");
        if control.nets.is_empty() {
            offsets[2] = NONE;
        }
        let density = &recipe.own().density;
        let footprint = match density {
            Density::Level(level) => 0.5 * control.mean_edge / level,
            Density::Tolerance { uniform, .. } => {
                (FOOTPRINT_TOLERANCES * uniform).min(0.5 * control.mean_edge)
            }
        };
        let eye = density.eyes().first();
        Self {
            shared_vertex_count: control.own_wedge_count,
            control: offsets,
            members: first_member,
            own_member: control.own_member(),
            layout: control.attributes.layout,
            scale: recipe.scale,
            footprint: footprint * recipe.scale.max_element(),
            // With no eye, one that is far from everything leaves the constant in force.
            eye: eye.map_or(Vec3::splat(1e15), |eye| eye.position),
            footprint_per_metre: eye
                .map_or(1.0, |eye| FOOTPRINT_TOLERANCES * eye.tolerance_per_metre),
            ..self
        }
    }
}
