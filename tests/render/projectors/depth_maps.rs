//! The depth maps that let meshes block projectors.

use bevy::{ecs::entity_disabling::Disabled, pbr::ShadowView, prelude::*};
use bevy_shadecraft::prelude::*;

use super::{
    beams::{SIZE, color_at, wall},
    decals::in_front,
};
use crate::stage::*;

fn maps(stage: &Stage) -> usize {
    let world = stage.render_world();
    (world.try_query::<&ShadowView>()).map_or(0, |mut views| views.iter(world).count())
}

#[test]
fn only_those_in_sight_that_ask_have_one() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, matte());
    stage.spawn(Projector::paint(default(), 10.0));
    stage.spawn((Projector::default(), Transform::from_xyz(90.0, 0.0, 3.0)));
    stage.shot();
    assert_eq!(maps(&stage), 0);
    stage.spawn((Projector::default(), in_front(3.0)));
    stage.shot();
    assert_eq!(maps(&stage), 1);
}

#[test]
fn a_shadow_goes_with_its_blocker_whatever_has_changed() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    stage.look(vec3(0.0, -4.0, 4.0), Vec3::ZERO);
    stage.spawn((deep_paint(default(), 1.0), in_front(3.0)));
    let texture = |alpha| color_image(UVec2::ONE, move |_| LinearRgba::WHITE.with_alpha(alpha));
    let mask = stage.add(texture(1.0));
    let leaf = StandardMaterial {
        base_color_texture: Some(mask.clone()),
        alpha_mode: AlphaMode::Mask(0.5),
        ..default()
    };
    let blocker = stage.object(Rectangle::from_length(0.4), leaf, in_front(2.0));
    stage.shot();
    let mut after = |change: &dyn Fn(&mut Stage)| {
        change(&mut stage);
        stage.frames(2);
        color_at(&stage, Vec3::ZERO).x
    };
    assert_eq!(after(&|_| {}), 0.0);
    assert_eq!(
        after(&|stage| stage.insert(blocker, Transform::from_xyz(3.0, 0.0, 2.0))),
        1.0
    );
    assert_eq!(after(&|stage| stage.insert(blocker, in_front(2.0))), 0.0);
    for alpha in [0.0, 1.0] {
        let erase = |stage: &mut Stage| {
            let mut images = stage.world_mut().resource_mut::<Assets<Image>>();
            images.insert(&mask, texture(alpha)).unwrap();
        };
        assert_eq!(after(&erase), 1.0 - alpha);
    }
    assert_eq!(after(&|stage| stage.insert(blocker, Disabled)), 1.0);
}

#[test]
fn no_beam_passes_a_slab_however_many_and_past_the_limit_the_faintest_go_dark() {
    let mut stage = Stage::new(uvec2(160, 160));
    stage.object(Rectangle::from_length(40.0), matte(), ());
    stage.object(Rectangle::from_length(40.0), matte(), in_front(30.0));
    let spot = |index: u32| ((uvec2(index % 12, index / 12).as_vec2() - 5.5) * 1.5).extend(30.0);
    let mut count_before = 0;
    for total in [8, 25, 49, 81, 140] {
        for index in count_before..total {
            let light = Projector {
                mode: ProjectorMode::Light {
                    lumens: if index < 12 { 1e3 } else { 1e4 },
                },
                range: 60.0,
                ..deep_paint(default(), 1.0)
            };
            stage.spawn((light, Transform::from_translation(spot(index) + Vec3::Z)));
        }
        count_before = total;
        stage.look(vec3(0.0, 0.0, 25.0), Vec3::ZERO);
        assert_eq!(
            count(&stage.shot(), |color| color != Vec3::ZERO),
            0,
            "of {total}"
        );

        stage.look(vec3(0.0, 0.0, 55.0), Vec3::ZERO);
        stage.frames(1);
        let picture = stage.picture();
        for index in 0..total {
            let pixel = stage.pixel_of(spot(index)).as_uvec2();
            let is_lit = picture.at(pixel.x, pixel.y).x > 0.1;
            assert_eq!(is_lit, total <= 128 || index >= 12, "{index} of {total}");
        }
    }
    assert_eq!(headless::logged("140 projectors with `shadows`").len(), 1);
}

#[test]
fn a_hundred_that_come_and_move_at_once_are_blocked_in_every_frame() {
    let mut stage = Stage::new(uvec2(200, 200));
    stage.look(vec3(0.0, 0.0, 8.0), Vec3::ZERO);
    let wall = wall(&mut stage, unlit(Color::BLACK));
    stage.insert(wall, Transform::from_rotation(Quat::from_rotation_y(0.3)));
    // The camera sees only its back, which is culled.
    let hidden = Transform::from_xyz(0.0, 0.0, -2.0).with_rotation(Quat::from_rotation_y(3.1));
    let screen = stage.object(Rectangle::from_length(9.0), unlit(Color::BLACK), hidden);
    let paint = Projector {
        max_angle: 180.0,
        ..deep_paint(default(), 0.3)
    };
    let place = |index: u32, frame: u32| {
        let at = uvec2(index % 15, index / 15).as_vec2() * 0.35 - 2.5 + 0.01 * frame as f32;
        Transform::from_translation(at.extend(-4.0)).looking_to(Vec3::Z, Vec3::Y)
    };
    let first = stage.spawn((paint.clone(), place(0, 0)));
    stage.shot();
    let mut decals = vec![first];
    decals.extend((1..105).map(|index| stage.spawn((paint.clone(), place(index, 0)))));
    let painted = |stage: &Stage| count(&stage.picture(), |color| color.x > 0.9);
    for frame in 0..12 {
        for (index, &decal) in (0..).zip(&decals) {
            stage.insert(decal, place(index, frame));
        }
        stage.frames(1);
        assert_eq!(painted(&stage), 0, "in frame {frame}");
    }
    stage.world_mut().despawn(screen);
    stage.frames(1);
    assert!(painted(&stage) > 105 * 20, "{}", painted(&stage));
}
