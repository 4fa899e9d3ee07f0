//! How even ink is, in stills and in motion.

use bevy::{
    camera::{ImageRenderTarget, RenderTarget},
    mesh::PrimitiveTopology,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::*;

fn white_ink(width: f32) -> InkLines {
    let line = |width| InkLine {
        width,
        color: Color::WHITE,
    };
    InkLines {
        silhouettes: line(width),
        creases: line(0.625 * width),
        thinning_distance: f32::INFINITY,
        ..default()
    }
}

#[test]
fn a_line_is_even_and_true_at_every_width_slope_and_msaa() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(uvec2(96, 128));
        let sheet = stage.object(Rectangle::from_length(400.0), unlit(Color::BLACK), ());
        let mut worst = Vec2::ZERO;
        for width in [0.3, 1.0, 2.0, 5.0, 20.0] {
            for angle in [0.0, 0.04, 0.13, 0.3, 0.5, 0.7, -0.2, -0.78_f32] {
                let turn = Quat::from_rotation_z(angle);
                stage.insert(
                    sheet,
                    Transform::from_translation(turn * Vec3::Y * -200.0).with_rotation(turn),
                );
                stage.on_camera((msaa, white_ink(width)));
                let picture = stage.shot();
                for x in 20..76 {
                    let column = || (0..128).map(|y| (y as f32 + 0.5, picture.at(x, y).x));
                    let sum: f32 = column().map(|(_, ink)| ink).sum();
                    let middle = column().map(|(y, ink)| y * ink).sum::<f32>() / sum;
                    let true_middle = 64.0 - (x as f32 + 0.5 - 48.0) * angle.tan();
                    let errors = vec2(
                        (sum * angle.cos() - width) / width.clamp(0.0, 2.0),
                        (middle - true_middle) * angle.cos(),
                    );
                    // A stair of pixels without anti-aliasing is off by up to half a pixel, in its place and
                    // in its width. Both limits lie below that.
                    assert!(
                        errors.abs().cmplt(vec2(0.3, 0.4)).all(),
                        "{errors} at {x}: {width} px, {angle} rad, {msaa:?}"
                    );
                    worst = worst.max(errors.abs());
                }
            }
        }
        println!(
            "{msaa:?}: width within {:.2} of itself, place within {:.2} px",
            worst.x, worst.y
        );
    }
}

/// Slides `model` across the pixels as a line that leans from the upright, and gives the least and the most
/// ink in any row of the picture's middle, in pixels.
fn ink_in_rows(stage: &mut Stage, model: Mesh) -> (f32, f32) {
    let model = stage.object(model, unlit(Color::BLACK), ());
    let mut sums = Vec::new();
    for lean in [0.03, 0.11, -0.3] {
        stage.insert(model, Transform::from_rotation(Quat::from_rotation_z(lean)));
        let picture = stage.shot();
        let row = |y| (28..68).map(|x| picture.at(x, y).x).sum::<f32>() * lean.cos();
        sums.extend((16..80).map(row));
    }
    stage.world_mut().despawn(model);
    (sums.iter()).fold((f32::MAX, 0.0), |(least, most), &sum| {
        (least.min(sum), most.max(sum))
    })
}

/// An upright wall that goes through these points in X and Z, with a normal for each end of each face.
fn wall(points: &[Vec2], normal: impl Fn(usize, usize) -> Vec2) -> Mesh {
    let corners = (0..points.len() - 1).flat_map(|face| {
        [(0, -1), (1, -1), (1, 1), (0, -1), (1, 1), (0, 1)].map(|(end, up)| (face, end, up))
    });
    let (positions, normals): (Vec<_>, Vec<_>) = corners
        .map(|(face, end, up)| {
            let position = points[face + end].extend(99.0 * up as f32).xzy();
            (position, normal(face, end).extend(0.0).xzy())
        })
        .unzip();
    Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
}

fn face_normal(points: &[Vec2], face: usize) -> Vec2 {
    (points[face + 1] - points[face]).perp().normalize()
}

