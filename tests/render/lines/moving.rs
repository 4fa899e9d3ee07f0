//! Outlines on meshes that deform.

use std::time::Duration;

use bevy::{anti_alias::taa::TemporalAntiAliasing, mesh::morph::MeshMorphWeights, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::*;
use crate::{geometry::noise, tessellation::drawing::deformable_ball};

fn is_white(color: Vec4) -> bool {
    color.xyz().min_element() > 0.5
}

/// Whether a pixel is within `reach` of the white model.
fn is_near_model(picture: &Picture, at: UVec2, reach: i32) -> bool {
    let offsets = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| ivec2(x, y)));
    offsets
        .filter(|offset| offset.length_squared() <= reach * reach)
        .any(|offset| {
            let other = (at.as_ivec2() + offset).as_uvec2().min(picture.size - 1);
            is_white(picture.at(other.x, other.y))
        })
}

#[test]
fn the_line_hugs_a_skinned_morphed_and_displaced_mesh() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(160, 120), renderer);
        stage.look(vec3(0.0, 0.0, 7.0), Vec3::ZERO);
        let (entity, joint) = deformable_ball(&mut stage);
        let map = stage.add(float_map(8, noise));
        stage.insert(
            entity,
            (
                Tessellated::level(6.0),
                Displacement::new(map, 0.4),
                MeshMorphWeights::Value { weights: vec![0.5] },
            ),
        );
        stage.insert(joint, Transform::from_xyz(0.8, 0.3, 0.0));
        let plain = stage.shot();
        stage.insert(entity, Outlined::new(LinearRgba::RED, 4.0));
        for (at, color) in stage.shot().iter() {
            let is_line = is_mostly(color.xyz(), 0);
            assert_eq!(is_white(color), is_white(plain.at(at.x, at.y)), "{at}");
            assert!(
                is_white(color)
                    || (is_line == is_near_model(&plain, at, if is_line { 5 } else { 4 })),
                "{at}: {renderer:?}"
            );
        }
    }
}

#[test]
fn twenty_copies_of_one_mesh_each_have_their_own_pose_and_colour() {
    let mut stage = pixel_stage(uvec2(400, 40));
    let mut shared = None;
    for index in 0..20 {
        let (entity, joint) = deformable_ball(&mut stage);
        let mesh = shared
            .get_or_insert(stage.world().get::<Mesh3d>(entity).unwrap().clone())
            .clone();
        let joints = stage
            .world()
            .get::<bevy::mesh::skinning::SkinnedMesh>(entity)
            .unwrap()
            .joints
            .clone();
        let place = Transform::from_xyz(index as f32 * 20.0 - 190.0, -8.0, 0.0)
            .with_scale(Vec3::splat(5.0));
        stage.insert(joints[0], place);
        stage.insert(
            joint,
            place.with_translation(place.translation + Vec3::Y * index as f32),
        );
        stage.insert(
            entity,
            (
                mesh,
                Outlined::new(Color::linear_rgb(1.0, index as f32 / 64.0, 0.0), 2.0),
            ),
        );
    }
    let picture = stage.shot();
    for index in 0..20 {
        let column = || (0..40).map(|y| picture.at(index * 20 + 10, y));
        let top = column().position(is_white).unwrap();
        assert!(top.abs_diff(23 - index as usize) <= 2, "{index}: {top}");
        assert_eq!(
            column().nth(top - 1).unwrap().xyz(),
            vec3(1.0, index as f32 / 64.0, 0.0)
        );
    }
}

#[test]
fn under_taa_a_line_holds_still_and_leaves_no_trail() {
    for exact_color in [false, true] {
        let mut stage = Stage::new(uvec2(160, 96));
        stage.look(vec3(0.0, 0.0, 7.0), Vec3::ZERO);
        stage.on_camera((TemporalAntiAliasing::default(), bevy::camera::Hdr));
        // With bindless materials, Bevy's own prepass for this mesh is one slot too much for Metal.
        stage.checks_platforms = false;
        let (entity, joint) = deformable_ball(&mut stage);
        stage.insert(
            entity,
            Outlined {
                exact_color,
                ..Outlined::new(LinearRgba::RED, 3.0)
            },
        );
        stage.settle().unwrap();
        stage.set_time_step(Duration::from_millis(16));
        stage.frames(64);
        let still = stage.picture();
        assert!(count(&still, |color| is_mostly(color, 0)) > 200);
        for _ in 0..8 {
            stage.frames(1);
            assert_eq!(
                differing(&stage.picture(), &still, 0.2),
                0,
                "exact colour: {exact_color}"
            );
        }

        for step in 1..=16 {
            stage.insert(joint, Transform::from_xyz(step as f32 * 0.2, 0.0, 0.0));
            stage.frames(1);
        }
        let moving = stage.picture();
        assert!(
            moving
                .iter()
                .all(|(at, color)| color.x < 0.05 || is_near_model(&moving, at, 7)),
            "exact colour: {exact_color}"
        );
    }
}
