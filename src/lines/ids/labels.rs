//! Gives a number, its *label*, to each group of meshes that share their lines.

use bevy::{
    camera::primitives::Aabb,
    ecs::entity::EntityHashMap,
    math::bounding::{Aabb3d, BoundingVolume},
    platform::collections::HashMap,
    prelude::*,
    render::{Extract, renderer::RenderDevice, sync_world::MainEntity},
};

use super::{
    groups::{Group, LineSources},
    requests::{MeshLines, Requests},
    table::{PLAIN_STYLES, Table},
};
use crate::{
    bevy_internals::mesh_swap::{Label, MeshSwaps},
    common::{bounds::in_world, inherit::Inherited, limits::has_compute},
    lines::{HiddenEdges, Inked, NoInk, Outlined},
};

/// A model is measured again when a part of it has grown or shrunk by this factor.
const SIZE_TOLERANCE: f32 = 1.25;

#[derive(Resource, Default)]
pub(in crate::lines) struct Labels {
    /// This is false at start-up and after a lost device.
    is_current: bool,
    label_of: HashMap<LineSources, u16>,
    /// The group with the label `n` is at `n - 1`.
    groups: Vec<Option<Group>>,
    free: Vec<u16>,
    /// How far across each model is, in metres.
    model_sizes: EntityHashMap<f32>,
    /// The radius of each of their meshes in metres, when it was last measured.
    mesh_sizes: EntityHashMap<f32>,
    /// `None` after a change.
    table: Option<Table>,
    /// The distinct sizes and kinds among the outlines.
    pub outline_kinds: Vec<Outlined>,
    /// The distinct widths among the [`Inked`], and whether they are a shade.
    pub ink_kinds: Vec<(Option<f32>, bool)>,
}

impl Labels {
    pub fn table(&mut self, device: &RenderDevice) -> &Table {
        (self.table).get_or_insert_with(|| Table::new(&self.groups, &self.model_sizes, device))
    }

    fn join(&mut self, mut group: Group, most: u16) -> Option<u16> {
        let label = match self.label_of.get(&group.sources) {
            Some(&label) => label,
            None if self.free.is_empty() && self.groups.len() >= most.into() => {
                warn_once!("More than {most} models have lines of their own; the others get none");
                return None;
            }
            None => self.free.pop().unwrap_or_else(|| {
                self.groups.push(None);
                self.groups.len() as u16
            }),
        };
        self.label_of.insert(group.sources, label);
        let slot = &mut self.groups[usize::from(label) - 1];
        group.members += slot.as_ref().map_or(0, |before| before.members);
        *slot = Some(group);
        Some(label)
    }

    fn leave(&mut self, label: u16) {
        let slot = &mut self.groups[usize::from(label) - 1];
        slot.as_mut().expect("the group has this member").members -= 1;
        if let Some(group) = slot.take_if(|group| group.members == 0) {
            self.label_of.remove(&group.sources);
            self.free.push(label);
        }
    }

    fn list_kinds(&mut self) {
        self.outline_kinds.clear();
        self.ink_kinds.clear();
        for group in self.groups.iter().flatten() {
            if let Some(outline) = &group.outline {
                outline.merge_into(&mut self.outline_kinds);
            }
            (self.ink_kinds).extend(group.ink.map(|ink| (ink.width, ink.is_shade())));
        }
        (self.ink_kinds).sort_by_key(|&(width, is_shade)| (width.map(f32::to_bits), is_shade));
        self.ink_kinds.dedup();
    }
}

type Styles = (
    Option<&'static Inherited<Outlined>>,
    Option<&'static Inherited<Inked>>,
    Has<Inherited<NoInk>>,
);
type IsLabelled = Or<(
    With<Inherited<Outlined>>,
    With<Inherited<Inked>>,
    With<Inherited<NoInk>>,
)>;
type IsRestyled = Or<(
    Changed<Inherited<Outlined>>,
    Changed<Inherited<Inked>>,
    Changed<Inherited<NoInk>>,
)>;

