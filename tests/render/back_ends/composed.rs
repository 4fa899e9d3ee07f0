//! Our shaders as an app's pipelines have composed them.

use std::{collections::HashSet, sync::Arc};

use bevy::{
    material::descriptor::PipelineDescriptor,
    prelude::*,
    render::{
        render_resource::{CachedPipelineState, PipelineCache},
        renderer::{RenderAdapter, RenderDevice},
    },
    shader::{ShaderCache, ShaderCacheSource, ShaderDefVal},
};
use headless::Headless;
use naga::{
    ShaderStage,
    back::glsl,
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};

/// One stage of one pipeline.
pub struct Composed {
    /// For messages.
    pub name: String,
    /// Of the shader, and of all that it imports.
    pub paths: HashSet<String>,
    pub module: Arc<naga::Module>,
    pub info: ModuleInfo,
    pub stage: ShaderStage,
    pub entry_point: String,
}

fn with_imports(shaders: &Assets<Shader>, shader: &Shader, paths: &mut HashSet<String>) {
    if paths.insert(shader.path.clone()) {
        let imports = shaders
            .iter()
            .filter(|(_, other)| shader.imports.contains(&other.import_path));
        imports.for_each(|(_, import)| with_imports(shaders, import, paths));
    }
}

/// Each stage that has any of our code, with `extra_defs` for what Bevy defines on another platform.
pub fn composed_shaders(app: &Headless, extra_defs: &[&str]) -> Vec<Composed> {
    let world = app.world();
    let (device, shaders) = (
        world.resource::<RenderDevice>(),
        world.resource::<Assets<Shader>>(),
    );
    let downlevel = world
        .resource::<RenderAdapter>()
        .get_downlevel_capabilities();
    let mut composer =
        ShaderCache::new(
            (),
            device.features(),
            downlevel.flags,
            |(), source, _| match source {
                ShaderCacheSource::Naga(module) => Ok(module),
                _ => unreachable!("WGSL is composed into a module"),
            },
        );
    for (id, shader) in shaders.iter() {
        composer.set_shader(id, shader.clone());
    }
    let storage_buffers = device.limits().max_storage_buffers_per_shader_stage;
    let mut common = vec![ShaderDefVal::UInt(
        "AVAILABLE_STORAGE_BUFFER_BINDINGS".into(),
        storage_buffers,
    )];
    common.extend(extra_defs.iter().map(|&def| def.into()));

    let mut stages = HashSet::new();
    let pipelines = app.render_world().resource::<PipelineCache>().pipelines();
    for pipeline in
        pipelines.filter(|pipeline| matches!(pipeline.state, CachedPipelineState::Ok(_)))
    {
        match &pipeline.descriptor {
            PipelineDescriptor::ComputePipelineDescriptor(own) => {
                stages.insert((
                    ShaderStage::Compute,
                    &own.shader,
                    &own.shader_defs,
                    &own.entry_point,
                ));
            }
            PipelineDescriptor::RenderPipelineDescriptor(render) => {
                let own = &render.vertex;
                stages.insert((
                    ShaderStage::Vertex,
                    &own.shader,
                    &own.shader_defs,
                    &own.entry_point,
                ));
                let fragment = render.fragment.iter();
                stages.extend(fragment.map(|own| {
                    (
                        ShaderStage::Fragment,
                        &own.shader,
                        &own.shader_defs,
                        &own.entry_point,
                    )
                }));
            }
        }
    }

    let mut composed = Vec::new();
    for (stage, handle, defs, entry_point) in stages {
        let (shader, mut paths) = (shaders.get(handle).unwrap(), HashSet::new());
        with_imports(shaders, shader, &mut paths);
        if !paths.iter().any(|path| path.contains("bevy_shadecraft")) {
            continue;
        }
        let module = composer
            .get(0, handle.id(), &[&defs[..], &common].concat())
            .unwrap();
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let only = module
            .entry_points
            .iter()
            .find(|entry| entry.stage == stage);
        composed.push(Composed {
            name: format!("{stage:?} stage of {}", shader.path),
            entry_point: entry_point.as_deref().unwrap_or(&only.unwrap().name).into(),
            info: validator.validate(&module).unwrap(),
            paths,
            module,
            stage,
        });
    }
    composed
}

impl Composed {
    pub fn write_glsl(&self, version: glsl::Version) -> Result<String, glsl::Error> {
        let options = glsl::Options {
            version,
            ..default()
        };
        let pipeline = glsl::PipelineOptions {
            shader_stage: self.stage,
            entry_point: self.entry_point.clone(),
            multiview: None,
        };
        let mut text = String::new();
        glsl::Writer::new(
            &mut text,
            &self.module,
            &self.info,
            &options,
            &pipeline,
            default(),
        )?
        .write()?;
        Ok(text)
    }
}
