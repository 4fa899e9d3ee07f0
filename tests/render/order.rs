//! The order that our systems have, and the order that they give to Bevy's.

use std::collections::{BTreeSet, HashSet};

use bevy::{
    app::PluginsState,
    core_pipeline::{Core2d, Core3d, prepass::ViewPrepassTextures},
    ecs::{
        component::ComponentId,
        schedule::{
            NodeId, ScheduleGraph, ScheduleLabel,
            graph::{DiGraph, Direction},
        },
    },
    pbr::wireframe::WireframePlugin,
    prelude::*,
    render::{
        Render, RenderApp,
        view::{ViewDepthTexture, ViewTarget},
    },
};

use bevy_shadecraft::prelude::*;

/// These take the same component, and neither writes a texture that the other uses.
const INDEPENDENT: [&str; 2] = [
    // Both only read the depth.
    "draw_debug_view and late_downsample_depth",
    "draw_overlay and late_downsample_depth",
];

/// `node` and all that can be reached from it.
fn reach(graph: &DiGraph<NodeId>, node: NodeId, direction: Direction) -> Vec<NodeId> {
    let further = graph.neighbors_directed(node, direction);
    let further = further.flat_map(|next| reach(graph, next, direction));
    std::iter::once(node).chain(further).collect()
}

/// The systems and sets that must run after `node`, which is also in sets and may hold others.
fn later_than(graph: &ScheduleGraph, node: NodeId) -> HashSet<NodeId> {
    let (mut later, mut open) = (HashSet::new(), vec![node]);
    while let Some(node) = open.pop() {
        let sets = reach(graph.hierarchy(), node, Direction::Incoming);
        let next = (sets.into_iter())
            .flat_map(|set| graph.dependency().neighbors(set))
            .flat_map(|next| reach(graph.hierarchy(), next, Direction::Outgoing));
        open.extend(next.filter(|&next| later.insert(next)));
    }
    later
}

/// The pairs of systems, one of them ours, that use the same textures in no fixed order. Also how many
/// pairs there are in all.
fn unordered(world: &mut World, label: impl ScheduleLabel) -> (BTreeSet<String>, usize) {
    let textures = [
        world.register_component::<ViewTarget>(),
        world.register_component::<ViewDepthTexture>(),
        world.register_component::<ViewPrepassTextures>(),
    ];
    let mut schedule = world.resource_mut::<Schedules>().remove(label).unwrap();
    let graph = schedule.graph_mut();
    let keys: Vec<_> = graph.systems.iter().map(|(key, ..)| key).collect();
    let mut systems: Vec<(NodeId, String, Vec<ComponentId>)> = Vec::new();
    for key in keys {
        let system = graph.systems.get_mut(key).unwrap();
        let access = system.initialize(world);
        // Access to the whole world says nothing. Passes that have it name their textures too.
        let named = (access.filtered_accesses().iter()).map(|filtered| filtered.access());
        let named = named.filter(|access| !access.has_read_all());
        let used =
            (textures.into_iter()).filter(|&id| named.clone().any(|access| access.has_read(id)));
        systems.push((
            NodeId::System(key),
            system.name().to_string(),
            used.collect(),
        ));
    }

    let (mut found, mut pairs) = (BTreeSet::new(), 0);
    for (ours, name, used) in systems
        .iter()
        .filter(|(_, name, _)| name.starts_with("bevy_shadecraft"))
    {
        for (other, other_name, other_used) in systems.iter().filter(|(other, ..)| other != ours) {
            if used.iter().any(|texture| other_used.contains(texture)) {
                pairs += 1;
                if !later_than(graph, *ours).contains(other)
                    && !later_than(graph, *other).contains(ours)
                {
                    found.insert(format!("{} and {}", ShortName(name), ShortName(other_name)));
                }
            }
        }
    }
    (found, pairs)
}

/// A schedule that has run hides its systems in its executor.
fn unstarted_app(has_ours: bool) -> App {
    let mut app = App::new();
    app.add_plugins((headless::plugins(), WireframePlugin::default()));
    if has_ours {
        app.add_plugins(ShadecraftPlugins);
    }
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app
}

/// The pairs of Bevy's systems of which the first must run before the second.
fn ordered_pairs(world: &World, label: impl ScheduleLabel) -> BTreeSet<[String; 2]> {
    let graph = world.resource::<Schedules>().get(label).unwrap().graph();
    let named = (graph.systems.iter())
        .map(|(key, system, _)| (NodeId::System(key), system.name().to_string()));
    let bevys = Vec::from_iter(named.filter(|(_, name)| !name.contains("bevy_shadecraft")));
    let pairs = bevys.iter().flat_map(|(system, name)| {
        let later = later_than(graph, *system);
        let later = bevys.iter().filter(move |(other, _)| later.contains(other));
        later.map(move |(_, other)| [name, other].map(|name| ShortName(name).to_string()))
    });
    pairs.collect()
}

#[test]
fn we_order_no_two_of_bevys_systems_outside_its_passes() {
    let [stock, ours] = [false, true].map(unstarted_app);
    let in_main = [
        First.intern(),
        PreUpdate.intern(),
        PostUpdate.intern(),
        Last.intern(),
    ];
    let in_render = [ExtractSchedule.intern(), Render.intern()];
    let pairs = |app: &App| {
        let main = in_main.map(|label| ordered_pairs(app.world(), label));
        let render = in_render.map(|label| ordered_pairs(app.sub_app(RenderApp).world(), label));
        BTreeSet::from_iter(main.into_iter().chain(render).flatten())
    };
    let (before, after) = (pairs(&stock), pairs(&ours));
    assert!(before.len() > 1000);
    assert_eq!(
        Vec::from_iter(after.difference(&before)),
        Vec::<&[String; 2]>::new()
    );
}

/// Bevy's own ambiguity check cannot tell, as passes write textures through shared references.
#[test]
fn our_passes_are_ordered_against_all_others_on_the_same_textures() {
    let mut app = unstarted_app(true);
    let world = app.sub_app_mut(RenderApp).world_mut();
    let (in_3d, pairs_in_3d) = unordered(world, Core3d);
    let (in_2d, pairs_in_2d) = unordered(world, Core2d);
    assert!(
        pairs_in_3d > 100 && pairs_in_2d > 10,
        "{pairs_in_3d}, {pairs_in_2d}"
    );
    let found: Vec<_> = in_3d.union(&in_2d).collect();
    assert_eq!(found, INDEPENDENT);
}
