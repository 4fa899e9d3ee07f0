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
    view_lines::{INK, OUTLINES, ViewLines},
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
        let prepass = view.prepass.filter(|_| !view.lines.kinds.is_plain);
        FieldView {
            main_pass: view.main_pass,
            target: view.target,
            depth: view.depth.view(),
            motion: prepass.and_then(|all| all.motion_vectors_view()),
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
    mut textures: ResMut<TextureCache>,
) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    let Ok(fields) = lines.fields.get_mut(item.entity) else {
        return;
    };
    let (fields, passes, labels) = (fields.into_inner(), &mut lines.passes, &*lines.labels);
    let has_ink = passes.has_started(INK, |passes| {
        ink::draw(&mut fields.ink, passes, &view, labels);
        write_depth(&fields.ink, passes, &view, &item, true);
        fields.ink.is_seeded() && item.ids.is_complete
    });
    let has_outlines = passes.has_started(OUTLINES, |passes| {
        if !item.lines.kinds.is_plain {
            item.ids.copy_depth(passes, item.main_pass, view.depth);
        }
        outline::seed(&mut fields.outlines, passes, &view, labels);
        for stage in [Stage::Scene, Stage::BlendedFill] {
            outline::draw(&fields.outlines, passes, &view, labels, stage);
        }
        write_depth(&fields.outlines, passes, &view, &item, true);
        fields.overlay(passes, &view, labels, item.is_jittered, &mut textures);
        fields.outlines.is_seeded() && item.ids.is_complete
    });
    match has_ink {
        true => ink::draw(&mut fields.ink, passes, &view, labels),
        false => fields.ink.clear(),
    }
    match has_outlines {
        true => outline::seed(&mut fields.outlines, passes, &view, labels),
        false => fields.outlines.clear(),
    }
    outline::draw(&fields.outlines, passes, &view, labels, Stage::Scene);
}

/// Lines join the depth last, as their seeds and colours are found from it.
pub(super) fn write_depths(
    view: ViewQuery<LinedView>,
    mut lines: Lines,
    blended: Res<ViewSortedRenderPhases<Transparent3d>>,
    transmissive: Res<ViewSortedRenderPhases<Transmissive3d>>,
) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    let Ok(fields) = lines.fields.get(item.entity) else {
        return;
    };
    let name = &item.main_pass.view.retained_view_entity;
    let is_depth_used = item.lines.is_depth_read
        || (blended.get(name)).is_some_and(|phase| !phase.items.is_empty())
        || (transmissive.get(name)).is_some_and(|phase| !phase.items.is_empty());
    write_depth(&fields.ink, &mut lines.passes, &view, &item, is_depth_used);
    if (lines.labels.outline_kinds.iter()).any(|style| !style.exact_color) {
        write_depth(
            &fields.outlines,
            &mut lines.passes,
            &view,
            &item,
            is_depth_used,
        );
    }
}

/// TAA reads the prepass's depth, and motion blur the view's.
fn write_depth(
    field: &Field,
    passes: &mut Passes,
    view: &FieldView,
    item: &LinedViewItem,
    is_depth_used: bool,
) {
    let prepass_depth = item.prepass.and_then(|all| all.depth_view());
    let motion = view.motion.filter(|_| prepass_depth.is_none());
    let write = |passes: &mut Passes| field.write_depth(passes, view, view.depth, motion);
    match is_depth_used || motion.is_some() {
        true => write(passes),
        // A blended mesh may come into view in any frame.
        false => _ = passes.rehearse(write),
    }
    if let (Some(depth), Some(motion)) = (prepass_depth, view.motion) {
        field.write_depth(passes, view, depth, Some(motion));
    }
}

/// A blended model would cover a fill that was drawn before it.
pub(super) fn fill_blended(view: ViewQuery<LinedView>, mut lines: Lines) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    if let Ok(fields) = lines.fields.get(item.entity) {
        let passes = &mut lines.passes;
        outline::draw(
            &fields.outlines,
            passes,
            &view,
            &lines.labels,
            Stage::BlendedFill,
        );
        passes.finish_scene_draws(view.target);
    }
}

pub(super) fn draw_overlay(
    view: ViewQuery<LinedView>,
    mut lines: Lines,
    mut textures: ResMut<TextureCache>,
) {
    let item = view.into_inner();
    let view = lines.field_view(&item);
    if let Ok(mut fields) = lines.fields.get_mut(item.entity) {
        fields.overlay(
            &mut lines.passes,
            &view,
            &lines.labels,
            item.is_jittered,
            &mut textures,
        );
    }
}

impl LineFields {
    fn overlay(
        &mut self,
        passes: &mut Passes,
        view: &FieldView,
        labels: &Labels,
        is_jittered: bool,
        textures: &mut TextureCache,
    ) {
        let has_overlay = (labels.outline_kinds.iter()).any(|style| style.exact_color);
        if is_jittered && has_overlay && self.outlines.is_seeded() {
            outline::draw_steadied(
                &self.outlines,
                passes,
                view,
                labels,
                &mut self.history,
                textures,
            );
        } else {
            self.history = None;
            let stage = Stage::Overlay(view.target.main_texture_view());
            outline::draw(&self.outlines, passes, view, labels, stage);
        }
    }
}
