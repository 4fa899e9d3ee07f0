//! `Projector` as a game's decals: many of them, their finishes, and their depth maps.

use bevy::{camera::visibility::VisibilityRange, pbr::ShadowView, prelude::*};
use bevy_shadecraft::{prelude::*, surface::MAX_PROJECTORS};

use super::beams::{SIZE, color_at, plain_slide, sharp, wall};
use crate::stage::*;
use crate::surface::every_unlit_path;

fn in_front(z: f32) -> Transform {
    Transform::from_xyz(0.0, 0.0, z)
}

#[test]
fn a_thousand_show_at_once_each_with_its_own_slide_and_more_get_one_warning() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(256, 256), renderer);
        stage.look(vec3(1.0, -1.5, 5.0), Vec3::ZERO);
        wall(&mut stage, unlit(Color::BLACK));
        let cell = |index: usize| vec2((index % 33) as f32, (index / 33) as f32);
        let spot = |index: usize| ((cell(index) - 16.0) * 0.09).extend(0.0);
        let color = |index: usize| (cell(index) / 33.0).extend(1.0);
        let spawn = |stage: &mut Stage, index: usize| {
            let slide = plain_slide(stage, LinearRgba::from_vec3(color(index)));
            stage.spawn((
                Projector::paint(slide, 0.08),
                Transform::from_translation(spot(index) + Vec3::Z),
            ));
        };
        let shown = |stage: &mut Stage| {
            let picture = stage.shot();
            let shows = |&index: &usize| {
                let pixel = stage.pixel_of(spot(index)).as_uvec2();
                picture
                    .at(pixel.x, pixel.y)
                    .xyz()
                    .abs_diff_eq(color(index), 0.01)
            };
            (0..1030).filter(shows).count()
        };
        (0..MAX_PROJECTORS).for_each(|index| spawn(&mut stage, index));
        assert_eq!(shown(&mut stage), MAX_PROJECTORS);
        (MAX_PROJECTORS..1030).for_each(|index| spawn(&mut stage, index));
        assert_eq!(shown(&mut stage), MAX_PROJECTORS);
    }
    assert_eq!(headless::logged("1030 projectors").len(), 1);
}

