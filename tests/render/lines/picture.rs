//! Edges of the camera's picture and of textures, pixel by pixel.

use bevy::{
    anti_alias::fxaa::Fxaa, image::ImageSampler, prelude::*, render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::pixel_stage;
use crate::{geometry::noise, stage::*};

const SIDE: u32 = 48;

/// Cells of 3 by 5 pixels, so that steps fall on even and odd columns and rows.
fn cells(seed: u32) -> Image {
    let channel = |at: UVec2, channel: u32| {
        (100.0 + 50.0 * noise(at / uvec2(3, 5) + 100 * channel + 1000 * seed)) as u8
    };
    let mut image = image(UVec2::splat(SIDE), TextureFormat::Rgba8UnormSrgb, |at| {
        vec![channel(at, 0), channel(at, 1), channel(at, 2), 255]
    });
    image.sampler = ImageSampler::nearest();
    image
}

fn textured_stage() -> (Stage, Entity, Handle<Image>) {
    let mut stage = pixel_stage(UVec2::splat(SIDE));
    let texture = stage.add(cells(0));
    let material = StandardMaterial {
        base_color_texture: Some(texture.clone()),
        ..unlit(Color::WHITE)
    };
    let quad = stage.object(Rectangle::from_length(SIDE as f32), material, ());
    (stage, quad, texture)
}

fn encoded(color: Vec4) -> Vec3 {
    Srgba::from(LinearRgba::from_vec4(color)).to_vec3()
}

/// The strength of an edge; `None` where rounding decides it.
fn expected(
    source: &Picture,
    UVec2 { x, y }: UVec2,
    mode: EdgeMode,
    derivatives: Derivatives,
) -> Option<f32> {
    let grey = |x: u32, y: u32| encoded(source.at(x.min(SIDE - 1), y.min(SIDE - 1))).length();
    let (column, row) = if derivatives == Derivatives::Fine {
        (x, y)
    } else {
        (x & !1, y & !1)
    };
    let slope = vec2(
        grey(x | 1, row) - grey(x & !1, row),
        grey(column, y & !1) - grey(column, y | 1),
    );
    let (measure, threshold) = match mode {
        EdgeMode::FullResolution { threshold } => (
            (grey(x + 1, y) - grey(x, y)).abs() + (grey(x, y + 1) - grey(x, y)).abs(),
            threshold,
        ),
        EdgeMode::X { gain } => (gain * slope.x, None),
        EdgeMode::Y { gain } => (gain * slope.y, None),
        EdgeMode::Gradient { threshold } => (slope.length(), threshold),
        EdgeMode::Fwidth { threshold } => (slope.abs().element_sum(), threshold),
    };
    match threshold {
        Some(threshold) => {
            ((measure - threshold).abs() > 0.003).then_some(f32::from(measure > threshold))
        }
        None => Some(measure.clamp(0.0, 1.0)),
    }
}

fn assert_every_mode(
    stage: &mut Stage,
    source: &Picture,
    mut apply: impl FnMut(&mut Stage, Edges),
) {
    let raw = [
        EdgeMode::FullResolution { threshold: None },
        EdgeMode::Gradient { threshold: None },
        EdgeMode::Fwidth { threshold: None },
    ];
    for mode in [
        default(),
        EdgeMode::X_DERIVATIVE,
        EdgeMode::Y_DERIVATIVE,
        EdgeMode::STEPPED_GRADIENT,
        EdgeMode::STEPPED_FWIDTH,
    ]
    .into_iter()
    .chain(raw)
    {
        for derivatives in [Derivatives::Fine, Derivatives::Coarse] {
            apply(
                stage,
                Edges {
                    derivatives,
                    ..Edges::alone(mode)
                },
            );
            let picture = stage.shot();
            let matches = |derivatives| {
                picture.iter().all(|(at, color)| {
                    expected(source, at, mode, derivatives)
                        .is_none_or(|strength| (encoded(color).x - strength).abs() < 0.012)
                })
            };
            assert!(
                matches(derivatives) || matches(Derivatives::Fine),
                "{mode:?}, {derivatives:?}"
            );
            assert!(count(&picture, |color| color.x > 1e-3) > 100);
        }
    }
    apply(
        stage,
        Edges {
            color: LinearRgba::RED.into(),
            ..default()
        },
    );
    for (at, color) in stage.shot().iter() {
        let wanted = expected(source, at, default(), default())
            .map(|strength| source.at(at.x, at.y).xyz().lerp(Vec3::X, strength));
        assert!(
            wanted.is_none_or(|wanted| color.xyz().abs_diff_eq(wanted, 0.003)),
            "{at}"
        );
    }
}

#[test]
fn image_edges_equal_a_cpu_computation() {
    let (mut stage, ..) = textured_stage();
    let source = stage.shot();
    assert_every_mode(&mut stage, &source, |stage, edges| {
        stage.on_camera(ImageEdges(edges))
    });
    stage.remove::<ImageEdges>(stage.camera);
    assert_eq!(differing(&stage.shot(), &source, 0.0), 0);
}

#[test]
fn texture_edges_equal_a_cpu_computation_and_follow_the_texture() {
    let (mut stage, quad, texture) = textured_stage();
    let source = stage.shot();
    assert_every_mode(&mut stage, &source, |stage, edges| {
        stage.insert(quad, TextureEdges(edges))
    });
    let before = stage.shot();
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .get_mut(&texture)
        .unwrap()
        .data = cells(1).data;
    stage.frames(1);
    let at_once = stage.picture();
    assert!(
        differing(&at_once, &before, 0.1) > 200 && differing(&at_once, &stage.shot(), 0.0) == 0
    );
}

#[test]
fn edge_smoothing_comes_closer_to_a_supersampled_picture_and_touches_only_edges() {
    const SIZE: u32 = 160;
    let scene = |scale: u32| {
        let mut stage = Stage::new(UVec2::splat(SIZE * scale));
        stage.object(
            Annulus::new(1.3, 1.5).mesh().resolution(128),
            unlit(Color::WHITE),
            (),
        );
        for index in 0..5 {
            let transform = Transform::from_xyz(0.0, 0.0, 0.01 * index as f32)
                .with_rotation(Quat::from_rotation_z(0.06 + 0.29 * index as f32));
            stage.object(
                Rectangle::from_length(1.7 - 0.3 * index as f32),
                unlit(Color::hsl(
                    70.0 * index as f32,
                    0.8,
                    0.3 + 0.4 * (index % 2) as f32,
                )),
                transform,
            );
        }
        stage
    };
    let large = scene(8).shot();
    let error = |picture: &Picture| {
        let truth = |at: UVec2| {
            (0..64)
                .map(|tap| large.at(8 * at.x + tap % 8, 8 * at.y + tap / 8))
                .sum::<Vec4>()
                / 64.0
        };
        (picture
            .iter()
            .map(|(at, color)| (color - truth(at)).xyz().length_squared())
            .sum::<f32>()
            / (3 * SIZE * SIZE) as f32)
            .sqrt()
    };
    let mut stage = scene(1);
    let aliased = stage.shot();
    stage.on_camera(Fxaa::default());
    let fxaa = stage.shot();
    stage.remove::<Fxaa>(stage.camera);
    stage.on_camera(EdgeSmoothing::default());
    let smooth = stage.shot();

    println!(
        "RMS error: none {:.4}, FXAA {:.4}, EdgeSmoothing {:.4}",
        error(&aliased),
        error(&fxaa),
        error(&smooth)
    );
    assert!(error(&smooth) < 0.95 * error(&fxaa));
    for (UVec2 { x, y }, color) in smooth
        .iter()
        .filter(|(at, _)| at.min_element() > 0 && at.max_element() < SIZE - 1)
    {
        let is_flat = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
            .iter()
            .all(|&(u, v)| aliased.at(u, v) == aliased.at(x, y));
        assert!(!is_flat || color == aliased.at(x, y));
    }
}
