//! The fog's nodes.

use bevy::{
    core_pipeline::Skybox,
    ecs::query::QueryData,
    pbr::MeshViewBindGroup,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::ViewQuery,
        texture::TextureCache,
        view::{ViewDepthTexture, ViewTarget},
    },
    shader::ShaderDefVal,
};

use super::{FogDebugView, view::FogBuffers};
use crate::{
    bevy_internals::{lit_view::LitViews, shared_target::SharedTarget},
    common::{
        checked::Extracted,
        fullscreen::{
            Binding, PassShader, PassTarget, Passes, cleared, depth_binding, screen_texture,
        },
        screen::{MainPass, viewport},
        view_fog::ViewFog,
    },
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

/// Returns the glow and shafts of each block of 2 by 2 pixels, and the block's depth. Without `textures`
/// it only asks for its pipelines, so that they are there when a light comes into sight.
fn gather(
    fogged: &FoggedViewItem,
    passes: &mut Passes,
    lit_views: &mut LitViews,
    textures: Option<&mut TextureCache>,
) -> Option<[TextureView; 2]> {
    let path = "embedded://bevy_shadecraft/fog/scatter.wgsl";
    let mut scatter = FogPass::new("fog_scatter", path, fogged, lit_views, &[])?;
    // Many samples along a ray are a filter already.
    let is_filter = |def: &ShaderDefVal| matches!(def, ShaderDefVal::Bool(name, _) if name.starts_with("SHADOW_FILTER_METHOD"));
    scatter.shader.defs.retain(|def| !is_filter(def));
    (scatter.shader.defs).push("SHADOW_FILTER_METHOD_HARDWARE_2X2".into());
    let inputs = BindGroupLayoutEntries::sequential(
        ShaderStages::FRAGMENT,
        (
            texture_2d(UNFILTERED),
            texture_2d(UNFILTERED),
            texture_2d(UNFILTERED),
        ),
    );
    let blur = PassShader {
        label: "fog_blur",
        path: "embedded://bevy_shadecraft/fog/blur.wgsl",
        layouts: vec![BindGroupLayoutDescriptor::new("fog_blur", &inputs)],
        ..default()
    };
    let formats = [GLOW_FORMAT, GLOW_FORMAT, DEPTH_FORMAT];
    let pipelines = [
        passes.render_pipeline(&scatter.shader, formats.map(Into::into).into(), 1),
        passes.render_pipeline(&blur, vec![GLOW_FORMAT.into()], 1),
    ];
    let textures = textures.filter(|_| pipelines.iter().all(Option::is_some))?;

    let mut block_texture = |label, format| {
        let size = (fogged.main_pass.size() + 1) / 2;
        let descriptor = screen_texture(label, size, format, TextureUsages::RENDER_ATTACHMENT);
        (textures.get(passes.context.render_device(), descriptor)).default_view
    };
    let [sharp, noisy, gathered] =
        ["fog_glow", "fog_shafts", "fog_gathered"].map(|label| block_texture(label, GLOW_FORMAT));
    let depths = block_texture("fog_depth", DEPTH_FORMAT);
    let own = BindGroupEntries::single(fogged.depth.view());
    scatter.draw(
        passes,
        &own,
        &[&sharp, &noisy, &depths].map(overwritten),
        None,
    )?;
    let inputs = passes.bind(
        &blur,
        &BindGroupEntries::sequential((&sharp, &noisy, &depths)),
    );
    passes.draw(&blur, &[(&inputs, &[])], &[overwritten(&gathered)], None)?;
    Some([gathered, depths])
}

pub(super) fn draw_fog(
    view: ViewQuery<(FoggedView, &FogBuffers, Option<&SharedTarget>, Has<Skybox>)>,
    mut passes: Passes,
    mut lit_views: LitViews,
    mut textures: ResMut<TextureCache>,
) {
    let (fogged, buffers, sharing, has_skybox) = view.into_inner();
    let gathered = gather(
        &fogged,
        &mut passes,
        &mut lit_views,
        buffers.has_glow_or_shafts.then_some(&mut textures),
    );
    let [glow, depths] = gathered.unwrap_or_else(|| [passes.blank(), passes.blank()]);

    let own = [
        texture_2d(TextureSampleType::Float { filterable: true }),
        texture_2d(UNFILTERED),
        sampler(SamplerBindingType::Filtering),
        sampler(SamplerBindingType::NonFiltering),
    ];
    let path = "embedded://bevy_shadecraft/fog/composite.wgsl";
    let Some(mut pass) = FogPass::new("fog", path, &fogged, &mut lit_views, &own) else {
        return;
    };
    pass.shader.triangles = (*fogged.msaa != Msaa::Off).then_some(2);
    let is_layer = sharing.is_some_and(SharedTarget::is_layer);
    let is_over_fog = sharing.is_some_and(|sharing| sharing.is_over_fog) && !has_skybox;
    (pass.shader.defs).extend(is_layer.then(|| "LAYER".into()));
    (pass.shader.defs).extend(is_over_fog.then(|| "OVER_FOG".into()));

    let target = PassTarget {
        attachment: fogged.target.get_color_attachment(),
        state: ColorTargetState {
            blend: Some(if is_layer {
                BlendState::PREMULTIPLIED_ALPHA_BLENDING
            } else {
                FOG_BLEND
            }),
            ..fogged.target.main_texture_format().into()
        },
    };
    let (linear, nearest) = passes.samplers();
    let entries =
        BindGroupEntries::sequential((fogged.depth.view(), &glow, &depths, &linear, &nearest));
    pass.draw(
        &mut passes,
        &entries,
        &[target],
        Some(fogged.main_pass.viewport()),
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
