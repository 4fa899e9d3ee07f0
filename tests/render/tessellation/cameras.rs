//! Detail goes where the cameras look, whatever their lenses.

use bevy::{
    camera::{ScalingMode, Viewport},
    math::DVec3,
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;

use super::{
    SMALL,
    adaptive::{ON_ROUGH_GROUND, terrain_error},
    coarse_ball,
    land::*,
};
use crate::{geometry::*, stage::*};

fn parallel(metres_high: f32) -> Projection {
    Projection::from(OrthographicProjection {
        scaling_mode: ScalingMode::FixedVertical {
            viewport_height: metres_high,
        },
        far: 5000.0,
        ..OrthographicProjection::default_3d()
    })
}

fn demand(stage: &mut Stage) -> u64 {
    made_until_settled(stage);
    stage.status().demand
}

/// Returns a stage whose camera stands on a kilometre of mountains, with those and their entity.
fn on_foot(size: UVec2) -> (Stage, Land, Entity) {
    let (mut stage, land) = (Stage::new(size), Land::mountains(512, 1000.0));
    let entity = land.spawn(&mut stage, matte());
    let eye = land.above(vec2(50.0, 300.0), 1.7);
    stage.look(eye, eye + Vec3::NEG_Z);
    (stage, land, entity)
}

fn assert_closed_and_fine(stage: &mut Stage, land: &Land, entity: Entity) {
    let mesh = stage.bake(entity);
    let error = terrain_error(stage, &mesh, |at| land.height(at.xz()));
    assert!((0.05..=ON_ROUGH_GROUND).contains(&error), "{error} px");
    assert_eq!(open_loops(&triangles(&mesh)), 1);
}

#[test]
fn an_isometric_view_and_a_spyglass_have_their_detail_for_at_most_twice_the_triangles() {
    let (mut stage, land, entity) = on_foot(uvec2(640, 360));
    let ordinary = demand(&mut stage);
    stage.on_camera(Projection::from(PerspectiveProjection {
        fov: 2.0_f32.to_radians(),
        ..default()
    }));
    stage.look(
        land.above(vec2(50.0, 300.0), 200.0),
        land.above(vec2(0.0, -200.0), 0.0),
    );
    let spyglass = demand(&mut stage);
    assert_closed_and_fine(&mut stage, &land, entity);

    let middle = land.above(Vec2::ZERO, 0.0);
    stage.look(middle + 300.0, middle);
    stage.on_camera(parallel(20.0));
    let isometric = demand(&mut stage);
    assert_closed_and_fine(&mut stage, &land, entity);
    assert!(
        spyglass.max(isometric) <= 2 * ordinary,
        "{spyglass} and {isometric} for {ordinary}"
    );
}

#[test]
fn a_minimap_adds_little_and_a_camera_that_opts_out_adds_nothing() {
    let (mut stage, ..) = on_foot(FULL_HD);
    let alone = demand(&mut stage);
    let target = stage
        .app
        .target(UVec2::splat(256), TextureFormat::Rgba16Float);
    let above = Transform::from_xyz(50.0, 2000.0, 300.0).looking_to(Vec3::NEG_Y, Vec3::NEG_Z);
    let minimap = stage.spawn((plain_camera(&target), above));
    for metres in [60.0, 250.0, 1000.0] {
        stage.insert(minimap, parallel(metres));
        let both = demand(&mut stage);
        assert!(both * 4 <= alone * 5, "{both} for {alone} at {metres} m");
    }
    stage.insert(
        minimap,
        (
            parallel(10.0),
            above.with_translation(vec3(0.0, 2000.0, -400.0)),
        ),
    );
    assert!(demand(&mut stage) > alone);
    stage.insert(minimap, OptOut::<Tessellated>::default());
    assert_eq!(demand(&mut stage), alone);
}

#[test]
fn the_first_frame_after_a_turn_or_a_cut_is_the_settled_picture() {
    let (mut stage, land, entity) = on_foot(uvec2(240, 135));
    // Facets show any change to the triangles.
    stage.insert(entity, FlatShaded);
    stage.sun(vec3(0.3, -0.6, -1.0), false);
    stage.settle().unwrap();
    for (foot, heading) in [
        (vec2(50.0, 300.0), 3.1),
        (vec2(50.0, 300.0), 1.2),
        (vec2(-300.0, -200.0), 4.0),
    ] {
        let eye = land.above(foot, 1.7);
        stage.look(
            eye,
            eye + Quat::from_rotation_y(heading) * vec3(0.0, -0.3, -1.0),
        );
        stage.frames(1);
        assert_eq!(differing(&stage.picture(), &stage.shot(), 0.0), 0);
        assert_closed_and_fine(&mut stage, &land, entity);
    }
}

#[test]
fn the_shadow_of_a_ridge_behind_the_camera_is_the_one_that_it_has_in_view() {
    let ridge =
        |at: UVec2| (1.0 - (at.y as f32 - 100.0).abs() / 12.0).max(0.0) * (3.0 + hills(at * 3));
    let (mut stage, land) = (Stage::new(uvec2(320, 180)), Land::new(128, 20.0, ridge));
    land.spawn(&mut stage, matte());
    stage.sun(vec3(0.1, -0.4, -1.0), true);
    stage.look(vec3(0.0, 3.0, 2.0), vec3(0.0, 0.0, -3.0));
    let unseen = stage.shot();
    let lit = count(&unseen, |color| color.x > 0.1);
    assert!((5000..45_000).contains(&lit), "{lit}");
    let other = stage
        .app
        .target(uvec2(320, 180), TextureFormat::Rgba16Float);
    let turned = Transform::from_xyz(0.0, 3.0, 2.0).looking_to(Vec3::Z, Vec3::Y);
    stage.spawn((plain_camera(&other), turned));
    stage.remove::<bevy::camera::ShadowLodOrigin>(stage.camera);
    let moved = differing(&stage.shot(), &unseen, 0.1);
    assert!(moved < 320, "{moved} pixels");
}

#[test]
fn a_camera_that_draws_every_tenth_frame_has_its_detail() {
    let mut stage = Stage::new(uvec2(96, 96));
    stage.object(coarse_ball(), unlit(Color::WHITE), Tessellated::default());
    let other = stage.app.target(
        SMALL,
        bevy::render::render_resource::TextureFormat::Rgba16Float,
    );
    stage.spawn((plain_camera(&other), Transform::from_xyz(0.0, 0.0, 900.0)));
    let always = stage.shot();
    for frame in 1..=30 {
        stage.on_camera(Camera {
            is_active: frame % 10 == 0,
            ..stage.world().get::<Camera>(stage.camera).unwrap().clone()
        });
        stage.frames(1);
        assert_eq!(
            (
                differing(&stage.picture(), &always, 0.0),
                stage.status().generated_triangles
            ),
            (0, 0)
        );
    }
}

#[test]
fn a_plane_to_the_horizon_has_edges_of_about_the_asked_length_for_each_half_of_a_split_screen() {
    const PIXELS: f32 = 12.0;
    let mut stage = Stage::new(uvec2(640, 180));
    let sea = stage.object(
        Plane3d::default().mesh().size(2e4, 2e4),
        matte(),
        Tessellated::edge_length(PIXELS, 0.5),
    );
    let second = stage.spawn(plain_camera(&stage.target));
    let cameras = [
        (stage.camera, vec3(0.0, 3.0, 0.0)),
        (second, vec3(900.0, 8.0, -700.0)),
    ];
    for (half, (camera, eye)) in (0..).zip(cameras) {
        let viewport = Viewport {
            physical_position: uvec2(320 * half, 0),
            physical_size: uvec2(320, 180),
            ..default()
        };
        let settings = Camera {
            viewport: Some(viewport),
            order: half as isize,
            ..default()
        };
        stage.insert(
            camera,
            (
                settings,
                Transform::from_translation(eye).looking_to(vec3(0.2, -0.3, -1.0), Vec3::Y),
            ),
        );
    }
    let triangles = triangles(&stage.bake(sea));
    assert_eq!(open_loops(&triangles), 1);
    for (camera, _) in cameras {
        let (camera, place) = stage
            .world()
            .entity(camera)
            .components::<(&Camera, &GlobalTransform)>();
        let on_screen = |at: Vec3| {
            let ndc = camera
                .world_to_ndc(place, at)
                .filter(|ndc| ndc.abs().max_element() < 1.0 && ndc.z > 0.0);
            Some(ndc?.xy() * vec2(160.0, 90.0))
        };
        let longest = |&[a, b, c]: &Triangle| {
            let [a, b, c] = [on_screen(a)?, on_screen(b)?, on_screen(c)?];
            Some(a.distance(b).max(b.distance(c)).max(c.distance(a)))
        };
        let longest = triangles.iter().filter_map(longest).fold(0.0, f32::max);
        assert!((0.5 * PIXELS..=PIXELS).contains(&longest), "{longest} px");
    }
    let bounds = stage
        .world()
        .get::<bevy::camera::primitives::Aabb>(sea)
        .unwrap();
    assert_eq!(
        bounds.max().as_dvec3().with_x(0.0).with_z(0.0),
        DVec3::Y * 0.5
    );
}
