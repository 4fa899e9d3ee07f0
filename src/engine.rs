//! Adds the services that all effects build on.

use bevy::prelude::*;

use crate::{bevy_internals, common, shaders};

struct Services {
    /// Whether Bevy's renderer had been added before.
    has_renderer: bool,
}

/// Adds the services, for whichever effect comes first.
pub(crate) fn require(app: &mut App) {
    if !app.is_plugin_added::<Services>() {
        let has_renderer = common::has_renderer(app);
        app.add_plugins(Services { has_renderer });
    }
}

impl Plugin for Services {
    fn build(&self, app: &mut App) {
        app.init_resource::<common::warm_up::ShaderStatus>()
            .add_plugins(common::usage::plugin);
        if self.has_renderer {
            app.add_plugins((shaders::shared, common::plugin, bevy_internals::plugin));
        }
    }

    fn finish(&self, app: &mut App) {
        if common::has_renderer(app) {
            assert!(
                self.has_renderer,
                "ShadecraftPlugins must be added after DefaultPlugins"
            );
            bevy_internals::order::finish(app);
            shaders::stand_in_for_missing(app);
        }
    }
}
