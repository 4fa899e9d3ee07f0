//! Effects on the finished picture of a camera.

use bevy::{
    core_pipeline::{Core2d, Core3d},
    prelude::*,
    render::{
        RenderApp,
        render_resource::{binding_types::*, *},
        renderer::ViewQuery,
        view::{ExtractedView, ViewTarget},
    },
};

use super::LinesNode;
use crate::{
    common::{
        checked::{self, Check, Extracted, Repairs},
        fullscreen::{PassShader, PassTarget, Passes, cleared},
        usage::is_any_in_use,
    },
    edges::{Edges, GpuEdges},
};

/// Finds the edges in a camera's finished picture, 2D or 3D, and draws them.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands) {
/// commands.spawn((Camera3d::default(), ImageEdges(Edges::alone(EdgeMode::STEPPED_FWIDTH))));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct ImageEdges(pub Edges);

impl Check for ImageEdges {
    fn check(&mut self, repairs: &mut Repairs) {
        self.0.check(repairs);
    }
}

/// Anti-aliases a camera's picture by blending along the edges that [`ImageEdges`] would find.
///
/// All other pixels keep their exact values.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct EdgeSmoothing {
    /// The change of grey between neighbours from which they are an edge. Default 0.07.
    pub threshold: f32,
}

impl Default for EdgeSmoothing {
    fn default() -> Self {
        Self { threshold: 0.07 }
    }
}

impl Check for EdgeSmoothing {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("threshold", &mut self.threshold, 0.0..=1e4, 0.07);
    }
}

/// `Settings` in `picture.wgsl`.
#[derive(Default, ShaderType)]
struct PictureSettings {
    edges: GpuEdges,
    viewport: UVec4,
    smoothing_threshold: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((
        checked::extracted::<ImageEdges>,
        checked::extracted::<EdgeSmoothing>,
    ));
    app.sub_app_mut(RenderApp)
        .add_systems(
            Core3d,
            (draw_edges, smooth_edges)
                .chain()
                .in_set(LinesNode::Picture)
                .run_if(is_any_in_use),
        )
        .add_systems(
            Core2d,
            (draw_edges, smooth_edges)
                .chain()
                .in_set(LinesNode::Picture)
                .run_if(is_any_in_use),
        );
}

fn draw_edges(
    view: ViewQuery<(&Extracted<ImageEdges>, &ExtractedView, &ViewTarget)>,
    mut passes: Passes,
) {
    let (edges, view, target) = view.into_inner();
    let settings = PictureSettings {
        edges: (&edges.0.0).into(),
        viewport: view.viewport,
        ..default()
    };
    apply(
        &mut passes,
        "image_edges",
        "embedded://bevy_shadecraft/lines/picture/edges.wgsl",
        &settings,
        target,
    );
}

fn smooth_edges(
    view: ViewQuery<(&Extracted<EdgeSmoothing>, &ExtractedView, &ViewTarget)>,
    mut passes: Passes,
) {
    let (smoothing, view, target) = view.into_inner();
    let settings = PictureSettings {
        smoothing_threshold: smoothing.threshold,
        viewport: view.viewport,
        ..default()
    };
    apply(
        &mut passes,
        "edge_smoothing",
        "embedded://bevy_shadecraft/lines/picture/smoothing.wgsl",
        &settings,
        target,
    );
}

fn apply(
    passes: &mut Passes,
    label: &'static str,
    path: &'static str,
    settings: &PictureSettings,
    target: &ViewTarget,
) {
    let entries = (
        texture_2d(TextureSampleType::Float { filterable: false }),
        uniform_buffer::<PictureSettings>(false),
    );
    let layout = BindGroupLayoutDescriptor::new(
        label,
        &BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, entries),
    );
    let shader = PassShader {
        label,
        path,
        layouts: vec![layout],
        ..default()
    };
    let state = ColorTargetState::from(target.main_texture_format());
    let pipeline = |passes: &mut Passes| passes.render_pipeline(&shader, vec![state.clone()], 1);
    let has_started = passes.has_started(label, |passes| {
        pipeline(passes);
        true
    });
    // Swapping the two pictures commits us to drawing.
    if has_started && pipeline(passes).is_some() {
        let (pictures, settings) = (target.post_process_write(), passes.uniform(settings));
        let bind_group = passes.bind(
            &shader,
            &BindGroupEntries::sequential((pictures.source, settings.binding().1)),
        );
        passes.draw(
            &shader,
            &[(&bind_group, &[])],
            &[PassTarget {
                attachment: cleared(pictures.destination),
                state,
            }],
            None,
        );
    }
}
