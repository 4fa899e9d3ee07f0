//! Keeps systems asleep until a game first uses their effect.
//!
//! A system that finds nothing to do still costs the executor some microseconds, and there are many.

use std::any::TypeId;

use bevy::{
    ecs::{
        schedule::{InternedScheduleLabel, ScheduleLabel},
        system::ScheduleSystem,
    },
    platform::collections::HashSet,
    prelude::*,
    render::{Extract, MainWorld, RenderApp},
};

/// The components that have been used. It is in both worlds from the first on, and only grows, so that
/// effects can tidy up after the last.
#[derive(Resource, Default, Clone, PartialEq)]
pub(crate) struct InUse(HashSet<TypeId>);

/// One set for each schedule, so that its condition is asked only once.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct EffectSystems;

#[derive(Resource, Default)]
struct Gated(HashSet<InternedScheduleLabel>);

pub(crate) trait AddEffectSystems {
    /// Like `add_systems`, for systems that have no work before an effect is used.
    fn add_effect_systems<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self;
}

impl AddEffectSystems for SubApp {
    fn add_effect_systems<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let schedule = schedule.intern();
        if self
            .world_mut()
            .get_resource_or_init::<Gated>()
            .0
            .insert(schedule)
        {
            self.configure_sets(schedule, EffectSystems.run_if(is_any_in_use));
        }
        self.add_systems(schedule, systems.in_set(EffectSystems))
    }
}

impl AddEffectSystems for App {
    fn add_effect_systems<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        self.main_mut().add_effect_systems(schedule, systems);
        self
    }
}

/// A run condition for the systems that have no work before the first `C`.
pub(crate) fn is_in_use<C: 'static>(own: Option<Res<InUse>>, main: Option<Res<MainWorld>>) -> bool {
    in_use(own.as_deref(), main.as_deref()).is_some_and(|used| used.0.contains(&TypeId::of::<C>()))
}

/// Extraction asks the main world, so that an effect shows in the frame in which it is added.
fn in_use<'a>(own: Option<&'a InUse>, main: Option<&'a MainWorld>) -> Option<&'a InUse> {
    main.and_then(|main| main.get_resource()).or(own)
}

fn is_any_in_use(own: Option<Res<InUse>>, main: Option<Res<MainWorld>>) -> bool {
    in_use(own.as_deref(), main.as_deref()).is_some()
}

pub(super) fn plugin(app: &mut App) {
    let follow =
        |mut commands: Commands, used: Extract<Res<InUse>>| commands.insert_resource(used.clone());
    let is_behind =
        |own: Option<Res<InUse>>, main: Res<MainWorld>| own.as_deref() != main.get_resource();
    app.sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, follow.run_if(is_behind));
}

/// Counts any `C` as use.
pub(crate) fn wakes<C: Component>(app: &mut App) {
    app.add_observer(|_: On<Add, C>, mut commands: Commands| wake::<C>(&mut commands));
}

pub(crate) fn wake<C: 'static>(commands: &mut Commands) {
    commands.queue(|world: &mut World| {
        _ = world
            .get_resource_or_init::<InUse>()
            .0
            .insert(TypeId::of::<C>())
    });
}
