//! Tells shaders which projectors reach a mesh.
//!
//! A shader cannot see a mesh's render layers or its `NoPaint`. So the meshes that the same projectors reach form a
//! *class*, and each projector lists the classes that it reaches.

use bevy::{
    camera::visibility::RenderLayers, ecs::entity_disabling::Disabled, prelude::*,
    render::sync_world::MainEntityHashMap,
};

use super::{NoPaint, Projector, beams::Beams, targets::Target};
use crate::{
    bevy_internals::mesh_swap::{CLASSES, Receiver},
    common::inherit::Inherited,
};

/// The class for the meshes that find no room in the others.
const UNREACHED: usize = CLASSES - 1;

#[derive(Clone, Default, PartialEq)]
struct Class {
    /// The layers of one of its members.
    layers: RenderLayers,
    refuses_paint: bool,
    /// Whether its members carry the number of a [`Target`].
    has_target: bool,
}

#[derive(Resource, Default)]
pub(super) struct Receivers {
    /// The different layers that projectors have.
    selections: Vec<RenderLayers>,
    /// The first is the default.
    classes: Vec<Class>,
    /// The meshes that are not in the first class.
    pub meshes: MainEntityHashMap<Receiver>,
    /// Whether the classes and the meshes have changed in this frame.
    pub has_new_classes: bool,
    pub has_new_meshes: bool,
}

impl Receivers {
    /// Returns a bit for each class.
    pub fn reached_by(
        &self,
        projector: &Projector,
        layers: Option<&RenderLayers>,
        is_bound: bool,
    ) -> u16 {
        let can_be_refused = projector.is_paint() && !projector.overrides_no_paint;
        let reaches = |class: &Class| match is_bound {
            true => class.has_target,
            false => !(can_be_refused && class.refuses_paint),
        };
        let layers = layers.unwrap_or_default();
        (self.classes.iter().enumerate())
            .map(|(at, class)| u16::from(class.layers.intersects(layers) && reaches(class)) << at)
            .sum()
    }

    fn number_of(&mut self, own: Class) -> usize {
        let is_alike = |other: &Class| {
            let are_reached_alike = |selection: &RenderLayers| {
                selection.intersects(&own.layers) == selection.intersects(&other.layers)
            };
            (own.refuses_paint, own.has_target) == (other.refuses_paint, other.has_target)
                && self.selections.iter().all(are_reached_alike)
        };
        self.classes.iter().position(is_alike).unwrap_or_else(|| {
            if self.classes.len() == UNREACHED {
                warn_once!(
                    "NoPaint, PaintOn and the render layers of projectors divide the meshes into more than \
                     {UNREACHED} sets. The further sets receive no projector"
                );
                return UNREACHED;
            }
            self.classes.push(own);
            self.classes.len() - 1
        })
    }
}

type Marks = (
    Entity,
    Option<&'static RenderLayers>,
    Has<Inherited<NoPaint>>,
    Option<&'static Inherited<Target>>,
);
type IsSpecial = (
    With<Mesh3d>,
    Allow<Disabled>,
    Or<(
        With<RenderLayers>,
        With<Inherited<NoPaint>>,
        With<Inherited<Target>>,
    )>,
);
type MayChangeClass = Or<(
    Changed<RenderLayers>,
    Added<Inherited<NoPaint>>,
    Changed<Inherited<Target>>,
    Added<Mesh3d>,
)>;

pub(super) fn classify(
    (receivers, beams): (ResMut<Receivers>, Res<Beams>),
    meshes: Query<Marks, IsSpecial>,
    changed: Query<(), (IsSpecial, MayChangeClass)>,
    mut unlayered: RemovedComponents<RenderLayers>,
    mut painted: RemovedComponents<Inherited<NoPaint>>,
    mut unbound: RemovedComponents<Inherited<Target>>,
) {
    let receivers = receivers.into_inner();
    let has_lost_any =
        unlayered.read().count() + painted.read().count() + unbound.read().count() > 0;
    let has_new_selections = !beams.layers.keys().eq(&receivers.selections);
    receivers.has_new_classes = false;
    receivers.has_new_meshes =
        has_new_selections || (!beams.layers.is_empty() && (has_lost_any || !changed.is_empty()));
    if !receivers.has_new_meshes {
        return;
    }

    // Classes stay for as long as they can, as every beam is written again when they change.
    let before = receivers.classes.clone();
    if has_new_selections || before.len() == UNREACHED {
        receivers.selections = beams.layers.keys().cloned().collect();
        receivers.classes = vec![default()];
    }
    receivers.meshes.clear();
    for (mesh, layers, refuses_paint, target) in &meshes {
        let class = receivers.number_of(Class {
            layers: layers.cloned().unwrap_or_default(),
            refuses_paint,
            has_target: target.is_some(),
        });
        let receiver = Receiver {
            class: class as u8,
            number: target.map(|target| target.0),
        };
        (receivers.meshes).extend((class > 0).then_some((mesh.into(), receiver)));
    }
    receivers.has_new_classes = receivers.classes != before;
}
