//! The one path by which surface components, lighting models and projectors shade a material.
//!
//! `output.wgsl` has its steps, and `light_loop.wgsl` hands each light to a model.

mod deferred;
#[cfg(feature = "surface")]
pub(crate) mod extended;
#[cfg(feature = "surface")]
pub(crate) mod extension;
#[cfg(feature = "surface")]
pub(crate) mod merge;
#[cfg(feature = "surface")]
pub(crate) mod models;
#[cfg(feature = "surface")]
pub(crate) mod vertex_light;

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    prelude::*,
};

use crate::bevy_internals::{material_swap, view_bindings};

/// What views can add to their materials.
#[cfg_attr(not(all(feature = "fog", feature = "surface")), allow(dead_code))]
pub(crate) mod features {
    use crate::bevy_internals::view_bindings::Feature;

    pub const DERIVATIVE_VIEW: Feature = Feature(0);
    pub const PROJECTORS: Feature = Feature(1);
    pub const SKY: Feature = Feature(2);
    pub const VERTEX_LIGHTS: Feature = Feature(3);
    /// The shade of the fog's regions.
    pub const FOG_REGIONS: Feature = Feature(4);
    /// The fog's density, which is all that dimming a light needs.
    pub const FOG: Feature = Feature(5);
    /// The fog's colour as a volume, for blended materials.
    pub const FOG_COLOR: Feature = Feature(6);
    /// Its regions as a volume. Only full-screen passes read it.
    pub const FOG_DENSITY: Feature = Feature(7);
}

/// A material's `specialize` cannot load shaders, so those that it picks have fixed handles.
const STANDARD_SHADER: Handle<Shader> = uuid_handle!("0b0e6f0c-6a53-4c1b-9d0e-52f1f3a6c8d1");

struct ShadingPlugin;

/// Adds the shading path, for whichever effect comes first. It needs a renderer.
pub(crate) fn require(app: &mut App) {
    if !app.is_plugin_added::<ShadingPlugin>() {
        app.add_plugins(ShadingPlugin);
    }
}

impl Plugin for ShadingPlugin {
    fn build(&self, app: &mut App) {
        load_internal_asset!(app, STANDARD_SHADER, "standard.wgsl", Shader::from_wgsl);
        app.add_plugins((
            crate::shaders::shading,
            material_swap::plugin,
            view_bindings::plugin,
            deferred::plugin,
        ));
    }
}

/// Gives a pipeline our fragment shader if it has Bevy's. A game's own shader calls our functions itself.
#[cfg(feature = "surface")]
pub(crate) fn take_over(pipeline: &mut bevy::render::render_resource::RenderPipelineDescriptor) {
    use crate::bevy_internals::standard_material::{has_standard_fragment, set_fragment_shader};
    if has_standard_fragment(pipeline) {
        set_fragment_shader(pipeline, &STANDARD_SHADER);
    }
}
