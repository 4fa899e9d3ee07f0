//! Height fog that is lit by the scene's lights.
//!
//! The fog's colour, with its glow and shafts, is smooth, and is found at half resolution. Its opacity has
//! edges, and is worked out for every pixel in closed form. Blended materials read the colour from a small
//! volume, at their own depth, whoever has written their shader.

mod anchor;
mod deferred;
mod exempt;
mod fallback;
mod lights;
mod materials;
mod medium;
mod noise;
mod origin;
mod passes;
mod query;
mod regions;
mod roofs;
mod settings;
mod uniform;
mod view;
mod viewpoint;

use bevy::{camera::Hdr, prelude::*};

pub use self::{
    deferred::DeferredRenderingPlugin,
    lights::MAX_GLOWING_LIGHTS,
    query::FogQuery,
    regions::{FogRegion, FogTexture, MAX_FOG_TEXTURES, MAX_REGIONS, RegionShape},
    settings::{FogAnchor, FogDebugView, FogGlow, FogLighting, FogOrigin, FogShape, NoFog},
};
use crate::{
    common::{camera, checked, has_renderer, inherit, limits::can_compute, usage::is_in_use},
    engine,
};

/// Adds [`FogLighting`], [`FogRegion`], [`FogTexture`], [`FogOrigin`], [`FogAnchor`], [`FogGlow`], [`NoFog`] and [`FogDebugView`].
#[derive(Default)]
pub struct FogLightingPlugin;

/// The node that draws the fog: in `Core3d`, after the opaque pass and the sky, and before
/// transmissive and blended materials. It shares its last pass with ink and outlines.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct FogNode;

impl Plugin for FogLightingPlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        app.register_type::<FogLighting>()
            .register_type::<FogRegion>()
            .register_type::<FogTexture>()
            .register_type::<FogOrigin>()
            .register_type::<FogAnchor>()
            .register_type::<FogGlow>()
            .register_type::<FogDebugView>()
            .register_type::<NoFog>()
            .register_type::<inherit::OptOut<NoFog>>()
            .add_plugins(noise::plugin);
        if !has_renderer(app) {
            return;
        }

        crate::shading::require(app);
        app.add_plugins((
            crate::shaders::fog,
            checked::extracted::<FogLighting>,
            checked::plugin::<FogAnchor>,
            checked::plugin::<FogGlow>,
            checked::extracted::<FogDebugView>,
            camera::required_by::<FogLighting>,
            camera::auto_insert::<FogLighting, Hdr>,
            exempt::plugin,
            fallback::plugin,
            materials::plugin,
            passes::plugin,
            regions::plugin,
            roofs::plugin,
            view::plugin,
        ))
        .add_systems(
            PostUpdate,
            warn_of_two_fogs.run_if(is_in_use::<FogLighting>.and_then(can_compute)),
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
