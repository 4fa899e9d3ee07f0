//! A device with no compute shaders and no storage buffers.
//!
//! It shows what each effect does without them, and that its shaders can be written for WebGL2. That
//! they run there is for `tools/web --webgl2 --check` to show. Bevy decides once in a process whether
//! there are storage buffers, so this has a binary of its own.

#[path = "render/back_ends/composed.rs"]
#[allow(dead_code)]
mod composed;

use bevy::{
    camera::{Hdr, RenderTarget},
    core_pipeline::{prepass::NormalPrepass, tonemapping::Tonemapping},
    light::cluster::GlobalClusterSettings,
    pbr::Lightmap,
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        render_resource::{TextureFormat, TextureUsages},
        settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority},
        view::ViewDepthTexture,
    },
};
use bevy_shadecraft::prelude::*;
use headless::{Headless, Picture};

/// What Bevy defines for its shaders on WebGL2.
const WEBGL2_DEFS: [&str; 4] = [
    "WEBGL2",
    "NO_ARRAY_TEXTURES_SUPPORT",
    "NO_CUBE_ARRAY_TEXTURES_SUPPORT",
    "SIXTEEN_BYTE_ALIGNMENT",
];

/// A lit ball 4 m before a camera with Bevy's defaults.
struct Scene {
    app: Headless,
    target: Handle<Image>,
    ball: Entity,
    camera: Entity,
}

fn scene() -> Scene {
    scene_with(|_: &mut App| {})
}

fn scene_with(plugin: impl Plugin) -> Scene {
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
    app.add_plugins((headless::plugins().set(renderer), ShadecraftPlugins, plugin));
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
        .spawn((Camera3d::default(), RenderTarget::from(target.clone())))
        .id();
    world.spawn(DirectionalLight {
        illuminance: 2000.0,
        ..default()
    });
    Scene {
        app,
        target,
        ball,
        camera,
    }
}

impl Scene {
    /// Some of Bevy's own pipelines wait for ever on this device, so the app never settles.
    fn shot(&mut self) -> Picture {
        (0..60).for_each(|_| self.app.frame().unwrap());
        self.app.read(&self.target)
    }

    fn on_ball(&mut self) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(self.ball)
    }

    fn on_camera(&mut self) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(self.camera)
    }

    #[track_caller]
    fn assert_shows(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.shot();
        change(self);
        let after = self.shot();
        assert!(after.differing(&before, 0.0) > 20 && after.at(32, 32) != after.at(0, 0));
    }

    fn assert_fit_for_webgl2(&self) {
        let version = naga::back::glsl::Version::Embedded {
            version: 300,
            is_webgl: true,
        };
        let shaders = composed::composed_shaders(&self.app, &WEBGL2_DEFS);
        assert!(!shaders.is_empty());
        for shader in shaders {
            let text = shader.write_glsl(version).expect(&shader.name);
            // naga writes these whatever the version.
            for newer in ["findLSB", "findMSB", "bitCount", "bitfieldExtract"] {
                assert!(!text.contains(newer), "{} has {newer}", shader.name);
            }
        }
        assert_eq!(headless::logged("ERROR"), [""; 0]);
    }
}

#[test]
fn tessellation_is_drawn_from_the_cpu() {
    let mut scene = scene();
    let covered = |scene: &mut Scene| {
        scene.shot();
        while scene.app.world().resource::<TessellationStatus>().is_busy {
            scene.app.frame().unwrap();
        }
        let picture = scene.shot();
        picture
            .iter()
            .filter(|&(_, color)| color != picture.at(0, 0))
            .count() as f32
    };
    let coarse = covered(&mut scene);
    let map = scene
        .app
        .world_mut()
        .add_asset(headless::textures::heights(8, |_| 1.0));
    scene
        .on_ball()
        .insert((Displacement::new(map, 0.3), Tessellated::pixel_error(0.01)));
    // The disc of a ball of 1.3 m, which PN triangles on an icosahedron nearly reach.
    let radius = 32.0 * (1.3_f32 / 4.0).asin().tan() / std::f32::consts::FRAC_PI_8.tan();
    let share = covered(&mut scene) / (std::f32::consts::PI * radius * radius);
    assert!((0.9..1.08).contains(&share), "{share}");
    scene.assert_fit_for_webgl2();
    scene.on_ball().remove::<(Displacement, Tessellated)>();
    assert_eq!(covered(&mut scene), coarse);
}

