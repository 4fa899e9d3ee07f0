//! Draws which object each pixel shows, and what lines need to know of its surface.
//!
//! Meshes are drawn once more, with their own vertex shaders. So the result follows skinning,
//! morphs, tessellation and alpha masks, and it changes nothing that a material sees.

mod fades;
mod groups;
mod labels;
mod loose;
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
        texture::{FallbackImage, TextureCache},
        view::{ExtractedView, ViewDepthTexture},
    },
};

pub(super) use self::{labels::Labels, requests::Requests, table::Table};
use super::{
    area::{Area, Areas},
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
        fullscreen::{
            PassShader, Passes, cleared, depth_attachment, sampled_floats, screen_texture,
        },
        per_device,
        pipeline_wait::{StartedEffects, wait_for},
        screen::{MainPass, MainPassItem},
    },
};

/// The two bytes of a label. An integer format could not take them from the blend constant.
const LABEL_FORMAT: TextureFormat = TextureFormat::Rg8Unorm;
/// Two bytes of normal, one of wobble, and one for how the mesh covers the screen.
const SURFACE_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const X_RAY_DEPTH_FORMAT: TextureFormat = TextureFormat::Depth16Unorm;

/// Bevy's shaders declare the lower numbers of that group.
const SCENE_DEPTH_BINDING: u32 = 100;

/// A cropped layer's size is a multiple of this, so that moving models reuse a few textures.
const SIZE_STEP: u32 = 128;
/// The scene's layer is cropped if that leaves at most this share of it.
const CROPPED_SHARE: f32 = 0.125;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layer {
    /// What is seen, by the scene's depth.
    Scene,
    /// The frontmost of the meshes that the scene's depth lacks or has with holes: blended,
    /// transmissive and dithered ones.
    Translucent,
    /// The hindmost of the meshes with X-ray, so that one of them cannot hide another.
    XRay,
    /// The frontmost faces of the meshes whose hidden edges are inked, and the frontmost of their back faces.
    Hidden,
    HiddenBack,
}

