//! The passes that light the fog: in front of what is opaque, and in a volume for what is blended.

use bevy::{
    prelude::*,
    render::render_resource::{binding_types::*, *},
};

use super::setup::{
    FogPass, FogPasses, FoggedViewItem, Input, Inputs, Reads, UNFILTERED, Variant, overwritten,
    shader, written_volume,
};
use crate::{
    common::fullscreen::{PassShader, cleared},
    fog::view::SLICE_GRID,
};

const COLOR_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
const DEPTHS_FORMAT: TextureFormat = TextureFormat::Rg32Float;
const DETAILS_FORMAT: TextureFormat = TextureFormat::Rg16Float;

/// Draws daylight into the `targets`, and adds lamps and beams to those that hold colours.
fn scatter(
    pass: &FogPass,
    targets: &[&TextureView],
    view: &FoggedViewItem,
    fog: &mut FogPasses,
) -> Option<()> {
    let add = BlendComponent {
        dst_factor: BlendFactor::One,
        ..BlendComponent::REPLACE
    };
    let added = |format| match format {
        COLOR_FORMAT => ColorTargetState {
            format,
            blend: Some(BlendState {
                color: add,
                alpha: add,
            }),
            write_mask: ColorWrites::COLOR,
        },
        _ => ColorTargetState {
            write_mask: ColorWrites::empty(),
            ..format.into()
        },
    };
    let formats = || targets.iter().map(|target| target.texture().format());
    let frame = &view.buffers.frame;
    let mut variants = vec![
        Variant {
            defs: &[],
            targets: formats().map(Into::into).collect(),
            is_drawn: true,
        },
        Variant {
            defs: &["ADDED", "LAMPS"],
            targets: formats().map(added).collect(),
            is_drawn: frame.has_lamps,
        },
    ];
    if fog.has_projectors(view) {
        variants.push(Variant {
            defs: &["ADDED", "BEAMS"],
            targets: formats().map(added).collect(),
            is_drawn: frame.has_beams,
        });
    }
    let attachments = Vec::from_iter(targets.iter().map(|target| cleared(target)));
    pass.draw_variants(&mut fog.passes, &variants, &attachments, None)
}

/// Returns the textures of `composite.wgsl`, with a texel for each block of 2 by 2 pixels.
pub(super) fn light_blocks(
    view: &FoggedViewItem,
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<[TextureView; 3]> {
    let size = (view.main_pass.size() + 1) / 2;
    let [exact, sampled, colors] = ["fog_exact", "fog_sampled", "fog_colors"]
        .map(|label| fog.texture(label, size, COLOR_FORMAT));
    let depths = fog.texture("fog_depths", size, DEPTHS_FORMAT);
    let details = fog.texture("fog_details", size, DETAILS_FORMAT);
    let pass = fog.pass(
        shader!("scatter"),
        view,
        Reads::Everything,
        inputs.with(view, [])?,
    )?;
    scatter(&pass, &[&sampled, &exact, &depths], view, fog)?;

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

/// Lights each cell by itself, and then adds up the cells of each column. While nothing blended is in sight, it
/// only compiles the pipelines for that.
pub(super) fn fill_color_volume(
    view: &FoggedViewItem,
    fog: &mut FogPasses,
    inputs: &Inputs,
) -> Option<()> {
    fn read(binding: u32, texture: &TextureView) -> Input<'_> {
        (binding, texture_2d(UNFILTERED), texture.into_binding())
    }
    let (volume, columns) = written_volume(14, &view.buffers.color_volume, &inputs.shared);
    let size = columns.unwrap_or(UVec2::ONE);
    let lengths = fog.texture("fog_column_lengths", size, TextureFormat::R32Float);
    let lights = fog.texture("fog_cell_lights", size * SLICE_GRID, COLOR_FORMAT);
    let details = fog.texture("fog_cell_details", size * SLICE_GRID, DETAILS_FORMAT);

    let measure = fog.pass(
        shader!("column_lengths"),
        view,
        Reads::Settings,
        vec![view.depth_input()],
    )?;
    let mut light = fog.pass(
        shader!("scatter"),
        view,
        Reads::Everything,
        inputs.with(view, [read(11, &lengths)])?,
    )?;
    light.shader.label = "fog_cells";
    light.shader.defs.push("CELLS".into());
    let cells = [
        read(11, &lengths),
        read(12, &lights),
        read(13, &details),
        volume,
    ];
    let add_up = fog.pass(
        shader!("color_volume"),
        view,
        Reads::Everything,
        inputs.with(view, cells)?,
    )?;

    fog.rehearse_unless(columns.is_some(), |fog| {
        measure.draw(&mut fog.passes, &[overwritten(&lengths)], None);
        scatter(&light, &[&lights, &details], view, fog);
        fog.fill(&add_up, size);
    });
    Some(())
}
