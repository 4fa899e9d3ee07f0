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

/// Composes shaders as an app's pipeline cache does.
pub struct Composer<'a> {
    shaders: &'a Assets<Shader>,
    cache: ShaderCache<naga::Module, ()>,
    common_defs: Vec<ShaderDefVal>,
}

type Source<'a> = (
    ShaderStage,
    &'a Handle<Shader>,
    &'a [ShaderDefVal],
    Option<&'a str>,
);

pub fn sources(pipeline: &PipelineDescriptor) -> Vec<Source<'_>> {
    match pipeline {
        PipelineDescriptor::ComputePipelineDescriptor(own) => {
            vec![(
                ShaderStage::Compute,
                &own.shader,
                &own.shader_defs,
                own.entry_point.as_deref(),
            )]
        }
        PipelineDescriptor::RenderPipelineDescriptor(render) => {
            let own = &render.vertex;
            let vertex = (
                ShaderStage::Vertex,
                &own.shader,
                &own.shader_defs[..],
                own.entry_point.as_deref(),
            );
            let fragment = (render.fragment.as_ref()).map(|own| {
                (
                    ShaderStage::Fragment,
                    &own.shader,
                    &own.shader_defs[..],
                    own.entry_point.as_deref(),
                )
            });
            [vertex].into_iter().chain(fragment).collect()
        }
    }
}

pub fn ready_pipelines(app: &Headless) -> impl Iterator<Item = &PipelineDescriptor> {
    let pipelines = app.render_world().resource::<PipelineCache>().pipelines();
    let ready = pipelines.filter(|pipeline| matches!(pipeline.state, CachedPipelineState::Ok(_)));
    ready.map(|pipeline| &pipeline.descriptor)
}

/// Each stage that has any of our code, with `extra_defs` for what Bevy defines on another platform.
pub fn composed_shaders(app: &Headless, extra_defs: &[&str]) -> Vec<Composed> {
    let (mut composer, mut seen) = (Composer::new(app, extra_defs), HashSet::new());
    let ours = (ready_pipelines(app).flat_map(sources))
        .filter(|&source| seen.insert(source) && composer.is_ours(source.1));
    let ours = Vec::from_iter(ours);
    ours.into_iter()
        .map(|source| composer.compose(source))
        .collect()
}

impl<'a> Composer<'a> {
    pub fn new(app: &'a Headless, extra_defs: &[&str]) -> Self {
        let world = app.world();
        let (device, shaders) = (
            world.resource::<RenderDevice>(),
            world.resource::<Assets<Shader>>(),
        );
        let downlevel = world
            .resource::<RenderAdapter>()
            .get_downlevel_capabilities();
        let mut cache = ShaderCache::new(
            (),
            device.features(),
            downlevel.flags,
            |(), source, _| match source {
                ShaderCacheSource::Naga(module) => Ok(module),
                _ => unreachable!("WGSL is composed into a module"),
            },
        );
        for (id, shader) in shaders.iter() {
            cache.set_shader(id, shader.clone());
        }
        let storage_buffers = device.limits().max_storage_buffers_per_shader_stage;
        let mut common_defs = vec![ShaderDefVal::UInt(
            "AVAILABLE_STORAGE_BUFFER_BINDINGS".into(),
            storage_buffers,
        )];
        common_defs.extend(extra_defs.iter().map(|&def| def.into()));
        Self {
            shaders,
            cache,
            common_defs,
        }
    }

    fn paths(&self, shader: &Handle<Shader>) -> HashSet<String> {
        let mut paths = HashSet::new();
        with_imports(self.shaders, self.shaders.get(shader).unwrap(), &mut paths);
        paths
    }

    /// Whether the shader has any of our code. The copy of another crate's is no asset, and does not count.
    pub fn is_ours(&self, shader: &Handle<Shader>) -> bool {
        self.shaders.contains(shader)
            && (self.paths(shader).iter()).any(|path| path.contains("bevy_shadecraft"))
    }

    pub fn compose(&mut self, (stage, shader, defs, entry_point): Source) -> Composed {
        let module = (self
            .cache
            .get(0, shader.id(), &[defs, &self.common_defs].concat()))
        .unwrap();
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let only = module
            .entry_points
            .iter()
            .find(|entry| entry.stage == stage);
        let path = &self.shaders.get(shader).unwrap().path;
        Composed {
            name: format!("{stage:?} stage of {path}"),
            entry_point: entry_point.unwrap_or(&only.unwrap().name).into(),
            info: validator.validate(&module).unwrap(),
            paths: self.paths(shader),
            module,
            stage,
        }
    }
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
