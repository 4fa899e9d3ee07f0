//! What a game can set for each object and camera.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::*;

/// How much of a channel a row has, from the middle to the right.
fn width_in(picture: &Picture, y: u32, channel: usize) -> f32 {
    (picture.size.x / 2..picture.size.x)
        .map(|x| picture.at(x, y)[channel])
        .sum()
}

#[test]
fn an_object_has_ink_of_its_own_with_or_without_the_cameras() {
    let mut stage = pixel_stage(uvec2(192, 96));
    let turned = Transform::from_rotation(Quat::from_rotation_y(0.7));
    let [_, own] = [-48.0, 48.0].map(|x| {
        let place = turned.with_translation(x * Vec3::X);
        stage.object(Cuboid::from_length(40.0), unlit(LinearRgba::BLUE), place)
    });
    let left_of =
        |picture: &Picture, channel| (0..96).map(|x| picture.at(x, 48)[channel]).sum::<f32>();
    let green = Inked {
        color: InkColor::Fixed(LinearRgba::GREEN.into()),
        width: Some(6.0),
        silhouettes_only: true,
        ..default()
    };
    stage.insert(own, green);
    let alone = stage.shot();
    assert!((width_in(&alone, 48, 1) - 12.0).abs() < 0.3 && left_of(&alone, 1) == 0.0);
    stage.on_camera(OptOut::<Inked>::default());
    assert_eq!(width_in(&stage.shot(), 48, 1), 0.0);

    // The camera's creases are half as wide as its silhouettes.
    Lines::Ink.add(&mut stage, own);
    let silhouettes_only = false;
    stage.insert(
        own,
        Inked {
            silhouettes_only,
            ..green
        },
    );
    let both = stage.shot();
    assert!((width_in(&both, 48, 1) - 15.0).abs() < 0.4 && (left_of(&both, 0) - 10.0).abs() < 0.3);

    let color = InkColor::Shade(0.75);
    stage.insert(own, Inked { color, ..green });
    let shaded = stage.shot();
    let darker = (96..192).filter(|&x| shaded.at(x, 48).xyz().abs_diff_eq(0.25 * Vec3::Z, 0.12));
    assert_eq!(darker.count(), 12);
}

#[test]
fn touching_objects_are_parted_unless_they_are_one_or_lie_flush() {
    let mut stage = pixel_stage(uvec2(128, 64));
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    let [_, right] = [-20.0, 20.0].map(|x| {
        let place = (Transform::from_xyz(x, 0.0, 0.0), ChildOf(root));
        stage.object(Rectangle::from_length(40.0), unlit(Color::BLACK), place)
    });
    let between = |stage: &mut Stage| {
        let picture = stage.shot();
        (56..72).map(|x| picture.at(x, 32).x).sum::<f32>()
    };
    Lines::Ink.add(&mut stage, root);
    assert_eq!(between(&mut stage), 0.0);
    let turn = Transform::from_rotation(Quat::from_rotation_y(20_f32.to_radians()));
    stage.insert(right, turn * Transform::from_xyz(20.0, 0.0, 0.0));
    assert!((between(&mut stage) - 2.0).abs() < 0.1);
    stage.insert(root, Inked::default());
    assert_eq!(between(&mut stage), 0.0);
    stage.remove::<Inked>(root);
    stage.on_camera(InkLines {
        contacts: false,
        ..red_ink()
    });
    assert_eq!(between(&mut stage), 0.0);
}

