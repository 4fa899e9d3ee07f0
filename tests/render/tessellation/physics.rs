//! What a physics engine needs of terrain in chunks: a grid of heights, a brush, and word of each change.

use bevy::{ecs::system::RunSystemOnce, math::bounding::Aabb3d, prelude::*};
use bevy_shadecraft::prelude::*;

use super::ground::{heights, server};
use crate::stage::*;

#[derive(Resource, Default)]
struct Changes(Vec<(Entity, Aabb3d)>);

fn slope(xz: Vec2) -> f32 {
    5.0 + 0.2 * xz.x - 0.1 * xz.y
}

/// Returns a server with four chunks of 10 m round the origin, and their parent.
fn chunks() -> (App, Entity) {
    let mut app = server();
    let world = app.init_resource::<Changes>().world_mut();
    let note = |changed: On<GroundChanged>, mut changes: ResMut<Changes>| {
        changes.0.push((changed.mesh, changed.bounds))
    };
    let root = world
        .spawn(Transform::from_xyz(0.0, 2.0, 0.0))
        .observe(note)
        .id();
    let square = world.add_asset::<Mesh>(Plane3d::default().mesh().size(10.0, 10.0));
    for center in [
        vec2(-5.0, -5.0),
        vec2(5.0, -5.0),
        vec2(-5.0, 5.0),
        vec2(5.0, 5.0),
    ] {
        let texel = |at: UVec2| (slope(center + at.as_vec2() / 4.0 - 5.0) - 2.0) / 8.0;
        let map = world.add_asset::<Image>(float_map(41, texel));
        let uv_transform = bevy::math::Affine2::from_scale_angle_translation(
            Vec2::splat(40.0 / 41.0),
            0.0,
            Vec2::splat(0.5 / 41.0),
        );
        let displacement = Displacement {
            uv_transform,
            ..Displacement::new(map, 8.0)
        };
        world.spawn((
            Mesh3d(square.clone()),
            displacement,
            Transform::from_xyz(center.x, 0.0, center.y),
            ChildOf(root),
        ));
    }
    app.update();
    (app, root)
}

#[test]
fn a_grid_of_heights_crosses_chunks_and_reaches_their_borders() {
    let (mut app, root) = chunks();
    let mut grid = |area: Rect, points: UVec2| {
        let query = move |ground: Ground| ground.height_grid(root, area, points);
        app.world_mut().run_system_once(query).unwrap()
    };
    let heights = grid(Rect::new(-10.0, -10.0, 10.0, 6.0), uvec2(11, 5)).unwrap();
    assert_eq!((heights.len(), heights[0].len()), (11, 5));
    for (x, z) in (0..11).flat_map(|x| (0..5).map(move |z| (x, z))) {
        let expected = slope(vec2(2.0 * x as f32, 4.0 * z as f32) - 10.0);
        assert!(
            (heights[x][z] - expected).abs() < 2e-3,
            "{} at {x}, {z}",
            heights[x][z]
        );
    }
    assert_eq!(grid(Rect::new(0.0, 0.0, 11.0, 1.0), uvec2(2, 2)), None);
    assert_eq!(grid(Rect::new(0.0, 0.0, 1.0, 1.0), uvec2(1, 100_000)), None);
}

#[test]
fn a_brush_in_the_world_digs_across_chunks_and_each_tells_what_has_changed() {
    let (mut app, root) = chunks();
    let center = vec2(0.5, -3.0);
    let depth = move |xz: Vec2| SmoothStepCurve.sample_clamped(1.0 - xz.distance(center) / 2.0);
    EditGround::new(root, center, 2.0, move |point| point.y - depth(point.xz()))
        .apply(app.world_mut());
    app.update();
    let places = Vec::from_iter((-12..12).map(|step| center + vec2(0.23, 0.07) * step as f32));
    for (height, xz) in heights(app.world_mut(), root, places.clone())
        .into_iter()
        .zip(places)
    {
        assert!(
            (height.unwrap() - slope(xz) + depth(xz)).abs() < 0.02,
            "{height:?} at {xz}"
        );
    }

    let changes = &app.world().resource::<Changes>().0;
    assert!(
        changes.len() == 2 && changes[0].0 != changes[1].0,
        "{changes:?}"
    );
    let flat =
        |(_, bounds): &(Entity, Aabb3d)| Rect::from_corners(bounds.min.xz(), bounds.max.xz());
    let changed = flat(&changes[0]).union(flat(&changes[1]));
    let brush = Rect::from_center_half_size(center, Vec2::splat(2.0));
    assert!(
        changed.union(brush) == changed && changed.size().max_element() < 6.0,
        "{changed:?}"
    );
    app.update();
    assert_eq!(app.world().resource::<Changes>().0.len(), 2);
}
