//! What drifts in the fog: its patches, and the textures of regions.

use std::f64::consts::TAU;

use bevy::{
    ecs::entity::EntityHashMap, math::DVec3, prelude::*, render::render_resource::ShaderType,
};

use super::{FogLighting, FogRegion, FogTexture, anchor::Anchor};
use crate::common::{ShadecraftSystems, checked::repaired};

/// The camera's own fog has noise for this many patches. `density.wgsl` has the same.
pub(super) const NOISE_REACH: f32 = 12.0;

/// `Noise` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Noise {
    drift: Vec3,
    frequency: f32,
    amount: f32,
}

impl Noise {
    /// `size` and `drift` are in metres, and the drift is along the anchor's axes.
    pub fn new(amount: f32, size: f32, drift: DVec3, anchor: &Anchor) -> Self {
        // A patch is half a period, and the noise repeats after whole turns along each axis.
        let frequency = std::f32::consts::PI / size;
        let drift = drift + anchor.rotation.as_dquat().inverse() * anchor.position;
        Self {
            drift: (drift * f64::from(frequency) % (20.0 * TAU)).as_vec3(),
            frequency,
            amount,
        }
    }

    /// Returns what the density at a point is multiplied by, as `billows` in `density.wgsl` does.
    pub fn at(&self, point: Vec3, anchor: &Anchor) -> f32 {
        let at = anchor.rotation.inverse() * point * self.frequency - self.drift;
        let bend = at.yzx() * vec3(1.3, 0.7, 1.1) + at.zxy() * vec3(0.45, 1.7, 0.6);
        let bent = at + 0.9 * bend.map(f32::sin);
        1.0 + self.amount * (bent.map(f32::sin).dot(bent.yzx().map(f32::cos))).clamp(-1.0, 1.0)
    }
}

/// How far each entity's noise or texture has moved. The way is summed, so that a gust makes nothing jump.
#[derive(Resource, Default)]
pub(super) struct Drifts {
    pub cameras: Drift,
    pub regions: Drift,
    pub textures: Drift,
    /// The time up to which they have moved.
    seconds: f64,
}

#[derive(Default)]
pub(super) struct Drift(EntityHashMap<DVec3>);

impl Drift {
    pub fn of(&self, entity: Entity) -> DVec3 {
        self.0.get(&entity).copied().unwrap_or_default()
    }

    /// Forgets the entities that have no velocity here.
    fn advance(&mut self, velocities: impl Iterator<Item = (Entity, Vec3)>, seconds: f64) {
        let moved = |(entity, velocity): (Entity, Vec3)| {
            let way = self
                .0
                .get(&entity)
                .map(|way| way + velocity.as_dvec3() * seconds);
            (entity, way.unwrap_or_default())
        };
        self.0 = velocities.map(moved).collect();
    }
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Drifts>().add_systems(
        PostUpdate,
        (blow.run_if(any_with_component::<FogLighting>)).in_set(ShadecraftSystems::Check),
    );
}

fn blow(
    mut drifts: ResMut<Drifts>,
    time: Res<Time>,
    cameras: Query<(Entity, &FogLighting)>,
    (regions, textures): (Query<(Entity, &FogRegion)>, Query<(Entity, &FogTexture)>),
) {
    let seconds =
        time.elapsed_secs_f64() - std::mem::replace(&mut drifts.seconds, time.elapsed_secs_f64());
    let cameras = cameras
        .iter()
        .map(|(entity, fog)| (entity, repaired(fog).wind));
    let regions = regions
        .iter()
        .map(|(entity, region)| (entity, repaired(region).wind));
    let textures = textures
        .iter()
        .map(|(entity, texture)| (entity, repaired(texture).scroll));
    drifts.cameras.advance(cameras, seconds);
    drifts.regions.advance(regions, seconds);
    drifts.textures.advance(textures, seconds);
}
