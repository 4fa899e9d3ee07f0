//! The limits that Metal, DirectX 12 and WebGPU put on a pipeline, which Vulkan drivers do not have.

use bevy::{
    material::descriptor::PipelineDescriptor,
    render::{render_resource::*, settings::WgpuLimits},
};

const STAGES: [(&str, ShaderStages); 3] = [
    ("vertex", ShaderStages::VERTEX),
    ("fragment", ShaderStages::FRAGMENT),
    ("compute", ShaderStages::COMPUTE),
];

/// What a pipeline binds.
pub struct Bindings<'a> {
    pub label: &'a str,
    groups: &'a [BindGroupLayoutDescriptor],
    immediate_bytes: u32,
    vertex_buffers: u32,
    is_bevys_own_pass: bool,
}

/// What is counted, how many a pipeline has, and how many it may have.
type Count = (String, u32, u32);

impl<'a> Bindings<'a> {
    pub fn of(pipeline: &'a PipelineDescriptor) -> Self {
        let (label, groups, immediate_bytes, vertex_buffers, shader) = match pipeline {
            PipelineDescriptor::RenderPipelineDescriptor(own) => {
                let shader = (own.fragment.as_ref()).map_or(&own.vertex.shader, |own| &own.shader);
                let buffers = own.vertex.buffers.len() as u32;
                (&own.label, &own.layout, own.immediate_size, buffers, shader)
            }
            PipelineDescriptor::ComputePipelineDescriptor(own) => {
                (&own.label, &own.layout, own.immediate_size, 0, &own.shader)
            }
        };
        let path = shader.path().map(ToString::to_string).unwrap_or_default();
        let label = label.as_deref().unwrap_or_default();
        // Bevy puts the shaders that make mips together at run time, so those have no path.
        let is_bevys = label.starts_with("downsampling_")
            || (path.starts_with("embedded://bevy_") && !path.contains("shadecraft"));
        Self {
            label,
            groups,
            immediate_bytes,
            vertex_buffers,
            is_bevys_own_pass: is_bevys && vertex_buffers == 0,
        }
    }

    /// The first limit that the pipeline exceeds, in words. Bevy fits its own passes to each device.
    pub fn excess(&self) -> Option<String> {
        if self.is_bevys_own_pass {
            return None;
        }
        let mut platforms = vec![
            ("Metal", self.on_metal()),
            ("DirectX 12", self.against(&directx_12())),
        ];
        // These follow the device. On one with WebGPU's limits, wgpu checks them itself.
        let has_arrays = self.entries().any(|entry| entry.count.is_some());
        if self.vertex_buffers == 0 && !has_arrays {
            platforms.push(("WebGPU", self.against(&WgpuLimits::default())));
        }
        platforms.into_iter().find_map(|(platform, counts)| {
            let (what, count, most) = counts.into_iter().find(|(_, count, most)| count > most)?;
            let label = self.label;
            Some(format!(
                "`{label}` has {count} {what}, and {platform} allows {most}"
            ))
        })
    }

    /// The slots that a stage takes of Metal's table of buffers, as `create_pipeline_layout` in
    /// wgpu-hal's `metal/device.rs` counts them.
    pub fn metal_slots(&self, stage: ShaderStages) -> u32 {
        let is_vertex = stage == ShaderStages::VERTEX;
        let is_slot = |entry: &&BindGroupLayoutEntry| {
            entry.count.is_some() || matches!(entry.ty, BindingType::Buffer { .. })
        };
        let has_sizes = is_vertex || self.seen_by(stage).any(|entry| is_storage(entry.ty));
        self.seen_by(stage).filter(is_slot).count() as u32
            + u32::from(self.immediate_bytes > 0)
            + u32::from(has_sizes)
            + if is_vertex { self.vertex_buffers } else { 0 }
    }

    /// The limits are those of `metal/adapter.rs` for a Mac.
    fn on_metal(&self) -> Vec<Count> {
        let slots = STAGES.map(|(name, stage)| {
            let most = if stage == ShaderStages::VERTEX {
                16
            } else {
                31
            };
            let what = format!("buffer slots in its {name} stage");
            (what, self.metal_slots(stage), most)
        });
        let limits = WgpuLimits {
            max_bind_groups: 8,
            max_sampled_textures_per_shader_stage: 128,
            max_storage_textures_per_shader_stage: 128,
            max_storage_buffers_per_shader_stage: 31,
            max_uniform_buffers_per_shader_stage: 31,
            max_immediate_size: 4096,
            ..WgpuLimits::default()
        };
        [slots.into(), self.against(&limits)].concat()
    }

