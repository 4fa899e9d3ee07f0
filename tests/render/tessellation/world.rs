//! Terrain at the scale of a world: how many triangles it takes, which are drawn, and how often they are made.

use bevy::{
    camera::visibility::NoCpuCulling,
    pbr::{
        RenderMeshInstances,
        wireframe::{Wireframe, WireframePlugin},
    },
    prelude::*,
    render::{
        RenderApp,
        mesh::{RenderMesh, RenderMeshBufferInfo},
        render_asset::RenderAssets,
        view::{NoIndirectDrawing, RenderVisibleEntities},
    },
};
use bevy_shadecraft::prelude::*;
use headless::land::mountains;

use super::{
    SMALL,
    adaptive::{ON_ROUGH_GROUND, terrain_error},
    coarse_ball,
    land::*,
};
use crate::{geometry::*, stage::*};

#[test]
fn white_noise_never_gets_several_triangles_for_each_pixel() {
    let mut stage = Stage::new(uvec2(160, 90));
    Land::new(1024, 10.0, noise).spawn(&mut stage, matte());
    // From here the square is 45 pixels wide.
    stage.look(
        Vec3::Y * (1.0 + 10.0 / std::f32::consts::FRAC_PI_8.tan()),
        Vec3::ZERO,
    );
    made_until_settled(&mut stage);
    let per_pixel = stage.status().demand as f32 / (45.0 * 45.0);
    assert!((0.02..2.0).contains(&per_pixel), "{per_pixel}");
}

#[test]
fn a_step_makes_only_the_near_triangles_again() {
    let (mut stage, land) = (Stage::new(FULL_HD), Land::mountains(1024, 2000.0));
    land.spawn(&mut stage, matte());
    let step = |step: u32| {
        let eye = land.above(vec2(200.0 + 0.2 * step as f32, 300.0), 1.7);
        stage.look(eye, eye + Vec3::X);
        made_until_settled(&mut stage)
    };
    let made = (0..=100).map(step).skip(1).sum::<u64>();
    let share = made as f32 / 100.0 / stage.status().triangles as f32;
    assert!((0.001..0.1).contains(&share), "{share}");
}

#[test]
fn in_flight_at_100_m_a_second_the_error_stays_that_of_rough_ground_and_memory_levels_off() {
    let (mut stage, land) = (Stage::new(uvec2(240, 135)), Land::mountains(256, 2000.0));
    let entity = land.spawn(&mut stage, matte());
    let place = |frame: u32| {
        let heading = Vec2::from_angle(frame as f32 * (100.0 / 60.0) / 150.0);
        Transform::from_translation(land.above(150.0 * heading, 15.0))
            .looking_to(vec3(-heading.y, -0.4, heading.x), Vec3::Y)
    };
    let mut bytes = Vec::new();
    for frame in (0..3 * 565).step_by(3) {
        stage.on_camera(place(frame));
        made_until_settled(&mut stage);
        bytes.push(stage.gpu_bytes());
        if frame % 60 == 0 && frame < 565 {
            let mesh = stage.bake(entity);
            let error = terrain_error(&stage, &mesh, |at| land.height(at.xz()));
            assert!(error <= ON_ROUGH_GROUND, "{error} px in frame {frame}");
            assert_eq!(open_loops(&triangles(&mesh)), 1);
        }
    }
    let [_, second, third] = [0, 1, 2].map(|lap| *bytes[lap * 188..][..188].iter().max().unwrap());
    assert!(
        third <= second + second / 20,
        "{second} bytes in the second lap, and {third} in the third"
    );

    stage.world_mut().despawn(entity);
    made_until_settled(&mut stage);
    land.spawn(&mut stage, matte());
    made_until_settled(&mut stage);
    assert!(stage.gpu_bytes() <= third + third / 20);
}

