//! Where a camera is and what it looks at, as far as detail is concerned.
//!
//! An eye has an *anchor* for each size of ring round it, which follows the camera only when that is about
//! to leave its slack. A point takes its distance from the roughest anchor that it is far enough from. So
//! a step changes the detail in the nearest rings alone, and all tiles agree without knowing each other.
//! The view has a slack too. Beyond it, the size that a pixel is taken to have grows.

use std::sync::Arc;

use bevy::{
    camera::visibility::RenderLayers,
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

const RINGS: usize = 24;
/// The slack of the first ring, in metres. Each further ring has twice as much.
const LEAST_SLACK: f32 = 1.0 / 64.0;
/// A ring starts this many slacks from its anchor. More would save triangles, and make them again more often.
const INNER_RADIUS: f32 = 8.0;
/// An anchor that moves is put this much of its slack ahead of the camera, so that it lasts twice as long.
const LOOK_AHEAD: f32 = 0.85;
/// The radians that an ordinary camera turns before its view follows.
const TURN_SLACK: f32 = 0.1;
/// The share of its height that an orthographic view moves before its anchor follows.
const PAN_SLACK: f32 = 0.1;
/// Over this many radians outside the view, a pixel grows to the size that it has aside.
const RAMP: f32 = 0.2;
/// A pixel in the middle of an ordinary view is this many times as large as one in its corner.
const CORNER_TO_MIDDLE: f32 = 1.68;
/// Aside, ground may be off by this many pixels of an ordinary lens. That is a few texels of a shadow map.
pub(super) const ASIDE: f32 = 6.0;

#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Viewer {
    pub camera: Entity,
    pub position: Vec3,
    pub lens: Lens,
    /// The camera's view, and then any from where shadows fall into it. Each takes an offset from `position` to
    /// its distances outside the four sides.
    pub views: Vec<Mat4>,
    pub layers: RenderLayers,
}

/// Sizes are in metres, and at a distance of one metre if there is perspective.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tessellation) struct Lens {
    /// The least size of a pixel, which is that in a corner.
    pub pixel_size: f32,
    /// The same with Bevy's default perspective, or with the camera's own if that is wider.
    pub ordinary_pixel_size: f32,
    pub view_height: f32,
    /// The distance of the near plane, if there is perspective.
    pub near: Option<f32>,
}

#[derive(Clone)]
pub(super) struct Eye {
    pub camera: Entity,
    pub lens: Lens,
    /// A narrow lens needs less slack in proportion. This is 1 for an ordinary one.
    zoom: f32,
    anchors: [Vec3A; RINGS],
    views: Vec<Mat4>,
}

/// All points within `radius` of the line from `center - half` to `center + half`.
#[derive(Clone, Copy, Default)]
pub(super) struct Capsule {
    pub center: Vec3A,
    pub half: Vec3A,
    pub radius: f32,
    /// The normal of a flat face in it that cannot be seen from behind, or else zero.
    pub normal: Vec3A,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PixelSize {
    pub metres: f32,
    /// The size that the shortest edges are counted in. It is less for a narrow lens, whose pixels are all alike.
    pub for_edges: f32,
}

impl PixelSize {
    /// Returns the size for a view whose pixels are all alike.
    pub fn even(metres: f32) -> Self {
        Self {
            metres,
            for_edges: metres / CORNER_TO_MIDDLE,
        }
    }

    #[inline]
    pub fn times(self, factor: f32) -> Self {
        Self {
            metres: factor * self.metres,
            for_edges: factor * self.for_edges,
        }
    }
}

impl Capsule {
    #[inline]
    pub fn bounds(&self) -> Aabb3d {
        let extent = self.half.abs() + self.radius;
        Aabb3d {
            min: self.center - extent,
            max: self.center + extent,
        }
    }

