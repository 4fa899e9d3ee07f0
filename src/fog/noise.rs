//! What drifts in the fog: its patches, and the textures of regions.

use std::f64::consts::TAU;

use bevy::{
    ecs::entity::EntityHashMap, math::DVec3, prelude::*, render::render_resource::ShaderType,
};

/// `Noise` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Noise {
    drift: Vec3,
    frequency: f32,
    amount: f32,
}

impl Noise {
    /// `size` and `drift` are in metres.
    pub fn new(amount: f32, size: f32, drift: DVec3) -> Self {
        // A patch is half a period, and the noise repeats after whole turns along each axis.
        let frequency = std::f32::consts::PI / size;
        Self {
            drift: (drift * f64::from(frequency) % (20.0 * TAU)).as_vec3(),
            frequency,
            amount,
        }
    }
}

/// How far something has drifted, for each entity. It is summed, so that a gust makes nothing jump.
#[derive(Default)]
pub(super) struct Drifts {
    before: EntityHashMap<DVec3>,
    now: EntityHashMap<DVec3>,
    seconds: f64,
    step: f64,
}

impl Drifts {
    /// Forgets the entities that the last frame did not advance.
    pub fn begin_frame(&mut self, time: &Time) {
        std::mem::swap(&mut self.before, &mut self.now);
        self.now.clear();
        self.step =
            time.elapsed_secs_f64() - std::mem::replace(&mut self.seconds, time.elapsed_secs_f64());
    }

    pub fn advance(&mut self, entity: Entity, velocity: Vec3) -> DVec3 {
        let drift = (self.before.get(&entity))
            .map_or(DVec3::ZERO, |drift| drift + velocity.as_dvec3() * self.step);
        self.now.insert(entity, drift);
        drift
    }
}
