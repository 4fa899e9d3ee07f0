//! Chooses the entity that a camera's fog is measured from.

use bevy::{
    camera::visibility::RenderLayers, ecs::system::SystemParam, math::FloatOrd, prelude::*,
};

use super::{FogLighting, FogOrigin};

/// Under a `FogOrigin`, noise begins this many patches in front of that.
const NOISE_BEFORE_ORIGIN: f32 = 6.0;

/// Returns how far from the eye the noise of its own fog begins, in metres.
pub(super) fn noise_start(origin: Option<Vec3>, eye: Vec3, fog: &FogLighting) -> f32 {
    origin.map_or(0.0, |origin| {
        (origin.distance(eye) - NOISE_BEFORE_ORIGIN * fog.noise_size).max(0.0)
    })
}

#[derive(SystemParam)]
pub(super) struct Origins<'w, 's>(
    Query<'w, 's, (&'static GlobalTransform, Option<&'static RenderLayers>), With<FogOrigin>>,
);

impl Origins<'_, '_> {
    pub fn of(&self, camera: &GlobalTransform, layers: &RenderLayers) -> Option<Vec3> {
        let off_axis = |origin: &Vec3| {
            FloatOrd(
                (origin - camera.translation())
                    .cross(*camera.forward())
                    .length_squared(),
            )
        };
        (self.0.iter())
            .filter(|(_, own)| layers.intersects(own.unwrap_or_default()))
            .map(|(origin, _)| origin.translation())
            .filter(|origin| origin.abs().cmplt(Vec3::splat(1e9)).all())
            .min_by_key(off_axis)
    }
}
