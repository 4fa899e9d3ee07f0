//! Every component in a saved scene.

use std::path::{Path, PathBuf};

use bevy::{
    ecs::entity::EntityHashMap,
    math::Affine2,
    prelude::*,
    render::render_resource::TextureFormat,
    world_serialization::{DynamicWorld, DynamicWorldBuilder},
};
use bevy_shadecraft::prelude::*;

use crate::stage::*;

/// What a game may have saved with each release. They must go on loading, and are never edited.
const FIXTURES: [&str; 2] = ["every_component.scn.ron", "every_component_0_2.scn.ron"];

fn data() -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("tests/data")
}

pub fn our_components(world: &World) -> Vec<ReflectComponent> {
    let registry = world.resource::<AppTypeRegistry>().read();
    let ours = registry.iter().filter(|kind| {
        kind.type_info()
            .type_path()
            .starts_with("bevy_shadecraft::")
    });
    // A resource is a component too. A relationship holds only entities, and `projectors::bound` saves ours.
    let components = ours.filter(|kind| {
        let name = kind.type_info().type_path_table().short_path();
        kind.data::<ReflectResource>().is_none() && !["PaintOn", "BoundPaint"].contains(&name)
    });
    components
        .filter_map(|kind| kind.data::<ReflectComponent>().cloned())
        .collect()
}

pub fn spawn_every_component(stage: &mut Stage) -> Vec<Entity> {
    [
        spawn_as_in_0_1(stage),
        spawn_new_in_0_2(stage),
        spawn_unreleased(stage),
    ]
    .concat()
}

/// The components, fields and variants that no fixture has.
fn spawn_unreleased(stage: &mut Stage) -> Vec<Entity> {
    let image: Handle<Image> = stage.load("../tests/data/strip.png");
    let mask = DisplacementMask {
        weakens_both: true,
        ..DisplacementMask::new(image.clone())
    };
    let ring = Projector::marker(image.clone(), 0.5);
    let relief = Displacement {
        encoding: HeightEncoding::Terrarium,
        ..Displacement::triplanar(image, 1e-6, 2.0)
    };
    let settings = Tessellated {
        curvature: Curvature::CatmullClark,
        ..Tessellated::edge_length(40.0, 0.5)
    };
    let ink = Inked {
        crease_angle: Some(70.0),
        scaling: Some(OutlineScaling::Readable),
        hidden_edges: HiddenEdges::Dashed,
        ..default()
    };
    let components = (
        ink,
        mask,
        relief,
        settings,
        OptOut::<DisplacementMask>::default(),
        Transform::from_xyz(1.2, 1.2, 0.0),
    );
    let moon = (
        FogAnchor::planet(500.0),
        Transform::from_xyz(0.0, -502.0, 0.0),
    );
    vec![
        stage.object(Cuboid::from_length(0.4), matte(), components),
        stage.spawn(moon),
        stage.spawn((ring, Transform::from_xyz(-1.2, 1.2, 0.0))),
    ]
}

fn ink_as_in_0_2() -> InkLines {
    let mut ink = InkLines::default();
    for line in [&mut ink.silhouettes, &mut ink.creases, &mut ink.color_edges] {
        line.color = Color::srgb(0.06, 0.05, 0.08);
    }
    ink
}

