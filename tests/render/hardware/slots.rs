//! Characters that fill Metal's vertex stage in stock Bevy. The harness fails any pipeline past a limit.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    core_pipeline::{Skybox, oit::OrderIndependentTransparencySettings},
    light::IrradianceVolume,
    material::descriptor::PipelineDescriptor,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::*,
};
use bevy_shadecraft::prelude::*;
use headless::{Bindings, textures};

use crate::{stage::*, tessellation::drawing::deformable_ball, together::devices::lower_limits};

const SIZE: UVec2 = uvec2(48, 32);

#[derive(Asset, AsBindGroup, TypePath, Clone)]
#[data(50, Vec4, binding_array(101))]
#[bindless(index_table(range(50..51), binding(100)))]
struct Bindless {}

impl From<&Bindless> for Vec4 {
    fn from(_: &Bindless) -> Self {
        Self::ONE
    }
}

impl MaterialExtension for Bindless {}

type GamesMaterial = ExtendedMaterial<StandardMaterial, Bindless>;

fn add_games_material(app: &mut App) {
    app.add_plugins(MaterialPlugin::<GamesMaterial>::default())
        .add_plugins(ShadedMaterialPlugin::<GamesMaterial>::default());
}

/// The most slots that the pipelines of a material have taken so far, in the vertex and in the fragment stage.
fn most_slots(stage: &mut Stage, has_our_extension: bool) -> [u32; 2] {
    stage.settle().unwrap();
    let is_counted = |pipeline: &&CachedPipeline| match &pipeline.descriptor {
        PipelineDescriptor::RenderPipelineDescriptor(own) => {
            !has_our_extension
                || own
                    .layout
                    .iter()
                    .any(|group| group.label == "SurfaceExtension")
        }
        _ => false,
    };
    [ShaderStages::VERTEX, ShaderStages::FRAGMENT].map(|shader_stage| {
        let pipelines = stage.render_world().resource::<PipelineCache>().pipelines();
        let bindings = pipelines
            .filter(is_counted)
            .map(|own| Bindings::of(&own.descriptor));
        bindings
            .map(|own| own.metal_slots(shader_stage))
            .max()
            .unwrap()
    })
}

fn add_light_probes(stage: &mut Stage) {
    let sky = EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), Color::WHITE);
    let skybox = Skybox {
        image: Some(sky.specular_map.clone()),
        ..default()
    };
    stage.on_camera((sky, skybox));
    let volume = IrradianceVolume {
        voxels: stage.add(textures::volume(6, |_| 1.0)),
        ..default()
    };
    stage.spawn((volume, Transform::from_scale(Vec3::splat(6.0))));
}

/// Gives opaque and blended characters all the effects that bind anything, with each lighting model.
fn assert_every_effect_fits<M: Material>(
    mut stage: Stage,
    material: impl Fn(StandardMaterial) -> M,
) {
    stage.sun(Vec3::NEG_ONE, true);
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    for alpha in [1.0, 0.5] {
        let (ball, _) = deformable_ball(&mut stage);
        let material = stage.add::<M>(material(Color::WHITE.with_alpha(alpha).into()));
        stage.remove::<MeshMaterial3d<StandardMaterial>>(ball);
        stage.insert(ball, (MeshMaterial3d(material), ChildOf(root)));
    }
    let stock = most_slots(&mut stage, false);
    let mut before = stage.picture();

    let fog = FogLighting {
        noise: 0.5,
        ..default()
    };
    stage.on_camera((fog, InkLines::default()));
    stage.spawn((FogRegion::default(), Transform::from_xyz(0.0, 2.0, 0.0)));
    stage.spawn((Projector::default(), Transform::from_xyz(0.0, 0.0, 3.0)));
    stage.insert(root, (CubeMapped::GLOSS, Outlined::default()));
    let models: [fn(&mut EntityWorldMut); 2] = [
        |root| _ = root.insert(ToonShading::default()),
        |root| _ = root.remove::<ToonShading>().insert(ClassicShading::GOURAUD),
    ];
    for (model, is_gouraud) in models.into_iter().zip([false, true]) {
        model(&mut stage.world_mut().entity_mut(root));
        let ours = most_slots(&mut stage, true);
        println!("Vertex and fragment slots on Metal: {ours:?}, and in stock Bevy {stock:?}");
        // Only Gouraud shading reads anything of ours in the vertex stage.
        let most = if is_gouraud { 16 } else { stock[0].min(16) };
        assert!(ours[0] <= most && ours[1] <= 31);
        let picture = stage.picture();
        assert!(differing(&picture, &before, 0.02) > 30);
        before = picture;
    }
}

