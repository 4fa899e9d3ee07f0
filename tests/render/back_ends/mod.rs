//! Every shader that we ship, as composed, through the writers for DirectX 12, Metal and OpenGL.

mod composed;
mod hazards;
#[cfg(target_os = "linux")]
mod registers;
mod sources;
mod writers;

use std::{collections::BTreeSet, path::Path};

use bevy::{
    anti_alias::taa::TemporalAntiAliasing, pbr::material_uses_bindless_resources, prelude::*,
    render::settings::WgpuSettings,
};
use bevy_shadecraft::prelude::*;

use self::composed::composed_shaders;
use crate::{
    stage::*,
    together::{gallery::*, saved::spawn_every_component},
};

/// Draws with all our shaders.
fn draw_everything(renderer: Renderer, device: WgpuSettings) -> Stage {
    let mut stage =
        Stage::with_own_material_and(uvec2(32, 24), plugins_for(device)).rendered(renderer);
    stage.set_own_fragment(
        "#import bevy_shadecraft::fog::apply_fog
        #import bevy_shadecraft::{material::apply_lighting, projectors::apply_projectors}",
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
    let live = stage.app.target(
        uvec2(4, 4),
        bevy::render::render_resource::TextureFormat::Rgba16Float,
    );
    stage.object(Plane3d::default(), matte(), Displacement::new(live, 0.1));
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

fn assert_every_shader_can_be_written(device: WgpuSettings) {
    let mut unseen = BTreeSet::from_iter(shipped_shaders(Path::new("src")));
    // Only WebGL2 runs this one, and `weak_device` writes it for that.
    unseen.retain(|file| !file.ends_with("rows.wgsl"));
    let mut faults = BTreeSet::new();
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let stage = draw_everything(renderer, device.clone());
        let shaders = composed_shaders(&stage, &[]);
        assert_eq!(
            shaders.iter().any(writers::has_binding_arrays),
            material_uses_bindless_resources::<StandardMaterial>(stage.world().resource())
        );
        for shader in shaders {
            unseen.retain(|file| {
                !shader
                    .paths
                    .iter()
                    .any(|path| source_file(path).ends_with(file))
            });
            let found =
                writers::errors(&shader).chain(hazards::hazards(&shader.module, &shader.info));
            faults.extend(found.map(|fault| format!("{}: {fault}", shader.name)));
        }
    }
    assert!(
        faults.is_empty() && unseen.is_empty(),
        "{faults:#?}\nNot drawn with: {unseen:#?}"
    );
}

#[test]
fn every_shader_can_be_written_for_every_back_end_and_has_no_known_hazard() {
    assert_every_shader_can_be_written(webgpu_limits());
}

/// Metal and DirectX 12 get these.
#[test]
#[ignore = "Mesa 22 is not bindless"]
fn on_a_newer_driver_the_bindless_shaders_can_be_written_too() {
    assert_every_shader_can_be_written(default());
}
