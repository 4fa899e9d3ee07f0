//! Draws which object each pixel shows, and what lines need to know of its surface.
//!
//! Meshes are drawn once more, with their own vertex shaders. So the result follows skinning,
//! morphs, tessellation and alpha masks, and it changes nothing that a material sees.

mod behind_dither;
mod fades;
mod groups;
mod labels;
mod requests;
mod table;

use bevy::{
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        diagnostic::RecordDiagnostics,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, ViewQuery},
        texture::TextureCache,
        view::{ExtractedView, ViewDepthTexture},
    },
};

pub(super) use self::{labels::Labels, requests::Requests, table::Table};
use super::{
    area::Areas,
    boxes::FindAreas,
    view_lines::{ExtractViews, INK, OUTLINES, ViewLines, has_lines},
};
use crate::{
    bevy_internals::{
        changed_draws::WaitForMeshes,
        mesh_pipelines::MeshPipelines,
        mesh_swap::SwapSystems,
        redraw::{
            id_phase::{IdInputs, LAYERS, draw_layer},
            id_queue::{self, IdViews},
        },
    },
    common::{
        fullscreen::{cleared, depth_attachment, screen_texture},
        limits::can_compute,
        per_device,
        pipeline_wait::{StartedEffects, wait_for},
        screen::MainPass,
    },
};

/// The two bytes of a label. An integer format could not take them from the blend constant.
const LABEL_FORMAT: TextureFormat = TextureFormat::Rg8Unorm;
/// Two bytes of normal, one of wobble, and one for how the mesh covers the screen.
const SURFACE_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const X_RAY_DEPTH_FORMAT: TextureFormat = TextureFormat::Depth16Unorm;

/// Bevy's shaders declare the lower numbers of that group.
const SCENE_DEPTH_BINDING: u32 = 100;

/// The X-ray layer's size is a multiple of this, so that moving models reuse a few textures.
const SIZE_STEP: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layer {
    /// What is seen, by the scene's depth.
    Scene,
    /// The frontmost of the meshes that the scene's depth lacks or has with holes: blended,
    /// transmissive and dithered ones.
    Translucent,
    /// The hindmost of the meshes with X-ray, so that one of them cannot hide another.
    XRay,
    /// The solid meshes whose ink may show through a dithered one.
    BehindDither,
}

impl Layer {
    const ALL: [Self; LAYERS] = [
        Self::Scene,
        Self::Translucent,
        Self::XRay,
        Self::BehindDither,
    ];
}

pub(super) struct LayerTextures {
    pub labels: TextureView,
    pub surfaces: Option<TextureView>,
    /// `None` for the scene's own.
    pub depth: Option<TextureView>,
    /// Where the viewport's corner is in these textures.
    pub origin: IVec2,
}

/// The id textures of a view that draws lines.
#[derive(Component)]
pub(super) struct ViewIds {
    pub scene: LayerTextures,
    pub translucent: Option<LayerTextures>,
    pub x_ray: Option<LayerTextures>,
    pub behind_dither: Option<LayerTextures>,
    /// Whether every mesh on screen that has lines has its pipelines for these layers.
    pub is_complete: bool,
    /// Whether the id pass has the scene's depth bound, as a texture.
    reads_depth: bool,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((id_queue::plugin::<requests::Variant>, per_device::<ViewIds>));
    let extract = (
        (labels::extract.in_set(SwapSystems), labels::measure)
            .chain()
            .before(ExtractViews),
        (fades::extract, behind_dither::extract)
            .chain()
            .after(ExtractViews),
    );
    let render = (
        requests::queue.in_set(RenderSystems::QueueMeshes),
        prepare
            .in_set(RenderSystems::PrepareResources)
            .after(FindAreas),
        bind_scene_depth.in_set(RenderSystems::PrepareBindGroups),
        wait_for_pipelines
            .after(WaitForMeshes)
            .before(RenderSystems::Render),
    );
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Labels>()
        .init_gpu_resource::<Requests>()
        .add_systems(
            ExtractSchedule,
            extract.run_if(has_lines.and_then(can_compute)),
        )
        .add_systems(Render, render.run_if(has_lines));
}

/// Lines that have started must not lose a mesh. The others do not start until all meshes have their ids.
fn wait_for_pipelines(
    views: Query<(&ExtractedView, &ViewLines, &mut ViewIds)>,
    (mut phases, started): (ResMut<IdViews>, Res<StartedEffects>),
    (meshes, mut cache): (MeshPipelines, ResMut<PipelineCache>),
) {
    for (view, lines, mut ids) in views {
        let name = view.retained_view_entity;
        let Some(phase) = phases.get_mut(&name) else {
            continue;
        };
        let missing = phase.missing_pipelines(name, &meshes, &cache);
        let has_started = (lines.kinds.has_ink && started.contains(INK))
            || (lines.kinds.has_outlines && started.contains(OUTLINES));
        ids.is_complete = has_started || missing.is_empty();
        if has_started {
            wait_for(&mut cache, missing);
        }
    }
}

