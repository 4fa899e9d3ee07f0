//! Lines: outlines round objects, ink over the whole scene, and the edges of the finished picture.
//!
//! Outlines and ink work alike. One pass marks the pixels on an edge as *seeds*, and another gives
//! every pixel its distance to the nearest seeds. So the cost follows the pixels near a line, and
//! not the number of objects or styles.
//!
//! On WebGL2 the same shaders run as fragment passes, on ids with one sample. The code calls that *plain*.

mod area;
mod boxes;
mod field;
mod ids;
mod ink;
mod ink_style;
mod outline;
mod outline_style;
mod passes;
mod picture;
mod view_lines;
mod views;

use bevy::{
    core_pipeline::{Core2d, Core3d},
    prelude::*,
    render::RenderApp,
};

use self::view_lines::ViewLines;
pub use self::{
    ink_style::{HiddenEdges, InkColor, InkLine, InkLines, Inked, NoInk},
    outline_style::{OutlineScaling, OutlineSide, Outlined},
    picture::{EdgeSmoothing, ImageEdges},
};
use crate::{
    bevy_internals::order::{AfterTonemapping, AfterTransparency, BeforeGlass},
    common::{
        camera, checked, has_renderer,
        inherit::{self, OptOut},
        usage,
    },
    engine,
};

/// Lines that reach no further than this many pixels are searched for from every pixel. Wider ones
/// are searched for from a lattice, whose error falls as a line widens. `seeds.wgsl` has the same.
const THIN_REACH: f32 = 8.0;

/// The widest wobble, in logical pixels. A seed has no room for a larger offset on a dense screen.
const MAX_WOBBLE: f32 = 3.0;

/// Adds [`Outlined`], [`InkLines`], [`Inked`], [`NoInk`], [`ImageEdges`] and [`EdgeSmoothing`].
#[derive(Default)]
pub struct LinesPlugin;

/// The nodes that draw lines, in the `Core3d` schedule.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinesNode {
    /// Ink and outlines in the scene: after the opaque pass and the sky, and before transmissive and blended
    /// materials. They are drawn over the fog, in the same pass.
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
            .register_type::<Inked>()
            .register_type::<OptOut<Inked>>()
            .register_type::<NoInk>()
            .register_type::<OptOut<NoInk>>()
            .register_type::<ImageEdges>()
            .register_type::<EdgeSmoothing>();
        if !has_renderer(app) {
            return;
        }
        app.add_plugins((
            crate::shaders::lines,
            inherit::plugin::<Outlined>,
            inherit::plugin::<Inked>,
            inherit::plugin::<NoInk>,
            checked::plugin::<InkLines>,
            camera::required_by::<InkLines>,
            usage::wakes_as::<Outlined, ViewLines>,
            usage::wakes_as::<Inked, ViewLines>,
            usage::wakes_as::<InkLines, ViewLines>,
            boxes::plugin,
            ids::plugin,
            views::plugin,
            passes::plugin,
            picture::plugin,
        ));
        app.sub_app_mut(RenderApp)
            .configure_sets(
                Core3d,
                (
                    (BeforeGlass::Marks, BeforeGlass::Draw, BeforeGlass::Depth)
                        .in_set(LinesNode::Scene),
                    (LinesNode::Overlay, LinesNode::Picture)
                        .chain()
                        .in_set(AfterTonemapping::Marks),
                ),
            )
            .configure_sets(Core2d, LinesNode::Picture.in_set(AfterTonemapping::Marks))
            .add_systems(
                Core3d,
                (
                    (ids::crop_depth, ids::draw, passes::draw_in_scene)
                        .chain()
                        .in_set(BeforeGlass::Marks),
                    passes::write_depths.in_set(BeforeGlass::Depth),
                    passes::fill_blended.in_set(AfterTransparency::Marks),
                    passes::draw_overlay.in_set(LinesNode::Overlay),
                )
                    .run_if(any_with_component::<ViewLines>),
            );
    }
}

fn premultiplied(color: Color) -> Vec4 {
    color.to_linear().to_vec3().extend(1.0) * color.alpha()
}
