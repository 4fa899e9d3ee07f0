//! Gives each outlined model a group number, and keeps the table of the groups' styles.

use bevy::{
    ecs::entity::EntityHashMap,
    prelude::*,
    render::{
        Extract,
        render_resource::{Buffer, BufferInitDescriptor, BufferUsages},
        renderer::RenderDevice,
        sync_world::{MainEntity, MainEntityHashMap},
    },
};

use crate::{
    bevy_internals::{
        mesh_swap::{Label, MeshSwaps},
        redraw::id_queue::IdPass,
    },
    common::inherit::Inherited,
    lines::{NoInk, Outlined, outline_style::GpuStyle},
};

/// Set in the label of a mesh that takes no ink. The bits below it are the group; 0 is none.
const NO_INK: u16 = 0x8000;

/// Hidden parts are told apart for this many groups. Further groups share a slot with one that
/// looks the same, and their hidden parts merge where they overlap.
pub(in crate::lines) const X_RAY_SLOTS: usize = 16;

struct Group {
    style: Outlined,
    members: usize,
}

#[derive(Resource, Default)]
pub(in crate::lines) struct Labels {
    /// For each outlined mesh, the entity that has its component.
    sources: MainEntityHashMap<Entity>,
    /// False at start-up and after a lost device.
    is_current: bool,
    number_of: EntityHashMap<usize>,
    /// The group with number `n` is at `n - 1`.
    groups: Vec<Option<Group>>,
    free: Vec<usize>,
    /// `None` after a change.
    table: Option<Buffer>,
    /// The distinct sizes and kinds among the styles.
    pub kinds: Vec<Outlined>,
}

impl Labels {
    pub fn has_outlines(&self) -> bool {
        !self.number_of.is_empty()
    }

    pub fn has_x_ray(&self) -> bool {
        self.kinds.iter().any(|kind| kind.hidden_color.is_some())
    }

    /// The style of each X-ray slot, and then of each group from 1 on.
    pub fn styles(&mut self, device: &RenderDevice) -> &Buffer {
        self.table.get_or_insert_with(|| {
            let styles = self.groups.iter().map(|group| Some(&group.as_ref()?.style));
            device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("outline_styles"),
                contents: bytemuck::cast_slice(&style_table(styles)),
                usage: BufferUsages::STORAGE,
            })
        })
    }

    fn join(&mut self, source: Entity, style: &Outlined, most: u16) -> Option<usize> {
        if !self.number_of.contains_key(&source) {
            let number = self.free.pop().unwrap_or(self.groups.len() + 1);
            if number > most.into() {
                warn_once!("More than {most} models are outlined at once; the others get no line");
                return None;
            }
            self.groups
                .resize_with(self.groups.len().max(number), || None);
            self.number_of.insert(source, number);
        }
        let number = self.number_of[&source];
        let group = self.groups[number - 1].get_or_insert(Group {
            style: *style,
            members: 0,
        });
        (group.style, group.members) = (*style, group.members + 1);
        Some(number)
    }

    fn leave(&mut self, source: Entity) {
        let number = self.number_of[&source];
        let slot = &mut self.groups[number - 1];
        slot.as_mut().expect("the group has this member").members -= 1;
        if slot.take_if(|group| group.members == 0).is_some() {
            self.number_of.remove(&source);
            self.free.push(number);
        }
    }
}

fn style_table<'a>(groups: impl Iterator<Item = Option<&'a Outlined>> + Clone) -> Vec<GpuStyle> {
    let has_x_ray = |style: &&Outlined| style.hidden_color.is_some();
    // Every look gets a slot before any gets a second.
    let is_crowded = groups.clone().flatten().filter(has_x_ray).count() > X_RAY_SLOTS;
    let mut slots: Vec<&Outlined> = Vec::new();
    let mut slot_for = |style: &'a Outlined| {
        let shared = slots.iter().position(|&slot| slot == style);
        if is_crowded && shared.is_some() {
            return shared;
        }
        if slots.len() == X_RAY_SLOTS {
            warn_once!(
                "More than {X_RAY_SLOTS} different outlines have a `hidden_color`; the others show \
                 only where visible"
            );
            return None;
        }
        slots.push(style);
        Some(slots.len() - 1)
    };

    let mut table = vec![GpuStyle::default(); X_RAY_SLOTS];
    for style in groups {
        let slot = style.filter(has_x_ray).and_then(&mut slot_for);
        table.push(style.map_or_else(default, |style| GpuStyle::visible(style, slot)));
    }
    for (slot, style) in slots.into_iter().enumerate() {
        table[slot] = GpuStyle::hidden(style, slot);
    }
    table
}

type IsLabelled = Or<(With<Inherited<Outlined>>, With<Inherited<NoInk>>)>;

pub(super) fn extract(
    mut labels: ResMut<Labels>,
    mut swaps: MeshSwaps,
    mut pass: ResMut<IdPass>,
    meshes: Extract<
        Query<(Entity, Option<&Inherited<Outlined>>, Has<Inherited<NoInk>>), IsLabelled>,
    >,
    changed: Extract<Query<Entity, Or<(Changed<Inherited<Outlined>>, Changed<Inherited<NoInk>>)>>>,
    mut unoutlined: Extract<RemovedComponents<Inherited<Outlined>>>,
    mut inked: Extract<RemovedComponents<Inherited<NoInk>>>,
) {
    let is_new = !std::mem::replace(&mut labels.is_current, true);
    if is_new {
        pass.meshes.clear();
    }
    let all = is_new
        .then(|| meshes.iter().map(|(entity, ..)| entity))
        .into_iter()
        .flatten();
    let due: Vec<Entity> = changed
        .iter()
        .chain(unoutlined.read())
        .chain(inked.read())
        .chain(all)
        .collect();
    if due.is_empty() {
        return;
    }
    for entity in due {
        let (mesh, entity) = (meshes.get(entity).ok(), MainEntity::from(entity));
        // Joining before leaving keeps the number of a group whose style has changed.
        let joined = mesh.and_then(|(_, outline, _)| {
            Some((
                outline?,
                labels.join(outline?.source, outline?, swaps.max_label())?,
            ))
        });
        if let Some(source) = labels.sources.remove(&entity) {
            labels.leave(source);
        }
        labels
            .sources
            .extend(joined.map(|(outline, _)| (entity, outline.source)));

        let has_x_ray = joined.is_some_and(|(outline, _)| outline.hidden_color.is_some());
        let label = mesh.map(|(.., is_exempt)| Label {
            number: joined.map_or(0, |(_, number)| number as u16)
                | if is_exempt { NO_INK } else { 0 },
            ignores_occlusion: has_x_ray,
        });
        swaps.set_label(entity, label);
        match label {
            Some(_) => pass.meshes.insert(entity, has_x_ray.then_some("X_RAY")),
            None => pass.meshes.remove(&entity),
        };
    }

    let labels = &mut *labels;
    labels.table = None;
    labels.kinds.clear();
    for group in labels.groups.iter().flatten() {
        group.style.merge_into(&mut labels.kinds);
    }
}
