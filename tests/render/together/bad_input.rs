//! Wild numbers in every field, and meshes that are no surfaces.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    reflect::{PartialReflect, ReflectMut},
};
use bevy_shadecraft::prelude::*;

use super::saved::{our_components, spawn_every_component};
use crate::{geometry::*, stage::*};

const WILD: [f32; 8] = [
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    0.0,
    -1.0,
    1e30,
    -1e30,
    1e-30,
];

/// Calls `wild` for every number in `value`, and sets those for which it gives one.
fn spoil(value: &mut dyn PartialReflect, wild: &mut impl FnMut() -> Option<f32>) {
    if let Some(number) = value.try_downcast_mut::<f32>() {
        *number = wild().unwrap_or(*number);
    } else if let Some(number) = value.try_downcast_mut::<u32>() {
        *number = wild().map_or(*number, |wild| wild as u32);
    } else if let Some(number) = value.try_downcast_mut::<i32>() {
        *number = wild().map_or(*number, |wild| wild as i32);
    }
    for index in 0.. {
        let part = match value.reflect_mut() {
            ReflectMut::Struct(parts) => parts.field_at_mut(index),
            ReflectMut::TupleStruct(parts) => parts.field_mut(index),
            ReflectMut::Enum(parts) => parts.field_at_mut(index),
            ReflectMut::Array(parts) => parts.get_mut(index),
            _ => None,
        };
        let Some(part) = part else { return };
        spoil(part, wild);
    }
}

#[test]
fn wild_numbers_in_any_field_give_finite_pixels_and_leave_no_trace() {
    let mut stage = Stage::using(uvec2(40, 30), Renderer::Deferred);
    stage.insert_resource(TriangleBudget(20_000));
    let entities = spawn_every_component(&mut stage);
    // They would cover the picture.
    stage.remove::<(DerivativeView, FogDebugView)>(stage.camera);
    stage.sun(vec3(-1.0, -1.0, -1.0), true);
    let good = stage.shot();
    let kinds = our_components(stage.world());
    let components: Vec<_> = (entities.iter())
        .flat_map(|&entity| kinds.iter().map(move |kind| (entity, kind)))
        .filter_map(|(entity, kind)| {
            Some((
                entity,
                kind,
                kind.reflect(stage.world().entity(entity))?.to_dynamic(),
            ))
        })
        .collect();
    let mut write = |wild: &mut dyn FnMut() -> Option<f32>| {
        for (entity, kind, value) in &components {
            let mut value = value.to_dynamic();
            spoil(&mut *value, &mut || wild());
            kind.apply(stage.world_mut().entity_mut(*entity), &*value);
        }
        stage.shot()
    };

    for wild in WILD {
        write(&mut || Some(wild));
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        write(&mut || random.choice(WILD).filter(|_| random.f32() < 0.2));
    }
    assert!(count(&good, |color| color != Vec3::ZERO) > 600);
    assert_eq!(differing(&write(&mut || None), &good, 0.0), 0);
}

#[test]
fn wild_transforms_of_projectors_and_regions_give_finite_pixels() {
    let mut stage = Stage::new(uvec2(40, 30));
    stage.on_camera(FogLighting::default());
    stage.object(Rectangle::from_length(9.0), matte(), ());
    let entity = stage.spawn((
        Projector::default(),
        FogRegion::default(),
        Transform::from_xyz(0.0, 0.0, 2.0),
    ));
    let good = stage.shot();
    for wild in WILD {
        let place = Transform::from_xyz(0.0, 0.0, 2.0);
        for place in [
            place.with_scale(vec3(wild, 1.0, 1.0)),
            place.with_scale(Vec3::splat(wild)),
            place.with_translation(Vec3::splat(wild)),
        ] {
            stage.insert(entity, GlobalTransform::from(place));
            stage.shot();
        }
    }
    stage.insert(entity, Transform::from_xyz(0.0, 0.0, 2.0));
    assert_eq!(differing(&stage.shot(), &good, 0.0), 0);
}

#[test]
fn meshes_that_are_no_surfaces_do_not_disturb_their_neighbour() {
    let whole = |mesh: Mesh| {
        let count = mesh.count_vertices();
        mesh.with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::Z; count])
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![Vec2::ZERO; count])
    };
    let triangle = || whole(mesh_of(&[[Vec3::ZERO, Vec3::X, Vec3::Y]]));
    let as_topology = |topology| {
        whole(
            Mesh::new(topology, default())
                .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO, Vec3::X]),
        )
    };
    let meshes = [
        whole(mesh_of(&[])),
        whole(mesh_of(&[[Vec3::ZERO; 3]])),
        whole(mesh_of(&[[Vec3::ZERO, Vec3::X, Vec3::X * 0.5]])),
        whole(mesh_of(&[[Vec3::NAN, Vec3::X, Vec3::INFINITY]])),
        triangle().with_inserted_indices(Indices::U32(vec![])),
        triangle().with_inserted_indices(Indices::U16(vec![0, 1, 2, 1])),
        triangle().with_inserted_indices(Indices::U32(vec![0, 1, 2, 3, 3, 3])),
        triangle().with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![Vec2::splat(1e30); 3]),
        as_topology(PrimitiveTopology::LineList),
        as_topology(PrimitiveTopology::PointList),
    ];
    let mut stage = Stage::new(uvec2(64, 32));
    stage.sun(Vec3::NEG_Z, false);
    stage.on_camera(InkLines::default());
    let map = stage.add(float_map(8, noise));
    let effects = (
        Tessellated::level(3.0),
        Displacement::new(map.clone(), 0.1),
        FlatShaded,
        Bump::new(map, 0.1),
        Outlined::default(),
    );
    stage.object(
        Sphere::new(0.7),
        matte(),
        (effects.clone(), Transform::from_xyz(-2.0, 0.0, 0.0)),
    );
    let left_half = |stage: &mut Stage| {
        stage
            .shot()
            .iter()
            .filter(|(at, _)| at.x < 24)
            .collect::<Vec<_>>()
    };
    let alone = left_half(&mut stage);
    for (index, mesh) in meshes.into_iter().enumerate() {
        let entity = stage.object(
            mesh,
            matte(),
            (effects.clone(), Transform::from_xyz(1.0, 0.0, 0.0)),
        );
        assert!(left_half(&mut stage) == alone, "mesh {index}");
        stage.world_mut().despawn(entity);
    }
}
