//! The space that a projector reaches.

use bevy::{
    camera::primitives::{Aabb, Frustum},
    math::{Affine3A, bounding::Aabb3d, primitives::ViewFrustum},
    prelude::*,
};

use super::{Lens, Projector};
use crate::common::bounds::in_world;

/// The distance from a perspective lens at which its beam starts, in metres.
const NEAR: f32 = 0.05;

/// A long beam is bounded by up to so many boxes, as one box would hold much more of the world.
const MAX_SLICES: f32 = 16.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct BeamShape {
    pub position: Vec3,
    pub rotation: Quat,
    lens: Lens,
    /// The distance along its axis at which it starts, in metres. It may be negative.
    pub start: f32,
    pub range: f32,
    /// The picture's width over its height.
    pub aspect: f32,
}

impl BeamShape {
    /// Returns `None` if the transform is not finite.
    pub fn new(projector: &Projector, transform: &GlobalTransform, aspect: f32) -> Option<Self> {
        let (_, rotation, position) = transform.to_scale_rotation_translation();
        let rotation = Quat::from_vec4(Vec4::from(rotation).try_normalize()?);
        position.is_finite().then_some(Self {
            position,
            rotation,
            lens: projector.lens,
            start: match projector.lens {
                Lens::Perspective { .. } => NEAR,
                Lens::Orthographic { .. } => -projector.range_behind,
            },
            range: projector.range,
            aspect,
        })
    }

    pub fn world_from_view(&self) -> Affine3A {
        Affine3A::from_rotation_translation(self.rotation, self.position)
    }

    /// The picture's height at the lens, and how it grows with each metre.
    pub fn spread(&self) -> Vec2 {
        match self.lens {
            Lens::Perspective { fov } => vec2(0.0, 2.0 * (fov.to_radians() / 2.0).tan()),
            Lens::Orthographic { height } => vec2(height, 0.0),
        }
    }

    /// Returns the picture's width and height at a distance along the axis, in metres.
    pub fn size_at(&self, distance: f32) -> Vec2 {
        vec2(self.aspect, 1.0) * self.spread().dot(vec2(1.0, distance))
    }

    /// Depth runs from 1 to 0, as everywhere in Bevy.
    pub fn clip_from_view(&self) -> Mat4 {
        let half = self.size_at(0.0) / 2.0;
        match self.lens {
            Lens::Perspective { fov } => {
                Mat4::perspective_rh(fov.to_radians(), self.aspect, self.range, self.start)
            }
            Lens::Orthographic { .. } => {
                Mat4::orthographic_rh(-half.x, half.x, -half.y, half.y, self.range, self.start)
            }
        }
    }

    pub fn frustum(&self) -> Frustum {
        let clip_from_world = self.clip_from_view() * self.world_from_view().inverse();
        Frustum(ViewFrustum::from_clip_from_world(&clip_from_world))
    }

    /// Returns the corners of its frustum in the world, with a perspective's tip at the lens.
    pub fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|at| {
            let [x, y, along] = [1, 2, 4].map(|bit| f32::from(at & bit != 0));
            let distance = self.start.min(0.0).lerp(self.range, along);
            let corner = ((vec2(x, y) - 0.5) * self.size_at(distance)).extend(-distance);
            self.position + self.rotation * corner
        })
    }

    /// Returns its bounds in its own space.
    pub fn bounds(&self) -> Aabb {
        self.bounds_between(self.start, self.range)
    }

    /// Returns boxes in the world that together hold it.
    pub fn slices(self) -> impl Iterator<Item = Aabb3d> {
        let length = self.range - self.start;
        // Perspective beams are narrow near the lens, whatever their width at the end.
        let least = if self.spread().y > 0.0 { 4.0 } else { 1.0 };
        let count = (length / self.size_at(self.range).max_element()).ceil();
        let count = count.clamp(least, MAX_SLICES);
        let border = move |slice: u32| self.start + length * slice as f32 / count;
        let world_from_view = self.world_from_view();
        (0..count as u32).map(move |slice| {
            let own = self.bounds_between(border(slice), border(slice + 1));
            in_world(&own, &world_from_view)
        })
    }

    fn bounds_between(&self, near: f32, far: f32) -> Aabb {
        let half = self.size_at(far) / 2.0;
        Aabb::from_min_max((-half).extend(-far), half.extend(-near))
    }
}
