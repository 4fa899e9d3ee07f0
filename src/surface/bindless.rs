//! Keeps a material extension bindless exactly when its base is.
//!
//! Bevy lets each half of an `ExtendedMaterial` decide by its own number of samplers. Where a device has
//! room for ours but not for those of `StandardMaterial`, as Macs may, the halves would not fit together.

use bevy::{
    ecs::system::SystemParamItem,
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice},
};

/// An extension of `StandardMaterial`.
#[derive(Asset, TypePath, Clone)]
pub(super) struct LikeBase<E: Asset>(pub E);

impl<E: Asset + AsBindGroup> AsBindGroup for LikeBase<E> {
    type Data = E::Data;
    type Param = E::Param;

    fn bindless_supported(device: &RenderDevice) -> bool {
        StandardMaterial::bindless_supported(device) && E::bindless_supported(device)
    }

    fn unprepared_bind_group(
        &self,
        layout: &BindGroupLayout,
        device: &RenderDevice,
        param: &mut SystemParamItem<'_, '_, Self::Param>,
        force_no_bindless: bool,
    ) -> Result<UnpreparedBindGroup, AsBindGroupError> {
        let force_no_bindless = force_no_bindless || !Self::bindless_supported(device);
        (self.0).unprepared_bind_group(layout, device, param, force_no_bindless)
    }

    fn bind_group_layout_entries(
        device: &RenderDevice,
        force_no_bindless: bool,
    ) -> Vec<BindGroupLayoutEntry> {
        let force_no_bindless = force_no_bindless || !Self::bindless_supported(device);
        E::bind_group_layout_entries(device, force_no_bindless)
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
