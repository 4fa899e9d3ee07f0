//! Each component on a herd of animated models: steady, edited in every frame, and switched on and off.

use std::time::Duration;

use bevy::{
    anti_alias::fxaa::Fxaa, ecs::system::RunSystemOnce, prelude::*, render::render_resource::Face,
};
use bevy_shadecraft::prelude::*;
use headless::{
    Headless,
    bench::{Clock, Report, Scene},
    land::mountains,
    textures,
};

use crate::{
    herd::{Animal, Floor, Marker, herd},
    megabytes_in_use, stock, with_plugin,
};

/// Ten times the models, and ten times the pixels.
const SIZES: [(&str, u32, UVec2); 2] = [
    ("small", 20, uvec2(512, 288)),
    ("large", 200, uvec2(1620, 910)),
];

/// What a component goes on.
#[derive(Clone, Copy)]
enum Host {
    Animals,
    Floor,
    Camera,
    /// An entity of its own, above each animal.
    Markers,
}

#[derive(Resource, Clone)]
struct Kit {
    heights: Handle<Image>,
    slide: Handle<Image>,
    sky: Handle<Image>,
    smoke: Handle<Image>,
    patches: Handle<Patches>,
    stages: Handle<Shader>,
    material: Handle<StandardMaterial>,
}

/// Inserts a bundle whose values follow a number from 0.5 to 1, or without one removes it.
type Set = Box<dyn Fn(EntityWorldMut, &Kit, Option<f32>)>;

struct Case {
    name: &'static str,
    host: Host,
    set: Set,
    /// Adds the effect without which the component would do nothing.
    needs: fn(&mut Scene),
    /// Does the same to the baseline with the nearest thing that Bevy has.
    peer: fn(&mut World, Option<f32>),
}

fn case<B: Bundle>(name: &'static str, host: Host, make: fn(&Kit, f32) -> B) -> Case {
    let set: Set = Box::new(move |mut entity, kit, value| match value {
        Some(value) => _ = entity.insert(make(kit, value)),
        None => _ = entity.remove::<B>(),
    });
    Case {
        name,
        host,
        set,
        needs: |_| {},
        peer: |_, _| {},
    }
}

fn all<C: Component>(world: &mut World) -> Vec<Entity> {
    world
        .query_filtered::<Entity, With<C>>()
        .iter(world)
        .collect()
}

/// A game edits a material's numbers where it would edit a surface component.
fn edit_materials(world: &mut World, value: Option<f32>) {
    for (_, material) in world.resource_mut::<Assets<StandardMaterial>>().iter_mut() {
        material.reflectance = value.unwrap_or(0.5);
    }
}

fn put<C: Component, B: Bundle + Clone>(world: &mut World, bundle: Option<B>) {
    for host in all::<C>(world) {
        match bundle.clone() {
            Some(bundle) => _ = world.entity_mut(host).insert(bundle),
            None => _ = world.entity_mut(host).remove::<B>(),
        }
    }
}

fn lamp() -> PointLight {
    PointLight {
        intensity: 2e4,
        range: 5.0,
        ..default()
    }
}

impl Case {
    fn against(self, peer: fn(&mut World, Option<f32>)) -> Self {
        Self { peer, ..self }
    }

    fn in_fog(self) -> Self {
        let needs = |scene: &mut Scene| scene.on_camera(FogLighting::MIST);
        Self { needs, ..self }
    }

    fn under_ink(self) -> Self {
        let needs = |scene: &mut Scene| scene.on_camera(InkLines::default());
        Self { needs, ..self }
    }

    fn apply(&self, scene: &mut Scene, value: Option<f32>) {
        let world = scene.world_mut();
        let kit = world.resource::<Kit>().clone();
        let hosts = match self.host {
            Host::Animals => all::<Animal>(world),
            Host::Floor => all::<Floor>(world),
            Host::Camera => all::<Camera3d>(world),
            Host::Markers => all::<Marker>(world),
        };
        for host in hosts {
            (self.set)(world.entity_mut(host), &kit, value);
        }
    }
}

