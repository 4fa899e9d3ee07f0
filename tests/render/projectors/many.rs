//! Thousands of projectors, and the grid that finds them.

use bevy::{camera::Viewport, ecs::entity_disabling::Disabled, prelude::*};
use bevy_shadecraft::{prelude::*, surface::MAX_PROJECTORS};

use super::{
    beams::{color_at, plain_slide, sharp, wall},
    decals::tinted,
};
use crate::stage::*;

#[test]
fn a_thousand_show_at_once_each_with_its_own_slide() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(256, 256), renderer);
        stage.look(vec3(1.0, -1.5, 5.0), Vec3::ZERO);
        wall(&mut stage, unlit(Color::BLACK));
        let marks = Vec::from_iter((0..1030).map(|index| {
            let cell = uvec2(index % 33, index / 33).as_vec2();
            let (spot, color) = (
                ((cell - 16.0) * 0.09).extend(0.0),
                (cell / 33.0).extend(1.0),
            );
            let slide = plain_slide(&mut stage, LinearRgba::from_vec3(color));
            stage.spawn((
                Projector::paint(slide, 0.08),
                Transform::from_translation(spot),
            ));
            (spot, color)
        }));
        let picture = stage.shot();
        for (spot, color) in marks {
            let pixel = stage.pixel_of(spot).as_uvec2();
            assert!(
                picture.at(pixel.x, pixel.y).xyz().abs_diff_eq(color, 0.01),
                "{spot}"
            );
        }
    }
}

#[test]
fn a_full_level_shows_to_a_player_and_a_minimap_and_more_get_one_warning() {
    const SIDE: u32 = 362;
    let mut stage = Stage::new(uvec2(200 + SIDE, SIDE));
    stage.object(Rectangle::from_length(900.0), unlit(Color::BLACK), ());
    let cell = |index: u32| uvec2(index % SIDE, index / SIDE);
    let color = |cell: UVec2| (cell % 8).as_vec2().extend(8.0) / 8.0;
    let mark = |index: u32| {
        let at = (cell(index).as_vec2() + 0.5 - SIDE as f32 / 2.0) * vec2(1.0, -1.0);
        (
            tinted(LinearRgba::from_vec3(color(cell(index))), 0.9),
            Transform::from_translation(at.extend(0.0)),
        )
    };
    stage
        .world_mut()
        .spawn_batch((0..MAX_PROJECTORS as u32).map(mark));

    let minimap = stage.spawn(plain_camera(&stage.target.clone()));
    for (order, camera, left, cells) in [(0, stage.camera, SIDE, 200), (1, minimap, 0, SIDE)] {
        let lens = OrthographicProjection::default_3d();
        stage.insert(
            camera,
            (Projection::from(lens), Transform::from_xyz(0.0, 0.0, 9.0)),
        );
        let mut camera = stage.world_mut().get_mut::<Camera>(camera).unwrap();
        camera.order = order;
        camera.clear_color = if order == 0 {
            camera.clear_color
        } else {
            ClearColorConfig::None
        };
        camera.viewport = Some(Viewport {
            physical_position: uvec2(left, 0),
            physical_size: UVec2::splat(cells),
            ..default()
        });
    }
    let picture = stage.shot();
    for (pixel, shown) in picture.iter().filter(|(at, _)| at.x < SIDE || at.y < 200) {
        let cell = match pixel.x.checked_sub(SIDE) {
            Some(x) => uvec2(x, pixel.y) + (SIDE - 200) / 2,
            None => pixel,
        };
        assert_eq!(shown.xyz(), color(cell), "{pixel}");
    }
    assert!(headless::logged("projectors, and the further ones").is_empty());
    stage.world_mut().spawn_batch((0..5).map(mark));
    stage.shot();
    assert_eq!(
        headless::logged("projectors, and the further ones").len(),
        1
    );
}

