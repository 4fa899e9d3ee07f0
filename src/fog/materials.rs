//! What the fog adds to the pipelines of materials.

use bevy::{
    prelude::*,
    render::render_resource::{binding_types::*, *},
};

use super::view::{FogBuffers, HasRegions};
use crate::{
    bevy_internals::standard_material::MaterialPipelineExt,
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
    let volume = [
        texture_3d(TextureSampleType::Float { filterable: true }),
        sampler(SamplerBindingType::Filtering),
    ];
    FOG_REGIONS
        .register(app, [list, list], take_shade)
        .optional(app)
        .only_in::<HasRegions>(app);
    FOG.register(app, [settings], dim_lights)
        .only_in::<FogBuffers>(app);
    FOG_COLOR
        .register(app, volume, fog_blended)
        .only_in::<FogBuffers>(app);
    FOG_DENSITY
        .register(app, volume, |_, _| false)
        .only_in::<HasRegions>(app);
}

fn take_shade(pipeline: &mut RenderPipelineDescriptor, _: bool) -> bool {
    let is_lit = !pipeline.is_prepass();
    if is_lit {
        pipeline.add_def(REGIONS_DEF);
    }
    is_lit
}

/// On a deferred camera, the materials that are drawn forward dim their lights as the G-buffer's do.
fn dim_lights(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    let dims = (pipeline.has_def("DEFERRED_PREPASS") || pipeline.has_def(REGIONS_DEF))
        && !pipeline.is_prepass();
    if dims {
        take_over(pipeline);
        pipeline.add_def("FOG_DIMS_LIGHTS");
    }
    dims || is_blended
}

fn fog_blended(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    if is_blended {
        take_over(pipeline);
        pipeline.add_def(ViewFog::DEF);
        let blend =
            (pipeline.fragment.as_ref()).and_then(|stage| stage.targets.first()?.as_ref()?.blend);
        if blend.is_some_and(|blend| blend.color.dst_factor == BlendFactor::One) {
            pipeline.add_def("BLEND_ADD");
        }
    }
    is_blended
}
