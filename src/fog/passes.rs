//! The fog's nodes.

use bevy::{
    core_pipeline::{
        Skybox,
        prepass::{DeferredPrepass, ViewPrepassTextures},
    },
    ecs::query::QueryData,
    pbr::{MeshViewBindGroup, deferred::SkipDeferredLighting},
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::ViewQuery,
        texture::TextureCache,
        view::{ViewDepthTexture, ViewTarget},
    },
    shader::ShaderDefVal,
};

use super::{FogDebugView, FogLighting, view::FogBuffers};
use crate::engine::{
    checked::Extracted,
    fullscreen::{Binding, PassShader, PassTarget, Passes, cleared, depth_binding, screen_texture},
    interfaces::ViewFog,
    lit_view::LitViews,
    screen::{MainPass, viewport},
    shared_target::SharedTarget,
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

const UNFILTERED: TextureSampleType = TextureSampleType::Float { filterable: false };

#[derive(QueryData)]
pub(super) struct FoggedView {
    main_pass: MainPass,
    fog: &'static ViewFog,
    lit: &'static MeshViewBindGroup,
    depth: &'static ViewDepthTexture,
    msaa: &'static Msaa,
    target: &'static ViewTarget,
}

/// A pass with Bevy's two groups for the view, then the fog's, and then its own.
struct FogPass<'a> {
    shader: PassShader,
    shared: [Binding<'a>; 3],
}

impl<'a> FogPass<'a> {
    /// The pass's own group starts with the depth, which `own` leaves out.
    fn new(
        label: &'static str,
        path: &'static str,
        fogged: &FoggedViewItem<'a, '_>,
        lit_views: &mut LitViews,
        own: &[BindGroupLayoutEntryBuilder],
    ) -> Option<Self> {
        let ((mut defs, mut layouts), [first, second]) =
            lit_views.for_pass(fogged.main_pass.view, fogged.lit)?;
        defs.extend(ViewFog::defs(2));
        let entries = std::iter::once(depth_binding(*fogged.msaa).0).chain(own.iter().copied());
        let entries: Vec<_> = (0..)
            .zip(entries)
            .map(|(binding, entry)| entry.build(binding, ShaderStages::FRAGMENT))
            .collect();
        layouts.extend([
            fogged.fog.layout.clone(),
            BindGroupLayoutDescriptor::new(label, &entries),
        ]);
        let shader = PassShader {
            label,
            path,
            defs,
            layouts,
            ..default()
        };
        let shared = [first, second, (&fogged.fog.bind_group, &[])];
        Some(Self { shader, shared })
    }

    fn draw(
        &self,
        passes: &mut Passes,
        own: &[BindGroupEntry],
        targets: &[PassTarget],
        area: Option<URect>,
    ) -> Option<()> {
        let own = passes.bind(&self.shader, own);
        let bindings = [&self.shared[..], &[(&own, &[])]].concat();
        passes.draw(&self.shader, &bindings, targets, area)
    }
}

fn overwritten(view: &TextureView) -> PassTarget<'_> {
    PassTarget {
        attachment: cleared(view),
        state: view.texture().format().into(),
    }
}

/// Returns the glow and shafts of each block of 2 by 2 pixels, and the block's depth.
fn gather(
    fogged: &FoggedViewItem,
    passes: &mut Passes,
    lit_views: &mut LitViews,
    textures: &mut TextureCache,
) -> Option<[TextureView; 2]> {
    let mut block_texture = |label, format| {
        let size = (fogged.main_pass.size() + 1) / 2;
        let descriptor = screen_texture(label, size, format, TextureUsages::RENDER_ATTACHMENT);
        (textures.get(passes.context.render_device(), descriptor)).default_view
    };
    let [sharp, noisy, gathered] =
        ["fog_glow", "fog_shafts", "fog_gathered"].map(|label| block_texture(label, GLOW_FORMAT));
    let depths = block_texture("fog_depth", DEPTH_FORMAT);

    let path = "embedded://bevy_shadecraft/fog/scatter.wgsl";
    let mut scatter = FogPass::new("fog_scatter", path, fogged, lit_views, &[])?;
    // Many samples along a ray are a filter already.
    scatter.shader.defs.retain(|def| match def {
        ShaderDefVal::Bool(name, _) => !name.starts_with("SHADOW_FILTER_METHOD"),
        _ => true,
    });
    (scatter.shader.defs).push("SHADOW_FILTER_METHOD_HARDWARE_2X2".into());
    let scattered = [&sharp, &noisy, &depths];
    let own = BindGroupEntries::single(fogged.depth.view());
    scatter.draw(passes, &own, &scattered.map(overwritten), None)?;

    let inputs = scattered.map(|input| (texture_2d(UNFILTERED), input.into_binding()));
    let (layout, inputs) = passes.group("fog_blur", ShaderStages::FRAGMENT, inputs.into());
    let blur = PassShader {
        label: "fog_blur",
        path: "embedded://bevy_shadecraft/fog/blur.wgsl",
        layouts: vec![layout],
        ..default()
    };
    passes.draw(&blur, &[(&inputs, &[])], &[overwritten(&gathered)], None)?;
    Some([gathered, depths])
}

