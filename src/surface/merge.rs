//! Merges the surface components that reach a mesh into the settings of its mirror.

use bevy::{
    ecs::{entity::EntityHashSet, query::QueryData},
    prelude::*,
    reflect::{GetTypeRegistration, Typed},
};

use super::{
    FlatShaded, TextureEdges,
    material::{Features, SurfaceExtension},
};
use crate::engine::{usage::AddEffectSystems, 
    self, EngineSystems,
    checked::Check,
    inherit::{self, Inherited, OptOut},
};

/// On a mesh that any surface component reaches.
#[derive(Component, Deref)]
pub(super) struct Merged(SurfaceExtension);

/// The meshes to merge again.
#[derive(Resource, Default)]
struct Outdated(EntityHashSet);

#[derive(QueryData)]
struct Reaching {
    flat: Has<Inherited<FlatShaded>>,
    edges: Option<&'static Inherited<TextureEdges>>,
}

/// Adds one of the components in [`Reaching`].
pub(super) fn feature<C: Check + Default + GetTypeRegistration + Typed>(app: &mut App) {
    app.register_type::<C>().register_type::<OptOut<C>>();
    if !engine::has_renderer(app) {
        return;
    }
    let notice = |mut outdated: ResMut<Outdated>, changed: Query<Entity, Changed<Inherited<C>>>, mut removed: RemovedComponents<Inherited<C>>| {
        outdated.0.extend(changed.iter().chain(removed.read()));
    };
    app.add_plugins(inherit::plugin::<C>).add_effect_systems(PostUpdate, notice.after(EngineSystems::Inherit).before(merge));
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Outdated>().add_effect_systems(PostUpdate, merge);
}

fn merge(
    mut commands: Commands,
    mut outdated: ResMut<Outdated>,
    meshes: Query<(NameOrEntity, Reaching, Has<Merged>, Has<MeshMaterial3d<StandardMaterial>>)>,
) {
    for (name, reaching, was_merged, is_standard) in meshes.iter_many(outdated.0.drain()) {
        let extension = reaching.extension();
        if extension.features == Features::default() {
            commands.entity(name.entity).try_remove::<Merged>();
            continue;
        }
        if !is_standard && !was_merged {
            warn!(
                "A surface component such as FlatShaded reaches {name}, which has no StandardMaterial. Import \
                 `bevy_shadecraft::derivatives` in its own shader, or give it an `OptOut`"
            );
        }
        commands.entity(name.entity).try_insert(Merged(extension));
    }
}

impl ReachingItem<'_, '_> {
    fn extension(&self) -> SurfaceExtension {
        let mut extension = SurfaceExtension::default();
        extension.features.flat = self.flat;
        if let Some(edges) = self.edges {
            extension.features.texture_edges = true;
            extension.uniform.edges = (&edges.0).into();
        }
        extension
    }
}
