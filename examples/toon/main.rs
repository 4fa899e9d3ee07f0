//! A cel-shaded island through a day, with a hut, a campfire and a camper. Its `ToonShading` is the same at every hour.
//!
//! Ink lies behind water and smoke, sways with the reeds, and stays on trees that change their level of
//! detail. What the pointer is over has an outline.

#[path = "../common/mod.rs"]
mod common;
mod day;
mod island;
mod props;

use bevy::{
    camera::primitives::Aabb,
    math::bounding::{Aabb3d, RayCast3d},
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;
use clap::{Parser, ValueEnum};
use common::Orbit;

type Reeds = ExtendedMaterial<StandardMaterial, Sway>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Sway {}

impl MaterialExtension for Sway {
    fn vertex_shader() -> ShaderRef {
        "shaders/sway.wgsl".into()
    }
}

/// On the root of what the pointer can choose.
#[derive(Component)]
struct Prop;

/// Swims round the island, from this angle on.
#[derive(Component)]
struct Duck(f32);

/// Rises from the chimney, from this share of its way on.
#[derive(Component)]
struct Puff(f32);

const HIGHLIGHT: Color = Color::srgb(1.0, 0.95, 0.55);

#[derive(Parser)]
struct Options {
    /// From 0 to 24
    #[arg(long, default_value_t = 10.0)]
    hour: f32,
    #[arg(long, value_enum, default_value = "island")]
    view: View,
    #[command(flatten)]
    output: common::Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum View {
    Island,
    Hut,
    Face,
}

fn main() -> std::process::ExitCode {
    let Options { hour, view, output } = common::options();
    common::report(output.show("toon", move |app: &mut App| {
        app.insert_resource(day::Hour(hour))
            .add_plugins((MaterialPlugin::<Reeds>::default(), day::plugin))
            .add_plugins(ShadedMaterialPlugin::<Reeds>::default())
            .add_systems(
                Startup,
                (
                    move |commands: Commands| spawn_view(commands, view),
                    island::spawn,
                ),
            )
            .add_systems(Update, (swim, smoke, outline_under_pointer));
    }))
}

fn spawn_view(mut commands: Commands, view: View) {
    let (eye, focus, fov) = match view {
        View::Island => (vec3(5.0, 7.5, 19.0), vec3(0.2, 0.9, 0.5), 0.5),
        View::Hut => (
            island::HUT + vec3(0.5, 1.25, 1.0),
            island::HUT + vec3(-0.3, 0.55, -0.6),
            1.2,
        ),
        View::Face => (
            island::CAMPER + vec3(0.75, 0.95, 2.3),
            island::CAMPER + vec3(0.3, 0.58, 0.0),
            0.5,
        ),
    };
    commands.spawn((
        Orbit::camera(eye, focus),
        Projection::from(PerspectiveProjection { fov, ..default() }),
        InkLines {
            thinning_distance: 25.0,
            wobble: 0.4,
            ..default()
        },
    ));
}

fn swim(time: Res<Time>, mut ducks: Query<(&Duck, &mut Transform)>) {
    for (Duck(start), mut transform) in &mut ducks {
        let (seconds, heading) = (time.elapsed_secs(), start + 0.08 * time.elapsed_secs());
        let bob = 0.03 * (2.5 * seconds + 9.0 * start).sin();
        transform.rotation = Quat::from_rotation_y(heading);
        transform.translation = transform.rotation * vec3(0.0, bob, 6.3);
    }
}

fn smoke(
    time: Res<Time>,
    mut puffs: Query<(&Puff, &mut Transform, &MeshMaterial3d<StandardMaterial>)>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    for (Puff(start), mut transform, material) in &mut puffs {
        let age = (start + 0.12 * time.elapsed_secs()).fract();
        transform.translation = island::CHIMNEY + vec3(3.2 * age, 1.2, 0.6 * age) * age;
        transform.scale = Vec3::splat(0.16 + 0.6 * age);
        if let Some(mut material) = materials.get_mut(material) {
            material.base_color.set_alpha(1.0 - age * age);
        }
    }
}

/// Until the pointer first enters the window, the outline that the scene starts with stays.
fn outline_under_pointer(
    mut commands: Commands,
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform), With<Orbit>>,
    props: Query<(Entity, &Children, Has<Outlined>), With<Prop>>,
    parts: Query<(&Aabb, &GlobalTransform)>,
) {
    let pointer = window.cursor_position();
    let Some(ray) = pointer.and_then(|at| camera.0.viewport_to_world(camera.1, at).ok()) else {
        return;
    };
    let distance_to = |(aabb, transform): (&Aabb, &GlobalTransform)| {
        let inverse = transform.affine().inverse();
        let origin = inverse.transform_point3(ray.origin);
        let (direction, length) =
            Dir3::new_and_length(inverse.transform_vector3(*ray.direction)).ok()?;
        let cast = RayCast3d::new(origin, direction, f32::MAX);
        Some(cast.aabb_intersection_at(&Aabb3d::new(aabb.center, aabb.half_extents))? / length)
    };
    let hits = props.iter().flat_map(|(prop, children, _)| {
        (parts.iter_many(children).filter_map(distance_to)).map(move |distance| (prop, distance))
    });
    let nearest = hits
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(prop, _)| prop);
    for (prop, _, is_outlined) in &props {
        match (Some(prop) == nearest, is_outlined) {
            (true, false) => _ = commands.entity(prop).insert(highlight()),
            (false, true) => _ = commands.entity(prop).remove::<Outlined>(),
            _ => {}
        }
    }
}

fn highlight() -> Outlined {
    Outlined {
        hidden_color: Some(HIGHLIGHT.with_alpha(0.5)),
        ..Outlined::new(HIGHLIGHT, 4.0)
    }
}
