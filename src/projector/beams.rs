//! Follows the projectors that come, go and change, and writes those into the buffer.

use std::collections::BTreeMap;

use bevy::{
    camera::visibility::RenderLayers,
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        entity_disabling::Disabled,
        query::QueryData,
    },
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    MAX_PROJECTORS, PaintOn, Projector,
    grid::{Cells, Grid},
    receivers::Receivers,
    record::Record,
    shape::BeamShape,
    slides::{DefaultFilter, SlideAtlas},
    targets::Target,
    words::Words,
};
use crate::{
    assembly::{Assembler, check_texture},
    common::{checked::Checked, limits::has_compute},
};

/// The buffer starts with room for so many beams.
const LEAST_CAPACITY: u32 = 256;

#[derive(Resource, Default)]
pub(super) struct Beams {
    /// Every entity that has a [`Projector`].
    pub all: EntityHashMap<Beam>,
    /// The beams that need work in each frame: lights, and paint that can be blocked.
    pub watched: EntityHashSet,
    pub words: Words,
    /// Counts the frames, so that the render world can tell when it has missed one's changes.
    pub frame: u64,
    pub atlas: SlideAtlas,
    /// How many visible projectors have each set of layers, and each image.
    pub layers: BTreeMap<RenderLayers, u32>,
    images: BTreeMap<Handle<Image>, u32>,
    /// The projectors that observers have reported, and those that are written in this frame.
    reported: Vec<Entity>,
    due: Vec<Entity>,
    grid: Grid,
    /// How many indices have been handed out, and which of those are free again.
    indices: u32,
    free: Vec<u32>,
    newest: u32,
}

#[derive(Default)]
pub(super) struct Beam {
    /// A newer projector has a greater age.
    age: u32,
    /// What it is counted for. A hidden one has nothing here.
    uses: Option<(RenderLayers, Vec<Handle<Image>>)>,
    pub placed: Option<Placed>,
    has_warned: bool,
}

/// A beam that is in the buffer.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub index: u32,
    pub shape: BeamShape,
    is_paint: bool,
}

#[derive(QueryData)]
pub(super) struct ProjectorData {
    name: NameOrEntity,
    pub settings: &'static Checked<Projector>,
    transform: &'static GlobalTransform,
    visibility: &'static InheritedVisibility,
    pub layers: Option<&'static RenderLayers>,
    target: Option<&'static PaintOn>,
}

type HasChanged = Or<(
    Changed<Checked<Projector>>,
    Changed<GlobalTransform>,
    Changed<InheritedVisibility>,
    Changed<RenderLayers>,
    Changed<PaintOn>,
)>;

pub(super) fn plugin(app: &mut App) {
    fn note<E: EntityEvent, B: Bundle>(event: On<E, B>, mut beams: ResMut<Beams>) {
        if beams.all.contains_key(&event.event_target()) {
            beams.reported.push(event.event_target());
        }
    }
    let add = |added: On<Add, Projector>, beams: ResMut<Beams>| {
        let beams = beams.into_inner();
        beams.newest = beams.newest.wrapping_add(1);
        beams.all.entry(added.entity).or_default().age = beams.newest;
        beams.reported.push(added.entity);
    };
    // Nothing would empty the lists on a device that draws no projectors. Before the app runs, there is no device yet.
    let may_compute =
        |device: Option<Res<RenderDevice>>| device.is_none_or(|device| has_compute(&device));
    let default_filter = DefaultFilter::of(app);
    app.init_resource::<Beams>()
        .insert_resource(default_filter)
        .add_observer(add.run_if(may_compute))
        .add_observer(note::<Add, Disabled>)
        .add_observer(note::<Remove, (Projector, Disabled, RenderLayers, PaintOn)>);
}

fn count<K: Ord + Clone>(counts: &mut BTreeMap<K, u32>, key: &K, change: i32) {
    let count = counts.entry(key.clone()).or_default();
    *count = count.strict_add_signed(change);
    if *count == 0 {
        counts.remove(key);
    }
}

/// Lists the projectors that are due, and counts what they use.
pub(super) fn note_changes(
    beams: ResMut<Beams>,
    changed: Query<Entity, (With<Checked<Projector>>, HasChanged)>,
    projectors: Query<ProjectorData, With<Projector>>,
) {
    let beams = beams.into_inner();
    beams.frame += 1;
    beams.words.changed.clear();
    beams.due.extend(beams.reported.drain(..).chain(&changed));
    for entity in &beams.due {
        let Some(beam) = beams.all.get_mut(entity) else {
            continue;
        };
        let visible = (projectors.get(*entity).ok()).filter(|own| own.visibility.get());
        let uses = visible.map(|own| {
            let images = own.settings.images().cloned().collect();
            (own.layers.cloned().unwrap_or_default(), images)
        });
        if uses == beam.uses {
            continue;
        }
        for (uses, change) in [(&uses, 1), (&beam.uses, -1)] {
            let Some((layers, images)) = uses else {
                continue;
            };
            count(&mut beams.layers, layers, change);
            (images.iter()).for_each(|image| count(&mut beams.images, image, change));
        }
        beam.uses = uses;
    }
}

