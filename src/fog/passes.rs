//! The fog's nodes.

use bevy::{
    core_pipeline::prepass::{DeferredPrepass, ViewPrepassTextures},
    pbr::{MeshViewBindGroup, deferred::SkipDeferredLighting},
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::ViewQuery,
        texture::TextureCache,
        view::{ExtractedView, ViewDepthTexture, ViewTarget},
    },
    shader::ShaderDefVal,
};

use super::{FogDebugView, FogLighting, view::FogBuffers};
use crate::engine::{
    checked::Extracted,
    fullscreen::{
        PassShader, PassTarget, Passes, cleared, depth_binding, screen_texture, viewport,
    },
    interfaces::ViewFog,
    lit_view::LitViews,
};

const GLOW_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
const DEPTH_FORMAT: TextureFormat = TextureFormat::R32Float;

/// The fog's own light is added, and what is behind it is multiplied by its transmittance.
const FOG_BLEND: BlendState = BlendState {
    color: BlendComponent {
        src_factor: BlendFactor::One,
        dst_factor: BlendFactor::SrcAlpha,
        operation: BlendOperation::Add,
    },
    alpha: BlendComponent {
        src_factor: BlendFactor::Zero,
        dst_factor: BlendFactor::One,
        operation: BlendOperation::Add,
    },
};

type FoggedView = (
    &'static ExtractedView,
    &'static ViewFog,
    &'static MeshViewBindGroup,
    &'static ViewDepthTexture,
    &'static Msaa,
    &'static ViewTarget,
);

/// A pass with Bevy's two groups for the view, then the fog's, and then `own` with the depth first.
fn fog_shader(
    label: &'static str,
    path: &'static str,
    (view, fog, _, _, msaa, _): &<FoggedView as bevy::ecs::query::QueryData>::Item<'_, '_>,
    lit_views: &mut LitViews,
    own: &[BindGroupLayoutEntryBuilder],
) -> Option<PassShader> {
    let (mut defs, mut layouts) = lit_views.interface(view)?;
    defs.extend(ViewFog::defs(2));
    let entries = std::iter::once(depth_binding(**msaa).0).chain(own.iter().copied());
    let entries: Vec<_> = (0..)
        .zip(entries)
        .map(|(binding, entry)| entry.build(binding, ShaderStages::FRAGMENT))
        .collect();
    layouts.extend([
        fog.layout.clone(),
        BindGroupLayoutDescriptor::new(label, &entries),
    ]);
    Some(PassShader {
        label,
        path,
        defs,
        layouts,
        ..default()
    })
}

