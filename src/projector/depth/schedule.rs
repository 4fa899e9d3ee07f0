//! Decides which projectors have a depth map, and which of those are drawn again in this frame.

use std::time::Duration;

use bevy::{
    asset::AssetEventSystems, ecs::entity::EntityHashMap, math::bounding::IntersectsVolume,
    prelude::*,
};

use super::{
    MAX_LAYERS, Redraws, SIDE,
    changes::MeshChanges,
    map::{Flaw, Map},
};
use crate::assembly::Square;
use crate::{
    bevy_internals::depth_views::{CasterSystems, Casters, DepthView},
    common::{ShadecraftSystems, bounds::in_world, patience::frame_time, usage::is_in_use},
    projector::{
        Lens, Projector,
        beams::{Beam, BeamShape, Beams, select},
        squares::Squares,
    },
};

const PAINT_TEXELS_PER_METRE: f32 = 64.0;
const MIN_SIDE: u32 = 32;
/// So many lights have the largest maps, and the others half that side.
const SHARP_LIGHTS: usize = 8;
/// Paint that has been still for this long gets a map without a margin again.
const REST: Duration = Duration::from_millis(160);

/// How many maps are drawn again in one frame, for each [`Flaw`].
const BUDGETS: [usize; 3] = [32, 32, 8];

/// A beam whose map is to be drawn.
struct Due<'a> {
    beam: &'a Beam,
    shape: BeamShape,
    side: u32,
    /// The flaw and the frame of the map that it has. Without one it cannot wait.
    old: Option<(Flaw, u64)>,
    moving_until: Duration,
}

struct Pool {
    squares: Squares,
    maps: EntityHashMap<Map>,
    frame: u64,
    now: Duration,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            squares: Squares::new(SIDE, MAX_LAYERS),
            maps: default(),
            frame: 0,
            now: Duration::ZERO,
        }
    }
}

pub(super) fn plugin(app: &mut App) {
    app.add_systems(
        PostUpdate,
        schedule
            .run_if(is_in_use::<Projector>)
            .in_set(CasterSystems)
            .after(select)
            .after(ShadecraftSystems::Inherit)
            .after(AssetEventSystems),
    );
}

/// `None` if it needs no map. `rank` counts the lights that are nearer.
fn wanted_side(beam: &Beam, rank: usize) -> Option<u32> {
    let side = match (beam.is_paint(), beam.shape.lens) {
        (false, _) if rank < SHARP_LIGHTS => SIDE,
        (false, _) | (true, Lens::Perspective { .. }) => SIDE / 2,
        (true, Lens::Orthographic { height }) => {
            (PAINT_TEXELS_PER_METRE * height * beam.shape.aspect.max(1.0)) as u32
        }
    };
    beam.projector
        .can_be_blocked()
        .then(|| side.clamp(MIN_SIDE, SIDE).next_power_of_two())
}

