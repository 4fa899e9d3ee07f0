//! Tells whether a device can run Bevy's atmosphere.

use bevy::{
    prelude::*,
    render::{
        render_resource::WgpuFeatures,
        renderer::{RenderAdapterInfo, RenderDevice},
    },
};

/// The atmosphere and its light need more than WebGPU promises, and crash the software driver of Debian 12.
pub fn lacks_atmosphere(device: Res<RenderDevice>, adapter: Res<RenderAdapterInfo>) -> bool {
    device.limits().max_storage_textures_per_shader_stage < 6
        || !device.features().contains(WgpuFeatures::FLOAT32_FILTERABLE)
        || (adapter.driver == "llvmpipe" && adapter.driver_info.starts_with("Mesa 22"))
}