pub(super) fn draw_fog(
    view: ViewQuery<(
        FoggedView,
        (&Extracted<FogLighting>, &FogBuffers),
        (
            Option<&ViewPrepassTextures>,
            Has<DeferredPrepass>,
            Has<SkipDeferredLighting>,
        ),
    )>,
    mut passes: Passes,
    mut lit_views: LitViews,
    mut textures: ResMut<TextureCache>,
) {
    let (fogged, (settings, buffers), (prepass, is_deferred, has_own_lighting)) = view.into_inner();
    let (view, fog, lit, depth, msaa, target) = fogged;
    let shared = [
        (&lit.main, &lit.main_offsets[..]),
        (&lit.binding_array, &[]),
        (&fog.bind_group, &[]),
    ];
    let unfiltered = texture_2d(TextureSampleType::Float { filterable: false });

    let mut block_texture = |label, format| {
        let size = if buffers.has_glow_or_shafts {
            (view.viewport.zw() + 1) / 2
        } else {
            UVec2::ONE
        };
        textures
            .get(
                passes.context.render_device(),
                screen_texture(label, size, format, TextureUsages::RENDER_ATTACHMENT),
            )
            .default_view
    };
    let [sharp, noisy, gathered] =
        ["fog_glow", "fog_shafts", "fog_gathered"].map(|label| block_texture(label, GLOW_FORMAT));
    let block_depth = block_texture("fog_depth", DEPTH_FORMAT);
    let overwrite = |view: &'_ TextureView| -> ColorTargetState { view.texture().format().into() };

    let mut gather = || {
        let mut shader = fog_shader(
            "fog_scatter",
            "embedded://bevy_shadecraft/fog/scatter.wgsl",
            &fogged,
            &mut lit_views,
            &[],
        )?;
        // Many samples along a ray are a filter already.
        shader.defs.retain(|def| match def {
            ShaderDefVal::Bool(name, _) => !name.starts_with("SHADOW_FILTER_METHOD"),
            _ => true,
        });
        shader.defs.push("SHADOW_FILTER_METHOD_HARDWARE_2X2".into());
        let own = passes.bind(&shader, &BindGroupEntries::single(depth.view()));
        let targets = [&sharp, &noisy, &block_depth].map(|view| PassTarget {
            attachment: cleared(view),
            state: overwrite(view),
        });
        passes.draw(
            &shader,
            &[&shared[..], &[(&own, &[])]].concat(),
            &targets,
            None,
        )?;

        let entries = BindGroupLayoutEntries::sequential(
            ShaderStages::FRAGMENT,
            (unfiltered, unfiltered, unfiltered),
        );
        let layouts = vec![BindGroupLayoutDescriptor::new("fog_blur", &entries)];
        let shader = PassShader {
            label: "fog_blur",
            path: "embedded://bevy_shadecraft/fog/blur.wgsl",
            layouts,
            ..default()
        };
        let own = passes.bind(
            &shader,
            &BindGroupEntries::sequential((&sharp, &noisy, &block_depth)),
        );
        passes.draw(
            &shader,
            &[(&own, &[])],
            &[PassTarget {
                attachment: cleared(&gathered),
                state: overwrite(&gathered),
            }],
            None,
        )
    };
    let has_gathered = buffers.has_glow_or_shafts && gather().is_some();

    let lighting_ids = prepass.and_then(|prepass| prepass.deferred_lighting_pass_id.as_ref());
    let lighting_ids =
        lighting_ids.filter(|_| is_deferred && !has_own_lighting && settings.dims_lights);
    let mut own_layout = vec![
        texture_2d(TextureSampleType::Float { filterable: true }),
        unfiltered,
        sampler(SamplerBindingType::Filtering),
        sampler(SamplerBindingType::NonFiltering),
    ];
    own_layout.extend(
        lighting_ids
            .into_iter()
            .flat_map(|_| [unfiltered, texture_2d(TextureSampleType::Uint)]),
    );
    let Some(mut shader) = fog_shader(
        "fog",
        "embedded://bevy_shadecraft/fog/composite.wgsl",
        &fogged,
        &mut lit_views,
        &own_layout,
    ) else {
        return;
    };
    shader
        .defs
        .extend(lighting_ids.map(|_| "DIM_LIGHTS".into()));
    shader.triangles = (*msaa != Msaa::Off).then_some(2);

    // Dimming takes light away, and only a shader that reads the picture can stop that at zero.
    let blend = lighting_ids.is_none().then_some(FOG_BLEND);
    let state = ColorTargetState {
        blend,
        ..target.main_texture_format().into()
    };
    if passes
        .render_pipeline(&shader, vec![state.clone()], msaa.samples())
        .is_none()
    {
        return;
    }
    let (linear, nearest) = passes.samplers();
    let blocks = if has_gathered {
        gathered
    } else {
        passes.blank()
    };
    let entries = DynamicBindGroupEntries::sequential((
        depth.view(),
        &blocks,
        &block_depth,
        &linear,
        &nearest,
    ));
    let (entries, attachment, area) = match lighting_ids {
        Some(ids) => {
            let pictures = target.post_process_write();
            (
                entries.extend_sequential((pictures.source, &ids.texture.default_view)),
                cleared(pictures.destination),
                None,
            )
        }
        None => (entries, target.get_color_attachment(), Some(viewport(view))),
    };
    let own = passes.bind(&shader, &entries);
    passes.draw(
        &shader,
        &[&shared[..], &[(&own, &[])]].concat(),
        &[PassTarget { attachment, state }],
        area,
    );
}

pub(super) fn draw_debug_view(
    view: ViewQuery<(FoggedView, &Extracted<FogDebugView>)>,
    mut passes: Passes,
    mut lit_views: LitViews,
) {
    let (fogged, mode) = view.into_inner();
    let (view, fog, lit, depth, _, target) = fogged;
    let Some(mut shader) = fog_shader(
        "fog_debug",
        "embedded://bevy_shadecraft/fog/debug.wgsl",
        &fogged,
        &mut lit_views,
        &[],
    ) else {
        return;
    };
    shader
        .defs
        .push(ShaderDefVal::UInt("MODE".into(), mode.0 as u32));
    let own = passes.bind(&shader, &BindGroupEntries::single(depth.view()));
    let bindings = [
        (&lit.main, &lit.main_offsets[..]),
        (&lit.binding_array, &[]),
        (&fog.bind_group, &[]),
        (&own, &[]),
    ];
    let target = PassTarget {
        attachment: target.get_unsampled_color_attachment(),
        state: target.main_texture_format().into(),
    };
    passes.draw(&shader, &bindings, &[target], Some(viewport(view)));
}
