//! Tells a game's systems how much the fog hides.

mod regions;

use bevy::{camera::visibility::RenderLayers, ecs::system::SystemParam, prelude::*};

use self::regions::RegionQuery;
use super::{
    FogLighting,
    anchor::{Anchor, Anchors},
    medium::Medium,
    noise::{Drifts, NOISE_REACH, Noise},
    origin::{Origins, noise_start},
};
use crate::common::checked::repaired;

/// The samples of regions and noise between two places at which a line enters or leaves one.
const STEPS: u32 = 48;

/// A system parameter for the share of light that gets through the fog, for an AI's sight or a name plate.
///
/// It has the fog's shape, height, colour, noise and regions. It works on the CPU, and so on a server too.
/// Results are for red, green and blue, which differ only in water. Without fog they are 1.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// fn keep_watch(fog: FogQuery, camera: Single<Entity, With<FogLighting>>) {
///     let (guard, thief) = (vec3(0.0, 1.7, 0.0), vec3(40.0, 1.0, 5.0));
///     if fog.transmittance(*camera, guard, thief).max_element() > 0.05 {
///         info!("Halt!");
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct FogQuery<'w, 's> {
    cameras: Query<
        'w,
        's,
        (
            &'static FogLighting,
            Option<&'static GlobalTransform>,
            Option<&'static RenderLayers>,
        ),
    >,
    regions: RegionQuery<'w, 's>,
    origins: Origins<'w, 's>,
    anchors: Anchors<'w, 's>,
    drifts: Res<'w, Drifts>,
}

impl FogQuery<'_, '_> {
    /// Returns what an eye at `from` sees of the light from `to`, in the fog of `camera`. That can be any entity
    /// with [`FogLighting`].
    pub fn transmittance(&self, camera: Entity, from: Vec3, to: Vec3) -> Vec3 {
        self.along(camera, [from, to], None).unwrap_or(Vec3::ONE)
    }

    /// Returns what a perspective `camera` shows of the light from a point. It follows a [`FogOrigin`](super::FogOrigin).
    pub fn transmittance_to(&self, camera: Entity, point: Vec3) -> Vec3 {
        let seen = || {
            let (_, eye, layers) = self.cameras.get(camera).ok()?;
            let origin = self.origins.of(eye?, layers.unwrap_or_default());
            self.along(camera, [eye?.translation(), point], origin)
        };
        seen().unwrap_or(Vec3::ONE)
    }

    /// `new_ray` in `ray.wgsl` has the same for the GPU. `None` if the line is in no fog.
    fn along(&self, camera: Entity, [eye, end]: [Vec3; 2], origin: Option<Vec3>) -> Option<Vec3> {
        let (fog, _, layers) = self.cameras.get(camera).ok()?;
        let (fog, layers) = (repaired(fog), layers.unwrap_or_default());
        let (medium, anchor) = (Medium::from(&fog), self.anchors.of(eye, layers));
        let (direction, distance) = Dir3::new_and_length(end - eye).ok()?;
        let start = if origin.is_some() {
            0.0
        } else {
            medium.start.min(distance)
        };
        let (ray, length) = (
            Ray3d::new(eye + direction * start, direction),
            distance - start,
        );

        let depth_on_ray = own_depth(&medium, &anchor, [ray.origin, end]);
        let own = origin.map_or(depth_on_ray, |origin| {
            let reach = (origin.distance(end) - medium.start).max(0.0);
            reach * medium.mean_density(anchor.height_at(origin), anchor.height_at(end))
        });
        let thinning = own / depth_on_ray.max(1e-3 * own).max(1e-12);

        let noise = Noise::new(
            fog.noise,
            fog.noise_size,
            self.drifts.cameras.of(camera),
            &anchor,
        );
        let (noise_start, noise_reach) =
            (noise_start(origin, eye, &fog), NOISE_REACH * fog.noise_size);
        let regions = self
            .regions
            .on(ray, length, layers, (&self.drifts, &anchor));
        let mut cuts = Vec::from_iter(regions.iter().flat_map(|region| region.ends));
        if fog.noise > 0.0 {
            cuts.extend([noise_start, noise_start + noise_reach].map(|cut| cut.min(length)));
        }
        cuts.sort_by(f32::total_cmp);

        let change_at = |t: f32| {
            let point = ray.get_point(t);
            let along = (t - noise_start) / noise_reach;
            let fade_in = if noise_start > 0.0 {
                smoothstep(along / 0.2)
            } else {
                1.0
            };
            let mut kept = 1.0.lerp(
                noise.at(point, &anchor),
                fade_in * smoothstep(2.0 - 2.0 * along),
            );
            let mut added = 0.0;
            for region in regions
                .iter()
                .filter(|region| region.ends[0] < t && t < region.ends[1])
            {
                let (density, carved) = region.at(point, &anchor);
                (added, kept) = (added + density, kept * (1.0 - carved));
            }
            added + (kept - 1.0) * thinning * medium.density_at(anchor.height_at(point))
        };
        let changes = cuts.windows(2).flat_map(|ends| {
            let step = (ends[1] - ends[0]) / STEPS as f32;
            (0..STEPS).map(move |at| step * change_at(ends[0] + step * (at as f32 + 0.5)))
        });
        Some(medium.transmittance(own, changes.sum()))
    }
}

/// Returns the optical depth of the camera's own fog. On a planet, the line is halved until it is level enough.
fn own_depth(medium: &Medium, anchor: &Anchor, ends: [Vec3; 2]) -> f32 {
    let [near, far] = ends.map(|end| anchor.height_at(end));
    let length = ends[0].distance(ends[1]);
    let sag = anchor.curvature() * length * length / 8.0;
    let (thickness, top) = medium.layer();
    match sag > 0.005 * thickness
        && near.min(far) - sag < top
        && near.max(far) > top - 10.0 * thickness
    {
        true => {
            let middle = ends[0].midpoint(ends[1]);
            own_depth(medium, anchor, [ends[0], middle])
                + own_depth(medium, anchor, [middle, ends[1]])
        }
        false => length * medium.mean_density(near, far),
    }
}

fn smoothstep(x: f32) -> f32 {
    SmoothStepCurve.sample_clamped(x)
}
