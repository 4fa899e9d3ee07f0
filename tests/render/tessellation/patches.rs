//! Bézier patches and their files.

use bevy::{math::DVec3, prelude::*};
use bevy_shadecraft::prelude::*;

use super::{SMALL, adaptive::worst_error};
use crate::{geometry::*, stage::*};

fn de_casteljau(points: &[DVec3], t: f64) -> DVec3 {
    match points {
        [point] => *point,
        _ => de_casteljau(
            &points
                .windows(2)
                .map(|pair| pair[0].lerp(pair[1], t))
                .collect::<Vec<_>>(),
            t,
        ),
    }
}

fn bezier(points: &[Vec3], row_length: usize, uv: Vec2) -> DVec3 {
    let points: Vec<DVec3> = points.iter().map(|point| point.as_dvec3()).collect();
    let column: Vec<DVec3> = points
        .chunks(row_length)
        .map(|row| de_casteljau(row, uv.x.into()))
        .collect();
    de_casteljau(&column, uv.y.into())
}

fn wavy_net() -> [Vec3; 16] {
    std::array::from_fn(|at| {
        vec3(
            (at % 4) as f32 - 1.5,
            (at / 4) as f32 - 1.5,
            2.0 * noise(uvec2(at as u32, 1)) - 1.0,
        )
    })
}

/// A closed lemon of two patches. They share all four corners but not their curves' insides, and
/// both have an edge collapsed at each pole.
fn lemon() -> Vec<[Vec3; 16]> {
    let profile = [
        vec2(0.0, -1.0),
        vec2(1.0, -1.0),
        vec2(1.0, 1.0),
        vec2(0.0, 1.0),
    ];
    let half_circle = [
        vec2(1.0, 0.0),
        vec2(1.0, -4.0 / 3.0),
        vec2(-1.0, -4.0 / 3.0),
        vec2(-1.0, 0.0),
    ];
    let net = |side: f32| {
        std::array::from_fn(|at| {
            let round = half_circle[at % 4] * profile[at / 4].x * side;
            vec3(round.x, profile[at / 4].y, round.y)
        })
    };
    vec![net(1.0), net(-1.0)]
}

#[test]
fn vertices_and_normals_lie_on_the_bezier_surface_within_the_pixel_error() {
    let mut stage = Stage::new(uvec2(320, 240));
    let patches = stage.add(Patches::bicubic(&[wavy_net()]).unwrap());
    let entity = stage.spawn(PatchSurface(patches));
    let mesh = stage.bake(entity);
    let (uvs, normals) = (
        attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_0),
        attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL),
    );
    let at = |uv: Vec2| bezier(&wavy_net(), 4, uv);
    for ((position, &uv), normal) in positions(&mesh).into_iter().zip(&uvs).zip(normals) {
        assert!(position.as_dvec3().distance(at(uv)) < 1e-5);
        let [along_u, along_v] = Vec2::AXES.map(|axis| at(uv + axis * 1e-3) - at(uv - axis * 1e-3));
        assert!(
            normal
                .angle_between(along_u.cross(along_v).normalize().as_vec3())
                .to_degrees()
                < 1.0
        );
    }
    let uvs: Vec<Vec4> = uvs.iter().map(|uv| uv.xyxy()).collect();
    let error = worst_error(&stage, &mesh, &uvs, |point, uv| {
        let [along_u, along_v] =
            Vec2::AXES.map(|axis| at(uv.xy() + axis * 1e-3) - at(uv.xy() - axis * 1e-3));
        (at(uv.xy()) - point).project_onto(along_u.cross(along_v))
    });
    assert!((0.1..=1.0).contains(&error), "{error} px");
}

