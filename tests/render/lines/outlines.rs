//! The shape, colour and order of outlines in a still scene.

use bevy::{
    camera::Hdr, core_pipeline::tonemapping::Tonemapping, post_process::bloom::Bloom, prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::*;

fn line(channel: usize, width: f32) -> Outlined {
    Outlined {
        scaling: OutlineScaling::Fixed,
        ..Outlined::new(LinearRgba::from_vec3(Vec3::AXES[channel]), width)
    }
}

fn square(stage: &mut Stage, side: f32, at: Vec3, extra: impl Bundle) -> Entity {
    stage.object(
        Rectangle::from_length(side),
        unlit(Color::BLACK),
        (Transform::from_translation(at), extra),
    )
}

/// The colour at an offset from the centre, with y up.
fn color_at(picture: &Picture, x: i32, y: i32) -> Vec3 {
    picture
        .at(
            (picture.size.x as i32 / 2 + x) as u32,
            (picture.size.y as i32 / 2 - y) as u32,
        )
        .xyz()
}

#[test]
fn the_width_is_within_half_a_pixel_at_every_angle() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(uvec2(256, 256));
        stage.on_camera(msaa);
        let entity = square(&mut stage, 80.0, Vec3::ZERO, ());
        let mut random = fastrand::Rng::with_seed(3);
        for width in [1.0, 2.5, 4.0, 8.0, 9.0, 32.0, 64.0] {
            for side in [OutlineSide::Outside, OutlineSide::Inside] {
                stage.remove::<Outlined>(entity);
                let turn = Quat::from_rotation_z(random.f32() * 1.6);
                stage.insert(
                    entity,
                    (
                        Transform::from_rotation(turn),
                        Outlined {
                            side,
                            fill: LinearRgba::GREEN.into(),
                            ..line(0, 0.0)
                        },
                    ),
                );
                let mask = stage.shot();
                stage.insert(
                    entity,
                    Outlined {
                        side,
                        ..line(0, width)
                    },
                );
                let picture = stage.shot();

                // The edge runs half a pixel beyond the centre of a wholly covered pixel.
                let own = |color: Vec4| {
                    if side == OutlineSide::Outside {
                        color.y
                    } else {
                        1.0 - color.y
                    }
                };
                let is_border = |at: UVec2| {
                    at.min_element() > 0
                        && at.max_element() < 255
                        && (0..9)
                            .any(|tap| own(mask.at(at.x + tap % 3 - 1, at.y + tap / 3 - 1)) < 1.0)
                };
                let border: Vec<_> = mask
                    .iter()
                    .map(|(at, color)| (at, own(color)))
                    .filter(|&(at, cover)| cover > 0.0 && is_border(at))
                    .collect();
                for (at, color) in picture.iter() {
                    let own = own(mask.at(at.x, at.y));
                    let distance = border
                        .iter()
                        .map(|(other, cover)| at.as_vec2().distance(other.as_vec2()) + 0.5 - cover)
                        .fold(f32::MAX, f32::min);
                    let [least, most] = [-0.5, 0.5].map(|slack: f32| {
                        (width + slack + 0.5 - distance).clamp(0.0, 1.0) * (1.0 - own)
                    });
                    assert!(
                        (least - 0.01..most + 0.01).contains(&color.x),
                        "{color} at {at}, {distance} from the edge: {width}, {side:?}, {msaa:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_model_gets_one_line_and_touching_models_each_their_own() {
    let mut stage = pixel_stage(uvec2(128, 64));
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    let parts =
        [-20.0, 20.0].map(|x| square(&mut stage, 40.0, vec3(x, 0.0, x / 20.0), ChildOf(root)));
    let plain = stage.shot();
    stage.insert(root, line(0, 3.0));
    let whole = stage.shot();
    assert!(
        (-38..38)
            .all(|x| color_at(&whole, x, 0) == Vec3::ZERO && color_at(&whole, x, 22) == Vec3::X)
    );

    stage.insert(parts[1], line(1, 3.0));
    let apart = stage.shot();
    assert_eq!(
        [-42, -2, 1, 41].map(|x| color_at(&apart, x, 0)),
        [Vec3::X, Vec3::Y, Vec3::X, Vec3::Y]
    );

    stage.remove::<Outlined>(parts[1]);
    stage.insert(parts[1], OptOut::<Outlined>::default());
    let opted_out = stage.shot();
    assert_eq!(
        [-42, 41].map(|x| color_at(&opted_out, x, 0)),
        [Vec3::X, Vec3::ZERO]
    );
    stage.remove::<Outlined>(root);
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
}

#[test]
fn a_thin_line_nearby_takes_nothing_from_a_wider_one() {
    let mut stage = pixel_stage(uvec2(128, 64));
    stage.on_camera(Msaa::Off);
    let squares =
        [line(0, 7.0), line(1, 1.0)].map(|line| square(&mut stage, 30.0, Vec3::ZERO, line));
    // The gap passes through every place in a tile.
    for edge in 0..8 {
        for (entity, x) in squares.into_iter().zip([edge - 15, edge + 26]) {
            stage.insert(entity, Transform::from_xyz(x as f32, 0.0, 0.0));
        }
        let picture = stage.shot();
        let across = [0, 5, 6, 8, 10].map(|x| color_at(&picture, edge + x, 0));
        assert_eq!(
            across,
            [Vec3::X, Vec3::X, Vec3::X, Vec3::ZERO, Vec3::Y],
            "{edge}"
        );
    }
}

#[test]
fn five_thousand_touching_objects_keep_their_own_lines() {
    let mut stage = pixel_stage(uvec2(800, 400));
    let (mesh, material) = (
        stage.add(Rectangle::from_length(8.0)),
        stage.add::<StandardMaterial>(unlit(Color::BLACK)),
    );
    let color = |cell: UVec2| vec3(cell.x as f32 / 100.0, cell.y as f32 / 50.0, 1.0);
    let cells = || (0..5000).map(|index| uvec2(index % 100, index / 100));
    for cell in cells() {
        let outline = Outlined {
            side: OutlineSide::Inside,
            scaling: OutlineScaling::Fixed,
            ..Outlined::new(LinearRgba::from_vec3(color(cell)), 2.0)
        };
        let transform = Transform::from_xyz(
            cell.x as f32 * 8.0 - 396.0,
            196.0 - cell.y as f32 * 8.0,
            0.0,
        );
        stage.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            transform,
            outline,
        ));
    }
    let picture = stage.shot();
    for cell in cells().filter(|cell| cell.x > 0 && cell.y > 0) {
        let pixel = |x, y| picture.at(cell.x * 8 + x, cell.y * 8 + y).xyz();
        assert!(
            pixel(0, 4).abs_diff_eq(color(cell), 0.002)
                && pixel(4, 1).abs_diff_eq(color(cell), 0.002)
                && pixel(4, 4) == Vec3::ZERO,
            "{cell}"
        );
    }
}

#[test]
fn overlaps_follow_depth_and_hidden_parts_show_only_by_x_ray() {
    let mut stage = pixel_stage(uvec2(160, 120));
    let places = [
        vec3(-30.0, -10.0, 0.0),
        vec3(0.0, 0.0, 100.0),
        vec3(30.0, 10.0, 200.0),
    ];
    let squares = [0, 1, 2].map(|index| square(&mut stage, 50.0, places[index], line(index, 4.0)));
    stage.object(
        Rectangle::new(16.0, 200.0),
        unlit(Color::BLACK),
        Transform::from_xyz(-40.0, 0.0, 300.0),
    );
    // The top line of the rearmost: in the open, behind the wall, and behind the middle square.
    let probes = |picture: &Picture| [-52, -40, -15].map(|x| color_at(picture, x, 17));
    let visible = stage.shot();
    assert_eq!(probes(&visible), [Vec3::X, Vec3::ZERO, Vec3::ZERO]);
    assert_eq!(
        [
            color_at(&visible, -27, 17),
            color_at(&visible, 3, 27),
            color_at(&visible, 3, 0)
        ],
        [Vec3::Y, Vec3::Z, Vec3::Z]
    );

    for (index, square) in squares.into_iter().enumerate() {
        stage.insert(
            square,
            Outlined {
                hidden_color: Some(LinearRgba::from_vec3(Vec3::AXES[index] / 2.0).into()),
                ..line(index, 4.0)
            },
        );
    }
    let x_ray = stage.shot();
    assert_eq!(probes(&x_ray), [Vec3::X, Vec3::X / 2.0, Vec3::ZERO]);
    // Only the wall counts, and not the other squares.
    let mut beside_wall = x_ray.iter().filter(|(at, _)| at.x > 54);
    assert!(beside_wall.all(|(at, color)| color == visible.at(at.x, at.y)));
    stage.insert(squares[1], line(1, 4.0));
    assert_eq!(probes(&stage.shot())[2], Vec3::X / 2.0);
}

#[test]
fn the_line_traces_the_alpha_of_a_two_sided_leaf() {
    for alpha_mode in [AlphaMode::Mask(0.5), AlphaMode::Blend] {
        let mut stage = pixel_stage(uvec2(96, 96));
        let disc = stage.add(image(uvec2(80, 80), TextureFormat::Rgba8UnormSrgb, |at| {
            vec![
                0,
                0,
                0,
                255 * u8::from((at.as_vec2() - 39.5).length() < 25.0),
            ]
        }));
        let leaf = StandardMaterial {
            base_color_texture: Some(disc),
            alpha_mode,
            cull_mode: None,
            double_sided: true,
            ..unlit(Color::WHITE)
        };
        stage.object(
            Rectangle::from_length(80.0),
            leaf,
            (
                Transform::from_rotation(Quat::from_rotation_y(std::f32::consts::PI)),
                line(0, 4.0),
            ),
        );
        for (at, color) in stage.shot().iter() {
            let from_middle = ((at.as_vec2() - 47.5).length() - 27.0).abs();
            assert!(
                (from_middle > 1.0 || color.x > 0.9) && (from_middle < 3.0 || color.x == 0.0),
                "{at}: {alpha_mode:?}"
            );
        }
    }
}

#[test]
fn glow_fades_outward_and_fill_covers_the_model() {
    let mut stage = pixel_stage(uvec2(128, 128));
    let half = |color: LinearRgba| color.with_alpha(0.5).into();
    square(
        &mut stage,
        40.0,
        Vec3::ZERO,
        Outlined {
            color: half(LinearRgba::RED * 4.0),
            glow: 20.0,
            fill: half(LinearRgba::BLUE),
            ..line(0, 2.0)
        },
    );
    stage.on_camera(Hdr);
    let picture = stage.shot();
    assert_eq!(
        [0, 20, 43].map(|x| color_at(&picture, x, 0)),
        [Vec3::Z / 2.0, Vec3::X * 2.0, Vec3::ZERO]
    );
    assert!((21..41).all(|x| color_at(&picture, x, 0).x > color_at(&picture, x + 1, 0).x));
}

#[test]
fn an_outline_leaves_the_bloom_elsewhere_alone() {
    let mut stage = Stage::new(uvec2(256, 128));
    stage.on_camera((Bloom::NATURAL, Msaa::Sample4));
    stage.object(
        Cuboid::default(),
        StandardMaterial {
            emissive: LinearRgba::RED * 20.0,
            ..default()
        },
        Transform::from_xyz(-2.0, 0.0, 0.0),
    );
    let other = stage.object(
        Cuboid::default(),
        unlit(Color::BLACK),
        Transform::from_xyz(2.0, 0.0, 0.0),
    );
    let before = stage.shot();
    stage.insert(other, line(1, 3.0));
    let after = stage.shot();
    assert!(before.at(100, 64).x > 0.02 && count(&after, |color| color.y > 0.5) > 300);
    assert!(
        after
            .iter()
            .filter(|(at, _)| at.x < 150)
            .all(|(at, color)| (color.x - before.at(at.x, at.y).x).abs() < 0.01 * color.x + 1e-3)
    );
}

#[test]
fn lines_fade_in_fog_with_their_posts_unless_they_keep_their_exact_colour() {
    let mut stage = Stage::new(uvec2(320, 120));
    stage.look(Vec3::ZERO, Vec3::NEG_Z);
    stage.on_camera(FogLighting {
        falloff: FogShape::Exponential { visibility: 60.0 },
        color: Color::BLACK,
        ..default()
    });
    let places = [
        vec3(-3.0, 0.0, -5.0),
        vec3(0.0, 0.0, -15.0),
        vec3(20.0, 0.0, -40.0),
    ];
    let posts = places.map(|at| {
        stage.object(
            Rectangle::new(-0.1 * at.z, -0.4 * at.z),
            unlit(LinearRgba::GREEN),
            Transform::from_translation(at),
        )
    });
    let brightest = |stage: &mut Stage| {
        let picture = stage.shot();
        places.map(|at| {
            (0..24)
                .map(|step| {
                    picture
                        .at(stage.pixel_of(at).x as u32 - 12 + step, 60)
                        .xyz()
                })
                .fold(Vec3::ZERO, Vec3::max)
        })
    };
    posts
        .iter()
        .for_each(|&post| stage.insert(post, line(0, 3.0)));
    assert!(
        brightest(&mut stage)
            .iter()
            .all(|color| (color.x / color.y - 1.0).abs() < 0.05)
    );

    posts
        .iter()
        .for_each(|&post| stage.remove::<Outlined>(post));
    let red = InkLine {
        width: 4.0,
        color: LinearRgba::RED.into(),
    };
    stage.on_camera(InkLines {
        silhouettes: red,
        ..default()
    });
    assert!(
        brightest(&mut stage)
            .iter()
            .all(|color| (color.x / color.y - 1.0).abs() < 0.05)
    );

    stage.remove::<InkLines>(stage.camera);
    stage.on_camera(Tonemapping::TonyMcMapface);
    posts.iter().for_each(|&post| {
        stage.insert(
            post,
            Outlined {
                exact_color: true,
                ..line(0, 3.0)
            },
        )
    });
    assert!(brightest(&mut stage).iter().all(|color| color.x == 1.0));
}

#[derive(Asset, bevy::render::render_resource::AsBindGroup, TypePath, Clone)]
struct Magenta {}

impl Material for Magenta {}

#[test]
fn a_games_own_material_gets_outlines_and_ink_also_when_culled_by_occlusion() {
    let mut stage = Stage::with(uvec2(96, 96), headless::plugins(), |app| {
        _ = app.add_plugins(MaterialPlugin::<Magenta>::default())
    });
    let (mesh, material) = (
        stage.add(Cuboid::default()),
        stage.add::<Magenta>(Magenta {}),
    );
    let x_ray = Outlined {
        hidden_color: Some(LinearRgba::BLUE.into()),
        ..line(1, 4.0)
    };
    stage.spawn((Mesh3d(mesh), MeshMaterial3d(material), x_ray));
    let ink = InkLines {
        silhouettes: InkLine {
            width: 4.0,
            color: LinearRgba::RED.into(),
        },
        ..default()
    };
    stage.on_camera((
        ink,
        bevy::core_pipeline::prepass::DepthPrepass,
        bevy::render::occlusion_culling::OcclusionCulling,
    ));
    let lengths = |picture: Picture| {
        [0, 1, 2].map(|channel| count(&picture, |color| is_mostly(color, channel)) > 200)
    };
    assert_eq!(lengths(stage.shot()), [true, true, false]);
    square(&mut stage, 10.0, Vec3::Z * 2.0, ());
    assert_eq!(lengths(stage.shot()), [false, false, true]);
}

#[test]
fn a_car_is_outlined_with_its_windows_and_without_its_spray() {
    let mut stage = pixel_stage(uvec2(160, 120));
    let car = stage.spawn((Transform::IDENTITY, Visibility::default(), line(0, 4.0)));
    let blended = || StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..unlit(Color::BLACK.with_alpha(0.6))
    };
    let part = |x: f32| (Transform::from_xyz(x, 0.0, 0.0), ChildOf(car));
    let solid = [-20.0, 20.0]
        .map(|x| stage.object(Rectangle::from_length(20.0), unlit(Color::BLACK), part(x)));
    stage.object(Rectangle::from_length(20.0), blended(), part(0.0));
    let alone = stage.shot();
    assert_eq!(
        [0, 12].map(|y| color_at(&alone, 0, y)),
        [Vec3::ZERO, Vec3::X]
    );
    stage.object(Rectangle::from_length(20.0), blended(), part(60.0));
    assert_eq!(differing(&stage.shot(), &alone, 0.0), 0);

    // A ghost has no solid part, and keeps all of its line.
    for part in solid {
        stage.world_mut().despawn(part);
    }
    assert_eq!(color_at(&stage.shot(), 60, 12), Vec3::X);
}

#[test]
fn a_small_outline_is_the_same_alone_as_beside_a_distant_one() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = Stage::new(uvec2(640, 400));
        stage.on_camera(msaa);
        let ball = |x, y| (Transform::from_xyz(x, y, 0.0), line(0, 4.0));
        stage.object(Sphere::new(0.2), unlit(Color::BLACK), ball(1.5, 0.7));
        let post = Transform::from_xyz(1.5, 0.7, 0.1).with_rotation(Quat::from_rotation_z(0.4));
        stage.object(Cuboid::new(0.1, 2.0, 0.3), unlit(Color::BLACK), post);
        let (alone, memory) = (stage.shot(), stage.gpu_bytes());
        stage.object(Sphere::new(0.2), unlit(Color::BLACK), ball(-2.0, -1.2));
        let both = stage.shot();
        let mut right = alone.iter().filter(|(at, _)| at.x > 320);
        assert!(
            right.all(|(at, color)| color == both.at(at.x, at.y)),
            "{msaa:?}"
        );
        assert!(redness(&alone) > 300.0 && stage.gpu_bytes() > memory);
    }
}
