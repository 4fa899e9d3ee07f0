//! Stages that a game writes, and motion under TAA.

use std::time::Duration;

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    core_pipeline::prepass::{MotionVectorPrepass, ViewPrepassTextures},
    mesh::morph::MeshMorphWeights,
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;

use super::{SMALL, drawing::deformable_ball};
use crate::{geometry::*, stage::*};

fn shader(stage: &mut Stage, name: &str, body: &str) -> Handle<Shader> {
    let imports = "#import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point, output_point, patch_data, \
        pixels_per_unit, sampler_b, set_output_point, set_patch_data, stage, texture_b}";
    stage.add(Shader::from_wgsl(format!("{imports}\n{body}"), name))
}

fn staged(stage: &mut Stage, patches: Patches, settings: PatchShader) -> Entity {
    let (patches, material) = (
        stage.add(patches),
        stage.add::<StandardMaterial>(unlit(Color::WHITE)),
    );
    stage.spawn((PatchSurface(patches), settings, MeshMaterial3d(material)))
}

#[test]
fn both_stages_see_points_outputs_parameters_textures_and_time() {
    let mut stage = Stage::new(SMALL);
    let shader = shader(&mut stage, "everything.wgsl", "
        fn control(p: Patch) -> Levels {
            var sum = vec4(0.0);
            for (var i = 0u; i < p.size; i++) { sum += input_point(p, i); }
            set_output_point(p, 31u, sum);
            set_patch_data(p, 3u, vec4(f32(p.index), stage.time, textureSampleLevel(texture_b, sampler_b, vec2(0.5), 0.0).g, 0.0));
            return Levels(vec4(stage.parameters[7].x), vec2(stage.parameters[7].x));
        }
        fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
            let seen = vec3(stage.parameters[0].y, stage.time, textureSampleLevel(texture_b, sampler_b, at.xy, 0.0).g);
            return Vertex(output_point(p, 31u).xyz + at, seen, at.xy, patch_data(p, 3u));
        }");
    let texture = stage.add(image(UVec2::ONE, TextureFormat::Rgba8Unorm, |_| {
        vec![0, 51, 0, 255]
    }));
    let mut settings = PatchShader {
        shader,
        output_points: 32,
        textures: [None, Some(texture)],
        ..default()
    };
    (settings.parameters[0].y, settings.parameters[7].x) = (9.0, 2.0);
    stage.frames(1);
    stage.set_time_step(Duration::from_millis(125));
    stage.frames(2);
    stage.set_time_step(Duration::ZERO);

    for size in [1, 32] {
        let points = (0..3 * size)
            .map(|at| Vec4::splat((at / size) as f32))
            .collect();
        let entity = staged(
            &mut stage,
            Patches::new(size, points).unwrap(),
            settings.clone(),
        );
        let mesh = stage.bake(entity);
        assert_eq!(triangles(&mesh).len(), 3 * 8);
        let (uvs, colors) = (
            attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_0),
            attribute::<Vec4>(&mesh, Mesh::ATTRIBUTE_COLOR),
        );
        for (vertex, position) in positions(&mesh).into_iter().enumerate() {
            let patch = (vertex / 9) as f32;
            assert_eq!(position, patch * size as f32 + uvs[vertex].extend(0.0));
            assert!(colors[vertex].abs_diff_eq(vec4(patch, 0.25, 0.2, 0.0), 1e-6));
            assert!(
                attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL)[vertex]
                    .abs_diff_eq(vec3(9.0, 0.25, 0.2), 1e-6)
            );
        }
        for (level, expected) in [(5.0, 3 * 50), (0.0, 0), (1.0, 3 * 2)] {
            stage
                .world_mut()
                .get_mut::<PatchShader>(entity)
                .unwrap()
                .parameters[7]
                .x = level;
            assert_eq!(triangles(&stage.bake(entity)).len(), expected);
        }
    }
}

const SLIDING_SHEET: &str = "
    fn control(p: Patch) -> Levels {
        set_patch_data(p, 0u, vec4(stage.parameters[0].x));
        return Levels(vec4(stage.parameters[1].x + 1.0), vec2(stage.parameters[1].x + 1.0));
    }
    fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
        let position = vec3(at.xy - 0.5 + vec2(patch_data(p, 0u).x, stage.parameters[0].y), 0.0);
        return Vertex(position, vec3(0.0, 0.0, 1.0), at.xy, vec4(1.0));
    }";

fn one_point() -> Patches {
    Patches::new(1, vec![Vec4::ZERO]).unwrap()
}

