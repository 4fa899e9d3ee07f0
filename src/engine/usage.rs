//! Keeps all systems asleep until a game first uses an effect.
//!
//! A system that finds nothing to do still costs the executor some microseconds, and there are many.

use bevy::{
    ecs::{
        schedule::{InternedScheduleLabel, ScheduleLabel},
        system::ScheduleSystem,
    },
    platform::collections::HashSet,
    prelude::*,
    render::{MainWorld, RenderApp},
};

/// In both worlds, from the first component on. It stays, so that effects can tidy up after the last.
#[derive(Resource, Default)]
struct InUse;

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
            self.configure_sets(schedule, EffectSystems.run_if(is_in_use));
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

/// Extraction asks the main world, so that an effect shows in the frame in which it is added.
fn is_in_use(own: Option<Res<InUse>>, main: Option<Res<MainWorld>>) -> bool {
    own.is_some() || main.is_some_and(|main| main.contains_resource::<InUse>())
}

pub(super) fn plugin(app: &mut App) {
    let follow = |mut commands: Commands| wake(&mut commands);
    app.sub_app_mut(RenderApp).add_effect_systems(
        ExtractSchedule,
        follow.run_if(not(resource_exists::<InUse>)),
    );
}

/// Counts any `C` as use.
pub(crate) fn wakes<C: Component>(app: &mut App) {
    app.add_observer(|_: On<Add, C>, mut commands: Commands| wake(&mut commands));
}

pub(crate) fn wake(commands: &mut Commands) {
    commands.init_resource::<InUse>();
}
