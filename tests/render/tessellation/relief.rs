//! Displaced surfaces are shaded from their maps in each pixel, also while those are edited.

use bevy::{
    asset::uuid_handle,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    math::{Affine2, DVec2},
    prelude::*,
    render::{
        render_resource::{AsBindGroup, TextureFormat},
        settings::{WgpuFeatures, WgpuSettings},
    },
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;
use headless::{Picture, land::mountains};

use crate::{geometry::*, stage::*};

const SHADER: Handle<Shader> = uuid_handle!("3f7c9a10-52de-4b8e-a6c1-7d20e4b9f358");
const SIDE: u32 = 128;

/// A game's own material, whose colour is the normal that it would texture by.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Normals {}

impl Material for Normals {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

/// It looks down on a square of 16 m.
fn stage(plugins: bevy::app::PluginGroupBuilder) -> Stage {
    let mut stage = Stage::with(UVec2::splat(SIDE), plugins, |app| {
        app.add_plugins((
            MaterialPlugin::<Normals>::default(),
            ShadedMaterialPlugin::<Normals>::default(),
        ));
    });
    let source =
        "@fragment fn fragment(in: bevy_pbr::forward_io::VertexOutput) -> @location(0) vec4<f32> {
        return vec4(0.5 + 0.5 * bevy_shadecraft::material::surface_normal(in), 1.0);
    }";
    let source =
        format!("#import bevy_pbr::forward_io\n#import bevy_shadecraft::material\n{source}");
    let mut shaders = stage.world_mut().resource_mut::<Assets<Shader>>();
    shaders
        .insert(&SHADER, Shader::from_wgsl(source, "normals.wgsl"))
        .unwrap();
    stage.on_camera(Projection::from(OrthographicProjection {
        scale: 16.0 / SIDE as f32,
        ..OrthographicProjection::default_3d()
    }));
    stage.look(Vec3::Y * 100.0, Vec3::ZERO);
    stage
}

fn ground(stage: &mut Stage, mesh: impl Into<Mesh>, extra: impl Bundle) -> Entity {
    let (mesh, material) = (stage.add(mesh), stage.add::<Normals>(Normals {}));
    stage.spawn((Mesh3d(mesh), MeshMaterial3d(material), extra))
}

fn square(size: f32) -> Mesh {
    Plane3d::default().mesh().size(size, size).build()
}

fn place(pixel: UVec2) -> Vec2 {
    (pixel.as_vec2() + 0.5) * 16.0 / SIDE as f32 - 8.0
}

fn normal_of(height: impl Fn(DVec2) -> f64, xz: Vec2) -> Vec3 {
    let [x, z] = DVec2::AXES.map(|axis| {
        (height(xz.as_dvec2() + axis * 1e-4) - height(xz.as_dvec2() - axis * 1e-4)) / 2e-4
    });
    vec3(-x as f32, 1.0, -z as f32).normalize()
}

/// The largest angle in degrees between the picture's normals and the expected ones.
fn worst_angle(picture: &Picture, expected: impl Fn(Vec2) -> Option<Vec3>) -> f32 {
    let angles = picture.iter().filter_map(|(pixel, color)| {
        Some((2.0 * color.xyz() - 1.0).angle_between(expected(place(pixel))?))
    });
    angles.reduce(f32::max).unwrap().to_degrees()
}

/// It tiles, and mirrors without a crease.
fn waves(uv: DVec2) -> f64 {
    let phases = uv * std::f64::consts::TAU;
    0.5 + 0.25 * phases.x.cos() + 0.25 * (2.0 * phases.y).cos()
}

fn wave_map(side: u32) -> Image {
    headless::textures::heights(side, |uv| waves(uv.as_dvec2()) as f32)
}

#[test]
fn normals_are_those_of_the_maps_at_any_detail_placement_and_tiling() {
    let repeating = ImagePlugin {
        default_sampler: ImageSamplerDescriptor {
            address_mode_u: ImageAddressMode::Repeat,
            ..default()
        },
    };
    let mut stage = stage(headless::plugins().set(repeating));
    let placement =
        Transform::from_rotation(Quat::from_rotation_y(0.5)).with_scale(vec3(2.0, 3.0, 1.5));
    let uv_transform =
        Affine2::from_scale_angle_translation(Vec2::splat(2.0), 0.3, vec2(-0.2, -0.9));
    let mut mirrored = wave_map(64);
    mirrored.sampler = ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u: ImageAddressMode::MirrorRepeat,
        address_mode_v: ImageAddressMode::MirrorRepeat,
        ..default()
    });
    let detail = Displacement {
        uv_transform: Affine2::from_scale(vec2(5.0, 3.0)),
        ..Displacement::new(stage.add(wave_map(32)), 0.4)
    };
    let entity = ground(
        &mut stage,
        square(16.0),
        (placement, DetailDisplacement(detail.clone())),
    );

    // The default sampler repeats along u, and clamps along v.
    for (map, last_v) in [(mirrored, f64::INFINITY), (wave_map(64), 0.5)] {
        let map = stage.add(map);
        let uv_at = |xz: DVec2| {
            (placement
                .to_matrix()
                .as_dmat4()
                .inverse()
                .transform_point3(xz.extend(0.0).xzy()))
            .xz()
                / 16.0
                + 0.5
        };
        let height = |xz: DVec2| {
            let (uv, map_uv) = (
                uv_at(xz),
                uv_transform.as_daffine2().transform_point2(uv_at(xz)),
            );
            2.0 * waves(map_uv.with_y((map_uv.y - 0.5).clamp(-last_v, last_v) + 0.5))
                + 0.4 * waves(detail.uv_transform.as_daffine2().transform_point2(uv))
        };
        for level in [1.0, 7.0] {
            stage.insert(
                entity,
                (
                    Displacement {
                        uv_transform,
                        ..Displacement::new(map.clone(), 2.0)
                    },
                    Tessellated::level(level),
                ),
            );
            let is_on_edge = |xz: Vec2| {
                ((uv_transform
                    .transform_point2(uv_at(xz.as_dvec2()).as_vec2())
                    .y
                    - 0.5)
                    .abs()
                    - last_v as f32)
                    .abs()
                    < 0.04
            };
            let degrees = worst_angle(&stage.shot(), |xz| {
                (!is_on_edge(xz)).then(|| normal_of(height, xz))
            });
            assert!(degrees < 2.0, "{degrees} degrees at level {level}");
        }
        let off = |at: &Vec3| {
            (f64::from(placement.transform_point(*at).y)
                - height(placement.transform_point(*at).xz().as_dvec2()))
            .abs()
        };
        assert!(
            positions(&stage.bake(entity))
                .iter()
                .all(|at| off(at) < 0.01)
        );
    }
}

