//! Lets an effect add bindings and shader code to the materials that a view draws.
//!
//! Each such *feature* is on everywhere, or follows a *switch*, which is a bit in the view's pipeline key. So
//! Bevy's own specialisation picks the pipeline, and what is in sight makes no difference.

mod draw;
mod group;
mod specialize;

use std::sync::Arc;

use bevy::{
    ecs::entity::EntityHashMap,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems, render_resource::*,
        settings::WgpuLimits, view::ExtractedView,
    },
};

pub(crate) use self::{
    draw::{DrawExempt, SetViewBindings},
    group::{VERTEX_STAGE_DEF, ViewGroups, group_def},
};
use super::standard_material::add_def;
use crate::common::limits::check_bindings;

/// Features edit a pipeline in the order of their numbers. The bindings of feature `n` are numbered
/// from `16 * (n + 1)`, in the group `VIEW_BINDING_GROUP`.
#[derive(Clone, Copy)]
pub(crate) struct Feature(pub usize);

const FEATURES: usize = 8;
/// How many bits of the key we take. Bevy leaves eight unused.
const SWITCHES: usize = 4;

/// Changes a pipeline and returns true, if the feature has anything for it. It is told whether the
/// pipeline draws after the opaque pass, as blended and transmissive materials do.
type Edit = dyn Fn(&mut RenderPipelineDescriptor, bool) -> bool + Send + Sync;

#[derive(Clone)]
struct Registered {
    layout: Vec<BindGroupLayoutEntry>,
    edit: Arc<Edit>,
    /// `None` if it is on in every view.
    switch: Option<usize>,
    is_optional: bool,
}

#[derive(Resource, Default, Clone)]
pub(crate) struct Features(Arc<[Option<Registered>; FEATURES]>);

/// The part of `Render` in which effects call [`ViewBindings::provide`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProvideSystems;

/// What is on and bound in each view, for this frame.
#[derive(Resource, Deref)]
pub(crate) struct ViewBindings {
    #[deref]
    views: EntityHashMap<ViewGroups>,
    filtering: group::Filtering,
}

impl FromWorld for ViewBindings {
    fn from_world(world: &mut World) -> Self {
        Self {
            views: default(),
            filtering: FromWorld::from_world(world),
        }
    }
}

/// The part of `Render` in which features are turned on.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct SwitchSystems;

pub(crate) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Features>()
        .init_gpu_resource::<ViewBindings>()
        .configure_sets(
            Render,
            (
                SwitchSystems
                    .after(RenderSystems::PrepareAssets)
                    .before(RenderSystems::PrepareMeshes),
                ProvideSystems.in_set(RenderSystems::PrepareBindGroups),
            ),
        )
        .add_systems(
            Render,
            (
                (|mut bindings: ResMut<ViewBindings>| bindings.views.clear())
                    .in_set(RenderSystems::PrepareAssets),
                group::provide_probes
                    .after(ProvideSystems)
                    .in_set(RenderSystems::PrepareBindGroups),
            )
                .distributive_run_if(|views: Res<ViewBindings>| !views.is_empty()),
        );
    app.add_plugins((draw::plugin, specialize::plugin));
}

/// Has these features on only in the views that have a `C`. It takes one of the switches.
pub(crate) fn only_in<C: Component>(app: &mut App, features: &[Feature]) {
    let registry = app.sub_app(RenderApp).world().resource::<Features>();
    let taken = registry
        .0
        .iter()
        .flatten()
        .filter_map(|feature| feature.switch);
    let switch = taken.max().map_or(0, |last| last + 1);
    assert!(switch < SWITCHES, "all switches are taken");
    for feature in features {
        let registered = feature.registered(app).as_mut();
        registered.expect("it has been registered").switch = Some(switch);
    }

    let bits: u8 = features.iter().map(|feature| feature.bit()).sum();
    let turn_on =
        move |mut bindings: ResMut<ViewBindings>,
              views: Query<Entity, (With<C>, With<ExtractedView>, With<Camera3d>)>| {
            for view in &views {
                bindings.of(view).switched_on |= bits;
            }
        };
    let turn_on = turn_on
        .run_if(any_with_component::<C>)
        .in_set(SwitchSystems);
    app.sub_app_mut(RenderApp).add_systems(Render, turn_on);
}

