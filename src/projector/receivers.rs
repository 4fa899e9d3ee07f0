//! Tells shaders which projectors reach a mesh.
//!
//! A shader cannot see a mesh's render layers. So the meshes that the same projectors reach form a
//! *class*, and each projector lists the classes that it reaches.

use bevy::{
    camera::visibility::RenderLayers,
    prelude::*,
    render::{Extract, GpuResourceAppExt, RenderApp},
};

use super::Projector;
use crate::{
    bevy_internals::mesh_swap::{CLASSES, MeshSwaps, SwapSystems},
    common::usage::{AddEffectSystems, is_in_use},
};

/// For the meshes that find no room in the others.
const UNREACHED: usize = CLASSES - 1;

#[derive(Resource, Default)]
pub(super) struct Receivers {
    /// The different layers that projectors have.
    selections: Vec<RenderLayers>,
    /// The layers of one member of each class. The first is that of the default layer.
    classes: Vec<RenderLayers>,
    classified: Vec<Entity>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Receivers>()
        .add_effect_systems(
            ExtractSchedule,
            classify.run_if(is_in_use::<Projector>).in_set(SwapSystems),
        );
}

impl Receivers {
    /// A bit for each class.
    pub fn reached_by(&self, layers: &RenderLayers) -> u32 {
        let classes = self.classes.iter().enumerate();
        classes
            .map(|(class, member)| u32::from(member.intersects(layers)) << class)
            .sum()
    }

    fn class_of(&mut self, layers: &RenderLayers) -> usize {
        let is_alike = |member: &RenderLayers| {
            (self.selections.iter())
                .all(|selection| selection.intersects(member) == selection.intersects(layers))
        };
        self.classes.iter().position(is_alike).unwrap_or_else(|| {
            if self.classes.len() == UNREACHED {
                warn_once!(
                    "The render layers of projectors divide the meshes into more than {UNREACHED} \
                     sets. The further sets receive no projector"
                );
                return UNREACHED;
            }
            self.classes.push(layers.clone());
            self.classes.len() - 1
        })
    }
}

fn classify(
    mut receivers: ResMut<Receivers>,
    mut swaps: MeshSwaps,
    projectors: Extract<Query<Option<&RenderLayers>, With<Projector>>>,
    meshes: Extract<Query<(Entity, &RenderLayers), With<Mesh3d>>>,
    changed: Extract<
        Query<
            (),
            (
                With<Mesh3d>,
                With<RenderLayers>,
                Or<(Changed<RenderLayers>, Added<Mesh3d>)>,
            ),
        >,
    >,
    mut removed: Extract<RemovedComponents<RenderLayers>>,
) {
    let mut selections: Vec<_> = (projectors.iter())
        .map(|layers| layers.unwrap_or_default().clone())
        .collect();
    selections.sort();
    selections.dedup();
    let has_lost_layers = removed.read().count() > 0;
    if selections == receivers.selections
        && (selections.is_empty() || changed.is_empty() && !has_lost_layers)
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
    for (mesh, layers) in &meshes {
        let class = receivers.class_of(layers);
        swaps.set_class(mesh.into(), class as u8);
        receivers.classified.extend((class > 0).then_some(mesh));
    }
}