#[test]
fn the_tiles_lose_no_point_of_any_beam() {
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
            ..Projector::paint(default(), 1.0)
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

#[test]
fn paint_fades_before_it_streaks_unless_it_is_to_cover_all() {
    for mut stage in every_unlit_path(SIZE) {
        wall(&mut stage, unlit(Color::BLACK));
        let projector = stage.spawn(());
        for (degrees, max_angle, expected) in [
            (50.0, 75.0, 1.0),
            (66.1, 75.0, 0.5),
            (84.0, 75.0, 0.0),
            (150.0_f32, 180.0, 1.0),
        ] {
            let turn = Quat::from_rotation_x(degrees.to_radians());
            let paint = Projector {
                max_angle,
                shadows: false,
                ..Projector::paint(default(), 2.0)
            };
            stage.insert(
                projector,
                (
                    paint,
                    Transform::from_translation(turn * Vec3::Z).with_rotation(turn),
                ),
            );
            let shown = stage.shot().at(48, 48).x;
            assert!((shown - expected).abs() < 0.04, "{shown} at {degrees}");
        }
    }
}

#[test]
fn each_finish_changes_a_surface_as_it_says() {
    let (color, glow) = (vec3(1.0, 0.5, 0.0), LinearRgba::rgb(0.0, 0.1, 0.2));
    for mut stage in every_unlit_path(SIZE) {
        stage.sun(Vec3::NEG_Z, false);
        // The G-buffer has no colour for gloss, so that is tested with black.
        let surface = wall(
            &mut stage,
            StandardMaterial {
                emissive: glow,
                ..matte()
            },
        );
        let bare = stage.shot().at(48, 48).xyz();
        let projector = stage.spawn(in_front(1.0));
        let cases = [
            (PaintFinish::Unlit, color),
            (PaintFinish::Glowing, bare + color),
            (PaintFinish::Multiply, bare * color),
        ];
        for (finish, expected) in cases {
            let tint = LinearRgba::from_vec3(color).into();
            stage.insert(
                projector,
                Projector {
                    finish,
                    tint,
                    ..Projector::paint(default(), 2.0)
                },
            );
            let shown = stage.shot().at(48, 48).xyz();
            assert!(
                shown.abs_diff_eq(expected, 0.02),
                "{shown} for {expected}: {finish:?}"
            );
        }
        let glossy = stage.add::<StandardMaterial>(Color::WHITE);
        stage.insert(surface, MeshMaterial3d(glossy));
        stage
            .world_mut()
            .get_mut::<Projector>(projector)
            .unwrap()
            .tint = Color::BLACK;
        assert!(stage.shot().at(48, 48).xyz().max_element() < 0.005);
    }
}

#[test]
fn a_normal_map_and_a_roughness_equal_those_of_a_material() {
    let normal = vec3(0.3, 0.2, 0.9).normalize();
    for mut stage in every_unlit_path(SIZE) {
        stage.sun(vec3(-0.5, -0.3, -1.0), false);
        let mut tilted = Mesh::from(Rectangle::from_length(8.0));
        tilted.insert_attribute(Mesh::ATTRIBUTE_NORMAL, vec![normal; 4]);
        let rough = |perceptual_roughness| StandardMaterial {
            perceptual_roughness,
            ..default()
        };
        let reference = stage.object(tilted, rough(0.6), ());
        let expected = stage.shot();
        stage.world_mut().despawn(reference);
        wall(&mut stage, rough(1.0));

        let texel = (255.0 * (0.5 * normal + 0.5))
            .round()
            .to_array()
            .map(|byte| byte as u8);
        let projector = stage.spawn(in_front(1.0));
        use bevy::render::render_resource::TextureFormat::{Rgba8Unorm, Rgba8UnormSrgb};
        for format in [Rgba8Unorm, Rgba8UnormSrgb] {
            let normal_map =
                Some(stage.add(image(UVec2::ONE, format, |_| [&texel[..], &[255]].concat())));
            stage.insert(
                projector,
                Projector {
                    normal_map,
                    roughness: Some(0.6),
                    ..Projector::paint(default(), 6.0)
                },
            );
            assert_eq!(differing(&stage.shot(), &expected, 0.03), 0, "{format:?}");
        }
    }
}

#[test]
fn a_cell_shows_alone_and_a_large_slide_does_not_enlarge_the_others() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let color = |cell: u32| LinearRgba::from_vec3(Vec3::AXES[cell as usize % 3]);
    let atlas = stage.add(color_image(uvec2(256, 64), |at| color(at.x / 32)));
    let projector = stage.spawn(in_front(1.0));
    for cell in [1, 5, 6] {
        let texels = Some(URect::new(32 * cell, 0, 32 * cell + 32, 64));
        stage.insert(
            projector,
            sharp(Projector {
                cell: texels,
                ..Projector::paint(atlas.clone(), 1.0)
            }),
        );
        let picture = stage.shot();
        let shown = count(&picture, |shown| shown == color(cell).to_vec3());
        // It is half as wide as high, and a metre is 29 pixels.
        assert!(
            (390..450).contains(&shown) && shown == count(&picture, |shown| shown != Vec3::ZERO),
            "{shown}"
        );
    }

    let before = stage.gpu_bytes();
    for side in [1024].into_iter().chain([16; 100]) {
        let slide = stage.add(color_image(UVec2::splat(side), |_| LinearRgba::WHITE));
        stage.spawn((
            Projector {
                range: 1.0,
                ..Projector::paint(slide, 0.1)
            },
            in_front(0.5),
        ));
    }
    stage.shot();
    // The large one itself, and two layers with mips.
    let large = stage.gpu_bytes() - before;
    assert!(large < 30 << 20, "{large}");
}

#[test]
fn a_subtree_can_refuse_paint_which_passes_through_it_but_not_light() {
    for mut stage in every_unlit_path(SIZE) {
        wall(&mut stage, unlit(Color::BLACK));
        stage.look(vec3(3.0, 0.0, 4.0), Vec3::ZERO);
        let unit = stage.spawn((in_front(1.0), Visibility::default()));
        stage.object(Rectangle::from_length(0.5), matte(), ChildOf(unit));
        let paint = Projector {
            tint: LinearRgba::RED.into(),
            finish: PaintFinish::Unlit,
            ..Projector::paint(default(), 2.0)
        };
        let projector = stage.spawn((paint.clone(), in_front(2.0)));
        let on_unit_and_wall = |stage: &mut Stage| {
            stage.shot();
            [Vec3::Z, Vec3::ZERO].map(|at| color_at(stage, at).x > 0.5)
        };
        assert_eq!(on_unit_and_wall(&mut stage), [true, false]);
        stage.insert(unit, NoPaint);
        assert_eq!(on_unit_and_wall(&mut stage), [false, true]);
        stage.insert(
            projector,
            Projector {
                overrides_no_paint: true,
                ..paint
            },
        );
        assert_eq!(on_unit_and_wall(&mut stage), [true, true]);
        stage.insert(projector, Projector::default());
        assert_eq!(on_unit_and_wall(&mut stage), [true, false]);
    }
}

