//! Draws which outline group each pixel belongs to, and which pixels take no ink.
//!
//! Only the meshes that have such a label are drawn, with their own vertex shaders and against the
//! scene's depth. So the result follows skinning, morphs, tessellation and alpha masks.

mod labels;

use bevy::{
    camera::{MainPassResolutionOverride, Viewport},
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        diagnostic::RecordDiagnostics,
        render_phase::ViewBinnedRenderPhases,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, ViewQuery},
        texture::TextureCache,
        view::{ExtractedView, ViewDepthTexture},
    },
};

pub(super) use self::labels::{Labels, X_RAY_SLOTS};
use super::InkLines;
use crate::{
    bevy_internals::{
        mesh_swap::SwapSystems,
        redraw::{
            id_phase::{IdBindGroup, IdPhase},
            id_queue::{IdPass, IdSystems},
        },
    },
    common::{
        checked::Checked,
        fullscreen::{cleared, screen_texture},
        limits::can_compute,
        per_device,
        usage::AddEffectSystems,
    },
};
use bevy::render::Extract;

const FORMAT: TextureFormat = TextureFormat::Rg16Uint;

/// On a view that has labelled meshes to draw.
#[derive(Component)]
pub(super) struct ViewIds {
    pub texture: TextureView,
    /// Which X-ray slots cover each pixel, seen or not: four bits for each slot, for four samples.
    pub x_ray_cover: Buffer,
}

pub(super) fn plugin(app: &mut App) {
    let pass = IdPass {
        meshes: default(),
        cameras: Vec::new(),
        shader: "embedded://bevy_shadecraft/lines/ids/ids.wgsl",
        format: FORMAT,
        layout: layout(),
    };
    pass.add_to(app);
    app.add_plugins((per_device::<ViewIds>, per_device::<IdBindGroup>));
    let extract = (labels::extract.in_set(SwapSystems), choose_cameras).chain();
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Labels>()
        .add_effect_systems(
            ExtractSchedule,
            extract.run_if(can_compute).in_set(IdSystems),
        )
        .add_effect_systems(Render, prepare.in_set(RenderSystems::PrepareResources));
}

fn choose_cameras(
    mut pass: ResMut<IdPass>,
    labels: Res<Labels>,
    cameras: Extract<Query<(Entity, Has<Checked<InkLines>>), With<Camera3d>>>,
) {
    let needs_ids =
        |&(_, has_ink): &(_, bool)| labels.has_outlines() || (has_ink && !pass.meshes.is_empty());
    let chosen: Vec<_> = cameras
        .iter()
        .filter(needs_ids)
        .map(|(camera, _)| camera)
        .collect();
    if pass.cameras != chosen {
        pass.cameras = chosen;
    }
}

fn layout() -> BindGroupLayoutDescriptor {
    let entries = (
        binding_types::storage_buffer_sized(false, None),
        binding_types::storage_buffer_read_only_sized(false, None),
    );
    BindGroupLayoutDescriptor::new(
        "line_ids",
        &BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, entries),
    )
}

fn prepare(
    mut commands: Commands,
    views: Query<
        (
            Entity,
            Option<(&ExtractedView, &ExtractedCamera, &Msaa)>,
            Option<&ViewIds>,
        ),
        With<Camera3d>,
    >,
    phases: Res<ViewBinnedRenderPhases<IdPhase>>,
    mut labels: ResMut<Labels>,
    mut textures: ResMut<TextureCache>,
    (device, cache): (Res<RenderDevice>, Res<PipelineCache>),
) {
    for (entity, view, previous) in &views {
        let active = view.filter(|(view, ..)| phases.contains_key(&view.retained_view_entity));
        let Some((view, size, msaa)) = active
            .and_then(|(view, camera, msaa)| Some((view, camera.physical_target_size?, msaa)))
        else {
            if previous.is_some() {
                commands.entity(entity).remove::<(ViewIds, IdBindGroup)>();
            }
            continue;
        };
        let descriptor = screen_texture("line_ids", size, FORMAT, TextureUsages::RENDER_ATTACHMENT);
        let texture = textures
            .get(
                &device,
                TextureDescriptor {
                    sample_count: msaa.samples(),
                    ..descriptor
                },
            )
            .default_view;

        let pixels = if labels.has_x_ray() {
            u64::from(view.viewport.zw().element_product())
        } else {
            1
        };
        let bytes =
            (pixels * X_RAY_SLOTS as u64 / 2).min(device.limits().max_storage_buffer_binding_size);
        let kept = previous
            .map(|ids| ids.x_ray_cover.clone())
            .filter(|buffer| buffer.size() == bytes);
        let x_ray_cover = kept.unwrap_or_else(|| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
            device.create_buffer(&BufferDescriptor {
                label: Some("x_ray_cover"),
                size: bytes,
                usage,
                mapped_at_creation: false,
            })
        });
        let entries = BindGroupEntries::sequential((
            x_ray_cover.as_entire_binding(),
            labels.styles(&device).as_entire_binding(),
        ));
        let bind_group = device.create_bind_group(
            "line_ids",
            &cache.get_bind_group_layout(&layout()),
            &entries,
        );
        commands.entity(entity).insert((
            ViewIds {
                texture,
                x_ray_cover,
            },
            IdBindGroup(bind_group),
        ));
    }
}

pub(super) fn draw(
    world: &World,
    view: ViewQuery<(
        &ViewIds,
        &ExtractedView,
        &ExtractedCamera,
        &ViewDepthTexture,
        Option<&MainPassResolutionOverride>,
    )>,
    phases: Res<ViewBinnedRenderPhases<IdPhase>>,
    mut context: RenderContext,
) {
    let entity = view.entity();
    let (ids, view, camera, depth, resolution) = view.into_inner();
    let Some(phase) = phases.get(&view.retained_view_entity) else {
        return;
    };
    context
        .command_encoder()
        .clear_buffer(&ids.x_ray_cover, 0, None);

    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
        label: Some("line_ids"),
        color_attachments: &[Some(cleared(&ids.texture))],
        depth_stencil_attachment: Some(RenderPassDepthStencilAttachment {
            view: depth.view(),
            // Nothing is written. But wgpu stores a read-only attachment too, with no barrier for that.
            depth_ops: Some(Operations {
                load: LoadOp::Load,
                store: StoreOp::Store,
            }),
            stencil_ops: None,
        }),
        ..default()
    });
    let span = recorder.pass_span(&mut pass, "line_ids");
    if let Some(viewport) =
        Viewport::from_viewport_and_override(camera.viewport.as_ref(), resolution)
    {
        pass.set_camera_viewport(&viewport);
    }
    if let Err(error) = phase.render(&mut pass, world, entity) {
        error!("Outlines could not be drawn: {error:?}");
    }
    span.end(&mut pass);
}