    /// Returns the distance of its line.
    #[inline]
    fn distance(&self, point: Vec3A) -> f32 {
        let offset = point - self.center;
        let along = offset.dot(self.half) / (self.half.length_squared() + 1e-30);
        (offset - self.half * along.clamp(-1.0, 1.0)).length()
    }
}

impl Viewer {
    /// Returns it as it would be if it were moved without being scaled.
    pub fn moved(&self, transform: &Affine3A) -> Self {
        let turn_back = Mat4::from_mat3a(transform.matrix3.transpose());
        Self {
            position: transform.transform_point3(self.position),
            views: self.views.iter().map(|&view| view * turn_back).collect(),
            ..self.clone()
        }
    }
}

#[inline]
fn slack(ring: usize) -> f32 {
    LEAST_SLACK * (1 << ring) as f32
}

impl Eye {
    /// Returns the eye for a viewer. It is the one from `old` again if that is still good.
    pub fn follow(old: &[Arc<Self>], viewer: &Viewer) -> Arc<Self> {
        let position = Vec3A::from(viewer.position);
        let mut eye = Self {
            camera: viewer.camera,
            lens: viewer.lens,
            zoom: (viewer.lens.ordinary_pixel_size / viewer.lens.pixel_size).clamp(1.0, 1e3),
            anchors: [position; RINGS],
            views: viewer.views.clone(),
        };
        let is_same =
            |old: &&Arc<Self>| (old.camera, old.lens.near) == (viewer.camera, viewer.lens.near);
        let Some(old) = old.iter().find(is_same) else {
            return Arc::new(eye);
        };
        // A slow zoom plans everything again in steps, and not in every frame.
        match viewer.lens.pixel_size / old.lens.pixel_size {
            1.0..1.2 => (eye.lens, eye.zoom) = (old.lens, old.zoom),
            0.9..1.0 => eye.lens.pixel_size *= 0.9,
            _ => {}
        }
        let is_still_good = match eye.lens.near {
            Some(_) => eye.follow_in_perspective(old),
            None => old.holds_parallel_view(position, &eye.views[0]),
        };
        match is_still_good && eye.lens == old.lens {
            true => old.clone(),
            false => Arc::new(eye),
        }
    }

    /// Takes over the anchors and views that are still within their slack. Returns whether all are.
    fn follow_in_perspective(&mut self, old: &Self) -> bool {
        for (ring, (anchor, &old)) in self.anchors.iter_mut().zip(&old.anchors).enumerate() {
            let moved = *anchor - old;
            match moved.length() / slack(ring) {
                ..=1.0 => *anchor = old,
                ..=2.0 => *anchor += moved.normalize() * LOOK_AHEAD * slack(ring),
                _ => {}
            }
        }
        for (view, old) in self.views.iter_mut().zip(&old.views) {
            let turns = (*view - *old).transpose();
            if (0..4).all(|side| turns.col(side).length() <= TURN_SLACK / self.zoom) {
                *view = *old;
            }
        }
        (self.anchors, &self.views) == (old.anchors, &old.views)
    }

    fn holds_parallel_view(&self, position: Vec3A, view: &Mat4) -> bool {
        let old = &self.views[0];
        let shifts = *old * (position - self.anchors[0]).extend(1.0) - view.w_axis;
        (0..3).all(|axis| old.col(axis).abs_diff_eq(view.col(axis), 1e-6))
            && shifts.abs().max_element() <= PAN_SLACK * self.lens.view_height
    }

    /// Returns the ring that decides about points at this distance from the first anchor, or a larger one.
    #[inline]
    fn ring_beyond(&self, distance: f32) -> usize {
        // Every anchor is within its slack of the camera.
        let most_slacks =
            (distance + LEAST_SLACK) / ((INNER_RADIUS * self.zoom - 1.0) * LEAST_SLACK);
        ((most_slacks as u32).max(1).ilog2() as usize).min(RINGS - 1)
    }