#[test]
fn a_broken_shader_gives_one_error_and_can_be_mended() {
    let mut stage = Stage::new(SMALL);
    stage.allow_failed_pipelines = true;
    let broken = shader(
        &mut stage,
        "broken_sheet.wgsl",
        &SLIDING_SHEET.replace("at.xy - 0.5", "at.xy - undefined_name"),
    );
    let binding = "@group(2) @binding(0) var<uniform> own: f32;".to_owned()
        + &SLIDING_SHEET.replace("- 0.5", "- own");
    let binding = shader(&mut stage, "binding_sheet.wgsl", &binding);
    for shader in [&broken, &broken, &binding] {
        staged(
            &mut stage,
            one_point(),
            PatchShader {
                shader: shader.clone(),
                ..default()
            },
        );
    }
    stage.object(
        Sphere::new(0.3),
        unlit(LinearRgba::RED),
        Transform::from_xyz(1.2, 0.0, 0.0),
    );
    let picture = stage.shot();
    assert!(
        count(&picture, |color| color.x > 0.5) > 10 && count(&picture, |color| color.y > 0.5) == 0
    );
    let errors = headless::logged("broken_sheet.wgsl");
    assert!(
        errors.len() == 1 && errors[0].contains("undefined_name") && errors[0].contains(":8:"),
        "{errors:?}"
    );
    let errors = headless::logged("binding_sheet.wgsl");
    assert!(
        errors.len() == 1 && errors[0].contains("declares no bindings"),
        "{errors:?}"
    );

    let mended = shader(&mut stage, "mended_sheet.wgsl", SLIDING_SHEET);
    let mut shaders = stage.world_mut().resource_mut::<Assets<Shader>>();
    let mended = shaders.get(&mended).unwrap().clone();
    shaders.insert(&broken, mended).unwrap();
    stage.frames(4);
    assert!(count(&stage.shot(), |color| color.y > 0.5) > 80);
}

/// The motion vector at the centre of the picture, in pixels.
fn central_motion(stage: &Stage) -> Vec2 {
    let world = stage.render_world();
    let textures = world
        .try_query::<&ViewPrepassTextures>()
        .unwrap()
        .single(world)
        .unwrap();
    let picture = stage.read_texture(textures.motion_vectors_view().unwrap());
    picture.at(picture.size.x / 2, picture.size.y / 2).xy() * picture.size.as_vec2()
}

#[test]
fn animated_stages_have_true_motion_vectors_even_as_levels_change() {
    let mut stage = Stage::new(uvec2(64, 64));
    stage.on_camera(MotionVectorPrepass);
    let shader = shader(&mut stage, "sheet.wgsl", SLIDING_SHEET);
    let entity = staged(
        &mut stage,
        one_point(),
        PatchShader {
            shader,
            ..default()
        },
    );
    stage.settle().unwrap();
    let expected = stage.pixel_of(vec3(0.02, -0.01, 0.0)) - stage.pixel_of(Vec3::ZERO);
    for frame in 1..16 {
        let parameters = &mut stage
            .world_mut()
            .get_mut::<PatchShader>(entity)
            .unwrap()
            .into_inner()
            .parameters;
        (parameters[0], parameters[1].x) =
            (vec4(0.02, -0.01, 0.0, 0.0) * frame as f32, frame as f32);
        stage.frames(1);
        assert!(
            central_motion(&stage).abs_diff_eq(expected, 0.01),
            "{} in frame {frame}",
            central_motion(&stage)
        );
    }
    assert!(stage.status().triangles > 18, "the levels did change");
    stage.frames(1);
    assert!(central_motion(&stage).length() < 1e-3);
}

#[test]
fn skinning_and_morphs_have_true_motion_vectors_even_as_levels_change() {
    let mut stage = Stage::new(uvec2(64, 64));
    stage.on_camera((
        MotionVectorPrepass,
        Projection::from(OrthographicProjection {
            scale: 0.02,
            ..OrthographicProjection::default_3d()
        }),
    ));
    // With bindless materials, Bevy's own prepass for this mesh is one slot too much for Metal.
    stage.checks_platforms = false;
    let (entity, joint) = deformable_ball(&mut stage);
    stage.look(vec3(0.5, 0.0, 4.0), vec3(0.5, 0.0, 0.0));
    stage.insert(
        entity,
        Tessellated {
            strength: 0.0,
            ..Tessellated::level(2.0)
        },
    );
    stage.settle().unwrap();
    for frame in 1..10 {
        let weight = 0.04 * frame as f32;
        stage.insert(joint, Transform::from_xyz(0.0, 0.004 * frame as f32, 0.0));
        stage.insert(
            entity,
            (
                MeshMorphWeights::Value {
                    weights: vec![weight],
                },
                Tessellated {
                    strength: 0.0,
                    ..Tessellated::level(frame as f32)
                },
            ),
        );
        stage.frames(1);
        // The point at x = 0.51 follows the joint by half, and was at x / (1 + weight) at rest.
        let expected = vec2(0.04 * 0.51 / (1.0 + weight), -0.002) / 0.02;
        assert!(
            central_motion(&stage).abs_diff_eq(expected, 0.01),
            "{} in frame {frame}",
            central_motion(&stage)
        );
    }
}

