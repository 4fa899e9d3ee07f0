mod anchors;
mod beams;
mod daylight;
mod deferred;
mod foreign;
mod indoors;
mod materials;
mod medium;
mod mirrors;
mod query;
mod reference;
mod regions;
mod shafts;
mod steady;
mod water;

use bevy::{camera::Hdr, prelude::*};
use bevy_shadecraft::prelude::*;

use self::reference::Medium;
use crate::stage::*;

const PRESETS: [FogLighting; 4] = [
    FogLighting::LIGHT,
    FogLighting::HAZE,
    FogLighting::MIST,
    FogLighting::THICK,
];
const EYE: Vec3 = vec3(0.0, 1.7, 0.0);
const WALL_DISTANCE: f32 = 30.0;

/// Unlit ground, closed off by a wall that fills the rest of the view.
fn yard(size: UVec2, color: Color) -> Stage {
    let mut stage = Stage::new(size);
    stage.on_camera(Hdr);
    stage.look(EYE, EYE + Vec3::NEG_Z);
    stage.object(
        Plane3d::default()
            .mesh()
            .size(200.0, 200.0)
            .subdivisions(19),
        unlit(color),
        bevy::light::NotShadowCaster,
    );
    stage.object(
        Rectangle::from_length(200.0),
        unlit(color),
        (
            Transform::from_xyz(0.0, 0.0, -WALL_DISTANCE),
            bevy::light::NotShadowCaster,
        ),
    );
    stage
}

fn distance_in_yard(ray: Ray3d) -> f32 {
    let to_ground = ray.intersect_plane(Vec3::ZERO, InfinitePlane3d::new(Vec3::Y));
    (-WALL_DISTANCE / ray.direction.z).min(to_ground.unwrap_or(f32::INFINITY))
}

/// Fog with no colour of its own.
fn black(falloff: FogShape) -> FogLighting {
    FogLighting {
        falloff,
        color: Color::BLACK,
        ..default()
    }
}

fn even(visibility: f32) -> FogShape {
    FogShape::Exponential { visibility }
}

fn layered(visibility: f32) -> FogShape {
    FogShape::Height {
        visibility,
        base: 0.5,
        thickness: 3.0,
    }
}

fn some_pixels(size: UVec2, count: usize) -> Vec<UVec2> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count)
        .map(|_| uvec2(random.u32(..size.x), random.u32(..size.y)))
        .collect()
}

/// The values at the median and at the 95th percentile.
fn percentiles(mut values: Vec<f64>) -> [f64; 2] {
    assert!(values.len() >= 40, "only {} values", values.len());
    values.sort_by(f64::total_cmp);
    [values[values.len() / 2], values[values.len() * 95 / 100]]
}

fn assert_transmittance(stage: &mut Stage, medium: &Medium, tolerance: f64) {
    stage.on_camera(medium.fog);
    let picture = stage.shot();
    for pixel in some_pixels(picture.size, 200) {
        let ray = stage.ray_through(pixel);
        let (drawn, expected) = (
            f64::from(picture.at(pixel.x, pixel.y).x),
            medium.transmittance(ray, distance_in_yard(ray)),
        );
        assert!(
            (drawn - expected).abs() <= tolerance * expected + 1e-4,
            "{drawn} for {expected} at {pixel} in {:?}",
            medium.fog.falloff
        );
    }
}

fn mean(picture: &headless::Picture) -> Vec3 {
    picture.pixels.iter().map(|pixel| pixel.xyz()).sum::<Vec3>() / picture.pixels.len() as f32
}
