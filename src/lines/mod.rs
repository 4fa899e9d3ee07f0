//! Lines: outlines round objects, ink over the whole scene, and the edges of the finished picture.
//!
//! Outlines and ink work alike. One pass marks the pixels on an edge as *seeds*, and another gives
//! every pixel its distance to the nearest seeds. So the cost follows the pixels near a line, and
//! not the number of objects or styles.

mod field;
mod ids;
mod ink;
mod ink_style;
mod outline;
mod outline_style;
mod picture;

use bevy::{
    core_pipeline::{Core2d, Core3d},
    prelude::*,
    render::RenderApp,
};

pub use self::{
    ink_style::{InkLine, InkLines, NoInk},
    outline_style::{OutlineSide, Outlined},
    picture::{EdgeSmoothing, ImageEdges},
};
use crate::{
    bevy_internals::order::{AfterTonemapping, AfterTransparency},
    common::{has_renderer, inherit::OptOut, limits, usage::AddEffectSystems},
    engine,
};

/// Lines that reach no further than this many pixels are searched for from every pixel. Wider ones
/// are searched for from a lattice, whose error falls as a line widens. `seeds.wgsl` has the same.
const THIN_REACH: f32 = 8.0;

/// Adds [`Outlined`], [`InkLines`], [`NoInk`], [`ImageEdges`] and [`EdgeSmoothing`].
#[derive(Default)]
pub struct LinesPlugin;

/// The nodes that draw lines, in the `Core3d` schedule.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinesNode {
    /// Ink and outlines in the scene: last in the main pass, and so before TAA and bloom.
    Scene,
    /// Outlines with [`Outlined::exact_color`]: after tonemapping, and before FXAA, SMAA and sharpening.
    Overlay,
    /// [`ImageEdges`] and then [`EdgeSmoothing`]: after `Overlay`. Also in `Core2d`.
    Picture,
}

impl Plugin for LinesPlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        app.register_type::<Outlined>()
            .register_type::<OptOut<Outlined>>()
            .register_type::<InkLines>()
            .register_type::<NoInk>()
            .register_type::<OptOut<NoInk>>()
            .register_type::<ImageEdges>()
            .register_type::<EdgeSmoothing>();
        if !has_renderer(app) {
            return;
        }
        app.add_plugins((ids::plugin, ink::plugin, outline::plugin, picture::plugin));
        limits::warn_without_compute::<Or<(With<Outlined>, With<InkLines>)>>(
            app,
            "outlines or ink",
        );
        app.sub_app_mut(RenderApp)
            .configure_sets(
                Core3d,
                (
                    LinesNode::Scene.in_set(AfterTransparency::Lines),
                    (LinesNode::Overlay, LinesNode::Picture)
                        .chain()
                        .in_set(AfterTonemapping::Lines),
                ),
            )
            .configure_sets(Core2d, LinesNode::Picture.in_set(AfterTonemapping::Lines))
            .add_effect_systems(
                Core3d,
                (
                    (ids::draw, ink::nodes::draw, outline::draw_in_scene)
                        .chain()
                        .in_set(LinesNode::Scene),
                    outline::draw_overlay.in_set(LinesNode::Overlay),
                ),
            );
    }
}

fn premultiplied(color: Color) -> Vec4 {
    color.to_linear().to_vec3().extend(1.0) * color.alpha()
}
