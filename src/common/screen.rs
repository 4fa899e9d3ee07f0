//! Where things are on the screen.

use bevy::{
    camera::{MainPassResolutionOverride, primitives::Aabb},
    ecs::query::QueryData,
    prelude::*,
    render::view::ExtractedView,
};

/// The pixels of its target that a view covers.
pub(crate) fn viewport(view: &ExtractedView) -> URect {
    URect::from_corners(view.viewport.xy(), view.viewport.xy() + view.viewport.zw())
}

/// Where a view's scene is drawn. Under an upscaler such as DLSS, that is a corner of its viewport.
#[derive(QueryData)]
#[query_data(derive(Clone, Copy))]
pub(crate) struct MainPass {
    pub view: &'static ExtractedView,
    resolution: Option<&'static MainPassResolutionOverride>,
}

impl MainPassItem<'_, '_> {
    pub fn size(&self) -> UVec2 {
        (self.resolution).map_or(self.view.viewport.zw(), |resolution| resolution.0)
    }

    pub fn viewport(&self) -> URect {
        let origin = self.view.viewport.xy();
        URect::from_corners(origin, origin + self.size())
    }

    /// How many pixels of the finished picture each of its own becomes, along each axis.
    pub fn upscale(&self) -> Vec2 {
        self.view.viewport.zw().as_vec2() / self.size().as_vec2()
    }
}

/// The normalised device coordinates round the part of a box that is in view, under any projection.
pub(crate) fn box_on_screen(aabb: &Aabb, clip_from_local: &Mat4) -> Option<Rect> {
    let center = *clip_from_local * aabb.center.extend(1.0);
    let half = clip_from_local.abs() * aabb.half_extents.extend(0.0);
    let (mut low, high) = (center - half, center + half);
    low.w = low.w.max(1e-9);
    let ndc = Rect {
        min: (low.xy() / low.w).min(low.xy() / high.w).max(Vec2::NEG_ONE),
        max: (high.xy() / low.w).max(high.xy() / high.w).min(Vec2::ONE),
    };
    (high.w > 0.0 && ndc.min.cmple(ndc.max).all()).then_some(ndc)
}

/// The pixels round a sphere in view space, from the corner of a viewport of `size`. They may reach
/// beyond it. `None` if the sphere is behind the camera.
pub(crate) fn sphere_on_screen(
    center: Vec3,
    radius: f32,
    clip_from_view: &Mat4,
    size: Vec2,
) -> Option<Rect> {
    let has_perspective = clip_from_view.w_axis.w == 0.0;
    if has_perspective && center.z > radius {
        return None;
    }
    let [x, y] = [center.x, center.y].map(|side| {
        if !has_perspective {
            return [side - radius, side + radius];
        }
        // The two tangents from the camera, where they are one metre in front of it.
        let (middle, sine) = (side.atan2(-center.z), radius / side.hypot(center.z));
        let angles = if sine < 1.0 {
            [middle - sine.asin(), middle + sine.asin()]
        } else {
            [-2.0, 2.0]
        };
        angles.map(|angle| angle.clamp(-1.57, 1.57).tan())
    });
    let [a, b] = [0, 1].map(|end| {
        let ndc = clip_from_view
            .project_point3(vec3(x[end], y[end], -1.0))
            .xy();
        (ndc * vec2(0.5, -0.5) + 0.5) * size
    });
    Some(Rect::from_corners(a, b))
}

/// Returns the pixels round the convex hull of some points in the world, from the corner of the viewport.
pub(crate) fn hull_on_screen(points: &[Vec3], main_pass: MainPassItem) -> Rect {
    // What is nearer than this to the eye's plane is cut off.
    const NEAR: f32 = 1e-3;
    let view = main_pass.view;
    let clip_from_world = view.clip_from_view * view.world_from_view.affine().inverse();
    let points = Vec::from_iter(
        points
            .iter()
            .map(|point| clip_from_world * point.extend(1.0)),
    );
    let is_in_front = |point: &&Vec4| point.w > NEAR;
    let cuts = points
        .iter()
        .filter(|point| !is_in_front(point))
        .flat_map(|behind| {
            let in_front = points.iter().filter(is_in_front);
            in_front.map(|point| point.lerp(*behind, (point.w - NEAR) / (point.w - behind.w)))
        });
    (points.iter().filter(is_in_front).copied().chain(cuts))
        .map(|point| {
            (point.xy() / point.w.max(NEAR) * vec2(0.5, -0.5) + 0.5) * main_pass.size().as_vec2()
        })
        .fold(Rect::EMPTY, |bounds, pixel| bounds.union_point(pixel))
}
