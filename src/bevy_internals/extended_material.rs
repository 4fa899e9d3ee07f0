//! Extends any material, with a material that only the render world knows.

use std::{any::TypeId, marker::PhantomData, sync::Arc};

use bevy::{
    asset::UntypedAssetId,
    ecs::system::SystemParamItem,
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::*,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderStartup, RenderSystems,
        erased_render_asset::{
            ErasedRenderAssets, ExtractedAssets, PrepareNextFrameAssets, prepare_erased_assets,
        },
        render_asset::prepare_assets,
        render_resource::*,
        renderer::RenderDevice,
        texture::GpuImage,
    },
};

use crate::common::usage::AddEffectSystems;

pub(crate) type Extended<B, E> = ExtendedMaterial<B, LikeBase<B, E>>;

/// The binding of a texture that an extension has only on a device with room for it.
const SPARE_TEXTURE: u32 = 207;

/// WebGPU promises only 16, which Bevy's view and material all but fill.
pub(crate) fn has_spare_texture(device: &RenderDevice) -> bool {
    device.limits().max_sampled_textures_per_shader_stage >= 32
}

/// An extension that has the passes of its base `B`, and is bindless exactly when that is.
///
/// Bevy lets each half of an `ExtendedMaterial` decide by its own number of samplers. Where a device has
/// room for ours but not for those of the base, as Macs may, the halves would not fit together.
#[derive(Asset, TypePath, Clone)]
pub(crate) struct LikeBase<B: Material, E: Asset>(pub E, pub PhantomData<B>);

/// Of `MaterialPlugin`, such a material needs just these parts. The rest would run in every frame.
pub(crate) fn plugin<M: Material<Data: Eq + std::hash::Hash + Clone>>(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<ExtractedAssets<MeshMaterial3d<M>>>()
        .init_gpu_resource::<PrepareNextFrameAssets<MeshMaterial3d<M>>>()
        .add_systems(RenderStartup, start_over::<M>)
        .add_effect_systems(Render, || {
            prepare_erased_assets::<MeshMaterial3d<M>>
                .in_set(RenderSystems::PrepareAssets)
                .after(prepare_assets::<GpuImage>)
        });
}

/// At start-up and after a lost device.
fn start_over<M: Material>(
    mut prepared: ResMut<ErasedRenderAssets<PreparedMaterial>>,
    mut allocators: ResMut<MaterialBindGroupAllocators>,
    device: Res<RenderDevice>,
) {
    let lost: Vec<_> = prepared
        .iter()
        .filter_map(|(id, _)| id.try_typed::<M>().ok())
        .collect();
    for id in lost {
        prepared.remove(id);
    }
    let mut bindless =
        M::bindless_descriptor().filter(|_| material_uses_bindless_resources::<M>(&device));
    // Bevy 0.19 searches these tables as if they were in descending order. In any other it never
    // frees the data and the textures of the base.
    if let Some(bindless) = &mut bindless {
        bindless.index_tables.to_mut().reverse();
    }
    let (layout, slots) = (
        M::bind_group_layout_descriptor(&device),
        M::bindless_slot_count(),
    );
    let allocator = MaterialBindGroupAllocator::new(&device, M::label(), bindless, layout, slots);
    allocators.insert(TypeId::of::<M>(), allocator);
}

impl<B: Material, E: MaterialExtension> MaterialExtension for LikeBase<B, E> {
    fn enable_prepass() -> bool {
        B::enable_prepass()
    }

    fn enable_shadows() -> bool {
        B::enable_shadows()
    }

    fn specialize(
        pipeline: &MaterialExtensionPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        MaterialExtensionKey {
            mesh_key,
            bind_group_data,
        }: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        E::specialize(
            pipeline,
            descriptor,
            layout,
            MaterialExtensionKey {
                mesh_key,
                bind_group_data,
            },
        )
    }
}

impl<B: Material, E: Asset + AsBindGroup> AsBindGroup for LikeBase<B, E> {
    type Data = E::Data;
    type Param = E::Param;

    fn bindless_supported(device: &RenderDevice) -> bool {
        B::bindless_supported(device) && E::bindless_supported(device)
    }

    fn unprepared_bind_group(
        &self,
        layout: &BindGroupLayout,
        device: &RenderDevice,
        param: &mut SystemParamItem<'_, '_, Self::Param>,
        force_no_bindless: bool,
    ) -> Result<UnpreparedBindGroup, AsBindGroupError> {
        let force_no_bindless = force_no_bindless || !Self::bindless_supported(device);
        let mut group = (self.0).unprepared_bind_group(layout, device, param, force_no_bindless)?;
        if force_no_bindless && !has_spare_texture(device) {
            (group.bindings).retain(|&(binding, _)| binding != SPARE_TEXTURE);
        }
        Ok(group)
    }

    fn bind_group_layout_entries(
        device: &RenderDevice,
        force_no_bindless: bool,
    ) -> Vec<BindGroupLayoutEntry> {
        let force_no_bindless = force_no_bindless || !Self::bindless_supported(device);
        let mut entries = E::bind_group_layout_entries(device, force_no_bindless);
        entries.retain(|entry| entry.binding != SPARE_TEXTURE || has_spare_texture(device));
        entries
    }

    fn bindless_slot_count() -> Option<BindlessSlabResourceLimit> {
        E::bindless_slot_count()
    }

    fn bindless_descriptor() -> Option<BindlessDescriptor> {
        E::bindless_descriptor()
    }

    fn bind_group_data(&self) -> Self::Data {
        self.0.bind_group_data()
    }

    fn label() -> &'static str {
        E::label()
    }
}

/// Keeps a material out of the G-buffer. Returns false if it has not been prepared yet.
pub(crate) fn draw_forward(
    prepared: &mut ErasedRenderAssets<PreparedMaterial>,
    id: UntypedAssetId,
) -> bool {
    let properties = prepared
        .get_mut(id)
        .and_then(|material| Arc::get_mut(&mut material.properties));
    properties
        .map(|properties| properties.render_method = OpaqueRendererMethod::Forward)
        .is_some()
}
