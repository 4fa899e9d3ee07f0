//! Repairs the public fields of a component, so that no effect ever sees a NaN or a negative size.

use std::{
    fmt::{Debug, Display},
    ops::RangeInclusive,
};

use bevy::{
    ecs::entity_disabling::Disabled,
    math::Affine2,
    prelude::*,
    render::{
        Extract, RenderApp,
        sync_component::{SyncComponent, SyncComponentPlugin},
        sync_world::RenderEntity,
    },
};

use crate::common::{
    ShadecraftSystems,
    usage::{self, is_in_use},
    warm_up::ShaderStatus,
};

/// A component whose fields have limits.
pub(crate) trait Check: Component + Clone + PartialEq {
    /// Moves each field to its nearest sensible value.
    fn check(&mut self, _repairs: &mut Repairs) {}
}

/// The repaired copy of `C` that effects read. The game's own component is never written.
#[derive(Component, Deref, PartialEq)]
pub(crate) struct Checked<C: Check> {
    #[deref]
    value: C,
    has_warned: bool,
}

/// Describes the repairs made to one component.
#[derive(Default)]
pub(crate) struct Repairs(Vec<String>);

impl Repairs {
    /// Clamps `value` to `range`. NaN becomes `fallback`.
    pub fn number<T: PartialOrd + Copy + Debug>(
        &mut self,
        field: &str,
        value: &mut T,
        range: RangeInclusive<T>,
        fallback: T,
    ) {
        if range.contains(value) {
            return;
        }
        let repaired = if *value < *range.start() {
            *range.start()
        } else if *value > *range.end() {
            *range.end()
        } else {
            fallback
        };
        self.0.push(format!(
            "`{field}` is {value:?} but must lie in {range:?}; using {repaired:?}"
        ));
        *value = repaired;
    }

    pub fn uv_transform(&mut self, field: &str, transform: &mut Affine2) {
        let mut entries = transform.to_cols_array();
        for (entry, identity) in entries.iter_mut().zip(Affine2::IDENTITY.to_cols_array()) {
            self.number(field, entry, -1e4..=1e4, identity);
        }
        *transform = Affine2::from_cols_array(&entries);
    }

    /// Keeps a colour within what a 16-bit float target can hold, with room for the fog's light.
    pub fn color(&mut self, field: &str, color: &mut Color) {
        let mut linear = color.to_linear();
        for channel in [&mut linear.red, &mut linear.green, &mut linear.blue] {
            // Conversions from other colour spaces land just below zero.
            if (-1e-3..0.0).contains(channel) {
                *channel = 0.0;
            }
            self.number(field, channel, 0.0..=48_000.0, 0.0);
        }
        self.number(field, &mut linear.alpha, 0.0..=1.0, 1.0);
        if linear != color.to_linear() {
            *color = linear.into();
        }
    }
}

/// A repaired copy, for code that runs where [`Checked`] is not kept.
pub(crate) fn repaired<C: Check>(component: &C) -> C {
    let mut value = component.clone();
    value.check(&mut Repairs::default());
    value
}

/// Keeps a [`Checked<C>`] on every entity that has a `C`.
pub(crate) fn plugin<C: Check>(app: &mut App) {
    app.add_plugins(usage::wakes::<C>).add_systems(
        PostUpdate,
        check::<C>
            .run_if(is_in_use::<C>)
            .in_set(ShadecraftSystems::Check),
    );
}

/// The repaired `C` of a camera or a light, on its entity in the render world.
#[derive(Component, Deref)]
pub(crate) struct Extracted<C: Check>(pub C);

impl<C: Check> SyncComponent for Checked<C> {
    type Target = Extracted<C>;
}

/// Does what [`plugin`] does, and also keeps an [`Extracted<C>`] in the render world.
pub(crate) fn extracted<C: Check>(app: &mut App) {
    app.add_plugins((plugin::<C>, SyncComponentPlugin::<Checked<C>>::default()));
    app.sub_app_mut(RenderApp)
        .add_systems(ExtractSchedule, extract::<C>.run_if(is_in_use::<C>));
}

fn extract<C: Check>(
    mut commands: Commands,
    components: Extract<Query<(RenderEntity, &Checked<C>)>>,
) {
    let values = components
        .iter()
        .map(|(entity, checked)| (entity, Extracted(checked.value.clone())));
    commands.try_insert_batch(values.collect::<Vec<_>>());
}

fn check<C: Check>(
    mut commands: Commands,
    changed: Query<Entity, Changed<C>>,
    mut enabled: RemovedComponents<Disabled>,
    mut all: Query<(NameOrEntity, &C, Option<&mut Checked<C>>)>,
    abandoned: Query<Entity, (With<Checked<C>>, Without<C>)>,
    status: Res<ShaderStatus>,
) {
    // No query sees what changes while an entity is disabled.
    let mut due = all.iter_many_mut(changed.iter().chain(enabled.read()));
    while let Some((name, component, current)) = due.fetch_next() {
        let value = Checked::new(component, &name, current.as_deref());
        match current {
            // A panel writes its component every frame; equal values must cause no work.
            Some(mut current) => _ = current.set_if_neq(value),
            None => {
                commands.entity(name.entity).try_insert(value);
                status.note_work();
            }
        }
    }
    for entity in &abandoned {
        commands.entity(entity).try_remove::<Checked<C>>();
        status.note_work();
    }
}

impl<C: Check> Checked<C> {
    fn new(component: &C, name: impl Display, previous: Option<&Self>) -> Self {
        let (mut value, mut repairs) = (component.clone(), Repairs::default());
        value.check(&mut repairs);
        let warned_before = previous.is_some_and(|checked| checked.has_warned);
        let has_warned = warned_before || !repairs.0.is_empty();
        if has_warned && !warned_before {
            warn!(
                "{} on {name}: {}",
                ShortName::of::<C>(),
                repairs.0.join(". ")
            );
        }
        Self { value, has_warned }
    }
}
