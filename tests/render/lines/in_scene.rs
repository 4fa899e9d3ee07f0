//! Lines beside blended things, fades, lenses and projections.

use std::f32::consts::PI;

use bevy::{
    camera::{CameraProjection, Hdr, SubCameraView, visibility::VisibilityRange},
    core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, ViewPrepassTextures},
    math::Vec3A,
    post_process::dof::DepthOfField,
    prelude::*,
};

use super::*;

/// A black crate 4 m away, with red lines that are 4 pixels wide.
fn crate_stage(lines: Lines, msaa: Msaa) -> (Stage, Entity) {
    let mut stage = Stage::new(uvec2(128, 96));
    stage.on_camera(msaa);
    let turned = Transform::from_rotation(Quat::from_euler(EulerRot::XYZ, 0.4, 0.5, 0.0));
    let crate_ = stage.object(Cuboid::default(), unlit(Color::BLACK), turned);
    lines.add(&mut stage, crate_);
    (stage, crate_)
}

fn sheet(stage: &mut Stage, material: StandardMaterial, z: f32) -> Entity {
    let place = Transform::from_xyz(0.0, 0.0, z);
    stage.object(Rectangle::from_length(30.0), material, place)
}

fn smoke(alpha: f32) -> StandardMaterial {
    StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..unlit(LinearRgba::GREEN.with_alpha(alpha))
    }
}

fn assert_near(share: f32, expected: f32, what: impl std::fmt::Debug) {
    assert!(
        (share - expected).abs() < 0.04,
        "{share} for {expected}: {what:?}"
    );
}

#[test]
fn smoke_covers_the_lines_behind_it_and_not_those_in_front() {
    for (lines, msaa) in Lines::with_each_msaa() {
        let (mut stage, _) = crate_stage(lines, msaa);
        let clear = stage.shot();
        let cloud = sheet(&mut stage, smoke(0.95), 1.5);
        let share = redness(&stage.shot()) / redness(&clear);
        assert!((share - 0.05).abs() < 0.005, "{share}: {lines:?}");

        stage.insert(cloud, Transform::from_xyz(0.0, 0.0, -1.5));
        let before_smoke = stage.shot();
        let mut solid = clear.iter().filter(|(_, color)| color.x > 0.99).peekable();
        assert!(solid.peek().is_some());
        assert!(
            solid.all(|(at, _)| before_smoke.at(at.x, at.y).x > 0.99),
            "{lines:?}"
        );
    }
}

#[test]
fn glass_tints_and_bends_a_line_as_it_does_the_model() {
    for lines in Lines::BOTH {
        let (mut stage, _) = crate_stage(lines, Msaa::Off);
        let clear = stage.shot();
        let glass = StandardMaterial {
            specular_transmission: 1.0,
            thickness: 10.0,
            perceptual_roughness: 0.0,
            reflectance: 0.0,
            ..Color::linear_rgb(0.5, 1.0, 1.0).into()
        };
        let pane = sheet(&mut stage, glass, 2.0);
        let tilted = Transform::from_xyz(0.0, 0.0, 2.0).with_rotation(Quat::from_rotation_y(0.6));
        stage.insert(pane, tilted.with_scale(Vec3::splat(0.1)));
        let behind = stage.shot();
        let brightest = behind.iter().map(|(_, color)| color.x).fold(0.0, f32::max);
        assert_near(brightest, 0.5, lines);
        assert!(
            red_center(&behind).distance(red_center(&clear)) > 5.0,
            "{lines:?}"
        );
    }
}

