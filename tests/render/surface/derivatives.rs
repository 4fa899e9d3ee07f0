//! The values of screen-space derivatives, and `DerivativeView`.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use bevy::{camera::Hdr, core_pipeline::tonemapping::Tonemapping, math::Affine2, prelude::*};
use bevy_shadecraft::prelude::*;

use super::{every_unlit_path, light_by_normal};
use crate::{geometry::*, stage::*};

fn right_angle() -> Projection {
    PerspectiveProjection {
        fov: FRAC_PI_2,
        ..default()
    }
    .into()
}

#[test]
fn derivatives_have_their_known_values() {
    let mut stage = Stage::with_own_material(uvec2(500, 500));
    stage.on_camera(right_angle());
    stage.look(Vec3::ZERO, Vec3::NEG_Z);
    let quad = stage.own_object(Rectangle::default(), default(), ());
    let near = Transform::from_xyz(0.0, 0.0, -1.0);
    let turned = near.with_rotation(Quat::from_rotation_z(FRAC_PI_3));
    let sine = FRAC_PI_3.sin();
    // The derivatives along x and y, and `fwidth`, times 250.
    let cases = [
        ("in.uv.x", near, vec3(1.0, 0.0, 1.0)),
        (
            "in.uv.x",
            Transform::from_xyz(0.0, 0.0, -2.0),
            vec3(2.0, 0.0, 2.0),
        ),
        (
            "in.uv.x",
            near.with_scale(Vec3::splat(0.5)),
            vec3(2.0, 0.0, 2.0),
        ),
        ("in.uv.x", turned, vec3(0.5, -sine, 0.5 + sine)),
        // Height falls as y grows; in GLSL this would be positive.
        ("in.world_position.y", near, vec3(0.0, -1.0, 1.0)),
        ("in.world_normal.z", turned, Vec3::ZERO),
    ];
    for (value, place, expected) in cases {
        let body = format!(
            "return vec4(2.0 + 250.0 * vec3(dpdx({value}), dpdy({value}), fwidth({value})), 1.0);"
        );
        stage.set_own_fragment("", &body);
        stage.insert(quad, place);
        let found = stage.shot().at(260, 240).xyz() - 2.0;
        assert!(
            found.abs_diff_eq(expected, 0.005),
            "{found} for {expected}: {value}"
        );
    }
}

#[test]
fn each_view_shows_the_colour_that_its_legend_gives() {
    for (index, mut stage) in every_unlit_path(uvec2(128, 128)).enumerate() {
        stage.on_camera((right_angle(), Tonemapping::TonyMcMapface));
        if index == 1 {
            stage.on_camera((Hdr, FogLighting::THICK));
        }
        stage.look(Vec3::Z, Vec3::ZERO);
        let texture = stage.add(color_image(uvec2(256, 256), |_| LinearRgba::RED));
        let textured = |tiling: Vec2| StandardMaterial {
            base_color_texture: Some(texture.clone()),
            uv_transform: Affine2::from_scale(tiling),
            ..default()
        };
        let quad = stage.object(Rectangle::default(), textured(Vec2::ONE), ());
        let plain = stage.shot();
        // The quad is 64 pixels wide.
        let cases = [
            (DerivativeView::Normals, Vec2::ONE, "+Z"),
            (
                DerivativeView::UvDerivatives,
                Vec2::splat(0.25),
                "1/256 per pixel",
            ),
            (DerivativeView::MipLevel, Vec2::ONE, "level 2"),
            (DerivativeView::MipLevel, vec2(1.0, 16.0), "level 6"),
            (DerivativeView::Anisotropy, vec2(-4.0, 1.0), "4 to 1"),
            (
                DerivativeView::TexelDensity,
                vec2(8.0, 2.0),
                "1024 per metre",
            ),
        ];
        for (view, tiling, meaning) in cases {
            let material = stage.add::<StandardMaterial>(textured(tiling));
            stage.insert(quad, MeshMaterial3d(material));
            stage.on_camera(view);
            let (expected, _) = view
                .legend()
                .into_iter()
                .find(|(_, text)| text == meaning)
                .expect(meaning);
            let found = stage.shot().at(70, 60).xyz();
            assert!(
                found.abs_diff_eq(expected.to_linear().to_vec3(), 0.01),
                "{found}: {meaning}, path {index}"
            );
        }
        stage.remove::<DerivativeView>(stage.camera);
        assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
    }
}

#[test]
fn a_facet_keeps_its_normal_at_extreme_zoom_and_far_from_the_origin() {
    let mut stage = Stage::new(uvec2(64, 64));
    light_by_normal(&mut stage);
    stage.on_camera(DerivativeView::Normals);
    let face = [
        vec3(-1.0, -1.0, 0.4),
        vec3(1.0, -1.0, -0.3),
        vec3(0.2, 1.0, 0.1),
    ];
    let rock = stage.object(
        mesh_of(&[face.map(|corner| 3.0 * corner)]),
        matte(),
        FlatShaded,
    );
    for (center, metres_per_pixel) in [
        (Vec3::ZERO, 1e-2),
        (vec3(3.0, 2.0, 1.0), 1e-4),
        (vec3(8192.0, 0.0, -8192.0), 1e-2),
    ] {
        stage.insert(rock, Transform::from_translation(center));
        stage.look(center + Vec3::Z * 5.0, center);
        stage.on_camera(Projection::from(OrthographicProjection {
            scale: metres_per_pixel,
            ..OrthographicProjection::default_3d()
        }));
        let error = |color: &Vec4| {
            (color.xyz() * 2.0 - 1.0)
                .angle_between(face_normal(face))
                .to_degrees()
        };
        let worst = stage.shot().pixels.iter().map(error).fold(0.0, f32::max);
        assert!(
            worst < 1.0,
            "{worst} degrees at {center}, {metres_per_pixel} m for each pixel"
        );
    }
}
