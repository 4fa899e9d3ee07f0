//! Run conditions that keep an effect's systems asleep until a game first uses it.

use std::any::TypeId;

use bevy::{
    platform::collections::HashSet,
    prelude::*,
    render::{Extract, MainWorld, RenderApp},
};

/// The components that have been used, in both worlds. The set only grows, so that an effect can tidy up
/// after its last component has gone.
#[derive(Resource, Default, Clone)]
pub(crate) struct InUse(HashSet<TypeId>);

/// Extraction reads the main world's set, and so needs no order with the system that copies it.
pub(crate) type Usage<'w> = (Res<'w, InUse>, Option<Res<'w, MainWorld>>);

fn current<'a>((own, main): &'a Usage) -> &'a HashSet<TypeId> {
    &main.as_ref().map_or(&**own, |main| main.resource()).0
}

/// A run condition for the systems that have no work before the first `C`.
pub(crate) fn is_in_use<C: 'static>(usage: Usage) -> bool {
    current(&usage).contains(&TypeId::of::<C>())
}

/// A run condition for the systems that serve all effects.
pub(crate) fn is_any_in_use(usage: Usage) -> bool {
    !current(&usage).is_empty()
}

pub(crate) fn plugin(app: &mut App) {
    let extract = |mut copy: ResMut<InUse>, used: Extract<Res<InUse>>| {
        if copy.0.len() < used.0.len() {
            copy.clone_from(&used);
        }
    };
    app.init_resource::<InUse>();
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        render_app
            .init_resource::<InUse>()
            .add_systems(ExtractSchedule, extract);
    }
}

/// Counts any `C` as a use of it.
pub(crate) fn wakes<C: Component>(app: &mut App) {
    wakes_as::<C, C>(app);
}

/// Counts any `C` as a use of `Shared`, which stands for systems that several components need.
pub(crate) fn wakes_as<C: Component, Shared: 'static>(app: &mut App) {
    app.add_observer(|_: On<Add, C>, mut used: ResMut<InUse>| used.add::<Shared>());
}

impl InUse {
    pub fn add<C: 'static>(&mut self) {
        self.0.insert(TypeId::of::<C>());
    }
}
