//! Frame times against stock Bevy and bevy_mod_outline. `tools/bench` runs these; `docs/performance.md` explains them.

mod cages;
mod components;
mod crowd;
mod decals;
mod flight;
mod fog;
mod functions;
mod herd;
mod hitches;
mod outlines;
mod showcase;
mod surface;
mod terrain;
mod tessellation;
mod world;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::bench::{self, Scene};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<std::alloc::System> = &INSTRUMENTED_SYSTEM;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    bench::main(&[
        ("idle", surface::idle),
        ("idle_cpu", surface::idle_cpu),
        ("flat", surface::flat),
        ("classic", surface::classic),
        ("toon", surface::toon),
        ("tess_regenerate", tessellation::regenerate),
        ("tess_adaptive", terrain::adaptive),
        ("tess_flight", flight::over_mountains),
        ("tess_flight_drawn", flight::drawn),
        ("tess_snow", flight::in_snow),
        ("tess_cages", cages::subdivision),
        ("tess_small_map", world::small_map),
        ("tess_area", world::area),
        ("tess_edit", world::edits),
        ("tess_ground", world::questions),
        ("tess_largest", world::largest),
        ("fog", fog::under_sun_and_lamps),
        ("fog_sun", fog::under_sun),
        ("fog_deferred", fog::deferred),
        ("fog_smoke", fog::with_smoke),
        ("fog_beams", fog::with_beams),
        ("fog_texture", fog::with_texture),
        ("fog_regions", fog::with_regions),
        ("fog_1080p", fog::at_its_largest),
        ("outline", outlines::hundred),
        ("outline_town", outlines::town),
        ("lines_passes", outlines::passes),
        ("outline_one", outlines::one),
        ("outline_many", outlines::thousands),
        ("outline_x_ray", outlines::x_ray),
        ("ink_frame", outlines::ink_in_frame),
        ("decals", decals::thousand),
        ("decals_growth", decals::growth),
        ("decals_cpu", decals::on_the_cpu),
        ("crowd", crowd::still_and_moving),
        ("growth", crowd::growth),
        ("components", components::each),
        ("hitches", hitches::each),
        ("functions", functions::each),
        ("showcase", showcase::everything),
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

fn megabytes_in_use() -> f64 {
    let stats = ALLOCATOR.stats();
    (stats.bytes_allocated - stats.bytes_deallocated) as f64 / 1e6
}
