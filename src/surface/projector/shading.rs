//! Hands the projectors to each view's materials, and to the G-buffer for those that cannot take them.

use bevy::{
    core_pipeline::{
        Core3d, Core3dSystems, deferred::node::late_deferred_prepass, prepass::ViewPrepassTextures,
    },
    pbr::{MeshViewBindGroup, ShadowSamplers},
    prelude::*,
    render::{
        Render, RenderApp,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, ViewQuery},
        texture::{GpuImage, TextureCache},
        view::ExtractedView,
    },
};

use super::{
    MAX_PROJECTORS, Projector, ProjectorMode,
    beams::{Beam, Beams},
    depth::DepthMaps,
    receivers::Receivers,
};
use crate::{
    engine::{
        fullscreen::{PassShader, PassTarget, Passes, cleared, screen_texture},
        lit_view::LitViews,
        screen::MainPass,
        usage::{AddEffectSystems, has_met},
        variants::{self, Addition, DrawnIn, Offer, OfferSystems, Variants, add_def, group_def},
    },
    surface::{SurfaceNode, material::OwnShading},
};

const DEF: &str = "PROJECTORS";

/// `Beam` in `landing.wgsl`.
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

/// `Beams` in `landing.wgsl`.
#[derive(ShaderType)]
struct GpuBeams {
    list: [GpuBeam; MAX_PROJECTORS],
    count: u32,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .add_effect_systems(
            Render,
            offer.run_if(has_met::<Projector>).in_set(OfferSystems),
        )
        .add_effect_systems(
            Core3d,
            project_onto_g_buffer
                .run_if(has_met::<Projector>)
                .in_set(SurfaceNode::Projectors)
                .in_set(Core3dSystems::Prepass)
                .after(late_deferred_prepass),
        );
    let shading = OwnShading::new(app.world());
    variants::register(app, Addition::Projectors, move |pipeline, drawn_in| {
        // A game's own forward shader may call `apply_projectors`.
        let receives = shading.take_over(pipeline) || drawn_in != DrawnIn::GBuffer;
        if receives {
            add_def(pipeline, DEF);
        }
        receives
    });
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
                ProjectorMode::Paint => -1.0,
            },
            slide: beam.slide,
            depth_map: if projector.shadows { depth_map } else { -1 },
            classes: receivers.reached_by(&beam.layers),
        }
    }
}

fn offer(
    mut variants: ResMut<Variants>,
    views: Query<Entity, (With<ExtractedView>, With<Camera3d>)>,
    (beams, maps, receivers): (Res<Beams>, Res<DepthMaps>, Res<Receivers>),
    (images, samplers, device): (
        Res<RenderAssets<GpuImage>>,
        Res<ShadowSamplers>,
        Res<RenderDevice>,
    ),
) {
    let slides = beams.slides.as_ref().and_then(|slides| images.get(slides));
    let Some((slides, depth_maps)) = slides.zip(maps.texture.clone()) else {
        return;
    };
    let mut uniform = GpuBeams {
        list: [default(); MAX_PROJECTORS],
        count: beams.list.len() as u32,
    };
    let mut depth_map = 0;
    for (gpu, beam) in uniform.list.iter_mut().zip(&beams.list) {
        *gpu = GpuBeam::new(beam, depth_map, &receivers);
        depth_map += i32::from(beam.projector.shadows);
    }

    let layers = TextureViewDimension::D2Array;
    let [slides, filtering] = variants::sampled(slides, layers);
    let comparison = samplers.directional_light_comparison_sampler.clone();
    let bindings = [
        variants::uniform(&uniform, &device),
        slides,
        filtering,
        (
            texture_2d_array(TextureSampleType::Depth),
            OwnedBindingResource::TextureView(layers, depth_maps),
        ),
        (
            sampler(SamplerBindingType::Comparison),
            OwnedBindingResource::Sampler(SamplerBindingType::Comparison, comparison),
        ),
    ];
    let offer = Offer::new(Addition::Projectors, bindings);
    for view in &views {
        variants.offer(view, offer.clone());
    }
}

/// Runs only if the view has drawn a game's own deferred material. The G-buffer cannot be read while
/// it is written, so the result goes through a second texture.
fn project_onto_g_buffer(
    view: ViewQuery<(MainPass, &ViewPrepassTextures, &MeshViewBindGroup)>,
    variants: Res<Variants>,
    mut passes: Passes,
    mut lit_views: LitViews,
    mut textures: ResMut<TextureCache>,
) {
    let offer = variants.missed_in_g_buffer(view.entity(), Addition::Projectors);
    let (main_pass, prepass, lit) = view.into_inner();
    let Some((offer, g_buffer)) = offer.zip(prepass.deferred.as_ref()) else {
        return;
    };
    let Some(((mut defs, mut layouts), [first, second])) = lit_views.for_pass(main_pass.view, lit)
    else {
        return;
    };
    let (g_buffer, size) = (
        &g_buffer.texture,
        uvec2(prepass.size.width, prepass.size.height),
    );
    let format = g_buffer.texture.format();
    let descriptor = screen_texture("projected", size, format, TextureUsages::RENDER_ATTACHMENT);
    let projected = (textures.get(passes.context.render_device(), descriptor)).default_view;

    defs.extend([DEF.into(), group_def(layouts.len())]);
    layouts.push(BindGroupLayoutDescriptor::new("projectors", &offer.layout));
    let project = PassShader {
        label: "projectors",
        path: "embedded://bevy_shadecraft/surface/projector/g_buffer.wgsl",
        defs,
        layouts,
        ..default()
    };
    let own = passes.bind(&project, &offer.entries().collect::<Vec<_>>());
    let bindings = [first, second, (&own, &[])];
    let target = PassTarget {
        attachment: cleared(&projected),
        state: format.into(),
    };
    if passes
        .draw(&project, &bindings, &[target], Some(main_pass.viewport()))
        .is_none()
    {
        return;
    }

    let source = vec![(
        texture_2d(TextureSampleType::Uint),
        projected.into_binding(),
    )];
    let (layout, source) = passes.group("projected", ShaderStages::FRAGMENT, source);
    let copy = PassShader {
        label: "projectors_copy",
        path: project.path,
        layouts: vec![layout],
        ..default()
    };
    let mut target = PassTarget {
        attachment: cleared(&g_buffer.default_view),
        state: format.into(),
    };
    target.attachment.ops.load = LoadOp::Load;
    passes.draw(
        &copy,
        &[(&source, &[])],
        &[target],
        Some(main_pass.viewport()),
    );
}
