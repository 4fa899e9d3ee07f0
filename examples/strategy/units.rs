//! Units, and selecting and sending them.

use bevy::prelude::*;
use bevy_egui::input::EguiWantsInput;
use bevy_shadecraft::prelude::*;

use crate::{MainCamera, ground_under, marks::Marks, town};

const SPACING: f32 = 1.5;
/// In metres a second.
const SPEED: f32 = 4.0;
const SELECTED: Color = Color::srgb(1.0, 0.97, 0.6);

/// One of the player's, with where it is going.
#[derive(Component)]
pub struct Unit(Vec2);

#[derive(Component)]
struct Ring;

/// The box that is being dragged, with the point of the window where that began.
#[derive(Component)]
struct SelectionBox(Vec2);

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn)
        .add_systems(Update, (drag, send, march, show_rings).chain());
}

fn outline() -> Outlined {
    Outlined {
        hidden_color: Some(SELECTED.with_alpha(0.6)),
        ..Outlined::new(SELECTED, 2.0)
    }
}

/// The places in a block of `count` units round the origin.
fn ranks(count: usize) -> impl Iterator<Item = Vec2> {
    let width = count.isqrt().max(1);
    let middle = vec2(width as f32 - 1.0, count.div_ceil(width) as f32 - 1.0) / 2.0;
    (0..count)
        .map(move |index| (vec2((index % width) as f32, (index / width) as f32) - middle) * SPACING)
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, marks: Res<Marks>) {
    let mut figure = Cone::new(0.33, 1.0)
        .mesh()
        .resolution(10)
        .build()
        .translated_by(Vec3::Y * 0.5);
    let head = crate::common::ball(1)
        .scaled_by(Vec3::splat(0.21))
        .translated_by(Vec3::Y);
    figure.merge(&head).expect("both have the same attributes");
    let mesh = Mesh3d(assets.add(figure));
    let [blue, red] = [Color::srgb(0.2, 0.42, 0.95), Color::srgb(0.9, 0.2, 0.16)]
        .map(|color| MeshMaterial3d(assets.add(StandardMaterial::from(color))));

    let own = [
        (vec2(6.0, 7.0), 30),
        (vec2(-5.5, 7.0), 20),
        (vec2(-9.5, -10.5), 20),
        (vec2(6.0, 17.0), 30),
        (vec2(-6.0, 17.5), 20),
    ];
    for (company, (center, count)) in own.into_iter().enumerate() {
        for at in ranks(count).map(|place| center + place) {
            let ring = Projector {
                tint: Color::linear_rgb(2.5, 2.3, 0.5),
                ..Projector::marker(marks.ring.clone(), 1.5)
            };
            let down = Transform::IDENTITY.looking_to(Vec3::NEG_Y, Vec3::Z);
            let figure = (mesh.clone(), blue.clone(), town::on_ground(at), NoPaint);
            let mut unit = commands.spawn((Unit(at), figure, children![(Ring, ring, down)]));
            unit.insert_if(outline(), || company == 0 || company == 2);
        }
    }
    for center in [
        vec2(21.0, 6.0),
        vec2(22.0, -5.0),
        vec2(19.0, 18.0),
        vec2(31.0, 4.0),
        vec2(12.0, -13.0),
    ] {
        for at in ranks(36).map(|place| center + place) {
            commands.spawn((mesh.clone(), red.clone(), town::on_ground(at), NoPaint));
        }
    }
}

/// The box is paint too: it is thrown from the camera, and the cell of its white slide gives its shape.
fn drag(
    mut commands: Commands,
    (window, camera): (
        Single<&Window>,
        Single<(&Camera, &GlobalTransform), With<MainCamera>>,
    ),
    (buttons, panel): (Res<ButtonInput<MouseButton>>, Res<EguiWantsInput>),
    dragged: Option<Single<(Entity, &SelectionBox)>>,
    units: Query<(Entity, &Transform, Has<Outlined>), With<Unit>>,
    (assets, mut white): (Res<AssetServer>, Local<Option<Handle<Image>>>),
) {
    const TEXELS: u32 = 256;
    let (pointer, (camera, eye)) = (window.cursor_position(), *camera);
    let Some((entity, SelectionBox(start))) = dragged.map(Single::into_inner) else {
        let is_pressed =
            buttons.just_pressed(MouseButton::Left) && !panel.wants_any_pointer_input();
        commands.spawn_batch(pointer.filter(|_| is_pressed).map(SelectionBox));
        return;
    };
    let Some(pointer) = pointer.filter(|_| buttons.pressed(MouseButton::Left)) else {
        return commands.entity(entity).despawn();
    };

    let area = Rect::from_corners(*start, pointer).inflate(6.0);
    for (unit, place, is_selected) in &units {
        let on_screen = camera.world_to_viewport(eye, place.translation + 0.5 * Vec3::Y);
        match (on_screen.is_ok_and(|at| area.contains(at)), is_selected) {
            (true, false) => _ = commands.entity(unit).insert(outline()),
            (false, true) => _ = commands.entity(unit).remove::<Outlined>(),
            _ => {}
        }
    }
    let in_world = |at: Vec2| {
        camera
            .viewport_to_world(eye, at)
            .map_or(Vec3::ZERO, |ray| ray.origin)
    };
    let height = in_world(area.min).distance(in_world(area.min + area.height() * Vec2::Y));
    let cell = (area.size() / area.size().max_element() * TEXELS as f32)
        .ceil()
        .as_uvec2();
    let slide = white.get_or_insert_with(|| {
        assets.add(headless::textures::colors(UVec2::splat(TEXELS), |_| {
            Srgba::WHITE
        }))
    });
    let paint = Projector {
        cell: Some(URect::from_corners(UVec2::ZERO, cell)),
        tint: SELECTED.with_alpha(0.12),
        finish: PaintFinish::Unlit,
        ..Projector::fog_of_war(slide.clone(), height)
    };
    let place = eye
        .compute_transform()
        .with_translation(in_world(area.center()));
    commands.entity(entity).insert((paint, place));
}

fn send(
    (window, camera): (
        Single<&Window>,
        Single<(&Camera, &GlobalTransform), With<MainCamera>>,
    ),
    buttons: Res<ButtonInput<MouseButton>>,
    mut selected: Query<&mut Unit, With<Outlined>>,
) {
    let pointer = window
        .cursor_position()
        .filter(|_| buttons.just_pressed(MouseButton::Right));
    if let Some(goal) = pointer.and_then(|pointer| ground_under(*camera, pointer)) {
        for (place, mut unit) in ranks(selected.count()).zip(&mut selected) {
            unit.0 = goal + place;
        }
    }
}

fn march(time: Res<Time>, units: Query<(&Unit, &mut Transform)>) {
    for (Unit(goal), mut place) in units {
        let next = place
            .translation
            .xz()
            .move_towards(*goal, SPEED * time.delta_secs());
        place.set_if_neq(town::on_ground(next));
    }
}

fn show_rings(
    rings: Query<(&ChildOf, &mut Visibility), With<Ring>>,
    selected: Query<(), With<Outlined>>,
) {
    for (unit, mut visibility) in rings {
        visibility.set_if_neq(match selected.contains(unit.parent()) {
            true => Visibility::Inherited,
            false => Visibility::Hidden,
        });
    }
}
