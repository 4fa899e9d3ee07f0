//! The fog's nodes. Each pass has its shader beside this file.

mod setup;

use bevy::{
    core_pipeline::{Core3d, Skybox},
    pbr::resources::AtmosphereTextures,
    prelude::*,
    render::{
        RenderApp,
        render_resource::{binding_types::*, *},
        renderer::ViewQuery,
    },
    shader::ShaderDefVal,
};

use self::setup::{
    FILTERED, FogPasses, FoggedView, FoggedViewItem, Inputs, Reads, masks_input, overwritten,
    surroundings_input,
};
use super::{
    FogDebugView, FogNode,
    regions::HasRegions,
    view::{FogBuffers, Shared, VOLUME_FORMAT},
};
use crate::{
    bevy_internals::{
        order::{AfterTonemapping, BeforeGlass, BeforeLighting},
        shared_target::SharedTarget,
    },
    common::{
        checked::Extracted,
        fullscreen::{PassShader, PassTarget},
        screen::viewport,
    },
};

const COLOR_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
const DEPTHS_FORMAT: TextureFormat = TextureFormat::Rg32Float;
const DETAILS_FORMAT: TextureFormat = TextureFormat::Rg16Float;
const UNFILTERED: TextureSampleType = TextureSampleType::Float { filterable: false };
/// It has a texel for each sun, which is more than the sky's harmonics need.
const SURROUNDINGS_SIZE: UVec2 = uvec2(10, 1);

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

/// The label of a pass and the path of its shader.
macro_rules! shader {
    ($name:literal) => {
        (
            concat!("fog_", $name),
            concat!("embedded://bevy_shadecraft/fog/passes/", $name, ".wgsl"),
        )
    };
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .configure_sets(Core3d, FogNode.in_set(BeforeGlass::Air))
        .add_systems(
            Core3d,
            (
                draw_shade.in_set(BeforeLighting),
                draw_fog.in_set(FogNode),
                draw_debug_view.in_set(AfterTonemapping::DebugViews),
            )
                .run_if(resource_exists::<Shared>),
        );
}

fn draw_shade(view: ViewQuery<FoggedView, With<HasRegions>>, mut fog: FogPasses, inputs: Inputs) {
    let view = view.into_inner();
    let map = view.buffers.frame.uniform.shade;
    if let Some(shade) = &view.buffers.shade
        && let Some(inputs) = inputs.with(
            &view,
            Some((
                11,
                storage_buffer_sized(false, None),
                shade.as_entire_binding(),
            )),
        )
        && let Some(pass) = fog.pass(shader!("shade_map"), &view, Reads::Settings, inputs)
    {
        fog.fill(&pass, map.has_shade().then_some(map.size));
    }
}

fn draw_fog(
    view: ViewQuery<(
        FoggedView,
        Option<&AtmosphereTextures>,
        (Option<&SharedTarget>, Has<Skybox>),
    )>,
    fogged: Query<(), With<FogBuffers>>,
    mut fog: FogPasses,
    inputs: Inputs,
) {
    let (view, atmosphere, (sharing, has_skybox)) = view.into_inner();
    sum_up_surroundings(&view, atmosphere, &mut fog, &inputs);
    fill_volume(
        shader!("density_volume"),
        Reads::Shade,
        &view.buffers.density_volume,
        &view,
        &mut fog,
        &inputs,
    );
    fill_volume(
        shader!("color_volume"),
        Reads::Everything,
        &view.buffers.color_volume,
        &view,
        &mut fog,
        &inputs,
    );
    let Some(blocks) = light_blocks(&view, &mut fog, &inputs) else {
        return;
    };
    let is_layer = sharing.is_some_and(SharedTarget::is_layer);
    let beneath = sharing.map_or(&[][..], SharedTarget::drawn_over);
    let is_over_fog = fogged.iter_many(beneath).count() > 0 && !has_skybox;
    composite(&view, blocks, (is_layer, is_over_fog), &mut fog, &inputs);
}

