//! Lets our shaders use Bevy's lights, shadow maps and lighting functions.

use crate::common::{limits::check_bindings, usage::is_any_in_use};
use bevy::{
    asset::UntypedAssetId,
    camera::visibility::RenderLayers,
    ecs::system::SystemParam,
    mesh::MeshVertexBufferLayouts,
    pbr::{
        ExtractedDirectionalLight, Lightmap, MAX_DIRECTIONAL_LIGHTS, MeshPipeline, MeshPipelineKey,
        MeshViewBindGroup, PreparedMaterial, ViewKeyCache,
    },
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        sync_world::{MainEntity, MainEntityHashSet},
        view::ExtractedView,
    },
    shader::ShaderDefVal,
};

use crate::common::fullscreen::Binding;

/// Shader definitions, and the layouts of `MeshViewBindGroup::main` and `binding_array`.
type ViewInterface = (Vec<ShaderDefVal>, Vec<BindGroupLayoutDescriptor>);

#[derive(Resource, Default)]
pub(crate) struct Interfaces(HashMap<MeshPipelineKey, ViewInterface>);

#[derive(SystemParam)]
pub(crate) struct LitViews<'w> {
    keys: Res<'w, ViewKeyCache>,
    pipeline: Res<'w, MeshPipeline>,
    known: ResMut<'w, Interfaces>,
}

pub(super) fn plugin(app: &mut App) {
    let extract = |mut all: ResMut<Lightmapped>,
                   meshes: Extract<Query<Entity, With<Lightmap>>>,
                   device: Res<RenderDevice>| {
        if has_few_textures(&device) {
            all.0 = meshes.iter().map(MainEntity::from).collect();
        }
    };
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Interfaces>()
        .init_resource::<Lightmapped>()
        .add_systems(ExtractSchedule, extract.run_if(is_any_in_use));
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
    /// Returns the suns in the order in which Bevy lists them for a view with these layers.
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
    fn interface(&mut self, view: &ExtractedView) -> Option<ViewInterface> {
        let key = *self.keys.get(&view.retained_view_entity)?;
        if !self.known.0.contains_key(&key) {
            let layout = Mesh::from(Triangle3d::default())
                .get_mesh_vertex_buffer_layout(&mut MeshVertexBufferLayouts::default());
            let descriptor = self.pipeline.specialize(key, &layout).ok()?;
            let mut defs = descriptor.fragment?.shader_defs;
            defs.push(ShaderDefVal::UInt("MATERIAL_BIND_GROUP".into(), 3));
            self.known
                .0
                .insert(key, (defs, descriptor.layout[..2].to_vec()));
        }
        self.known.0.get(&key).cloned()
    }

    /// A view's definitions and layouts for a full-screen pass, with the bind groups.
    ///
    /// Unless it has the arrays that hold light textures, the second group has only light probes. A pass
    /// that reads none needs their room on a device with 16 textures.
    pub fn for_pass<'a>(
        &mut self,
        view: &ExtractedView,
        groups: &'a MeshViewBindGroup,
    ) -> Option<(ViewInterface, [Binding<'a>; 2])> {
        let (defs, mut layouts) = self.interface(view)?;
        let mut second = &groups.binding_array;
        if layouts[1].entries.iter().all(|entry| entry.count.is_none()) {
            (layouts[1], second) = (default(), &groups.empty);
        }
        let bindings = [(&groups.main, &groups.main_offsets[..]), (second, &[])];
        Some(((defs, layouts), bindings))
    }
}

#[derive(Resource, Default)]
pub(super) struct Lightmapped(MainEntityHashSet);

/// WebGPU promises only 16, and Bevy's own take nearly that many on a camera with several prepasses and
/// an environment map. No view comes near 48.
fn has_few_textures(device: &RenderDevice) -> bool {
    let limits = device.limits();
    limits
        .max_sampled_textures_per_shader_stage
        .min(limits.max_samplers_per_shader_stage)
        < 48
}

/// Tells whether a material's textures fit beside those of all views.
#[derive(SystemParam)]
pub(super) struct TextureRoom<'w, 's> {
    lit_views: LitViews<'w>,
    views: Query<'w, 's, &'static ExtractedView, With<Camera3d>>,
    lightmapped: Res<'w, Lightmapped>,
    device: Res<'w, RenderDevice>,
}

impl TextureRoom<'_, '_> {
    /// `None` on a device with room for any material.
    pub fn if_scarce(
        &mut self,
    ) -> Option<impl FnMut(MainEntity, UntypedAssetId, &PreparedMaterial) -> bool> {
        let limits = self.device.limits();
        if !has_few_textures(&self.device) {
            return None;
        }
        let views: Vec<_> = self
            .views
            .iter()
            .filter_map(|view| Some(self.lit_views.interface(view)?.1))
            .collect();
        let lightmap = (
            texture_2d(TextureSampleType::Float { filterable: true }),
            sampler(SamplerBindingType::Filtering),
        );
        let lightmap = BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, lightmap);
        let lightmap = BindGroupLayoutDescriptor::new("lightmap", &lightmap);
        let (lightmapped, mut known) = (&self.lightmapped.0, HashMap::new());
        Some(
            move |entity, id: UntypedAssetId, material: &PreparedMaterial| {
                let has_lightmap = lightmapped.contains(&entity);
                let fits = |view: &Vec<_>| {
                    let own = material
                        .properties
                        .material_layout
                        .iter()
                        .chain(has_lightmap.then_some(&lightmap));
                    let layouts: Vec<_> = view.iter().chain(own).cloned().collect();
                    check_bindings(&layouts, &limits).is_ok()
                };
                material.properties.bindless
                    || *known
                        .entry((id.type_id(), has_lightmap))
                        .or_insert_with(|| views.iter().all(fits))
            },
        )
    }
}