    /// Returns the least size in metres that a pixel has within a capsule, if that may move by `reach` metres.
    /// Well outside the view, it is `aside` pixels of an ordinary lens.
    #[inline]
    pub fn pixel_size(&self, capsule: &Capsule, reach: f32, aside: f32) -> PixelSize {
        let Lens {
            pixel_size,
            ordinary_pixel_size,
            near,
            view_height,
        } = self.lens;
        let outside = |anchor: Vec3A| {
            let mut least = f32::MAX;
            for view in &self.views {
                let sides = *view * (capsule.center - anchor).extend(1.0)
                    - (*view * capsule.half.extend(0.0)).abs();
                least = least.min(sides.max_element());
            }
            least - capsule.radius - reach
        };
        let Some(near) = near else {
            let outside = outside(self.anchors[0]) - PAN_SLACK * view_height;
            return PixelSize::even(pixel_size + ASIDE * ordinary_pixel_size * outside.max(0.0));
        };
        let mut ring = self.ring_beyond(capsule.distance(self.anchors[0]));
        let mut distance = capsule.distance(self.anchors[ring]);
        while ring > 0 && distance < INNER_RADIUS * self.zoom * slack(ring) {
            ring -= 1;
            distance = capsule.distance(self.anchors[ring]);
        }
        let farthest = distance + capsule.radius + 2.0 * capsule.half.length();
        let angle = (outside(self.anchors[ring]) - slack(ring)) / (farthest + 1e-20)
            - TURN_SLACK / self.zoom;
        let behind = capsule.normal.dot(capsule.center - self.anchors[ring])
            - capsule.half.length()
            - slack(ring)
            - reach;
        let angle = angle.max(behind / (farthest + 1e-20));
        let size = pixel_size
            + (aside * ordinary_pixel_size - pixel_size) * (angle / RAMP).clamp(0.0, 1.0);
        let metres = size * (distance - slack(ring) - capsule.radius).max(near.max(reach));
        PixelSize {
            metres,
            for_edges: metres * (1.0 + view_height * view_height).min(CORNER_TO_MIDDLE)
                / CORNER_TO_MIDDLE,
        }
    }

    /// Returns at most the size that [`Self::pixel_size`] gives for any capsule within `bounds`.
    pub fn least_pixel_size(&self, bounds: &Aabb3d) -> f32 {
        let distance = bounds
            .closest_point(self.anchors[0])
            .distance(self.anchors[0]);
        // A ring's anchor can be two slacks further off than the camera is, and so can the part that it is given for.
        let metres = |near: f32| {
            ((1.0 - 2.0 / (INNER_RADIUS - 1.0)) * distance - 3.0 * LEAST_SLACK).max(near)
        };
        self.lens.pixel_size * self.lens.near.map_or(1.0, metres)
    }

    /// Returns the height of its view in metres, where the middle of a box is.
    pub fn view_height_at(&self, bounds: &Aabb3d) -> f32 {
        let distance = self
            .lens
            .near
            .map(|_| bounds.center().distance(self.anchors[0]));
        self.lens.view_height * distance.unwrap_or(1.0)
    }

    /// Whether two eyes give the same size for every capsule within `bounds`.
    pub fn agrees(&self, other: &Self, bounds: &Aabb3d, reach: f32) -> bool {
        let side = |eye: &Self| eye.side_of(bounds, reach);
        let have_same_views = self.views == other.views
            && (self.lens.near.is_some() || self.anchors[0] == other.anchors[0]);
        self.lens == other.lens
            && (self.lens.near.is_none() || self.has_same_anchors(other, bounds))
            && (have_same_views
                || side(self).is_some_and(|is_inside| side(other) == Some(is_inside)))
    }

    fn has_same_anchors(&self, other: &Self, bounds: &Aabb3d) -> bool {
        let farthest = |anchor: Vec3A| {
            (bounds.min - anchor)
                .abs()
                .max((bounds.max - anchor).abs())
                .length()
        };
        let first = self.ring_beyond(farthest(self.anchors[0]).max(farthest(other.anchors[0])));
        for ring in (1..=first).rev() {
            let (ours, theirs, radius) = (
                self.anchors[ring],
                other.anchors[ring],
                INNER_RADIUS * self.zoom * slack(ring),
            );
            if ours == theirs && bounds.closest_point(ours).distance(ours) > radius {
                return true;
            } else if ours != theirs && farthest(ours).max(farthest(theirs)) >= radius {
                return false;
            }
        }
        self.anchors[0] == other.anchors[0]
    }

