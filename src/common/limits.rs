//! What a device can do. Going beyond it is a validation error, which quits a Bevy app.

use bevy::{
    ecs::query::QueryFilter,
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice, settings::WgpuLimits},
};

/// Metal has one table of so many slots for all of a stage's buffers and arrays of bindings. wgpu reports
/// its size as the limit of each kind of buffer.
const METAL_SLOTS: u32 = 31;

/// Whether the device runs our compute shaders. WebGL2 does not; WebGPU's default limits do.
pub(crate) fn has_compute(device: &RenderDevice) -> bool {
    let limits = device.limits();
    limits.max_compute_invocations_per_workgroup >= 64
        && limits.max_storage_buffers_per_shader_stage >= 8
}

/// [`has_compute`] as a run condition.
pub(crate) fn can_compute(device: Res<RenderDevice>) -> bool {
    has_compute(&device)
}

/// Warns once if the device has no compute shaders and an entity matches `Users`.
pub(crate) fn warn_without_compute<Users: QueryFilter + 'static>(
    app: &mut App,
    effect: &'static str,
) {
    let warn = move |users: Query<NameOrEntity, Users>| {
        if let Some(name) = users.iter().next() {
            warn!(
                "This device lacks compute shaders, so {name} and any others get no {effect}. On \
                 the web, use WebGPU"
            );
        }
    };
    let is_due = not(can_compute)
        .and_then(any_match_filter::<Users>)
        .and_then(run_once);
    app.add_systems(PostUpdate, warn.run_if(is_due));
}

/// Whether a fragment shader may have all these groups. The error names what there is too much of.
pub(crate) fn check_bindings(
    groups: &[BindGroupLayoutDescriptor],
    limits: &WgpuLimits,
) -> Result<(), &'static str> {
    let mut left = [
        ("textures", limits.max_sampled_textures_per_shader_stage),
        ("samplers", limits.max_samplers_per_shader_stage),
        (
            "uniform buffers",
            limits.max_uniform_buffers_per_shader_stage,
        ),
        (
            "storage buffers",
            limits.max_storage_buffers_per_shader_stage,
        ),
    ];
    let entries = (groups.iter().flat_map(|group| &group.entries))
        .filter(|entry| entry.visibility.contains(ShaderStages::FRAGMENT));
    let is_slot = |entry: &&BindGroupLayoutEntry| {
        entry.count.is_some() || matches!(entry.ty, BindingType::Buffer { .. })
    };
    // wgpu takes one more slot, for the sizes of the buffers.
    if [left[2].1, left[3].1] == [METAL_SLOTS; 2]
        && entries.clone().filter(is_slot).count() >= METAL_SLOTS as usize
    {
        return Err("buffers");
    }
    // Arrays of bindings have far higher limits of their own.
    for entry in entries.filter(|entry| entry.count.is_none()) {
        let (name, left) = &mut left[match entry.ty {
            BindingType::Texture { .. } => 0,
            BindingType::Sampler(_) => 1,
            BindingType::Buffer { ty, .. } => 2 + usize::from(ty != BufferBindingType::Uniform),
            _ => continue,
        }];
        *left = left.checked_sub(1).ok_or(*name)?;
    }
    Ok(())
}
