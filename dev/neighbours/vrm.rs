//! bevy_vrm1: an avatar with MToon, whose own outline pass reads its material's key.

use std::path::PathBuf;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use bevy_vrm1::prelude::*;
use serde_json::{Value, json};

use crate::scene::{Scene, *};

/// Writes a VRM file: a skinned capsule with a morph target, and with a blue hull line.
fn write_avatar() -> PathBuf {
    let mesh = Capsule3d::new(0.6, 1.0)
        .mesh()
        .longitudes(16)
        .latitudes(8)
        .build()
        .translated_by(Vec3::Y * 1.1);
    let bytes = |attribute: bevy::mesh::MeshVertexAttribute| {
        mesh.attribute(attribute).unwrap().get_bytes().to_vec()
    };
    let vertices = mesh.count_vertices();
    let indices: Vec<u32> = mesh
        .indices()
        .unwrap()
        .iter()
        .map(|index| index as u32)
        .collect();
    let (float, byte, int) = (5126, 5121, 5125);
    let arrays = [
        (bytes(Mesh::ATTRIBUTE_POSITION), "VEC3", float, vertices),
        (bytes(Mesh::ATTRIBUTE_NORMAL), "VEC3", float, vertices),
        (bytes(Mesh::ATTRIBUTE_UV_0), "VEC2", float, vertices),
        (vec![0; 4 * vertices], "VEC4", byte, vertices),
        (
            bytemuck::cast_slice(&vec![Vec4::X; vertices]).to_vec(),
            "VEC4",
            float,
            vertices,
        ),
        (
            bytemuck::cast_slice(&indices).to_vec(),
            "SCALAR",
            int,
            indices.len(),
        ),
    ];
    let (mut data, mut views, mut accessors) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    for (bytes, kind, component, count) in arrays {
        accessors.push(json!({ "bufferView": views.len(), "type": kind, "componentType": component, "count": count }));
        views.push(json!({ "buffer": 0, "byteOffset": data.len(), "byteLength": bytes.len() }));
        data.extend(bytes);
    }
    (accessors[0]["min"], accessors[0]["max"]) = (json!([-0.6, 0, -0.6]), json!([0.6, 2.2, 0.6]));

    let mut file: Value = serde_json::from_str(include_str!("avatar.json")).unwrap();
    file["buffers"] = json!([{ "uri": "avatar.bin", "byteLength": data.len() }]);
    (file["bufferViews"], file["accessors"]) = (views.into(), accessors.into());
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(folder.join("avatar.bin"), data).unwrap();
    std::fs::write(folder.join("avatar.vrm"), file.to_string()).unwrap();
    folder.join("avatar.vrm")
}

#[test]
fn an_avatar_keeps_mtoon_and_its_hull_line_and_takes_our_lines_and_tessellation() {
    let path = write_avatar();
    let (mut scene, plain) = unchanged_by_our_plugins("vrm", |has_ours| {
        let mut scene = Scene::new(has_ours, |app| _ = app.add_plugins(VrmPlugin));
        scene.add_ground(());
        let file = scene.world().resource::<AssetServer>().load(path.clone());
        scene.world_mut().spawn(VrmHandle(file));
        scene.wait_while(|world| {
            let meshes = world.try_query::<&MeshMaterial3d<MToonMaterial>>();
            meshes.is_none_or(|mut meshes| meshes.iter(world).next().is_none())
        });
        scene
    });
    let hull = |picture: &headless::Picture| {
        count(picture, |color| color.z > 0.8 && color.x + color.y < 0.1)
    };
    assert!(hull(&plain) > 500);

    let world = scene.world_mut();
    let avatar = world
        .query_filtered::<Entity, With<Vrm>>()
        .single(world)
        .unwrap();
    scene.insert(avatar, Tessellated::default());
    let rounded = scene.shot("vrm_tessellated");
    assert!(rounded.differing(&plain, 0.05) > 100 && hull(&rounded) > 500);

    scene.insert(avatar, Outlined::new(RED, 8.0));
    scene.on_camera((FogLighting::default(), InkLines::default()));
    scene.world_mut().spawn((
        Projector::default(),
        Transform::from_xyz(0.0, 3.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let everything = scene.shot("vrm_everything");
    assert!(reds(&everything) > 500 && hull(&everything) > 100);
}
