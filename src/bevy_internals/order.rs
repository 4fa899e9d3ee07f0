//! Gives our passes a fixed order with Bevy's passes on the same textures.
//!
//! Passes that have no order are recorded on several threads. One may then read the wrong one of a
//! view's two main textures, so that an effect is missing from a frame.

use bevy::{
    anti_alias::{contrast_adaptive_sharpening::cas, fxaa::fxaa, smaa::smaa},
    core_pipeline::{
        Core2d, Core2dSystems, Core3d, Core3dSystems,
        core_3d::{main_opaque_pass_3d, main_transparent_pass_3d},
        oit::resolve::node::oit_resolve,
        tonemapping::tonemapping,
    },
    ecs::schedule::{InternedSystemSet, NodeId, ScheduleGraph, graph::Direction},
    pbr::{deferred::deferred_lighting, main_transmissive_pass_3d, screen_space_reflections},
    prelude::*,
    render::{RenderApp, renderer::ViewQuery, view::ViewTarget},
};

use crate::common::fullscreen::{PassPipelines, Passes};

/// Our passes that make what opaque surfaces are lit with.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BeforeLighting;

/// Our pass in the place of Bevy's deferred lighting.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DeferredLighting;

/// Our passes between the sky and transmissive materials, in their order.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BeforeGlass {
    /// Prepares what the air does to the picture so far.
    Air,
    /// Prepares what is drawn onto that picture.
    Marks,
    /// Draws both in one pass.
    Draw,
    /// Gives the marks their depth.
    Depth,
    Background,
}

/// Our passes at the end of the main pass, in their order.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AfterTransparency {
    Marks,
    Backdrop,
}

/// Our passes between tonemapping and Bevy's anti-aliasing, in their order.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AfterTonemapping {
    Backdrop,
    DebugViews,
    Marks,
}

pub(super) fn plugin(app: &mut App) {
    let sets = || {
        use AfterTonemapping::*;
        (Backdrop, DebugViews, Marks)
            .chain()
            .after(tonemapping)
            .before(fxaa)
            .before(smaa)
            .before(cas)
    };
    let in_main_pass = (
        BeforeLighting
            .before(deferred_lighting)
            .before(DeferredLighting),
        DeferredLighting
            .after(deferred_lighting)
            .before(screen_space_reflections)
            .before(main_opaque_pass_3d),
        (
            BeforeGlass::Air,
            BeforeGlass::Marks,
            BeforeGlass::Draw,
            BeforeGlass::Depth,
            BeforeGlass::Background,
        )
            .chain()
            .after(main_opaque_pass_3d)
            .before(main_transmissive_pass_3d),
        (AfterTransparency::Marks, AfterTransparency::Backdrop)
            .chain()
            .after(main_transparent_pass_3d)
            .after(oit_resolve),
    );
    let draw = |view: ViewQuery<&ViewTarget>, mut passes: Passes| {
        passes.finish_scene_draws(view.into_inner())
    };
    let draw = draw.run_if(|passes: Res<PassPipelines>| passes.has_scene_draws());
    app.sub_app_mut(RenderApp)
        .add_systems(Core3d, draw.in_set(BeforeGlass::Draw))
        .configure_sets(Core3d, in_main_pass.in_set(Core3dSystems::MainPass))
        .configure_sets(Core3d, sets().in_set(Core3dSystems::PostProcess))
        .configure_sets(Core2d, sets().in_set(Core2dSystems::PostProcess));
}

/// Bevy adds the pass of its atmosphere only as its plugins finish.
pub(crate) fn finish(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .edit_schedule(Core3d, |schedule| {
            for sky in sky_passes(schedule.graph()) {
                schedule.configure_sets(BeforeGlass::Air.after(sky));
            }
        });
}

/// That pass is private, so it is found by its place: after the opaque pass, before the transparent
/// one, and with no other order. A game's own pass in that place counts too. It cannot form a cycle.
fn sky_passes(graph: &ScheduleGraph) -> Vec<InternedSystemSet> {
    let node = |set| graph.system_sets.get_key(set).map(NodeId::Set);
    let opaque = node(main_opaque_pass_3d.into_system_set().intern());
    let transparent = node(main_transparent_pass_3d.into_system_set().intern());
    let (order, groups) = (graph.dependency(), graph.hierarchy());

    let passes = graph.systems.iter().filter_map(|(key, system, _)| {
        // Each system is in a set that stands for its type.
        let type_set = *system.default_system_sets().first()?;
        let (system, set) = (NodeId::System(key), node(type_set)?);
        let is_sky = (order.neighbors_directed(system, Direction::Incoming)).eq(opaque)
            && (order.neighbors_directed(system, Direction::Outgoing)).eq(transparent)
            && (groups.neighbors_directed(system, Direction::Incoming)).eq([set])
            && groups.neighbors(set).eq([system])
            && [Direction::Incoming, Direction::Outgoing]
                .into_iter()
                .all(|direction| order.neighbors_directed(set, direction).next().is_none());
        is_sky.then_some(type_set)
    });
    passes.collect()
}
