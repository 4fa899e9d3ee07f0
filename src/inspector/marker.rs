//! Marks the selection with a frame. It is drawn by egui, so that the entity stays as the game made it.

use bevy::{camera::primitives::Aabb, prelude::*};
use bevy_egui::{EguiContexts, egui};

use super::{Inspector, picking::Cameras};

/// How far the frame keeps from the selection, in points.
const MARGIN: f32 = 6.0;

pub(super) fn draw(
    (inspector, mut contexts): (Res<Inspector>, EguiContexts),
    cameras: Cameras,
    children: Query<&Children>,
    parts: Query<(&GlobalTransform, Option<&Aabb>)>,
) -> Result {
    let (Some(selected), Some((_, camera, eye))) = (inspector.selected, cameras.main()) else {
        return Ok(());
    };
    let subtree = std::iter::once(selected).chain(children.iter_descendants(selected));
    let mut corners = Vec::new();
    for (place, bounds) in parts.iter_many(subtree) {
        let Some(bounds) = bounds else { continue };
        corners.extend((0..8).map(|corner| {
            let is_high = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            place.transform_point(Vec3::select(
                is_high,
                bounds.max().into(),
                bounds.min().into(),
            ))
        }));
    }
    if corners.is_empty() {
        corners.extend(parts.get(selected).map(|(place, _)| place.translation()));
    }

    let context = contexts.ctx_mut()?;
    let points = (corners.into_iter())
        .filter_map(|corner| camera.world_to_viewport(eye, corner).ok())
        .map(|point| egui::pos2(point.x, point.y) / context.zoom_factor());
    let frame = egui::Rect::from_points(&Vec::from_iter(points)).expand(MARGIN);
    if frame.is_finite() {
        let stroke = egui::Stroke::new(1.5_f32, egui::Color32::from_rgb(120, 200, 255));
        let painter = context.layer_painter(egui::LayerId::background());
        painter.rect_stroke(frame, MARGIN, stroke, egui::StrokeKind::Outside);
    }
    Ok(())
}