#[test]
fn a_line_fades_with_a_dithered_model_and_stays_between_its_levels() {
    for (lines, msaa) in Lines::with_each_msaa() {
        let (mut stage, crate_) = crate_stage(lines, msaa);
        sheet(&mut stage, unlit(Color::BLACK), -3.0);
        let solid = stage.shot();
        let fading = |start: f32| VisibilityRange {
            end_margin: start..start + 2.0,
            ..VisibilityRange::abrupt(0.0, 0.0)
        };
        for (start, left) in [(3.5, 0.75), (2.5, 0.25)] {
            stage.insert(crate_, fading(start));
            let picture = stage.shot();
            let expected = |at: UVec2| left * solid.at(at.x, at.y).x;
            let is_wrong = |(at, color): &(UVec2, Vec4)| (color.x - expected(*at)).abs() > 0.05;
            assert!(
                picture.iter().filter(is_wrong).count() < 10,
                "{lines:?}, {msaa:?}"
            );
        }

        let next = VisibilityRange {
            start_margin: 2.5..4.5,
            ..VisibilityRange::abrupt(0.0, 100.0)
        };
        let level = stage
            .world_mut()
            .entity_mut(crate_)
            .clone_and_spawn_with_opt_in(|parts| {
                parts.allow::<(Mesh3d, MeshMaterial3d<StandardMaterial>, Transform)>();
            });
        stage.insert(level, next);
        lines.add(&mut stage, level);
        assert_near(redness(&stage.shot()) / redness(&solid), 1.0, (lines, msaa));
    }
}

#[test]
fn depth_of_field_keeps_the_line_of_what_is_in_focus() {
    for lines in Lines::BOTH {
        let mut stage = Stage::new(uvec2(128, 96));
        let ball = stage.object(Circle::new(0.8), unlit(Color::BLACK), ());
        lines.add(&mut stage, ball);
        sheet(&mut stage, unlit(Color::BLACK), -20.0);
        stage.on_camera(Hdr);
        let sharp = stage.shot();
        stage.on_camera(DepthOfField {
            focal_distance: 4.0,
            aperture_f_stops: 0.002,
            ..default()
        });
        let focused = stage.shot();
        let solid: Vec<_> = sharp.iter().filter(|(_, color)| color.x > 0.99).collect();
        let left: f32 = solid.iter().map(|(at, _)| focused.at(at.x, at.y).x).sum();
        assert!(
            left > 0.95 * solid.len() as f32,
            "{lines:?}: {left} of {}",
            solid.len()
        );
    }
}

#[test]
fn a_line_has_the_motion_of_its_model() {
    let cases = Lines::BOTH.map(|lines| [(lines, false), (lines, true)]);
    for (lines, has_depth_prepass) in cases.concat() {
        let mut stage = pixel_stage(uvec2(128, 64));
        stage.on_camera(MotionVectorPrepass);
        if has_depth_prepass {
            stage.on_camera(DepthPrepass);
        }
        let disc = stage.object(Circle::new(20.0), unlit(Color::BLACK), ());
        lines.add(&mut stage, disc);
        stage.shot();
        stage.insert(disc, Transform::from_xyz(8.0, 0.0, 0.0));
        stage.frames(1);
        let world = stage.render_world();
        let mut views = world.try_query::<&ViewPrepassTextures>().unwrap();
        let motion =
            stage.read_texture(views.single(world).unwrap().motion_vectors_view().unwrap());
        let picture = stage.picture();
        assert!(count(&picture, |color| color.x > 0.9) > 300);
        for (at, _) in picture.iter().filter(|(_, color)| color.x > 0.9) {
            assert_near(128.0 * motion.at(at.x, at.y).x, 8.0, (lines, at));
        }
    }
}

