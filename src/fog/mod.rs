//! Height fog that is lit by the scene's lights.
//!
//! What is smooth, the glow of lamps and the shafts, is gathered at half resolution. What has edges,
//! the fog's opacity and the sun, is worked out for every pixel in closed form. Blended materials
//! call the same shader functions at their own depth. A game's own blended material does so with
//! `return apply_fog(color, in.position);`, from `bevy_shadecraft::fog`.

mod audit;
mod deferred;
mod exempt;
mod fallback;
mod lights;
mod medium;
mod passes;
mod regions;
mod settings;
mod view;

use bevy::{camera::Hdr, core_pipeline::Core3d, prelude::*, render::RenderApp};

pub use self::{
    deferred::DeferredRenderingPlugin,
    lights::MAX_GLOWING_LIGHTS,
    regions::MAX_REGIONS,
    settings::{FogDebugView, FogGlow, FogLighting, FogRegion, FogShape, NoFog, RegionShape},
};
use crate::{
    bevy_internals::order::{AfterTonemapping, BeforeGlass},
    common::{
        camera, checked, has_renderer, inherit,
        limits::can_compute,
        usage::{AddEffectSystems, is_in_use},
    },
    engine,
};

/// Adds [`FogLighting`], [`FogRegion`], [`FogGlow`], [`NoFog`] and [`FogDebugView`].
#[derive(Default)]
pub struct FogLightingPlugin;

/// The node that draws the fog: in `Core3d`, after the opaque pass and the sky, and before
/// transmissive and blended materials.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct FogNode;

impl Plugin for FogLightingPlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        app.register_type::<FogLighting>()
            .register_type::<FogRegion>()
            .register_type::<FogGlow>()
            .register_type::<FogDebugView>()
            .register_type::<NoFog>()
            .register_type::<inherit::OptOut<NoFog>>();
        if !has_renderer(app) {
            return;
        }

        crate::shading::require(app);
        app.add_plugins((
            checked::extracted::<FogLighting>,
            checked::extracted::<FogGlow>,
            checked::extracted::<FogDebugView>,
            checked::plugin::<FogRegion>,
            camera::required_by::<FogLighting>,
            camera::auto_insert::<FogLighting, Hdr>,
            audit::plugin,
            exempt::plugin,
            fallback::plugin,
            regions::plugin,
            view::plugin,
        ))
        .add_effect_systems(
            PostUpdate,
            warn_of_two_fogs.run_if(is_in_use::<FogLighting>.and_then(can_compute)),
        );
        app.sub_app_mut(RenderApp)
            .configure_sets(Core3d, FogNode.in_set(BeforeGlass::Fog))
            .add_effect_systems(
                Core3d,
                (
                    passes::draw_fog.in_set(FogNode),
                    passes::draw_debug_view.in_set(AfterTonemapping::DebugViews),
                )
                    .run_if(is_in_use::<FogLighting>),
            );
    }
}

fn warn_of_two_fogs(added: Query<NameOrEntity, (Added<FogLighting>, With<DistanceFog>)>) {
    for name in &added {
        warn!(
            "{name} has both FogLighting and DistanceFog, and so is fogged twice. Remove DistanceFog"
        );
    }
}
