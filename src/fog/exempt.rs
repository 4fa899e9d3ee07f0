//! Finds the meshes that ask for no fog.

use bevy::{
    asset::AssetEventSystems,
    prelude::*,
    render::{Extract, RenderApp, sync_world::MainEntity},
};

use super::{FogLighting, NoFog, view::FogBuffers};
use crate::{
    bevy_internals::redraw::late::{self, Exempt},
    common::{
        inherit::{self, Inherited},
        usage::is_in_use,
    },
};

/// The mesh's `StandardMaterial` has `fog_enabled: false`.
#[derive(Component)]
struct FogDisabled;

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((inherit::plugin::<NoFog>, late::plugin::<FogBuffers>))
        .add_systems(
            PostUpdate,
            follow_materials
                .run_if(any_with_component::<FogLighting>)
                .after(AssetEventSystems),
        )
        .add_observer(
            |remove: On<Remove, MeshMaterial3d<StandardMaterial>>,
             mut commands: Commands,
             marked: Query<(), With<FogDisabled>>| {
                if marked.contains(remove.entity) {
                    commands.entity(remove.entity).try_remove::<FogDisabled>();
                }
            },
        );
    app.sub_app_mut(RenderApp)
        .add_systems(ExtractSchedule, extract.run_if(is_in_use::<FogLighting>));
}

fn follow_materials(
    mut commands: Commands,
    changed: Query<
        (Entity, &MeshMaterial3d<StandardMaterial>, Has<FogDisabled>),
        Or<(
            Changed<MeshMaterial3d<StandardMaterial>>,
            AssetChanged<MeshMaterial3d<StandardMaterial>>,
        )>,
    >,
    materials: Res<Assets<StandardMaterial>>,
) {
    for (entity, material, is_marked) in &changed {
        match (
            materials
                .get(material)
                .is_some_and(|material| !material.fog_enabled),
            is_marked,
        ) {
            (true, false) => _ = commands.entity(entity).try_insert(FogDisabled),
            (false, true) => _ = commands.entity(entity).try_remove::<FogDisabled>(),
            _ => {}
        }
    }
}

fn extract(
    mut exempt: ResMut<Exempt>,
    meshes: Extract<
        Query<
            (Entity, &ViewVisibility),
            Or<(With<FogDisabled>, With<Inherited<NoFog>>, With<NoFog>)>,
        >,
    >,
) {
    exempt.clear();
    exempt.extend(
        meshes
            .iter()
            .filter(|(_, visibility)| visibility.get())
            .map(|(entity, _)| MainEntity::from(entity)),
    );
}