impl Pool {
    /// Frees the maps that no longer serve their beams, and returns the beams that need a new picture,
    /// the most urgent first.
    fn due<'a>(&mut self, beams: &'a [Beam]) -> Vec<Due<'a>> {
        let (mut before, mut due) = (std::mem::take(&mut self.maps), Vec::new());
        let mut rank = 0;
        for beam in beams {
            let Some(side) = wanted_side(beam, rank) else {
                continue;
            };
            rank += usize::from(!beam.is_paint());
            let old = before.get(&beam.entity);
            let moving_until =
                old.map_or(Duration::ZERO, |map| match map.beam_shape == beam.shape {
                    true => map.moving_until,
                    false => self.now + REST,
                });
            let is_moving = beam.is_paint() && self.now < moving_until;
            let shape = if is_moving {
                beam.shape.with_margin()
            } else {
                beam.shape
            };
            let is_kept = old.is_some_and(|map| map.serves(beam, side));
            let map = is_kept.then(|| before.remove(&beam.entity)).flatten();
            let map = map.map(|map| Map {
                beam_shape: beam.shape,
                moving_until,
                is_stale: map.is_stale || (!is_moving && map.shape != shape),
                ..map
            });
            let side = map.as_ref().map_or(side, |map| map.wanted_side);
            let old = map
                .as_ref()
                .and_then(|map| Some((map.flaw()?, map.drawn_in)));
            if map.is_none() || old.is_some() {
                due.push(Due {
                    beam,
                    shape,
                    side,
                    old,
                    moving_until,
                });
            }
            self.maps.extend(map.map(|map| (beam.entity, map)));
        }
        before
            .values()
            .for_each(|map| self.squares.give_back(map.square));
        due.sort_by_key(|due| {
            (
                due.beam.is_paint(),
                due.old.map(|(_, drawn_in)| drawn_in),
                due.beam.distance.to_bits(),
            )
        });
        due
    }

    /// A smaller one if the pool is nearly full. A light takes its room from the furthest paint.
    fn square_for(&mut self, beam: &Beam, side: u32) -> Option<Square> {
        if let Some(map) = self.maps.get(&beam.entity) {
            return Some(map.square);
        }
        let mut square = self.squares.take(side);
        while square.is_none() && !beam.is_paint() && self.evict_paint().is_some() {
            square = self.squares.take(side);
        }
        let mut sides = (MIN_SIDE.ilog2()..side.ilog2()).rev();
        square = square.or_else(|| sides.find_map(|log| self.squares.take(1 << log)));
        if square.is_none() {
            warn_once!(
                "There is no room for more depth maps, so some projectors are not blocked. Paint \
                 needs none with `shadows: false`, or with a range of up to 1 m"
            );
        }
        square
    }

    fn evict_paint(&mut self) -> Option<()> {
        let paint = self.maps.iter().filter(|(_, map)| map.is_paint);
        let (&furthest, _) = paint.max_by_key(|(_, map)| map.distance.to_bits())?;
        self.squares.give_back(self.maps.remove(&furthest)?.square);
        Some(())
    }
}

fn schedule(
    (mut beams, mut redraws): (ResMut<Beams>, ResMut<Redraws>),
    mut pool: Local<Pool>,
    (mut changes, mut casters): (MeshChanges, Casters),
    projectors: Query<(), With<Projector>>,
    time: Res<Time>,
) {
    if projectors.is_empty() {
        *pool = default();
    }
    pool.frame += 1;
    pool.now += frame_time(&time);
    for entity in redraws.failed.lock().expect("no holder panics").drain(..) {
        pool.maps
            .entry(entity)
            .and_modify(|map| map.is_unfinished = true);
    }
    changes.mark(&mut pool.maps);

    redraws.maps.clear();
    let mut budgets = BUDGETS;
    for Due {
        beam,
        shape,
        side,
        old,
        moving_until,
    } in pool.due(&beams.list)
    {
        if let Some((flaw, _)) = old {
            let budget = &mut budgets[flaw as usize];
            let Some(left) = budget.checked_sub(1) else {
                continue;
            };
            *budget = left;
        }
        let Some(square) = pool.square_for(beam, side) else {
            continue;
        };
        let frustum = shape.frustum();
        let bounds = in_world(&shape.bounds(), &shape.world_from_view);
        let mut found = casters.find(&beam.layers, |aabb, transform| {
            in_world(aabb, transform).intersects(&bounds)
                && frustum.intersects_obb(aabb, transform, true, true)
        });
        found.retain(|&mesh| !(beam.is_paint() && changes.has_no_paint(mesh)));
        let map = Map {
            distance: beam.distance,
            square,
            wanted_side: side,
            shape,
            beam_shape: beam.shape,
            moving_until,
            layers: beam.layers.clone(),
            is_paint: beam.is_paint(),
            bounds,
            is_stale: changes.is_restless(&found, &bounds, beam.is_paint()),
            is_unfinished: false,
            casters: found.clone(),
            drawn_in: pool.frame,
        };
        pool.maps.insert(beam.entity, map);
        let view = DepthView {
            entity: beam.entity,
            number: 0,
            is_kept: false,
            world_from_view: shape.world_from_view.into(),
            clip_from_view: shape.clip_from_view(),
            frustum,
            layers: beam.layers.clone(),
            casters: found,
            side: square.side,
        };
        redraws.maps.push((view, square));
    }
    redraws.layers = pool.squares.size().z;
    for beam in &mut beams.list {
        beam.depth_map = (pool.maps.get(&beam.entity)).map(|map| (map.square, map.shape));
    }
}
