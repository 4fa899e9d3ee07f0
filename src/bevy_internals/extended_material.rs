//! Extends any material, with a material that only the render world knows.

use std::{any::TypeId, hash::Hash};

use bevy::{
    ecs::system::{SystemParam, SystemParamItem},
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
    shader::ShaderRef,
};

use crate::common::usage::is_any_in_use;

/// An extension's own bindings start here.
const FIRST_BINDING: u32 = 200;
/// The binding of a texture that an extension has only on a device with room for it.
const SPARE_TEXTURE: u32 = 205;

/// WebGPU promises only 16, which Bevy's view and material all but fill.
pub(crate) fn has_spare_texture(device: &RenderDevice) -> bool {
    device.limits().max_sampled_textures_per_shader_stage >= 32
}

/// Whether the vertex stage of a material's pipeline can read its extension's buffers.
pub(crate) fn vertices_see_extension(pipeline: &RenderPipelineDescriptor) -> bool {
    let material = pipeline.layout.get(MATERIAL_BIND_GROUP_INDEX);
    let mut entries = material.into_iter().flat_map(|layout| &layout.entries);
    entries.any(|entry| {
        entry.binding >= FIRST_BINDING && entry.visibility.contains(ShaderStages::VERTEX)
    })
}

/// Bevy's `ExtendedMaterial`, with the shaders and passes of its base `B` and with bindings that fit
/// wherever those of the base do.
#[derive(Asset, TypePath, Clone)]
pub(crate) struct Extended<B: Material, E: MaterialExtension> {
    pub halves: ExtendedMaterial<B, E>,
    /// Keeps it out of the G-buffer.
    pub is_forward: bool,
}

/// Hands materials to Bevy in `ExtractSchedule`, as if they had been extracted from assets.
#[derive(SystemParam)]
pub(crate) struct MaterialUploads<'w, M: Material<Data: Eq + Hash + Clone>>(
    ResMut<'w, ExtractedAssets<MeshMaterial3d<M>>>,
);

impl<M: Material<Data: Eq + Hash + Clone>> MaterialUploads<'_, M> {
    /// Call it once in each frame, with the materials to free and those to prepare.
    pub fn submit(
        &mut self,
        removed: impl IntoIterator<Item = AssetId<M>>,
        changed: Vec<(AssetId<M>, M)>,
    ) {
        self.0.removed.extend(removed);
        self.0.added = changed.iter().map(|&(id, _)| id).collect();
        self.0.extracted.extend(changed);
    }
}

/// Such a material needs just these parts of `MaterialPlugin`. The rest would run in every frame.
pub(crate) fn plugin<M: Material<Data: Eq + Hash + Clone>>(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<ExtractedAssets<MeshMaterial3d<M>>>()
        .init_gpu_resource::<PrepareNextFrameAssets<MeshMaterial3d<M>>>()
        .add_systems(RenderStartup, start_over::<M>)
        .add_systems(
            Render,
            prepare_erased_assets::<MeshMaterial3d<M>>
                .in_set(RenderSystems::PrepareAssets)
                .after(prepare_assets::<GpuImage>)
                .run_if(is_any_in_use),
        );
}

/// Gives the material type an empty allocator, at start-up and after a lost device.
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

/// Defines functions of `Material` that return what those of the base `B` do.
macro_rules! like_base {
    ($($function:ident -> $result:ty),* $(,)?) => {
        $(fn $function() -> $result { B::$function() })*
    };
}

impl<B: Material, E: MaterialExtension> Material for Extended<B, E> {
    like_base!(
        vertex_shader -> ShaderRef,
        fragment_shader -> ShaderRef,
        prepass_vertex_shader -> ShaderRef,
        prepass_fragment_shader -> ShaderRef,
        deferred_vertex_shader -> ShaderRef,
        deferred_fragment_shader -> ShaderRef,
        enable_prepass -> bool,
        enable_shadows -> bool,
    );

    fn alpha_mode(&self) -> AlphaMode {
        self.halves.alpha_mode()
    }

    fn opaque_render_method(&self) -> OpaqueRendererMethod {
        match self.is_forward {
            true => OpaqueRendererMethod::Forward,
            false => self.halves.opaque_render_method(),
        }
    }

    fn depth_bias(&self) -> f32 {
        self.halves.depth_bias()
    }

    fn reads_view_transmission_texture(&self) -> bool {
        self.halves.reads_view_transmission_texture()
    }

    fn specialize(
        pipeline: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let key = MaterialPipelineKey {
            mesh_key: key.mesh_key,
            bind_group_data: key.bind_group_data,
        };
        ExtendedMaterial::<B, E>::specialize(pipeline, descriptor, layout, key)
    }
}

/// Bevy lets each half decide by its own number of samplers whether it is bindless. Where a device has room
/// for ours but not for those of the base, as Macs may, the halves would not fit together. Here both decide.
impl<B: Material, E: MaterialExtension> AsBindGroup for Extended<B, E> {
    type Data = <ExtendedMaterial<B, E> as AsBindGroup>::Data;
    type Param = <ExtendedMaterial<B, E> as AsBindGroup>::Param;

    fn bindless_supported(device: &RenderDevice) -> bool {
        ExtendedMaterial::<B, E>::bindless_supported(device)
    }

    fn unprepared_bind_group(
        &self,
        layout: &BindGroupLayout,
        device: &RenderDevice,
        param: &mut SystemParamItem<'_, '_, Self::Param>,
        force_no_bindless: bool,
    ) -> Result<UnpreparedBindGroup, AsBindGroupError> {
        let force_no_bindless =
            force_no_bindless || !material_uses_bindless_resources::<Self>(device);
        let mut group =
            (self.halves).unprepared_bind_group(layout, device, param, force_no_bindless)?;
        if force_no_bindless && !has_spare_texture(device) {
            (group.bindings).retain(|&(binding, _)| binding != SPARE_TEXTURE);
        }
        Ok(group)
    }

    /// Metal gives a vertex stage 16 slots, and a skinned and morphed mesh may take them all. So the
    /// extension has none there. Only with a `StandardMaterial` is it known that no vertex shader reads
    /// the base, and then the extension's buffers take its place.
    fn bind_group_layout_entries(
        device: &RenderDevice,
        force_no_bindless: bool,
    ) -> Vec<BindGroupLayoutEntry> {
        let force_no_bindless =
            force_no_bindless || !material_uses_bindless_resources::<Self>(device);
        let base = B::bind_group_layout_entries(device, force_no_bindless);
        let is_standard = TypeId::of::<B>() == TypeId::of::<StandardMaterial>();
        let mut entries =
            ExtendedMaterial::<B, E>::bind_group_layout_entries(device, force_no_bindless);
        entries.retain(|entry| entry.binding != SPARE_TEXTURE || has_spare_texture(device));
        for entry in &mut entries {
            let is_buffer = matches!(entry.ty, BindingType::Buffer { .. });
            entry.visibility = match (base.contains(entry), is_standard) {
                (true, false) => entry.visibility,
                (false, true) if is_buffer => ShaderStages::VERTEX_FRAGMENT,
                _ => ShaderStages::FRAGMENT,
            };
        }
        entries
    }

    fn bindless_slot_count() -> Option<BindlessSlabResourceLimit> {
        ExtendedMaterial::<B, E>::bindless_slot_count()
    }

    fn bindless_descriptor() -> Option<BindlessDescriptor> {
        ExtendedMaterial::<B, E>::bindless_descriptor()
    }

    fn bind_group_data(&self) -> Self::Data {
        self.halves.bind_group_data()
    }

    fn label() -> &'static str {
        E::label()
    }
}
