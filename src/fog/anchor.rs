//! The surface that the fog's heights are measured from. `heights.wgsl` has the same for the GPU.

use bevy::{
    camera::visibility::RenderLayers,
    ecs::system::SystemParam,
    math::{DVec3, FloatOrd},
    prelude::*,
    render::render_resource::ShaderType,
};

use super::FogAnchor;
use crate::common::checked::repaired;

/// A [`FogAnchor`] in its place. The default is flat ground through the world's origin.
#[derive(Clone, Copy, Default)]
pub(super) struct Anchor {
    pub position: DVec3,
    pub rotation: Quat,
    radius: Option<f32>,
}

/// `Datum` in `bindings.wgsl`, which describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Datum {
    foot: Vec3,
    curvature: f32,
    up: Vec3,
    noise_from_world: Mat3,
}

#[derive(SystemParam)]
pub(super) struct Anchors<'w, 's>(
    Query<
        'w,
        's,
        (
            &'static FogAnchor,
            &'static GlobalTransform,
            Option<&'static RenderLayers>,
        ),
    >,
);

impl Anchors<'_, '_> {
    pub fn of(&self, eye: Vec3, layers: &RenderLayers) -> Anchor {
        (self.0.iter())
            .filter(|(.., own)| layers.intersects(own.unwrap_or_default()))
            .map(|(anchor, transform, _)| Anchor {
                position: transform.translation().into(),
                rotation: transform.rotation().normalize(),
                radius: repaired(anchor).planet_radius,
            })
            .filter(|anchor| {
                anchor.position.abs().cmplt(DVec3::splat(1e12)).all() && anchor.rotation.is_finite()
            })
            .min_by_key(|anchor| FloatOrd(anchor.height_at(eye).abs()))
            .unwrap_or_default()
    }
}

impl Anchor {
    pub fn curvature(&self) -> f32 {
        self.radius.map_or(0.0, f32::recip)
    }

    pub fn height_at(&self, point: Vec3) -> f32 {
        let offset = point.as_dvec3() - self.position;
        match self.radius {
            Some(radius) => (offset.length() - f64::from(radius)) as f32,
            None => offset.dot(self.up_at(point).into()) as f32,
        }
    }

    pub fn up_at(&self, point: Vec3) -> Vec3 {
        let outward = self
            .radius
            .and((point.as_dvec3() - self.position).try_normalize());
        outward.map_or(self.rotation * Vec3::Y, DVec3::as_vec3)
    }

    /// Shaders count from the point under the `eye`, where they have the most precision.
    pub fn datum(&self, eye: Vec3) -> Datum {
        let up = self.up_at(eye);
        Datum {
            foot: eye - up * self.height_at(eye),
            curvature: self.curvature(),
            up,
            noise_from_world: Mat3::from_quat(self.rotation.inverse()),
        }
    }
}
