//! Recognises and edits the pipelines that Bevy makes for materials.

use bevy::{prelude::*, render::render_resource::RenderPipelineDescriptor, shader::ShaderDefVal};

const FRAGMENT_SHADER: &str = "embedded://bevy_pbr/render/pbr.wgsl";
const PREPASS_FRAGMENT_SHADER: &str = "embedded://bevy_pbr/render/pbr_prepass.wgsl";
const VERTEX_SHADER: &str = "embedded://bevy_pbr/render/mesh.wgsl";

fn is_at(shader: &Handle<Shader>, path: &'static str) -> bool {
    shader.path().is_some_and(|own| *own == path.into())
}

/// Whether this is the fragment shader of `StandardMaterial`.
pub(crate) fn is_standard_fragment(shader: &Handle<Shader>) -> bool {
    is_at(shader, FRAGMENT_SHADER)
}

/// Whether the material is a `StandardMaterial`, or extends one.
pub(crate) fn has_standard_base(pipeline: &RenderPipelineDescriptor) -> bool {
    pipeline
        .label
        .as_ref()
        .is_some_and(|label| label.starts_with("pbr_"))
}

/// Whether the pipeline has the fragment shader of `StandardMaterial`, forward or deferred.
pub(crate) fn has_standard_fragment(pipeline: &RenderPipelineDescriptor) -> bool {
    pipeline
        .fragment
        .as_ref()
        .is_some_and(|stage| is_at(&stage.shader, FRAGMENT_SHADER))
}

pub(crate) fn has_standard_prepass(pipeline: &RenderPipelineDescriptor) -> bool {
    pipeline
        .fragment
        .as_ref()
        .is_some_and(|stage| is_at(&stage.shader, PREPASS_FRAGMENT_SHADER))
}

pub(crate) fn has_standard_vertex(pipeline: &RenderPipelineDescriptor) -> bool {
    is_at(&pipeline.vertex.shader, VERTEX_SHADER)
}

/// Whether the pipeline draws a prepass, the G-buffer or a shadow map.
pub(crate) fn is_prepass(pipeline: &RenderPipelineDescriptor) -> bool {
    has_def(pipeline, "PREPASS_PIPELINE")
}

pub(crate) fn has_def(pipeline: &RenderPipelineDescriptor, name: &str) -> bool {
    let fragment = pipeline
        .fragment
        .iter()
        .flat_map(|stage| &stage.shader_defs);
    let mut defs = fragment.chain(&pipeline.vertex.shader_defs);
    defs.any(|def| matches!(def, ShaderDefVal::Bool(def, true) if def == name))
}

/// Adds a shader definition to both stages.
pub(crate) fn add_def(pipeline: &mut RenderPipelineDescriptor, def: impl Into<ShaderDefVal>) {
    let def = def.into();
    if let Some(fragment) = &mut pipeline.fragment {
        fragment.shader_defs.push(def.clone());
    }
    pipeline.vertex.shader_defs.push(def);
}

pub(crate) fn remove_def(pipeline: &mut RenderPipelineDescriptor, name: &str) {
    let fragment = pipeline
        .fragment
        .as_mut()
        .map(|stage| &mut stage.shader_defs);
    for defs in fragment
        .into_iter()
        .chain([&mut pipeline.vertex.shader_defs])
    {
        defs.retain(|def| !matches!(def, ShaderDefVal::Bool(def, _) if def == name));
    }
}

pub(crate) fn set_fragment_shader(
    pipeline: &mut RenderPipelineDescriptor,
    shader: &Handle<Shader>,
) {
    if let Some(fragment) = &mut pipeline.fragment {
        fragment.shader = shader.clone();
    }
}
