//! The one chunk that has been painted: a road, fields of flowers, and the mouth of a cave.

use bevy::{
    prelude::*,
    render::render_resource::{Face, TextureFormat},
};
use bevy_shadecraft::prelude::*;
use headless::{land::value_noise, textures};

use super::height;

pub const CHUNK: IVec2 = ivec2(5, 7);
const CAVE: Vec2 = vec2(2632.0, 4040.0);
const CAVE_RADIUS: f32 = 15.0;
/// The road ends at the cave, and is this many metres wide.
const ROAD_START: Vec2 = vec2(2900.0, 3600.0);
const ROAD_WIDTH: f32 = 7.0;

fn on_ground(at: Vec2) -> Vec3 {
    vec3(at.x, height(at), at.y)
}

/// Returns about how many metres a point is from the middle of the road.
fn to_road(at: Vec2) -> f32 {
    let (direction, length) = (ROAD_START - CAVE).normalize_and_length();
    let along = (at - CAVE).dot(direction).clamp(0.0, length);
    let (bend, slope) = (
        24.0 * (along / 38.0).sin(),
        24.0 / 38.0 * (along / 38.0).cos(),
    );
    at.distance(CAVE + direction * along + direction.perp() * bend) / slope.hypot(1.0)
}

/// White is untouched land. Less red is road, less green is dry grass, less blue is heather, and no alpha is a hole.
pub fn splat_map() -> Image {
    let (origin, mouth) = (CHUNK.as_vec2() * super::CHUNK, on_ground(CAVE));
    let mut map = textures::colors(UVec2::splat(1024), |uv| {
        let at = origin + uv * super::CHUNK;
        let noise = |size: f32, seed: f32| value_noise(at / size + seed).0;
        let road = (to_road(at) - 0.5 * ROAD_WIDTH + 1.2 * noise(2.5, 0.0)) / 1.5;
        let inland = (10.0 * (0.5 - (uv - 0.5).abs().max_element())).min(1.0);
        let field = |seed: f32| {
            1.0 - inland
                * SmoothStepCurve
                    .sample_clamped(5.0 * (noise(45.0, seed) + 0.25 * noise(4.0, seed) - 0.72))
        };
        let is_hole =
            at.distance(CAVE) < CAVE_RADIUS && on_ground(at).distance(mouth) < CAVE_RADIUS;
        Srgba::new(
            road.max(1.0 - inland * 4.0),
            field(0.0),
            field(31.0),
            f32::from(!is_hole),
        )
    });
    map.texture_descriptor.format = TextureFormat::Rgba8Unorm;
    map
}

/// A cone that is seen from inside lies behind the hole, and a ring of rock hides the hole's edge.
pub fn cave(assets: &AssetServer, rubble: Handle<Image>) -> impl Bundle + use<> {
    let across = |axis: Vec2| {
        on_ground(CAVE + axis * CAVE_RADIUS * 0.7) - on_ground(CAVE - axis * CAVE_RADIUS * 0.7)
    };
    let outward = across(Vec2::Y).cross(across(Vec2::X)).normalize();
    let rock = |gray: f32, cull_mode| {
        let color = Color::linear_rgb(gray, 0.93 * gray, 0.86 * gray);
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 1.0,
            reflectance: 0.0,
            cull_mode,
            ..color.into()
        }))
    };
    let hollow = Cone {
        radius: 1.15 * CAVE_RADIUS,
        height: 60.0,
    }
    .mesh()
    .anchor(bevy::mesh::ConeAnchor::Base)
    .build();
    let ring = Torus::new(0.8 * CAVE_RADIUS, 1.35 * CAVE_RADIUS);
    (
        Transform::from_translation(on_ground(CAVE) - 3.0 * outward)
            .with_rotation(Quat::from_rotation_arc(Vec3::NEG_Y, outward)),
        Visibility::default(),
        children![
            (Mesh3d(assets.add(hollow)), rock(0.01, Some(Face::Front))),
            (
                Mesh3d(assets.add(ring.into())),
                rock(0.13, Some(Face::Back)),
                Displacement {
                    mid_level: 0.35,
                    ..Displacement::triplanar(rubble, 7.0, 70.0)
                }
            ),
        ],
    )
}