#[test]
fn decals_that_come_go_move_and_hide_show_in_the_same_frame() {
    let mut stage = Stage::new(uvec2(64, 64));
    stage.look(vec3(0.0, 0.0, 30.0), Vec3::ZERO);
    stage.object(Rectangle::from_length(40.0), unlit(Color::BLACK), ());
    let mut random = fastrand::Rng::with_seed(11);
    stage.spawn(tinted(Color::BLACK, 0.01));
    stage.shot();
    // The oldest comes first. Each has its square and its colour, and whether it is shown.
    let mut decals = Vec::<(Entity, Rect, Vec3, bool)>::new();
    for frame in 0..30 {
        for _ in 0..50 {
            let center = (vec2(random.f32(), random.f32()) - 0.5) * 24.0;
            let side = 0.3 * 40_f32.powf(random.f32().powi(3));
            let color = vec3(random.f32(), random.f32(), random.f32());
            let parts = (
                tinted(LinearRgba::from_vec3(color), side),
                Transform::from_translation(center.extend(0.0)),
            );
            let square = Rect::from_center_size(center, Vec2::splat(side));
            let (action, at) = (random.u8(..8), random.usize(..decals.len().max(1)));
            let Some(decal) = decals.get_mut(at).filter(|_| action < 5) else {
                decals.push((stage.spawn(parts), square, color, true));
                continue;
            };
            let mut entity = stage.world_mut().entity_mut(decal.0);
            match (action, decal.3) {
                (0, _) => {
                    entity.despawn();
                    decals.remove(at);
                    continue;
                }
                (_, false) => {
                    _ = entity
                        .remove::<Disabled>()
                        .insert((Visibility::Visible, parts))
                }
                (1, true) => _ = entity.insert(Visibility::Hidden),
                (2, true) => _ = entity.insert(Disabled),
                (_, true) => _ = entity.insert(parts),
            }
            *decal = (decal.0, square, color, !decal.3 || action > 2);
        }
        stage.frames(1);
        let is_wrong = |&(pixel, shown): &(UVec2, Vec4)| {
            let ray = stage.ray_through(pixel);
            let point = ray.get_point(-ray.origin.z / ray.direction.z).xy();
            let top = decals
                .iter()
                .rfind(|decal| decal.3 && decal.1.contains(point));
            !shown
                .xyz()
                .abs_diff_eq(top.map_or(Vec3::ZERO, |decal| decal.2), 0.002)
        };
        // A pixel's middle may fall on a border.
        let wrong = stage.picture().iter().filter(is_wrong).count();
        assert!(wrong < 8, "{wrong} in frame {frame}");
    }
    assert!(decals.len() > 256, "the buffer has not grown");
    assert_ne!(color_at(&stage, Vec3::ZERO), Vec3::ZERO);
}

#[test]
fn the_grid_loses_no_point_of_any_beam() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut stage = Stage::new(uvec2(200, 150));
    stage.object(Rectangle::from_length(400.0), unlit(Color::BLACK), ());
    let mut unit = || 2.0 * random.f32() - 1.0;
    let mut beams = Vec::new();
    for index in 0..60 {
        let place = Transform::from_xyz(5.0 * unit(), 5.0 * unit(), 3.0 + 2.0 * unit());
        let place = place.looking_to(vec3(unit(), unit(), -1.0), Vec3::Y);
        let (lens, spread) = match index % 2 {
            0 => (
                Lens::Perspective { fov: 20.0 },
                vec2(0.0, 10_f32.to_radians().tan()),
            ),
            _ => (Lens::Orthographic { height: 0.6 }, vec2(0.3, 0.0)),
        };
        let paint = Projector {
            lens,
            tint: LinearRgba::gray(0.125).into(),
            finish: PaintFinish::Glowing,
            max_angle: 180.0,
            shadows: false,
            ..deep_paint(default(), 1.0)
        };
        stage.spawn((sharp(paint), place));
        beams.push((place.compute_affine().inverse(), spread));
    }
    let behind = OrthographicProjection {
        near: -50.0,
        scale: 0.06,
        ..OrthographicProjection::default_3d()
    };
    for (eye, lens) in [
        (vec3(0.0, -3.0, 1.0), default()),
        (vec3(9.0, 3.0, 14.0), default()),
        (vec3(0.3, 0.3, 0.3), Projection::from(behind)),
    ] {
        stage.look(eye, Vec3::ZERO);
        stage.on_camera(lens);
        let (mut wrong, mut lit) = (0, 0);
        for (pixel, color) in stage.shot().iter() {
            let camera = stage.world().entity(stage.camera);
            let (camera, place) = camera.components::<(&Camera, &GlobalTransform)>();
            let ray = camera
                .viewport_to_world(place, pixel.as_vec2() + 0.5)
                .unwrap();
            let point = ray.get_point(-ray.origin.z / ray.direction.z);
            let reaching = beams.iter().filter(|(from_world, spread)| {
                let local = from_world.transform_point3(point);
                ray.direction.z < 0.0
                    && (-20.0..0.0).contains(&local.z)
                    && local.xy().abs().max_element() < spread.x - spread.y * local.z
            });
            let count = reaching.count();
            lit += count;
            wrong += usize::from((8.0 * color.x - count as f32).abs() > 0.1);
        }
        assert!(lit > 1500 && wrong < 6, "{wrong} of {lit} from {eye}");
    }
}
