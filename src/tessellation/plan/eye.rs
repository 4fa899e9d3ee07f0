//! Where a camera is, as far as detail is concerned: precisely for what is near, and roughly for what is far.
//!
//! An eye has an *anchor* for each size of ring round it, which follows the camera only when that is about
//! to leave its slack. A point takes its distance from the roughest anchor that it is far enough from. So
//! a step changes the detail in the nearest rings alone, and all tiles agree without knowing each other.

use std::sync::Arc;

use bevy::{camera::visibility::RenderLayers, math::bounding::Aabb3d, prelude::*};

const RINGS: usize = 24;
/// In metres. Each further ring has twice the slack.
const LEAST_SLACK: f32 = 1.0 / 32.0;
/// A ring starts this many slacks from its anchor. More would save triangles, and make them again more often.
const INNER_RADIUS: f32 = 6.0;
/// An anchor moves when the camera has used this much of its slack. The rest covers the time that planning takes.
const TRIGGER: f32 = 0.75;
/// The anchor is then put this much of its slack ahead of the camera, so that it lasts twice as long.
const LOOK_AHEAD: f32 = 0.65;

#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Viewer {
    pub camera: Entity,
    pub position: Vec3,
    /// In metres; at a distance of one metre if the view has perspective.
    pub pixel_size: f32,
    /// The distance of the near plane, if the view has perspective.
    pub near: Option<f32>,
    pub layers: RenderLayers,
}

#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Eye {
    pub camera: Entity,
    pixel_size: f32,
    near: f32,
    anchors: [Vec3A; RINGS],
}

impl Viewer {
    /// Whether it differs only by a move of at most `leeway`.
    pub fn is_like(&self, other: &Self, leeway: f32) -> bool {
        self.position.distance(other.position) <= leeway
            && (self.camera, self.pixel_size, self.near, &self.layers)
                == (other.camera, other.pixel_size, other.near, &other.layers)
    }
}

#[inline]
fn slack(ring: usize) -> f32 {
    LEAST_SLACK * (1 << ring) as f32
}

impl Eye {
    /// The eye for a viewer at `position`. It is the one from `old` again if that is still good.
    pub fn follow(old: &[Arc<Self>], viewer: &Viewer, position: Vec3) -> Option<Arc<Self>> {
        let (position, near) = (Vec3A::from(position), viewer.near?);
        let mut eye = Self {
            camera: viewer.camera,
            pixel_size: viewer.pixel_size,
            near,
            anchors: [position; RINGS],
        };
        let Some(old) = old.iter().find(|old| old.camera == viewer.camera) else {
            return Some(Arc::new(eye));
        };
        // A slow zoom plans everything again in steps, and not in every frame.
        eye.pixel_size = match viewer.pixel_size / old.pixel_size {
            1.0..1.2 => old.pixel_size,
            0.9..1.0 => 0.9 * viewer.pixel_size,
            _ => viewer.pixel_size,
        };
        for (ring, anchor) in eye.anchors.iter_mut().enumerate() {
            let moved = position - old.anchors[ring];
            match moved.length() / slack(ring) {
                ..=TRIGGER => *anchor = old.anchors[ring],
                ..=2.0 => *anchor += moved.normalize() * LOOK_AHEAD * slack(ring),
                _ => {}
            }
        }
        Some(if eye == **old {
            old.clone()
        } else {
            Arc::new(eye)
        })
    }

    /// The least size that a pixel can have within `radius` of a point, in metres.
    #[inline]
    pub fn pixel_size(&self, point: Vec3A, radius: f32) -> f32 {
        // Every anchor is within its slack of the finest one, so no larger ring can reach the point.
        let most_slacks =
            point.distance(self.anchors[0]) * (1.0 / ((INNER_RADIUS - 1.0) * LEAST_SLACK));
        let mut ring = ((most_slacks as u32).max(1).ilog2() as usize + 1).min(RINGS - 1);
        loop {
            let distance = point.distance(self.anchors[ring]);
            if ring == 0 || distance >= INNER_RADIUS * slack(ring) {
                return self.pixel_size * (distance - slack(ring) - radius).max(self.near);
            }
            ring -= 1;
        }
    }

    pub fn distance(&self, bounds: &Aabb3d) -> f32 {
        bounds
            .closest_point(self.anchors[0])
            .distance(self.anchors[0])
    }

    /// Whether two eyes give the same size for every point within `bounds`.
    pub fn agrees(&self, other: &Self, bounds: &Aabb3d) -> bool {
        if (self.pixel_size, self.near) != (other.pixel_size, other.near) {
            return false;
        }
        for ring in (1..RINGS).rev() {
            let (ours, theirs, radius) = (
                self.anchors[ring],
                other.anchors[ring],
                INNER_RADIUS * slack(ring),
            );
            let surrounds = |anchor: Vec3A| {
                (bounds.min - anchor)
                    .abs()
                    .max((bounds.max - anchor).abs())
                    .length()
                    < radius
            };
            if ours == theirs && bounds.closest_point(ours).distance(ours) > radius {
                return true;
            } else if ours != theirs && !(surrounds(ours) && surrounds(theirs)) {
                return false;
            }
        }
        self.anchors[0] == other.anchors[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_any_walk_the_size_is_safe_and_near_the_truth_and_changes_only_where_the_eyes_disagree() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut offset = |octaves: f32| {
            (vec3(random.f32(), random.f32(), random.f32()) - 0.5)
                * (octaves * random.f32() - 4.0).exp2()
        };
        let mut viewer = Viewer {
            camera: Entity::PLACEHOLDER,
            position: Vec3::ZERO,
            pixel_size: 1.0,
            near: Some(0.01),
            layers: default(),
        };
        let (mut eye, mut agreements) = (Eye::follow(&[], &viewer, Vec3::ZERO).unwrap(), 0);
        for _ in 0..20_000 {
            viewer.position += offset(10.0);
            let old = eye.clone();
            eye = Eye::follow(&[eye], &viewer, viewer.position).unwrap();
            let point = viewer.position + offset(16.0);
            let (size, truth) = (
                eye.pixel_size(point.into(), 0.0),
                point.distance(viewer.position),
            );
            assert!(
                size <= truth.max(0.01) && (size > 0.65 * truth || truth < 0.3),
                "{size} for {truth}"
            );
            if eye.agrees(
                &old,
                &Aabb3d::new(point + 0.05 * truth, Vec3::splat(0.1 * truth)),
            ) {
                assert_eq!(size, old.pixel_size(point.into(), 0.0));
                agreements += 1;
            }
        }
        assert!(agreements > 5000, "{agreements}");
    }
}
