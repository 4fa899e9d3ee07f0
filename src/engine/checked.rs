//! Repairs the public fields of a component, so that no effect ever sees a NaN or a negative size.

use std::{fmt::Debug, ops::RangeInclusive};

use bevy::{
    math::Affine2,
    prelude::*,
    render::{
        Extract, RenderApp,
        sync_component::{SyncComponent, SyncComponentPlugin},
        sync_world::RenderEntity,
    },
};

use super::{
    EngineSystems,
    usage::{self, AddEffectSystems, has_met},
};

/// A component whose fields have limits.
pub(crate) trait Check: Component + Clone + PartialEq {
    /// Moves each field to its nearest sensible value.
    fn check(&mut self, _repairs: &mut Repairs) {}
}

/// The repaired copy of `C`, kept beside it. The game's own component is never written.
#[derive(Component, Deref)]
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

    /// Keeps a colour within what a 16-bit float target can hold.
    pub fn color(&mut self, field: &str, color: &mut Color) {
        let mut linear = color.to_linear();
        for channel in [&mut linear.red, &mut linear.green, &mut linear.blue] {
            // Conversions from other colour spaces land just below zero.
            if (-1e-3..0.0).contains(channel) {
                *channel = 0.0;
            }
            self.number(field, channel, 0.0..=60_000.0, 0.0);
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
    app.add_plugins(usage::wakes::<C>)
        .add_effect_systems(
            PostUpdate,
            check::<C>.run_if(has_met::<C>).in_set(EngineSystems::Check),
        )
        .add_observer(|remove: On<Remove, C>, mut commands: Commands| {
            commands.entity(remove.entity).try_remove::<Checked<C>>();
        });
}

/// The repaired `C` of a camera or a light, on its entity in the render world.
#[derive(Component, Deref)]
pub(crate) struct Extracted<C: Check>(pub C);

impl<C: Check> SyncComponent for Checked<C> {
    type Target = Extracted<C>;
}

/// Like [`plugin`], and also keeps an [`Extracted<C>`] in the render world.
pub(crate) fn extracted<C: Check>(app: &mut App) {
    app.add_plugins((plugin::<C>, SyncComponentPlugin::<Checked<C>>::default()));
    app.sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, extract::<C>.run_if(has_met::<C>));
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
    mut changed: Query<(NameOrEntity, &C, Option<&mut Checked<C>>), Changed<C>>,
) {
    for (name, component, previous) in &mut changed {
        let mut value = component.clone();
        let mut repairs = Repairs::default();
        value.check(&mut repairs);

        let warned_before = previous.as_ref().is_some_and(|checked| checked.has_warned);
        let has_warned = warned_before || !repairs.0.is_empty();
        if has_warned && !warned_before {
            let component = ShortName::of::<C>();
            warn!("{component} on {name}: {}", repairs.0.join(". "));
        }
        match previous {
            // A panel writes its component every frame; equal values must cause no work.
            Some(previous) if previous.value == value && warned_before == has_warned => {}
            Some(mut previous) => *previous = Checked { value, has_warned },
            None => {
                let checked = Checked { value, has_warned };
                commands.entity(name.entity).try_insert(checked);
            }
        }
    }
}
