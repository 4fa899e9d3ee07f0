//! Every frame of a change is the old picture or the new one.

use std::time::Duration;

use bevy::{
    anti_alias::{contrast_adaptive_sharpening::ContrastAdaptiveSharpening, fxaa::Fxaa},
    prelude::*,
    render::render_asset::RenderAssetBytesPerFrame,
};
use bevy_shadecraft::prelude::*;
use headless::blinks;

use crate::{
    SIZE, assert_middle_never_blinks, assert_no_blink, game, glowing_red, painted_ball, stage::*,
};

#[test]
fn every_frame_is_recorded_and_a_single_wrong_one_is_found() {
    let mut stage = game();
    stage.object(Rectangle::default(), unlit(Color::WHITE), ());
    stage.recorded_frames().unwrap();
    for color in [LinearRgba::RED, LinearRgba::GREEN] {
        stage.insert_resource(ClearColor(color.into()));
        stage.frames(1);
    }
    let frames = stage.recorded_frames().unwrap();
    let wrong = blinks(&frames, |a, b| a == b);
    assert_eq!(
        wrong
            .iter()
            .map(|&at| frames[at].at(0, 0).xyz())
            .collect::<Vec<_>>(),
        [Vec3::X]
    );
}

#[test]
fn an_exact_outline_is_in_every_frame_under_anti_aliasing_and_sharpening() {
    let mut stage = game();
    let ball = stage.object(Sphere::new(0.8), unlit(LinearRgba::BLUE), ());
    let outline = Outlined {
        exact_color: true,
        ..default()
    };
    stage.on_camera((Fxaa::default(), ContrastAdaptiveSharpening::default()));
    assert_no_blink(&mut stage, |stage| stage.insert(ball, outline));
    stage.frames(1200);
    let frames = stage.recorded_frames().unwrap();
    let unlike = frames.iter().filter(|frame| **frame != frames[0]).count();
    assert!(
        frames.len() > 1200 && unlike == 0,
        "{unlike} of {}",
        frames.len()
    );
}

#[test]
fn the_world_stays_behind_a_weapon_camera_as_fog_comes_and_goes() {
    let mut stage = game();
    stage.object(Rectangle::from_length(9.0), unlit(LinearRgba::RED), ());
    let weapon = Camera {
        order: 1,
        ..default()
    };
    let (world, plain) = (stage.camera, plain_camera(&stage.target));
    let weapon = stage.spawn((
        plain,
        weapon,
        bevy::camera::visibility::RenderLayers::layer(1),
    ));
    [world, weapon]
        .into_iter()
        .for_each(|camera| stage.insert(camera, Msaa::Sample4));
    assert_no_blink(&mut stage, |stage| stage.on_camera(FogLighting::THICK));
    assert_no_blink(&mut stage, |stage| stage.remove::<FogLighting>(world));
}

#[test]
fn a_mesh_does_not_blink_as_effects_come_and_go() {
    let mut stage = game();
    let bare = Mesh::from(Triangle3d::new(
        vec3(-1.0, -1.0, 0.0),
        vec3(1.0, -1.0, 0.0),
        Vec3::Y,
    ))
    .with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let (camera, mesh) = (stage.camera, stage.object(bare, unlit(LinearRgba::RED), ()));
    let filled = |fill: LinearRgba, width, hidden_color| Outlined {
        fill: fill.into(),
        width,
        hidden_color,
        ..default()
    };
    let blue_lines = SurfaceLines {
        pattern: LinePattern::Grid { spacing: 100.0 },
        width: 6.0,
        color: LinearRgba::BLUE.into(),
    };
    let white_fog = FogLighting {
        falloff: FogShape::Exponential { visibility: 0.5 },
        color: Color::WHITE,
        ..default()
    };
    let steps: [(&dyn Fn(&mut Stage), Vec3); 7] = [
        (
            &|stage| stage.insert(mesh, (blue_lines, Tessellated::level(4.0))),
            Vec3::Z,
        ),
        (
            &|stage| stage.insert(camera, (white_fog, InkLines::default())),
            Vec3::ONE,
        ),
        (
            &|stage| stage.remove::<(FogLighting, InkLines)>(camera),
            Vec3::Z,
        ),
        (
            &|stage| stage.insert(mesh, filled(LinearRgba::GREEN, 2.0, None)),
            Vec3::Y,
        ),
        (
            &|stage| stage.insert(mesh, filled(LinearRgba::RED, 12.0, Some(Color::WHITE))),
            Vec3::X,
        ),
        (&|stage| stage.remove::<Outlined>(mesh), Vec3::Z),
        (
            &|stage| stage.remove::<(SurfaceLines, Tessellated)>(mesh),
            Vec3::X,
        ),
    ];
    assert_middle_never_blinks(&mut stage, Vec3::X, &steps);
}

