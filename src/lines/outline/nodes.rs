//! Seeds and draws a view's outlines.

use bevy::{
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::TemporalJitter,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, ViewQuery},
        texture::TextureCache,
        view::{ViewDepthTexture, ViewTarget},
    },
};

use super::{Outlined, area::OutlinedArea};
use crate::{
    common::{
        camera::expose_depth,
        fullscreen::{PassShader, PassTarget, Passes, cleared, screen_texture},
        per_device,
        screen::{MainPass, viewport},
        usage::AddEffectSystems,
        view_fog::ViewFog,
    },
    lines::{
        field::{Field, FieldShader, FieldView, Reach},
        ids::{Labels, ViewIds},
    },
};

const OVERLAY_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

#[derive(Clone, Copy, PartialEq)]
enum Parts {
    Hidden,
    Visible,
}

#[derive(Component, Default)]
pub(in crate::lines) struct OutlineFields {
    /// For [`Parts`], in its order.
    fields: [Option<Field>; 2],
    /// Under TAA, the overlay of the last frame and of this one.
    history: Option<[TextureView; 2]>,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins(per_device::<OutlineFields>)
        .sub_app_mut(RenderApp)
        .add_effect_systems(
            Render,
            (
                expose_depth::<OutlinedArea>.in_set(RenderSystems::PrepareAssets),
                maintain_fields.in_set(RenderSystems::PrepareBindGroups),
            ),
        );
}

fn maintain_fields(
    mut commands: Commands,
    mut views: Query<
        (Entity, MainPass, Option<&mut OutlineFields>),
        (With<OutlinedArea>, With<ViewIds>),
    >,
    unneeded: Query<
        Entity,
        (
            With<OutlineFields>,
            Or<(Without<OutlinedArea>, Without<ViewIds>)>,
        ),
    >,
    labels: Res<Labels>,
    device: Res<RenderDevice>,
) {
    for (entity, main_pass, fields) in &mut views {
        let maintain = |fields: &mut OutlineFields| {
            Field::maintain(
                &mut fields.fields[Parts::Hidden as usize],
                labels.has_x_ray(),
                main_pass.size(),
                &device,
            );
            Field::maintain(
                &mut fields.fields[Parts::Visible as usize],
                true,
                main_pass.size(),
                &device,
            );
        };
        match fields {
            Some(mut fields) => maintain(&mut fields),
            None => {
                let mut fields = default();
                maintain(&mut fields);
                commands.entity(entity).insert(fields);
            }
        }
    }
    for entity in &unneeded {
        commands.entity(entity).remove::<OutlineFields>();
    }
}

impl Parts {
    fn styles(self, labels: &Labels) -> impl Iterator<Item = &Outlined> + Clone {
        labels
            .kinds
            .iter()
            .filter(move |style| self == Self::Visible || style.hidden_color.is_some())
    }

    fn shader<'a>(
        self,
        label: &'static str,
        path: &'static str,
        styles: &'a Buffer,
        ids: &'a ViewIds,
    ) -> FieldShader<'a> {
        let read = |buffer: &'a Buffer| {
            (
                storage_buffer_read_only_sized(false, None),
                buffer.as_entire_binding(),
            )
        };
        let defs = (self == Self::Hidden).then(|| "HIDDEN".into());
        FieldShader {
            label,
            path,
            defs: defs.into_iter().collect(),
            bindings: vec![read(styles), read(&ids.x_ray_cover)],
        }
    }

    /// `None` if no style is drawn at this stage.
    fn drawing<'a>(
        self,
        is_overlay: bool,
        labels: &Labels,
        styles: &'a Buffer,
        ids: &'a ViewIds,
    ) -> Option<FieldShader<'a>> {
        let mut drawn = self
            .styles(labels)
            .filter(|style| style.exact_color == is_overlay)
            .peekable();
        drawn.peek()?;
        let mut shader = self.shader(
            "outlines",
            "embedded://bevy_shadecraft/lines/outline/draw.wgsl",
            styles,
            ids,
        );
        shader
            .defs
            .extend(drawn.any(Outlined::has_fill).then(|| "HAS_FILL".into()));
        Some(shader)
    }
}

type OutlinedView = (
    Entity,
    (
        MainPass,
        &'static ViewDepthTexture,
        &'static Msaa,
        &'static ViewTarget,
    ),
    (&'static ViewIds, &'static OutlinedArea),
);

