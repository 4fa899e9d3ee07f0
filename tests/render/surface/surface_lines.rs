//! Lines on a surface, and its back.

use bevy::{
    camera::{ImageRenderTarget, RenderTarget},
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use super::every_path;
use crate::stage::*;

fn white_lines(pattern: LinePattern, width: f32) -> SurfaceLines {
    SurfaceLines {
        pattern,
        width,
        color: Color::WHITE,
    }
}

#[test]
fn lines_keep_their_width_in_pixels() {
    let mut stage = Stage::new(uvec2(200, 200));
    let wall = stage.object(Rectangle::from_length(100.0), unlit(Color::BLACK), ());
    for (distance, width) in [(1.0, 1.0), (1.0, 5.0), (3.0, 2.5)] {
        stage.look(vec3(0.003, 0.002, distance), vec3(0.003, 0.002, 0.0));
        for (pattern, across) in [
            (LinePattern::Grid { spacing: 1.0 }, width),
            (LinePattern::Contours { spacing: 1.0 }, 0.0),
        ] {
            stage.insert(wall, white_lines(pattern, width));
            let picture = stage.shot();
            let drawn = (80..120)
                .map(|at| vec2(picture.at(at, 80).x, picture.at(80, at).x))
                .sum::<Vec2>();
            assert!(
                drawn.abs_diff_eq(vec2(across, width), 0.05),
                "{drawn} for {width} of {pattern:?}"
            );
        }
    }

    stage.world_mut().despawn(wall);
    stage.object(
        Sphere::new(1.0).mesh().uv(256, 128),
        unlit(Color::BLACK),
        white_lines(LinePattern::Rim, 4.0),
    );
    for distance in [3.0, 6.0] {
        stage.look(Vec3::Z * distance, Vec3::ZERO);
        let picture = stage.shot();
        let drawn: f32 = (0..200).map(|x| picture.at(x, 100).x).sum();
        assert!((drawn / 2.0 - 4.0).abs() < 1.0, "{drawn} from {distance} m");
    }
}

#[test]
fn each_camera_draws_lines_by_its_own_scale_factor() {
    let mut stage = Stage::new(uvec2(200, 200));
    let lines = white_lines(LinePattern::Grid { spacing: 1.0 }, 2.0);
    stage.object(Rectangle::from_length(100.0), unlit(Color::BLACK), lines);
    stage.look(vec3(0.003, 0.002, 1.0), vec3(0.003, 0.002, 0.0));
    let format = bevy::render::render_resource::TextureFormat::Rgba16Float;
    let minimap = stage.add(Image::new_target_texture(64, 64, format, None));
    let other = stage.spawn(plain_camera(&minimap));
    let target = |handle, scale_factor| {
        RenderTarget::Image(ImageRenderTarget {
            handle,
            scale_factor,
        })
    };
    for (own, others) in [(1.0, 2.0), (2.0, 1.0), (1.5, 1.5)] {
        stage.on_camera((target(stage.target.clone(), own), Projection::default()));
        stage.insert(
            other,
            (target(minimap.clone(), others), Projection::default()),
        );
        let picture = stage.shot();
        let drawn: f32 = (80..120).map(|x| picture.at(x, 80).x).sum();
        assert!((drawn - 2.0 * own).abs() < 0.05, "{drawn} at {own}");
    }
}

#[test]
fn a_grid_fades_toward_the_horizon_without_moire() {
    let mut stage = Stage::new(uvec2(320, 180));
    stage.look(vec3(0.3, 1.7, 0.0), vec3(3.0, 1.7, -10.0));
    stage.object(
        Plane3d::default().mesh().size(2000.0, 2000.0),
        unlit(Color::BLACK),
        white_lines(LinePattern::Grid { spacing: 1.0 }, 1.5),
    );
    let picture = stage.shot();
    let brightest = |rows: std::ops::Range<u32>| {
        picture
            .iter()
            .filter(|(at, _)| rows.contains(&at.y))
            .map(|(_, color)| color.x)
            .fold(0.0, f32::max)
    };
    // Within 4 rows of the horizon a cell is less than 3 pixels wide.
    assert!(brightest(90..94) < 0.02 && brightest(150..180) > 0.99);
    assert!(count(&picture, |color| color.x > 0.5) < 4000);
}

#[test]
fn the_back_is_lit_like_a_front_and_has_its_own_colour() {
    let red = Color::linear_rgb(0.8, 0.2, 0.2);
    for mut stage in every_path(uvec2(48, 48)) {
        let mesh = Mesh::from(Rectangle::from_length(2.0))
            .with_generated_tangents()
            .unwrap();
        let tilted = Transform::from_rotation(Quat::from_rotation_y(0.4));
        let entity = stage.object(
            mesh.clone(),
            StandardMaterial {
                base_color: red,
                ..matte()
            },
            tilted,
        );
        let red_front = stage.shot();
        stage.world_mut().despawn(entity);
        let entity = stage.object(mesh, matte(), tilted);
        let white_front = stage.shot();
        assert!(differing(&red_front, &white_front, 0.1) > 500);

        for scale in [Vec3::ONE, vec3(-1.0, 1.0, 1.0)] {
            stage.insert(
                entity,
                (tilted.with_scale(scale), BackFace { color: Some(red) }),
            );
            assert_eq!(differing(&stage.shot(), &white_front, 0.01), 0);
            stage.insert(
                entity,
                tilted.with_scale(scale) * Transform::from_scale(vec3(-1.0, 1.0, -1.0)),
            );
            assert_eq!(differing(&stage.shot(), &red_front, 0.01), 0);
        }
    }
}
