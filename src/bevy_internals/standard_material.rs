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

/// What a pipeline of a material is, and the edits that effects make to it.
pub(crate) trait MaterialPipelineExt {
    /// Whether its material is a `StandardMaterial`, or extends one.
    fn has_standard_base(&self) -> bool;
    /// Whether it has the fragment shader of `StandardMaterial`, forward or deferred.
    fn has_standard_fragment(&self) -> bool;
    fn has_standard_prepass(&self) -> bool;
    fn has_standard_vertex(&self) -> bool;
    /// Whether it draws a prepass, the G-buffer or a shadow map.
    fn is_prepass(&self) -> bool;
    fn has_def(&self, name: &str) -> bool;
    /// In both stages.
    fn add_def(&mut self, def: impl Into<ShaderDefVal>);
    fn remove_def(&mut self, name: &str);
    fn set_fragment_shader(&mut self, shader: &Handle<Shader>);
}

impl MaterialPipelineExt for RenderPipelineDescriptor {
    fn has_standard_base(&self) -> bool {
        self.label
            .as_ref()
            .is_some_and(|label| label.starts_with("pbr_"))
    }

    fn has_standard_fragment(&self) -> bool {
        self.fragment
            .as_ref()
            .is_some_and(|stage| is_at(&stage.shader, FRAGMENT_SHADER))
    }

    fn has_standard_prepass(&self) -> bool {
        self.fragment
            .as_ref()
            .is_some_and(|stage| is_at(&stage.shader, PREPASS_FRAGMENT_SHADER))
    }

    fn has_standard_vertex(&self) -> bool {
        is_at(&self.vertex.shader, VERTEX_SHADER)
    }

    fn is_prepass(&self) -> bool {
        self.has_def("PREPASS_PIPELINE")
    }

    fn has_def(&self, name: &str) -> bool {
        let fragment = self.fragment.iter().flat_map(|stage| &stage.shader_defs);
        let mut defs = fragment.chain(&self.vertex.shader_defs);
        defs.any(|def| matches!(def, ShaderDefVal::Bool(def, true) if def == name))
    }

    fn add_def(&mut self, def: impl Into<ShaderDefVal>) {
        let def = def.into();
        if let Some(fragment) = &mut self.fragment {
            fragment.shader_defs.push(def.clone());
        }
        self.vertex.shader_defs.push(def);
    }

    fn remove_def(&mut self, name: &str) {
        let fragment = self.fragment.as_mut().map(|stage| &mut stage.shader_defs);
        for defs in fragment.into_iter().chain([&mut self.vertex.shader_defs]) {
            defs.retain(|def| !matches!(def, ShaderDefVal::Bool(def, _) if def == name));
        }
    }

    fn set_fragment_shader(&mut self, shader: &Handle<Shader>) {
        if let Some(fragment) = &mut self.fragment {
            fragment.shader = shader.clone();
        }
    }
}
