//! The decals, which share one atlas.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::{land::value_noise, textures};

use crate::{MainCamera, common::Selected, ground_under, town};

const CELL: u32 = 256;

/// The cells of the atlas, from the left.
#[derive(Clone, Copy)]
pub enum Mark {
    Ring,
    Range,
    Scorch,
    Cobbles,
}

#[derive(Resource)]
pub struct Marks {
    colors: Handle<Image>,
    normals: Handle<Image>,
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
fn texel(cell: u32, at: Vec2) -> (Srgba, f32) {
    let radius = at.length();
    let band = |from, to| step(from, 0.012, radius) - step(to, 0.012, radius);
    match cell {
        0 => (Srgba::WHITE.with_alpha(band(0.68, 0.82)), 0.0),
        1 => {
            let wash = 0.22 * step(0.8, 0.3, radius) * band(0.0, 0.92);
            (Srgba::WHITE.with_alpha(band(0.915, 0.94) + wash), 0.0)
        }
        2 => {
            let ragged = radius + 0.3 * value_noise(at.normalize_or_zero() * 3.0 + at + 9.0).0;
            let rim =
                (-((radius - 0.42) / 0.13).powi(2)).exp() - 1.5 * (-(radius / 0.3).powi(2)).exp();
            (
                Srgba::rgb(0.2, 0.15, 0.11).with_alpha(0.95 - 0.95 * step(0.75, 0.4, ragged)),
                0.07 * rim,
            )
        }
        _ => {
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

impl FromWorld for Marks {
    fn from_world(world: &mut World) -> Self {
        let size = uvec2(4 * CELL, CELL);
        let at = |uv: Vec2| {
            (
                (4.0 * uv.x) as u32,
                vec2((4.0 * uv.x).fract(), 1.0 - uv.y) * 2.0 - 1.0,
            )
        };
        let normals = textures::colors(size, |uv| {
            let (cell, at) = at(uv);
            let slope = |step: Vec2| {
                (texel(cell, at + 0.01 * step).1 - texel(cell, at - 0.01 * step).1) / 0.02
            };
            Srgba::from_vec3(0.5 * vec3(-slope(Vec2::X), -slope(Vec2::Y), 1.0).normalize() + 0.5)
        });
        Self {
            colors: world.add_asset(textures::colors(size, |uv| texel(at(uv).0, at(uv).1).0)),
            normals: world.add_asset(normals),
        }
    }
}

impl Marks {
    /// Paint that is `size` metres across, and reaches `depth` metres down.
    pub fn paint(&self, mark: Mark, size: f32, depth: f32) -> Projector {
        let left = mark as u32 * CELL;
        let is_sign = matches!(mark, Mark::Ring | Mark::Range);
        Projector {
            cell: Some(URect::new(left, 0, left + CELL, CELL)),
            finish: if is_sign {
                PaintFinish::Unlit
            } else {
                PaintFinish::Lit
            },
            normal_map: (!is_sign).then(|| self.normals.clone()),
            range: depth,
            range_fade: 0.0,
            edge_fade: 0.0,
            shadows: false,
            order: -(mark as i32),
            ..Projector::paint(self.colors.clone(), size)
        }
    }

    fn scorch(&self, at: Vec2, size: f32) -> impl Bundle {
        (
            self.paint(Mark::Scorch, size, 4.0),
            from_above(at, 2.0, Vec2::from_angle(at.x * at.y)),
        )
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
            let place = from_above(along * 3.9 * step as f32, 2.0, along);
            commands.spawn((marks.paint(Mark::Cobbles, 3.92, 4.0), place));
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..22 {
        let at = vec2(8.0, -2.0) + vec2(random.f32(), random.f32()) * vec2(16.0, 17.0);
        commands.spawn(marks.scorch(at, 2.0 + 2.5 * random.f32()));
    }
    let range = Projector {
        tint: Color::srgb(0.45, 0.85, 1.0),
        ..marks.paint(Mark::Range, 21.0, 12.0)
    };
    commands.spawn((
        Name::new("Range"),
        range,
        from_above(town::TOWER, 2.0, Vec2::X),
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
