//! What the passes of a field read from their view.

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        view::ViewTarget,
    },
};

use super::{Input, Reach, air::AirItem};
use crate::{
    common::{fullscreen::sampled_floats, screen::MainPassItem, view_fog::ViewFog},
    lines::{
        ids::{Table, ViewIds},
        view_lines::ViewLines,
    },
};

pub(in crate::lines) struct FieldView<'a, 's> {
    pub main_pass: MainPassItem<'a, 's>,
    pub target: &'a ViewTarget,
    pub depth: &'a TextureView,
    pub motion: Option<&'a TextureView>,
    pub ids: &'a ViewIds,
    pub lines: &'a ViewLines,
    pub table: Table,
    pub fog: Option<&'a ViewFog>,
    pub air: Option<AirItem<'a, 's>>,
    pub has_late_meshes: bool,
    /// Bevy's uniforms, and the offset of this view's.
    pub distance_fog: Option<(Buffer, u32)>,
}

/// `Field` in `view.wgsl`, which explains the fields.
#[derive(ShaderType)]
pub(super) struct FieldUniform {
    view_from_clip: Mat4,
    world_from_view: Mat4,
    viewport: IVec4,
    area: IVec4,
    target_size: Vec2,
    upscale: Vec2,
    pixel_size: Vec2,
    x_ray_origin: IVec2,
    scene_origin: IVec2,
    scene_size: IVec2,
    thin_reach: i32,
    wide_reach: i32,
    scale_factor: f32,
    has_glow: u32,
    has_fill: u32,
    has_motion: u32,
    has_translucent: u32,
    has_x_ray: u32,
    has_late_meshes: u32,
    has_only_outlines: u32,
}

impl FieldView<'_, '_> {
    /// Pixels of the main pass for each logical one.
    pub fn scale_factor(&self) -> f32 {
        self.lines.scale_factor / self.main_pass.upscale().y
    }

    /// Returns how many samples the ids have.
    pub(super) fn samples(&self) -> u32 {
        self.ids.scene.labels.texture().sample_count()
    }

    /// Returns the scene's depth, as shaders can read it.
    pub fn readable_depth(&self) -> &TextureView {
        let own = self.ids.scene.depth.as_ref();
        own.filter(|_| self.lines.kinds.is_plain)
            .unwrap_or(self.depth)
    }

    /// Binds a texture that has the samples of the ids, or a stand-in for one that shaders do not read.
    pub fn texture<'a>(&'a self, texture: Option<&'a TextureView>) -> Input<'a> {
        let texture = texture.unwrap_or(&self.ids.scene.labels);
        (sampled_floats(self.samples()), texture.into_binding())
    }

    /// Binds a buffer of the [`Table`].
    pub fn table_input<'a>(&self, buffer: &'a Buffer) -> Input<'a> {
        let kind = match self.lines.kinds.is_plain {
            true => uniform_buffer_sized(false, None),
            false => storage_buffer_read_only_sized(false, None),
        };
        (kind, buffer.as_entire_binding())
    }

    pub(super) fn uniform(&self, area: URect, reach: Reach) -> FieldUniform {
        let (camera, size) = (self.main_pass.view, self.main_pass.size());
        let clip_from_view = camera.clip_from_view;
        let pixel = 2.0 / (clip_from_view.row(1).xy().length() * size.y as f32);
        let (target, x_ray) = (self.depth.texture(), self.ids.x_ray.as_ref());
        let (labels, kinds) = (self.ids.scene.labels.texture(), self.lines.kinds);
        FieldUniform {
            view_from_clip: clip_from_view.inverse(),
            world_from_view: camera.world_from_view.to_matrix(),
            viewport: UVec4::from((camera.viewport.xy(), size)).as_ivec4(),
            area: UVec4::from((area.min, area.max)).as_ivec4(),
            target_size: uvec2(target.width(), target.height()).as_vec2(),
            upscale: self.main_pass.upscale(),
            pixel_size: pixel * vec2(clip_from_view.w_axis.w, -clip_from_view.z_axis.w),
            x_ray_origin: x_ray.map_or(IVec2::ZERO, |layer| layer.origin),
            scene_origin: self.ids.scene.origin,
            scene_size: uvec2(labels.width(), labels.height()).as_ivec2(),
            thin_reach: reach.thin.ceil() as i32,
            wide_reach: reach.wide.ceil() as i32,
            scale_factor: self.scale_factor(),
            has_glow: reach.has_glow.into(),
            has_fill: reach.has_fill.into(),
            has_motion: self.motion.is_some().into(),
            has_translucent: self.ids.translucent.is_some().into(),
            has_x_ray: x_ray.is_some().into(),
            has_late_meshes: self.has_late_meshes.into(),
            has_only_outlines: (self.table.are_all_outlines && !kinds.has_ink && !kinds.is_plain)
                .into(),
        }
    }
}
