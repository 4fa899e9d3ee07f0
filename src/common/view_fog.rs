//! What the fog and the other effects know of each other.

use bevy::{
    camera::visibility::RenderLayers,
    prelude::*,
    render::render_resource::{BindGroup, BindGroupLayoutDescriptor},
    shader::ShaderDefVal,
};

/// What `bevy_shadecraft::fog::ray` reads in full-screen passes. Each view with fog has one.
#[derive(Component)]
pub(crate) struct ViewFog {
    pub layout: BindGroupLayoutDescriptor,
    pub bind_group: BindGroup,
}

impl ViewFog {
    pub const DEF: &str = "SHADECRAFT_FOG";

    /// The definitions for a shader that has this bind group as its number `group`.
    pub fn defs(group: u32) -> [ShaderDefVal; 2] {
        [
            Self::DEF.into(),
            ShaderDefVal::UInt("VIEW_BINDING_GROUP".into(), group),
        ]
    }
}

/// Marks a view whose colours stand for numbers, which fog would spoil.
#[derive(Component)]
pub(crate) struct ShowsFalseColor;

/// The render world's list of the projectors that give light, in the order of the shaders' list.
#[derive(Resource, Default)]
pub(crate) struct LightBeams(pub Vec<LightBeam>);

pub(crate) struct LightBeam {
    /// Its entity in the main world.
    pub entity: Entity,
    pub layers: RenderLayers,
    /// The corners of its frustum, in the world.
    pub corners: [Vec3; 8],
}