    /// Returns true if all of a box has the detail of the view, and false if all of it has the detail aside.
    fn side_of(&self, bounds: &Aabb3d, reach: f32) -> Option<bool> {
        let (offset, half_size) = (bounds.center() - self.anchors[0], bounds.half_size());
        let (mut least, mut most) = (f32::MAX, f32::MAX);
        for view in &self.views {
            let (middle, spread) = (
                *view * offset.extend(1.0),
                view.abs() * half_size.extend(0.0),
            );
            least = least.min((middle - spread).max_element());
            most = most.min((middle + spread).max_element());
        }
        if self.lens.near.is_none() {
            return (most <= 0.5 * PAN_SLACK * self.lens.view_height).then_some(true);
        }
        let nearest = bounds
            .closest_point(self.anchors[0])
            .distance(self.anchors[0]);
        let slack = (offset.length() + half_size.length()) / (INNER_RADIUS * self.zoom - 1.0)
            + 2.0 * LEAST_SLACK;
        let farthest = offset.length() + 3.0 * half_size.length() + slack;
        let is_aside = least - 2.0 * slack - reach > (TURN_SLACK / self.zoom + RAMP) * farthest;
        let is_inside = most + 2.0 * LEAST_SLACK < 0.8 * TURN_SLACK / self.zoom * nearest;
        (is_inside || is_aside).then_some(is_inside)
    }
}

#[cfg(test)]
mod tests {
    use bevy::camera::CameraProjection;

    use super::*;
    use crate::tessellation::viewers::viewer;

    #[test]
    fn on_any_walk_the_size_is_safe_and_near_the_truth_and_changes_only_where_the_eyes_disagree() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut offset = |octaves: f32| {
            (vec3(random.f32(), random.f32(), random.f32()) - 0.5)
                * (octaves * random.f32() - 4.0).exp2()
        };
        for fov in [0.8, 0.1] {
            let clip_from_view = PerspectiveProjection {
                fov,
                near: 0.01,
                ..default()
            }
            .get_clip_from_view();
            let (mut place, mut eyes, mut counts) = (Transform::IDENTITY, Vec::new(), [0; 3]);
            for _ in 0..50_000 {
                place.translation += offset(8.0);
                place.rotation = (Quat::from_scaled_axis(offset(3.0)) * place.rotation).normalize();
                let viewer = viewer(
                    Entity::PLACEHOLDER,
                    &place.into(),
                    clip_from_view,
                    100.0,
                    &[],
                )
                .unwrap();
                let (old, eye) = (eyes.first().cloned(), Eye::follow(&eyes, &viewer));
                let seen = offset(16.0) * vec3(fov, fov, 1.0);
                let truth = seen.length();
                let capsule = Capsule {
                    center: (place * seen).into(),
                    half: (0.2 * truth * offset(0.0)).into(),
                    ..default()
                };
                let sizes @ PixelSize { metres: size, .. } = eye.pixel_size(&capsule, 0.0, ASIDE);
                if seen.z < 0.0
                    && clip_from_view.project_point3(seen).xy().abs().max_element() < 1.0
                {
                    let size = size / viewer.lens.pixel_size;
                    assert!(
                        size <= 1.001 * truth.max(0.01) && (size > 0.7 * truth || truth < 0.3),
                        "{size} for {truth}"
                    );
                    counts[0] += 1;
                }
                counts[1] += usize::from(size > 2.0 * truth * viewer.lens.pixel_size);
                let bounds = capsule.bounds().grow(Vec3A::splat(0.05 * truth));
                assert!(eye.least_pixel_size(&bounds) <= size);
                if let Some(old) = old.filter(|old| eye.agrees(old, &bounds, 0.0)) {
                    assert_eq!(sizes, old.pixel_size(&capsule, 0.0, ASIDE));
                    counts[2] += 1;
                }
                eyes = vec![eye];
            }
            assert!(counts.iter().all(|&count| count > 1000), "{counts:?}");
        }
    }
}
