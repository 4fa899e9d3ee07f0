//! Paint that `PaintOn` binds to an entity.

use bevy::{
    ecs::{entity::EntityHashMap, entity_disabling::Disabled},
    pbr::Lightmap,
    prelude::*,
    world_serialization::{DynamicWorld, DynamicWorldBuilder},
};
use bevy_shadecraft::prelude::*;

use super::{
    beams::{SIZE, color_at},
    decals::tinted,
};
use crate::{stage::*, surface::every_unlit_path};

fn tile(stage: &mut Stage, x: f32, extra: impl Bundle) -> Entity {
    let place = Transform::from_xyz(x, 0.0, 0.0);
    stage.object(Rectangle::default(), unlit(Color::BLACK), (place, extra))
}

#[test]
fn it_lands_on_its_subtree_alone_from_its_first_frame_and_goes_with_it() {
    for mut stage in every_unlit_path(SIZE) {
        let hero = tile(&mut stage, 0.0, NoPaint);
        let sword = tile(&mut stage, 1.0, ChildOf(hero));
        let white = stage.add(color_image(UVec2::ONE, |_| LinearRgba::WHITE));
        let lightmap = Lightmap {
            image: white,
            uv_rect: Rect::new(0.123, 0.456, 0.789, 0.987),
            ..default()
        };
        let mut mesh = Mesh::from(Rectangle::default());
        mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, vec![[0.5_f32; 2]; 4]);
        let frame = (Transform::from_xyz(-1.0, 0.0, 0.0), lightmap);
        let frame = stage.object(mesh, unlit(Color::BLACK), frame);
        stage.spawn(tinted(Color::BLACK, 0.01));
        stage.shot();
        let colors = |stage: &mut Stage| {
            stage.frames(1);
            [-1.0, 0.0, 1.0].map(|x| color_at(stage, Vec3::X * x))
        };

        let blood = stage.spawn((tinted(LinearRgba::RED, 4.0), PaintOn(hero)));
        assert_eq!(colors(&mut stage), [Vec3::ZERO, Vec3::X, Vec3::X]);
        let rust = stage.spawn((
            tinted(LinearRgba::BLUE.with_alpha(0.5), 4.0),
            PaintOn(sword),
        ));
        assert_eq!(
            colors(&mut stage),
            [Vec3::ZERO, Vec3::X, vec3(0.5, 0.0, 0.5)]
        );
        stage.remove::<ChildOf>(sword);
        assert_eq!(colors(&mut stage), [Vec3::ZERO, Vec3::X, Vec3::Z * 0.5]);
        stage.insert(blood, PaintOn(frame));
        assert_eq!(colors(&mut stage), [Vec3::X, Vec3::ZERO, Vec3::Z * 0.5]);
        stage.remove::<PaintOn>(blood);
        assert_eq!(
            colors(&mut stage),
            [Vec3::X, Vec3::ZERO, vec3(0.5, 0.0, 0.5)]
        );
        stage.world_mut().despawn(sword);
        assert!(stage.world().get_entity(rust).is_err());
    }
}

#[test]
fn a_thousand_outlined_targets_each_get_their_own_and_not_their_neighbours() {
    let mut stage = Stage::new(uvec2(256, 256));
    let (mesh, material) = (
        stage.add::<Mesh>(Rectangle::from_length(0.09)),
        stage.add::<StandardMaterial>(unlit(Color::BLACK)),
    );
    let marks = Vec::from_iter((0..1089).map(|index| {
        let cell = uvec2(index % 33, index / 33).as_vec2();
        let (spot, color) = (
            ((cell - 16.0) * 0.09).extend(0.0),
            (cell / 33.0).extend(1.0),
        );
        let place = Transform::from_translation(spot);
        let outline = Outlined::new(Color::NONE, 1.0);
        let target = stage.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            place,
            outline,
        ));
        stage.spawn((
            tinted(LinearRgba::from_vec3(color), 0.3),
            place,
            PaintOn(target),
        ));
        (spot, color)
    }));
    let picture = stage.shot();
    for (spot, color) in marks {
        let pixel = stage.pixel_of(spot).as_uvec2();
        assert!(
            picture.at(pixel.x, pixel.y).xyz().abs_diff_eq(color, 0.002),
            "{spot}"
        );
    }
}

#[test]
fn it_stays_bound_in_a_saved_scene() {
    let mut stage = Stage::new(SIZE);
    let door = stage.spawn((Name::new("Door"), Transform::IDENTITY));
    let slide = stage.load("../tests/data/strip.png");
    let blood = stage.spawn((Projector::marker(slide, 4.0), PaintOn(door)));
    let registry = stage.world().resource::<AppTypeRegistry>().clone();
    let scene = DynamicWorldBuilder::from_world(stage.world(), &registry.read())
        .extract_entities([door, blood].into_iter())
        .build();
    let path = std::env::temp_dir().join(format!("{}-bound.scn.ron", std::process::id()));
    std::fs::write(&path, scene.serialize(&registry.read()).unwrap()).unwrap();
    stage.world_mut().despawn(door);

    let (scene, mut loaded) = (
        stage.load::<DynamicWorld>(path.clone()),
        EntityHashMap::default(),
    );
    std::fs::remove_file(path).unwrap();
    (stage.world_mut()).resource_scope(|world, scenes: Mut<Assets<DynamicWorld>>| {
        scenes
            .get(&scene)
            .unwrap()
            .write_to_world(world, &mut loaded)
            .unwrap();
    });
    stage.insert(loaded[&door], Visibility::Visible);
    tile(&mut stage, 0.0, ChildOf(loaded[&door]));
    tile(&mut stage, 1.0, ());
    stage.shot();
    assert_ne!(color_at(&stage, Vec3::ZERO), Vec3::ZERO);
    assert_eq!(color_at(&stage, Vec3::X), Vec3::ZERO);
}

#[test]
fn a_target_that_was_disabled_for_a_while_keeps_its_paint() {
    let mut stage = Stage::new(SIZE);
    let pooled = tile(&mut stage, 0.0, NoPaint);
    stage.spawn((tinted(LinearRgba::RED, 3.0), PaintOn(pooled)));
    stage.spawn(tinted(LinearRgba::GREEN, 3.0));
    stage.shot();
    stage.insert(pooled, Disabled);
    tile(&mut stage, 2.0, NoPaint);
    stage.shot();
    stage.remove::<Disabled>(pooled);
    let middle = stage.shot().at(SIZE.x / 2, SIZE.y / 2).xyz();
    assert!(middle.abs_diff_eq(Vec3::X, 0.01), "{middle}");
}
