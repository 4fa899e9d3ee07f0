//! Merges the surface components that reach a mesh into one [`SurfaceExtension`].

use std::cmp::Reverse;

use bevy::{
    asset::AssetEventSystems,
    ecs::{
        entity::EntityHashMap,
        system::{StaticSystemParam, SystemParam, SystemParamItem},
    },
    platform::collections::HashSet,
    prelude::*,
    reflect::{GetTypeRegistration, Typed},
    render::renderer::RenderDevice,
};

use super::extension::SurfaceExtension;
use crate::bevy_internals::extended_material::has_spare_texture;
use crate::common::{
    ShadecraftSystems,
    checked::Check,
    has_renderer,
    inherit::{self, Inherited, OptOut},
    relief::ShadedMaterials,
    usage::{is_any_in_use, is_in_use},
};

/// A component that changes how the meshes below it are shaded.
pub(crate) trait SurfaceComponent: Check + Default + GetTypeRegistration + Typed {
    /// What [`Self::apply`] needs from the world.
    type Param: SystemParam + 'static;

    /// `mesh` is the name for warnings.
    fn apply(
        &self,
        surface: &mut SurfaceExtension,
        param: &mut SystemParamItem<Self::Param>,
        mesh: &dyn std::fmt::Display,
    );

    /// It is applied again whenever one of these images changes.
    fn images(&self) -> impl IntoIterator<Item = &Handle<Image>> {
        None
    }
}

/// The merged settings of a mesh that any surface component reaches.
#[derive(Component, Deref)]
pub(super) struct Merged(SurfaceExtension);

/// The meshes to merge again.
#[derive(Resource, Default)]
pub(crate) struct Outdated(EntityHashMap<Draft>);

#[derive(Default)]
struct Draft {
    surface: SurfaceExtension,
    /// How many ancestors up its lighting model is, and that model's name. In a tie the later name wins, which is `ToonShading`.
    model_rank: Option<(usize, Reverse<&'static str>)>,
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MergeSystems {
    /// Fills [`Outdated`].
    Notice,
    Apply,
    /// Adds what depends on the components that a mesh has.
    Complete,
}

impl Outdated {
    pub fn extend(&mut self, meshes: impl IntoIterator<Item = Entity>) {
        self.0
            .extend(meshes.into_iter().map(|mesh| (mesh, default())));
    }

    pub fn drafts(&mut self) -> impl Iterator<Item = (Entity, &mut SurfaceExtension)> {
        self.0
            .iter_mut()
            .map(|(&mesh, draft)| (mesh, &mut draft.surface))
    }
}

pub(crate) fn plugin(app: &mut App) {
    let steps = (
        MergeSystems::Notice,
        MergeSystems::Apply,
        MergeSystems::Complete,
    )
        .chain();
    app.init_resource::<Outdated>()
        // An image that is derived before asset events are sent reaches the GPU with its material.
        .configure_sets(
            PostUpdate,
            (
                ShadecraftSystems::Surfaces.before(AssetEventSystems),
                steps.in_set(ShadecraftSystems::Surfaces),
            ),
        )
        .add_systems(
            PostUpdate,
            finish
                .after(MergeSystems::Complete)
                .in_set(ShadecraftSystems::Surfaces)
                .run_if(is_any_in_use),
        );
}

pub(crate) fn component<C: SurfaceComponent>(app: &mut App) {
    app.register_type::<C>().register_type::<OptOut<C>>();
    if has_renderer(app) {
        let systems = || {
            (
                notice::<C>.in_set(MergeSystems::Notice),
                apply::<C>.in_set(MergeSystems::Apply),
            )
        };
        app.add_plugins(inherit::plugin::<C>)
            .add_systems(PostUpdate, systems().run_if(is_in_use::<C>));
    }
}

fn notice<C: SurfaceComponent>(
    mut outdated: ResMut<Outdated>,
    changed: Query<Entity, Changed<Inherited<C>>>,
    mut removed: RemovedComponents<Inherited<C>>,
    (mut images, all): (
        MessageReader<AssetEvent<Image>>,
        Query<(Entity, &Inherited<C>)>,
    ),
) {
    outdated.extend(changed.iter().chain(removed.read()));
    let edited = images.read().filter_map(|event| match *event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id } => {
            Some(id)
        }
        _ => None,
    });
    let edited: HashSet<_> = edited.collect();
    if !edited.is_empty() {
        let users = all.iter().filter(|(_, component)| {
            (component.images().into_iter()).any(|image| edited.contains(&image.id()))
        });
        outdated.extend(users.map(|(mesh, _)| mesh));
    }
}

fn apply<C: SurfaceComponent>(
    mut outdated: ResMut<Outdated>,
    mut param: StaticSystemParam<C::Param>,
    meshes: Query<(NameOrEntity, &Inherited<C>)>,
    parents: Query<&ChildOf>,
) {
    for (&mesh, draft) in &mut outdated.0 {
        let Ok((name, component)) = meshes.get(mesh) else {
            continue;
        };
        let other_model = draft.surface.model.take();
        component.apply(&mut draft.surface, &mut param, &name);
        let rank = draft.surface.model.as_ref().and_then(|_| {
            let mut upward = std::iter::once(mesh).chain(parents.iter_ancestors(mesh));
            Some((
                upward.position(|entity| entity == component.source)?,
                Reverse(C::type_path()),
            ))
        });
        if rank
            .zip(draft.model_rank)
            .is_some_and(|(own, other)| own.0 == other.0)
        {
            warn_once!(
                "{name} gets both ClassicShading and ToonShading from one entity, and only ToonShading counts. Remove one"
            );
        }
        match rank.filter(|&rank| draft.model_rank.is_none_or(|other| rank < other)) {
            Some(rank) => draft.model_rank = Some(rank),
            None => draft.surface.model = other_model,
        }
    }
}

fn finish(mut commands: Commands, mut outdated: ResMut<Outdated>, device: Res<RenderDevice>) {
    for (mesh, Draft { mut surface, .. }) in outdated.0.drain() {
        if !surface.bind_model_images(has_spare_texture(&device)) {
            warn_once!(
                "A map of ToonShading is left out, as its mesh has no texture free. A Bump and a Displacement take \
                 the places of the shade's maps, and CubeMapped takes that of the matcap"
            );
        }
        let Ok(mut mesh) = commands.get_entity(mesh) else {
            continue;
        };
        match surface.is_empty() {
            true => mesh.try_remove::<Merged>(),
            false => mesh
                .queue_silenced(warn_if_not_shaded)
                .try_insert(Merged(surface)),
        };
    }
}

fn warn_if_not_shaded(mesh: EntityWorldMut) {
    let materials = mesh.world().resource::<ShadedMaterials>();
    if !mesh.contains::<Merged>() && !materials.iter().any(|&material| mesh.contains_id(material)) {
        let name = mesh
            .get::<Name>()
            .map_or_else(|| mesh.id().to_string(), Name::to_string);
        warn!(
            "A surface component such as FlatShaded reaches {name}, which has no StandardMaterial. Add a \
             ShadedMaterialPlugin for its material, or give it an `OptOut`"
        );
    }
}
