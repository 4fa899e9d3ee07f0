//! Gives every edge its level, and splits the patches that need more than one pattern.
//!
//! What happens to an edge depends on that edge alone, so the patches on its two sides agree
//! without talking to each other, even when they belong to different entities.

use bevy::prelude::*;

use super::{
    Density, Recipe,
    leaves::{Plan, WHOLE, WHOLE_PATCH},
    pattern::{MAX_LEVEL, Pattern},
};
use crate::tessellation::{
    control::{Bend, INSIDE, inside_factor},
    slices::checkpoint,
};

/// An edge that needs more segments is halved. Small leaves follow the detail more closely, and
/// large ones are cheaper to plan.
const MAX_LEAF_SEGMENTS: f32 = 12.0;

/// Triangles that stitch unequal levels together are longer than a segment. Bounds on height maps
/// have that much room in them already; those on curves are tight.
const STITCH: f32 = 1.4;

/// What an edge asks for, in segments.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The most that any of its sides asks for.
    outer: f32,
    /// For the inside of the patch being planned.
    inner: Need,
    splits: bool,
}

/// What one patch needs on one line.
#[derive(Clone, Copy, Default)]
struct Need {
    /// Enough for triangles of any shape.
    segments: f32,
    /// The square of the segments that the height map asks for on the line itself.
    rough: f32,
    /// The line's length in the height map.
    texels: f32,
    is_adaptive: bool,
}

impl Need {
    fn max(self, other: Self) -> Self {
        if other.segments > self.segments {
            other
        } else {
            self
        }
    }
}

/// The inner level of a triangle with these edges.
fn inner_segments(edges: [Need; 3]) -> f32 {
    let spared = INSIDE - inside_factor(edges.map(|edge| edge.texels.powi(2)));
    let segments = edges.map(|edge| (edge.segments.powi(2) - spared * edge.rough).sqrt());
    segments.into_iter().fold(0.0, f32::max)
}

pub(super) struct Splitter<'a> {
    recipe: &'a Recipe,
    pub plan: Plan,
    /// The metres from an eye to the nearest point that was looked at.
    pub clearance: f32,
}

/// A part of a patch: its corners, and what its edges ask for.
type Piece = ([UVec3; 3], [Demand; 3]);

impl<'a> Splitter<'a> {
    /// Plans all patches, or stops soon after `give_up_at` triangles.
    pub async fn run(recipe: &'a Recipe, give_up_at: u64) -> Self {
        let mut splitter = Self {
            recipe,
            plan: Plan::new(Pattern::TRIANGLES, recipe.control.own_wedge_count),
            clearance: f32::MAX,
        };
        splitter.plan.is_grid = !matches!(recipe.own().density, Density::Level(_));
        let mut pieces = Vec::new();
        for patch in recipe.control.own_patches.clone() {
            let edges = [0, 1, 2]
                .map(|side| splitter.edge(patch, WHOLE_PATCH[side], WHOLE_PATCH[(side + 1) % 3]));
            pieces.push((WHOLE_PATCH, edges));
            while let Some(piece) = pieces.pop() {
                if splitter.plan.primitive_count > give_up_at {
                    return splitter;
                }
                if let Some([first, second]) = splitter.plan_or_halve(patch, piece) {
                    pieces.extend([second, first]);
                }
                checkpoint().await;
            }
        }
        splitter
    }

    /// Adds the piece to the plan, or returns its halves if it needs more than one pattern.
    fn plan_or_halve(&mut self, patch: usize, (corners, edges): Piece) -> Option<[Piece; 2]> {
        let control = &self.recipe.control;
        let length = |&side: &usize| {
            let step = corners[(side + 1) % 3].as_vec3() - corners[side].as_vec3();
            let positions =
                [0, 1, 2].map(|corner| control.wedge(&control.patches[patch], corner).position);
            ((positions[1] - positions[0]) * step.y + (positions[2] - positions[0]) * step.z)
                .length_squared()
        };
        let longest = (0..3)
            .filter(|&side| edges[side].splits)
            .max_by(|a, b| length(a).total_cmp(&length(b)));
        let Some(side) = longest else {
            let level = |segments: f32| segments.ceil().clamp(1.0, MAX_LEVEL);
            let mut inner = level(inner_segments(edges.map(|edge| edge.inner)));
            // OpenGL numbers an outer level by the corner that it faces.
            let [ab, bc, ca] = edges.map(|edge| level(edge.outer));
            // A grid has interior vertices from level 3 on, and can do without them only so far.
            let finest = ab.max(bc).max(ca);
            if self.plan.is_grid && (finest > 2.0 || inner > finest) {
                inner = inner.max(3.0);
            }
            self.plan
                .push(patch, corners, [bc, ca, ab, 1.0, inner, 1.0]);
            return None;
        };

        let [a, b, c] = [0, 1, 2].map(|steps| corners[(side + steps) % 3]);
        let middle = (a + b) / 2;
        let cut = self.edge(patch, middle, c);
        let (first_half, second_half) = (self.edge(patch, a, middle), self.edge(patch, middle, b));
        Some([
            ([a, middle, c], [first_half, cut, edges[(side + 2) % 3]]),
            ([middle, b, c], [second_half, edges[(side + 1) % 3], cut]),
        ])
    }