#[test]
fn what_needs_compute_shaders_warns_once_and_leaves_the_camera_alone() {
    let mut scene = scene();
    let plain = scene.shot();
    scene.app.world_mut().spawn(PatchShader::default());
    scene.app.world_mut().spawn(Projector::default());
    assert_eq!(scene.shot().differing(&plain, 0.0), 0);
    let warnings = ["no patch stages", "get no projectors"];
    assert_eq!(warnings.map(|text| headless::logged(text).len()), [1; 2]);
}

#[test]
fn deferred_rendering_stays_forward() {
    let mut deferred = scene_with(DeferredRenderingPlugin);
    assert_eq!(deferred.shot().differing(&scene().shot(), 0.0), 0);
    assert_eq!(deferred.on_camera().get(), Some(&Msaa::Sample4));
}

#[test]
fn lines_are_drawn_with_msaa_and_walls_hide_them() {
    let mut scene = scene();
    let lens = OrthographicProjection {
        scale: 0.05,
        ..OrthographicProjection::default_3d()
    };
    scene
        .on_camera()
        .insert((Tonemapping::None, Projection::from(lens)));
    let world = scene.app.world_mut();
    let [square, wall] = [Rectangle::from_length(1.6), Rectangle::new(9.0, 1.0)].map(|shape| {
        let mesh =
            Mesh::from(shape).with_inserted_attribute(Mesh::ATTRIBUTE_UV_1, vec![Vec2::ZERO; 4]);
        Mesh3d(world.add_asset(mesh))
    });
    let black = StandardMaterial {
        unlit: true,
        ..Color::BLACK.into()
    };
    let black = MeshMaterial3d(world.add_asset::<StandardMaterial>(black));
    world.spawn((wall, black.clone(), Transform::from_xyz(0.0, -0.9, -2.0)));
    world.insert_resource(ClearColor(Color::BLACK));
    scene
        .on_ball()
        .insert((square, black, Transform::from_xyz(0.0, 0.0, -40.0)));
    // The red in the right half of a row above the wall, and of one across it, in pixels.
    let widths = |scene: &mut Scene| {
        let picture = scene.shot();
        Vec2::from([28, 44].map(|y| (32..64).map(|x| picture.at(x, y).x).sum()))
    };
    let assert_near = |found: Vec2, expected: Vec2| {
        assert!(found.abs_diff_eq(expected, 0.5), "{found} for {expected}")
    };

    // A lightmap's rectangle lies where other devices get the rest of a label.
    let image = scene.app.world_mut().add_asset(Image::default());
    scene.on_ball().insert(Lightmap { image, ..default() });

    let (red, scaling) = (Color::from(LinearRgba::RED), OutlineScaling::Fixed);
    for (width, hidden_color, expected) in [
        (4.0, None, vec2(4.0, 0.0)),
        (12.0, Some(red), Vec2::splat(12.0)),
        (40.0, None, vec2(15.0, 0.0)),
    ] {
        scene.on_ball().insert(Outlined {
            scaling,
            hidden_color,
            ..Outlined::new(red, width)
        });
        assert_near(widths(&mut scene), expected);
    }
    let inked = Inked {
        color: InkColor::Fixed(red),
        width: Some(3.0),
        ..default()
    };
    scene.on_ball().remove::<Outlined>().insert(inked);
    assert_near(widths(&mut scene), vec2(3.0, 0.0));
    scene.on_ball().remove::<Inked>();
    let silhouettes = InkLine {
        width: 2.0,
        color: red,
    };
    scene.on_camera().insert(InkLines {
        silhouettes,
        ..default()
    });
    assert_near(widths(&mut scene), vec2(2.0, 0.0));
    scene.assert_fit_for_webgl2();

    // WebGL2 cannot make a texture with several samples that shaders may read.
    let render_world = scene.app.sub_app_mut(RenderApp).world_mut();
    let depth = render_world
        .query::<&ViewDepthTexture>()
        .single(render_world)
        .unwrap();
    assert!(
        !depth
            .texture
            .usage()
            .contains(TextureUsages::TEXTURE_BINDING)
    );
    assert!(!scene.on_camera().contains::<NormalPrepass>());
}

