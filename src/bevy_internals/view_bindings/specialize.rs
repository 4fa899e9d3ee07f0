//! Puts the features into the key and the specialisation of every material's pipelines.
//!
//! Other crates read a prepared material, so its key and its own specialisation stay as they are. Only the two
//! functions through which Bevy asks for a pipeline are ours. They hand Bevy's a copy that adds the features.

use std::{
    any::Any,
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{
    core_pipeline::prepass::DeferredPrepass,
    material::{
        MaterialProperties,
        key::*,
        specialize::{BaseSpecializeFn, UserSpecializeFn},
    },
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
        view::{ExtractedView, RetainedViewEntity},
    },
    utils::TypeIdMap,
};

use super::{Features, SWITCHES, SwitchSystems, ViewBindings, draw::BindingFunctions, group};
use crate::common::usage::is_any_in_use;

/// Where the switches' bits start in a `MeshPipelineKey`. Bevy leaves them unused.
const KEY_SHIFT: u32 = 50;
const KEY_BITS: MeshPipelineKey =
    MeshPipelineKey::from_bits_retain(((1 << SWITCHES) - 1) << KEY_SHIFT);

/// Our functions for the main pass and the prepass. Being static, they have one address each.
static OURS: [BaseSpecializeFn; 2] = [pipeline_for::<0>, pipeline_for::<1>];

/// The functions that ours have replaced, for each type of material.
#[derive(Resource, Default)]
struct Replaced(TypeIdMap<[BaseSpecializeFn; 2]>);

/// The key of the copy. A key is all that a specialisation can be given.
#[derive(Clone)]
struct KeyWithFeatures {
    key: ErasedMaterialKey,
    specialize: Option<UserSpecializeFn>,
    features: Features,
    device: RenderDevice,
}

impl PartialEq for KeyWithFeatures {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Hash for KeyWithFeatures {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Replaced>()
        .add_systems(
            Render,
            replace_functions
                .run_if(resource_changed::<ErasedRenderAssets<PreparedMaterial>>)
                .in_set(SwitchSystems),
        )
        .add_systems(
            Render,
            (
                add_bits
                    .after(SwitchSystems)
                    .before(RenderSystems::PrepareMeshes),
                remove_bits
                    .after(RenderSystems::Specialize)
                    .before(RenderSystems::Queue),
            )
                .run_if(is_any_in_use),
        );
}

fn replace_functions(
    mut materials: ResMut<ErasedRenderAssets<PreparedMaterial>>,
    (mut replaced, functions): (ResMut<Replaced>, Res<BindingFunctions>),
) {
    for (id, material) in materials.bypass_change_detection().iter_mut() {
        if let Some(main) = material.properties.base_specialize
            && !std::ptr::fn_addr_eq(main, OURS[0])
            && let Some(prepass) = material.properties.prepass_specialize
            && functions.draw(&material.properties)
            && let Some(properties) = Arc::get_mut(&mut material.properties)
        {
            replaced.0.insert(id.type_id(), [main, prepass]);
            [properties.base_specialize, properties.prepass_specialize] = OURS.map(Some);
        }
    }
}

fn pipeline_for<const PASS: usize>(
    world: &mut World,
    mut key: ErasedMaterialPipelineKey,
    layout: &MeshVertexBufferLayoutRef,
    material: &Arc<MaterialProperties>,
) -> Result<CachedRenderPipelineId, SpecializedMeshPipelineError> {
    let replaced = world.resource::<Replaced>().0[&key.type_id][PASS];
    // The only prepass that shades is the one that fills the G-buffer.
    let mesh_key: MeshPipelineKey = key.mesh_key.downcast();
    if PASS == 1 && !mesh_key.contains(MeshPipelineKey::DEFERRED_PREPASS) {
        return replaced(world, key, layout, material);
    }
    key.material_key = ErasedMaterialKey::new(KeyWithFeatures {
        key: key.material_key,
        specialize: material.user_specialize,
        features: world.resource::<Features>().clone(),
        device: world.resource::<RenderDevice>().clone(),
    });
    let copy = MaterialProperties {
        user_specialize: Some(specialize),
        material_key: key.material_key.clone(),
        material_layout: material.material_layout.clone(),
        draw_functions: material.draw_functions.clone(),
        shaders: material.shaders.clone(),
        ..**material
    };
    replaced(world, key, layout, &Arc::new(copy))
}

fn specialize(
    bevys: &dyn Any,
    pipeline: &mut RenderPipelineDescriptor,
    layout: &MeshVertexBufferLayoutRef,
    key: ErasedMaterialPipelineKey,
) -> Result<(), SpecializedMeshPipelineError> {
    let wrapped: KeyWithFeatures = key.material_key.to_key();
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
    let switched_on = (wrapped.features).features_of((mesh_key.bits() >> KEY_SHIFT) as u8);
    let blend = mesh_key & MeshPipelineKey::BLEND_RESERVED_BITS;
    let is_blended = mesh_key.contains(MeshPipelineKey::READS_VIEW_TRANSMISSION_TEXTURE)
        || ![
            MeshPipelineKey::BLEND_OPAQUE,
            MeshPipelineKey::BLEND_ALPHA_TO_COVERAGE,
        ]
        .contains(&blend);
    let (features, limits) = (&wrapped.features, &wrapped.device.limits());
    if let Err(shortage) =
        group::add_features(pipeline, features, (switched_on, is_blended), limits)
    {
        warn_once!(
            "Some materials are drawn without their camera's effects, as this device has too \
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
    (bindings, features): (Res<ViewBindings>, Res<Features>),
) {
    let previous = std::mem::take(&mut *before);
    for (entity, view, is_deferred) in &views {
        let (name, on) = (
            view.retained_view_entity,
            features.switches_of(bindings.switched_on(entity)),
        );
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