/// To dim the lights it also reads the picture and the G-buffer's lighting ids.
fn composite_pass<'a>(
    fogged: &FoggedViewItem<'a, '_>,
    lit_views: &mut LitViews,
    dims_lights: bool,
) -> Option<FogPass<'a>> {
    let mut own = vec![
        texture_2d(TextureSampleType::Float { filterable: true }),
        texture_2d(UNFILTERED),
        sampler(SamplerBindingType::Filtering),
        sampler(SamplerBindingType::NonFiltering),
    ];
    if dims_lights {
        own.extend([texture_2d(UNFILTERED), texture_2d(TextureSampleType::Uint)]);
    }
    let path = "embedded://bevy_shadecraft/fog/composite.wgsl";
    let mut pass = FogPass::new("fog", path, fogged, lit_views, &own)?;
    (pass.shader.defs).extend(dims_lights.then(|| "DIM_LIGHTS".into()));
    pass.shader.triangles = (*fogged.msaa != Msaa::Off).then_some(2);
    Some(pass)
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
        (Option<&SharedTarget>, Has<Skybox>),
    )>,
    mut passes: Passes,
    mut lit_views: LitViews,
    mut textures: ResMut<TextureCache>,
) {
    let (fogged, (settings, buffers), deferred, (sharing, has_skybox)) = view.into_inner();
    let (prepass, is_deferred, has_own_lighting) = deferred;
    let gathered = (buffers.has_glow_or_shafts)
        .then(|| gather(&fogged, &mut passes, &mut lit_views, &mut textures));
    let [glow, depths] = (gathered.flatten()).unwrap_or_else(|| [passes.blank(), passes.blank()]);

    let lighting_ids = prepass.and_then(|prepass| prepass.deferred_lighting_pass_id.as_ref());
    let mut lighting_ids =
        lighting_ids.filter(|_| is_deferred && !has_own_lighting && settings.dims_lights);
    let mut pass = composite_pass(&fogged, &mut lit_views, lighting_ids.is_some());
    let shortage = (pass.as_ref()).and_then(|pass| passes.check_room(&pass.shader).err());
    if let Some(shortage) = shortage.filter(|_| lighting_ids.is_some()) {
        warn_once!(
            "The fog dims no lights, as this device has too few {shortage}. A camera with fewer \
             prepasses and screen-space effects needs fewer"
        );
        (pass, lighting_ids) = (composite_pass(&fogged, &mut lit_views, false), None);
    }
    let Some(mut pass) = pass else { return };
    let is_layer = sharing.is_some_and(SharedTarget::is_layer);
    let is_over_fog = sharing.is_some_and(|sharing| sharing.is_over_fog) && !has_skybox;
    (pass.shader.defs).extend(is_layer.then(|| "LAYER".into()));
    (pass.shader.defs).extend(is_over_fog.then(|| "OVER_FOG".into()));

    let blend = match lighting_ids {
        // Dimming takes light away, and only a shader that reads the picture can stop that at zero.
        Some(_) => None,
        None if is_layer => Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        None => Some(FOG_BLEND),
    };
    let state = ColorTargetState {
        blend,
        ..fogged.target.main_texture_format().into()
    };
    // Swapping the two pictures commits us to drawing.
    let samples = fogged.msaa.samples();
    if (passes.render_pipeline(&pass.shader, vec![state.clone()], samples)).is_none() {
        return;
    }
    let (linear, nearest) = passes.samplers();
    let entries = (fogged.depth.view(), &glow, &depths, &linear, &nearest);
    let entries = DynamicBindGroupEntries::sequential(entries);
    let (entries, attachment, area) = match lighting_ids {
        Some(ids) => {
            let pictures = fogged.target.post_process_write();
            (
                entries.extend_sequential((pictures.source, &ids.texture.default_view)),
                cleared(pictures.destination),
                None,
            )
        }
        None => (
            entries,
            fogged.target.get_color_attachment(),
            Some(fogged.main_pass.viewport()),
        ),
    };
    pass.draw(
        &mut passes,
        &entries,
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
    let path = "embedded://bevy_shadecraft/fog/debug.wgsl";
    let Some(mut pass) = FogPass::new("fog_debug", path, &fogged, &mut lit_views, &[]) else {
        return;
    };
    (pass.shader.defs).push(ShaderDefVal::UInt("MODE".into(), mode.0 as u32));
    let target = PassTarget {
        attachment: fogged.target.get_unsampled_color_attachment(),
        state: fogged.target.main_texture_format().into(),
    };
    let own = BindGroupEntries::single(fogged.depth.view());
    let area = viewport(fogged.main_pass.view);
    pass.draw(&mut passes, &own, &[target], Some(area));
}