#[test]
fn a_fixed_level_cuts_a_patch_into_the_cells_of_a_quad() {
    let mut stage = Stage::new(SMALL);
    let patches = stage.add(Patches::bicubic(&[wavy_net()]).unwrap());
    let entity = stage.spawn((PatchSurface(patches), Tessellated::level(8.0)));
    let mesh = stage.bake(entity);
    let uvs = attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_0);
    assert!(triangles(&mesh).len() == 128 && uvs.iter().all(|uv| (8.0 * uv).fract() == Vec2::ZERO));
    let is_half_a_cell = |corners: &[usize]| {
        (uvs[corners[1]] - uvs[corners[0]]).perp_dot(uvs[corners[2]] - uvs[corners[0]])
            == 1.0 / 64.0
    };
    assert!(indices(&mesh).chunks(3).all(is_half_a_cell));
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn sample_teapot_has_no_dark_pixel_on_its_belly() {
    let mut stage = Stage::new(uvec2(480, 320));
    let patches = stage.load(sample_files(|path| path.ends_with("teapot.bpt")).remove(0));
    let material = stage.add::<StandardMaterial>(matte());
    let teapot = stage.spawn((
        PatchSurface(patches),
        MeshMaterial3d(material),
        Transform::from_rotation(Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2)),
    ));
    // Bevy's own shading leaves a black pixel where a normal points exactly at the eye.
    stage.insert(teapot, ClassicShading::LAMBERT);
    stage.spawn((DirectionalLight::default(), ChildOf(stage.camera)));
    for step in 0..12 {
        // From the two sides, where neither spout nor handle is seen edge-on in front of the belly.
        let angle = step as f32 * (std::f32::consts::PI + 0.07) - 0.4;
        let heading = Vec2::from_angle(angle) * (7.0 + 0.4 * step as f32);
        stage.look(
            vec3(heading.y, 1.5 + 0.3 * step as f32, heading.x),
            Vec3::Y * 1.5,
        );
        let [fine, picture] = [Tessellated::level(48.0), default()].map(|settings| {
            stage.insert(teapot, settings);
            stage.shot()
        });
        // The rim is seen edge-on in front of the lid, and may be dark by right.
        let below_rim = stage
            .pixel_of((1.6 * heading.normalize()).extend(2.2).yzx())
            .y;
        let is_even = |at: UVec2| {
            let around = (0..25).map(|tap| fine.at(at.x + tap % 5 - 2, at.y + tap / 5 - 2).x);
            around.fold(f32::MAX, f32::min) > 0.8 * fine.at(at.x, at.y).x.max(0.2)
        };
        let dark = picture.iter().filter(|&(at, color)| {
            let is_inner = at.min_element() > 1 && at.cmplt(uvec2(478, 318)).all();
            is_inner
                && at.y as f32 > below_rim
                && color.x < 0.5 * fine.at(at.x, at.y).x
                && is_even(at)
        });
        assert_eq!(dark.collect::<Vec<_>>(), [], "step {step}");
        assert!(count(&picture, |color| color.x > 0.1) > 5000, "step {step}");
    }
}

#[test]
fn collapsed_edges_are_closed_and_have_good_normals() {
    let mut stage = Stage::new(uvec2(96, 96));
    let (patches, material) = (
        stage.add(Patches::bicubic(&lemon()).unwrap()),
        stage.add(unlit(Color::WHITE)),
    );
    let entity = stage.spawn((
        PatchSurface(patches),
        MeshMaterial3d::<StandardMaterial>(material),
        Tessellated::level(9.0),
    ));
    let mesh = stage.bake(entity);
    assert_eq!(open_edges(&triangles(&mesh)).len(), 0);
    let normals = attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL);
    let at_poles: Vec<_> = positions(&mesh)
        .into_iter()
        .zip(normals)
        .filter(|(at, _)| at.y.abs() == 1.0)
        .collect();
    assert!(at_poles.len() > 30 && at_poles.iter().all(|(at, normal)| normal.dot(*at) > 0.999));

    let map = stage.add(float_map(8, noise));
    stage.insert(
        entity,
        (Tessellated::default(), Displacement::new(map, 0.1)),
    );
    assert_eq!(open_edges(&triangles(&stage.bake(entity))).len(), 0);
    assert!(count(&stage.shot(), |color| color.x > 0.5) > 1500);
    stage.remove::<PatchSurface>(entity);
    assert_eq!(count(&stage.shot(), |color| color.x > 0.5), 0);
}