/// Those of all meshes that the render world lists for the camera.
fn triangles_in_view(stage: &mut Stage) -> u64 {
    let world = stage.sub_app_mut(RenderApp).world_mut();
    let mut views = world.query_filtered::<&RenderVisibleEntities, With<Camera3d>>();
    let (instances, meshes) = (
        world.resource::<RenderMeshInstances>(),
        world.resource::<RenderAssets<RenderMesh>>(),
    );
    let visible = views
        .single(world)
        .unwrap()
        .get::<Mesh3d>()
        .unwrap()
        .iter_visible();
    let counts = visible.map(|(_, &mesh)| {
        match meshes
            .get(instances.mesh_asset_id(mesh).unwrap())
            .unwrap()
            .buffer_info
        {
            RenderMeshBufferInfo::Indexed { count, .. } => u64::from(count / 3),
            RenderMeshBufferInfo::NonIndexed => 0,
        }
    });
    counts.sum()
}

#[test]
fn tiles_out_of_view_are_not_drawn_and_the_rest_looks_like_one_mesh_under_every_way_to_draw() {
    let land = Land::new(128, 40.0, |at| 12.0 * mountains(at.as_vec2() / 50.0, 6));
    let variants: [fn(&mut Stage, Entity); 6] = [
        |_, _| {},
        |stage, _| stage.on_camera(NoIndirectDrawing),
        |stage, entity| stage.insert(entity, NoCpuCulling),
        |stage, entity| stage.insert(entity, Wireframe),
        |stage, entity| stage.insert(entity, Outlined::new(LinearRgba::RED, 3.0)),
        |stage, entity| {
            stage.insert(entity, NoFog);
            stage.on_camera(FogLighting::THICK);
        },
    ];
    for (variant, apply) in variants.into_iter().enumerate() {
        let mut stage = Stage::with(uvec2(240, 135), headless::plugins(), |app| {
            _ = app.add_plugins(WireframePlugin::default())
        });
        let entity = land.spawn(&mut stage, matte());
        // Facets look the same from a height map and from a bake.
        stage.insert(entity, (FlatShaded, Tessellated::pixel_error(0.5)));
        stage.sun(vec3(0.3, -0.4, -1.0), true);
        stage.look(land.above(vec2(0.0, 9.0), 4.0), land.above(Vec2::ZERO, 1.0));
        apply(&mut stage, entity);
        stage.settle().unwrap();
        stage.look(
            land.above(vec2(0.0, 4.0), 2.0),
            land.above(Vec2::NEG_Y * 5.0, 1.0),
        );
        let (tiled, all) = (stage.shot(), stage.status().triangles);
        if variant == 0 {
            let in_view = triangles_in_view(&mut stage);
            assert!(
                (all / 20..all * 2 / 3).contains(&in_view),
                "{in_view} of {all}"
            );
        }
        let baked = stage.bake(entity);
        let baked = stage.add(baked);
        stage.remove::<(Displacement, Tessellated)>(entity);
        stage.insert(entity, Mesh3d(baked));
        let wrong = differing(&stage.shot(), &tiled, 0.02);
        assert!(
            wrong <= 10 && count(&tiled, |color| color.x > 0.05) > 3000,
            "{wrong} pixels in variant {variant}"
        );
    }
}

#[test]
fn steady_motion_does_not_keep_it_busy_and_travelling_with_the_ground_makes_nothing() {
    let mut stage = Stage::new(uvec2(160, 90));
    let ship = Land::mountains(64, 500.0).spawn(&mut stage, matte());
    stage.on_camera((ChildOf(ship), Transform::from_xyz(0.0, 500.0, 0.0)));
    let ball = stage.object(coarse_ball(), matte(), Tessellated::level(4.0));
    made_until_settled(&mut stage);
    let mut quiet = 0;
    for frame in 0..2000 {
        let turned = Transform::from_rotation(Quat::from_rotation_y(0.1 * frame as f32));
        // As in `FixedUpdate`, every other frame is left out.
        let turned = if frame % 2 == 0 {
            turned
        } else {
            *stage.world().get::<Transform>(ball).unwrap()
        };
        stage.insert(
            ball,
            turned.with_scale(Vec3::splat(1.0 + 64.0 * f32::EPSILON)),
        );
        stage.insert(
            ship,
            turned
                .with_scale(Vec3::ONE)
                .with_translation(Vec3::X * (frame / 2) as f32),
        );
        stage.frame_without_drawing().unwrap();
        assert_eq!(stage.status().generated_triangles, 0);
        quiet = if stage.status().is_busy { 0 } else { quiet + 1 };
        if quiet == 50 {
            return;
        }
    }
    panic!("it stays busy");
}

