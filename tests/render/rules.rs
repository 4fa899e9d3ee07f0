//! What holds for every effect.

use bevy::{
    diagnostic::DiagnosticsStore,
    pbr::wireframe::{Wireframe, WireframePlugin},
    prelude::*,
    render::{
        RenderPlugin,
        diagnostic::RenderDiagnosticsPlugin,
        render_resource::{PipelineCache, TextureFormat},
        settings::WgpuSettings,
    },
};
use bevy_shadecraft::prelude::*;

use crate::stage::*;

const SIZE: UVec2 = uvec2(64, 64);

fn on_meshes() -> impl Bundle {
    (FlatShaded, Tessellated::level(3.0), Outlined::default())
}

fn ball() -> Mesh {
    Sphere::new(1.0).mesh().ico(0).unwrap()
}

#[test]
fn unused_effects_run_no_pass_and_compile_no_pipeline() {
    let work = |has_plugin: bool| {
        let mut app = App::new();
        app.add_plugins((headless::plugins(), RenderDiagnosticsPlugin));
        if has_plugin {
            app.add_plugins(ShadecraftPlugins);
        }
        let mut app = headless::Headless::new(app);
        let target = app.target(SIZE, TextureFormat::Rgba16Float);
        let world = app.world_mut();
        let (mesh, material) = (
            world.add_asset(ball()),
            world.add_asset::<StandardMaterial>(matte()),
        );
        world.spawn((
            Mesh3d(mesh),
            MeshMaterial3d(material),
            Transform::from_xyz(0.0, 0.0, -4.0),
        ));
        world.spawn(plain_camera(&target));
        app.settle().unwrap();
        let paths = app
            .world()
            .resource::<DiagnosticsStore>()
            .iter()
            .map(|diagnostic| diagnostic.path().to_string());
        let passes: std::collections::BTreeSet<_> =
            paths.filter(|path| path.starts_with("render/")).collect();
        (
            passes,
            app.render_world()
                .resource::<PipelineCache>()
                .pipelines()
                .count(),
        )
    };
    let stock = work(false);
    assert!(!stock.0.is_empty());
    assert_eq!(work(true), stock);
}

#[test]
fn an_ancestor_reaches_meshes_that_come_later_and_lets_go_of_those_that_leave() {
    let mut stage = Stage::new(SIZE);
    stage.sun(vec3(-1.0, -1.0, -1.0), false);
    let first = stage.object(ball(), matte(), ());
    let plain = stage.shot();
    stage.insert(first, on_meshes());
    let direct = stage.shot();
    stage.world_mut().despawn(first);

    let root = stage.spawn((Transform::IDENTITY, Visibility::default(), on_meshes()));
    let branch = stage.spawn((Transform::IDENTITY, Visibility::default(), ChildOf(root)));
    stage.frames(2);
    let leaf = stage.object(ball(), matte(), ChildOf(branch));
    let mesh = stage.world().get::<Mesh3d>(leaf).cloned();
    assert!(differing(&direct, &plain, 0.01) > 500 && differing(&stage.shot(), &direct, 0.0) == 0);
    assert_eq!(stage.world().get::<Mesh3d>(leaf).cloned(), mesh);

    type OptOuts = (OptOut<FlatShaded>, OptOut<Tessellated>, OptOut<Outlined>);
    stage.insert(branch, OptOuts::default());
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
    stage.remove::<OptOuts>(branch);
    assert_eq!(differing(&stage.shot(), &direct, 0.0), 0);
    stage.remove::<ChildOf>(branch);
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
    assert_eq!(stage.status().output_bytes, 0);
}

#[test]
fn a_bad_number_is_repaired_with_one_warning_that_names_the_entity() {
    let mut stage = Stage::new(SIZE);
    let entity = stage.object(
        ball(),
        matte(),
        (Name::new("badly_outlined"), Outlined::default()),
    );
    let good = stage.shot();
    for _ in 0..3 {
        stage.insert(
            entity,
            Outlined {
                width: f32::NAN,
                ..default()
            },
        );
        assert_eq!(differing(&stage.shot(), &good, 0.0), 0);
    }
    assert_eq!(headless::logged("badly_outlined").len(), 1);
}

