//! Tells shaders which projectors reach a mesh.
//!
//! A shader cannot see a mesh's render layers or its `NoPaint`. So the meshes that the same projectors reach form a
//! *class*, and each projector lists the classes that it reaches.

use bevy::{
    camera::visibility::RenderLayers,
    prelude::*,
    render::{Extract, GpuResourceAppExt, RenderApp},
};

use super::{NoPaint, Projector};
use crate::{
    bevy_internals::mesh_swap::{CLASSES, MeshSwaps, SwapSystems},
    common::{inherit::Inherited, usage::is_in_use},
};

/// The class for the meshes that find no room in the others.
const UNREACHED: usize = CLASSES - 1;

#[derive(Resource, Default)]
pub(super) struct Receivers {
    /// The different layers that projectors have.
    selections: Vec<RenderLayers>,
    /// The layers of one member of each class, and whether it refuses paint. The first is the default.
    classes: Vec<(RenderLayers, bool)>,
    classified: Vec<Entity>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Receivers>()
        .add_systems(
            ExtractSchedule,
            classify.run_if(is_in_use::<Projector>).in_set(SwapSystems),
        );
}

impl Receivers {
    /// A bit for each class.
    pub fn reached_by(&self, layers: &RenderLayers, can_be_refused: bool) -> u32 {
        let classes = self.classes.iter().enumerate();
        classes
            .map(|(class, (member, refuses))| {
                u32::from(member.intersects(layers) && !(can_be_refused && *refuses)) << class
            })
            .sum()
    }

    fn class_of(&mut self, layers: &RenderLayers, refuses_paint: bool) -> usize {
        let is_alike = |(member, refuses): &(RenderLayers, bool)| {
            *refuses == refuses_paint
                && (self.selections.iter())
                    .all(|selection| selection.intersects(member) == selection.intersects(layers))
        };
        self.classes.iter().position(is_alike).unwrap_or_else(|| {
            if self.classes.len() == UNREACHED {
                warn_once!(
                    "NoPaint and the render layers of projectors divide the meshes into more than {UNREACHED} \
                     sets. The further sets receive no projector"
                );
                return UNREACHED;
            }
            self.classes.push((layers.clone(), refuses_paint));
            self.classes.len() - 1
        })
    }
}

type IsSpecial = (
    With<Mesh3d>,
    Or<(With<RenderLayers>, With<Inherited<NoPaint>>)>,
);
type MayChangeClass = Or<(
    Changed<RenderLayers>,
    Added<Inherited<NoPaint>>,
    Added<Mesh3d>,
)>;

fn classify(
    mut receivers: ResMut<Receivers>,
    mut swaps: MeshSwaps,
    projectors: Extract<Query<Option<&RenderLayers>, With<Projector>>>,
    meshes: Extract<Query<(Entity, Option<&RenderLayers>, Has<Inherited<NoPaint>>), IsSpecial>>,
    changed: Extract<Query<(), (IsSpecial, MayChangeClass)>>,
    mut unlayered: Extract<RemovedComponents<RenderLayers>>,
    mut painted: Extract<RemovedComponents<Inherited<NoPaint>>>,
) {
    let mut selections: Vec<_> = (projectors.iter())
        .map(|layers| layers.unwrap_or_default().clone())
        .collect();
    selections.sort();
    selections.dedup();
    let has_lost_any = unlayered.read().count() + painted.read().count() > 0;
    if selections == receivers.selections
        && (selections.is_empty() || changed.is_empty() && !has_lost_any)
    {
        return;
    }

    (receivers.selections, receivers.classes) = (selections, vec![default()]);
    for former in receivers
        .classified
        .drain(..)
        .filter(|&mesh| !meshes.contains(mesh))
    {
        swaps.set_class(former.into(), 0);
    }
    for (mesh, layers, refuses_paint) in &meshes {
        let class = receivers.class_of(layers.unwrap_or_default(), refuses_paint);
        swaps.set_class(mesh.into(), class as u8);
        receivers.classified.extend((class > 0).then_some(mesh));
    }
}