#[test]
fn a_step_has_an_even_line_however_narrow_its_side_is() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(UVec2::splat(96));
        stage.on_camera((msaa, white_ink(2.0)));
        for height in [1.2, 2.0, 3.0, 4.5, 7.0] {
            for turn in [-0.3, 0.1, 0.3, 0.6] {
                let points = [(-99.0, height), (0.0, height), (0.0, 0.0), (99.0, 0.0)]
                    .map(|point| Vec2::from_angle(turn).rotate(point.into()));
                let step = wall(&points, |face, _| face_normal(&points, face));
                let (least, most) = ink_in_rows(&mut stage, step);
                // A crease is 1.25 px wide and a silhouette 2. A row under 0.9 px has a gap, and one with
                // about half of another's ink has lost one of two lines.
                assert!(
                    least > 0.9 && least > 0.55 * most,
                    "{least} to {most} px on a step of {height} px at {turn} rad, {msaa:?}"
                );
            }
        }
    }
}

#[test]
fn a_fold_has_an_even_line_if_it_is_sharp_or_has_a_bevel_narrower_than_a_pixel() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(UVec2::splat(96));
        stage.on_camera((msaa, white_ink(2.0)));
        for (degrees, width) in [
            (42.0, 1e-3),
            (62.0, 0.4),
            (62.0, 0.9),
            (90.0, 0.4),
            (90.0, 0.9),
        ] {
            for is_rounded in [false, true] {
                let back = -99.0 * (0.5 * f32::to_radians(degrees)).tan();
                let points = [
                    (-99.0, back),
                    (-0.5 * width, 0.0),
                    (0.5 * width, 0.0),
                    (99.0, back),
                ]
                .map(Vec2::from);
                let fold = wall(&points, |face, end| {
                    face_normal(
                        &points,
                        if is_rounded && face == 1 {
                            2 * end
                        } else {
                            face
                        },
                    )
                });
                let (least, most) = ink_in_rows(&mut stage, fold);
                // One crease is 1.25 px wide, so a gap is under 0.9 px and a doubled line has 2.5.
                assert!(
                    least > 0.9 && most < 2.5,
                    "{least} to {most} px on {degrees}° over {width} px, rounded: {is_rounded}, {msaa:?}"
                );
            }
        }
    }
}

#[test]
fn a_wire_has_ink_on_both_sides_and_a_speck_has_none() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(UVec2::splat(96));
        stage.on_camera((msaa, white_ink(2.0)));
        let (least, most) = ink_in_rows(&mut stage, Rectangle::new(1.4, 200.0).into());
        // Two lines of 2 px, 1.4 px apart, cover 3.4 px. One alone covers 2, and two that add up cover 4.
        assert!(least > 2.8 && most < 4.0, "{least} to {most} px, {msaa:?}");
        let speck = Mesh::from(Rectangle::new(0.9, 0.9)).translated_by(vec3(0.5, 0.5, 0.0));
        assert_eq!(ink_in_rows(&mut stage, speck).1, 0.0, "{msaa:?}");
    }
}

#[test]
fn roofs_have_even_lines_however_far_back_an_orthographic_camera_is() {
    let mut stage = pixel_stage(uvec2(160, 120));
    let lens = OrthographicProjection {
        scale: 0.05,
        ..OrthographicProjection::default_3d()
    };
    let ink = InkLines {
        thinning_distance: 15.0,
        ..white_ink(2.0)
    };
    stage.on_camera((Projection::from(lens), Msaa::Sample4, ink));
    stage.object(
        Plane3d::default().mesh().size(99.0, 99.0),
        unlit(Color::BLACK),
        (),
    );
    stage.object(Cuboid::new(3.0, 3.0, 2.0), unlit(Color::BLACK), ());
    let [near, far] = [6.0, 100.0].map(|distance| {
        stage.look(vec3(0.6, 0.5, 0.7) * distance, Vec3::ZERO);
        stage.shot()
    });
    // The silhouette of the box alone has more ink than that, and one lost edge is some 50 pixels.
    assert!(redness(&near) > 400.0 && differing(&near, &far, 0.2) < 10);
}