/// No component with fields has its default. Files are named from the asset folder.
fn spawn_as_in_0_1(stage: &mut Stage) -> Vec<Entity> {
    let image: Handle<Image> = stage.load("../tests/data/strip.png");
    let orange = Color::srgba(1.0, 0.5, 0.25, 0.75);
    let edges = Edges {
        mode: EdgeMode::STEPPED_FWIDTH,
        derivatives: Derivatives::Coarse,
        color: orange,
        background: None,
    };
    let surface = (
        FlatShaded { smoothness: 0.25 },
        Bump {
            mapping: BumpMapping::Uv(Affine2::from_scale(vec2(2.0, 3.0))),
            ..Bump::new(image.clone(), 0.1)
        },
        DerivedTangents,
        SpecularSmoothing { strength: 2.0 },
        SurfaceLines {
            pattern: LinePattern::Contours { spacing: 0.5 },
            width: 2.0,
            color: orange,
        },
        BackFace {
            color: Some(orange),
        },
        TextureEdges(edges),
        ClassicShading {
            shininess: 5.0,
            ..ClassicShading::GOURAUD
        },
        CubeMapped {
            map: Some(image.clone()),
            blur: 0.5,
            ..CubeMapped::GLOSS
        },
    );
    let others = (
        Tessellated {
            curvature: Curvature::Phong,
            ..Tessellated::level(3.0)
        },
        Displacement {
            mid_level: 0.5,
            ..Displacement::new(image.clone(), 0.2)
        },
        Outlined {
            hidden_color: Some(Color::WHITE),
            side: OutlineSide::Inside,
            glow: 2.0,
            ..Outlined::new(orange, 2.0)
        },
        NoInk,
    );
    let model = stage.object(Sphere::new(0.8).mesh().uv(6, 4), matte(), (surface, others));
    let opt_outs = (
        <(
            OptOut<FlatShaded>,
            OptOut<Bump>,
            OptOut<DerivedTangents>,
            OptOut<SpecularSmoothing>,
            OptOut<SurfaceLines>,
            OptOut<BackFace>,
            OptOut<TextureEdges>,
        )>::default(),
        <(
            OptOut<ClassicShading>,
            OptOut<CubeMapped>,
            OptOut<Tessellated>,
            OptOut<Displacement>,
            OptOut<Outlined>,
            OptOut<NoInk>,
            OptOut<NoFog>,
        )>::default(),
    );
    let exempt = stage.object(
        Cuboid::default(),
        matte(),
        (opt_outs, NoFog, Transform::from_xyz(1.5, 0.0, 0.0)),
    );

    let mut stages = PatchShader {
        shader: stage.load("shaders/triangle.wgsl"),
        reach: Some(1.0),
        output_points: 2,
        ..default()
    };
    (
        stages.parameters[0],
        stages.parameters[1],
        stages.textures[0],
    ) = (Vec4::splat(3.0), Vec4::splat(2.0), Some(image.clone()));
    let (patches, material) = (
        PatchSurface(stage.load("../tests/data/saddle.bpt")),
        stage.add::<StandardMaterial>(unlit(orange)),
    );
    let staged = stage.spawn((
        patches,
        stages,
        MeshMaterial3d(material),
        Transform::from_xyz(-2.0, 0.0, 0.0),
    ));

    let projector = Projector {
        lens: Lens::Perspective { fov: 50.0 },
        order: 2,
        ..Projector::light(image.clone())
    };
    let region = FogRegion {
        shape: RegionShape::Box,
        noise: 0.5,
        wind: Vec3::X,
        ..default()
    };
    let lamp = stage.spawn((
        projector,
        region,
        PointLight::default(),
        FogGlow(0.5),
        Transform::from_xyz(0.0, 0.0, 3.0),
    ));
    let ink = InkLines {
        crease_angle: 20.0,
        color_edges: InkLine {
            width: 1.0,
            color: orange,
        },
        ..ink_as_in_0_2()
    };
    stage.on_camera((
        FogLighting {
            color: Color::srgb(0.42, 0.49, 0.6),
            ceiling: 100.0,
            shaft_samples: 24,
            ..FogLighting::THICK
        },
        FogDebugView::Normal,
        DerivativeView::MipLevel,
        ink,
        ImageEdges(edges),
        EdgeSmoothing { threshold: 0.2 },
    ));
    vec![model, exempt, staged, lamp, stage.camera]
}

