//! Adds what all effects build on.

use bevy::prelude::*;

use crate::{bevy_internals, common, shaders};

/// The services that every effect builds on. Each effect's plugin adds them itself, so a game need not.
#[derive(Default)]
pub struct EnginePlugin;

struct Services;

impl Plugin for EnginePlugin {
    fn build(&self, app: &mut App) {
        require(app);
    }
}

/// Adds the services, for whichever effect comes first.
pub(crate) fn require(app: &mut App) {
    if !app.is_plugin_added::<Services>() {
        app.add_plugins(Services);
    }
}

impl Plugin for Services {
    fn build(&self, app: &mut App) {
        app.init_resource::<common::warm_up::ShaderStatus>();
        if common::has_renderer(app) {
            app.add_plugins((shaders::plugin, common::plugin, bevy_internals::plugin));
        }
    }

    fn finish(&self, app: &mut App) {
        if common::has_renderer(app) {
            assert!(
                app.world().contains_resource::<common::trial::Trials>(),
                "ShadecraftPlugins must be added after DefaultPlugins"
            );
            bevy_internals::order::finish(app);
        }
    }
}
