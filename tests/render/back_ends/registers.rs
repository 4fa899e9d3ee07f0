//! Compiles every pipeline with RADV, AMD's Vulkan driver in Mesa, for the chip that `RADV_FORCE_FAMILY` names.
//!
//! `tools/registers` runs this, and makes a table of the statistics that the driver prints. A chip that is
//! not there has no memory, without which wgpu opens no device. So this uses the layer below, wgpu-hal.

use std::borrow::Cow;

use bevy::{
    material::descriptor::{BindGroupLayoutDescriptor, PipelineDescriptor},
    prelude::*,
    render::settings::WgpuSettings,
    tasks::block_on,
};
use wgpu::hal::{self, Adapter, Device, vulkan};

use super::{
    composed::{Composed, Composer, ready_pipelines, sources},
    draw_everything, source_file,
};
use crate::stage::*;

/// The device is never closed, so neither is anything that it makes.
fn open_radv() -> &'static vulkan::Device {
    let adapters = block_on(wgpu::Instance::default().enumerate_adapters(wgpu::Backends::VULKAN));
    let adapter = (adapters.into_iter()).find(|adapter| adapter.get_info().driver == "radv");
    let adapter = adapter.expect("RADV is among Vulkan's drivers");
    let info = adapter.get_info();
    eprintln!("Compiler: {}, {}", info.name, info.driver_info);
    let features = adapter.features() - wgpu::Features::all_experimental_mask();
    // SAFETY: The features and limits are the adapter's own.
    let opened = unsafe {
        let hal = adapter.as_hal::<hal::api::Vulkan>().unwrap();
        hal.open(features, &adapter.limits(), &default()).unwrap()
    };
    &Box::leak(Box::new(opened)).device
}

/// # Safety
/// wgpu must have accepted the pipeline, and `stages` must be its own.
unsafe fn compile(device: &vulkan::Device, pipeline: &PipelineDescriptor, stages: &[Composed]) {
    let module = |stage: &Composed| {
        let descriptor = hal::ShaderModuleDescriptor {
            label: None,
            // Bevy compiles its shaders so.
            runtime_checks: wgpu::ShaderRuntimeChecks::unchecked(),
        };
        let shader = hal::ShaderInput::Naga(hal::NagaShader {
            module: Cow::Owned((*stage.module).clone()),
            info: stage.info.clone(),
            debug_source: None,
        });
        unsafe { device.create_shader_module(&descriptor, shader) }.unwrap()
    };
    let (modules, constants): (Vec<_>, _) = (stages.iter().map(module).collect(), default());
    let mut stages = stages
        .iter()
        .zip(&modules)
        .map(|(stage, module)| hal::ProgrammableStage {
            module,
            entry_point: &stage.entry_point,
            constants: &constants,
            zero_initialize_workgroup_memory: false,
        });
    match pipeline {
        PipelineDescriptor::ComputePipelineDescriptor(own) => unsafe {
            let descriptor = hal::ComputePipelineDescriptor {
                label: None,
                layout: &layout(device, &own.layout, own.immediate_size),
                stage: stages.next().unwrap(),
                cache: None,
            };
            device.create_compute_pipeline(&descriptor).unwrap();
        },
        PipelineDescriptor::RenderPipelineDescriptor(own) => unsafe {
            let buffers = own
                .vertex
                .buffers
                .iter()
                .map(|buffer| hal::VertexBufferLayout {
                    array_stride: buffer.array_stride,
                    step_mode: buffer.step_mode,
                    attributes: &buffer.attributes,
                });
            let descriptor = hal::RenderPipelineDescriptor {
                label: None,
                layout: &layout(device, &own.layout, own.immediate_size),
                vertex_processor: hal::VertexProcessor::Standard {
                    vertex_buffers: &buffers.collect::<Vec<_>>(),
                    vertex_stage: stages.next().unwrap(),
                },
                primitive: own.primitive,
                depth_stencil: own.depth_stencil.clone(),
                multisample: own.multisample,
                fragment_stage: stages.next(),
                color_targets: own.fragment.as_ref().map_or(&[], |stage| &stage.targets),
                multiview_mask: None,
                cache: None,
            };
            device.create_render_pipeline(&descriptor).unwrap();
        },
    }
}

/// # Safety
/// wgpu must have accepted the groups.
unsafe fn layout(
    device: &vulkan::Device,
    groups: &[BindGroupLayoutDescriptor],
    immediate_size: u32,
) -> vulkan::PipelineLayout {
    let group = |group: &BindGroupLayoutDescriptor| {
        let mut entries = group.entries.clone();
        entries.sort_by_key(|entry| entry.binding);
        let descriptor = hal::BindGroupLayoutDescriptor {
            label: None,
            flags: hal::BindGroupLayoutFlags::empty(),
            entries: &entries,
        };
        unsafe { device.create_bind_group_layout(&descriptor) }.unwrap()
    };
    let groups: Vec<_> = groups.iter().map(group).collect();
    let descriptor = hal::PipelineLayoutDescriptor {
        label: None,
        flags: hal::PipelineLayoutFlags::empty(),
        bind_group_layouts: &groups.iter().map(Some).collect::<Vec<_>>(),
        immediate_size,
    };
    unsafe { device.create_pipeline_layout(&descriptor) }.unwrap()
}

#[test]
#[ignore = "it needs what `tools/registers` sets up"]
fn with_radv_every_pipeline_compiles() {
    let device = open_radv();
    let software = WgpuSettings {
        force_fallback_adapter: true,
        ..default()
    };
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let stage = draw_everything(renderer, software.clone());
        let mut composer = Composer::new(&stage, &[]);
        for pipeline in ready_pipelines(&stage) {
            let mut is_listed = false;
            for (kind, shader, ..) in sources(pipeline) {
                let path = &stage
                    .world()
                    .resource::<Assets<Shader>>()
                    .get(shader)
                    .unwrap()
                    .path;
                // Bevy's own material is there for comparison.
                if composer.is_ours(shader) || path.ends_with("/pbr.wgsl") {
                    eprintln!("Listed: {kind:?} {}", source_file(path));
                    is_listed = true;
                }
            }
            if is_listed {
                let stages = sources(pipeline)
                    .into_iter()
                    .map(|source| composer.compose(source));
                let stages: Vec<_> = stages.collect();
                // SAFETY: The pipeline is ready on the software driver.
                unsafe { compile(device, pipeline, &stages) };
                eprintln!("Compiled");
            }
        }
    }
}