#[test]
fn detail_is_shaded_beside_a_bump() {
    let mut settings = WgpuSettings::default();
    for disabled in [None, Some(WgpuFeatures::TEXTURE_BINDING_ARRAY)] {
        settings.disabled_features = disabled;
        let mut stage = Stage::on_device(UVec2::splat(SIDE), settings.clone());
        let lens = OrthographicProjection {
            scale: 16.0 / SIDE as f32,
            ..OrthographicProjection::default_3d()
        };
        stage.on_camera((Projection::from(lens), DerivativeView::Normals));
        stage.look(Vec3::Y * 100.0, Vec3::ZERO);
        let (waves_map, level) = (stage.add(wave_map(64)), stage.add(float_map(4, |_| 0.0)));
        let across = stage.add(headless::textures::heights(64, |uv| {
            waves(uv.yx().as_dvec2()) as f32
        }));
        let detail = Displacement {
            uv_transform: Affine2::from_scale(vec2(3.0, 2.0)),
            ..Displacement::new(waves_map, 0.3)
        };
        let maps = (
            Displacement::new(level, 1.0),
            DetailDisplacement(detail),
            Bump::new(across, 0.5),
        );
        stage.object(square(16.0), matte(), maps);
        let height = |xz: DVec2| {
            let uv = xz / 16.0 + 0.5;
            0.3 * waves(uv * DVec2::new(3.0, 2.0)) + 0.5 * waves(uv.yx())
        };
        let degrees = worst_angle(&stage.shot(), |xz| Some(normal_of(height, xz)));
        assert!(degrees < 2.0, "{degrees} degrees without {disabled:?}");
    }
}