    fn edge(&mut self, patch: usize, a: UVec3, b: UVec3) -> Demand {
        let control = &*self.recipe.control;
        let mut demand = Demand::default();
        let mut ask = |splitter: &mut Self, asker: usize, ends: [UVec3; 2], bend: Bend| {
            let need = splitter.need(asker, ends, bend);
            demand.outer = demand.outer.max(need.segments);
            demand.splits |= need.is_adaptive && need.segments > MAX_LEAF_SEGMENTS;
            if asker == patch {
                demand.inner = demand.inner.max(need);
            }
        };

        let Some(side) = (0..3).find(|&side| a[(side + 2) % 3] == 0 && b[(side + 2) % 3] == 0)
        else {
            ask(self, patch, in_order(a, b), control.bends[patch]);
            demand.splits &= has_exact_middle(a, b);
            return demand;
        };
        let sides = control.sides_around(patch * 3 + side);
        let is_seam = sides
            .clone()
            .any(|(other, _)| !control.own_patches.contains(&(other / 3)));
        for (other, is_reversed) in sides {
            let [a, b] = [a, b].map(|point| {
                let along = point[(side + usize::from(!is_reversed)) % 3];
                WHOLE_PATCH[other % 3] / WHOLE * (WHOLE - along)
                    + WHOLE_PATCH[(other + 1) % 3] / WHOLE * along
            });
            let bend = if is_seam {
                control.seam_bend(other)
            } else {
                control.bends[other / 3]
            };
            ask(self, other / 3, in_order(a, b), bend);
        }
        if is_seam {
            demand.inner = demand
                .inner
                .max(self.need(patch, [a, b], control.bends[patch]));
        }
        demand.splits &= has_exact_middle(a, b);
        demand
    }

    fn need(&mut self, patch: usize, ends: [UVec3; 2], bend: Bend) -> Need {
        let Recipe {
            control,
            members,
            scale,
        } = self.recipe;
        let patch = &control.patches[patch];
        let member = &members[patch.member as usize];
        let ends = ends.map(|point| point.as_vec3() / WHOLE as f32);
        let span = (ends[0] - ends[1]).abs().max_element();
        let (uniform, eyes) = match &member.density {
            Density::Level(level) => {
                return Need {
                    segments: level * span,
                    ..default()
                };
            }
            Density::Tolerance { uniform, eyes } => (uniform, eyes),
        };

        // From here on, lengths are metres.
        let turn = bend.turn * span;
        let mut second_derivative = bend.of(member.shape) * span * span * scale.max_element();
        let relief = member.relief.as_ref().map(|relief| {
            second_derivative += relief.reach() * turn * turn;
            (
                relief,
                relief.stretch(control.uv(patch, ends[0]), control.uv(patch, ends[1])),
            )
        });

        let mut tolerance = uniform * scale.max_element();
        if !eyes.is_empty() {
            let [start, end] = ends.map(|weights| {
                let base = control.base(patch, member.shape, weights);
                let height = member
                    .relief
                    .as_ref()
                    .map_or(0.0, |relief| relief.height_at(base.uv));
                base.displaced(height, *scale) * *scale
            });
            let sag = relief
                .as_ref()
                .map_or(0.0, |(relief, stretch)| stretch.sag() * relief.height.abs());
            let radius = 0.5 * start.distance(end) + second_derivative / 8.0 + sag;
            for eye in eyes {
                let position = eye.position * *scale;
                self.clearance = self.clearance.min(position.distance(start));
                let distance = position.distance(start.midpoint(end)) - radius - eye.slack;
                tolerance = tolerance.min(eye.tolerance_per_metre * distance.max(eye.near));
            }
        }

        // A chord of a curve with second derivative M strays from it by M / 8 at most. Each cause of
        // error falls with the square of the segments, so their squares add.
        let mut squared = STITCH * second_derivative / (8.0 * tolerance);
        let (mut rough, mut texels) = (0.0, 0.0);
        if let Some((relief, stretch)) = relief {
            (rough, texels) = (
                stretch.segments(tolerance / relief.height.abs()).powi(2),
                stretch.length(),
            );
            // Heights that change while the direction turns push the surface sideways.
            let (range, steepest) = relief.range_and_steepest();
            let twist = turn / (4.0 * tolerance);
            squared += (range * twist)
                .powi(2)
                .min(steepest * stretch.length() * twist);
        }
        Need {
            segments: (INSIDE * (squared + rough)).sqrt(),
            rough,
            texels,
            is_adaptive: true,
        }
    }
}

fn in_order(a: UVec3, b: UVec3) -> [UVec3; 2] {
    if a.to_array() <= b.to_array() {
        [a, b]
    } else {
        [b, a]
    }
}

fn has_exact_middle(a: UVec3, b: UVec3) -> bool {
    (a + b) % 2 == UVec3::ZERO
}