pub(super) fn extract(
    (labels, mut requests): (ResMut<Labels>, ResMut<Requests>),
    (mut swaps, device): (MeshSwaps, Res<RenderDevice>),
    meshes: Extract<Query<(Entity, Styles), IsLabelled>>,
    restyled: Extract<Query<Entity, IsRestyled>>,
    mut unoutlined: Extract<RemovedComponents<Inherited<Outlined>>>,
    mut uninked: Extract<RemovedComponents<Inherited<Inked>>>,
    mut unexempted: Extract<RemovedComponents<Inherited<NoInk>>>,
) {
    let labels = labels.into_inner();
    let mut due: Vec<Entity> = (restyled.iter().chain(unoutlined.read()))
        .chain(uninked.read().chain(unexempted.read()))
        .collect();
    if !std::mem::replace(&mut labels.is_current, true) {
        due.extend(meshes.iter().map(|(entity, _)| entity));
    }
    if due.is_empty() {
        return;
    }
    let most = if has_compute(&device) {
        swaps.max_label()
    } else {
        PLAIN_STYLES - 1
    };
    for entity in due {
        let lines = meshes.get(entity).ok().and_then(|(_, styles)| {
            let group = Group::of_one(styles);
            Some(MeshLines {
                is_outlined: group.outline.is_some(),
                has_x_ray: (group.outline).is_some_and(|outline| outline.hidden_color.is_some()),
                is_inked: group.ink.is_some(),
                has_hidden_edges: (group.ink)
                    .is_some_and(|ink| ink.hidden_edges != HiddenEdges::None),
                // Joining before leaving keeps the label of a group whose style has changed.
                label: labels.join(group, most)?,
            })
        });
        let mesh = MainEntity::from(entity);
        let before = match lines {
            Some(lines) => requests.meshes.insert(mesh, lines),
            None => requests.meshes.remove(&mesh),
        };
        if let Some(before) = before {
            labels.leave(before.label);
        }
        if before != lines {
            labels.mesh_sizes.clear();
            swaps.refresh(mesh);
        }
        let label = lines.map(|lines| Label {
            number: lines.label,
            ignores_occlusion: lines.has_x_ray || lines.has_hidden_edges,
        });
        swaps.set_label(mesh, label);
    }
    labels.table = None;
    labels.list_kinds();
}

type Bounds = (Entity, &'static GlobalTransform, Option<&'static Aabb>);
type HasMoved = Or<(Changed<GlobalTransform>, Changed<Aabb>)>;

fn is_alike(size: f32, other: f32) -> bool {
    size.max(other) <= SIZE_TOLERANCE * size.min(other)
}

/// A model that only moves or turns keeps its size, so that its line holds still.
pub(super) fn measure(
    labels: ResMut<Labels>,
    meshes: Extract<Query<(Bounds, AnyOf<(&Inherited<Outlined>, &Inherited<Inked>)>)>>,
    moved: Extract<
        Query<
            Bounds,
            (
                Or<(With<Inherited<Outlined>>, With<Inherited<Inked>>)>,
                HasMoved,
            ),
        >,
    >,
) {
    let labels = labels.into_inner();
    let size_of = |transform: &GlobalTransform, aabb: Option<&Aabb>| {
        aabb.map_or(f32::MAX, |aabb| transform.radius_vec3a(aabb.half_extents))
    };
    let is_resized = |(entity, transform, aabb)| {
        let size = size_of(transform, aabb);
        (labels.mesh_sizes.get(&entity)).is_none_or(|&before| !is_alike(size, before))
    };
    if meshes.is_empty() || !(labels.mesh_sizes.is_empty() || moved.iter().any(is_resized)) {
        return;
    }

    let mut boxes = EntityHashMap::<Aabb3d>::default();
    for ((entity, transform, aabb), (outline, ink)) in &meshes {
        labels.mesh_sizes.insert(entity, size_of(transform, aabb));
        let unbounded = Aabb3d::new(Vec3A::ZERO, Vec3A::splat(1e12));
        let own = aabb.map_or(unbounded, |aabb| in_world(aabb, &transform.affine()));
        for model in [outline.map(|own| own.source), ink.map(|own| own.source)]
            .into_iter()
            .flatten()
        {
            let whole = boxes.entry(model).or_insert(own);
            *whole = whole.merge(&own);
        }
    }
    let sizes = boxes.into_iter().map(|(model, Aabb3d { min, max })| {
        let size = (max - min).max_element();
        let kept = labels
            .model_sizes
            .get(&model)
            .filter(|&&kept| is_alike(size, kept));
        (model, kept.copied().unwrap_or(size))
    });
    labels.model_sizes = sizes.collect();
    labels.table = None;
}