#[test]
fn glass_keeps_its_fog_while_other_effects_come_and_go() {
    let mut stage = game();
    let glass = StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..unlit(LinearRgba::RED)
    };
    stage.object(Rectangle::default(), glass, ());
    let gouraud = ClassicShading::new(LightingModel::Phong, ShadingRate::Vertex);
    let aside = stage.object(
        Sphere::new(0.1),
        matte(),
        (
            gouraud,
            Transform::from_xyz(1.0, 0.0, 0.0),
            Visibility::Hidden,
        ),
    );
    let projector = stage.spawn((Projector::default(), Transform::from_xyz(1.0, 0.0, 1.0)));
    let camera = stage.camera;
    let fog = |color: LinearRgba| FogLighting {
        falloff: FogShape::Exponential { visibility: 0.5 },
        color: color.into(),
        ..default()
    };
    let show = |entity, visibility, color| {
        move |stage: &mut Stage| {
            stage.insert(entity, visibility);
            stage.insert(camera, fog(color));
        }
    };
    let steps: [(&dyn Fn(&mut Stage), Vec3); 4] = [
        (&show(aside, Visibility::Hidden, LinearRgba::GREEN), Vec3::Y),
        (&show(aside, Visibility::Visible, LinearRgba::BLUE), Vec3::Z),
        (
            &show(projector, Visibility::Hidden, LinearRgba::GREEN),
            Vec3::Y,
        ),
        (
            &show(projector, Visibility::Visible, LinearRgba::BLUE),
            Vec3::Z,
        ),
    ];
    assert_middle_never_blinks(&mut stage, Vec3::X, &steps);
}

#[test]
fn glass_keeps_its_fog_when_ink_is_added() {
    let mut stage = game();
    stage.object(Cuboid::default(), matte(), ());
    let glass = unlit(Color::srgba(1.0, 0.0, 0.0, 0.5));
    let glass = StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..glass
    };
    stage.object(
        Rectangle::from_length(9.0),
        glass,
        Transform::from_xyz(0.0, 0.0, -3.0),
    );
    stage.on_camera(FogLighting::THICK);
    assert_no_blink(&mut stage, |stage| stage.on_camera(InkLines::default()));
}

#[test]
fn each_effect_comes_and_goes_in_one_step_in_the_presence_of_the_others() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = game().rendered(renderer);
        let (ball, camera) = (painted_ball(&mut stage), stage.camera);
        let wide = Outlined {
            fill: Color::srgba(0.0, 0.0, 1.0, 0.3),
            ..Outlined::new(Color::WHITE, 6.0)
        };
        let changes: [&dyn Fn(&mut Stage); 13] = [
            &|stage| stage.insert(ball, FlatShaded),
            &|stage| stage.insert(camera, FogLighting::THICK),
            &|stage| stage.insert(camera, InkLines::default()),
            &|stage| stage.insert(ball, Outlined::default()),
            &|stage| stage.insert(ball, ToonShading::default()),
            &|stage| stage.insert(ball, wide),
            &|stage| stage.insert(camera, DerivativeView::Normals),
            &|stage| stage.remove::<DerivativeView>(camera),
            &|stage| stage.remove::<FogLighting>(camera),
            &|stage| stage.remove::<FlatShaded>(ball),
            &|stage| stage.remove::<InkLines>(camera),
            &|stage| stage.remove::<ToonShading>(ball),
            &|stage| stage.remove::<Outlined>(ball),
        ];
        for (step, change) in changes.into_iter().enumerate() {
            println!("{renderer:?}, step {step}");
            assert_no_blink(&mut stage, change);
        }
    }
}

