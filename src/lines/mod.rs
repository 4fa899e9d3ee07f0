//! Lines: outlines round objects, ink over the whole scene, and the edges of the finished picture.
//!
//! Outlines and ink work alike. One pass marks the pixels on an edge as *seeds*, and another gives
//! every pixel its distance to the nearest seeds. So the cost follows the pixels near a line, and
//! not the number of objects or styles.

mod field;
mod ids;
mod ink;
mod outline;
mod picture;

use bevy::{
    core_pipeline::{
        Core2d, Core2dSystems, Core3d, Core3dSystems, core_3d::main_transparent_pass_3d,
        tonemapping::tonemapping,
    },
    prelude::*,
    render::{RenderApp, renderer::RenderDevice},
};

pub use self::{
    ink::{InkLine, InkLines, NoInk},
    outline::{OutlineSide, Outlined},
    picture::{EdgeSmoothing, ImageEdges},
};
use crate::engine::{self, inherit::OptOut, usage::AddEffectSystems};

/// Adds [`Outlined`], [`InkLines`], [`NoInk`], [`ImageEdges`] and [`EdgeSmoothing`].
#[derive(Default)]
pub struct LinesPlugin;

/// The nodes that draw lines, in the `Core3d` schedule.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinesNode {
    /// Ink and outlines in the scene: last in the main pass, and so before TAA and bloom.
    Scene,
    /// Outlines with [`Outlined::exact_color`]: after tonemapping.
    Overlay,
    /// [`ImageEdges`] and then [`EdgeSmoothing`]: after `Overlay`. Also in `Core2d`.
    Picture,
}

impl Plugin for LinesPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<Outlined>()
            .register_type::<OptOut<Outlined>>()
            .register_type::<InkLines>()
            .register_type::<NoInk>()
            .register_type::<OptOut<NoInk>>()
            .register_type::<ImageEdges>()
            .register_type::<EdgeSmoothing>();
        if !engine::has_renderer(app) {
            return;
        }
        app.add_plugins((
            field::plugin,
            ids::plugin,
            ink::plugin,
            outline::plugin,
            picture::plugin,
        ))
        .add_effect_systems(
            PostUpdate,
            warn_of_weak_device.run_if(
                any_match_filter::<Or<(With<Outlined>, With<InkLines>)>>
                    .and_then(not(is_supported))
                    .and_then(run_once),
            ),
        );
        app.sub_app_mut(RenderApp)
            .configure_sets(
                Core3d,
                (
                    LinesNode::Scene
                        .in_set(Core3dSystems::MainPass)
                        .after(main_transparent_pass_3d),
                    (LinesNode::Overlay, LinesNode::Picture)
                        .chain()
                        .in_set(Core3dSystems::PostProcess)
                        .after(tonemapping),
                ),
            )
            .configure_sets(
                Core2d,
                LinesNode::Picture
                    .in_set(Core2dSystems::PostProcess)
                    .after(tonemapping),
            )
            .add_effect_systems(
                Core3d,
                (
                    (ids::draw, ink::draw, outline::draw_in_scene)
                        .chain()
                        .in_set(LinesNode::Scene),
                    outline::draw_overlay.in_set(LinesNode::Overlay),
                ),
            );
    }
}

fn is_supported(device: Res<RenderDevice>) -> bool {
    engine::has_compute(&device)
}

fn warn_of_weak_device(users: Query<NameOrEntity, Or<(With<Outlined>, With<InkLines>)>>) {
    if let Some(name) = users.iter().next() {
        warn!(
            "Outlines and ink need compute shaders, which this device lacks, so {name} and any \
             others get none. On the web, use WebGPU"
        );
    }
}
