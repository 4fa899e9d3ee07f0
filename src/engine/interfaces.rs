//! The few things that one effect knows of another.

use bevy::{
    prelude::*,
    render::render_resource::{BindGroup, BindGroupLayoutDescriptor},
    shader::ShaderDefVal,
};

/// On a view with fog: what `bevy_shadecraft::fog_ray` reads, for fragment shaders.
#[derive(Component)]
pub(crate) struct ViewFog {
    pub layout: BindGroupLayoutDescriptor,
    pub bind_group: BindGroup,
}

impl ViewFog {
    /// The definitions for a shader that has this bind group as its number `group`.
    pub fn defs(group: u32) -> [ShaderDefVal; 2] {
        [
            "SHADECRAFT_FOG".into(),
            ShaderDefVal::UInt("FOG_GROUP".into(), group),
        ]
    }
}

/// Says that the fog's shader modules are loaded.
#[derive(Resource)]
pub(crate) struct FogIsAvailable;

/// The paths of the fragment shaders that shade a `StandardMaterial`, all with Bevy's signature.
#[derive(Resource)]
pub(crate) struct StandardShaders(pub Vec<&'static str>);

impl Default for StandardShaders {
    fn default() -> Self {
        Self(vec!["embedded://bevy_pbr/render/pbr.wgsl"])
    }
}

#[derive(Resource)]
struct EmptyFogModule(#[expect(dead_code, reason = "the handle keeps it loaded")] Handle<Shader>);

/// An import must exist even where an `#ifdef` leaves it out.
pub(super) fn finish(app: &mut App) {
    if !app.world().contains_resource::<FogIsAvailable>() {
        let shader = Shader::from_wgsl(
            "#define_import_path bevy_shadecraft::fog_ray",
            "no_fog.wgsl",
        );
        let handle = app.world_mut().add_asset(shader);
        app.insert_resource(EmptyFogModule(handle));
    }
}