    /// Counts as wgpu-core's `binding_model.rs` does. Arrays have far higher limits of their own.
    fn against(&self, limits: &WgpuLimits) -> Vec<Count> {
        let dynamic = |is_kind: fn(BindingType) -> bool| {
            let is_counted =
                |entry: &&BindGroupLayoutEntry| entry.ty.has_dynamic_offset() && is_kind(entry.ty);
            self.entries().filter(is_counted).count() as u32
        };
        let whole = [
            (
                "bind groups",
                self.groups.len() as u32,
                limits.max_bind_groups,
            ),
            (
                "bytes of immediates",
                self.immediate_bytes,
                limits.max_immediate_size,
            ),
            (
                "dynamic uniform buffers",
                dynamic(is_uniform),
                limits.max_dynamic_uniform_buffers_per_pipeline_layout,
            ),
            (
                "dynamic storage buffers",
                dynamic(is_storage),
                limits.max_dynamic_storage_buffers_per_pipeline_layout,
            ),
        ];
        let kinds: [(&str, fn(BindingType) -> bool, u32); 5] = [
            (
                "uniform buffers",
                is_uniform,
                limits.max_uniform_buffers_per_shader_stage,
            ),
            (
                "storage buffers",
                is_storage,
                limits.max_storage_buffers_per_shader_stage,
            ),
            (
                "textures",
                |kind| matches!(kind, BindingType::Texture { .. }),
                limits.max_sampled_textures_per_shader_stage,
            ),
            (
                "storage textures",
                |kind| matches!(kind, BindingType::StorageTexture { .. }),
                limits.max_storage_textures_per_shader_stage,
            ),
            (
                "samplers",
                |kind| matches!(kind, BindingType::Sampler(_)),
                limits.max_samplers_per_shader_stage,
            ),
        ];
        let in_stages = STAGES.into_iter().flat_map(|(name, stage)| {
            kinds.map(|(what, is_kind, most)| {
                let single = self.seen_by(stage).filter(|entry| entry.count.is_none());
                let count = single.filter(|entry| is_kind(entry.ty)).count();
                (format!("{what} in its {name} stage"), count as u32, most)
            })
        });
        let whole = whole.map(|(what, count, most)| (what.into(), count, most));
        whole.into_iter().chain(in_stages).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &BindGroupLayoutEntry> {
        self.groups.iter().flat_map(|group| &group.entries)
    }

    fn seen_by(&self, stage: ShaderStages) -> impl Iterator<Item = &BindGroupLayoutEntry> {
        (self.entries()).filter(move |entry| entry.visibility.contains(stage))
    }
}

/// From `dx12/adapter.rs`, for binding tier 2. Within these, a root signature fits its 64 words.
fn directx_12() -> WgpuLimits {
    WgpuLimits {
        max_bind_groups: 8,
        max_immediate_size: 128,
        max_uniform_buffers_per_shader_stage: 14,
        max_storage_buffers_per_shader_stage: 16,
        max_storage_textures_per_shader_stage: 16,
        max_sampled_textures_per_shader_stage: 1 << 18,
        max_samplers_per_shader_stage: 2048,
        ..WgpuLimits::default()
    }
}

fn is_uniform(kind: BindingType) -> bool {
    matches!(kind, BindingType::Buffer { ty, .. } if ty == BufferBindingType::Uniform)
}

fn is_storage(kind: BindingType) -> bool {
    matches!(kind, BindingType::Buffer { ty, .. } if ty != BufferBindingType::Uniform)
}

#[cfg(test)]
mod tests {
    use bevy::{prelude::default, render::render_resource::binding_types::*};

    use super::*;

    #[test]
    fn each_platform_takes_a_pipeline_at_its_limit_and_refuses_one_more() {
        let storage = storage_buffer_read_only_sized(false, None);
        let sampler = sampler(SamplerBindingType::Filtering);
        let array = sampler.count(4.try_into().unwrap());
        let (vertex, fragment) = (ShaderStages::VERTEX, ShaderStages::FRAGMENT);
        // With the number of vertex buffers, and the most that fit.
        let cases = [
            (array, vertex, 1, 14, "Metal"),
            (array, fragment, 1, 31, "Metal"),
            (sampler, fragment, 1, 16, "Metal"),
            (storage, fragment, 1, 16, "DirectX 12"),
            (storage, fragment, 0, 8, "WebGPU"),
        ];
        for (kind, stage, vertex_buffers, most, platform) in cases {
            let excess = |count: u32| {
                let entries: Vec<_> = (0..count).map(|at| kind.build(at, stage)).collect();
                let mut pipeline = RenderPipelineDescriptor {
                    layout: vec![BindGroupLayoutDescriptor::new("", &entries)],
                    ..default()
                };
                pipeline.vertex.buffers = vec![default(); vertex_buffers];
                let pipeline = PipelineDescriptor::RenderPipelineDescriptor(pipeline.into());
                Bindings::of(&pipeline).excess()
            };
            assert_eq!(excess(most), None);
            assert!(excess(most + 1).is_some_and(|excess| excess.contains(platform)));
        }
    }
}