#[test]
fn a_curved_mesh_is_lit_as_its_finest_bake_is_forward_and_deferred() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(96, 96), renderer);
        stage.sun(vec3(-0.5, -0.3, -1.0), false);
        let bumps = Displacement {
            uv_transform: Affine2::from_scale(vec2(1.0, 1.0)),
            ..Displacement::new(
                stage.add(headless::textures::heights(256, |uv| {
                    waves(uv.as_dvec2() * DVec2::new(12.0, 3.0)) as f32
                })),
                0.04,
            )
        };
        let upright = Transform::from_rotation(Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2));
        let ball = stage.object(
            Sphere::new(1.2).mesh().uv(24, 12),
            matte(),
            (bumps, upright, Tessellated::level(1.0)),
        );
        let coarse = stage.shot();
        stage.insert(ball, Tessellated::level(16.0));
        let baked = stage.bake(ball);
        let baked = stage.add(baked);
        stage.remove::<(Displacement, Tessellated)>(ball);
        let plain = stage.shot();
        stage.insert(ball, Mesh3d(baked));
        let fine = stage.shot();
        let error = |picture: &Picture| {
            (32..64)
                .flat_map(|y| (32..64).map(move |x| (x, y)))
                .map(|(x, y)| (picture.at(x, y).x - fine.at(x, y).x).abs())
                .sum::<f32>()
        };
        assert!(
            error(&coarse) < 0.25 * error(&plain),
            "{} and {} on {renderer:?}",
            error(&coarse),
            error(&plain)
        );
    }
}

#[test]
fn gentle_hills_from_an_8_bit_map_have_no_terraces_and_keep_their_values() {
    let mut stage = stage(headless::plugins());
    // The square of 16 m stands for 256 m, with hills of 40 m.
    let hill = |uv: DVec2| 0.5 + 0.08 * (5.0 * uv.x + 1.0).sin() * (4.0 * uv.y).cos();
    let stored = |at: UVec2| (255.0 * hill((at.as_dvec2() + 0.5) / 256.0)).round() as u8;
    let map = stage.add(image(UVec2::splat(256), TextureFormat::R8Unorm, |at| {
        vec![stored(at)]
    }));
    let entity = ground(&mut stage, square(16.0), Displacement::new(map, 2.5));
    let is_inside = |xz: Vec2| xz.abs().max_element() < 7.9;
    let degrees = worst_angle(&stage.shot(), |xz| {
        is_inside(xz).then(|| normal_of(|xz| 2.5 * hill(xz / 16.0 + 0.5), xz))
    });
    assert!(degrees < 1.5, "{degrees}");

    let texels: Vec<UVec2> = (0..256 * 256)
        .step_by(37)
        .map(|at| uvec2(at % 256, at / 256))
        .collect();
    let heights = super::ground::heights(
        stage.world_mut(),
        entity,
        texels
            .iter()
            .map(|at| (at.as_vec2() + 0.5) / 16.0 - 8.0)
            .collect(),
    );
    for (&at, height) in texels.iter().zip(heights) {
        assert!((height.unwrap() / 2.5 * 255.0 - f32::from(stored(at))).abs() < 0.502);
    }
}

#[test]
fn chunks_with_maps_of_their_own_have_no_line_between_them() {
    let mut stage = stage(headless::plugins());
    for (shares_row, is_inset) in [(false, false), (true, false), (true, true)] {
        let chunks = [0, 1, 2, 3].map(|index| {
            let chunk = uvec2(index % 2, index / 2);
            let side = 4 + u32::from(shares_row);
            let map = stage.add(float_map(side, |at| noise(at + 4 * chunk)));
            let margin = if is_inset { 0.5 / side as f32 } else { 0.0 };
            let uv_transform = Affine2::from_scale_angle_translation(
                Vec2::splat(1.0 - 2.0 * margin),
                0.0,
                Vec2::splat(margin),
            );
            let center = chunk.as_vec2() * 8.0 - 4.0;
            ground(
                &mut stage,
                square(8.0),
                (
                    Displacement {
                        uv_transform,
                        ..Displacement::new(map, 1.0)
                    },
                    Transform::from_xyz(center.x, 0.0, center.y),
                ),
            )
        });
        let picture = stage.shot();
        let step = |a: UVec2, b: UVec2| picture.at(a.x, a.y).distance(picture.at(b.x, b.y));
        let worst = |line: u32| {
            (0..SIDE)
                .map(|at| {
                    step(uvec2(line - 1, at), uvec2(line, at))
                        .max(step(uvec2(at, line - 1), uvec2(at, line)))
                })
                .fold(0.0, f32::max)
        };
        let inside = (1..SIDE)
            .filter(|&line| line != SIDE / 2)
            .map(worst)
            .fold(0.0, f32::max);
        assert!(
            inside > 0.005 && worst(SIDE / 2) <= inside,
            "{} at the seams and {inside} inside",
            worst(SIDE / 2)
        );
        chunks
            .into_iter()
            .for_each(|chunk| _ = stage.world_mut().despawn(chunk));
    }
}

