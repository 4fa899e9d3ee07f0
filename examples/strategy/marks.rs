//! The decals and their pictures.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::{land::value_noise, textures};

use crate::{MainCamera, common::Selected, ground_under, town};

const SIZE: UVec2 = UVec2::splat(256);

#[derive(Clone, Copy)]
enum Mark {
    Ring,
    Range,
    Scorch,
    Cobbles,
}

#[derive(Resource)]
pub struct Marks {
    pub ring: Handle<Image>,
    range: Handle<Image>,
    /// These two have their colours and their normals.
    scorch: [Handle<Image>; 2],
    cobbles: [Handle<Image>; 2],
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Marks>()
        .add_systems(Startup, spawn)
        .add_systems(Update, scorch_under_pointer);
}

fn step(edge: f32, width: f32, value: f32) -> f32 {
    ((value - edge) / width + 0.5).clamp(0.0, 1.0)
}

/// The colour and the height of a mark at a point from -1 to 1.
fn texel(mark: Mark, at: Vec2) -> (Srgba, f32) {
    let radius = at.length();
    let band = |from, to| step(from, 0.012, radius) - step(to, 0.012, radius);
    match mark {
        Mark::Ring => (Srgba::WHITE.with_alpha(band(0.68, 0.82)), 0.0),
        Mark::Range => {
            let wash = 0.22 * step(0.8, 0.3, radius) * band(0.0, 0.92);
            (Srgba::WHITE.with_alpha(band(0.915, 0.94) + wash), 0.0)
        }
        Mark::Scorch => {
            let ragged = radius + 0.3 * value_noise(at.normalize_or_zero() * 3.0 + at + 9.0).0;
            let rim =
                (-((radius - 0.42) / 0.13).powi(2)).exp() - 1.5 * (-(radius / 0.3).powi(2)).exp();
            (
                Srgba::rgb(0.2, 0.15, 0.11).with_alpha(0.95 - 0.95 * step(0.75, 0.4, ragged)),
                0.07 * rim,
            )
        }
        Mark::Cobbles => {
            let row = (at.y * 4.0).floor();
            let stones = vec2(at.x * 3.0 + 0.5 * row, at.y * 4.0);
            let inside = 0.5 - (stones.fract_gl() - 0.5).abs().max_element();
            let shade = (0.52 + 0.14 * value_noise(stones.floor() * 7.3).0)
                * (0.7 + 0.3 * step(0.06, 0.1, inside));
            let verge = 1.0 - step(0.92, 0.14, at.x.abs() + 0.12 * value_noise(at * 5.0).0);
            (
                Srgba::new(1.12 * shade, shade, 0.88 * shade, verge),
                0.02 * step(0.08, 0.2, inside),
            )
        }
    }
}

fn point_at(uv: Vec2) -> Vec2 {
    vec2(uv.x, 1.0 - uv.y) * 2.0 - 1.0
}

fn colors(mark: Mark) -> Image {
    textures::colors(SIZE, |uv| texel(mark, point_at(uv)).0)
}

fn normals(mark: Mark) -> Image {
    textures::colors(SIZE, |uv| {
        let height = |step: Vec2| texel(mark, point_at(uv) + 0.01 * step).1;
        let slope = |step: Vec2| (height(step) - height(-step)) / 0.02;
        Srgba::from_vec3(0.5 * vec3(-slope(Vec2::X), -slope(Vec2::Y), 1.0).normalize() + 0.5)
    })
}

impl FromWorld for Marks {
    fn from_world(world: &mut World) -> Self {
        let [scorch, cobbles] = [Mark::Scorch, Mark::Cobbles]
            .map(|mark| [colors(mark), normals(mark)].map(|image| world.add_asset(image)));
        Self {
            ring: world.add_asset(colors(Mark::Ring)),
            range: world.add_asset(colors(Mark::Range)),
            scorch,
            cobbles,
        }
    }
}

/// Paint with relief. It is thrown from a quarter of its size above the ground, and so follows slopes both ways.
fn stain([colors, normals]: &[Handle<Image>; 2], size: f32, at: Vec2, up: Vec2) -> impl Bundle {
    let paint = Projector {
        normal_map: Some(normals.clone()),
        ..Projector::paint(colors.clone(), size)
    };
    (paint, from_above(at, size / 4.0, up))
}

impl Marks {
    fn scorch(&self, at: Vec2, size: f32) -> impl Bundle {
        stain(&self.scorch, size, at, Vec2::from_angle(at.x * at.y))
    }
}

/// `height` metres above the ground, with the top of the picture toward `up`.
fn from_above(at: Vec2, height: f32, up: Vec2) -> Transform {
    let place = town::on_ground(at).translation + Vec3::Y * height;
    Transform::from_translation(place).looking_to(Vec3::NEG_Y, vec3(up.x, 0.0, up.y))
}

fn spawn(mut commands: Commands, marks: Res<Marks>) {
    for along in [Vec2::X, Vec2::Y] {
        for step in -12..=12 {
            commands.spawn(stain(&marks.cobbles, 3.9, along * 3.9 * step as f32, along));
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..22 {
        let at = vec2(8.0, -2.0) + vec2(random.f32(), random.f32()) * vec2(16.0, 17.0);
        commands.spawn(marks.scorch(at, 2.0 + 2.5 * random.f32()));
    }
    let range = Projector {
        tint: Color::srgb(0.45, 0.85, 1.0),
        ..Projector::marker(marks.range.clone(), 21.0)
    };
    commands.spawn((
        Name::new("Range"),
        range,
        from_above(town::TOWER, 0.0, Vec2::X),
        Selected,
    ));
}

fn scorch_under_pointer(
    mut commands: Commands,
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform), With<MainCamera>>,
    (keys, marks): (Res<ButtonInput<KeyCode>>, Res<Marks>),
) {
    let pointer = window
        .cursor_position()
        .filter(|_| keys.just_pressed(KeyCode::Space));
    if let Some(at) = pointer.and_then(|pointer| ground_under(*camera, pointer)) {
        commands.spawn(marks.scorch(at, 3.5));
    }
}
