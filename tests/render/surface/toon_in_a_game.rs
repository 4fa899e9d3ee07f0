//! `ToonShading` as it comes, against stock Bevy.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::toon::{ball, view_of};
use crate::stage::*;

const SIZE: UVec2 = uvec2(160, 120);

fn brightness(picture: &Picture) -> f32 {
    // A screen shows no more than about this.
    picture
        .pixels
        .iter()
        .map(|pixel| pixel.y.min(2.0))
        .sum::<f32>()
        / picture.pixels.len() as f32
}

/// Draws what is under `root` without and with toon shading.
fn both(stage: &mut Stage, root: Entity) -> [Picture; 2] {
    stage.remove::<ToonShading>(root);
    let stock = stage.shot();
    stage.insert(root, ToonShading::default());
    [stock, stage.shot()]
}

fn meadow() -> (Stage, Entity, Entity) {
    let mut stage = Stage::new(SIZE);
    stage.insert_resource(GlobalAmbientLight::default());
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    let sun = stage.sun(Vec3::NEG_Y, true);
    (stage, root, sun)
}

fn at_elevation(degrees: f32) -> Transform {
    Transform::from_rotation(
        Quat::from_rotation_y(1.2) * Quat::from_rotation_x(-degrees.to_radians()),
    )
}

#[test]
fn ground_follows_stock_bevy_from_noon_to_midnight_with_no_jump_and_keeps_its_shadows() {
    let hill = Sphere::new(60.0)
        .mesh()
        .uv(96, 192)
        .translated_by(Vec3::NEG_Y * 60.0);
    for ground in [Plane3d::default().mesh().size(40.0, 40.0).build(), hill] {
        let (mut stage, root, sun) = meadow();
        stage.look(vec3(0.0, 2.0, 0.5), Vec3::ZERO);
        stage.object(ground, matte(), ChildOf(root));
        let mut last = f32::NAN;
        for degrees in [90.0, 40.0, 20.0, 9.0, 8.3, 7.6, 4.0, -45.0] {
            stage.insert(sun, at_elevation(degrees));
            let [stock, toon] = both(&mut stage, root).each_ref().map(brightness);
            assert!(
                (0.5..2.0).contains(&(toon / stock)),
                "{toon} for {stock} at {degrees}"
            );
            assert!(
                !(7.0..8.5).contains(&degrees) || toon > 0.9 * last,
                "{toon} after {last}"
            );
            last = toon;
        }
        stage.insert(sun, at_elevation(5.0));
        let open = brightness(&stage.shot());
        let wall = Transform::from_translation(at_elevation(0.0).back() * 5.0)
            .with_rotation(at_elevation(0.0).rotation);
        stage.object(Cuboid::new(20.0, 8.0, 0.2), matte(), wall);
        assert!(brightness(&stage.shot()) < 0.7 * open);
    }
}

#[test]
fn a_walk_into_a_sealed_cave_and_past_a_fire_follows_stock_bevy() {
    let (mut stage, root, sun) = meadow();
    stage.insert(sun, at_elevation(50.0));
    stage.object(
        Plane3d::default().mesh().size(80.0, 80.0),
        matte(),
        ChildOf(root),
    );
    for (size, center) in [
        (vec3(6.0, 0.3, 14.0), vec3(0.0, 3.0, -7.0)),
        (vec3(0.3, 3.0, 14.0), vec3(3.0, 1.5, -7.0)),
        (vec3(0.3, 3.0, 14.0), vec3(-3.0, 1.5, -7.0)),
        (vec3(6.0, 3.0, 0.3), vec3(0.0, 1.5, -14.0)),
    ] {
        stage.object(
            Cuboid::from_size(size),
            matte(),
            (Transform::from_translation(center), ChildOf(root)),
        );
    }
    let fire = PointLight {
        intensity: 3e4,
        range: 5.0,
        ..default()
    };
    stage.spawn((fire, Transform::from_xyz(1.2, 0.5, -11.0)));
    let hero = stage.object(Capsule3d::new(0.3, 1.0), matte(), ChildOf(root));
    for z in (-4..=2).map(|step| 3.0 * step as f32) {
        stage.insert(hero, Transform::from_xyz(0.0, 0.8, z));
        stage.look(vec3(0.0, 2.4, z + 2.0), vec3(0.0, 0.3, z));
        let [stock, toon] = both(&mut stage, root);
        let ratio = brightness(&toon) / brightness(&stock);
        assert!((0.5..2.0).contains(&ratio), "{ratio} at {z}");
        assert_eq!(
            count(&toon, |color| color.min_element() < 0.03),
            0,
            "the shade is black at {z}"
        );
    }
}