#[test]
fn detail_that_is_too_dense_fades_and_its_outline_stays() {
    let mut stage = pixel_stage(uvec2(128, 128));
    stage.on_camera((Msaa::Sample4, white_ink(2.0)));
    let mut random = fastrand::Rng::with_seed(1);
    let mut unit = || 2.0 * random.f32() - 1.0;
    let (leaf, black) = (
        stage.add(Rectangle::new(7.0, 3.0)),
        stage.add::<StandardMaterial>(unlit(Color::BLACK)),
    );
    for _ in 0..3000 {
        let place = Transform::from_translation(vec3(unit(), unit(), 0.4 * unit()) * 40.0);
        let turned = place.with_rotation(Quat::from_rotation_z(3.0 * unit()));
        stage.spawn((Mesh3d(leaf.clone()), MeshMaterial3d(black.clone()), turned));
    }
    let picture = stage.shot();
    let within = |reach: f32| {
        let is_within = |(at, _): &(UVec2, Vec4)| (at.as_vec2() - 63.5).abs().max_element() < reach;
        picture
            .iter()
            .filter(is_within)
            .map(|(_, color)| color.x)
            .sum::<f32>()
    };
    let (inside, rim) = (
        within(32.0) / (64.0 * 64.0),
        (within(64.0) - within(38.0)) / 340.0,
    );
    // Unfaded, lines of 2 px round leaves of 7 by 3 px would cover over half of the inside. The rim is a
    // silhouette of 2 px, and must keep half of that.
    assert!(
        inside < 0.06 && rim > 1.0,
        "{inside} of the inside, and a rim of {rim} px"
    );
}

/// The ink alone on a model that slides by fifths of a pixel, at `scale` times the size.
fn film(path: &std::path::Path, scale: u32, msaa: Msaa) -> Vec<Vec<f32>> {
    const SIDE: u32 = 256;
    let mut stage = Stage::new(UVec2::splat(SIDE * scale));
    let scene = stage.load(path.to_owned());
    let scene = stage
        .world()
        .resource::<Assets<Gltf>>()
        .get(&scene)
        .unwrap()
        .scenes[0]
        .clone();
    let root = stage.spawn(WorldAssetRoot(scene));
    stage.frames(2);
    let (center, radius) = headless::bounding_sphere(stage.world(), root).unwrap();
    let eye = center + vec3(1.0, 0.7, 2.0) * radius;
    stage.on_camera((msaa, white_ink(2.0), Projection::default()));
    let handle = stage.target.clone();
    let scale_factor = scale as f32;
    stage.on_camera(RenderTarget::Image(ImageRenderTarget {
        handle,
        scale_factor,
    }));
    let shrunk = |picture: Picture| {
        let mean = |at: UVec2| {
            let taps = (0..scale * scale).map(|tap| at * scale + uvec2(tap % scale, tap / scale));
            taps.map(|at| picture.at(at.x, at.y).x).sum::<f32>() / (scale * scale) as f32
        };
        (0..SIDE * SIDE)
            .map(|index| mean(uvec2(index % SIDE, index / SIDE)))
            .collect()
    };
    let frames = (0..5).map(|frame| {
        let shift = vec3(1.0, 0.6, 0.0) * (0.4 * radius * frame as f32 / SIDE as f32);
        stage.look(eye + shift, center + shift);
        shrunk(stage.shot())
    });
    frames.collect()
}

#[test]
#[ignore = "needs SHADECRAFT_MODELS"]
fn sample_models_have_ink_like_that_of_a_picture_four_times_as_large() {
    let names = [
        "Knight.glb",
        "Fox.glb",
        "building-small-b.glb",
        "character.glb",
    ];
    let mut worst = Vec2::ZERO;
    for path in sample_files(|path| names.iter().any(|name| path.ends_with(name))) {
        let large = film(&path, 4, Msaa::Off);
        for msaa in [Msaa::Off, Msaa::Sample4] {
            let ours = film(&path, 1, msaa);
            let errors = |frame: usize| ours[frame].iter().zip(&large[frame]).map(|(a, b)| a - b);
            let ink: f32 = large[0].iter().sum();
            let error = errors(0).map(f32::abs).sum::<f32>() / ink;
            let changes = (1..5).flat_map(|frame| errors(frame).zip(errors(frame - 1)));
            let crawl = changes
                .map(|(now, before)| (now - before).abs())
                .sum::<f32>()
                / (4.0 * ink);
            println!(
                "{:?}, {msaa:?}: error {error:.2}, crawl {crawl:.2}",
                path.file_name().unwrap()
            );
            worst = worst.max(vec2(error, crawl));
        }
    }
    // These two limits are not derived. They guard against a regression, a seventh above the figures in
    // `docs/performance.md`. No ink at all would have an error of 1.
    assert!(worst.x < 0.4 && worst.y < 0.23, "{worst}");
}
