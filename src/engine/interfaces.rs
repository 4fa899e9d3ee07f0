//! The few things that one effect knows of another.

use bevy::{
    prelude::*,
    render::render_resource::{BindGroup, BindGroupLayoutDescriptor},
    shader::ShaderDefVal,
};

use super::variants::group_def;

/// Defined in a material's pipeline that has a light loop of its own. Where the fog dims lights, it
/// gives such a pipeline `FOG_TRANSIT` and the bindings for `bevy_shadecraft::fog_transit`.
pub(crate) const LIGHTS_ITSELF: &str = "LIGHTS_ITSELF";

/// On a view with fog: what `bevy_shadecraft::fog_ray` reads, for full-screen passes.
#[derive(Component)]
pub(crate) struct ViewFog {
    pub layout: BindGroupLayoutDescriptor,
    pub bind_group: BindGroup,
}

impl ViewFog {
    pub const DEF: &str = "SHADECRAFT_FOG";

    /// The definitions for a shader that has this bind group as its number `group`.
    pub fn defs(group: usize) -> [ShaderDefVal; 2] {
        [Self::DEF.into(), group_def(group)]
    }
}

/// On a view whose colours stand for numbers, which fog would spoil.
#[derive(Component)]
pub(crate) struct ShowsFalseColor;

/// Says that the fog's shader modules are loaded.
#[derive(Resource)]
pub(crate) struct FogIsAvailable;

/// The fragment shaders that shade a `StandardMaterial`, Bevy's first.
#[derive(Resource)]
pub(crate) struct StandardShaders(pub Vec<Handle<Shader>>);

pub(super) fn plugin(app: &mut App) {
    bevy::shader::load_shader_library!(app, "vertex_light.wgsl");
    let bevys = app
        .world()
        .load_asset("embedded://bevy_pbr/render/pbr.wgsl");
    app.insert_resource(StandardShaders(vec![bevys]));
}

#[derive(Resource)]
struct EmptyFogModules(#[expect(dead_code, reason = "the handles keep them")] [Handle<Shader>; 2]);

/// An import must exist even where an `#ifdef` leaves it out.
pub(super) fn finish(app: &mut App) {
    if !app.world().contains_resource::<FogIsAvailable>() {
        let modules = ["fog_ray", "fog_transit"].map(|name| {
            let source = format!("#define_import_path bevy_shadecraft::{name}");
            app.world_mut().add_asset(Shader::from_wgsl(source, name))
        });
        app.insert_resource(EmptyFogModules(modules));
    }
}