pub(super) fn write(
    beams: ResMut<Beams>,
    (mut assembler, default_filter): (Assembler, Res<DefaultFilter>),
    receivers: Res<Receivers>,
    projectors: Query<ProjectorData, With<Projector>>,
    existing: Query<(), (With<Projector>, Allow<Disabled>)>,
    targets: Query<&Target, Allow<Disabled>>,
) {
    let beams = beams.into_inner();
    let moved = (beams.atlas).load(beams.images.keys(), *default_filter, &mut assembler);
    let mut due = std::mem::take(&mut beams.due);
    if receivers.has_new_classes || !moved.is_empty() {
        let is_outdated = |beam: &Beam| {
            let mut images = beam.uses.iter().flat_map(|(_, images)| images);
            receivers.has_new_classes || images.any(|image| moved.contains(&image.id()))
        };
        let outdated = beams.all.iter().filter(|(_, beam)| is_outdated(beam));
        due.extend(outdated.map(|(&entity, _)| entity));
    }
    due.sort_unstable_by_key(|entity| entity.index());
    due.dedup();
    beams.reserve();

    for entity in due {
        let Some(beam) = beams.all.get_mut(&entity) else {
            continue;
        };
        let own = projectors.get(entity).ok().filter(|_| beam.uses.is_some());
        let found = own.and_then(|own| {
            let (shape, mut record) = describe(&own, beam, &beams.atlas, &assembler.images)?;
            let target = own.target.filter(|_| own.settings.is_paint());
            if let Some(target) = target {
                record.target = targets.get(target.0).ok()?.0;
            }
            record.age = beam.age;
            record.classes = receivers.reached_by(own.settings, own.layers, target.is_some());
            Some((own.settings, shape, record))
        });
        let is_gone = beam.uses.is_none() && !existing.contains(entity);
        beams.place(
            entity,
            found.map(|(own, shape, record)| (&**own, shape, record)),
        );
        if is_gone {
            beams.all.remove(&entity);
        }
    }
    if beams.all.is_empty() && beams.has_buffer() {
        *beams = Beams {
            frame: beams.frame,
            ..default()
        };
    }
}

/// Returns `None` if it shows nothing, as while its slide is loading.
fn describe(
    own: &ProjectorDataItem,
    beam: &mut Beam,
    atlas: &SlideAtlas,
    images: &Assets<Image>,
) -> Option<(BeamShape, Record)> {
    let projector = &**own.settings;
    let mut loaded = projector.images().filter_map(|image| images.get(image));
    if let Err(error) = loaded.try_for_each(|image| check_texture(&image.texture_descriptor)) {
        if !std::mem::replace(&mut beam.has_warned, true) {
            warn!("The Projector on {} shows nothing: {error}", own.name);
        }
        return None;
    }
    let slide = atlas.get(&projector.slide)?;
    let whole = URect::from_corners(UVec2::ZERO, slide.source.size);
    let cell = Some((projector.cell).map_or(whole, |cell| cell.intersect(whole)));
    let cell = cell.filter(|cell| !cell.is_empty())?.as_rect();
    let shape = BeamShape::new(projector, own.transform, cell.width() / cell.height())?;
    let [min, max] = [cell.min, cell.max].map(|at| at / whole.max.as_vec2());
    let normal_map = projector.normal_map.as_ref().and_then(|map| atlas.get(map));
    let record = Record::new(
        projector,
        &shape,
        Rect { min, max },
        [Some(slide), normal_map],
    );
    Some((shape, record))
}

impl Placed {
    fn cells(&self, grid: &Grid) -> Cells {
        grid.cells(self.shape.slices(), self.is_paint)
    }
}

impl Beams {
    /// Whether any projector exists, and so the buffer does.
    pub fn has_buffer(&self) -> bool {
        self.grid.capacity > 0
    }

    /// Makes room for all projectors, by moving the grid further back.
    fn reserve(&mut self) {
        let needed = self.all.len().min(MAX_PROJECTORS) as u32;
        if needed > self.grid.capacity {
            let capacity = needed.next_power_of_two().max(LEAST_CAPACITY);
            self.grid = Grid::new(capacity, &mut self.words);
            for placed in self.all.values().filter_map(|beam| beam.placed) {
                let cells = placed.cells(&self.grid);
                self.grid.insert(placed.index, &cells, &mut self.words);
            }
        }
    }

    /// Writes a beam and lists it in the grid, or takes it out.
    fn place(&mut self, entity: Entity, found: Option<(&Projector, BeamShape, Record)>) {
        let Self { grid, words, .. } = self;
        let beam = self.all.get_mut(&entity).expect("the caller has found it");
        let before = beam.placed.take();
        let old = before.map(|old| (old.index, old.cells(grid), words.rank(old.index)));
        self.watched.remove(&entity);
        let Some((projector, shape, record)) = found else {
            if let Some((index, cells, _)) = old {
                grid.remove(index, &cells, words);
                self.free.push(index);
            }
            return;
        };

        let index = before.map(|old| old.index).or_else(|| self.free.pop());
        if index.is_none() && self.indices as usize == MAX_PROJECTORS {
            warn_once!(
                "There are more than {MAX_PROJECTORS} projectors, and the further ones show nothing"
            );
            return;
        }
        let index = index.unwrap_or_else(|| {
            self.indices += 1;
            self.indices - 1
        });
        let placed = beam.placed.insert(Placed {
            index,
            shape,
            is_paint: projector.is_paint(),
        });
        words.set_record(index, &record);
        let new = (index, placed.cells(grid), words.rank(index));
        if old.as_ref() != Some(&new) {
            if let Some((_, cells, _)) = old {
                grid.remove(index, &cells, words);
            }
            grid.insert(index, &new.1, words);
        }
        if !projector.is_paint() || projector.can_be_blocked() {
            self.watched.insert(entity);
        }
    }
}
