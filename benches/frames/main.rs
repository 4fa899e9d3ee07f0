//! Frame times against stock Bevy. `tools/bench` runs these; `docs/performance.md` explains them.

mod fog;
mod surface;
mod terrain;
mod tessellation;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::bench::{self, Scene};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    bench::main(&[
        ("idle", surface::idle),
        ("idle_cpu", surface::idle_cpu),
        ("flat", surface::flat),
        ("tess_regenerate", tessellation::regenerate),
        ("tess_adaptive", terrain::adaptive),
        ("fog_sun", fog::sun),
        ("fog_lights", fog::lights),
        ("fog_light_counts", fog::few_and_many_lights),
    ])
}

fn stock(size: UVec2) -> Scene {
    Scene::new(size, |_| {})
}

fn with_plugin(size: UVec2) -> Scene {
    let mut scene = Scene::new(size, |app| _ = app.add_plugins(ShadecraftPlugins));
    scene.wait_while(|world| world.resource::<TessellationStatus>().is_busy);
    scene
}