#[test]
fn an_outline_narrows_and_fades_with_distance_and_a_camera_can_opt_out() {
    let mut stage = Stage::new(uvec2(128, 128));
    let square = stage.object(Rectangle::from_length(1.0), unlit(Color::BLACK), ());
    let red = Outlined::new(LinearRgba::RED, 8.0);
    let mut width_from = |outline: Outlined, distance: f32| {
        stage.insert(square, outline);
        stage.look(distance * Vec3::Z, Vec3::ZERO);
        width_in(&stage.shot(), 64, 0)
    };
    // At 1 m, a metre is this many pixels.
    let pixels = 64.0 / std::f32::consts::FRAC_PI_8.tan();
    let scaled = |scaling| Outlined { scaling, ..red };
    let metres = scaled(OutlineScaling::Metres {
        width: 0.2,
        min_pixels: 2.0,
    });
    let fading = Outlined {
        fade_distance: 8.0,
        ..scaled(OutlineScaling::Fixed)
    };
    let cases = [
        (red, 3.0, 8.0),
        (red, 8.0, pixels / 8.0 / 5.0),
        (red, 60.0, 1.0),
        (scaled(OutlineScaling::Fixed), 60.0, 8.0),
        (metres, 2.0, 8.0),
        (metres, 6.0, 0.2 * pixels / 6.0),
        (metres, 30.0, 2.0),
        (fading, 5.0, 8.0),
        (fading, 7.0, 4.0),
        (fading, 9.0, 0.0),
    ];
    for (outline, distance, expected) in cases {
        let width = width_from(outline, distance);
        assert!(
            (width - expected).abs() < 0.35,
            "{width} for {expected} at {distance} m"
        );
    }
    assert!(width_from(red, 3.0) > 0.0);
    stage.on_camera(OptOut::<Outlined>::default());
    assert_eq!(redness(&stage.shot()), 0.0);
}

#[test]
fn a_wobble_strays_and_moves_with_its_model() {
    for lines in Lines::BOTH {
        let mut stage = pixel_stage(uvec2(192, 128));
        let square = stage.object(Rectangle::from_length(100.0), unlit(Color::BLACK), ());
        lines.add(&mut stage, square);
        let straight = stage.shot();
        match lines {
            Lines::Ink => stage.on_camera(InkLines {
                wobble: 2.0,
                ..red_ink()
            }),
            Lines::Outline => {
                stage.insert(
                    square,
                    Outlined {
                        wobble: 2.0,
                        ..Outlined::new(LinearRgba::RED, 4.0)
                    },
                );
            }
        }
        let wobbly = stage.shot();
        assert!(differing(&wobbly, &straight, 0.3) > 150, "{lines:?}");
        stage.insert(square, Transform::from_xyz(17.0, 0.0, 0.0));
        let moved = stage.shot();
        let mut pixels = wobbly.iter().filter(|(at, _)| at.x < 170);
        assert!(pixels.all(|(at, color)| (moved.at(at.x + 17, at.y).x - color.x).abs() < 0.15));
    }
}

#[test]
fn x_ray_tells_hundreds_of_touching_models_apart() {
    let mut stage = pixel_stage(uvec2(320, 240));
    let color = |cell: UVec2| vec3(cell.x as f32 / 20.0, cell.y as f32 / 15.0, 1.0);
    let cells = || (0..300).map(|index| uvec2(index % 20, index / 20));
    for cell in cells() {
        let outline = Outlined {
            side: OutlineSide::Inside,
            scaling: OutlineScaling::Fixed,
            hidden_color: Some(LinearRgba::from_vec3(color(cell)).into()),
            ..default()
        };
        let at = (cell.as_vec2() * 16.0 - vec2(152.0, 112.0)) * vec2(1.0, -1.0);
        let place = Transform::from_translation(at.extend(0.0));
        stage.object(
            Rectangle::from_length(16.0),
            unlit(Color::WHITE),
            (place, outline),
        );
    }
    let wall = Transform::from_xyz(0.0, 0.0, 100.0);
    stage.object(Rectangle::from_length(400.0), unlit(Color::BLACK), wall);
    let picture = stage.shot();
    for cell in cells().filter(|cell| cell.x > 0) {
        let pixel = |x| picture.at(cell.x * 16 + x, cell.y * 16 + 8).xyz();
        assert!(
            pixel(1).abs_diff_eq(color(cell), 0.002) && pixel(8) == Vec3::ZERO,
            "{cell}"
        );
    }
}

