//! The fog's nodes. Each pass has its shader beside this file.

mod scatter;
mod setup;
mod surroundings;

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
    FILTERED, FogPasses, FoggedView, FoggedViewItem, Inputs, Reads, UNFILTERED, masks_input,
    shader, surroundings_input, written_volume,
};
use super::{
    FogDebugView, FogNode,
    regions::HasRegions,
    view::{FogBuffers, Shared},
};
use crate::{
    bevy_internals::{
        order::{AfterTonemapping, BeforeGlass, BeforeLighting},
        shared_target::SharedTarget,
    },
    common::{checked::Extracted, fullscreen::PassTarget, screen::viewport},
};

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

/// What is behind the fog is multiplied by the share of each colour that it leaves.
const TINT_BLEND: BlendState = BlendState {
    color: BlendComponent {
        src_factor: BlendFactor::Zero,
        dst_factor: BlendFactor::Src,
        operation: BlendOperation::Add,
    },
    ..FOG_BLEND
};

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .configure_sets(Core3d, BeforeGlass::Draw.in_set(FogNode))
        .add_systems(
            Core3d,
            (
                draw_shade.in_set(BeforeLighting),
                draw_fog.in_set(FogNode).in_set(BeforeGlass::Air),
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
        fog.rehearse_unless(map.has_shade(), |fog| {
            fog.fill(&pass, map.size.max(UVec2::ONE))
        });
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
    surroundings::sum_up_sky(&view, atmosphere, &mut fog, &inputs);
    surroundings::filter_suns(&view, &mut fog);
    fill_density_volume(&view, &mut fog, &inputs);
    scatter::fill_color_volume(&view, &mut fog, &inputs);
    let Some(blocks) = scatter::light_blocks(&view, &mut fog, &inputs) else {
        return;
    };
    let is_layer = sharing.is_some_and(SharedTarget::is_layer);
    let beneath = sharing.map_or(&[][..], SharedTarget::drawn_over);
    let is_over_fog = fogged.iter_many(beneath).count() > 0 && !has_skybox;
    composite(&view, blocks, (is_layer, is_over_fog), &mut fog, &inputs);
}

fn fill_density_volume(view: &FoggedViewItem, fog: &mut FogPasses, inputs: &Inputs) -> Option<()> {
    let (written, columns) = written_volume(11, &view.buffers.density_volume, &inputs.shared);
    let pass = fog.pass(
        shader!("density_volume"),
        view,
        Reads::Shade,
        inputs.with(view, [written])?,
    )?;
    fog.rehearse_unless(columns.is_some(), |fog| {
        fog.fill(&pass, columns.unwrap_or(UVec2::ONE))
    });
    Some(())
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
    let is_colored = view.buffers.frame.uniform.medium.is_colored();
    let blend = if is_layer {
        BlendState::PREMULTIPLIED_ALPHA_BLENDING
    } else {
        FOG_BLEND
    };
    let mut tint = pass.shader.clone();
    tint.defs.push("TINT".into());
    let (bindings, area) = (pass.bindings(), view.main_pass.viewport());
    fog.rehearse_unless(is_colored, |fog| {
        (fog.passes).draw_in_scene(&tint, &bindings, (view.target, TINT_BLEND), area);
    });
    (fog.passes).draw_in_scene(&pass.shader, &bindings, (view.target, blend), area)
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
