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

/// So many projectors glow in fog. The `bindings.wgsl` of both effects have room for the same.
pub(crate) const MAX_GLOWING_BEAMS: usize = 32;

/// The render world's list of the projectors that glow, in the order of the shaders' list.
#[derive(Resource, Default)]
pub(crate) struct LightBeams(pub Vec<LightBeam>);

#[derive(Clone)]
pub(crate) struct LightBeam {
    /// Its entity in the main world.
    pub entity: Entity,
    pub layers: RenderLayers,
    /// The corners of its frustum, in the world.
    pub corners: [Vec3; 8],
}