/// Returns how many tones cover more than a hundredth of the picture each, and the share that those cover.
fn flat_tones(picture: &Picture) -> (usize, f32) {
    let mut counts = std::collections::HashMap::new();
    for pixel in &picture.pixels {
        *counts
            .entry((50.0 * (pixel.y + 0.01).ln()).round() as i32)
            .or_insert(0) += 1;
    }
    let large = Vec::from_iter(
        counts
            .into_values()
            .filter(|&count| count > picture.pixels.len() / 100),
    );
    (
        large.len(),
        large.iter().sum::<usize>() as f32 / picture.pixels.len() as f32,
    )
}

#[test]
fn lamps_make_flat_pools_that_add_up_and_do_not_burn_out() {
    let mut stage = Stage::new(4 * SIZE);
    stage.look(vec3(0.0, 12.0, 0.0), Vec3::ZERO);
    stage.object(
        Plane3d::default().mesh().size(40.0, 40.0),
        matte(),
        ToonShading::default(),
    );
    let lamp = PointLight {
        intensity: 2e5,
        range: 6.0,
        ..default()
    };
    let [one, two] = [-1.0, 1.0].map(|x| {
        stage.spawn((lamp, Transform::from_xyz(x, 0.8, 0.0)));
        stage.shot()
    });
    for picture in [&one, &two] {
        let (tones, share) = flat_tones(picture);
        assert!(
            (3..=6).contains(&tones) && share > 0.95,
            "{tones} tones cover {share}"
        );
        assert_eq!(count(picture, |color| color.y > 1.4), 0);
    }
    assert!(
        one.pixels
            .iter()
            .zip(&two.pixels)
            .all(|(one, two)| two.y > one.y - 0.01)
    );
    assert!(brightness(&two) > 1.3 * brightness(&one));
}

#[test]
fn a_torch_shows_the_far_half_of_a_face_and_does_not_shine_through_a_wall() {
    let mut stage = Stage::new(SIZE);
    stage.look(Vec3::Z, Vec3::ZERO);
    stage.object(Sphere::new(0.15), matte(), ToonShading::default());
    let torch = PointLight {
        intensity: 1e5,
        shadow_maps_enabled: true,
        ..default()
    };
    stage.spawn((torch, Transform::from_xyz(2.0, 0.0, 0.0)));
    let picture = stage.shot();
    let [far, near] = [68, 92].map(|x| picture.at(x, 60).y);
    assert!(
        near > 0.3 && (0.15..0.4).contains(&(far / near)),
        "{far} beside {near}"
    );

    stage.object(
        Cuboid::new(0.1, 3.0, 3.0),
        matte(),
        (Transform::from_xyz(0.9, 0.0, -1.0), ToonShading::default()),
    );
    assert_eq!(count(&stage.shot(), |color| color.y > 0.005), 0);
}

