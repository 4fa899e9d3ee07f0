//! Lists the shaders of each plugin, which loads them. So a game has only those of its cargo features.

use bevy::{prelude::*, shader::load_shader_library};

/// The modules that one plugin's shaders import from another's, under an `#ifdef`.
///
/// Bevy waits for every module that a shader names, also one that an `#ifdef` leaves out. So each of
/// these is an empty module in a game without its plugin. A test keeps the list complete.
const OPTIONAL_MODULES: [&str; 16] = [
    "common/brdf.wgsl",
    "fog/blended.wgsl",
    "fog/dimming.wgsl",
    "fog/ray.wgsl",
    "projector/beams.wgsl",
    "projector/bindings.wgsl",
    "projector/grid.wgsl",
    "projector/paint.wgsl",
    "shading/models/classic.wgsl",
    "shading/models/toon.wgsl",
    "shading/models/toon_paint.wgsl",
    "shading/vertex_light/interpolated.wgsl",
    "surface/bindings.wgsl",
    "surface/components.wgsl",
    "surface/displacement.wgsl",
    "surface/view/false_color.wgsl",
];

/// The files that plugins have loaded so far.
#[derive(Resource, Default)]
struct Loaded(Vec<&'static str>);

macro_rules! load {
    ($app:ident: $($path:literal),* $(,)?) => {
        $(load_shader_library!($app, $path);)*
        $app.world_mut().get_resource_or_init::<Loaded>().0.extend([$($path),*]);
    };
}

/// Call it once all plugins have been built.
pub(crate) fn stand_in_for_missing(app: &mut App) {
    let loaded = app
        .world_mut()
        .remove_resource::<Loaded>()
        .unwrap_or_default();
    for file in OPTIONAL_MODULES
        .iter()
        .filter(|file| !loaded.0.contains(file))
    {
        let module = file.trim_end_matches(".wgsl").replace('/', "::");
        let source = format!("#define_import_path bevy_shadecraft::{module}");
        let handle = app
            .world_mut()
            .add_asset::<Shader>(Shader::from_wgsl(source, *file));
        // Shaders live as long as the app, as those of `load_shader_library` do.
        std::mem::forget(handle);
    }
}

pub(crate) fn shared(app: &mut App) {
    load!(app:
        "bevy_internals/mesh_label.wgsl",
        "bevy_internals/shared_target/copy.wgsl",
        "classic.wgsl",
        "derivatives.wgsl",
        "edges.wgsl",
        "fog.wgsl",
        "optics.wgsl",
        "projection.wgsl",
        "projectors.wgsl",
    );
}

#[cfg(any(feature = "fog", feature = "surface"))]
pub(crate) fn shading(app: &mut App) {
    load!(app:
        "bevy_internals/view_bindings/filtering.wgsl",
        "common/brdf.wgsl",
        "common/footprint.wgsl",
        "common/glass.wgsl",
        "common/light.wgsl",
        "common/white_card.wgsl",
        "material.wgsl",
        "shading/deferred.wgsl",
        "shading/indirect.wgsl",
        "shading/light_loop.wgsl",
        "shading/models/pbr.wgsl",
        "shading/output.wgsl",
        "shading/shadows.wgsl",
    );
}

#[cfg_attr(
    not(any(feature = "surface", feature = "tessellation")),
    allow(dead_code)
)]
pub(crate) fn heights(app: &mut App) {
    load!(app: "common/heights/live_slopes.wgsl", "common/heights/texels.wgsl");
}

#[cfg(feature = "surface")]
pub(crate) fn surface(app: &mut App) {
    load!(app:
        "assembly/resample.wgsl",
        "projector/beams.wgsl",
        "projector/bindings.wgsl",
        "projector/grid.wgsl",
        "projector/paint.wgsl",
        "projector/textures.wgsl",
        "shading/models/classic.wgsl",
        "shading/models/toon.wgsl",
        "shading/models/toon_paint.wgsl",
        "shading/models/toon_tones.wgsl",
        "shading/vertex_light/interpolated.wgsl",
        "shading/vertex_light/list.wgsl",
        "surface/bindings.wgsl",
        "surface/components.wgsl",
        "surface/cube/surroundings.wgsl",
        "surface/displacement.wgsl",
        "surface/normals.wgsl",
        "surface/relief.wgsl",
        "surface/texture_edges.wgsl",
        "surface/triplanar.wgsl",
        "surface/uv_steps.wgsl",
        "surface/view/false_color.wgsl",
    );
}

