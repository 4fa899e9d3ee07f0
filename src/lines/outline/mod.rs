//! Seeds and draws the lines round single models.

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        texture::TextureCache,
    },
};

use super::{
    Outlined, THIN_REACH,
    field::{Field, FieldShader, FieldView, Kind, Reach},
    ids::Labels,
};
use crate::common::{
    fullscreen::{PassShader, PassTarget, Passes, cleared, screen_texture},
    screen::viewport,
};

const OVERLAY_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

#[derive(Clone, Copy)]
pub(super) enum Stage<'a> {
    Scene,
    BlendedFill,
    Overlay(&'a TextureView),
}

pub(super) fn seed(field: &mut Field, passes: &mut Passes, view: &FieldView, labels: &Labels) {
    let mut reach = Reach::default();
    for style in &labels.outline_kinds {
        let pixels = style.reach() * view.scale_factor();
        reach.include(pixels);
        // A kind stands for styles that are up to a quarter of a pixel narrower, and so may be thin.
        if pixels - 0.25 * view.scale_factor() <= THIN_REACH {
            reach.include(pixels.min(THIN_REACH));
        }
        reach.has_glow |= style.glow > 0.0;
        reach.has_fill |= style.has_fill();
    }
    let area = (view.lines.areas.outlined).pixels(reach.furthest(), view.main_pass);
    let area = area.filter(|_| view.lines.kinds.has_outlines);
    field.seed(passes, view, Kind::Outlines, area, reach, vec![Vec::new()]);
}

pub(super) fn draw(
    field: &Field,
    passes: &mut Passes,
    view: &FieldView,
    labels: &Labels,
    stage: Stage,
) {
    let (overlay, is_blended_fill) = match stage {
        Stage::Overlay(target) => (Some(target), false),
        _ => (None, matches!(stage, Stage::BlendedFill)),
    };
    let mut styles =
        (labels.outline_kinds.iter()).filter(|style| style.exact_color == overlay.is_some());
    let has_fill = styles.clone().any(Outlined::has_fill);
    if styles.next().is_none() || (is_blended_fill && view.ids.translucent.is_none()) {
        return;
    }
    let shader = FieldShader::new(
        "outlines",
        "embedded://bevy_shadecraft/lines/outline/draw.wgsl",
    )
    .with_def(is_blended_fill.then_some("BLENDED_FILL"));
    let draw = |passes: &mut Passes| field.draw(passes, view, shader, overlay);
    match is_blended_fill && !has_fill {
        // An edit of the fill's colour is not to wait for a pipeline.
        true => _ = passes.rehearse(draw),
        false => draw(passes),
    }
}

/// Blends a jittered overlay with that of the last frame, onto the target and into the next history.
pub(super) fn draw_steadied(
    field: &Field,
    passes: &mut Passes,
    view: &FieldView,
    labels: &Labels,
    history: &mut Option<[TextureView; 2]>,
    textures: &mut TextureCache,
) {
    let (target, device) = (view.target, passes.context.render_device().clone());
    let size = target.main_texture().size();
    let descriptor = screen_texture(
        "outline_overlay",
        uvec2(size.width, size.height),
        OVERLAY_FORMAT,
        TextureUsages::RENDER_ATTACHMENT,
    );
    let kept = (history.take()).filter(|[last, _]| last.texture().size() == size);
    let [last, next] = kept.unwrap_or_else(|| {
        [(); 2].map(|()| device.create_texture(&descriptor).create_view(&default()))
    });
    let layer = textures.get(&device, descriptor).default_view;
    passes.load_and_store(cleared(&layer));
    draw(field, passes, view, labels, Stage::Overlay(&layer));

    let texture = texture_2d(TextureSampleType::Float { filterable: false });
    let inputs = [&layer, &last].map(|input| (texture, input.into_binding()));
    let (layout, group) = passes.group("outline_steady", ShaderStages::FRAGMENT, inputs.into());
    let targets = [
        PassTarget {
            attachment: target.get_unsampled_color_attachment(),
            state: ColorTargetState {
                blend: Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                ..target.main_texture_format().into()
            },
        },
        PassTarget {
            attachment: cleared(&next),
            state: OVERLAY_FORMAT.into(),
        },
    ];
    let shader = PassShader {
        label: "outline_steady",
        path: "embedded://bevy_shadecraft/lines/outline/steady.wgsl",
        layouts: vec![layout],
        ..default()
    };
    let area = viewport(view.main_pass.view);
    passes.draw(&shader, &[(&group, &[])], &targets, Some(area));
    *history = Some([next, last]);
}
