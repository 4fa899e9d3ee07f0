//! The triangle budget, and work that must stay in proportion.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;

use super::{SMALL, adaptive::terrain_error, coarse_ball, land::*};
use crate::{geometry::*, stage::*};

#[test]
fn hidden_entities_take_nothing_from_the_budget() {
    let mut stage = Stage::new(uvec2(256, 256));
    stage.insert_resource(TriangleBudget(40_000));
    let map = stage.add(float_map(32, noise));
    let rock = |stage: &mut Stage, visibility| {
        stage.object(
            Sphere::new(1.0).mesh().uv(8, 6),
            matte(),
            (Displacement::new(map.clone(), 0.2), visibility),
        )
    };
    let first = rock(&mut stage, Visibility::Visible);
    let alone = (
        made_until_settled(&mut stage),
        stage.status().triangles,
        stage.status().output_bytes,
    );
    let hidden: Vec<Entity> = (0..100)
        .map(|_| rock(&mut stage, Visibility::Hidden))
        .collect();
    assert_eq!(
        (
            made_until_settled(&mut stage),
            stage.status().triangles,
            stage.status().output_bytes
        ),
        (0, alone.1, alone.2)
    );
    assert!(alone.0 > 2000 && triangles(&stage.bake(hidden[0])).len() as u64 == alone.1);

    stage.insert(first, Visibility::Hidden);
    (0..70).for_each(|_| stage.frame_without_drawing().unwrap());
    made_until_settled(&mut stage);
    assert_eq!(
        (stage.status().triangles, stage.status().output_bytes),
        (0, 0)
    );
}

#[test]
fn over_budget_terrain_uses_most_of_it_and_shares_the_error_evenly() {
    let (mut stage, land) = (Stage::new(uvec2(640, 360)), Land::mountains(256, 2000.0));
    let entity = land.spawn(&mut stage, matte());
    stage.insert_resource(TriangleBudget(12_000));
    let eye = land.above(Vec2::ZERO, 60.0);
    stage.look(eye, eye + vec3(0.0, -0.4, -1.0));
    let (mesh, status) = (stage.bake(entity), stage.status());
    assert!(
        (9600..=12_000).contains(&status.triangles) && status.demand > 24_000,
        "{status:?}"
    );
    let errors = [0.0..200.0, 400.0..2000.0].map(|distances| {
        let band = triangles(&mesh)
            .into_iter()
            .filter(|triangle| distances.contains(&triangle[0].distance(eye)));
        terrain_error(&stage, &mesh_of(&band.collect::<Vec<_>>()), |at| {
            land.height(at.xz())
        })
    });
    assert!(
        errors[0] > 1.0 && (0.5..2.0).contains(&(errors[0] / errors[1])),
        "{errors:?}"
    );
}

#[test]
fn the_budget_holds_in_every_frame_and_gives_the_same_triangles_whatever_came_before() {
    let (mut stage, land) = (Stage::new(uvec2(640, 360)), Land::mountains(256, 2000.0));
    land.spawn(&mut stage, matte());
    let eye = land.above(Vec2::ZERO, 60.0);
    stage.look(eye, eye + vec3(0.0, -0.4, -1.0));
    made_until_settled(&mut stage);
    let unlimited = stage.status().triangles;
    let mut in_one_frame = |budget: u32| {
        stage.insert_resource(TriangleBudget(budget));
        stage.frame_without_drawing().unwrap();
        stage.status().triangles
    };
    let first = in_one_frame(9000);
    assert!((7000..=9000).contains(&first), "{first} of {unlimited}");
    for between in [300, 15_000, 4_000_000] {
        assert!(in_one_frame(between) <= between.into());
        assert_eq!(in_one_frame(9000), first);
    }
    assert_eq!(in_one_frame(4_000_000), unlimited);
}

#[test]
fn beside_terrain_that_is_over_budget_a_new_prop_shows_at_once_and_nothing_is_made_again() {
    let (mut stage, land) = (Stage::new(FULL_HD), Land::mountains(256, 2000.0));
    land.spawn(&mut stage, matte());
    stage.insert_resource(TriangleBudget(20_000));
    stage.look(
        land.above(Vec2::ZERO, 2.0),
        land.above(Vec2::NEG_Y * 50.0, 2.0),
    );
    made_until_settled(&mut stage);
    let before = stage.status();
    assert!(before.demand > 3 * before.triangles);
    stage.object(coarse_ball(), matte(), Tessellated::level(8.0));
    (0..2).for_each(|_| stage.frame_without_drawing().unwrap());
    let after = stage.status();
    assert!(!after.is_busy && after.triangles != before.triangles && after.triangles <= 20_000);
    made_until_settled(&mut stage);
    assert_eq!(made_until_settled(&mut stage), 0);
}

#[test]
fn a_distance_of_zero_fills_the_budget_and_its_work_ends_with_its_entity() {
    let mut stage = Stage::new(SMALL);
    stage.insert_resource(TriangleBudget(200_000));
    let entity = Land::mountains(64, 2000.0).spawn(&mut stage, matte());
    stage.insert(
        entity,
        Tessellated {
            detail: Detail::Distance(0.0),
            ..default()
        },
    );
    made_until_settled(&mut stage);
    assert!((150_000..=200_000).contains(&stage.status().triangles));
    stage.world_mut().despawn(entity);
    stage.frame_without_drawing().unwrap();
    assert_eq!(
        (stage.status().triangles, stage.status().is_busy),
        (0, false)
    );
}
