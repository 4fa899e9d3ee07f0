//! Puts the features into the key and the specialisation of every material's pipelines.

use std::{
    any::Any,
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{
    core_pipeline::prepass::DeferredPrepass,
    material::{key::*, specialize::UserSpecializeFn},
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MeshPipelineKey, PreparedMaterial, ViewKeyCache, ViewKeyPrepassCache},
    platform::collections::HashMap,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::DirtySpecializations,
        erased_render_asset::ErasedRenderAssets,
        render_resource::*,
        renderer::RenderDevice,
        settings::WgpuLimits,
        view::{ExtractedView, RetainedViewEntity},
    },
};

use super::{FEATURES, Features, SwitchSystems, ViewBindings, draw::Replacements, group};
use crate::common::usage::AddEffectSystems;

/// Where the features' bits start in a `MeshPipelineKey`. Bevy leaves them unused.
const KEY_SHIFT: u32 = 50;
const KEY_BITS: MeshPipelineKey =
    MeshPipelineKey::from_bits_retain(((1 << FEATURES) - 1) << KEY_SHIFT);

/// Stands in for a material's key, as that is all that its specialisation can be given.
#[derive(Clone)]
struct WrappedKey {
    key: ErasedMaterialKey,
    specialize: Option<UserSpecializeFn>,
    context: Arc<(Features, WgpuLimits)>,
}

impl PartialEq for WrappedKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Hash for WrappedKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .add_systems(
            Render,
            wrap_materials
                .run_if(resource_changed::<ErasedRenderAssets<PreparedMaterial>>)
                .in_set(SwitchSystems),
        )
        .add_effect_systems(Render, || {
            (
                add_bits
                    .after(SwitchSystems)
                    .before(RenderSystems::PrepareMeshes),
                remove_bits
                    .after(RenderSystems::Specialize)
                    .before(RenderSystems::Queue),
            )
        });
}

fn wrap_materials(
    mut materials: ResMut<ErasedRenderAssets<PreparedMaterial>>,
    (replacements, features, device): (Res<Replacements>, Res<Features>, Res<RenderDevice>),
) {
    let context = Arc::new((features.clone(), device.limits()));
    for (_, material) in materials.bypass_change_detection().iter_mut() {
        if let Some(properties) = Arc::get_mut(&mut material.properties)
            && replacements.apply(properties)
        {
            properties.material_key = ErasedMaterialKey::new(WrappedKey {
                key: properties.material_key.clone(),
                specialize: properties.user_specialize.replace(specialize),
                context: context.clone(),
            });
        }
    }
}

fn specialize(
    bevys: &dyn Any,
    pipeline: &mut RenderPipelineDescriptor,
    layout: &MeshVertexBufferLayoutRef,
    key: ErasedMaterialPipelineKey,
) -> Result<(), SpecializedMeshPipelineError> {
    let wrapped: WrappedKey = key.material_key.to_key();
    let mesh_key: MeshPipelineKey = key.mesh_key.downcast();
    if let Some(own) = wrapped.specialize {
        own(
            bevys,
            pipeline,
            layout,
            ErasedMaterialPipelineKey {
                material_key: wrapped.key,
                ..key
            },
        )?;
    }
    let switched_on = (mesh_key.bits() >> KEY_SHIFT) as u8;
    let blend = mesh_key & MeshPipelineKey::BLEND_RESERVED_BITS;
    let is_blended = mesh_key.contains(MeshPipelineKey::READS_VIEW_TRANSMISSION_TEXTURE)
        || ![
            MeshPipelineKey::BLEND_OPAQUE,
            MeshPipelineKey::BLEND_ALPHA_TO_COVERAGE,
        ]
        .contains(&blend);
    let (features, limits) = &*wrapped.context;
    if let Err(shortage) =
        group::add_features(pipeline, features, (switched_on, is_blended), limits)
    {
        warn_once!(
            "Some materials are drawn without fog, projectors or the like, as this device has too \
             few {shortage}. A camera with fewer prepasses and light probes needs fewer"
        );
        _ = group::add_features(
            pipeline,
            features,
            (switched_on & !features.optional_bits(), is_blended),
            limits,
        );
    }
    Ok(())
}

fn add_bits(
    views: Query<(Entity, &ExtractedView, Has<DeferredPrepass>), With<Camera3d>>,
    (mut main, mut prepass): (ResMut<ViewKeyCache>, ResMut<ViewKeyPrepassCache>),
    mut dirty: ResMut<DirtySpecializations>,
    mut before: Local<HashMap<RetainedViewEntity, u8>>,
    bindings: Res<ViewBindings>,
) {
    let previous = std::mem::take(&mut *before);
    for (entity, view, is_deferred) in &views {
        let (name, on) = (
            view.retained_view_entity,
            bindings.get(&entity).map_or(0, |groups| groups.switched_on),
        );
        // Of the prepasses, only the one that fills the G-buffer shades.
        let keys = main
            .get_mut(&name)
            .into_iter()
            .chain(prepass.get_mut(&name).filter(|_| is_deferred));
        keys.for_each(|key| *key |= MeshPipelineKey::from_bits_retain(u64::from(on) << KEY_SHIFT));
        if previous.get(&name).copied().unwrap_or(0) != on {
            dirty.views.insert(name);
        }
        before.insert(name, on);
    }
}

/// Bevy would take them for a change of the view, and its other passes would compile again.
fn remove_bits(mut main: ResMut<ViewKeyCache>, mut prepass: ResMut<ViewKeyPrepassCache>) {
    main.values_mut()
        .chain(prepass.values_mut())
        .for_each(|key| key.remove(KEY_BITS));
}

#[cfg(test)]
mod tests {
    use bevy::mesh::BaseMeshPipelineKey;

    use super::*;

    #[test]
    fn bevy_leaves_the_bits_free() {
        let bevys = MeshPipelineKey::all().bits() | BaseMeshPipelineKey::all().bits();
        assert_eq!(bevys & KEY_BITS.bits(), 0);
    }
}