#[test]
fn a_mesh_stays_when_changes_follow_each_other_closely_or_come_with_a_new_camera() {
    for delay in 0..4 {
        let mut stage = game();
        let mesh = stage.object(Rectangle::default(), glowing_red(), ());
        let other = stage.app.target(
            SIZE,
            bevy::render::render_resource::TextureFormat::Rgba8UnormSrgb,
        );
        let change = |stage: &mut Stage| {
            stage.on_camera(FogLighting::default());
            stage.spawn(plain_camera(&other));
            stage.frames(delay);
            stage.insert(mesh, ToonShading::default());
        };
        assert_middle_never_blinks(&mut stage, Vec3::X, &[(&change, Vec3::X)]);
    }
}

#[test]
fn a_new_material_shows_while_a_removed_component_is_still_on_its_way_out() {
    let mut stage = game();
    let mesh = stage.object(Rectangle::default(), glowing_red(), ToonShading::default());
    let change = |stage: &mut Stage| {
        stage.remove::<ToonShading>(mesh);
        stage.frames(1);
        let blue = stage.add::<StandardMaterial>(unlit(LinearRgba::BLUE));
        stage.insert(mesh, MeshMaterial3d(blue));
    };
    assert_middle_never_blinks(&mut stage, Vec3::X, &[(&change, Vec3::Z)]);
}

#[test]
fn a_warm_up_takes_off_only_its_own_components_also_when_it_is_abandoned() {
    let mut stage = game();
    let mesh = stage.spawn((
        BackFace::default(),
        WarmUp::new((FlatShaded, NoFog, BackFace::default())),
    ));
    while !stage.world().entity(mesh).contains::<NoFog>() {
        stage.frames(1);
    }
    stage.insert(mesh, FlatShaded);
    stage.remove::<WarmUp>(mesh);
    stage.frames(1);
    let mesh = stage.world().entity(mesh);
    assert!(
        mesh.contains::<FlatShaded>() && mesh.contains::<BackFace>() && !mesh.contains::<NoFog>()
    );
}

#[test]
fn the_first_projector_appears_with_its_shadow() {
    let mut stage = game();
    stage.object(Rectangle::from_length(3.0), unlit(Color::BLACK), ());
    stage.object(
        Sphere::new(0.4),
        unlit(Color::BLACK),
        Transform::from_xyz(1.0, 0.0, 1.0),
    );
    let place = Transform::from_xyz(2.1, 0.0, 2.1).looking_at(Vec3::ZERO, Vec3::Y);
    assert_no_blink(&mut stage, |stage| {
        _ = stage.spawn((deep_paint(default(), 2.0), place))
    });
}

#[test]
fn a_mesh_stays_while_its_bump_map_waits_for_an_upload() {
    let mut stage = game();
    let ball = painted_ball(&mut stage);
    stage.recorded_frames().unwrap();
    stage.insert_resource(RenderAssetBytesPerFrame::new(1));
    let mut others = Vec::new();
    assert_no_blink(&mut stage, |stage| {
        others.extend((0..8).map(|_| stage.add::<Image>(float_map(4, |_| 0.0))));
        stage.frames(1);
        let map = stage.add(float_map(8, |at| (at.x / 2 % 2) as f32));
        stage.insert(ball, Bump::new(map, 0.5));
    });
}

#[test]
fn displaced_ground_appears_with_its_heights() {
    let mut stage = game();
    stage.look(vec3(0.0, 2.0, 3.0), Vec3::ZERO);
    stage.sun(vec3(1.0, -1.0, 0.0), false);
    let slope = |sign: f32| float_map(4, move |at| 0.5 + sign * 0.2 * at.x as f32);
    let (relief, mut ground) = (
        Displacement::new(stage.add(slope(1.0)), 0.5),
        Entity::PLACEHOLDER,
    );
    assert_no_blink(&mut stage, |stage| {
        ground = stage.object(Plane3d::default(), matte(), relief)
    });
    assert_no_blink(&mut stage, |stage| {
        let larger = stage.add(Plane3d::default().mesh().size(2.0, 2.0));
        stage.insert(ground, Mesh3d(larger));
    });
    assert_no_blink(&mut stage, |stage| {
        let loading = stage
            .world()
            .resource::<AssetServer>()
            .add_async(async move {
                std::thread::sleep(Duration::from_millis(200));
                Ok::<_, std::io::Error>(slope(-1.0))
            });
        stage.insert(ground, Displacement::new(loading, 0.5));
    });
    assert_no_blink(&mut stage, |stage| stage.remove::<Displacement>(ground));
    assert_no_blink(&mut stage, |stage| {
        let map = stage.add(slope(1.0));
        stage.insert(ground, Displacement::new(map, 0.5));
    });
}
