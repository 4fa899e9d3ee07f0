//! Light textures and projectors in the fog.

use bevy::{
    light::{DirectionalLightTexture, SpotLightTexture},
    math::DVec3,
    prelude::*,
};

use super::{reference::Light, *};

const SIZE: UVec2 = uvec2(640, 360);

/// The mean difference from the reference, as a share of the reference's mean.
fn error(
    stage: &mut Stage,
    light: Light,
    is_lit: impl Fn(DVec3) -> bool + Copy,
    channel: usize,
) -> f64 {
    let medium = Medium::new(FogLighting {
        ceiling: 20.0,
        ..black(even(60.0))
    });
    stage.on_camera(medium.fog);
    let picture = stage.shot();
    let (mut difference, mut total) = (0.0, 0.0);
    for pixel in some_pixels(SIZE, 1500) {
        let ray = stage.ray_through(pixel);
        let expected = medium.scattering(ray, distance_in_yard(ray), light, 1000, is_lit);
        difference += (f64::from(picture.at(pixel.x, pixel.y)[channel]) - expected).abs();
        total += expected;
    }
    difference / total
}

fn across_the_view() -> Transform {
    Transform::from_xyz(-9.0, 4.0, -10.0).looking_to(Vec3::X, Vec3::Y)
}

#[test]
fn a_projector_throws_a_coloured_and_shadowed_beam() {
    let mut stage = yard(SIZE, Color::BLACK);
    let light = Light::Beam([1e6, 25.0, 20.0], across_the_view());
    let projector = light.spawn(&mut stage);
    let white = error(&mut stage, light, |_| true, 0);
    assert!(white < 0.04, "{white}");

    let slide = stage.add(color_image(UVec2::splat(64), |at| {
        if at.y < 32 {
            LinearRgba::RED
        } else {
            LinearRgba::BLUE
        }
    }));
    stage
        .world_mut()
        .get_mut::<Projector>(projector)
        .unwrap()
        .slide = slide;
    // It is seen edge-on, and shades the beam's far half.
    stage.object(
        Cuboid::new(0.01, 4.0, 2.0),
        unlit(Color::BLACK),
        Transform::from_xyz(0.0, 4.0, -11.0),
    );
    let is_lit = |at: DVec3| at.x < 0.0 || at.z > -10.0;
    let errors = [
        error(&mut stage, light, |at| is_lit(at) && at.y > 4.0, 0),
        error(&mut stage, light, |at| is_lit(at) && at.y < 4.0, 2),
    ];
    assert!(errors.iter().all(|&error| error < 0.1), "{errors:?}");

    stage.insert(projector, FogGlow(0.0));
    assert_eq!(mean(&stage.shot()), Vec3::ZERO);
}

#[test]
fn fog_dims_what_a_projector_throws() {
    let mut stage = Stage::using(uvec2(33, 33), Renderer::Deferred);
    stage.object(Rectangle::from_length(9.0), matte(), ());
    Light::Beam([1e5, 25.0, 30.0], Transform::from_xyz(0.0, 0.0, 16.0)).spawn(&mut stage);
    let clear = stage.shot().at(16, 16).x;
    stage.on_camera(FogLighting {
        albedo: Color::BLACK,
        ..black(even(40.0))
    });
    let share = stage.shot().at(16, 16).x / clear;
    assert!(
        (share / 0.05_f32.powf((16.0 + 4.0) / 40.0) - 1.0).abs() < 0.01,
        "{share}"
    );
}

#[test]
#[ignore = "Bevy has light textures only where textures are bindless"]
fn on_a_newer_driver_light_textures_shape_the_glow() {
    let mut stage = yard(SIZE, Color::BLACK);
    let spot = SpotLight {
        intensity: 2e7,
        range: 25.0,
        inner_angle: 0.4,
        outer_angle: 0.5,
        ..default()
    };
    let light = Light::Spot(spot, across_the_view());
    let entity = light.spawn(&mut stage);
    let pinhole = stage.add(color_image(UVec2::splat(256), |at| {
        LinearRgba::gray(f32::from((at.as_vec2() - 127.5).length() < 0.28 * 128.0))
    }));
    stage.insert(entity, SpotLightTexture { image: pinhole });
    let is_in_hole =
        |at: DVec3| (at.y - 4.0).hypot(at.z + 10.0) < 0.28 * 0.5_f64.tan() * (at.x + 9.0);
    let beam = error(&mut stage, light, is_in_hole, 0);
    assert!(beam < 0.1, "{beam}");

    // Bevy paints a sun's texture on surfaces as a decal, so this has none.
    let mut stage = Stage::new(SIZE);
    stage.on_camera(FogLighting {
        ceiling: 20.0,
        ..black(even(60.0))
    });
    // The texture spans 200 m, and lets the sun through on one side of x = 0.
    let sun = stage.spawn((
        DirectionalLight::default(),
        Transform::from_scale(Vec3::splat(100.0)).looking_to(Vec3::NEG_Y, Vec3::NEG_Z),
    ));
    let plain = stage.shot();
    let half = stage.add(color_image(uvec2(256, 1), |at| {
        LinearRgba::gray(f32::from(at.x < 128))
    }));
    stage.insert(
        sun,
        DirectionalLightTexture {
            image: half,
            tiled: false,
        },
    );
    let halved = stage.shot();
    let mut shares = [20, SIZE.x - 20].map(|x| halved.at(x, 100).x / plain.at(x, 100).x);
    shares.sort_by(f32::total_cmp);
    assert!(shares[0] < 0.02 && shares[1] > 0.98, "{shares:?}");
}