#[test]
fn fog_becomes_the_distance_fog_that_is_most_like_it() {
    let mut scene = scene();
    let plain = scene.shot();
    let color = Color::srgb(0.9, 0.2, 0.1);
    let cases = [
        (
            FogShape::Exponential { visibility: 9.0 },
            FogFalloff::from_visibility(9.0),
        ),
        (
            FogShape::ExponentialSquared { visibility: 9.0 },
            FogFalloff::from_visibility_squared(9.0),
        ),
        (
            FogShape::Linear {
                start: 2.0,
                end: 5.0,
            },
            FogFalloff::Linear {
                start: 2.0,
                end: 5.0,
            },
        ),
        // The eye is two thicknesses above the base.
        (
            FogShape::Height {
                visibility: 4.0,
                base: -6.0,
                thickness: 3.0,
            },
            FogFalloff::from_visibility(4.0 * 2.0 / (1.0 - (-2.0_f32).exp())),
        ),
    ];
    for (ours, bevys) in cases {
        scene.on_camera().insert(FogLighting {
            falloff: ours,
            color,
            albedo: Color::BLACK,
            ..default()
        });
        let fallback = scene.shot();
        assert!(!scene.on_camera().contains::<Hdr>());
        // The game's own fog wins, and stays.
        scene
            .on_camera()
            .insert(DistanceFog {
                falloff: bevys,
                color,
                ..default()
            })
            .remove::<FogLighting>();
        assert_eq!(scene.shot().differing(&fallback, 0.01), 0, "{ours:?}");
        assert!(fallback.differing(&plain, 0.05) > 300);
        scene.on_camera().remove::<DistanceFog>();
    }

    scene.assert_shows(|scene| _ = scene.on_camera().insert(FogLighting::THICK));
    scene.on_camera().remove::<FogLighting>();
    assert_eq!(scene.shot().differing(&plain, 0.0), 0);
    assert_eq!(headless::logged("FogLighting needs").len(), 1);
}

#[test]
fn surfaces_and_the_edges_of_a_picture_work() {
    let mut scene = scene();
    scene.assert_shows(|scene| _ = scene.on_ball().insert(FlatShaded));
    scene.assert_shows(|scene| _ = scene.on_ball().insert(ClassicShading::default()));
    let gouraud = ClassicShading::new(LightingModel::Lambert, ShadingRate::Vertex);
    scene.assert_shows(|scene| _ = scene.on_ball().insert(gouraud).remove::<FlatShaded>());
    let red = headless::textures::cube_strip(4, |_| Srgba::RED);
    let map = Some(scene.app.world_mut().add_asset(red));
    scene.assert_shows(|scene| {
        _ = scene.on_ball().insert(CubeMapped {
            map,
            ..CubeMapped::MIRROR
        })
    });
    scene.assert_shows(|scene| {
        _ = scene
            .on_camera()
            .insert((ImageEdges::default(), EdgeSmoothing::default()))
    });
    scene.assert_fit_for_webgl2();
}

#[test]
fn a_mirror_shows_the_same_surroundings_from_a_strip_and_from_six_layers() {
    let mut scene = scene();
    let ball = scene.app.world_mut().add_asset(Sphere::new(1.0));
    scene.on_ball().insert(Mesh3d(ball));
    let strip =
        headless::textures::cube_strip(32, |toward| LinearRgba::from_vec3(0.5 + 0.5 * toward));
    let mut layers = strip.clone();
    layers.reinterpret_stacked_2d_as_array(6).unwrap();
    scene.on_camera().insert(Tonemapping::None);
    // Its highlight would lie in the middle of the mirror.
    let world = scene.app.world_mut();
    let mut sun = world.query::<&mut DirectionalLight>();
    sun.single_mut(world).unwrap().illuminance = 0.0;
    for image in [strip, layers] {
        let map = Some(scene.app.world_mut().add_asset(image));
        scene.on_ball().insert(CubeMapped {
            map,
            ..CubeMapped::MIRROR
        });
        let picture = scene.shot();
        let (camera, eye) = scene
            .app
            .world()
            .entity(scene.camera)
            .components::<(&Camera, &GlobalTransform)>();
        // The colour is the direction of the reflected ray, times a brightness.
        let brightness = picture.at(32, 32).z;
        for (x, y) in (17..48)
            .step_by(3)
            .flat_map(|x| (17..48).step_by(3).map(move |y| (x, y)))
        {
            let ray = camera
                .viewport_to_world(eye, uvec2(x, y).as_vec2() + 0.5)
                .unwrap()
                .direction
                .as_vec3();
            let center = Vec3::NEG_Z * 4.0;
            let miss = center.reject_from(ray).length_squared();
            if miss < 0.8 {
                let normal = ray * (center.dot(ray) - (1.0 - miss).sqrt()) - center;
                let expected = brightness * (0.5 + 0.5 * ray.reflect(normal));
                assert!(
                    picture.at(x, y).xyz().abs_diff_eq(expected, 0.06),
                    "{x}, {y}"
                );
            }
        }
        assert!(brightness > 0.5);
    }
    scene.assert_fit_for_webgl2();
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_derivative_views_work() {
    let mut scene = scene();
    scene.assert_shows(|scene| _ = scene.on_camera().insert(DerivativeView::Normals));
    scene.assert_fit_for_webgl2();
}