impl Feature {
    /// Says what the feature binds, and how it changes pipelines. It is on in all views unless
    /// [`only_in`] is called. A binding that is visible to the vertex stage stays so only in
    /// pipelines with [`VERTEX_STAGE_DEF`].
    pub fn register(
        self,
        app: &mut App,
        bindings: impl IntoIterator<Item = BindGroupLayoutEntryBuilder>,
        edit: impl Fn(&mut RenderPipelineDescriptor, bool) -> bool + Send + Sync + 'static,
    ) -> Self {
        let numbered = self.binding_numbers().zip(bindings);
        let layout = numbered
            .map(|(number, kind)| kind.build(number, ShaderStages::FRAGMENT))
            .collect();
        *self.registered(app) = Some(Registered {
            layout,
            edit: Arc::new(edit),
            switch: None,
            is_optional: false,
        });
        self
    }

    /// Lets a pipeline go without it where the device has no room, and keep the other features.
    pub fn optional(self, app: &mut App) -> Self {
        if let Some(feature) = self.registered(app) {
            feature.is_optional = true;
        }
        self
    }

    fn registered(self, app: &mut App) -> &mut Option<Registered> {
        let features = app
            .sub_app_mut(RenderApp)
            .world_mut()
            .resource_mut::<Features>();
        &mut Arc::make_mut(&mut features.into_inner().0)[self.0]
    }

    const fn bit(self) -> u8 {
        1 << self.0
    }

    fn binding_numbers(self) -> std::ops::RangeFrom<u32> {
        16 * (self.0 as u32 + 1)..
    }
}

impl Features {
    /// The bit of each feature that has a switch, and the bit of that switch.
    fn switched(&self) -> impl Iterator<Item = (u8, u8)> {
        let features = self.0.iter().enumerate();
        features
            .filter_map(|(at, feature)| Some((Feature(at).bit(), 1 << feature.as_ref()?.switch?)))
    }

    /// Turns the bits of features into those of their switches.
    fn switches_of(&self, features: u8) -> u8 {
        let on = self
            .switched()
            .filter(|(feature, _)| features & feature != 0);
        on.fold(0, |switches, (_, switch)| switches | switch)
    }

    /// Turns the bits of switches into those of their features.
    fn features_of(&self, switches: u8) -> u8 {
        let on = self.switched().filter(|(_, switch)| switches & switch != 0);
        on.map(|(feature, _)| feature).sum()
    }

    fn optional_bits(&self) -> u8 {
        let is_optional = |&index: &usize| {
            self.0[index]
                .as_ref()
                .is_some_and(|feature| feature.is_optional)
        };
        (0..FEATURES)
            .filter(is_optional)
            .map(|index| Feature(index).bit())
            .sum()
    }

    /// Returns the layout for a full-screen pass that reads these features.
    pub fn layout(&self, features: &[Feature]) -> BindGroupLayoutDescriptor {
        let registered = features
            .iter()
            .filter_map(|feature| self.0[feature.0].as_ref());
        group::layout(registered.flat_map(|feature| feature.layout.clone()), false)
    }

    /// Gives these features a group after the pipeline's last. Returns false if it has a group of features
    /// already, and as an error what the device has too few of.
    pub fn append(
        &self,
        features: &[Feature],
        pipeline: &mut RenderPipelineDescriptor,
        limits: &WgpuLimits,
    ) -> Result<bool, &'static str> {
        if group::find(pipeline).is_some() {
            return Ok(false);
        }
        if pipeline.layout.len() >= limits.max_bind_groups as usize {
            return Err("bind groups");
        }
        add_def(pipeline, group_def(pipeline.layout.len()));
        pipeline.layout.push(self.layout(features));
        check_bindings(&pipeline.layout, limits).map(|()| true)
    }
}

impl ViewBindings {
    fn of(&mut self, view: Entity) -> &mut ViewGroups {
        let new = || ViewGroups::new(&self.filtering);
        self.views.entry(view).or_insert_with(new)
    }

    /// A feature must do this in every frame, for each view in which a pipeline may use it.
    pub fn provide(
        &mut self,
        view: Entity,
        feature: Feature,
        resources: impl IntoIterator<Item = OwnedBindingResource>,
    ) -> &mut ViewGroups {
        let groups = self.of(view);
        groups
            .resources
            .extend(feature.binding_numbers().zip(resources));
        groups
    }

    pub fn is_on(&self, view: Entity, feature: Feature) -> bool {
        self.switched_on(view) & feature.bit() != 0
    }

    /// A bit for each feature that a switch has turned on in the view.
    pub(super) fn switched_on(&self, view: Entity) -> u8 {
        self.get(&view).map_or(0, |groups| groups.switched_on)
    }
}
