//! What the fog adds to the pipelines of materials, and of all else that is blended.

use bevy::{
    prelude::*,
    render::render_resource::{binding_types::*, *},
};

use super::{FogLighting, regions::HasRegions, view::FogBuffers};
use crate::{
    bevy_internals::{
        foreign_draws::{Finish, add_finish},
        pbr_hooks::add_hooks,
        standard_material::{add_def, is_prepass},
        view_bindings::only_in,
    },
    shading::features::{FOG, FOG_COLOR, FOG_DENSITY, FOG_REGIONS},
};

pub(super) const REGIONS_DEF: &str = "FOG_REGIONS";

pub(super) fn plugin(app: &mut App) {
    // Gouraud shading dims its lights at the vertices.
    let settings = uniform_buffer_sized(false, None).visibility(ShaderStages::VERTEX_FRAGMENT);
    let list = storage_buffer_read_only_sized(false, None);
    let volume = [texture_3d(TextureSampleType::Float { filterable: true })];
    let if_lit = |def: &'static str| {
        move |pipeline: &mut RenderPipelineDescriptor, _| {
            let is_lit = !is_prepass(pipeline);
            if is_lit {
                add_def(pipeline, def);
            }
            is_lit
        }
    };
    FOG_REGIONS
        .register(app, [list, list], if_lit(REGIONS_DEF))
        .optional(app);
    FOG.register(app, [settings], if_lit("FOG_DIMS_LIGHTS"));
    FOG_COLOR.register(app, volume, |pipeline, is_blended| {
        if is_blended {
            fog_blended(pipeline);
        }
        is_blended
    });
    FOG_DENSITY.register(app, volume, |_, _| false);
    only_in::<FogBuffers>(app, &[FOG, FOG_COLOR]);
    only_in::<HasRegions>(app, &[FOG_REGIONS]);

    // The hooks reach the shaders that end in Bevy's functions, and the finish reaches all others.
    add_hooks(app, "bevy_shadecraft::fog::hooks");
    let finish = Finish {
        function: "bevy_shadecraft::fog::apply_fog",
        features: &[FOG, FOG_COLOR],
        prepare: fog_blended,
        calls: &[
            "main_pass_post_lighting_processing(",
            "bevy_shadecraft::fog",
        ],
    };
    add_finish::<FogLighting, FogBuffers>(app, finish);
}

fn fog_blended(pipeline: &mut RenderPipelineDescriptor) {
    add_def(pipeline, "FOG_ON_BLENDED");
    let blend =
        (pipeline.fragment.as_ref()).and_then(|stage| stage.targets.first()?.as_ref()?.blend);
    match blend.map(|blend| (blend.color.src_factor, blend.color.dst_factor)) {
        Some((BlendFactor::Dst, _)) => add_def(pipeline, "FOG_ON_MULTIPLIED"),
        Some((_, BlendFactor::One)) => add_def(pipeline, "FOG_ON_ADDED"),
        Some((BlendFactor::One, BlendFactor::OneMinusSrcAlpha)) => {
            add_def(pipeline, "FOG_ON_PREMULTIPLIED")
        }
        _ => {}
    }
}