#[cfg(feature = "tessellation")]
pub(crate) fn tessellation(app: &mut App) {
    load!(app:
        "stages.wgsl",
        "tessellation/gpu/control_mesh.wgsl",
        "tessellation/gpu/generator.wgsl",
        "tessellation/gpu/heights.wgsl",
        "tessellation/gpu/indices.wgsl",
        "tessellation/gpu/morphs.wgsl",
        "tessellation/gpu/pieces.wgsl",
        "tessellation/gpu/plan.wgsl",
        "tessellation/gpu/shapes.wgsl",
        "tessellation/gpu/stage_runner.wgsl",
        "tessellation/gpu/surface.wgsl",
        "tessellation/gpu/vertices.wgsl",
    );
}

#[cfg(feature = "fog")]
pub(crate) fn fog(app: &mut App) {
    load!(app:
        "fog/ambient.wgsl",
        "fog/beams.wgsl",
        "fog/bindings.wgsl",
        "fog/blended.wgsl",
        "fog/camera.wgsl",
        "fog/clouds.wgsl",
        "fog/color.wgsl",
        "fog/daylight.wgsl",
        "fog/density.wgsl",
        "fog/depth.wgsl",
        "fog/dimming.wgsl",
        "fog/glow.wgsl",
        "fog/harmonics.wgsl",
        "fog/heights.wgsl",
        "fog/hooks.wgsl",
        "fog/inputs.wgsl",
        "fog/medium.wgsl",
        "fog/parts.wgsl",
        "fog/passes/blur.wgsl",
        "fog/passes/color_volume.wgsl",
        "fog/passes/column_lengths.wgsl",
        "fog/passes/composite.wgsl",
        "fog/passes/debug.wgsl",
        "fog/passes/density_volume.wgsl",
        "fog/passes/scatter.wgsl",
        "fog/passes/shade_map.wgsl",
        "fog/passes/sky.wgsl",
        "fog/passes/suns.wgsl",
        "fog/probes.wgsl",
        "fog/ray.wgsl",
        "fog/regions.wgsl",
        "fog/roofs.wgsl",
        "fog/sampling.wgsl",
        "fog/shade.wgsl",
        "fog/shafts.wgsl",
        "fog/tiles.wgsl",
        "fog/volume.wgsl",
    );
}

#[cfg(feature = "lines")]
pub(crate) fn lines(app: &mut App) {
    load!(app:
        "lines/field/air.wgsl",
        "lines/field/bits.wgsl",
        "lines/field/blocks.wgsl",
        "lines/field/depth.wgsl",
        "lines/field/frontmost.wgsl",
        "lines/field/haze.wgsl",
        "lines/field/lattice.wgsl",
        "lines/field/rows.wgsl",
        "lines/field/search.wgsl",
        "lines/field/seeding.wgsl",
        "lines/field/seeds.wgsl",
        "lines/field/strongest.wgsl",
        "lines/field/view.wgsl",
        "lines/ids/crop.wgsl",
        "lines/ids/encoding.wgsl",
        "lines/ids/ids.wgsl",
        "lines/ids/layers.wgsl",
        "lines/ids/scene_depth.wgsl",
        "lines/ids/table.wgsl",
        "lines/ink/creases.wgsl",
        "lines/ink/crowding.wgsl",
        "lines/ink/depth.wgsl",
        "lines/ink/draw.wgsl",
        "lines/ink/edges.wgsl",
        "lines/ink/ink.wgsl",
        "lines/ink/layer.wgsl",
        "lines/ink/pieces.wgsl",
        "lines/ink/seed.wgsl",
        "lines/ink/steps.wgsl",
        "lines/ink/stroke.wgsl",
        "lines/ink/subpixel.wgsl",
        "lines/outline/cover.wgsl",
        "lines/outline/depth.wgsl",
        "lines/outline/draw.wgsl",
        "lines/outline/seed.wgsl",
        "lines/outline/steady.wgsl",
        "lines/picture/edges.wgsl",
        "lines/picture/picture.wgsl",
        "lines/picture/smoothing.wgsl",
    );
}
