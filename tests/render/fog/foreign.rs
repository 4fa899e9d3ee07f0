//! Blended shaders and pipelines that know nothing of the fog.

use bevy::{
    asset::uuid_handle,
    core_pipeline::core_3d::{CORE_3D_DEPTH_FORMAT, Transparent3d, TransparentSortingInfo3d},
    ecs::system::SystemParamItem,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems, render_phase::*, render_resource::*, view::ExtractedView,
    },
};

use super::{
    materials::{SIZE, *},
    *,
};

const COLOR: &str = "vec4(0.9, 0.5, 0.1, 0.6)";

#[test]
fn a_games_own_shader_is_fogged_once_however_it_ends() {
    let post = "bevy_pbr::pbr_functions::main_pass_post_lighting_processing(surface, color)";
    let endings = [
        "color".into(),
        post.into(),
        "bevy_shadecraft::fog::apply_fog(color, in.position)".into(),
        format!("bevy_shadecraft::fog::apply_fog({post}, in.position)"),
    ];
    for ending in endings {
        let mut stage = foggy_yard(Stage::with_own_material(SIZE));
        let surface = "bevy_pbr::pbr_fragment::pbr_input_from_vertex_output(in, true, false)";
        stage.set_own_fragment(
            "",
            &format!("let surface = {surface}; let color = {COLOR}; return {ending};"),
        );
        let pane = stage.own_object(
            Rectangle::default(),
            paint(AlphaMode::Blend, PAINT),
            pane_at(10.0),
        );
        assert_center(
            &mut stage,
            fogged(fogged(Vec3::ONE, 20.0).lerp(PAINT, 0.6), 10.0),
        );
        stage.insert(pane, NoFog);
        assert_center(&mut stage, fogged(Vec3::ONE, 30.0).lerp(PAINT, 0.6));
        stage.remove::<NoFog>(pane);
        stage.remove::<FogLighting>(stage.camera);
        assert_center(&mut stage, Vec3::ONE.lerp(PAINT, 0.6));
    }
}

const PARTICLE: Handle<Shader> = uuid_handle!("6a0f3d1c-27b4-4e58-9c61-d3f5a8b7e042");

struct DrawParticle;

impl RenderCommand<Transparent3d> for DrawParticle {
    type Param = ();
    type ViewQuery = ();
    type ItemQuery = ();

    fn render<'w>(
        _: &Transparent3d,
        (): (),
        _: Option<()>,
        (): SystemParamItem<'w, '_, ()>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        pass.draw(0..3, 0..1);
        RenderCommandResult::Success
    }
}

/// Draws one triangle over the view at a depth of 10 m, with a pipeline of its own, as a particle crate would.
fn add_particle(app: &mut App, blend: BlendState, color: &str) {
    let source = format!(
        "struct Corner {{ @builtin(position) clip: vec4<f32> }}
        @vertex fn vertex(@builtin(vertex_index) index: u32) -> Corner {{
            return Corner(vec4(f32(index == 1u) * 4.0 - 1.0, f32(index == 2u) * 4.0 - 1.0, 0.1 / 10.0, 1.0));
        }}
        @fragment fn fragment(corner: Corner) -> @location(0) vec4<f32> {{ return {color}; }}"
    );
    let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
    shaders
        .insert(&PARTICLE, Shader::from_wgsl(source, "particle.wgsl"))
        .unwrap();
    let descriptor = RenderPipelineDescriptor {
        vertex: VertexState {
            shader: PARTICLE,
            ..default()
        },
        fragment: Some(FragmentState {
            shader: PARTICLE,
            targets: vec![Some(ColorTargetState {
                blend: Some(blend),
                ..TextureFormat::Rgba16Float.into()
            })],
            ..default()
        }),
        depth_stencil: Some(DepthStencilState {
            format: CORE_3D_DEPTH_FORMAT,
            depth_write_enabled: Some(false),
            depth_compare: Some(CompareFunction::GreaterEqual),
            stencil: default(),
            bias: default(),
        }),
        ..default()
    };
    let queue =
        move |views: Query<(Entity, &ExtractedView)>,
              mut phases: ResMut<ViewSortedRenderPhases<Transparent3d>>,
              (cache, functions): (Res<PipelineCache>, Res<DrawFunctions<Transparent3d>>),
              mut pipeline: Local<Option<CachedRenderPipelineId>>| {
            for (entity, view) in &views {
                if let Some(phase) = phases.get_mut(&view.retained_view_entity) {
                    phase.add_transient(Transparent3d {
                        sorting_info: TransparentSortingInfo3d::AlwaysOnTop,
                        distance: 0.0,
                        pipeline: *pipeline
                            .get_or_insert_with(|| cache.queue_render_pipeline(descriptor.clone())),
                        entity: (entity, Entity::PLACEHOLDER.into()),
                        draw_function: functions.read().id::<(SetItemPipeline, DrawParticle)>(),
                        batch_range: 0..1,
                        extra_index: PhaseItemExtraIndex::None,
                        indexed: false,
                    });
                }
            }
        };
    app.sub_app_mut(RenderApp)
        .add_render_command::<Transparent3d, (SetItemPipeline, DrawParticle)>()
        .add_systems(Render, queue.in_set(RenderSystems::Queue));
}

#[test]
fn another_crates_pipeline_is_fogged_from_the_frame_in_which_the_fog_shows() {
    let adding = BlendComponent {
        src_factor: BlendFactor::SrcAlpha,
        dst_factor: BlendFactor::One,
        ..default()
    };
    let blends: [(_, fn(Vec3) -> Vec3); 2] = [
        (BlendState::ALPHA_BLENDING, |behind| behind.lerp(PAINT, 0.6)),
        (
            BlendState {
                color: adding,
                alpha: adding,
            },
            |behind| behind + 0.6 * PAINT,
        ),
    ];
    let calling = format!("bevy_shadecraft::fog::apply_fog({COLOR}, corner.clip)");
    for ((blend, blended), color) in blends.into_iter().zip([COLOR, &calling]) {
        let mut stage = foggy_yard(Stage::with(SIZE, headless::plugins(), |app| {
            add_particle(app, blend, color)
        }));
        let camera = stage.camera;
        stage.on_camera(Hdr);
        let fog = stage
            .world_mut()
            .entity_mut(camera)
            .take::<FogLighting>()
            .unwrap();
        assert_center(&mut stage, blended(Vec3::ONE));
        stage.on_camera(fog);
        stage.frames(1);
        let (first, expected) = (
            stage.picture().at(16, 16).xyz(),
            fogged(blended(fogged(Vec3::ONE, 20.0)), 10.0),
        );
        assert!(first.abs_diff_eq(expected, 0.006), "{first} for {expected}");
    }
}
