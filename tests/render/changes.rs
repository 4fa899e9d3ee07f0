//! Cloning, removing and editing components while a game runs. `tests/game` looks at every frame.

use bevy::{
    asset::AssetEventSystems,
    camera::{Hdr, primitives::Aabb},
    material::descriptor::PipelineDescriptor,
    prelude::*,
    render::render_resource::PipelineCache,
};
use bevy_shadecraft::prelude::*;

use crate::stage::*;

const SIZE: UVec2 = uvec2(48, 48);

fn ball() -> Mesh {
    Sphere::new(1.0).mesh().uv(6, 4)
}

/// Puts a clone without `B` in the entity's place.
fn replace_by_clone<B: Bundle>(stage: &mut Stage, entity: Entity) -> Entity {
    let mut entity = stage.world_mut().entity_mut(entity);
    let clone = entity.clone_and_spawn_with_opt_out(|cloner| {
        cloner.deny::<(B, bevy::render::sync_world::RenderEntity)>();
    });
    entity.despawn();
    clone
}

#[test]
fn a_clone_that_is_denied_the_effects_keeps_nothing_of_them() {
    let mut stage = Stage::new(SIZE);
    stage.sun(Vec3::NEG_ONE, false);
    let model = stage.object(ball(), matte(), ());
    let plain = stage.shot();
    let bounds = *stage.world().get::<Aabb>(model).unwrap();

    let raised = Displacement::new(stage.add(float_map(4, |at| at.x as f32 / 4.0)), 0.3);
    stage.insert(model, (Outlined::default(), ToonShading::default(), raised));
    stage.on_camera((FogLighting::THICK, InkLines::default()));
    assert!(differing(&stage.shot(), &plain, 0.02) > 100);
    let model = replace_by_clone::<(Outlined, ToonShading, Displacement)>(&mut stage, model);
    let camera = stage.camera;
    let camera = replace_by_clone::<(FogLighting, InkLines)>(&mut stage, camera);
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
    assert_eq!(stage.world().get(model), Some(&bounds));
    assert!(!stage.world().entity(camera).contains::<Hdr>());
}

#[test]
fn removing_a_patch_surface_gives_back_the_mesh_that_the_game_gave_last() {
    let mut stage = Stage::new(SIZE);
    let model = stage.object(ball(), unlit(Color::WHITE), ());
    let plain = stage.shot();
    let net = std::array::from_fn(|at| vec3((at % 4) as f32, (at / 4) as f32, 0.0) * 0.2);
    let patches = PatchSurface(stage.add(Patches::bicubic(&[net]).unwrap()));

    stage.insert(model, patches.clone());
    let patched = stage.shot();
    assert!(differing(&patched, &plain, 0.1) > 100);
    let model = replace_by_clone::<PatchSurface>(&mut stage, model);
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);

    stage.insert(model, patches);
    stage.frames(2);
    let other = Mesh3d(stage.add(Cuboid::default()));
    stage.insert(model, other.clone());
    assert_eq!(differing(&stage.shot(), &patched, 0.0), 0);
    stage.remove::<PatchSurface>(model);
    stage.frames(1);
    assert_eq!(stage.world().get(model), Some(&other));
}

#[test]
fn a_games_system_may_lie_between_asset_events_and_transforms() {
    let mut stage = Stage::with(SIZE, headless::plugins(), |app| {
        let between = (|| {})
            .after(AssetEventSystems)
            .before(TransformSystems::Propagate);
        app.add_systems(PostUpdate, between);
    });
    let model = stage.object(ball(), unlit(Color::BLACK), ());
    let plain = stage.shot();
    stage.insert(model, Outlined::default());
    stage.spawn((
        deep_paint(default(), 1.0),
        Transform::from_xyz(0.0, 0.0, 2.0),
    ));
    assert!(differing(&stage.shot(), &plain, 0.1) > 100);
}

#[test]
fn editing_a_number_brings_no_pipeline() {
    let mut stage = Stage::new(SIZE);
    stage.sun(Vec3::NEG_ONE, true);
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    stage.object(ball(), matte(), ChildOf(root));
    let aside = Transform::from_xyz(1.0, 0.0, 1.0);
    stage.object(
        Rectangle::default(),
        Color::WHITE.with_alpha(0.5),
        (ChildOf(root), aside),
    );
    let projector = stage.spawn(Transform::from_xyz(0.0, 0.0, 3.0));
    let mut labels = Vec::new();
    let mut before = stage.shot();
    for amount in [0.0, 1.0] {
        let outline = Outlined {
            wobble: amount,
            glow: amount,
            fill: Color::WHITE.with_alpha(0.2 * amount),
            ..Outlined::new(Color::WHITE, 1.0 + 20.0 * amount)
        };
        let toon = ToonShading {
            bands: 2 + amount as u32,
            softness: amount,
            ..default()
        };
        stage.insert(
            root,
            (
                outline,
                toon,
                FlatShaded { smoothness: amount },
                Tessellated::level(1.0 + amount),
            ),
        );
        let line = |width| InkLine {
            width,
            color: Color::BLACK,
        };
        let ink = InkLines {
            silhouettes: line(1.0 + 24.0 * amount),
            color_edges: line(amount),
            wobble: amount,
            ..default()
        };
        let fog = FogLighting {
            noise: amount,
            shaft_samples: 16 * amount as u32,
            sky_tint: amount,
            ..default()
        };
        stage.on_camera((ink, fog));
        stage.insert(projector, deep_paint(default(), 0.5 + amount));
        let picture = stage.shot();
        assert!(differing(&picture, &before, 0.02) > 100);
        before = picture;
        let cache = stage.render_world().resource::<PipelineCache>();
        labels.push(Vec::from_iter(cache.pipelines().map(
            |pipeline| match &pipeline.descriptor {
                PipelineDescriptor::RenderPipelineDescriptor(own) => own.label.clone(),
                PipelineDescriptor::ComputePipelineDescriptor(own) => own.label.clone(),
            },
        )));
    }
    // The larger decal reaches the pane, which Bevy then draws into a depth map for the first time.
    assert_eq!(
        labels[1][labels[0].len()..],
        [Some("pbr_prepass_pipeline".into())]
    );
}