#[test]
fn a_server_with_no_renderer_keeps_the_components_and_runs() {
    let renderer = RenderPlugin {
        render_creation: WgpuSettings {
            backends: None,
            ..default()
        }
        .into(),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins((headless::plugins().set(renderer), ShadecraftPlugins));
    app.finish();
    let mesh = app.world_mut().add_asset(ball());
    let model = app.world_mut().spawn((Mesh3d(mesh), on_meshes())).id();
    let camera = app
        .world_mut()
        .spawn((
            Camera3d::default(),
            FogLighting::default(),
            InkLines::default(),
        ))
        .id();
    (0..3).for_each(|_| app.update());
    assert!(
        app.world().entity(model).contains::<Outlined>()
            && !app.world().entity(camera).contains::<bevy::camera::Hdr>()
    );
}

#[test]
#[should_panic(expected = "must be added after DefaultPlugins")]
fn the_wrong_order_of_plugins_is_named() {
    let mut app = App::new();
    app.add_plugins((ShadecraftPlugins, headless::plugins()));
    headless::Headless::new(app);
}

#[test]
fn a_cameras_effect_on_something_else_gets_a_warning() {
    let mut stage = Stage::new(uvec2(8, 8));
    stage.spawn((
        Name::new("no_camera"),
        InkLines::default(),
        DerivativeView::Normals,
        FogLighting::default(),
    ));
    stage.frames(3);
    assert_eq!(headless::logged("no_camera").len(), 3);
}

#[test]
fn a_server_answers_a_bake_with_an_error() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, AssetPlugin::default(), ShadecraftPlugins));
    let (sender, answers) = std::sync::mpsc::channel();
    let send = move |baked: On<TessellationBaked>| sender.send(baked.mesh.is_ok()).unwrap();
    app.world_mut().spawn(BakeTessellation).observe(send);
    (0..3).for_each(|_| app.update());
    assert_eq!(answers.try_iter().collect::<Vec<_>>(), [false]);
}

#[test]
fn each_effects_plugin_works_alone() {
    use bevy_shadecraft::{
        fog::FogLightingPlugin, lines::LinesPlugin, surface::SurfacePlugin,
        tessellation::TessellationPlugin,
    };
    let plugins: [fn(&mut App) -> &mut App; 4] = [
        |app| app.add_plugins(LinesPlugin),
        |app| app.add_plugins(FogLightingPlugin),
        |app| app.add_plugins(SurfacePlugin),
        |app| app.add_plugins(TessellationPlugin),
    ];
    for (index, add) in plugins.into_iter().enumerate() {
        let mut app = App::new();
        add(app.add_plugins(headless::plugins()));
        let mut app = headless::Headless::new(app);
        app.wait_while(|world| {
            (world.get_resource::<TessellationStatus>()).is_some_and(|status| status.is_busy)
        });
        let target = app.target(SIZE, TextureFormat::Rgba16Float);
        let world = app.world_mut();
        let (mesh, material) = (
            world.add_asset(ball()),
            world.add_asset::<StandardMaterial>(matte()),
        );
        let place = Transform::from_xyz(0.0, 0.0, -4.0);
        let model = world
            .spawn((Mesh3d(mesh), MeshMaterial3d(material), place))
            .id();
        let camera = world.spawn(plain_camera(&target)).id();
        world.spawn(DirectionalLight::default());
        // Fog and a projector then compile the shading path, whose shaders name those of the absent plugins.
        let glass = world.add_asset::<StandardMaterial>(Color::WHITE.with_alpha(0.1));
        let pane = world.add_asset::<Mesh>(Rectangle::default());
        world.spawn((
            Mesh3d(pane),
            MeshMaterial3d(glass),
            Transform::from_xyz(0.0, 0.0, -2.0),
        ));
        world.spawn((FogRegion::default(), Transform::from_xyz(2.0, 0.0, -6.0)));
        world.spawn(Projector::paint(default(), 0.2));
        app.settle().unwrap();
        let plain = app.read(&target);

        app.world_mut().entity_mut(model).insert(on_meshes());
        app.world_mut()
            .entity_mut(camera)
            .insert(FogLighting::THICK);
        app.settle().unwrap();
        assert!(
            differing(&app.read(&target), &plain, 0.02) > 100,
            "plugin {index}"
        );
    }
}

#[test]
fn a_wireframe_stays_while_effects_change_its_camera() {
    let mut stage = Stage::with(SIZE, headless::plugins(), |app| {
        _ = app.add_plugins(WireframePlugin::default())
    })
    .with_8_bit_target(SIZE);
    stage.object(ball(), unlit(Color::BLACK), Wireframe);
    let wires = |stage: &mut Stage| count(&stage.shot(), |color| color.min_element() > 0.7);
    let (camera, plain) = (stage.camera, wires(&mut stage));
    assert!(plain > 100);
    let changes: [&dyn Fn(&mut Stage); 3] = [
        &|stage| stage.on_camera(FogLighting::default()),
        &|stage| stage.on_camera(InkLines::default()),
        &|stage| stage.remove::<(FogLighting, InkLines)>(camera),
    ];
    for change in changes {
        change(&mut stage);
        assert_eq!(wires(&mut stage), plain);
    }
}
