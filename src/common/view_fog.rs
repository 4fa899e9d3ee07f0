//! What the fog and the other effects know of each other.

use bevy::{
    prelude::*,
    render::render_resource::{BindGroup, BindGroupLayoutDescriptor},
    shader::ShaderDefVal,
};

/// On a view with fog: what `bevy_shadecraft::fog::ray` reads, for full-screen passes.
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

/// On a view whose colours stand for numbers, which fog would spoil.
#[derive(Component)]
pub(crate) struct ShowsFalseColor;