#[test]
fn a_moving_striped_sheet_leaves_no_trail_under_taa() {
    let mut stage = Stage::new(uvec2(96, 96));
    stage.look(vec3(0.0, 0.0, 1.0), Vec3::ZERO);
    stage.on_camera(TemporalAntiAliasing::default());
    let stripes = SLIDING_SHEET.replace(
        "vec4(1.0));",
        "vec4(vec3(0.5 + 0.5 * sin(at.x * 100.0)), 1.0));",
    );
    let mut settings = PatchShader {
        shader: shader(&mut stage, "stripes.wgsl", &stripes),
        ..default()
    };
    settings.parameters[1].x = 63.0;
    let entity = staged(&mut stage, one_point(), settings);
    stage.settle().unwrap();
    let pixel = 1.0 / (stage.pixel_of(Vec3::X).x - 48.0);
    for frame in -8..=0 {
        stage
            .world_mut()
            .get_mut::<PatchShader>(entity)
            .unwrap()
            .parameters[0]
            .x = frame as f32 * pixel;
        stage.frames(if frame == -8 { 24 } else { 1 });
    }
    let moving = stage.picture();
    stage.frames(24);
    let jumps = differing(&moving, &stage.picture(), 0.15);
    assert!(jumps < 100, "{jumps} pixels lag behind");
}

#[test]
fn a_16_bit_grey_png_works_as_a_texture_and_as_a_slide() {
    let grey = || {
        super::displacement::png(image::ImageBuffer::from_pixel(
            3,
            5,
            image::Luma([40000_u16]),
        ))
    };
    for mut stage in [Stage::new(SMALL), Stage::with_webgpu_limits(SMALL)] {
        let shader = shader(&mut stage, "grey.wgsl", "
            fn control(p: Patch) -> Levels { return Levels(vec4(1.0), vec2(1.0)); }
            fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
                return Vertex(at + 9.0, at, at.xy, textureSampleLevel(texture_b, sampler_b, at.xy, 0.0));
            }");
        let texture = stage.add(grey());
        let entity = staged(
            &mut stage,
            one_point(),
            PatchShader {
                shader,
                textures: [None, Some(texture.clone())],
                ..default()
            },
        );
        let color = attribute::<Vec4>(&stage.bake(entity), Mesh::ATTRIBUTE_COLOR)[0];
        assert!(
            color.abs_diff_eq(Vec3::splat(40000.0 / 65535.0).extend(1.0), 5e-4),
            "{color}"
        );

        stage.object(Rectangle::from_length(9.0), unlit(Color::BLACK), ());
        stage.spawn((deep_paint(texture, 2.0), Transform::from_xyz(0.0, 0.0, 1.0)));
        let expected = Srgba::gamma_function(40000.0 / 65535.0);
        assert!(
            stage
                .shot()
                .at(16, 16)
                .xyz()
                .abs_diff_eq(Vec3::splat(expected), 0.01)
        );
    }
}

#[test]
fn every_camera_counts_and_more_entities_take_no_more_dispatches() {
    let mut stage = Stage::new(uvec2(128, 128));
    let shader = shader(
        &mut stage,
        "adaptive.wgsl",
        "
        fn control(p: Patch) -> Levels {
            let level = max(pixels_per_unit(input_point(p, 0u).xyz) / 4.0, 1.0);
            return Levels(vec4(level), vec2(level));
        }
        fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
            return Vertex(input_point(p, 0u).xyz + at, vec3(0.0, 0.0, 1.0), at.xy, vec4(1.0));
        }",
    );
    let (patches, settings) = (
        Patches::new(1, vec![Vec4::W, vec4(500.0, 0.0, 0.0, 1.0)]).unwrap(),
        PatchShader {
            shader,
            ..default()
        },
    );
    let first = staged(&mut stage, patches.clone(), settings.clone());
    let halves = |mesh: Mesh| {
        [true, false].map(|is_near| {
            triangles(&mesh)
                .iter()
                .filter(|[a, ..]| (a.x < 250.0) == is_near)
                .count()
        })
    };
    let [fine, coarse] = halves(stage.bake(first));
    assert!(fine > 100 && coarse == 2, "{fine} and {coarse}");
    stage.spawn((
        plain_camera(&stage.target),
        Camera {
            order: 1,
            ..default()
        },
        Transform::from_xyz(500.0, 0.0, 4.0),
    ));
    assert_eq!(halves(stage.bake(first)), [fine; 2]);

    let alone = stage.status();
    (0..49).for_each(|_| _ = staged(&mut stage, patches.clone(), settings.clone()));
    stage.settle().unwrap();
    assert_eq!(
        (stage.status().triangles, stage.status().dispatches),
        (50 * alone.triangles, alone.dispatches)
    );
}
