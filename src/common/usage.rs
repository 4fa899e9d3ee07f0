//! Keeps systems out of the schedules until a game first uses an effect, and asleep until it uses theirs.
//!
//! Even a system that is skipped costs the executor time, and its place in the order parts Bevy's own.

use std::any::TypeId;

use bevy::{
    ecs::{
        schedule::{InternedScheduleLabel, ScheduleLabel},
        system::ScheduleSystem,
    },
    platform::collections::HashSet,
    prelude::*,
    render::RenderApp,
};

/// The components that have been used. It is in both worlds from the first on, and only grows, so that
/// effects can tidy up after the last.
#[derive(Resource, Default, Clone, PartialEq)]
pub(crate) struct InUse(HashSet<TypeId>);

type AddSystems = Box<dyn FnOnce(&mut Schedule) + Send + Sync>;

/// The systems that are not yet in their schedules.
#[derive(Resource, Default)]
struct Waiting(Vec<(InternedScheduleLabel, AddSystems)>);

pub(crate) trait AddEffectSystems {
    /// Like `add_systems`, for systems that have no work before an effect is used.
    fn add_effect_systems<S: IntoScheduleConfigs<ScheduleSystem, M>, M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl FnOnce() -> S + Send + Sync + 'static,
    ) -> &mut Self;
}

impl AddEffectSystems for SubApp {
    fn add_effect_systems<S: IntoScheduleConfigs<ScheduleSystem, M>, M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl FnOnce() -> S + Send + Sync + 'static,
    ) -> &mut Self {
        let schedule = schedule.intern();
        let add: AddSystems = Box::new(|schedule| _ = schedule.add_systems(systems()));
        let mut waiting = self.world_mut().get_resource_or_init::<Waiting>();
        waiting.0.push((schedule, add));
        self.init_schedule(schedule)
    }
}

impl AddEffectSystems for App {
    fn add_effect_systems<S: IntoScheduleConfigs<ScheduleSystem, M>, M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl FnOnce() -> S + Send + Sync + 'static,
    ) -> &mut Self {
        self.main_mut().add_effect_systems(schedule, systems);
        self
    }
}

/// A schedule that is running cannot change, so its systems go on waiting.
fn add_waiting_systems(world: &mut World) {
    world.try_resource_scope(|world, mut waiting: Mut<Waiting>| {
        let mut schedules = world.resource_mut::<Schedules>();
        for (label, add) in std::mem::take(&mut waiting.0) {
            match schedules.get_mut(label) {
                Some(schedule) => add(schedule),
                None => waiting.0.push((label, add)),
            }
        }
    });
}

/// A run condition for the systems that have no work before the first `C`.
pub(crate) fn is_in_use<C: 'static>(used: Res<InUse>) -> bool {
    used.0.contains(&TypeId::of::<C>())
}

pub(super) fn plugin(app: &mut App) {
    let render_app = app.sub_app_mut(RenderApp);
    let mut extract = (render_app.take_extract()).expect("the renderer extracts");
    render_app.set_extract(move |main, render| {
        if let Some(used) = main.get_resource::<InUse>()
            && render.get_resource() != Some(used)
        {
            render.insert_resource(used.clone());
            add_waiting_systems(main);
            add_waiting_systems(render);
        }
        extract(main, render);
    });
}

/// Counts any `C` as use.
pub(crate) fn wakes<C: Component>(app: &mut App) {
    wakes_as::<C, C>(app);
}

/// Counts any `C` as a use of `Shared`, which stands for systems that several components need.
pub(crate) fn wakes_as<C: Component, Shared: 'static>(app: &mut App) {
    app.add_observer(|_: On<Add, C>, mut commands: Commands| wake::<Shared>(&mut commands));
}

pub(crate) fn wake<C: 'static>(commands: &mut Commands) {
    commands.queue(|world: &mut World| {
        let mut used = world.get_resource_or_init::<InUse>();
        if used.0.insert(TypeId::of::<C>()) {
            add_waiting_systems(world);
        }
    });
}
