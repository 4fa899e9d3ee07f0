//! The GPU time of each node, and the triangle budget.

use std::time::Duration;

use bevy::{
    diagnostic::{Diagnostic, DiagnosticsStore},
    prelude::*,
};
use bevy_egui::egui::{self, Grid, Sense, Shape, Ui};

/// A node that has not reported for this long is no longer running.
const STALE: Duration = Duration::from_secs(2);

pub(super) fn show(ui: &mut Ui, world: &mut World) {
    #[cfg(feature = "tessellation")]
    triangle_budget(ui, world);
    let Some(store) = world.get_resource::<DiagnosticsStore>() else {
        return;
    };
    let mut nodes: Vec<_> = (store.iter())
        .filter(|node| {
            node.measurement()
                .is_some_and(|last| last.time.elapsed() < STALE)
        })
        .filter_map(|node| {
            Some((
                node.path()
                    .as_str()
                    .strip_prefix("render/")?
                    .strip_suffix("/elapsed_gpu")?,
                node,
            ))
        })
        .collect();
    nodes.sort_by_key(|(name, _)| *name);
    if nodes.is_empty() {
        ui.label("This device reports no GPU times");
    }
    Grid::new("nodes").show(ui, |ui| {
        for (name, node) in nodes {
            ui.label(name);
            plot(ui, node, node.values().copied().fold(0.0, f64::max));
            ui.label(format!("{:.2} ms", node.smoothed().unwrap_or_default()));
            ui.end_row();
        }
    });
}

#[cfg(feature = "tessellation")]
fn triangle_budget(ui: &mut Ui, world: &mut World) {
    use crate::prelude::{TessellationStatus, TriangleBudget};
    let Some(&TriangleBudget(mut budget)) = world.get_resource() else {
        return;
    };
    ui.horizontal(|ui| {
        let store = world.get_resource::<DiagnosticsStore>();
        if let Some(triangles) = store.and_then(|store| store.get(&TessellationStatus::TRIANGLES)) {
            plot(ui, triangles, budget.into());
            ui.label(format!(
                "{} triangles of",
                triangles.value().unwrap_or_default()
            ));
        }
        let speed = 0.007 * f64::from(budget).max(100.0);
        if ui
            .add(egui::DragValue::new(&mut budget).speed(speed))
            .changed()
        {
            world.insert_resource(TriangleBudget(budget));
        }
    });
}

/// The recent values, from 0 at the bottom to `top`.
fn plot(ui: &mut Ui, diagnostic: &Diagnostic, top: f64) {
    let (area, _) = ui.allocate_exact_size(egui::vec2(64.0, 16.0), Sense::hover());
    let last = diagnostic.history_len().max(2) - 1;
    let points = diagnostic.values().enumerate().map(|(index, value)| {
        let height = (value / top.max(1e-9)).min(1.0) as f32;
        area.lerp_inside(egui::vec2(index as f32 / last as f32, 1.0 - height))
    });
    ui.painter()
        .rect_filled(area, 2.0, ui.visuals().extreme_bg_color);
    ui.painter()
        .add(Shape::line(points.collect(), ui.visuals().selection.stroke));
}