#[test]
fn an_object_has_its_own_crease_angle() {
    let mut stage = pixel_stage(uvec2(192, 96));
    stage.on_camera(red_ink());
    let prism = Mesh::from(Cylinder::new(30.0, 60.0).mesh().resolution(8));
    let prism = prism
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    let [_, face] = [-48.0, 48.0].map(|x| {
        stage.object(
            prism.clone(),
            unlit(Color::BLACK),
            Transform::from_xyz(x, 0.0, 0.0),
        )
    });
    // Its sides meet at 45 degrees, and a crease fades within a tenth of the angle that is asked for.
    for (angle, expected) in [(None, 2.0), (Some(55.0), 0.0), (Some(40.0), 2.0)] {
        stage.insert(
            face,
            Inked {
                crease_angle: angle,
                ..default()
            },
        );
        let picture = stage.shot();
        let creases = [48, 144].map(|x| (x - 8..x + 8).map(|x| picture.at(x, 48).x).sum());
        assert!(
            Vec2::from(creases).abs_diff_eq(vec2(2.0, expected), 0.1),
            "{creases:?} at {angle:?}"
        );
    }
}

#[test]
fn ink_scales_as_an_outline_does() {
    let mut stage = Stage::new(uvec2(128, 128));
    let square = stage.object(Rectangle::from_length(1.0), unlit(Color::BLACK), ());
    // At 1 m, a metre is this many pixels.
    let pixels = 64.0 / std::f32::consts::FRAC_PI_8.tan();
    let metres = OutlineScaling::Metres {
        width: 0.1,
        min_pixels: 2.0,
    };
    for (scaling, distance, expected) in [
        (OutlineScaling::Readable, 3.0, 6.0),
        (OutlineScaling::Readable, 8.0, 6.0 * pixels / 8.0 / 40.0),
        (OutlineScaling::Fixed, 12.0, 6.0),
        (metres, 2.0, 6.0),
        (metres, 4.0, 0.1 * pixels / 4.0),
        (metres, 12.0, 2.0),
    ] {
        let ink = Inked {
            color: InkColor::Fixed(LinearRgba::RED.into()),
            width: Some(6.0),
            scaling: Some(scaling),
            ..default()
        };
        stage.insert(square, ink);
        stage.look(distance * Vec3::Z, Vec3::ZERO);
        let width = width_in(&stage.shot(), 64, 0);
        assert!(
            (width - expected).abs() < 0.35,
            "{width} for {expected} at {distance} m"
        );
    }
}

#[test]
fn hidden_edges_are_faint_or_dashed_behind_their_own_object_and_behind_a_wall() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = pixel_stage(uvec2(192, 192));
        stage.on_camera((red_ink(), msaa));
        let turn = Quat::from_rotation_x(0.4) * Quat::from_rotation_y(0.5);
        let cube = stage.object(
            Cuboid::from_length(100.0),
            unlit(Color::BLACK),
            Transform::from_rotation(turn),
        );
        let wall = stage.object(
            Rectangle::from_length(900.0),
            unlit(Color::BLACK),
            Transform::from_xyz(0.0, 0.0, 200.0),
        );
        // The ink across the middles of the rearmost and the foremost upright edge, in pixels.
        let widths = |stage: &mut Stage, hidden_edges| {
            stage.insert(
                cube,
                Inked {
                    hidden_edges,
                    ..default()
                },
            );
            let picture = stage.shot();
            [vec3(50.0, 20.0, -50.0), vec3(-50.0, -20.0, 50.0)].map(|at| {
                let middle = stage.pixel_of(turn * at.with_y(-at.y)).as_uvec2();
                let row = |y| {
                    (middle.x - 5..middle.x + 5)
                        .map(|x| picture.at(x, y).x)
                        .sum::<f32>()
                };
                (middle.y - 5..middle.y + 5).map(row).sum::<f32>() / 10.0
            })
        };
        for (visibility, shown) in [(Visibility::Visible, None), (Visibility::Hidden, Some(2.0))] {
            stage.insert(wall, visibility);
            for (style, width) in [
                (HiddenEdges::None, 0.0),
                (HiddenEdges::Faint, 0.67),
                (HiddenEdges::Dashed, 1.1),
            ] {
                let found = Vec2::from(widths(&mut stage, style));
                assert!(
                    found.abs_diff_eq(vec2(width, shown.unwrap_or(width)), 0.15),
                    "{found}: {style:?}, {msaa:?}"
                );
            }
        }
    }
}
