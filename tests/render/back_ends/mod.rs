//! Every shader that we ship, as composed, through the writers for DirectX 12, Metal and OpenGL.

mod composed;
mod hazards;
mod sources;

use std::{collections::BTreeSet, path::Path};

use bevy::{anti_alias::taa::TemporalAntiAliasing, prelude::*};
use bevy_shadecraft::prelude::*;
use naga::back::{glsl, hlsl, msl};

use self::composed::{Composed, composed_shaders};
use crate::{
    stage::*,
    together::{gallery::*, saved::spawn_every_component},
};

/// Draws with all our shaders. The device is not bindless, as FXC has no arrays of textures.
fn draw_everything(renderer: Renderer) -> Stage {
    let mut stage = Stage::with_own_material_and(uvec2(32, 24), plugins_for(webgpu_limits()))
        .rendered(renderer);
    stage.set_own_fragment(
        "#import bevy_shadecraft::{fog::apply_fog, material::apply_lighting, projectors::apply_projectors}",
        "var surface = bevy_pbr::pbr_fragment::pbr_input_from_vertex_output(in, true, false);
        apply_projectors(&surface);
        return apply_fog(apply_lighting(in, true, &surface), in.position);",
    );
    stage.own_object(Cuboid::default(), Color::WHITE.with_alpha(0.5).into(), ());
    spawn_every_component(&mut stage);
    Gallery::new(&mut stage, 1.0, default());
    stage.sun(vec3(-1.0, -1.0, -1.0), true);
    stage.on_camera(FogLighting::default());
    match renderer {
        Renderer::Forward => {
            stage.on_camera((Msaa::Sample4, bevy::core_pipeline::prepass::NormalPrepass))
        }
        Renderer::Deferred => stage.on_camera(TemporalAntiAliasing::default()),
    }

    let image = stage.add(color_image(uvec2(2, 12), |_| LinearRgba::WHITE));
    let masked = StandardMaterial {
        alpha_mode: AlphaMode::Mask(0.5),
        normal_map_texture: Some(image.clone()),
        ..default()
    };
    let relief = (Bump::new(image.clone(), 0.1), DerivedTangents);
    let mirror = CubeMapped {
        map: Some(image.clone()),
        ..default()
    };
    let exact = Outlined {
        exact_color: true,
        fill: Color::WHITE,
        ..Outlined::new(Color::WHITE, 20.0)
    };
    stage.object(Cuboid::default(), masked, (relief, mirror, exact));
    stage.object(
        Cuboid::default(),
        Color::srgba(1.0, 1.0, 1.0, 0.5),
        (
            FlatShaded,
            Bump {
                map: image,
                ..default()
            },
        ),
    );
    let overlay = Camera {
        order: 1,
        ..default()
    };
    let (plain, msaa) = (
        plain_camera(&stage.target),
        *stage.world().get::<Msaa>(stage.camera).unwrap(),
    );
    let overlay = stage.spawn((
        plain,
        overlay,
        bevy::camera::visibility::RenderLayers::layer(5),
    ));
    stage.insert(overlay, (msaa, FogLighting::default()));
    stage.settle().unwrap();

    // Each of these hides other shaders.
    stage.remove::<DerivativeView>(stage.camera);
    stage.settle().unwrap();
    stage.remove::<FogDebugView>(stage.camera);
    stage.settle().unwrap();
    stage
}

/// A writer can succeed and still report an error for an entry point.
fn check_entry_points(names: Vec<Result<String, impl ToString>>) -> Result<(), String> {
    names
        .into_iter()
        .try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))
}

fn write_hlsl(shader: &Composed) -> Result<(), String> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V5_1,
        ..default()
    };
    let pipeline = hlsl::PipelineOptions {
        entry_point: Some((shader.stage, shader.entry_point.clone())),
    };
    let mut text = String::new();
    let written =
        hlsl::Writer::new(&mut text, &options, &pipeline).write(&shader.module, &shader.info, None);
    let names = written
        .map_err(|error| error.to_string())?
        .entry_point_names;
    check_entry_points(names)
}

fn write_msl(shader: &Composed) -> Result<(), String> {
    let options = msl::Options {
        lang_version: (2, 4),
        ..default()
    };
    let pipeline = msl::PipelineOptions {
        entry_point: Some((shader.stage, shader.entry_point.clone())),
        ..default()
    };
    let written = msl::write_string(&shader.module, &shader.info, &options, &pipeline);
    let names = written
        .map_err(|error| error.to_string())?
        .1
        .entry_point_names;
    check_entry_points(names)
}

fn write_glsl(shader: &Composed) -> Result<(), String> {
    let written = shader.write_glsl(glsl::Version::Desktop(460));
    match written.map_err(|error| error.to_string()) {
        // GLSL cannot read depth. The effects that do are off on WebGL2, the only place that needs it.
        Err(error) if error.contains("`textureLoad` from depth textures") => Ok(()),
        other => other.map(drop),
    }
}

/// The file that a shader was made from. A game's patch stages are named otherwise.
fn source_file(path: &str) -> &str {
    match path {
        _ if path.ends_with("(as patch stages)") => "tessellation/patches/entry_points.wgsl",
        _ => path,
    }
}

fn shipped_shaders(folder: &Path) -> Vec<String> {
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let shaders = files.flat_map(|path| match path.extension() {
        None => shipped_shaders(&path),
        Some(extension) if extension == "wgsl" => {
            vec![
                path.strip_prefix("src")
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .replace('\\', "/"),
            ]
        }
        Some(_) => Vec::new(),
    });
    shaders.collect()
}

#[test]
fn every_shader_can_be_written_for_every_back_end_and_has_no_known_hazard() {
    let mut unseen = BTreeSet::from_iter(shipped_shaders(Path::new("src")));
    let mut faults = BTreeSet::new();
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        for shader in composed_shaders(&draw_everything(renderer), &[]) {
            unseen.retain(|file| {
                !shader
                    .paths
                    .iter()
                    .any(|path| source_file(path).ends_with(file))
            });
            let errors = [
                ("HLSL", write_hlsl(&shader)),
                ("MSL", write_msl(&shader)),
                ("GLSL", write_glsl(&shader)),
            ];
            let errors = errors
                .into_iter()
                .filter_map(|(language, result)| Some(format!("{language}: {}", result.err()?)));
            let found = errors.chain(hazards::hazards(&shader.module, &shader.info));
            faults.extend(found.map(|fault| format!("{}: {fault}", shader.name)));
        }
    }
    assert!(
        faults.is_empty() && unseen.is_empty(),
        "{faults:#?}\nNot drawn with: {unseen:#?}"
    );
}