#[test]
fn a_skinned_and_morphed_character_fits_under_taa_and_light_probes() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(SIZE, renderer);
        stage.on_camera(TemporalAntiAliasing::default());
        // With bindless materials, Bevy's own prepass has 17 slots for this one. Ours are checked below.
        stage.checks_platforms = false;
        add_light_probes(&mut stage);
        assert_every_effect_fits(stage, |base| base);
    }
}

/// Under TAA, this character is too much for Metal in stock Bevy too.
#[test]
fn such_a_character_fits_with_a_games_bindless_extension() {
    let mut stage = Stage::with(SIZE, headless::plugins(), add_games_material);
    stage.on_camera(Msaa::Sample4);
    add_light_probes(&mut stage);
    assert_every_effect_fits(stage, |base| GamesMaterial {
        base,
        extension: Bindless {},
    });
}

#[test]
fn such_a_character_fits_webgpu_under_taa() {
    let mut stage = Stage::with_webgpu_limits(SIZE);
    stage.on_camera(TemporalAntiAliasing::default());
    assert_every_effect_fits(stage, |base| base);
}

#[test]
fn with_all_of_bevys_buffers_too_the_fragment_stage_goes_without_the_shade_of_regions() {
    let metal = lower_limits(|limits| {
        limits.max_storage_buffers_per_shader_stage =
            limits.max_storage_buffers_per_shader_stage.min(31);
        limits.max_uniform_buffers_per_shader_stage =
            limits.max_uniform_buffers_per_shader_stage.min(31);
    });
    let mut stage = Stage::with(SIZE, plugins_for(metal), add_games_material);
    stage.on_camera(OrderIndependentTransparencySettings::default());
    add_light_probes(&mut stage);
    let material = GamesMaterial {
        base: Color::WHITE.with_alpha(0.5).into(),
        extension: Bindless {},
    };
    let pane = (
        Mesh3d(stage.add(Rectangle::from_length(3.0))),
        MeshMaterial3d::<GamesMaterial>(stage.add(material)),
    );
    stage.spawn((pane, CubeMapped::GLOSS));
    stage.on_camera(FogLighting::default());
    stage.spawn(FogRegion::default());
    let unpainted = stage.shot();
    let paint = Projector {
        tint: LinearRgba::RED.into(),
        finish: PaintFinish::Unlit,
        ..deep_paint(default(), 1.5)
    };
    stage.spawn((paint, Transform::from_xyz(0.0, 0.0, 2.0)));
    assert_eq!(most_slots(&mut stage, true)[1], 31);
    assert!(differing(&stage.picture(), &unpainted, 0.05) > 100);
}

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct NotBindless {
    #[uniform(100)]
    unused: Vec4,
    #[texture(101)]
    #[sampler(102)]
    texture: Option<Handle<Image>>,
}

impl MaterialExtension for NotBindless {}

#[test]
fn with_metals_16_samplers_a_material_that_is_not_bindless_has_every_effect() {
    type Own = ExtendedMaterial<StandardMaterial, NotBindless>;
    let metal = lower_limits(|limits| limits.max_samplers_per_shader_stage = 16);
    let mut stage = Stage::with(SIZE, plugins_for(metal), |app| {
        app.add_plugins((
            MaterialPlugin::<Own>::default(),
            ShadedMaterialPlugin::<Own>::default(),
        ));
    });
    let material = Own {
        base: StandardMaterial {
            alpha_mode: AlphaMode::Blend,
            ..unlit(LinearRgba::BLUE)
        },
        extension: NotBindless {
            unused: Vec4::ONE,
            texture: None,
        },
    };
    let wall = (
        Mesh3d(stage.add(Rectangle::from_length(3.0))),
        MeshMaterial3d::<Own>(stage.add(material)),
    );
    let wall = stage.spawn(wall);
    let paint = Projector {
        tint: LinearRgba::RED.into(),
        ..deep_paint(default(), 1.5)
    };
    stage.spawn((paint, Transform::from_xyz(0.0, 0.0, 2.0)));
    let heights = stage.add(float_map(4, |at| at.x as f32));
    let reliefs = (
        Bump::new(heights.clone(), 0.01),
        Displacement::new(heights, 0.01),
    );
    stage.insert(wall, (reliefs, CubeMapped::GLOSS));
    let painted = stage.shot();
    assert!(count(&painted, |color| color.x > 0.9) > 100);

    stage.on_camera(FogLighting {
        falloff: FogShape::Exponential { visibility: 12.0 },
        color: LinearRgba::GREEN.into(),
        ..default()
    });
    let middle = stage.shot().at(SIZE.x / 2, SIZE.y / 2);
    assert!(middle.x > 0.2 && middle.y > 0.2, "{middle}");
}
