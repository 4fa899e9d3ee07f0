//! Carries a component from an ancestor down to every mesh below it.

use std::marker::PhantomData;

use bevy::{
    ecs::{
        archetype::Archetype, component::Components, entity::EntityHashSet,
        entity_disabling::Disabled, system::SystemParam,
    },
    prelude::*,
};

use crate::common::{
    ShadecraftSystems,
    checked::{self, Check, Checked},
    usage::is_in_use,
};

/// Keeps an ancestor's `C` from reaching this entity and everything below it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, sword: Entity) {
/// commands.entity(sword).insert(OptOut::<Outlined>::default());
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct OptOut<C: Component + Default>(#[reflect(ignore)] PhantomData<C>);

/// The `C` that applies to a mesh: its own, or else that of its nearest ancestor that has one.
#[derive(Component, Deref, PartialEq)]
pub(crate) struct Inherited<C: Check> {
    #[deref]
    value: C,
    /// The entity that holds the component.
    pub source: Entity,
}

/// Finds the `C` that reaches an entity by walking up from it.
#[derive(SystemParam)]
pub(crate) struct Nearest<'w, 's, C: Check + Default> {
    deciders: Query<'w, 's, Option<&'static C>, Or<(With<C>, With<Checked<C>>, With<OptOut<C>>)>>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl<C: Check + Default> Nearest<'_, '_, C> {
    pub fn get(&self, entity: Entity) -> Option<&C> {
        self.deciders.get(self.decider(entity)?).ok()?
    }

    /// The nearest entity that has a `C` or opts out of one.
    fn decider(&self, entity: Entity) -> Option<Entity> {
        let mut upward = std::iter::once(entity).chain(self.parents.iter_ancestors(entity));
        upward.find(|&entity| self.deciders.contains(entity))
    }
}

/// Bevy draws meshlets in a way of their own, which no effect reaches.
#[derive(SystemParam)]
struct Meshlets<'w, 's> {
    types: Res<'w, AppTypeRegistry>,
    components: &'w Components,
    entities: Query<'w, 's, (&'static Archetype, NameOrEntity)>,
    has_warned: Local<'s, bool>,
}

impl Meshlets<'_, '_> {
    fn warn_if_reached<C>(&mut self, entity: Entity, source: Entity) -> Option<()> {
        // The type is behind a feature of Bevy's that we do not ask for.
        let types = self.types.read();
        let meshlet = types.get_with_type_path("bevy_pbr::meshlet::MeshletMesh3d")?;
        let meshlet = self.components.get_id(meshlet.type_id())?;
        let [(archetype, _), (_, name)] = self.entities.get_many([entity, source]).ok()?;
        if archetype.contains(meshlet) && !std::mem::replace(&mut *self.has_warned, true) {
            warn!(
                "{} on {name} reaches a meshlet mesh, and does nothing there. Use a Mesh3d, or an `OptOut`",
                ShortName::of::<C>()
            );
        }
        Some(())
    }
}

/// Keeps an [`Inherited<C>`] on every mesh that a `C` reaches.
pub(crate) fn plugin<C: Check + Default>(app: &mut App) {
    let in_use =
        is_in_use::<C>.and_then(any_match_filter::<Or<(With<Checked<C>>, With<Inherited<C>>)>>);
    app.add_plugins(checked::plugin::<C>).add_systems(
        PostUpdate,
        inherit::<C>
            .run_if(in_use)
            .in_set(ShadecraftSystems::Inherit),
    );
}

fn inherit<C: Check + Default>(
    mut commands: Commands,
    changed: Query<
        Entity,
        Or<(
            Changed<Checked<C>>,
            Added<OptOut<C>>,
            Changed<ChildOf>,
            Added<Mesh3d>,
        )>,
    >,
    mut removed: (
        RemovedComponents<Checked<C>>,
        RemovedComponents<OptOut<C>>,
        RemovedComponents<ChildOf>,
        RemovedComponents<Mesh3d>,
        RemovedComponents<Disabled>,
    ),
    nearest: Nearest<C>,
    checked: Query<&Checked<C>>,
    mut nodes: Query<(Has<Mesh3d>, Option<&mut Inherited<C>>, Option<&Children>)>,
    mut meshlets: Meshlets,
) {
    let roots: EntityHashSet = (changed.iter())
        .chain(removed.0.read())
        .chain(removed.1.read())
        .chain(removed.2.read())
        .chain(removed.3.read())
        .chain(removed.4.read())
        .collect();

    let mut stack = Vec::new();
    for &root in &roots {
        let reaching = nearest
            .decider(root)
            .and_then(|source| Some((source, checked.get(source).ok()?)));

        stack.push(root);
        while let Some(entity) = stack.pop() {
            let Ok((is_mesh, current, children)) = nodes.get_mut(entity) else {
                continue;
            };
            if let Some((source, _)) = reaching.filter(|_| !is_mesh) {
                meshlets.warn_if_reached::<C>(entity, source);
            }
            let wanted = reaching
                .filter(|_| is_mesh)
                .map(|(source, value)| Inherited {
                    value: C::clone(value),
                    source,
                });
            match (current, wanted) {
                (Some(mut current), Some(wanted)) => _ = current.set_if_neq(wanted),
                (None, Some(wanted)) => _ = commands.entity(entity).try_insert(wanted),
                (Some(_), None) => _ = commands.entity(entity).try_remove::<Inherited<C>>(),
                (None, None) => {}
            }
            let follows =
                |child: &&Entity| !nearest.deciders.contains(**child) && !roots.contains(*child);
            stack.extend(children.into_iter().flatten().filter(follows));
        }
    }
}