impl Layer {
    const ALL: [Self; LAYERS] = [
        Self::Scene,
        Self::Translucent,
        Self::XRay,
        Self::Hidden,
        Self::HiddenBack,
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
    pub hidden: [Option<LayerTextures>; 2],
    /// Whether every mesh on screen that has lines has its pipelines for these layers.
    pub is_complete: bool,
    /// Whether the id pass has the scene's depth bound, as a texture.
    reads_depth: bool,
    /// Whether the scene's layer has a copy of a part of the scene's depth.
    is_cropped: bool,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((id_queue::plugin::<requests::Variant>, per_device::<ViewIds>));
    let extract = (
        (labels::extract.in_set(SwapSystems), labels::measure)
            .chain()
            .before(ExtractViews),
        (fades::extract, loose::extract).after(ExtractViews),
    );
    let render = (
        (loose::find, requests::queue)
            .chain()
            .in_set(RenderSystems::QueueMeshes),
        prepare
            .in_set(RenderSystems::PrepareResources)
            .after(FindAreas),
        bind_scene_depth.in_set(RenderSystems::PrepareBindGroups),
        wait_for_pipelines
            .after(WaitForMeshes)
            .before(RenderSystems::Render),
    );
    app.sub_app_mut(RenderApp)
        .init_resource::<loose::Parts>()
        .init_gpu_resource::<Labels>()
        .init_gpu_resource::<Requests>()
        .add_systems(ExtractSchedule, extract.run_if(has_lines))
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
    (phases, device, started): (Res<IdViews>, Res<RenderDevice>, Res<StartedEffects>),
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
        let kinds = lines.kinds;
        let mut texture = |size, format| {
            let descriptor = TextureDescriptor {
                sample_count: if kinds.is_plain { 1 } else { msaa.samples() },
                ..screen_texture("line_ids", size, format, TextureUsages::RENDER_ATTACHMENT)
            };
            cache.get(&device, descriptor).default_view
        };
        let mut layer =
            |(size, origin), has_surfaces: bool, depth: Option<TextureFormat>| LayerTextures {
                labels: texture(size, LABEL_FORMAT),
                surfaces: has_surfaces.then(|| texture(size, SURFACE_FORMAT)),
                depth: depth.map(|format| texture(size, format)),
                origin,
            };
        let whole = (target_size, main_pass.viewport().min.as_ivec2());
        let crop = |area: Area| {
            let area = area.pixels(0.0, main_pass)?;
            let size = (area.size() + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
            Some((size.min(target_size), -area.min.as_ivec2()))
        };
        let is_used = |layer: Layer| !phase.layers[layer as usize].is_empty();
        let reads_depth = !phase.with_inputs.is_empty();
        let can_crop =
            started.contains(OUTLINES) && !(kinds.has_surfaces() || kinds.is_plain || reads_depth);
        let pixels = |size: UVec2| size.as_vec2().element_product();
        let cropped = crop(lines.areas.outlined)
            .filter(|&(size, _)| can_crop && pixels(size) <= CROPPED_SHARE * pixels(target_size));
        let scene_depth = (kinds.is_plain || cropped.is_some()).then_some(CORE_3D_DEPTH_FORMAT);
        let [translucent, hidden @ ..] = [Layer::Translucent, Layer::Hidden, Layer::HiddenBack]
            .map(|own| is_used(own).then(|| layer(whole, true, Some(CORE_3D_DEPTH_FORMAT))));
        let x_ray = crop(lines.areas.x_rayed).filter(|_| is_used(Layer::XRay));
        commands.entity(entity).insert(ViewIds {
            scene: layer(cropped.unwrap_or(whole), kinds.has_surfaces(), scene_depth),
            translucent,
            x_ray: x_ray.map(|part| layer(part, false, Some(X_RAY_DEPTH_FORMAT))),
            hidden,
            is_complete: false,
            reads_depth,
            is_cropped: cropped.is_some(),
        });
    }
}

pub(super) fn crop_depth(
    view: ViewQuery<(&ViewIds, MainPass, &ViewDepthTexture)>,
    mut passes: Passes,
) {
    let (ids, main_pass, depth) = view.into_inner();
    if ids.is_cropped {
        ids.copy_depth(&mut passes, main_pass, depth.view());
    }
}

impl ViewIds {
    /// Fills the depth of a cropped layer. For any other, it may only be rehearsed.
    pub fn copy_depth(
        &self,
        passes: &mut Passes,
        main_pass: MainPassItem,
        scene_depth: &TextureView,
    ) {
        let corner = main_pass.viewport().min.as_ivec2() - self.scene.origin;
        let corner = passes.uniform(&IVec4::from((corner, IVec2::ZERO)));
        let samples = scene_depth.texture().sample_count();
        let inputs = vec![
            (sampled_floats(samples), scene_depth.into_binding()),
            corner.binding(),
        ];
        let (layout, group) = passes.group("line_crop", ShaderStages::FRAGMENT, inputs);
        let shader = PassShader {
            label: "line_crop",
            path: "embedded://bevy_shadecraft/lines/ids/crop.wgsl",
            defs: Vec::from_iter((samples > 1).then(|| "MULTISAMPLED".into())),
            layouts: vec![layout],
            depth_test: Some(CompareFunction::Always),
            ..default()
        };
        let target = self.scene.depth.as_ref().unwrap_or(scene_depth);
        passes.draw_with_depth(&shader, &[(&group, &[])], &[], Some(target), None);
    }
}

/// Returns the layout as `scene_depth.wgsl` has it.
fn scene_depth_layout(samples: u32) -> BindGroupLayoutDescriptor {
    BindGroupLayoutDescriptor::new(
        "scene_depth",
        &[sampled_floats(samples).build(SCENE_DEPTH_BINDING, ShaderStages::FRAGMENT)],
    )
}

fn bind_scene_depth(
    mut commands: Commands,
    views: Query<(Entity, &ViewIds, &ViewLines, &ViewDepthTexture)>,
    (device, cache, fallback): (Res<RenderDevice>, Res<PipelineCache>, Res<FallbackImage>),
) {
    for (view, ids, lines, depth) in &views {
        let inputs = ids.reads_depth.then(|| {
            let depth = if lines.kinds.is_plain {
                &fallback.d2.texture_view
            } else {
                depth.view()
            };
            let layout =
                cache.get_bind_group_layout(&scene_depth_layout(depth.texture().sample_count()));
            let entries = BindGroupEntries::with_indices(((SCENE_DEPTH_BINDING, depth),));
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
        ids.hidden[0].as_ref(),
        ids.hidden[1].as_ref(),
    ];
    for (layer, textures) in Layer::ALL.into_iter().zip(all) {
        let Some(textures) = textures else { continue };
        let colors = [Some(&textures.labels), textures.surfaces.as_ref()];
        let colors: Vec<_> = (colors.into_iter().flatten())
            .map(|view| Some(cleared(view)))
            .collect();
        let load = match layer {
            Layer::Scene if textures.depth.is_none() || ids.is_cropped => LoadOp::Load,
            Layer::XRay => LoadOp::Clear(1.0),
            _ => LoadOp::Clear(0.0),
        };
        let mut depth =
            depth_attachment(textures.depth.as_ref().unwrap_or(scene_depth.view()), load);
        // An attachment that is bound too must be read-only.
        depth
            .depth_ops
            .take_if(|_| textures.depth.is_none() && ids.reads_depth);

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
