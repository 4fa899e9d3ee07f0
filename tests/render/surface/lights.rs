//! A light arrives the same for every lighting model, and as in stock Bevy.

use bevy::{
    light::{DirectionalLightTexture, PointLightTexture, RectLight, SpotLightTexture},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use crate::stage::*;

const SIZE: UVec2 = uvec2(32, 32);

type Models = (FlatShaded, ClassicShading, ToonShading);

/// Calls `draw` for a wall in stock Bevy, and then under each of our models.
fn under_each_model<T>(
    stage: &mut Stage,
    mut draw: impl FnMut(&mut Stage) -> T,
) -> (T, Vec<(&'static str, T)>) {
    let wall = stage.object(
        Plane3d::new(Vec3::Z, Vec2::splat(2.0))
            .mesh()
            .subdivisions(8),
        matte(),
        (),
    );
    let stock = draw(stage);
    let lambert = |rate| ClassicShading::new(LightingModel::Lambert, rate);
    let toon = ToonShading {
        lamp_pools: false,
        ..default()
    };
    let models: [(_, &dyn Fn(&mut Stage)); 4] = [
        ("physically based", &|stage| stage.insert(wall, FlatShaded)),
        ("Lambert", &|stage| {
            stage.insert(wall, lambert(ShadingRate::Pixel))
        }),
        ("Gouraud", &|stage| {
            stage.insert(wall, lambert(ShadingRate::Vertex))
        }),
        ("toon", &|stage| stage.insert(wall, toon.clone())),
    ];
    let results = models.map(|(name, insert)| {
        stage.remove::<Models>(wall);
        insert(stage);
        (name, draw(stage))
    });
    stage.world_mut().despawn(wall);
    (stock, results.into())
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_the_sun_is_red_at_dusk_and_gone_at_night() {
    let mut stage = Stage::new(SIZE);
    stage.add_atmosphere();
    let sun = stage.sun(Vec3::NEG_Z, false);
    let (stock, ours) = under_each_model(&mut stage, |stage| {
        [2.0_f32, -20.0].map(|elevation| {
            stage.insert(
                sun,
                Transform::from_rotation(Quat::from_rotation_x(-elevation.to_radians())),
            );
            stage.shot().at(16, 16).xyz()
        })
    });
    assert!(
        stock[0].x > 3.0 * stock[0].z && stock[0].x > 0.05,
        "{stock:?}"
    );
    for (model, [dusk, night]) in ours {
        assert!(
            dusk.abs_diff_eq(stock[0], 0.01 * stock[0].x),
            "{model}: {dusk} for {}",
            stock[0]
        );
        assert!(night.max_element() < 1e-3, "{model}: {night}");
    }
}

#[test]
#[ignore = "Bevy has light textures only where textures are bindless"]
fn on_a_newer_driver_light_textures_let_the_same_share_through() {
    let mut stage = Stage::new(SIZE);
    let image = stage.add(color_image(uvec2(8, 8), |at| {
        LinearRgba::gray(0.2 + 0.6 * (at.x % 2) as f32)
    }));
    let place = Transform::from_xyz(0.0, 0.0, 4.0);
    let kinds: [(
        &dyn Fn(&mut Stage) -> Entity,
        &dyn Fn(&mut Stage, Entity, Handle<Image>),
    ); 3] = [
        (
            &|stage| stage.spawn((SpotLight::default(), place)),
            &|stage, light, image| stage.insert(light, SpotLightTexture { image }),
        ),
        (
            &|stage| stage.spawn((PointLight::default(), place)),
            &|stage, light, image| {
                stage.insert(
                    light,
                    PointLightTexture {
                        image,
                        cubemap_layout: default(),
                    },
                )
            },
        ),
        (
            &|stage| stage.spawn((DirectionalLight::default(), place)),
            &|stage, light, image| {
                stage.insert(light, DirectionalLightTexture { image, tiled: true })
            },
        ),
    ];
    for (kind, (spawn, add_texture)) in kinds.into_iter().enumerate() {
        let (stock, ours) = under_each_model(&mut stage, |stage| {
            let light = spawn(stage);
            let plain = stage.shot();
            add_texture(stage, light, image.clone());
            let patterned = stage.shot();
            stage.world_mut().despawn(light);
            let shares = patterned
                .pixels
                .iter()
                .zip(&plain.pixels)
                .map(|(a, b)| a / b.x.max(1e-6));
            Picture {
                size: SIZE,
                pixels: shares.collect(),
            }
        });
        assert!(
            count(&stock, |share| share.x > 0.1 && share.x < 0.9) > 900,
            "light {kind}"
        );
        for (model, shares) in ours {
            assert_eq!(differing(&shares, &stock, 0.01), 0, "light {kind}, {model}");
        }
    }
}

#[test]
fn a_rect_light_lights_every_model() {
    let mut stage = Stage::new(SIZE);
    let light = RectLight {
        intensity: 1e5,
        ..default()
    };
    stage.spawn((light, Transform::from_xyz(0.0, 0.0, 2.0)));
    let (stock, ours) = under_each_model(&mut stage, |stage| stage.shot().at(16, 16).x);
    assert!(stock > 0.05);
    for (model, brightness) in ours {
        assert!(
            (brightness / stock - 1.0).abs() < 0.02,
            "{model}: {brightness} for {stock}"
        );
    }
}

#[test]
fn a_projector_lights_every_model() {
    let mut stage = Stage::new(SIZE);
    stage.spawn((Projector::default(), Transform::from_xyz(0.0, 0.0, 4.0)));
    let side = 8.0 * 15_f32.to_radians().tan();
    let expected = 5e4 / (side * side) / std::f32::consts::PI * exposure();
    for (model, brightness) in under_each_model(&mut stage, |stage| stage.shot().at(16, 16).x).1 {
        assert!(
            (brightness / expected - 1.0).abs() < 0.01,
            "{model}: {brightness} for {expected}"
        );
    }
}