#[test]
fn highlights_follow_the_material_and_stay_off_floors_and_out_of_normal_maps() {
    let (mut stage, ball) = ball(vec3(0.4, 0.6, 0.7).normalize(), false);
    stage.insert(ball, ToonShading::default());
    let mut random = fastrand::Rng::with_seed(1);
    let grain = Vec::from_iter(
        (0..256 * 256).map(|_| vec![random.u8(40..216), random.u8(40..216), 220, 255]),
    );
    let grain = stage.add(image(
        UVec2::splat(256),
        bevy::render::render_resource::TextureFormat::Rgba8Unorm,
        |at| grain[(256 * at.y + at.x) as usize].clone(),
    ));
    let tangents = stage.add(
        Sphere::new(1.0)
            .mesh()
            .uv(64, 32)
            .with_generated_tangents()
            .unwrap(),
    );
    stage.insert(ball, Mesh3d(tangents));
    let mut shine = |perceptual_roughness, metallic, normal_map_texture| {
        let base_color = Color::linear_rgb(0.2, 0.02, 0.02);
        let material = stage.add::<StandardMaterial>(StandardMaterial {
            base_color,
            perceptual_roughness,
            metallic,
            normal_map_texture,
            ..default()
        });
        stage.insert(ball, MeshMaterial3d(material));
        let picture = stage.shot();
        [
            count(&picture, |color| color.y > 0.15),
            count(&picture, |color| color.x > 0.28 && color.y < 0.1),
        ]
    };
    let (plastic, armour) = (shine(0.3, 0.0, None), shine(0.3, 1.0, None));
    assert!(
        plastic[0] > 500 && armour[0] == 0 && armour[1] > 500,
        "{plastic:?}, {armour:?}"
    );
    assert_eq!(shine(0.95, 0.0, Some(grain.clone())), [0, 0]);
    assert!(shine(0.3, 0.0, Some(grain))[0] <= plastic[0]);

    let (mut stage, root, sun) = meadow();
    let polished = StandardMaterial {
        perceptual_roughness: 0.2,
        ..Color::BLACK.into()
    };
    stage.object(
        Plane3d::default().mesh().size(40.0, 40.0),
        polished,
        ChildOf(root),
    );
    stage.insert(root, ToonShading::default());
    stage.insert(
        sun,
        Transform::from_xyz(0.0, 1.0, -1.0).looking_at(Vec3::ZERO, Vec3::Y),
    );
    stage.look(vec3(0.0, 3.0, 3.0), Vec3::ZERO);
    assert!(brightness(&stage.shot()) < 1e-3);
    stage.on_camera(view_of(3.0));
    assert!(brightness(&stage.shot()) < 1e-3);
}

#[test]
fn an_unlit_material_is_shaded_unless_it_opts_out_and_glass_stays_glass() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let lit = stage.shot();
    let material = stage.add::<StandardMaterial>(unlit(Color::WHITE));
    stage.insert(ball, MeshMaterial3d(material));
    assert_eq!(differing(&stage.shot(), &lit, 0.002), 0);
    let toon = stage
        .world_mut()
        .entity_mut(ball)
        .take::<ToonShading>()
        .unwrap();
    let root = stage.spawn((Transform::IDENTITY, Visibility::default(), toon));
    stage.insert(ball, (ChildOf(root), OptOut::<ToonShading>::default()));
    assert_eq!(stage.shot().at(20, 64).xyz(), Vec3::ONE);

    stage.object(
        Rectangle::from_length(9.0),
        unlit(LinearRgba::rgb(0.1, 1.0, 0.1)),
        Transform::from_xyz(0.0, 0.0, -3.0),
    );
    stage.on_camera(bevy::camera::Hdr);
    let glass = stage.add::<StandardMaterial>(StandardMaterial {
        specular_transmission: 1.0,
        perceptual_roughness: 0.1,
        ..default()
    });
    stage.insert(ball, MeshMaterial3d(glass));
    let stock = stage.shot().at(80, 64).xyz();
    stage.remove::<OptOut<ToonShading>>(ball);
    let toon = stage.shot().at(80, 64).xyz();
    stage.insert(ball, ClassicShading::LAMBERT);
    let classic = stage.shot().at(80, 64).xyz();
    assert!(
        stock.y > 0.8 && toon.abs_diff_eq(stock, 0.02) && classic.abs_diff_eq(stock, 0.02),
        "{toon} and {classic} for {stock}"
    );
}
