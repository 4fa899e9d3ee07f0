//! The passes that fill `Surroundings` in `inputs.wgsl`.

use bevy::{
    pbr::{MAX_DIRECTIONAL_LIGHTS, resources::AtmosphereTextures},
    prelude::*,
    render::render_resource::{binding_types::*, *},
};

use super::setup::{FILTERED, FogPasses, FoggedViewItem, Inputs, Reads, shader};
use crate::common::fullscreen::PassShader;

const HARMONICS: u32 = 9;

/// `SkyLight` in `sky.wgsl`.
#[derive(ShaderType)]
struct SkyLight {
    from_world: Mat3,
    brightness: f32,
    is_atmosphere: u32,
}

pub(super) fn sum_up_sky(
    view: &FoggedViewItem,
    atmosphere: Option<&AtmosphereTextures>,
    fog: &mut FogPasses,
    inputs: &Inputs,
) {
    let frame = &view.buffers.frame;
    let is_atmosphere = frame.uniform.has_atmosphere;
    let light = fog.passes.uniform(&SkyLight {
        from_world: frame.uniform.sky_from_world,
        brightness: if is_atmosphere != 0 {
            frame.exposure
        } else {
            frame.uniform.sky_brightness
        },
        is_atmosphere,
    });
    let table = atmosphere.map_or(&inputs.fallback.d2.texture_view, |textures| {
        &textures.sky_view_lut.default_view
    });
    let [cube_map, linear] = inputs
        .sky(view.buffers)
        .map(|(_, kind, resource)| (kind, resource));
    let bindings = vec![
        light.binding(),
        cube_map,
        (texture_2d(FILTERED), table.into_binding()),
        linear,
        (
            storage_buffer_sized(false, None),
            view.buffers.surroundings.as_entire_binding(),
        ),
    ];
    let (label, path) = shader!("sky");
    let (layout, group) = fog.passes.group(label, ShaderStages::COMPUTE, bindings);
    let shader = PassShader {
        label,
        path,
        layouts: vec![layout],
        ..default()
    };
    fog.rehearse_unless(frame.uniform.has_sky != 0, |fog| {
        fog.passes
            .dispatch(&shader, &[(&group, &[])], uvec2(HARMONICS, 1));
    });
}

pub(super) fn filter_suns(view: &FoggedViewItem, fog: &mut FogPasses) {
    let result = (
        11,
        storage_buffer_sized(false, None),
        view.buffers.surroundings.as_entire_binding(),
    );
    if let Some(pass) = fog.pass(shader!("suns"), view, Reads::BevysView, vec![result]) {
        // The march along each ray reads a sun's texture.
        let pass = pass.without_defs(|name| name == "LIGHT_TEXTURES");
        let has_atmosphere = view.buffers.frame.uniform.has_atmosphere != 0;
        fog.rehearse_unless(has_atmosphere, |fog| {
            fog.fill(&pass, uvec2(MAX_DIRECTIONAL_LIGHTS as u32, 1))
        });
    }
}
