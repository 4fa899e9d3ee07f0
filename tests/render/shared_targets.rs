//! Cameras that share a target, against the same cameras in stock Bevy.

use bevy::{
    camera::{Hdr, RenderTarget, Viewport, visibility::RenderLayers},
    core_pipeline::tonemapping::Tonemapping,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use fastrand::Rng;
use headless::Picture;

use crate::stage::*;

const SIZE: UVec2 = uvec2(64, 48);
const CAMERAS: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Setup {
    clear_color: ClearColorConfig,
    is_hdr: bool,
    msaa: Msaa,
    viewport: Option<URect>,
    tonemapping: Tonemapping,
    is_2d: bool,
}

const DEFAULTS: Setup = Setup {
    clear_color: ClearColorConfig::Default,
    is_hdr: false,
    msaa: Msaa::Sample4,
    viewport: None,
    tonemapping: Tonemapping::None,
    is_2d: false,
};

/// Each camera sees one square, in a place and colour of its own.
fn squares() -> Stage {
    let mut stage = Stage::new(SIZE).with_8_bit_target(SIZE);
    let camera = stage.camera;
    stage.world_mut().despawn(camera);
    for layer in 0..CAMERAS {
        let color = LinearRgba::from_vec3(0.8 * Vec3::AXES[layer]);
        let place = Transform::from_xyz(0.7 * (layer as f32 - 1.0), 0.3 * layer as f32, -4.0);
        stage.object(
            Rectangle::default(),
            unlit(color),
            (place, RenderLayers::layer(layer)),
        );
    }
    stage
}

fn spawn_cameras(stage: &mut Stage, setups: &[Setup]) -> Vec<Entity> {
    let spawn = |(order, setup): (usize, &Setup)| {
        let viewport = setup.viewport.map(|area| Viewport {
            physical_position: area.min,
            physical_size: area.size(),
            ..default()
        });
        let camera = Camera {
            order: order as isize,
            clear_color: setup.clear_color,
            viewport,
            ..default()
        };
        let (plain, target) = (
            plain_camera(&stage.target),
            RenderTarget::from(stage.target.clone()),
        );
        let mut entity = match setup.is_2d {
            true => stage.world_mut().spawn((Camera2d, target)),
            false => stage.world_mut().spawn(plain),
        };
        entity.insert((
            camera,
            setup.msaa,
            setup.tonemapping,
            RenderLayers::layer(order),
        ));
        if setup.is_hdr {
            entity.insert(Hdr);
        }
        entity.id()
    };
    setups.iter().enumerate().map(spawn).collect()
}

fn random_setups(random: &mut Rng, tonemapping: Tonemapping) -> Vec<Setup> {
    let viewports = [
        URect::new(0, 0, 32, 48),
        URect::new(32, 0, 64, 48),
        URect::new(20, 4, 52, 28),
    ];
    // With HDR, Bevy tonemaps the clear colour too. It leaves black as it is.
    let custom = match tonemapping {
        Tonemapping::None => Color::srgb(0.2, 0.4, 0.6),
        _ => Color::BLACK,
    };
    let clear_colors = [
        ClearColorConfig::Default,
        ClearColorConfig::None,
        custom.into(),
        Color::NONE.into(),
    ];
    let mut setups: Vec<Setup> = Vec::new();
    while setups.len() < CAMERAS {
        let setup = Setup {
            clear_color: random.choice(clear_colors).unwrap(),
            is_hdr: random.f32() < 0.25,
            msaa: if random.f32() < 0.3 {
                Msaa::Off
            } else {
                Msaa::Sample4
            },
            viewport: random.choice(viewports).filter(|_| random.bool()),
            tonemapping,
            // Bevy cannot have two 2D cameras whose MSAA differs.
            is_2d: setups.len() == CAMERAS - 1 && random.bool(),
        };
        // A camera that keeps a picture which no earlier one has drawn shows leftovers, also in stock Bevy.
        let mut earlier = setups.iter().filter(|other| other.is_hdr == setup.is_hdr);
        let keeps = matches!(setup.clear_color, ClearColorConfig::None)
            || (setup.msaa != Msaa::Off && earlier.clone().count() > 0);
        if !keeps || earlier.any(|other| other.msaa == setup.msaa) {
            setups.push(setup);
        }
    }
    setups
}

fn fog(color: LinearRgba, visibility: f32) -> FogLighting {
    FogLighting {
        falloff: FogShape::Exponential { visibility },
        color: color.into(),
        ceiling: 1e3,
        ..default()
    }
}

#[test]
fn effects_that_draw_nothing_change_nothing_on_any_stack_of_cameras() {
    let (mut stage, mut random) = (squares(), Rng::with_seed(1));
    let mut no_ink = InkLines::default();
    (no_ink.silhouettes.width, no_ink.creases.width) = (0.0, 0.0);
    for case in 0..120 {
        let tonemapping = [Tonemapping::None, Tonemapping::Reinhard][case % 2];
        let setups = random_setups(&mut random, tonemapping);
        let cameras = spawn_cameras(&mut stage, &setups);
        let stock = stage.shot();

        let affected: Vec<_> = (0..CAMERAS)
            .filter(|&at| !setups[at].is_2d && (at == case % CAMERAS || random.bool()))
            .collect();
        for &at in &affected {
            stage.insert(cameras[at], (fog(LinearRgba::WHITE, f32::INFINITY), no_ink));
        }
        // Only at edges does it matter whether samples are averaged before tonemapping or after.
        let tolerance = if tonemapping == Tonemapping::None {
            0.01
        } else {
            0.09
        };
        let wrong = differing(&stage.shot(), &stock, tolerance);
        assert_eq!(
            wrong, 0,
            "case {case}, with effects on {affected:?}: {setups:#?}"
        );
        cameras
            .into_iter()
            .for_each(|camera| _ = stage.world_mut().despawn(camera));
    }
}

#[test]
fn a_weapon_and_a_ui_camera_with_bevys_defaults_show_the_fogged_world() {
    let ui = Setup {
        is_2d: true,
        clear_color: ClearColorConfig::None,
        ..DEFAULTS
    };
    for is_hdr in [false, true] {
        let mut stage = squares();
        let setups = [DEFAULTS, DEFAULTS, ui].map(|setup| Setup { is_hdr, ..setup });
        let cameras = spawn_cameras(&mut stage, &setups);
        let stock = stage.shot();
        // Half is left of the squares, which are 4 m away, and nothing of the background.
        let visibility = 4.0 * 0.05_f32.ln() / 0.5_f32.ln();
        let assert_shows = |picture: Picture, weapon: Vec3| {
            let expected = [
                (0.8 * Vec3::X, vec3(0.4, 0.0, 0.5)),
                (0.8 * Vec3::Y, weapon),
                (Vec3::ZERO, Vec3::Z),
            ];
            for (before, after) in expected {
                let pixels = stock
                    .iter()
                    .filter(|(_, color)| color.xyz().abs_diff_eq(before, 0.01));
                let right =
                    pixels.map(|(at, _)| picture.at(at.x, at.y).xyz().abs_diff_eq(after, 0.03));
                let right: Vec<_> = right.collect();
                assert!(
                    right.len() > 100 && !right.contains(&false),
                    "{before} to {after}, {is_hdr}"
                );
            }
        };
        stage.insert(cameras[0], fog(LinearRgba::BLUE, visibility));
        assert_shows(stage.shot(), 0.8 * Vec3::Y);
        // The world is not the weapon's sky, and so is not fogged again.
        stage.insert(cameras[1], fog(LinearRgba::BLUE, visibility));
        assert_shows(stage.shot(), vec3(0.0, 0.4, 0.5));
    }
}

#[test]
fn fog_covers_what_a_camera_without_fog_has_drawn_behind_it() {
    let mut stage = squares();
    let cameras = spawn_cameras(&mut stage, &[DEFAULTS; 2]);
    let is_green = |color: Vec3| color.y > 0.3;
    let near = count(&stage.shot(), is_green);
    stage.insert(
        cameras[1],
        FogLighting {
            start_distance: 10.0,
            ..fog(LinearRgba::BLUE, 50.0)
        },
    );
    let picture = stage.shot();
    assert_eq!(count(&picture, is_green), near);
    assert_eq!(count(&picture, |color| color.x > 0.01), 0);
    assert!(picture.at(0, 0).xyz().abs_diff_eq(Vec3::Z, 0.01));
}

/// Fog that is too thin to see, on each set of the cameras, leaves the picture as it is.
fn assert_thin_fog_changes_nothing(stage: &mut Stage, cameras: &[Entity]) {
    let stock = stage.shot();
    for set in 1..1 << cameras.len() {
        for (index, &camera) in cameras.iter().enumerate() {
            match set >> index & 1 {
                1 => stage.insert(camera, fog(LinearRgba::WHITE, f32::INFINITY)),
                _ => stage.remove::<FogLighting>(camera),
            }
        }
        assert_eq!(differing(&stage.shot(), &stock, 0.02), 0, "{set:b}");
    }
}

#[test]
fn a_minimap_keeps_what_an_earlier_camera_drew_after_its_samples_were_resolved() {
    let mut stage = squares();
    let minimap = Setup {
        viewport: Some(URect::new(48, 0, 64, 12)),
        ..DEFAULTS
    };
    let cameras = spawn_cameras(&mut stage, &[DEFAULTS, minimap, DEFAULTS]);
    let outline = Outlined {
        exact_color: true,
        scaling: OutlineScaling::Fixed,
        ..Outlined::new(Color::WHITE, 3.0)
    };
    let place = Transform::from_xyz(0.0, -0.9, -4.0);
    stage.object(Circle::new(0.3), unlit(Color::BLACK), (place, outline));
    assert!(count(&stage.shot(), |color| color.min_element() > 0.9) > 30);
    assert_thin_fog_changes_nothing(&mut stage, &cameras[1..2]);
}

#[test]
fn glass_on_each_camera_shows_what_the_earlier_ones_drew() {
    let mut stage = squares();
    let cameras = spawn_cameras(&mut stage, &[DEFAULTS; 2]);
    let red = |stage: &mut Stage| count(&stage.shot(), |color| color.x > 0.3);
    let bare = red(&mut stage);
    for layer in 0..2 {
        let glass = StandardMaterial {
            specular_transmission: 1.0,
            perceptual_roughness: 0.0,
            reflectance: 0.0,
            ior: 1.0,
            ..default()
        };
        let place = Transform::from_xyz(0.0, 0.0, -3.0);
        let pane = Rectangle::from_length(9.0);
        stage.object(pane, glass, (place, RenderLayers::layer(layer)));
    }
    assert!(red(&mut stage) > bare * 3 / 4);
    assert_thin_fog_changes_nothing(&mut stage, &cameras);
}

#[test]
fn each_alpha_mode_blends_with_what_an_earlier_camera_drew() {
    use AlphaMode::*;
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = squares();
        let keeps = Setup {
            clear_color: ClearColorConfig::None,
            msaa,
            ..DEFAULTS
        };
        let cameras = spawn_cameras(&mut stage, &[Setup { msaa, ..DEFAULTS }, keeps]);
        let wall = Transform::from_xyz(0.0, 0.0, -5.0);
        stage.object(Rectangle::from_length(9.0), unlit(Srgba::gray(0.7)), wall);
        for (row, alpha_mode) in [Multiply, Add, Blend, Premultiplied]
            .into_iter()
            .enumerate()
        {
            let tint = StandardMaterial {
                alpha_mode,
                ..unlit(LinearRgba::new(0.2, 0.05, 0.1, 0.8))
            };
            let place = Transform::from_xyz(0.0, 0.5 * row as f32 - 0.75, -3.0);
            let strip = Rectangle::new(9.0, 0.4);
            stage.object(strip, tint, (place, RenderLayers::layer(1)));
        }
        assert_thin_fog_changes_nothing(&mut stage, &cameras);
    }
}
