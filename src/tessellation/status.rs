//! What tessellation costs at the moment.

use std::sync::Mutex;

use bevy::{
    diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic},
    prelude::*,
};

use crate::common::usage::is_in_use;

/// The current state of tessellation. The sizes also appear in Bevy's diagnostics.
#[derive(Resource, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TessellationStatus {
    /// Triangles, lines and points of all visible tessellated entities; what the budget limits.
    pub triangles: u64,
    /// An estimate of `triangles` with no [`TriangleBudget`](super::TriangleBudget).
    pub demand: u64,
    /// GPU memory of the generated meshes. Entities that share one count it once.
    pub output_bytes: u64,
    /// GPU memory for control meshes and plans.
    pub input_bytes: u64,
    /// Triangles generated in a recent frame; zero while nothing changes.
    pub generated_triangles: u64,
    /// Compute dispatches in that frame.
    pub dispatches: u32,
    /// Whether a change has yet to show. A loading screen can wait for this to clear: steady motion of
    /// entities or cameras does not keep it on.
    pub is_busy: bool,
}

impl TessellationStatus {
    /// The diagnostic for `triangles`.
    pub const TRIANGLES: DiagnosticPath = DiagnosticPath::const_new("tessellation/triangles");
    /// The diagnostic for `demand`.
    pub const DEMAND: DiagnosticPath = DiagnosticPath::const_new("tessellation/demand");
    /// The diagnostic for `output_bytes`.
    pub const OUTPUT_BYTES: DiagnosticPath = DiagnosticPath::const_new("tessellation/output_bytes");
    /// The diagnostic for `input_bytes`.
    pub const INPUT_BYTES: DiagnosticPath = DiagnosticPath::const_new("tessellation/input_bytes");

    fn measurements(&self) -> [(DiagnosticPath, u64); 4] {
        [
            (Self::TRIANGLES, self.triangles),
            (Self::DEMAND, self.demand),
            (Self::OUTPUT_BYTES, self.output_bytes),
            (Self::INPUT_BYTES, self.input_bytes),
        ]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct GpuWork {
    pub output_bytes: u64,
    pub input_bytes: u64,
    pub triangles: u64,
    pub dispatches: u32,
    /// Whether the generating shaders have compiled.
    pub is_ready: bool,
}

/// Written during extraction, which sees the main world read-only.
#[derive(Resource, Default)]
pub(super) struct GpuReport(Mutex<GpuWork>);

impl GpuReport {
    pub fn get(&self) -> GpuWork {
        *self.0.lock().unwrap()
    }

    pub fn publish(&self, work: GpuWork) {
        *self.0.lock().unwrap() = work;
    }
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<TessellationStatus>()
        .init_resource::<GpuReport>()
        .add_systems(
            First,
            measure.run_if(is_in_use::<super::TessellationPlugin>),
        );
    for (path, _) in TessellationStatus::default().measurements() {
        app.register_diagnostic(Diagnostic::new(path));
    }
}

fn measure(
    mut status: ResMut<TessellationStatus>,
    report: Res<GpuReport>,
    mut diagnostics: Diagnostics,
) {
    let work = report.get();
    status.output_bytes = work.output_bytes;
    status.input_bytes = work.input_bytes;
    status.generated_triangles = work.triangles;
    status.dispatches = work.dispatches;
    for (path, value) in status.measurements() {
        diagnostics.add_measurement(&path, || value as f64);
    }
}
