//! Seeds and draws the ink on silhouettes and creases.

use bevy::{prelude::*, render::render_resource::*};

use super::{
    InkLines,
    field::{Field, FieldShader, FieldView, Input, Kind, Reach},
    ids::{Labels, LayerTextures, ViewIds},
    premultiplied,
};
use crate::common::{
    fullscreen::{Passes, sampled_floats},
    packer::Packed,
};

/// `Ink` in `ink.wgsl`.
#[derive(ShaderType)]
struct InkUniform {
    colors: [Vec4; 3],
    widths: Vec3,
    crease_angle: f32,
    proportions: Vec3,
    color_threshold: f32,
    thinning_distance: f32,
    wobble: f32,
    has_contacts: u32,
    only_inked: u32,
    inks_foreign: u32,
    has_inked: u32,
    layer: u32,
}

pub(super) fn draw(field: &mut Field, passes: &mut Passes, view: &FieldView, labels: &Labels) {
    let Some(ink) = &view.lines.ink else {
        *field = default();
        return;
    };
    // The layers are in the order of the constants in `ink.wgsl`.
    let ViewIds {
        hidden,
        scene,
        translucent,
        ..
    } = view.ids;
    let layers = [
        hidden[1].as_ref(),
        hidden[0].as_ref(),
        Some(scene),
        translucent.as_ref(),
    ];
    let layers = Vec::from_iter((0..).zip(layers).filter_map(|(number, layer)| {
        let uniform = InkUniform::new(ink, labels, view.scale_factor(), number);
        Some((layer?, passes.uniform(&uniform)))
    }));
    let inputs = layers
        .iter()
        .map(|(layer, ink)| layer_inputs(view, layer, ink));
    let reach = reach(ink, labels, view.scale_factor());
    let area = (view.lines.areas.inked).pixels(reach.furthest(), view.main_pass);
    field.seed(passes, view, Kind::Ink, area, reach, inputs.collect());

    let shader = FieldShader {
        bindings: vec![
            layers[0].1.binding(),
            view.table_input(&view.table.ink_colors),
        ],
        ..FieldShader::new("ink", "embedded://bevy_shadecraft/lines/ink/draw.wgsl")
    };
    field.draw(passes, view, shader, None);
}

fn layer_inputs<'a>(
    view: &'a FieldView,
    layer: &'a LayerTextures,
    ink: &'a Packed,
) -> Vec<Input<'a>> {
    vec![
        ink.binding(),
        view.texture(Some(layer.depth.as_ref().unwrap_or(view.depth))),
        view.texture(Some(&layer.labels)),
        view.texture(layer.surfaces.as_ref()),
        (
            sampled_floats(1),
            view.target.main_texture_view().into_binding(),
        ),
    ]
}

/// Returns what `full_reach` in `seed.wgsl` gives at most, over every style and kind of line.
fn reach(ink: &InkLines, labels: &Labels, scale_factor: f32) -> Reach {
    let mut reach = Reach::default();
    for &(own, is_shade) in [(None, false)].iter().chain(&labels.ink_kinds) {
        let widths = own.map_or(ink.widths(), |width| width * ink.proportions());
        for width in widths.to_array() {
            let side = if is_shade { width } else { 0.5 * width };
            reach.include((side + ink.wobble) * scale_factor + 0.75);
        }
    }
    reach
}

impl InkLines {
    fn widths(&self) -> Vec3 {
        [self.silhouettes, self.creases, self.color_edges]
            .map(|line| line.width)
            .into()
    }

    /// Each kind's width as a share of the silhouettes' width, up to 2.
    fn proportions(&self) -> Vec3 {
        let shares = self.widths() / self.silhouettes.width.max(1e-3);
        shares.min(Vec3::splat(2.0)).with_x(1.0)
    }
}

impl InkUniform {
    fn new(ink: &InkLines, labels: &Labels, scale_factor: f32, layer: u32) -> Self {
        let lines = [ink.silhouettes, ink.creases, ink.color_edges];
        Self {
            colors: lines.map(|line| premultiplied(line.color)),
            widths: ink.widths() * scale_factor,
            crease_angle: ink.crease_angle.to_radians(),
            proportions: ink.proportions() * scale_factor,
            color_threshold: ink.color_threshold,
            thinning_distance: ink.thinning_distance.min(1e30),
            wobble: ink.wobble * scale_factor,
            has_contacts: ink.contacts.into(),
            only_inked: ink.only_inked.into(),
            inks_foreign: ink.foreign_surfaces.into(),
            has_inked: (!labels.ink_kinds.is_empty()).into(),
            layer,
        }
    }
}
