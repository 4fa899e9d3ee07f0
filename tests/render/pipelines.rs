//! What the effects do to Bevy's pipelines and draws.

use bevy::{
    app::{NoopPluginGroup, PluginGroupBuilder},
    pbr::{MainPassOpaqueDrawFunction, PreparedMaterial},
    prelude::*,
    render::{
        RenderApp,
        erased_render_asset::ErasedRenderAssets,
        render_resource::{PipelineCache, TextureFormat},
    },
};
use bevy_shadecraft::{fog::FogLightingPlugin, prelude::*, surface::SurfacePlugin};
use headless::Headless;

use crate::stage::*;

#[test]
fn no_pipeline_depends_on_what_is_in_sight() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(16, 16), renderer);
        stage.on_camera(FogLighting::THICK);
        let eye = stage.spawn((Transform::from_xyz(0.0, 0.0, 4.0), Visibility::default()));
        for color in [Color::WHITE, Color::WHITE.with_alpha(0.5)] {
            stage.object(
                Cuboid::default(),
                color,
                (Transform::from_xyz(0.0, 0.0, -4.0), ChildOf(eye)),
            );
        }
        stage.insert(stage.camera, (Transform::IDENTITY, ChildOf(eye)));
        let projector = Projector {
            shadows: false,
            ..default()
        };
        stage.spawn((
            projector,
            PointLight::default(),
            Transform::from_xyz(500.0, 0.0, 2.0),
        ));
        let pipelines = |stage: &Stage| {
            let cache = stage.sub_app(RenderApp).world().resource::<PipelineCache>();
            let labels = cache
                .pipelines()
                .filter_map(|pipeline| match &pipeline.descriptor {
                    bevy::material::descriptor::PipelineDescriptor::RenderPipelineDescriptor(
                        descriptor,
                    ) => descriptor.label.clone(),
                    _ => None,
                });
            // Slides are copied only once they are needed, before any view is drawn.
            labels
                .filter(|label| label != "resample")
                .collect::<Vec<_>>()
        };
        let (dark, before) = (stage.shot(), pipelines(&stage));
        stage.insert(eye, Transform::from_xyz(500.0, 0.0, 4.0));
        assert!(differing(&stage.shot(), &dark, 0.05) > 10);
        assert_eq!(pipelines(&stage), before);
    }
}

#[test]
fn lines_and_tessellation_leave_the_draws_of_materials_alone() {
    let draw_function = |plugins: PluginGroupBuilder| {
        let mut app = App::new();
        app.add_plugins((headless::plugins(), plugins));
        let mut app = Headless::new(app);
        let target = app.target(uvec2(8, 8), TextureFormat::Rgba16Float);
        app.world_mut()
            .spawn((plain_camera(&target), InkLines::default()));
        app.settle().unwrap();
        let materials = app
            .render_world()
            .resource::<ErasedRenderAssets<PreparedMaterial>>();
        let (_, material) = materials.iter().next().unwrap();
        material
            .properties
            .get_draw_function(MainPassOpaqueDrawFunction)
            .unwrap()
    };
    let all = || ShadecraftPlugins.build();
    let stock = draw_function(NoopPluginGroup.build());
    let without_shading = all()
        .disable::<SurfacePlugin>()
        .disable::<FogLightingPlugin>();
    assert_eq!(draw_function(without_shading), stock);
    assert_ne!(draw_function(all()), stock);
}
