//! Chooses the entity that a camera's fog is measured from.

use bevy::{
    camera::visibility::RenderLayers, ecs::system::SystemParam, math::FloatOrd, prelude::*,
};

use super::FogOrigin;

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