/// The components, fields and variants that the first fixture lacks.
fn spawn_new_in_0_2(stage: &mut Stage) -> Vec<Entity> {
    let image: Handle<Image> = stage.load("../tests/data/strip.png");
    let orange = Color::srgba(1.0, 0.5, 0.25, 0.75);
    let detail = DetailDisplacement(Displacement::new(image.clone(), 0.05));
    let smoke = FogTexture {
        scroll: Vec3::Y,
        ..default()
    };
    let toon = ToonShading {
        bands: 3,
        softness: 0.25,
        ramp: Some(image.clone()),
        ..default()
    };
    let place = Transform::from_xyz(0.0, 1.2, 0.0);
    let newer = stage.object(
        Sphere::new(0.3),
        matte(),
        (
            toon,
            OptOut::<ToonShading>::default(),
            place,
            (detail, smoke, FogOrigin),
            <(OptOut<DetailDisplacement>, OptOut<Inked>, OptOut<NoPaint>)>::default(),
            NoPaint,
            Inked {
                color: InkColor::Fixed(orange),
                width: Some(3.0),
                silhouettes_only: true,
                ..default()
            },
        ),
    );
    let outline = Outlined {
        scaling: OutlineScaling::Metres {
            width: 0.1,
            min_pixels: 1.5,
        },
        fade_distance: 30.0,
        wobble: 1.0,
        ..default()
    };
    let shade = Inked {
        color: InkColor::Shade(0.5),
        ..default()
    };
    let rounded = Tessellated {
        detail: Detail::Distance(0.02),
        ..default()
    };
    let place = Transform::from_xyz(0.0, -1.2, 0.0);
    let lined = stage.object(
        Sphere::new(0.3).mesh().uv(6, 4),
        matte(),
        (outline, shade, rounded, place),
    );

    let paint = Projector {
        cell: Some(URect::new(0, 0, 2, 2)),
        finish: PaintFinish::Glowing,
        max_angle: 60.0,
        normal_map: Some(image.clone()),
        roughness: Some(0.25),
        overrides_no_paint: true,
        ..deep_paint(image, 1.0)
    };
    let embers = FogRegion {
        emissive: orange,
        ..default()
    };
    let decal = stage.spawn((paint, embers, Transform::from_xyz(0.5, 0.0, 1.0)));

    let ink = InkLines {
        contacts: false,
        wobble: 1.0,
        only_inked: true,
        ..ink_as_in_0_2()
    };
    let fog = FogLighting {
        sky_tint: 0.5,
        noise: 0.5,
        noise_size: 3.0,
        wind: Vec3::Z,
        shaft_samples: 24,
        ..default()
    };
    let target = stage.app.target(uvec2(8, 8), TextureFormat::Rgba16Float);
    let camera = stage.spawn((
        plain_camera(&target),
        ink,
        fog,
        Transform::from_xyz(0.0, 0.0, 4.0),
    ));
    vec![newer, lined, decal, camera]
}

/// Our components on `entities`, as text in a fixed order.
fn describe(world: &World, entities: &[Entity]) -> Vec<String> {
    let kinds = our_components(world);
    let values = entities.iter().flat_map(|&entity| {
        kinds
            .iter()
            .filter_map(move |kind| kind.reflect(world.entity(entity)))
    });
    let mut lines: Vec<_> = values
        .map(|value| format!("{}: {value:?}", value.reflect_type_path()))
        .collect();
    lines.sort();
    lines
}

fn load(stage: &mut Stage, path: PathBuf) -> Vec<String> {
    let scene: Handle<DynamicWorld> = stage.load(path);
    let mut entities = EntityHashMap::default();
    stage
        .world_mut()
        .resource_scope(|world, scenes: Mut<Assets<DynamicWorld>>| {
            scenes
                .get(&scene)
                .unwrap()
                .write_to_world(world, &mut entities)
                .unwrap()
        });
    describe(
        stage.world(),
        &entities.values().copied().collect::<Vec<_>>(),
    )
}

#[test]
fn every_component_survives_saving_and_the_fixtures_still_load() {
    let mut stage = Stage::new(uvec2(8, 8));
    let first = spawn_as_in_0_1(&mut stage);
    let second = [first.clone(), spawn_new_in_0_2(&mut stage)].concat();
    let entities = [second.clone(), spawn_unreleased(&mut stage)].concat();
    let (world, expected) = (stage.world(), describe(stage.world(), &entities));
    let in_fixtures = [describe(world, &first), describe(world, &second)];
    let is_used = |kind: &ReflectComponent| {
        entities
            .iter()
            .any(|&entity| kind.contains(world.entity(entity)))
    };
    assert!(
        our_components(world).iter().all(is_used),
        "a component is missing from this test"
    );

    let registry = world.resource::<AppTypeRegistry>().clone();
    let mut scene = DynamicWorldBuilder::from_world(world, &registry.read())
        .extract_entities(entities.into_iter())
        .build();
    for entity in &mut scene.entities {
        entity.components.retain(|value| {
            value
                .get_represented_type_info()
                .unwrap()
                .type_path()
                .starts_with("bevy_shadecraft::")
        });
    }
    let saved = std::env::temp_dir().join(format!("{}-saved.scn.ron", std::process::id()));
    std::fs::write(&saved, scene.serialize(&registry.read()).unwrap()).unwrap();
    assert_eq!(load(&mut stage, saved.clone()), expected);
    for (fixture, expected) in FIXTURES.into_iter().zip(in_fixtures) {
        assert_eq!(
            load(&mut stage, data().join(fixture)),
            expected,
            "{fixture}"
        );
    }
    std::fs::remove_file(saved).unwrap();
}