pub(in crate::lines) fn draw_in_scene(
    view: ViewQuery<(OutlinedView, Option<&ViewFog>)>,
    mut all_fields: Query<&mut OutlineFields>,
    mut labels: ResMut<Labels>,
    mut passes: Passes,
) {
    let ((entity, (main_pass, depth, &msaa, target), (ids, area)), fog) = view.into_inner();
    let Ok(mut fields) = all_fields.get_mut(entity) else {
        return;
    };
    let field_view = FieldView {
        main_pass,
        depth,
        msaa,
        ids: Some(ids),
        fog,
        scale_factor: area.scale_factor / main_pass.upscale().y,
        is_overlay: false,
    };
    let styles = labels.styles(passes.context.render_device()).clone();

    for (parts, field) in [Parts::Hidden, Parts::Visible]
        .into_iter()
        .zip(&mut fields.fields)
    {
        let mut reach = Reach::default();
        parts
            .styles(&labels)
            .for_each(|style| reach.include(style.reach() * field_view.scale_factor));
        let [min, max] = [area.pixels.min, area.pixels.max].map(|at| at / main_pass.upscale());
        let pixels = Rect { min, max }
            .inflate(reach.furthest() + 2.0)
            .intersect(Rect::from_corners(Vec2::ZERO, main_pass.size().as_vec2()));
        let pixels = pixels.as_urect();
        let Some(field) = field
            .as_mut()
            .filter(|_| !area.pixels.is_empty() && !pixels.is_empty())
        else {
            continue;
        };
        let seeding = parts.shader(
            "outline_seeds",
            "embedded://bevy_shadecraft/lines/outline/seed.wgsl",
            &styles,
            ids,
        );
        field.seed(&mut passes, field_view, seeding, pixels, reach);
        if let Some(shader) = parts.drawing(false, &labels, &styles, ids) {
            field.draw(
                &mut passes,
                field_view,
                shader,
                target.get_color_attachment(),
            );
        }
    }
}

pub(in crate::lines) fn draw_overlay(
    view: ViewQuery<(OutlinedView, Has<TemporalJitter>)>,
    mut all_fields: Query<&mut OutlineFields>,
    mut labels: ResMut<Labels>,
    mut passes: Passes,
    mut textures: ResMut<TextureCache>,
) {
    let ((entity, (main_pass, depth, &msaa, target), (ids, area)), is_jittered) = view.into_inner();
    let Ok(fields) = all_fields.get_mut(entity) else {
        return;
    };
    let OutlineFields { fields, history } = fields.into_inner();
    let has_overlay = labels.kinds.iter().any(|style| style.exact_color);
    let size = uvec2(
        target.main_texture().width(),
        target.main_texture().height(),
    );
    let kept = history
        .take()
        .filter(|[last, _]| uvec2(last.texture().width(), last.texture().height()) == size);
    if !has_overlay {
        return;
    }

    let device = passes.context.render_device().clone();
    let descriptor = screen_texture(
        "outline_overlay",
        size,
        OVERLAY_FORMAT,
        TextureUsages::RENDER_ATTACHMENT,
    );
    let layer = is_jittered.then(|| textures.get(&device, descriptor.clone()).default_view);
    if let Some(layer) = &layer {
        passes.load_and_store(cleared(layer));
    }
    let field_view = FieldView {
        main_pass,
        depth,
        msaa,
        ids: Some(ids),
        fog: None,
        scale_factor: area.scale_factor / main_pass.upscale().y,
        is_overlay: true,
    };
    let styles = labels.styles(&device).clone();
    for (parts, field) in [Parts::Hidden, Parts::Visible].into_iter().zip(fields) {
        if let (Some(field), Some(shader)) = (field, parts.drawing(true, &labels, &styles, ids)) {
            let on_layer = |layer| RenderPassColorAttachment {
                ops: Operations {
                    load: LoadOp::Load,
                    ..default()
                },
                ..cleared(layer)
            };
            let attachment = layer
                .as_ref()
                .map_or_else(|| target.get_unsampled_color_attachment(), on_layer);
            field.draw(&mut passes, field_view, shader, attachment);
        }
    }

    let Some(layer) = layer else { return };
    let [last, next] = kept.unwrap_or_else(|| {
        [(); 2].map(|()| device.create_texture(&descriptor).create_view(&default()))
    });
    steady(
        &mut passes,
        [&layer, &last, &next],
        target,
        viewport(main_pass.view),
    );
    *history = Some([next, last]);
}

/// Blends a jittered overlay with that of the last frame, onto the target and into the next history.
fn steady(
    passes: &mut Passes,
    [layer, last, next]: [&TextureView; 3],
    target: &ViewTarget,
    area: URect,
) {
    let inputs = [layer, last].map(|input| {
        (
            texture_2d(TextureSampleType::Float { filterable: false }),
            input.into_binding(),
        )
    });
    let (layout, bind_group) =
        passes.group("outline_steady", ShaderStages::FRAGMENT, inputs.into());
    let path = "embedded://bevy_shadecraft/lines/outline/steady.wgsl";
    let blended = ColorTargetState {
        blend: Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        ..target.main_texture_format().into()
    };
    let targets = [
        PassTarget {
            attachment: target.get_unsampled_color_attachment(),
            state: blended,
        },
        PassTarget {
            attachment: cleared(next),
            state: OVERLAY_FORMAT.into(),
        },
    ];
    let shader = PassShader {
        label: "outline_steady",
        path,
        layouts: vec![layout],
        ..default()
    };
    passes.draw(&shader, &[(&bind_group, &[])], &targets, Some(area));
}