fn as_bpt(points: &[Vec3], degrees: &str) -> String {
    points.iter().fold(format!("1\n{degrees}\n"), |text, at| {
        format!("{text}{} {} {}\n", at.x, at.y, at.z)
    })
}

fn as_indexed(net: &[Vec3; 16]) -> String {
    let header = "1\n16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1\n16\n".to_owned();
    net.iter().rev().fold(header, |text, at| {
        format!("{text}{},{},{}\n", at.x, at.y, at.z)
    })
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let expected = Patches::bicubic(&[wavy_net()]).unwrap();
    for clean in [as_bpt(&wavy_net(), "3 3"), as_indexed(&wavy_net())] {
        let variants = [
            clean.clone(),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \t# a note, 1 2 3\n\n// and another\n"),
            clean.replace([' ', ','], " ,\t"),
            clean.replace([' ', ','], ";").replace('\n', ";;\n"),
            format!("\u{feff}{}", clean.trim_end()),
            clean.replace('\n', " "),
            clean.replace([' ', ','], "\n"),
        ];
        for text in variants {
            assert_eq!(
                Patches::parse("net", text.as_bytes()).unwrap(),
                expected,
                "{text:?}"
            );
        }
    }
}

#[test]
fn any_patches_read_back_exactly_with_any_mix_of_separators_comments_and_line_ends() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let mut number = || (random.f32() - 0.5) * 10_f32.powi(random.i32(-6..9));
        let nets: [[Vec3; 16]; 3] =
            [[(); 16]; 3].map(|net| net.map(|()| vec3(number(), number(), number())));
        let nets = &nets[..random.usize(1..=3)];

        let mut rows = vec![vec![nets.len() as f32]];
        let points = |net: &[Vec3; 16]| net.map(|point| point.to_array().to_vec());
        if random.bool() {
            for net in nets {
                rows.extend([vec![3.0, 3.0]].into_iter().chain(points(net)));
            }
        } else {
            let indices: Vec<f32> = (1..=16 * nets.len()).map(|index| index as f32).collect();
            rows.extend(indices.chunks(16).map(<[f32]>::to_vec));
            rows.push(vec![indices.len() as f32]);
            rows.extend(nets.iter().flat_map(points));
        }
        let mut text = String::new();
        for row in rows {
            for number in row {
                text += &random
                    .choice([format!("{number}"), format!("{number:+e}")])
                    .unwrap();
                text += random
                    .choice([" ", "\t", ",", "; ", "\u{a0}", "\n"])
                    .unwrap();
            }
            text += random.choice(["", "# 1 2 3", "// 4"]).unwrap();
            text += random.choice(["\n", "\r\n", "\r", "\n \n"]).unwrap();
        }
        let read = Patches::parse("net", text.as_bytes()).unwrap();
        assert_eq!(read, Patches::bicubic(nets).unwrap(), "{text:?}");
    }
}

