//! bevy_hanabi: particles with pipelines of their own, like a grass crate's blades.

use bevy::prelude::*;
use bevy_hanabi::{AlphaMode, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::scene::{Scene, *};

/// A row of five yellow squares that stand still.
fn row(alpha_mode: AlphaMode, height: f32) -> EffectAsset {
    let writer = ExprWriter::new();
    let number = writer.attr(Attribute::ID).cast(ScalarType::Float);
    let position = number * writer.lit(Vec3::X) + writer.lit(vec3(-2.0, height, 1.5));
    let position = SetAttributeModifier::new(Attribute::POSITION, position.expr());
    let lifetime = SetAttributeModifier::new(Attribute::LIFETIME, writer.lit(1e3).expr());
    let size = SetAttributeModifier::new(Attribute::SIZE, writer.lit(0.4).expr());
    EffectAsset::new(5, SpawnerSettings::rate(600.0.into()), writer.finish())
        .with_alpha_mode(alpha_mode)
        .with_motion_integration(MotionIntegration::None)
        .init(position)
        .init(lifetime)
        .init(size)
        .render(SetColorModifier::new(vec4(1.0, 1.0, 0.0, 1.0)))
}

#[test]
fn particles_draw_beside_every_effect_and_can_be_kept_free_of_ink() {
    let (mut scene, plain) = unchanged_by_our_plugins("hanabi", |has_ours| {
        let mut scene = Scene::new(has_ours, |app| _ = app.add_plugins(HanabiPlugin));
        scene.add_ground(NoInk);
        for (alpha_mode, height) in [(AlphaMode::Opaque, 0.6), (AlphaMode::Blend, 1.6)] {
            let effect = scene.world_mut().add_asset(row(alpha_mode, height));
            scene.world_mut().spawn(ParticleEffect::new(effect));
        }
        scene.settle().unwrap();
        scene.play(10);
        scene
    });
    let particles = |picture: &headless::Picture| {
        count(picture, |color| color.x.min(color.y) > 0.8 && color.z < 0.2)
    };
    assert!(particles(&plain) > 8000);

    scene.on_camera(red_ink());
    assert!(reds(&scene.shot("hanabi_ink")) > 500);
    scene.on_camera(InkLines {
        foreign_surfaces: false,
        ..red_ink()
    });
    assert_eq!(scene.shot("hanabi_no_ink").differing(&plain, 0.01), 0);

    let effects = (
        ToonShading::default(),
        Outlined::new(RED, 4.0),
        Tessellated::default(),
    );
    scene.object(
        Sphere::new(1.0),
        Color::WHITE,
        (effects, Transform::from_xyz(0.0, 1.0, 0.0)),
    );
    scene.on_camera(FogLighting::default());
    let everything = scene.shot("hanabi_everything");
    assert!(reds(&everything) > 500 && particles(&everything) > particles(&plain) * 9 / 10);
}

#[test]
fn blended_particles_are_fogged_as_opaque_ones_are() {
    let pictures = [AlphaMode::Opaque, AlphaMode::Blend].map(|alpha_mode| {
        let mut scene = Scene::new(true, |app| _ = app.add_plugins(HanabiPlugin));
        scene.add_ground(());
        let effect = scene.world_mut().add_asset(row(alpha_mode, 1.0));
        scene.world_mut().spawn(ParticleEffect::new(effect));
        scene.on_camera(thick_fog());
        scene.settle().unwrap();
        scene.play(10);
        scene.shot(&format!("hanabi_fog_{alpha_mode:?}"))
    });
    let yellow = |picture: &headless::Picture| count(picture, |color| color.x > color.z + 0.1);
    assert!(yellow(&pictures[0]) > 4000 && count(&pictures[0], |color| color.z < 0.2) == 0);
    // Only their edges differ.
    assert!(pictures[1].differing(&pictures[0], 0.03) < 400);
}