#[test]
fn a_camera_that_moves_in_fixed_update_does_not_keep_it_busy_at_240_frames_a_second() {
    let mut stage = Stage::new(uvec2(160, 90));
    stage.object(coarse_ball(), matte(), Tessellated::level(4.0));
    made_until_settled(&mut stage);
    stage.set_time_step(std::time::Duration::from_secs(1) / 240);
    let walk = |mut camera: Single<&mut Transform, With<Camera>>| camera.translation.x += 0.01;
    stage.add_systems(FixedUpdate, walk);
    let mut quiet = 0;
    let is_ever_quiet = (0..2000).any(|_| {
        stage.frame_without_drawing().unwrap();
        quiet = if stage.status().is_busy { 0 } else { quiet + 1 };
        quiet == 100
    });
    assert!(is_ever_quiet);
}

#[test]
fn a_large_job_does_not_hold_up_a_small_one() {
    let mut stage = Stage::new(FULL_HD);
    stage.object(coarse_ball(), matte(), Tessellated::level(2.0));
    let before = made_until_settled(&mut stage);
    Land::new(4096, 40.0, |at| 0.2 * noise(at) - 2.0).spawn(&mut stage, matte());
    stage.frame_without_drawing().unwrap();
    stage.object(coarse_ball(), matte(), Tessellated::level(4.0));
    (0..2).for_each(|_| stage.frame_without_drawing().unwrap());
    assert_eq!(
        (stage.status().triangles - before, stage.status().is_busy),
        (20 * 24, true)
    );
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn sample_knights_by_the_hundred_fit_the_default_budget() {
    let mut stage = Stage::new(FULL_HD);
    stage.look(vec3(0.0, 2.0, 3.0), vec3(0.0, 1.0, -5.0));
    let knight: Handle<Gltf> =
        stage.load(sample_files(|path| path.ends_with("Knight.glb")).remove(0));
    let scene = stage
        .world()
        .resource::<Assets<Gltf>>()
        .get(&knight)
        .unwrap()
        .scenes[0]
        .clone();
    for index in 0..200 {
        let place = Transform::from_xyz(
            (index % 20) as f32 * 1.5 - 14.25,
            0.0,
            (index / 20) as f32 * -1.5,
        );
        stage.spawn((WorldAssetRoot(scene.clone()), place, Tessellated::default()));
    }
    made_until_settled(&mut stage);
    let status = stage.status();
    println!("{status:?}");
    assert!(status.demand == status.triangles && status.triangles > 1_000_000);
}

#[test]
fn ground_survives_being_disabled_hidden_and_given_a_map_that_changes_in_every_frame() {
    let mut stage = Stage::new(SMALL);
    stage.look(Vec3::Y * 5.0, Vec3::ZERO);
    let map = stage.add(float_map(1024, |_| 0.0));
    let entity = stage.object(
        Plane3d::default(),
        unlit(Color::WHITE),
        Displacement::new(map.clone(), 1.0),
    );
    while stage.status().triangles == 0 {
        stage
            .world_mut()
            .resource_mut::<Assets<Image>>()
            .get_mut(&map)
            .unwrap()
            .data
            .as_mut()
            .unwrap()[0] ^= 1;
        stage.frames(1);
    }
    let shown = stage.shot();
    assert!(count(&shown, |color| color.x > 0.5) > 30);

    stage.insert(entity, Tessellated::level(3.0));
    stage.frames(1);
    stage.insert(entity, bevy::ecs::entity_disabling::Disabled);
    made_until_settled(&mut stage);
    assert_eq!(stage.status().triangles, 0);
    stage.remove::<bevy::ecs::entity_disabling::Disabled>(entity);
    assert_eq!(
        (
            differing(&stage.shot(), &shown, 0.0),
            stage.status().triangles
        ),
        (0, 26)
    );
    for visibility in [Visibility::Hidden, Visibility::Visible] {
        stage.insert(entity, visibility);
        stage.frames(1);
    }
    assert_eq!(differing(&stage.picture(), &shown, 0.0), 0);
}