#[test]
fn after_edits_of_either_kind_the_picture_is_that_of_a_fresh_map_and_little_was_made_again() {
    // Neither side is a multiple of a block's, and the view reads the smaller mip levels too.
    let size = uvec2(700, 450);
    for format in [
        TextureFormat::R32Float,
        TextureFormat::R16Uint,
        TextureFormat::R8Unorm,
    ] {
        let mut stage = Stage::new(uvec2(160, 120));
        stage.sun(vec3(-1.0, -0.6, -0.3), false);
        stage.look(vec3(0.0, 7.0, 9.0), Vec3::ZERO);
        let map = stage.add(image(size, format, |at| {
            let value = mountains(at.as_vec2() / 100.0, 6);
            match format {
                TextureFormat::R32Float => value.to_ne_bytes().into(),
                TextureFormat::R16Uint => ((value * 65535.0) as u16).to_ne_bytes().into(),
                _ => vec![(value * 255.0) as u8],
            }
        }));
        let terrain = stage.object(
            square(10.0),
            matte(),
            (
                Displacement::new(map.clone(), 2.0),
                Tessellated::pixel_error(0.1),
            ),
        );
        let bumpy = stage.object(
            square(30.0),
            matte(),
            (
                Bump::new(map.clone(), 3.0),
                Transform::from_xyz(0.0, -1.0, 0.0),
            ),
        );
        let before = stage.shot();

        let (mut made, area) = (0, IRect::new(110, 120, 140, 132));
        stage
            .world_mut()
            .commands()
            .queue(EditHeights::new(&map, area, |_, value| value - 0.03));
        stage.world_mut().flush();
        while made == 0 || stage.status().is_busy {
            stage.frames(1);
            made += stage.status().generated_triangles;
        }
        assert!(
            made * 3 < stage.status().triangles,
            "{made} of {}",
            stage.status().triangles
        );
        let mut images = stage.world_mut().resource_mut::<Assets<Image>>();
        let mut edited = images.get_mut(&map).unwrap();
        let data = edited.data.as_mut().unwrap();
        let last_rows = data.len() - data.len() / 45;
        data[last_rows..].fill(0);
        let copy = edited.clone();
        drop(edited);

        let after = stage.shot();
        let copy = stage.add::<Image>(copy);
        stage.insert(terrain, Displacement::new(copy.clone(), 2.0));
        stage.insert(bumpy, Bump::new(copy, 3.0));
        assert!(differing(&after, &before, 0.02) > 100);
        assert_eq!(differing(&after, &stage.shot(), 0.002), 0, "{format:?}");
    }
}

#[test]
fn a_map_that_replaces_a_placeholder_of_another_size_gives_the_normals() {
    let mut stage = stage(headless::plugins());
    let map = stage.add(float_map(2, |_| 0.0));
    ground(
        &mut stage,
        square(16.0),
        Displacement::new(map.clone(), 2.0),
    );
    stage.settle().unwrap();
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .insert(&map, wave_map(128))
        .unwrap();
    let expected = |xz: Vec2| {
        (xz.abs().max_element() < 7.8).then(|| normal_of(|xz| 2.0 * waves(xz / 16.0 + 0.5), xz))
    };
    assert!(worst_angle(&stage.shot(), expected) < 1.0);
}

#[test]
fn a_map_past_the_limit_is_refused_with_its_size() {
    let mut stage = Stage::new(super::SMALL);
    let mut wide = image(uvec2(8193, 2), TextureFormat::R8Unorm, |_| vec![255]);
    wide.asset_usage = bevy::asset::RenderAssetUsages::MAIN_WORLD;
    let map = stage.add(wide);
    let entity = stage.object(
        square(1.0),
        matte(),
        (Name::new("too_wide"), Displacement::new(map, 1.0)),
    );
    assert_eq!(positions(&stage.bake(entity))[0].y, 0.0);
    assert!(headless::logged("too_wide")[0].contains("8193 by 2 texels"));
}