fn surfaces() -> Vec<Case> {
    fn surface<B: Bundle>(name: &'static str, make: fn(&Kit, f32) -> B) -> Case {
        case(name, Host::Animals, make).against(edit_materials)
    }
    fn red(share: f32) -> Color {
        Color::srgb(share, 0.0, 0.0)
    }
    let two_sided = |world: &mut World, value: Option<f32>| {
        for (_, material) in world.resource_mut::<Assets<StandardMaterial>>().iter_mut() {
            material.double_sided = value.is_some();
            material.cull_mode = value.is_none().then_some(Face::Back);
        }
    };
    vec![
        surface("FlatShaded", |_, t| FlatShaded {
            smoothness: t - 0.5,
        }),
        surface("Bump", |kit, t| Bump::new(kit.heights.clone(), 0.2 * t)),
        surface("DerivedTangents", |_, _| DerivedTangents),
        surface("SpecularSmoothing", |_, strength| SpecularSmoothing {
            strength,
        }),
        surface("SurfaceLines", |_, t| SurfaceLines {
            width: 2.0 * t,
            ..default()
        }),
        surface("BackFace", |_, t| BackFace {
            color: Some(red(t)),
        })
        .against(two_sided),
        surface("TextureEdges", |_, t| {
            TextureEdges(Edges {
                color: red(t),
                ..default()
            })
        }),
        surface("ClassicShading", |_, t| ClassicShading {
            shininess: 40.0 * t,
            ..default()
        }),
        surface("Gouraud", |_, t| ClassicShading {
            shininess: 40.0 * t,
            ..ClassicShading::GOURAUD
        }),
        surface("ToonShading", |_, t| ToonShading {
            rim_width: 0.1 * t,
            ..default()
        }),
        surface("CubeMapped", |kit, reflection| CubeMapped {
            map: Some(kit.sky.clone()),
            reflection,
            ..default()
        }),
        case("DerivativeView", Host::Camera, |_, _| {
            DerivativeView::MipLevel
        }),
    ]
}

fn projectors() -> Vec<Case> {
    use Host::*;
    let light = case("Projector_light", Markers, |kit, t| Projector {
        tint: Color::srgb(t, 1.0, 1.0),
        range: 6.0,
        ..Projector::light(kit.slide.clone())
    });
    let spots = |world: &mut World, value: Option<f32>| {
        let spot = |t| SpotLight {
            color: Color::srgb(t, 1.0, 1.0),
            range: 6.0,
            outer_angle: 15_f32.to_radians(),
            shadow_maps_enabled: true,
            ..default()
        };
        put::<Marker, _>(world, value.map(spot));
    };
    let add_paint = |scene: &mut Scene| {
        let above = Transform::from_xyz(0.0, 9.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::Z);
        let tint = Color::srgb(1.0, 0.5, 0.5);
        let paint = Projector {
            tint,
            ..Projector::paint(default(), 20.0)
        };
        scene.world_mut().spawn((paint, above));
    };
    vec![
        light.against(spots),
        case("Projector_paint", Markers, |kit, t| {
            // The markers are 4 m above the ground.
            Projector {
                range: 5.0,
                ..Projector::paint(kit.slide.clone(), t)
            }
        }),
        Case {
            needs: add_paint,
            ..case("NoPaint", Animals, |_, _| NoPaint)
        },
    ]
}

fn geometry() -> Vec<Case> {
    use Host::*;
    fn patches(kit: &Kit) -> impl Bundle + use<> {
        (
            PatchSurface(kit.patches.clone()),
            MeshMaterial3d(kit.material.clone()),
        )
    }
    vec![
        case("Tessellated", Animals, |_, strength| Tessellated {
            strength,
            ..default()
        }),
        case("Displacement", Floor, |kit, t| {
            Displacement::new(kit.heights.clone(), t)
        }),
        case("DetailDisplacement", Floor, |kit, t| {
            let detail = Displacement {
                uv_transform: bevy::math::Affine2::from_scale(Vec2::splat(4.0)),
                ..Displacement::new(kit.heights.clone(), 0.1 * t)
            };
            (
                Displacement::new(kit.heights.clone(), 0.5),
                DetailDisplacement(detail),
            )
        }),
        case("PatchSurface", Markers, |kit, _| patches(kit)),
        case("PatchShader", Markers, |kit, t| {
            let mut stages = PatchShader {
                shader: kit.stages.clone(),
                reach: Some(1.0),
                ..default()
            };
            stages.parameters[..2].fill(Vec4::splat(8.0 * t));
            (patches(kit), stages)
        }),
    ]
}

fn fog_and_lines() -> Vec<Case> {
    use Host::*;
    vec![
        case("FogLighting", Camera, |_, t| FogLighting {
            anisotropy: 0.5 * t,
            ..FogLighting::MIST
        }),
        case("FogRegion", Markers, |_, t| FogRegion {
            visibility: 2.0 * t,
            ..default()
        })
        .in_fog(),
        case("FogTexture", Markers, |kit, t| {
            let texture = FogTexture {
                scroll: Vec3::Y * t,
                ..FogTexture::new(kit.smoke.clone())
            };
            (
                FogRegion {
                    visibility: 1.0,
                    ..default()
                },
                texture,
            )
        })
        .in_fog(),
        case("FogGlow", Markers, |_, t| (lamp(), FogGlow(t)))
            .in_fog()
            .against(|world, value| put::<Marker, _>(world, value.map(|_| lamp()))),
        case("FogOrigin", Floor, |_, _| FogOrigin).in_fog(),
        case("FogAnchor", Floor, |_, _| FogAnchor::default()).in_fog(),
        case("NoFog", Animals, |_, _| NoFog).in_fog(),
        case("FogDebugView", Camera, |_, _| FogDebugView::LightsPerTile).in_fog(),
        case("Outlined", Animals, |_, t| {
            Outlined::new(Color::WHITE, 4.0 * t)
        }),
        case("InkLines", Camera, |_, t| InkLines {
            crease_angle: 45.0 * t,
            ..default()
        }),
        case("Inked", Animals, |_, t| Inked {
            width: Some(3.0 * t),
            ..default()
        }),
        case("NoInk", Animals, |_, _| NoInk).under_ink(),
        case("ImageEdges", Camera, |_, t| {
            ImageEdges(Edges {
                color: Color::srgb(t, 0.0, 0.0),
                ..default()
            })
        }),
        case("EdgeSmoothing", Camera, |_, t| EdgeSmoothing {
            threshold: 0.1 * t,
        })
        .against(|world, value| put::<Camera3d, _>(world, value.map(|_| Fxaa::default()))),
    ]
}