#[test]
fn lower_degrees_are_raised_to_the_same_surface() {
    for (degrees, rows, row_length) in [("1 1", 2, 2), ("2 3", 3, 4), ("3 1", 4, 2), ("1 2", 2, 3)]
    {
        let points = &wavy_net()[..rows * row_length];
        let patches = Patches::parse("net", as_bpt(points, degrees).as_bytes()).unwrap();
        let raised: Vec<Vec3> = patches.points().iter().map(|point| point.xyz()).collect();
        assert!(
            bezier(&raised, 4, vec2(0.3, 0.8)).distance(bezier(points, row_length, vec2(0.3, 0.8)))
                < 1e-6
        );
    }
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    let (bpt, indexed) = (as_bpt(&wavy_net(), "3 3"), as_indexed(&wavy_net()));
    let cases = [
        (
            String::new(),
            "net:1: the file ends here, but the number of patches",
        ),
        (
            "# huge\n999999999999\n".into(),
            "net:2: the number of patches must be a whole number from 1 to 65536",
        ),
        (
            bpt.replace("3 3", "\n5 3"),
            "net:3: a patch's degree must be a whole number from 1 to 3, not 5",
        ),
        (
            bpt.replacen("-0.5", "nan", 1),
            "net:4: `nan` is not a number",
        ),
        (
            bpt.replacen("-0.5", "-0,5", 1),
            "net:4: the line has 4 numbers",
        ),
        (
            bpt.replacen('1', "2", 1),
            "net:18: the file ends here, but the two degrees",
        ),
        (format!("{bpt}3 3\n"), "net:19: there is more here"),
        (
            indexed.replacen("16,", "17,", 1),
            "net:2: a point index must be a whole number from 1 to 16, not 17",
        ),
        ("1\0\n\0".into(), "net:1: this is not UTF-8 text"),
    ];
    for (text, start) in cases {
        let message = Patches::parse("net", text.as_bytes())
            .unwrap_err()
            .to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn damaged_files_give_an_error_or_finite_patches() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut accepted = 0;
    for trial in 0..4000 {
        let mut bytes = if trial % 2 == 0 {
            as_bpt(&wavy_net(), "3 3")
        } else {
            as_indexed(&wavy_net())
        }
        .into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"0123456789-+.e,# \n\r\xff\0").unwrap();
        }
        if let Ok(patches) = Patches::parse("net", &bytes) {
            accepted += 1;
            assert!(
                patches.points().len() == 16
                    && patches.points().iter().all(|point| point.is_finite())
            );
        }
    }
    assert!((100..3900).contains(&accepted));
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn sample_patch_files_load_and_gain_no_open_edge() {
    for path in sample_files(|path| path.parent().unwrap().ends_with("bezier")) {
        let mut stage = Stage::new(SMALL * 4);
        stage.look(vec3(0.0, -9.0, 3.0), Vec3::Z);
        let patches: Handle<Patches> = stage.load(path.clone());
        let nets = stage
            .world()
            .resource::<Assets<Patches>>()
            .get(&patches)
            .unwrap()
            .points()
            .to_vec();
        // The same surface on a plain grid, with positions rounded so that equal edges meet.
        let grid = nets.chunks(16).flat_map(|net| {
            let net: Vec<Vec3> = net.iter().map(|point| point.xyz()).collect();
            let at = move |x: u32, y: u32| {
                (bezier(&net, 4, uvec2(x, y).as_vec2() / 4.0) * 4096.0)
                    .round()
                    .as_vec3()
            };
            (0..16)
                .map(|cell| (cell % 4, cell / 4))
                .flat_map(move |(x, y)| {
                    [
                        [at(x, y), at(x + 1, y), at(x + 1, y + 1)],
                        [at(x, y), at(x + 1, y + 1), at(x, y + 1)],
                    ]
                })
        });
        let expected = open_loops(&grid.collect::<Vec<_>>());

        let (entity, map) = (
            stage.spawn(PatchSurface(patches)),
            stage.add(float_map(8, noise)),
        );
        for height in [0.0, 0.05] {
            for settings in [Tessellated::level(4.0), Tessellated::default()] {
                stage.insert(entity, (settings, Displacement::new(map.clone(), height)));
                let mesh = stage.bake(entity);
                assert!(
                    attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL)
                        .iter()
                        .all(|normal| normal.is_normalized())
                );
                assert!(
                    open_loops_beyond(&triangles(&mesh), 1.0 / 4096.0) <= expected,
                    "{path:?} with {settings:?}, {height}"
                );
            }
        }
    }
}