#[test]
fn a_depth_map_is_drawn_only_when_something_in_its_beam_changes() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    stage.look(vec3(0.0, -4.0, 4.0), Vec3::ZERO);
    let over = |x: f32, z: f32| Transform::from_xyz(x, 0.0, z);
    for x in [-1.0, 1.0] {
        stage.spawn((Projector::paint(default(), 1.0), over(x, 3.0)));
    }
    stage.spawn((
        Projector {
            range: 0.5,
            ..Projector::paint(default(), 0.5)
        },
        over(0.0, 0.2),
    ));
    let blocker = stage.object(Sphere::new(0.2), matte(), over(-1.0, 2.0));
    stage.shot();
    let mut after = |change: &dyn Fn(&mut Stage)| {
        change(&mut stage);
        stage.frames(1);
        let world = stage.render_world();
        let views = world
            .try_query::<&ShadowView>()
            .unwrap()
            .iter(world)
            .count();
        (
            views,
            [-1.0, 0.0, 1.0].map(|x| color_at(&stage, Vec3::X * x).x),
        )
    };
    assert_eq!(after(&|_| {}), (0, [0.0, 1.0, 1.0]));
    assert_eq!(
        after(&|stage| stage.insert(blocker, over(3.0, 2.0))),
        (1, [1.0; 3])
    );
    assert_eq!(
        after(&|stage| stage.insert(blocker, over(4.0, 2.0))),
        (0, [1.0; 3])
    );
    assert_eq!(
        after(&|stage| stage.insert(blocker, over(1.0, 2.0))),
        (1, [1.0, 1.0, 0.0])
    );
    assert_eq!(
        after(&|stage| _ = stage.world_mut().despawn(blocker)),
        (1, [1.0; 3])
    );
    assert_eq!(after(&|_| {}), (0, [1.0; 3]));
}

#[test]
fn hundreds_of_marks_as_they_come_stop_at_the_first_wall() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    stage.object(
        Rectangle::from_length(8.0),
        unlit(Color::BLACK),
        in_front(5.0),
    );
    for index in 0..300 {
        let at = (vec2((index % 20) as f32, (index / 20) as f32) - 8.0) * 0.15;
        stage.spawn((
            Projector::paint(default(), 2.0),
            Transform::from_translation(at.extend(5.1)),
        ));
    }
    stage.shot();
    stage.frames(20);
    assert_eq!(count(&stage.picture(), |color| color != Vec3::ZERO), 0);
    stage.look(vec3(0.0, 0.0, 9.0), Vec3::ZERO);
    assert!(count(&stage.shot(), |color| color.x > 0.9) > 5000);
}

#[test]
fn hundreds_that_come_and_move_at_once_are_blocked_in_every_frame() {
    let mut stage = Stage::new(uvec2(200, 200));
    stage.look(vec3(0.0, 0.0, 8.0), Vec3::ZERO);
    let wall = wall(&mut stage, unlit(Color::BLACK));
    stage.insert(wall, Transform::from_rotation(Quat::from_rotation_y(0.3)));
    // The camera sees only its back, which is culled.
    let hidden = Transform::from_xyz(0.0, 0.0, -2.0).with_rotation(Quat::from_rotation_y(3.1));
    let screen = stage.object(Rectangle::from_length(9.0), unlit(Color::BLACK), hidden);
    let paint = Projector {
        max_angle: 180.0,
        ..Projector::paint(default(), 0.3)
    };
    let place = |index: u32, frame: u32| {
        let at = uvec2(index % 15, index / 15).as_vec2() * 0.35 - 2.5 + 0.01 * frame as f32;
        Transform::from_translation(at.extend(-4.0)).looking_to(Vec3::Z, Vec3::Y)
    };
    let first = stage.spawn((paint.clone(), place(0, 0)));
    stage.shot();
    let mut decals = vec![first];
    decals.extend((1..225).map(|index| stage.spawn((paint.clone(), place(index, 0)))));
    let painted = |stage: &Stage| count(&stage.picture(), |color| color.x > 0.9);
    for frame in 0..12 {
        for (index, &decal) in (0..).zip(&decals) {
            stage.insert(decal, place(index, frame));
        }
        stage.frames(1);
        assert_eq!(painted(&stage), 0, "in frame {frame}");
    }
    stage.world_mut().despawn(screen);
    stage.frames(30);
    assert!(painted(&stage) > 225 * 20, "{}", painted(&stage));
}

#[test]
fn paint_that_has_grown_and_moved_has_the_shadow_of_new_paint() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    // A range of visibility makes its depth maps stale in every frame.
    let blocker = (
        Transform::from_xyz(0.0, 0.0, 1.0),
        VisibilityRange::abrupt(0.0, 99.0),
    );
    stage.object(Sphere::new(0.2), unlit(Color::BLACK), blocker);
    let paint = |size: f32| {
        let place = Transform::from_xyz(0.0, 0.01 * size, 0.0)
            * Transform::from_xyz(2.0, 0.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y);
        (Projector::paint(default(), size), place)
    };
    let grown = stage.spawn(paint(0.3));
    stage.shot();
    for step in (0..30).rev() {
        stage.insert(grown, paint(6.0 * 0.9_f32.powi(step)));
        stage.frames(1);
    }
    stage.frames(12);
    let picture = stage.shot();
    stage.world_mut().despawn(grown);
    stage.spawn(paint(6.0));
    assert!(count(&picture, |color| color.x > 0.9) > 2000);
    assert_eq!(differing(&picture, &stage.shot(), 0.01), 0);
}
