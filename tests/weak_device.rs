//! A device with no compute shaders and no storage buffers, as under WebGL2.
//!
//! Bevy decides once in a process whether there are storage buffers, so this has a binary of its own.

use bevy::{
    camera::RenderTarget,
    light::cluster::GlobalClusterSettings,
    prelude::*,
    render::{
        RenderPlugin,
        render_resource::TextureFormat,
        settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_shadecraft::prelude::*;
use headless::{Headless, Picture};

#[test]
fn each_effect_works_or_warns_once_and_steps_aside() {
    let limits = WgpuLimits {
        max_storage_buffers_per_shader_stage: 0,
        max_storage_textures_per_shader_stage: 0,
        max_compute_invocations_per_workgroup: 0,
        max_compute_workgroup_size_x: 0,
        max_compute_workgroup_storage_size: 0,
        ..default()
    };
    let settings = WgpuSettings {
        limits,
        priority: WgpuSettingsPriority::WebGPU,
        ..default()
    };
    let renderer = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let mut app = App::new();
    app.add_plugins((headless::plugins().set(renderer), ShadecraftPlugins));
    let mut app = Headless::new(app);
    let target = app.target(uvec2(64, 64), TextureFormat::Rgba8UnormSrgb);

    let world = app.world_mut();
    // Bevy would cluster lights in a compute shader, since the adapter itself has them.
    world.resource_mut::<GlobalClusterSettings>().gpu_clustering = None;
    let (mesh, material) = (
        world.add_asset(Sphere::new(1.0).mesh().ico(0).unwrap()),
        world.add_asset::<StandardMaterial>(Color::WHITE),
    );
    let ball = world
        .spawn((
            Mesh3d(mesh),
            MeshMaterial3d(material),
            Transform::from_xyz(0.0, 0.0, -4.0),
            Name::new("the ball"),
        ))
        .id();
    let camera = world
        .spawn((
            Camera3d::default(),
            bevy::camera::Hdr,
            RenderTarget::from(target.clone()),
        ))
        .id();
    world.spawn(DirectionalLight {
        illuminance: 2000.0,
        ..default()
    });

    // Some of Bevy's own pipelines wait for ever on this device, so the app never settles.
    let shot = |app: &mut Headless| {
        (0..60).for_each(|_| app.frame().unwrap());
        app.read(&target)
    };
    let changed = |a: &Picture, b: &Picture| {
        a.pixels
            .iter()
            .zip(&b.pixels)
            .filter(|(a, b)| a != b)
            .count()
    };
    let plain = shot(&mut app);
    app.world_mut()
        .entity_mut(ball)
        .insert((Tessellated::level(8.0), Outlined::default()));
    app.world_mut()
        .entity_mut(camera)
        .insert(FogLighting::THICK);
    assert_eq!(changed(&shot(&mut app), &plain), 0);
    assert_eq!(
        (
            headless::logged("the ball").len(),
            headless::logged("FogLighting needs").len()
        ),
        (2, 1)
    );

    app.world_mut().entity_mut(ball).insert(FlatShaded);
    let flat = shot(&mut app);
    app.world_mut().entity_mut(camera).insert((
        ImageEdges::default(),
        EdgeSmoothing::default(),
        InkLines::default(),
    ));
    assert!(changed(&flat, &plain) > 300 && changed(&shot(&mut app), &flat) > 100);

    app.world_mut()
        .entity_mut(camera)
        .remove::<(ImageEdges, EdgeSmoothing, InkLines)>();
    app.world_mut().spawn(Projector::default());
    assert_eq!(changed(&shot(&mut app), &flat), 0);
    assert_eq!(headless::logged("too weak for projectors").len(), 1);

    let red = headless::textures::cube_strip(4, |_| Srgba::RED);
    let map = Some(app.world_mut().add_asset(red));
    let mut before = flat;
    let changes: [&dyn Fn(&mut World); 4] = [
        &|world| _ = world.entity_mut(ball).insert(ClassicShading::default()),
        &|world| {
            _ = world
                .entity_mut(ball)
                .insert(ClassicShading::new(
                    LightingModel::Lambert,
                    ShadingRate::Vertex,
                ))
                .remove::<FlatShaded>()
        },
        &|world| {
            _ = world.entity_mut(ball).insert(CubeMapped {
                map: map.clone(),
                ..CubeMapped::MIRROR
            })
        },
        &|world| _ = world.entity_mut(camera).insert(DerivativeView::Normals),
    ];
    let count = changes.len()
        - usize::from(app.driver_crashes_on("DerivativeView without storage buffers"));
    for (index, change) in changes[..count].iter().enumerate() {
        change(app.world_mut());
        let after = shot(&mut app);
        assert!(
            changed(&after, &before) > 20 && after.at(32, 32) != after.at(0, 0),
            "change {index}"
        );
        before = after;
    }
    assert_eq!(headless::logged("ERROR"), [""; 0]);
}
