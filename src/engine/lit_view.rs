//! Lets our shaders use Bevy's lights, shadow maps and lighting functions.

use bevy::{
    camera::visibility::RenderLayers,
    ecs::system::SystemParam,
    mesh::MeshVertexBufferLayouts,
    pbr::{
        ExtractedDirectionalLight, MAX_DIRECTIONAL_LIGHTS, MeshPipeline, MeshPipelineKey,
        MeshViewBindGroup, ViewKeyCache,
    },
    platform::collections::HashMap,
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        render_resource::{BindGroupLayoutDescriptor, SpecializedMeshPipeline},
        view::ExtractedView,
    },
    shader::{ShaderDefVal, load_shader_library},
};

use super::fullscreen::Binding;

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
    load_shader_library!(app, "brdf.wgsl");
    load_shader_library!(app, "scene_lights.wgsl");
    app.sub_app_mut(RenderApp).init_gpu_resource::<Interfaces>();
}

/// The directional lights of the render world.
#[derive(SystemParam)]
pub(crate) struct Suns<'w, 's>(
    Query<
        'w,
        's,
        (
            Entity,
            &'static ExtractedDirectionalLight,
            Option<&'static RenderLayers>,
        ),
    >,
);

impl Suns<'_, '_> {
    /// In the order in which Bevy lists them for a view with these layers.
    pub fn in_view(&self, layers: &RenderLayers) -> Vec<(Entity, &ExtractedDirectionalLight)> {
        let mut suns: Vec<_> = self.0.iter().collect();
        suns.sort_by_key(|&(sun, light, _)| (light.volumetric, light.shadow_maps_enabled, sun));
        (suns.into_iter())
            .filter(|(.., own)| own.unwrap_or_default().intersects(layers))
            .take(MAX_DIRECTIONAL_LIGHTS)
            .map(|(sun, light, _)| (sun, light))
            .collect()
    }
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

    /// The same for a full-screen pass, with the bind groups.
    ///
    /// Unless it has the arrays that hold light textures, the second group has only light probes. Our
    /// passes read none, and on a device with 16 textures they need the room.
    pub fn for_pass<'a>(
        &mut self,
        view: &ExtractedView,
        groups: &'a MeshViewBindGroup,
    ) -> Option<(Interface, [Binding<'a>; 2])> {
        let (defs, mut layouts) = self.interface(view)?;
        let mut second = &groups.binding_array;
        if layouts[1].entries.iter().all(|entry| entry.count.is_none()) {
            (layouts[1], second) = (default(), &groups.empty);
        }
        let bindings = [(&groups.main, &groups.main_offsets[..]), (second, &[])];
        Some(((defs, layouts), bindings))
    }
}
