//! Puts a view's ink and outlines in their order.

use bevy::{
    core_pipeline::{core_3d::Transparent3d, prepass::ViewPrepassTextures},
    ecs::{query::QueryData, system::SystemParam},
    pbr::{FogMeta, Transmissive3d, ViewFogUniformOffset},
    prelude::*,
    render::{
        camera::TemporalJitter,
        render_phase::ViewSortedRenderPhases,
        render_resource::TextureView,
        renderer::ViewQuery,
        texture::TextureCache,
        view::{ViewDepthTexture, ViewTarget},
    },
};

use super::{
    field::{Air, Field, FieldView},
    ids::{Labels, ViewIds},
    ink,
    outline::{self, Stage},
    views::ViewLines,
};
use crate::{
    bevy_internals::redraw::late::Exempt,
    common::{fullscreen::Passes, per_device, screen::MainPass, view_fog::ViewFog},
};

#[derive(Component, Default)]
pub(super) struct LineFields {
    ink: Field,
    outlines: Field,
    /// Under TAA, the overlay of the last frame and of this one.
    history: Option<[TextureView; 2]>,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins(per_device::<LineFields>);
}

#[derive(QueryData)]
pub(super) struct LinedView {
    entity: Entity,
    lines: &'static ViewLines,
    ids: &'static ViewIds,
    main_pass: MainPass,
    target: &'static ViewTarget,
    depth: &'static ViewDepthTexture,
    prepass: Option<&'static ViewPrepassTextures>,
    fog: Option<&'static ViewFog>,
    air: Option<Air>,
    distance_fog: Option<&'static ViewFogUniformOffset>,
    has_distance_fog: Has<DistanceFog>,
    is_jittered: Has<TemporalJitter>,
}

#[derive(SystemParam)]
pub(super) struct Lines<'w, 's> {
    fields: Query<'w, 's, &'static mut LineFields>,
    labels: ResMut<'w, Labels>,
    distance_fogs: Res<'w, FogMeta>,
    late: Option<Res<'w, Exempt>>,
    passes: Passes<'w, 's>,
}

impl Lines<'_, '_> {
    fn field_view<'a, 's>(&mut self, view: &LinedViewItem<'a, 's>) -> FieldView<'a, 's> {
        let device = self.passes.context.render_device();
        let offset = view.distance_fog.filter(|_| view.has_distance_fog);
        let motion = view.prepass.and_then(|all| all.motion_vectors_view());
        FieldView {
            main_pass: view.main_pass,
            target: view.target,
            depth: view.depth.view(),
            motion,
            ids: view.ids,
            lines: view.lines,
            table: self.labels.table(device).clone(),
            fog: view.fog,
            air: view.air.filter(|air| air.surrounds(view.main_pass.view)),
            has_late_meshes: view.fog.is_some()
                && self.late.as_ref().is_some_and(|late| !late.is_empty()),
            distance_fog: (self.distance_fogs.gpu_fogs.buffer().cloned())
                .zip(offset.map(|offset| offset.offset)),
        }
    }
}

pub(super) fn draw_in_scene(
    view: ViewQuery<LinedView>,
    mut lines: Lines,
    blended: Res<ViewSortedRenderPhases<Transparent3d>>,
    transmissive: Res<ViewSortedRenderPhases<Transmissive3d>>,
) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    let Ok(fields) = lines.fields.get_mut(item.entity) else {
        return;
    };
    let (fields, passes, labels) = (fields.into_inner(), &mut lines.passes, &*lines.labels);
    ink::draw(&mut fields.ink, passes, &view, labels);
    outline::seed(&mut fields.outlines, passes, &view, labels);
    let target = || item.target.get_color_attachment();
    outline::draw(
        &fields.outlines,
        passes,
        &view,
        labels,
        Stage::Scene,
        target,
    );

    // Lines join the depth only now, as their seeds and colours are found from it.
    let name = &item.main_pass.view.retained_view_entity;
    let is_depth_used = item.lines.is_depth_read
        || (blended.get(name)).is_some_and(|phase| !phase.items.is_empty())
        || (transmissive.get(name)).is_some_and(|phase| !phase.items.is_empty());
    let prepass_depth = item.prepass.and_then(|all| all.depth_view());
    let has_outlines = (labels.outline_kinds.iter()).any(|style| !style.exact_color);
    for field in [Some(&fields.ink), has_outlines.then_some(&fields.outlines)] {
        let Some(field) = field else { continue };
        // TAA reads the prepass's depth, and motion blur the view's.
        let motion = view.motion.filter(|_| prepass_depth.is_none());
        field.write_depth(
            passes,
            &view,
            view.depth,
            motion,
            is_depth_used || motion.is_some(),
        );
        if let (Some(depth), Some(motion)) = (prepass_depth, view.motion) {
            field.write_depth(passes, &view, depth, Some(motion), true);
        }
    }
}

/// A blended model would cover a fill that was drawn before it.
pub(super) fn fill_blended(view: ViewQuery<LinedView>, mut lines: Lines) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    if let (Ok(fields), Some(_)) = (lines.fields.get(item.entity), &item.ids.sheer) {
        let (passes, target) = (&mut lines.passes, || item.target.get_color_attachment());
        let stage = Stage::BlendedFill;
        outline::draw(
            &fields.outlines,
            passes,
            &view,
            &lines.labels,
            stage,
            target,
        );
    }
}

pub(super) fn draw_overlay(
    view: ViewQuery<LinedView>,
    mut lines: Lines,
    mut textures: ResMut<TextureCache>,
) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    let Ok(fields) = lines.fields.get_mut(item.entity) else {
        return;
    };
    let (fields, passes, labels) = (fields.into_inner(), &mut lines.passes, &*lines.labels);
    let has_overlay = (labels.outline_kinds.iter()).any(|style| style.exact_color);
    if item.is_jittered && has_overlay && item.lines.kinds.has_outlines {
        let (field, history) = (&fields.outlines, &mut fields.history);
        outline::draw_steadied(field, passes, &view, labels, history, &mut textures);
    } else {
        fields.history = None;
        let target = || item.target.get_unsampled_color_attachment();
        outline::draw(
            &fields.outlines,
            passes,
            &view,
            labels,
            Stage::Overlay,
            target,
        );
    }
}
