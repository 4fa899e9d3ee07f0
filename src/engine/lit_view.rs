//! Lets a full-screen pass use Bevy's lights, shadow maps and lighting functions.

use bevy::{
    ecs::system::SystemParam,
    mesh::MeshVertexBufferLayouts,
    pbr::{MeshPipeline, MeshPipelineKey, ViewKeyCache},
    platform::collections::HashMap,
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        render_resource::{BindGroupLayoutDescriptor, SpecializedMeshPipeline},
        view::ExtractedView,
    },
    shader::ShaderDefVal,
};

/// Shader definitions, and the layouts of `MeshViewBindGroup::main` and `binding_array`.
type Interface = (Vec<ShaderDefVal>, Vec<BindGroupLayoutDescriptor>);

#[derive(Resource, Default)]
pub(crate) struct Interfaces(HashMap<MeshPipelineKey, Interface>);

#[derive(SystemParam)]
pub(crate) struct LitViews<'w> {
    keys: Res<'w, ViewKeyCache>,
    pipeline: Res<'w, MeshPipeline>,
    known: ResMut<'w, Interfaces>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp).init_gpu_resource::<Interfaces>();
}

impl LitViews<'_> {
    /// Both vary with the view's settings, so they are taken from a pipeline that Bevy makes for it.
    pub fn interface(&mut self, view: &ExtractedView) -> Option<Interface> {
        let key = *self.keys.get(&view.retained_view_entity)?;
        if !self.known.0.contains_key(&key) {
            let layout = Mesh::from(Triangle3d::default())
                .get_mesh_vertex_buffer_layout(&mut MeshVertexBufferLayouts::default());
            let descriptor = self.pipeline.specialize(key, &layout).ok()?;
            let mut defs = descriptor.fragment?.shader_defs;
            // As in Bevy's deferred pass, any pixel of the G-buffer may have a clear coat.
            defs.extend([
                "STANDARD_MATERIAL_CLEARCOAT".into(),
                ShaderDefVal::UInt("MATERIAL_BIND_GROUP".into(), 3),
            ]);
            self.known
                .0
                .insert(key, (defs, descriptor.layout[..2].to_vec()));
        }
        self.known.0.get(&key).cloned()
    }
}
