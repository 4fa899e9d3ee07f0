//! Stands in for the fog with Bevy's `DistanceFog` on a device that is too weak for it, such as WebGL2.

use std::f32::consts::TAU;

use bevy::{
    camera::{Exposure, visibility::RenderLayers},
    prelude::*,
    transform::TransformSystems,
};

use super::{
    FogDebugView, FogGlow, FogLighting, FogShape,
    anchor::Anchors,
    medium::{AMBIENT_GAIN, Medium, extinction},
};
use crate::common::{
    ShadecraftSystems,
    camera::{AutoInserted, hand_over},
    checked::Checked,
    limits::{can_compute, warn_without_compute},
    sky::Surroundings,
    usage::is_in_use,
};

/// Stands for the mean colour of a cube map, which only the GPU can read.
const TYPICAL_SKY: Vec3 = vec3(0.2, 0.26, 0.35);

/// Marks a camera whose `DistanceFog` is ours.
type FallbackFog = AutoInserted<DistanceFog>;

struct Sun {
    /// The sine of its elevation.
    sine: f32,
    /// Its colour times its illuminance and the camera's exposure.
    light: Vec3,
    glow: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.add_systems(
        PostUpdate,
        (follow_fog, take_back)
            .run_if(is_in_use::<FogLighting>.and_then(not(can_compute)))
            .after(ShadecraftSystems::Check)
            .after(TransformSystems::Propagate),
    )
    .add_observer(hand_over::<DistanceFog>);
    warn_without_compute::<With<FogDebugView>>(app, "debug view of the fog");
}

fn follow_fog(
    mut commands: Commands,
    mut cameras: Query<
        (
            NameOrEntity,
            &Checked<FogLighting>,
            (&GlobalTransform, &Exposure, Option<&RenderLayers>),
            (Option<&AmbientLight>, Surroundings),
            Option<&mut DistanceFog>,
        ),
        (
            With<Camera3d>,
            Or<(With<FallbackFog>, Without<DistanceFog>)>,
        ),
    >,
    suns: Query<(
        &DirectionalLight,
        (&GlobalTransform, &InheritedVisibility),
        Option<&Checked<FogGlow>>,
        Option<&RenderLayers>,
    )>,
    (global, anchors): (Res<GlobalAmbientLight>, Anchors),
) {
    for (name, fog, (eye, exposure, layers), (own, surroundings), current) in &mut cameras {
        let anchor = anchors.of(eye.translation(), layers.unwrap_or_default());
        let suns = (suns.iter())
            .filter(|(_, (_, visibility), _, own)| {
                visibility.get()
                    && own
                        .unwrap_or_default()
                        .intersects(layers.unwrap_or_default())
            })
            .map(|(sun, (place, _), glow, _)| Sun {
                sine: place.back().dot(anchor.up_at(eye.translation())),
                light: sun.color.to_linear().to_vec3() * sun.illuminance * exposure.exposure(),
                glow: glow.map_or(1.0, |glow| glow.0),
            });
        let (color, brightness) = own.map_or((global.color, global.brightness), |own| {
            (own.color, own.brightness)
        });
        let ambient = color.to_linear().to_vec3() * brightness;
        let ambient = match surroundings.sky() {
            Some(sky) => ambient + TYPICAL_SKY * sky.brightness,
            None => ambient * AMBIENT_GAIN,
        };
        let nearest = nearest(
            fog,
            anchor.height_at(eye.translation()),
            ambient * exposure.exposure(),
            suns,
        );
        if let Some(mut current) = current {
            *current = nearest;
        } else {
            warn_once!(
                "FogLighting needs compute shaders, which this device lacks, so {name} and any \
                 others get a DistanceFog like it, with no lamps, regions or start_distance. On the web, use WebGPU"
            );
            commands
                .entity(name.entity)
                .try_insert((nearest, FallbackFog::default()));
        }
    }
}

fn take_back(
    mut commands: Commands,
    unneeded: Query<Entity, (With<FallbackFog>, Without<FogLighting>)>,
) {
    for camera in &unneeded {
        let mut camera = commands.entity(camera);
        camera.try_remove::<(FallbackFog, DistanceFog)>();
    }
}

/// `DistanceFog` is the same at every height. It gets the fog's mean density between the eye and the
/// ground, which is exact for the ground itself.
fn nearest(
    fog: &FogLighting,
    eye: f32,
    ambient: Vec3,
    suns: impl Iterator<Item = Sun>,
) -> DistanceFog {
    let medium = Medium::from(fog);
    let ground = match fog.falloff {
        FogShape::Height { base, .. } => base,
        _ => 0.0,
    };
    // From below the ground, the metre beneath the eye counts.
    let ground = ground.min(eye - 1.0);
    let density = medium.mean_density(ground, eye);
    let visibility = extinction(1.0) / density.max(1e-9);
    let falloff = match fog.falloff {
        _ if medium.is_colored() => FogFalloff::Atmospheric {
            extinction: density * medium.extinction(),
            inscattering: density * medium.extinction(),
        },
        FogShape::Linear { .. } => FogFalloff::Linear {
            start: medium.start,
            end: medium.start + visibility,
        },
        FogShape::ExponentialSquared { .. } => FogFalloff::from_visibility_squared(visibility),
        _ => FogFalloff::Exponential { density },
    };

    // What the suns scatter at right angles goes into the colour, and the rest into Bevy's glow.
    let (mut even, mut direct, mut total) = (Vec3::ZERO, Vec3::ZERO, 0.0);
    let height = if medium.is_colored() {
        eye
    } else {
        ground.midpoint(eye)
    };
    let unabsorbed = medium.unabsorbed(height);
    for sun in suns {
        let arriving = (-medium.extinction() * medium.column(height) / sun.sine.max(0.05)).exp();
        let diffused = (unabsorbed - arriving) * sun.sine.max(0.0) / TAU;
        even += sun.light * sun.glow * (arriving * medium.phase(0.0) + diffused);
        direct += sun.light.element_sum() * sun.glow * arriving;
        total += sun.light.element_sum();
    }
    let albedo = fog.albedo.to_linear().to_vec3() * medium.scattered_share();
    let glow = |cosine: f32| (medium.phase(cosine) - medium.phase(0.0)).max(0.0);
    let peak = albedo * glow(1.0) * direct / total.max(1e-20);
    // Bevy's glow is a power of the cosine. It is made to match at 30 degrees from the sun.
    let cosine = 30_f32.to_radians().cos();
    DistanceFog {
        color: LinearRgba::from_vec3(
            (albedo * ambient).lerp(fog.color.to_linear().to_vec3(), fog.color.alpha())
                * unabsorbed
                + albedo * even,
        )
        .into(),
        directional_light_color: LinearRgba::from_vec3(peak).into(),
        directional_light_exponent: (glow(cosine) / glow(1.0)).log(cosine).max(1.0),
        falloff,
    }
}
