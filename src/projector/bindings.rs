//! Hands the projectors to each view's materials.

use bevy::{
    pbr::ShadowSamplers,
    prelude::*,
    render::{
        Render, RenderApp,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        texture::{FallbackImage, GpuImage},
    },
};

use super::{
    MAX_PROJECTORS, Projector, ProjectorMode,
    beams::{Beam, Beams},
    receivers::Receivers,
};
use crate::{
    bevy_internals::{
        depth_views::DepthMaps,
        standard_material::MaterialPipelineExt,
        view_bindings::{ProvideSystems, ViewBindings, sampled},
    },
    common::{
        ShadecraftSystems,
        checked::{self, Check, Extracted},
        fullscreen,
        limits::can_compute,
        usage::{AddEffectSystems, is_in_use},
    },
    shading::{features::PROJECTORS, take_over},
};

/// On every 3D camera from the first projector on, so that pipelines stay as projectors come and go.
#[derive(Component, Clone, PartialEq)]
struct ShowsProjectors;

impl Check for ShowsProjectors {
    fn pipeline_key(&self) -> Option<u32> {
        Some(0)
    }
}

/// `Beam` in `beams.wgsl`.
#[derive(ShaderType, Clone, Copy, Default)]
struct GpuBeam {
    clip_from_world: Mat4,
    tint: Vec4,
    position: Vec3,
    range: f32,
    forward: Vec3,
    aspect: f32,
    spread: Vec2,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    slide: u32,
    depth_map: i32,
    classes: u32,
}

/// `Beams` in `beams.wgsl`.
#[derive(ShaderType)]
struct GpuBeams {
    list: [GpuBeam; MAX_PROJECTORS],
    count: u32,
    paint_count: u32,
}

pub(super) fn plugin(app: &mut App) {
    let mark = |mut commands: Commands,
                cameras: Query<Entity, (With<Camera3d>, Without<ShowsProjectors>)>| {
        for camera in &cameras {
            commands.entity(camera).try_insert(ShowsProjectors);
        }
    };
    app.add_plugins(checked::extracted::<ShowsProjectors>)
        .add_effect_systems(
            PostUpdate,
            mark.run_if(is_in_use::<Projector>.and_then(can_compute))
                .before(ShadecraftSystems::Check),
        )
        .sub_app_mut(RenderApp)
        .add_effect_systems(
            Render,
            provide
                .run_if(is_in_use::<Projector>)
                .in_set(ProvideSystems),
        );
    let bindings = [
        uniform_buffer::<GpuBeams>(false),
        texture_2d_array(TextureSampleType::Float { filterable: true }),
        sampler(SamplerBindingType::Filtering),
        texture_2d_array(TextureSampleType::Depth),
        sampler(SamplerBindingType::Comparison),
    ];
    let feature = PROJECTORS.register(app, bindings, |pipeline, _| {
        let receives = !pipeline.has_def("DERIVATIVE_VIEW");
        if receives {
            take_over(pipeline);
            pipeline.add_def("PROJECTORS");
        }
        receives
    });
    feature.only_in::<Extracted<ShowsProjectors>>(app);
}

impl GpuBeam {
    fn new(beam: &Beam, depth_map: i32, receivers: &Receivers) -> Self {
        let projector = &beam.projector;
        Self {
            clip_from_world: beam.clip_from_world(),
            tint: projector.tint.to_linear().to_vec4(),
            position: beam.world_from_view.translation(),
            range: projector.range,
            forward: beam.world_from_view.forward().into(),
            aspect: beam.aspect,
            spread: beam.spread(),
            edge_fade: projector.edge_fade,
            range_fade: projector.range_fade,
            lumens: match projector.mode {
                ProjectorMode::Light { lumens } => lumens,
                ProjectorMode::Paint => 0.0,
            },
            slide: beam.slide,
            depth_map: if projector.shadows { depth_map } else { -1 },
            classes: receivers.reached_by(&beam.layers),
        }
    }
}

fn provide(
    mut bindings: ResMut<ViewBindings>,
    views: Query<Entity, With<Extracted<ShowsProjectors>>>,
    (beams, maps, receivers): (Res<Beams>, Res<DepthMaps<Projector>>, Res<Receivers>),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (samplers, device): (Res<ShadowSamplers>, Res<RenderDevice>),
) {
    let Some(depth_maps) = &maps.texture else {
        return;
    };
    let slides = beams.slides.as_ref().and_then(|slides| images.get(slides));
    let shown = if slides.is_some() {
        &beams.list[..]
    } else {
        &[]
    };
    let mut uniform = GpuBeams {
        list: [default(); MAX_PROJECTORS],
        count: shown.len() as u32,
        paint_count: shown.partition_point(|beam| beam.projector.mode == ProjectorMode::Paint)
            as u32,
    };
    let mut depth_map = 0;
    for (gpu, beam) in uniform.list.iter_mut().zip(shown) {
        *gpu = GpuBeam::new(beam, depth_map, &receivers);
        depth_map += i32::from(beam.projector.shadows);
    }

    let (uniform, layers) = (
        fullscreen::uniform_buffer(&uniform, &device),
        TextureViewDimension::D2Array,
    );
    let comparison = &samplers.directional_light_comparison_sampler;
    for view in &views {
        let [slides, filtering] = sampled(slides.unwrap_or(&fallback.d2_array), layers);
        let resources = [
            OwnedBindingResource::Buffer(uniform.clone()),
            slides,
            filtering,
            OwnedBindingResource::TextureView(layers, depth_maps.clone()),
            OwnedBindingResource::Sampler(SamplerBindingType::Comparison, comparison.clone()),
        ];
        bindings.provide(view, PROJECTORS, resources);
    }
}