#[test]
fn a_line_fades_in_bevys_distance_fog() {
    for lines in Lines::BOTH {
        let mut stage = Stage::new(uvec2(128, 96));
        let disc = stage.object(Circle::new(0.5), unlit(Color::BLACK), ());
        lines.add(&mut stage, disc);
        let clear = stage.shot();
        stage.on_camera(DistanceFog {
            color: Color::BLACK,
            falloff: FogFalloff::Exponential { density: 0.25 },
            ..default()
        });
        assert_near(
            redness(&stage.shot()) / redness(&clear),
            (-1.0_f32).exp(),
            lines,
        );
    }
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_a_line_takes_the_haze_of_a_surface_in_its_colour() {
    for lines in Lines::BOTH {
        let mut stage = Stage::new(uvec2(128, 96));
        stage.add_atmosphere();
        stage.sun(vec3(0.5, -0.5, 0.3), false);
        let far = PerspectiveProjection {
            far: 1e5,
            ..default()
        };
        stage.on_camera(Projection::from(far));
        let eye = vec3(0.0, 9000.0, 0.0);
        // Toward the sky, and toward the ground.
        for place in [vec3(0.0, 10_000.0, -20_000.0), vec3(0.0, 4000.0, -20_000.0)] {
            stage.look(eye, place);
            let facing = Transform::from_translation(place).looking_to(place - eye, Vec3::Y);
            let surface = stage.object(Circle::new(3600.0), unlit(LinearRgba::RED), facing);
            stage.remove::<InkLines>(stage.camera);
            let expected = stage.shot();
            stage.world_mut().despawn(surface);

            let disc = stage.object(Circle::new(3000.0), unlit(Color::BLACK), facing);
            lines.add(&mut stage, disc);
            let picture = stage.shot();
            stage.world_mut().despawn(disc);
            let reddest = picture.iter().max_by(|a, b| a.1.x.total_cmp(&b.1.x));
            let (at, color) = reddest.unwrap();
            let expected = expected.at(at.x, at.y);
            assert!(expected.x < 0.98 && expected.z > 0.01, "{expected}");
            assert!(
                color.abs_diff_eq(expected, 0.004),
                "{color} for {expected}: {lines:?}"
            );
        }
    }
}

/// Another projection that is sheared, as in a cabinet drawing.
#[derive(Clone, Debug)]
struct Sheared(OrthographicProjection);

impl CameraProjection for Sheared {
    fn get_clip_from_view(&self) -> Mat4 {
        let shear = Mat3::from_cols(Vec3::X, Vec3::Y, vec3(-0.3, -0.2, 1.0));
        self.0.get_clip_from_view() * Mat4::from_mat3(shear)
    }

    fn get_clip_from_view_for_sub(&self, _: &SubCameraView) -> Mat4 {
        self.get_clip_from_view()
    }

    fn update(&mut self, width: f32, height: f32) {
        self.0.update(width, height);
    }

    fn far(&self) -> f32 {
        self.0.far
    }

    fn get_frustum_corners(&self, near: f32, far: f32) -> [Vec3A; 8] {
        self.0.get_frustum_corners(near, far)
    }
}

#[test]
fn lines_go_round_the_model_under_any_projection() {
    let flat = OrthographicProjection {
        scale: 0.04,
        ..OrthographicProjection::default_3d()
    };
    let around_camera = OrthographicProjection {
        near: -100.0,
        ..flat.clone()
    };
    let mirror = PerspectiveProjection {
        near_clip_plane: vec3(0.4, 0.3, -1.0).normalize().extend(-1.5),
        ..default()
    };
    let projections = [
        (Projection::from(flat.clone()), 100.0),
        (Projection::from(around_camera), -20.0),
        (Projection::from(mirror), 4.0),
        (Projection::custom(Sheared(flat)), 3.0),
    ];
    for (lines, msaa) in Lines::with_each_msaa() {
        let mut stage = Stage::new(uvec2(128, 96));
        let wall = Transform::from_xyz(0.0, 0.0, -1.0).with_rotation(Quat::from_rotation_x(-0.5));
        stage.object(Rectangle::from_length(30.0), unlit(Color::BLACK), wall);
        let disc = stage.object(Circle::new(0.8), unlit(LinearRgba::BLUE), ());
        lines.add(&mut stage, disc);
        for (index, (projection, z)) in projections.iter().enumerate() {
            stage.on_camera((projection.clone(), Transform::from_xyz(0.0, 0.0, *z), msaa));
            let picture = stage.shot();
            // Inside the ring, ink takes half of its width from the disc.
            let radius = (picture.iter().map(|(_, color)| color.z).sum::<f32>() / PI).sqrt();
            let width = redness(&picture) / (2.0 * PI * (radius + 2.0));
            assert!(
                (width - 4.0).abs() < 0.35,
                "{width}: {lines:?}, {msaa:?}, {index}"
            );
        }
    }
}
