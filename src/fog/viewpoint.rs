//! What the fog's shaders know of the camera.

use bevy::{
    prelude::*,
    render::{camera::ExtractedCamera, render_resource::ShaderType},
};

use crate::common::screen::MainPassItem;

/// `Viewpoint` in `bindings.wgsl`, which describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Viewpoint {
    view_from_clip: Mat4,
    world_from_view: Mat4,
    viewport: Vec4,
    window: Vec4,
    depth_range: Vec2,
    pixel_size: f32,
    is_orthographic: u32,
}

impl Viewpoint {
    pub fn new(main_pass: MainPassItem, camera: &ExtractedCamera) -> Self {
        let view = main_pass.view;
        let (clip_from_view, world_from_view) =
            (view.clip_from_view, view.world_from_view.to_matrix());
        let (corner, size) = (
            main_pass.viewport().min.as_vec2(),
            main_pass.size().as_vec2(),
        );
        let depths = (camera.viewport.as_ref()).map_or(0.0..1.0, |viewport| viewport.depth.clone());

        // A mirror or a portal tilts the near plane to its own surface, and a mirror also swaps left and right.
        let near_plane = clip_from_view.row(3) - clip_from_view.row(2);
        let has_window = near_plane.xy() != Vec2::ZERO
            || view.invert_culling
            || world_from_view.determinant() < 0.0;
        let window = world_from_view.inverse().transpose() * near_plane;
        Self {
            view_from_clip: clip_from_view.as_dmat4().inverse().as_mat4(),
            world_from_view,
            viewport: vec4(corner.x, corner.y, size.x, size.y),
            window: if has_window {
                window / window.xyz().length()
            } else {
                Vec4::ZERO
            },
            depth_range: vec2(depths.start, (depths.end - depths.start).max(1e-9)),
            pixel_size: 2.0 / (clip_from_view.y_axis.y.abs() * size.y),
            is_orthographic: (clip_from_view.w_axis.w == 1.0).into(),
        }
    }
}
