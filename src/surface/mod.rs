//! Components that change how a material is shaded, and pictures that are thrown onto it.
//!
//! The entity keeps its material. In the render world it is drawn with an extended copy, which all
//! components on the entity feed.

mod apply;
mod cube;
mod derived;
mod displacement;
mod settings;
mod uv_gradients;
mod view;

use bevy::{
    prelude::*,
    render::{RenderApp, renderer::RenderGraph},
};

pub use self::{
    cube::{CubeMapped, faces::CubeMaps},
    settings::{
        BackFace, Bump, BumpMapping, DerivedTangents, FlatShaded, LinePattern, SpecularSmoothing,
        SurfaceLines, TextureEdges,
    },
    view::DerivativeView,
};
use crate::{
    assembly,
    common::{has_renderer, heights},
    engine, projector,
    shading::{extension, merge, models, vertex_light},
};
pub use crate::{
    projector::{
        BoundPaint, Lens, MAX_PROJECTORS, NoPaint, PaintFinish, PaintOn, Projector, ProjectorMode,
    },
    shading::{extended::ShadedMaterialPlugin, models::*, vertex_light::MAX_VERTEX_LIGHTS},
};

/// Adds the components of this module.
#[derive(Default)]
pub struct SurfacePlugin;

/// The nodes of this module. Most of its work is done in the materials' own passes.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum SurfaceNode {
    /// Copies slides and the faces of cube maps that have changed: in `RenderGraph`, before all views.
    Images,
}

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        heights::require(app);
        app.register_type::<Projector>()
            .register_type::<PaintOn>()
            .register_type::<BoundPaint>()
            .register_type::<NoPaint>()
            .register_type::<crate::common::inherit::OptOut<NoPaint>>()
            .register_type::<DerivativeView>()
            .add_plugins((
                merge::component::<FlatShaded>,
                merge::component::<Bump>,
                merge::component::<DerivedTangents>,
                merge::component::<SpecularSmoothing>,
                merge::component::<SurfaceLines>,
                merge::component::<BackFace>,
                merge::component::<TextureEdges>,
                merge::component::<CubeMapped>,
                models::plugin,
                ShadedMaterialPlugin::<StandardMaterial>::default(),
            ));
        if has_renderer(app) {
            app.add_plugins((
                crate::shaders::surface,
                apply::plugin,
                assembly::plugin,
                cube::plugin,
                derived::plugin,
                displacement::plugin,
                extension::plugin,
                merge::plugin,
                projector::plugin,
                uv_gradients::plugin,
                vertex_light::plugin,
                view::plugin,
            ))
            .sub_app_mut(RenderApp)
            .configure_sets(
                RenderGraph,
                assembly::AssemblyNode.in_set(SurfaceNode::Images),
            );
        }
    }
}
