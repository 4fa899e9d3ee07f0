//! The time that ink adds to a frame, and its mistakes, against bevy_edge_detection_outline.

use bevy::{
    core_pipeline::{
        prepass::{DepthPrepass, NormalPrepass},
        tonemapping::{DebandDither, Tonemapping},
    },
    mesh::VertexAttributeValues,
    prelude::*,
};
use bevy_edge_detection_outline::{EdgeDetection, EdgeDetectionPlugin};
use bevy_shadecraft::prelude::*;
use headless::{
    Picture,
    bench::{Cost, Report, SIZE, Scene},
};

#[derive(Clone, Copy, Debug)]
enum Method {
    None,
    Ours,
    Peer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Models {
    SpheresAndCubes,
    Town,
}

/// Both methods look at depth and normals, with their default settings.
fn scene(method: Method, models: Models, msaa: Msaa, has_prepasses: bool) -> Scene {
    let mut scene = Scene::new(SIZE, |app| match method {
        Method::None => {}
        Method::Ours => _ = app.add_plugins(ShadecraftPlugins),
        Method::Peer => _ = app.add_plugins(EdgeDetectionPlugin),
    });
    // There is no sun: what ink adds is less than the noise in the time of a shadowed frame.
    scene.on_camera(AmbientLight {
        brightness: 1000.0,
        ..default()
    });
    let objects = match models {
        Models::SpheresAndCubes => scene.add_spheres(100),
        Models::Town => {
            scene.add_town().expect("there are sample files");
            Vec::new()
        }
    };
    let cube = scene.world_mut().add_asset(Cuboid::from_length(1.4));
    objects.iter().step_by(3).for_each(|&object| {
        _ = scene
            .world_mut()
            .entity_mut(object)
            .insert(Mesh3d(cube.clone()))
    });
    scene.on_camera(msaa);
    if has_prepasses || matches!(method, Method::Peer) {
        scene.on_camera((DepthPrepass, NormalPrepass));
    }
    match method {
        Method::None => {}
        Method::Ours => scene.on_camera(InkLines::default()),
        Method::Peer => scene.on_camera(EdgeDetection::default()),
    }
    scene.ready(&format!(
        "ink_{method:?}_{models:?}_{msaa:?}_{has_prepasses}"
    ))
}

/// A picture without light, in which `paint` gives each mesh its colours.
fn unlit(scene: &mut Scene, paint: impl Fn(usize, &Mesh) -> Vec<Vec4>) -> Picture {
    scene.on_camera((Tonemapping::None, DebandDither::Disabled));
    let world = scene.world_mut();
    world.insert_resource(ClearColor(Color::WHITE));
    let material = world.add_asset::<StandardMaterial>(StandardMaterial {
        unlit: true,
        ..default()
    });
    let meshes: Vec<_> = world
        .query::<(Entity, &Mesh3d)>()
        .iter(world)
        .map(|(entity, mesh)| (entity, mesh.id()))
        .collect();
    for (index, (entity, mesh)) in meshes.into_iter().enumerate() {
        let mesh = world
            .resource::<Assets<Mesh>>()
            .get(mesh)
            .expect("the mesh is loaded")
            .clone();
        let colors = paint(index, &mesh);
        let mesh = world.add_asset(mesh.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors));
        world
            .entity_mut(entity)
            .insert((Mesh3d(mesh), MeshMaterial3d(material.clone())));
    }
    scene.settle().expect("the scene renders");
    scene.read(&scene.target)
}

/// Each object, and each face of a cube, has a colour of its own.
fn face_colors(index: usize, mesh: &Mesh) -> Vec<Vec4> {
    let normals = mesh
        .attribute(Mesh::ATTRIBUTE_NORMAL)
        .and_then(VertexAttributeValues::as_float3)
        .expect("it has normals");
    let face = |normal: &[f32; 3]| {
        if normals.len() == 24 {
            Vec3::from(*normal).dot(vec3(0.1, 0.2, 0.3))
        } else {
            0.0
        }
    };
    normals
        .iter()
        .map(|normal| {
            vec4(
                (index % 11) as f32 / 12.0,
                (index / 11) as f32 / 12.0,
                0.5 + face(normal),
                1.0,
            )
        })
        .collect()
}

fn mask(test: impl Fn(u32, u32) -> bool) -> Vec<bool> {
    (0..SIZE.element_product())
        .map(|at| test(at % SIZE.x, at / SIZE.x))
        .collect()
}

/// The pixels of `these` that have none of `those` within 2 pixels.
fn strays(these: &[bool], those: &[bool]) -> f64 {
    let offsets = (-2..=2).flat_map(|y| (-2..=2).map(move |x| y * SIZE.x as isize + x));
    let is_stray = |at: &usize| {
        these[*at]
            && !offsets
                .clone()
                .any(|offset| those.get(at.wrapping_add_signed(offset)) == Some(&true))
    };
    (0..these.len()).filter(is_stray).count() as f64
}

pub fn compare(report: &mut Report, msaa: Msaa) {
    compare_in(report, "ink", msaa, false);
    compare_in(report, "ink_with_prepasses", msaa, true);
    if std::env::var_os("SHADECRAFT_MODELS").is_some() {
        let (_, [plain, ours, peer]) = time(report, Models::Town, msaa, false);
        report.add(
            "ink_town",
            &ours.added_to(&plain),
            &peer.added_to(&plain),
            &[],
        );
    }
}

fn time(
    report: &mut Report,
    models: Models,
    msaa: Msaa,
    has_prepasses: bool,
) -> ([Scene; 3], [Cost; 3]) {
    let methods = [Method::None, Method::Ours, Method::Peer];
    let mut scenes = methods.map(|method| scene(method, models, msaa, has_prepasses));
    for inked in &scenes[1..] {
        inked.assert_unlike(&scenes[0], 0.005..=0.2);
    }
    let rounds = if models == Models::Town { 15 } else { 41 };
    let costs = report.interleave(rounds, scenes.each_mut());
    (scenes, costs)
}

/// The peer needs two prepasses, which a game may or may not have already.
fn compare_in(report: &mut Report, name: &str, msaa: Msaa, has_prepasses: bool) {
    let (mut scenes, [plain, ours, peer]) =
        time(report, Models::SpheresAndCubes, msaa, has_prepasses);

    scenes[0].on_camera(Msaa::Off);
    let faces = unlit(&mut scenes[0], face_colors);
    let edges = mask(|x, y| {
        [
            faces.at((x + 1).min(SIZE.x - 1), y),
            faces.at(x, (y + 1).min(SIZE.y - 1)),
        ] != [faces.at(x, y); 2]
    });
    let [our_ink, peer_ink] = [1, 2].map(|side| {
        let picture = unlit(&mut scenes[side], |_, mesh| {
            vec![Vec4::ONE; mesh.count_vertices()]
        });
        mask(|x, y| picture.at(x, y).y < 0.7)
    });
    let details = [
        (
            "edge_pixels",
            edges.iter().filter(|&&is_edge| is_edge).count() as f64,
        ),
        ("ours_false", strays(&our_ink, &edges)),
        ("ours_missed", strays(&edges, &our_ink)),
        ("baseline_false", strays(&peer_ink, &edges)),
        ("baseline_missed", strays(&edges, &peer_ink)),
    ];
    report.add(
        name,
        &ours.added_to(&plain),
        &peer.added_to(&plain),
        &details,
    );
}