fn prepare(
    mut commands: Commands,
    mut views: Query<(Entity, &mut ViewLines, MainPass, &ExtractedCamera, &Msaa)>,
    (phases, device): (Res<IdViews>, Res<RenderDevice>),
    mut cache: ResMut<TextureCache>,
) {
    for (entity, mut lines, main_pass, camera, msaa) in &mut views {
        let phase = phases.get(&main_pass.view.retained_view_entity);
        let (Some(phase), Some(target_size)) = (phase, camera.physical_target_size) else {
            commands.entity(entity).remove::<ViewIds>();
            continue;
        };
        if !phase.unbounded.is_empty() {
            lines.areas = Areas::ALL;
        }
        let mut texture = |size, format| {
            let descriptor = TextureDescriptor {
                sample_count: msaa.samples(),
                ..screen_texture("line_ids", size, format, TextureUsages::RENDER_ATTACHMENT)
            };
            cache.get(&device, descriptor).default_view
        };
        let is_used = |layer: Layer| !phase.layers[layer as usize].is_empty();
        let origin = main_pass.viewport().min.as_ivec2();
        let scene = LayerTextures {
            labels: texture(target_size, LABEL_FORMAT),
            surfaces: (lines.kinds.has_surfaces()).then(|| texture(target_size, SURFACE_FORMAT)),
            depth: None,
            origin,
        };
        let [translucent, behind_dither] = [Layer::Translucent, Layer::BehindDither].map(|layer| {
            is_used(layer).then(|| LayerTextures {
                labels: texture(target_size, LABEL_FORMAT),
                surfaces: Some(texture(target_size, SURFACE_FORMAT)),
                depth: Some(texture(target_size, CORE_3D_DEPTH_FORMAT)),
                origin,
            })
        });
        let area = lines.areas.x_rayed.pixels(0.0, main_pass);
        let x_ray = area.filter(|_| is_used(Layer::XRay)).map(|area| {
            let size = ((area.size() + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP).min(target_size);
            LayerTextures {
                labels: texture(size, LABEL_FORMAT),
                surfaces: None,
                depth: Some(texture(size, X_RAY_DEPTH_FORMAT)),
                origin: -area.min.as_ivec2(),
            }
        });
        commands.entity(entity).insert(ViewIds {
            scene,
            translucent,
            x_ray,
            behind_dither,
            is_complete: false,
            reads_depth: !phase.with_inputs.is_empty(),
        });
    }
}

/// Returns the layout as `scene_depth.wgsl` has it.
fn scene_depth_layout(samples: u32) -> BindGroupLayoutDescriptor {
    let kind = match samples {
        1 => binding_types::texture_2d,
        _ => binding_types::texture_2d_multisampled,
    };
    let entry = kind(TextureSampleType::Float { filterable: false });
    BindGroupLayoutDescriptor::new(
        "scene_depth",
        &[entry.build(SCENE_DEPTH_BINDING, ShaderStages::FRAGMENT)],
    )
}

fn bind_scene_depth(
    mut commands: Commands,
    views: Query<(Entity, &ViewIds, &ViewDepthTexture)>,
    (device, cache): (Res<RenderDevice>, Res<PipelineCache>),
) {
    for (view, ids, depth) in &views {
        let inputs = ids.reads_depth.then(|| {
            let layout =
                cache.get_bind_group_layout(&scene_depth_layout(depth.texture.sample_count()));
            let entries = BindGroupEntries::with_indices(((SCENE_DEPTH_BINDING, depth.view()),));
            IdInputs(device.create_bind_group("scene_depth", &layout, &entries))
        });
        match inputs {
            Some(inputs) => commands.entity(view).insert(inputs),
            None => commands.entity(view).remove::<IdInputs>(),
        };
    }
}

pub(super) fn draw(
    world: &World,
    view: ViewQuery<(&ViewIds, MainPass, &ExtractedCamera, &ViewDepthTexture)>,
    mut context: RenderContext,
) {
    let entity = view.entity();
    let (ids, main_pass, camera, scene_depth) = view.into_inner();
    let depths = (camera.viewport.as_ref()).map_or(0.0..1.0, |viewport| viewport.depth.clone());
    let all = [
        Some(&ids.scene),
        ids.translucent.as_ref(),
        ids.x_ray.as_ref(),
        ids.behind_dither.as_ref(),
    ];
    for (layer, textures) in Layer::ALL.into_iter().zip(all) {
        let Some(textures) = textures else { continue };
        let colors = [Some(&textures.labels), textures.surfaces.as_ref()];
        let colors: Vec<_> = (colors.into_iter().flatten())
            .map(|view| Some(cleared(view)))
            .collect();
        let load = match layer {
            Layer::Scene => LoadOp::Load,
            Layer::Translucent | Layer::BehindDither => LoadOp::Clear(0.0),
            Layer::XRay => LoadOp::Clear(1.0),
        };
        let mut depth =
            depth_attachment(textures.depth.as_ref().unwrap_or(scene_depth.view()), load);
        // An attachment that is bound too must be read-only.
        depth
            .depth_ops
            .take_if(|_| layer == Layer::Scene && ids.reads_depth);

        let recorder = context.diagnostic_recorder();
        let recorder = recorder.as_deref();
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("line_ids"),
            color_attachments: &colors,
            depth_stencil_attachment: Some(depth),
            ..default()
        });
        let span = recorder.pass_span(&mut pass, "line_ids");
        let (corner, size) = (textures.origin.as_vec2(), main_pass.size().as_vec2());
        pass.set_viewport(corner.x, corner.y, size.x, size.y, depths.start, depths.end);
        draw_layer(layer as usize, entity, &mut pass, world);
        span.end(&mut pass);
    }
}