fn sum_up_surroundings(
    view: &FoggedViewItem,
    atmosphere: Option<&AtmosphereTextures>,
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<()> {
    let table = atmosphere.map_or(&inputs.fallback.d2.texture_view, |textures| {
        &textures.sky_view_lut.default_view
    });
    let own = [
        (
            11,
            storage_buffer_sized(false, None),
            view.buffers.surroundings.as_entire_binding(),
        ),
        (12, texture_2d(FILTERED), table.into_binding()),
    ];
    let inputs = inputs.sky(view.buffers).into_iter().chain(own).collect();
    // The march along each ray reads a sun's texture.
    let pass = fog
        .pass(shader!("surroundings"), view, Reads::BevysView, inputs)?
        .without_defs(|name| name == "LIGHT_TEXTURES");
    fog.fill(
        &pass,
        (view.buffers.frame.uniform.has_sky != 0).then_some(SURROUNDINGS_SIZE),
    );
    Some(())
}

fn fill_volume(
    shader: (&'static str, &'static str),
    reads: Reads,
    volume: &Option<TextureView>,
    view: &FoggedViewItem,
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<()> {
    let kind = texture_storage_3d(VOLUME_FORMAT, StorageTextureAccess::WriteOnly);
    let written = volume.as_ref().unwrap_or(&inputs.shared.empty_volume);
    let pass = fog.pass(
        shader,
        view,
        reads,
        inputs.with(view, Some((11, kind, written.into_binding())))?,
    )?;
    let size = volume
        .as_ref()
        .map(|volume| uvec2(volume.texture().width(), volume.texture().height()));
    fog.fill(&pass, size);
    Some(())
}

/// Returns the textures of `composite.wgsl`, with a texel for each block of 2 by 2 pixels.
fn light_blocks(
    view: &FoggedViewItem,
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<[TextureView; 3]> {
    let size = (view.main_pass.size() + 1) / 2;
    let [exact, sampled, colors] = ["fog_exact", "fog_sampled", "fog_colors"]
        .map(|label| fog.texture(label, size, COLOR_FORMAT));
    let depths = fog.texture("fog_depths", size, DEPTHS_FORMAT);
    let details = fog.texture("fog_details", size, DETAILS_FORMAT);
    let scatter = fog.pass(
        shader!("scatter"),
        view,
        Reads::Everything,
        inputs.with(view, None)?,
    )?;
    scatter.draw(
        &mut fog.passes,
        &[&exact, &sampled, &depths].map(overwritten),
        None,
    )?;

    let (label, path) = shader!("blur");
    let read =
        [&exact, &sampled, &depths].map(|texture| (texture_2d(UNFILTERED), texture.into_binding()));
    let (layout, group) = fog.passes.group(label, ShaderStages::FRAGMENT, read.into());
    let blur = PassShader {
        label,
        path,
        layouts: vec![layout],
        ..default()
    };
    fog.passes.draw(
        &blur,
        &[(&group, &[])],
        &[&colors, &details].map(overwritten),
        None,
    )?;
    Some([colors, depths, details])
}

fn composite(
    view: &FoggedViewItem,
    [colors, depths, details]: [TextureView; 3],
    (is_layer, is_over_fog): (bool, bool),
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<()> {
    let (_, nearest) = fog.passes.samplers();
    let [sky, clamping] = inputs.sky(view.buffers);
    let own = vec![
        surroundings_input(view.buffers),
        sky,
        clamping,
        view.depth_input(),
        (11, texture_2d(FILTERED), colors.into_binding()),
        (12, texture_2d(UNFILTERED), depths.into_binding()),
        (
            14,
            sampler(SamplerBindingType::NonFiltering),
            nearest.into_binding(),
        ),
        masks_input(view.buffers)?,
        (13, texture_2d(FILTERED), details.into_binding()),
    ];
    let mut pass = fog.pass(shader!("composite"), view, Reads::Everything, own)?;
    pass.shader.triangles = (*view.msaa != Msaa::Off).then_some(2);
    (pass.shader.defs).extend(is_layer.then(|| "LAYER".into()));
    (pass.shader.defs).extend(is_over_fog.then(|| "OVER_FOG".into()));
    let target = PassTarget {
        attachment: view.target.get_color_attachment(),
        state: ColorTargetState {
            blend: Some(if is_layer {
                BlendState::PREMULTIPLIED_ALPHA_BLENDING
            } else {
                FOG_BLEND
            }),
            ..view.target.main_texture_format().into()
        },
    };
    pass.draw(&mut fog.passes, &[target], Some(view.main_pass.viewport()))
}

fn draw_debug_view(view: ViewQuery<(FoggedView, &Extracted<FogDebugView>)>, mut fog: FogPasses) {
    let (view, mode) = view.into_inner();
    let Some(mut pass) = fog.pass(
        shader!("debug"),
        &view,
        Reads::BevysView,
        masks_input(view.buffers)
            .into_iter()
            .chain([view.depth_input()])
            .collect(),
    ) else {
        return;
    };
    (pass.shader.defs).push(ShaderDefVal::UInt("MODE".into(), mode.0 as u32));
    let target = PassTarget {
        attachment: view.target.get_unsampled_color_attachment(),
        state: view.target.main_texture_format().into(),
    };
    pass.draw(
        &mut fog.passes,
        &[target],
        Some(viewport(view.main_pass.view)),
    );
}
