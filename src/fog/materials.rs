//! What the fog adds to the pipelines of materials.

use bevy::{
    prelude::*,
    render::render_resource::{binding_types::*, *},
};

use super::{regions::HasRegions, view::FogBuffers};
use crate::{
    bevy_internals::{
        standard_material::{add_def, has_def, is_prepass},
        view_bindings::only_in,
    },
    common::view_fog::ViewFog,
    shading::{
        features::{FOG, FOG_COLOR, FOG_DENSITY, FOG_REGIONS},
        take_over,
    },
};

pub(super) const REGIONS_DEF: &str = "FOG_REGIONS";

pub(super) fn plugin(app: &mut App) {
    // Gouraud shading dims its lights at the vertices.
    let settings = uniform_buffer_sized(false, None).visibility(ShaderStages::VERTEX_FRAGMENT);
    let list = storage_buffer_read_only_sized(false, None);
    let volume = [texture_3d(TextureSampleType::Float { filterable: true })];
    FOG_REGIONS
        .register(app, [list, list], take_shade)
        .optional(app);
    FOG.register(app, [settings], dim_lights);
    FOG_COLOR.register(app, volume, fog_blended);
    FOG_DENSITY.register(app, volume, |_, _| false);
    only_in::<FogBuffers>(app, &[FOG, FOG_COLOR]);
    only_in::<HasRegions>(app, &[FOG_REGIONS]);
}

fn take_shade(pipeline: &mut RenderPipelineDescriptor, _: bool) -> bool {
    let is_lit = !is_prepass(pipeline);
    if is_lit {
        add_def(pipeline, REGIONS_DEF);
    }
    is_lit
}

/// On a deferred camera, the materials that are drawn forward dim their lights as the G-buffer's do.
fn dim_lights(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    let dims = (has_def(pipeline, "DEFERRED_PREPASS") || has_def(pipeline, REGIONS_DEF))
        && !is_prepass(pipeline);
    if dims {
        take_over(pipeline);
        add_def(pipeline, "FOG_DIMS_LIGHTS");
    }
    dims || is_blended
}

fn fog_blended(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    if is_blended {
        take_over(pipeline);
        add_def(pipeline, ViewFog::DEF);
        let blend =
            (pipeline.fragment.as_ref()).and_then(|stage| stage.targets.first()?.as_ref()?.blend);
        if blend.is_some_and(|blend| blend.color.dst_factor == BlendFactor::One) {
            add_def(pipeline, "BLEND_ADD");
        }
    }
    is_blended
}