fn equip(scene: &mut Scene) {
    let world = scene.world_mut();
    let net = std::array::from_fn(|at| {
        let at = vec2((at % 4) as f32, (at / 4) as f32) / 3.0 - 0.5;
        at.extend(-3.0 * at.x * at.y)
    });
    let strip = world.add_asset(textures::cube_strip(64, |toward| {
        LinearRgba::from_vec3(toward.abs())
    }));
    let sky = world.run_system_once(move |mut maps: CubeMaps| maps.from_strip(strip.clone()));
    let kit = Kit {
        heights: world.add_asset(textures::heights(256, |uv| mountains(6.0 * uv, 5))),
        slide: world.add_asset(textures::rosette(128)),
        sky: sky.expect("the plugin is there"),
        smoke: world.add_asset(textures::puffs(16)),
        patches: world.add_asset(Patches::bicubic(&[net]).expect("the points are finite")),
        stages: world.load_asset("shaders/triangle.wgsl"),
        material: world.add_asset(StandardMaterial::default()),
    };
    world.insert_resource(kit);
}

/// The baseline is stock Bevy, with the herd and any peer. `SHADECRAFT_COMPONENTS` may list the cases to run.
pub fn each(report: &mut Report) {
    let chosen = std::env::var("SHADECRAFT_COMPONENTS").ok();
    let is_chosen = |case: &Case| {
        (chosen.as_ref()).is_none_or(|all| all.split(',').any(|name| name == case.name))
    };
    for (setting, count, size) in SIZES {
        report.setting = setting;
        let cases = [surfaces(), projectors(), geometry(), fog_and_lines()]
            .into_iter()
            .flatten();
        for case in cases.filter(is_chosen) {
            // A peer leaves traces, so the baseline is new each time too.
            let [Some(mut ours), Some(mut plain)] =
                [with_plugin, stock].map(|new| herd(new(size), count))
            else {
                return println!("components: SHADECRAFT_MODELS lacks khronos/Fox.glb");
            };
            equip(&mut ours);
            (case.needs)(&mut ours);
            measure(report, &case, ours.ready("herd"), &mut plain);
        }
    }
    report.setting = "";
}

fn measure(report: &mut Report, case: &Case, mut ours: Scene, plain: &mut Scene) {
    ours.set_time_step(Duration::ZERO);
    ours.frame().expect("the frame renders");
    let (before, heap) = (ours.picture(), megabytes_in_use());
    case.apply(&mut ours, Some(0.75));
    let first_frame = Clock::Recording.time(&mut ours, Headless::frame);
    let mut ours = ours.ready(&format!("{}_{}", case.name, report.setting));
    let heap = megabytes_in_use() - heap;
    let changed = ours.picture().differing(&before, 0.004) as f64 / before.pixels.len() as f64;
    ours.set_time_step(Duration::from_millis(16));
    (case.peer)(plain.world_mut(), Some(0.75));
    plain.settle().expect("the baseline renders");
    let [steady, baseline] = report.interleave(5, [&mut ours, plain]);

    // On the CPU, with no passes: for each frame the component's value, if it is written.
    let uses: [fn(u32) -> Option<Option<f32>>; 3] = [
        |_| None,
        |frame| Some(Some(0.5 + 0.01 * (frame % 50) as f32)),
        |frame| Some(Some(0.75).filter(|_| frame % 2 == 0)),
    ];
    let [still, edited, switched] = uses.map(|value| {
        let mut times = [0.0; 2];
        for frame in 0..20 {
            if let Some(value) = value(frame) {
                case.apply(&mut ours, value);
                (case.peer)(plain.world_mut(), value);
            }
            for (time, scene) in times.iter_mut().zip([&mut ours, &mut *plain]) {
                *time += Clock::Process.time(scene, Headless::frame_without_drawing);
            }
        }
        times[0] / times[1]
    });
    let details = [
        ("cpu", still),
        ("cpu_edited", edited),
        ("cpu_switched", switched),
        ("first_frame_ms", first_frame),
        ("heap_mb", heap),
        ("changed_pixels", changed),
    ];
    report.add(case.name, &steady, &baseline, &details);
}
