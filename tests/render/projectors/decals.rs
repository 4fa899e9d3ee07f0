//! `Projector` as a game's decals: the constructors as they come, and the finishes.

use bevy::{
    image::ImageSampler, pbr::SpecializedMaterialPipelineCache, prelude::*,
    render::render_resource::PipelineCache,
};
use bevy_shadecraft::prelude::*;

use super::beams::{SIZE, color_at, plain_slide, sharp, wall};
use crate::stage::*;
use crate::surface::every_unlit_path;

pub fn in_front(z: f32) -> Transform {
    Transform::from_xyz(0.0, 0.0, z)
}

#[test]
fn paint_fades_before_it_streaks_unless_it_is_to_cover_all() {
    for mut stage in every_unlit_path(SIZE) {
        wall(&mut stage, unlit(Color::BLACK));
        let projector = stage.spawn(());
        for (degrees, max_angle, expected) in [
            (50.0, 75.0, 1.0),
            (66.1, 75.0, 0.5),
            (84.0, 75.0, 0.0),
            (150.0_f32, 180.0, 1.0),
        ] {
            let turn = Quat::from_rotation_x(degrees.to_radians());
            let paint = Projector {
                max_angle,
                shadows: false,
                ..deep_paint(default(), 2.0)
            };
            stage.insert(
                projector,
                (
                    paint,
                    Transform::from_translation(turn * Vec3::Z).with_rotation(turn),
                ),
            );
            let shown = stage.shot().at(48, 48).x;
            assert!((shown - expected).abs() < 0.04, "{shown} at {degrees}");
        }
    }
}

#[test]
fn each_finish_changes_a_surface_as_it_says() {
    let (color, glow) = (vec3(1.0, 0.5, 0.0), LinearRgba::rgb(0.0, 0.1, 0.2));
    for mut stage in every_unlit_path(SIZE) {
        stage.sun(Vec3::NEG_Z, false);
        // The G-buffer has no colour for gloss, so that is tested with black.
        let surface = wall(
            &mut stage,
            StandardMaterial {
                emissive: glow,
                ..matte()
            },
        );
        let bare = stage.shot().at(48, 48).xyz();
        let projector = stage.spawn(in_front(1.0));
        let cases = [
            (PaintFinish::Unlit, color),
            (PaintFinish::Glowing, bare + color),
            (PaintFinish::Multiply, bare * color),
        ];
        for (finish, expected) in cases {
            let tint = LinearRgba::from_vec3(color).into();
            stage.insert(
                projector,
                Projector {
                    finish,
                    tint,
                    ..deep_paint(default(), 2.0)
                },
            );
            let shown = stage.shot().at(48, 48).xyz();
            assert!(
                shown.abs_diff_eq(expected, 0.02),
                "{shown} for {expected}: {finish:?}"
            );
        }
        let glossy = stage.add::<StandardMaterial>(Color::WHITE);
        stage.insert(surface, MeshMaterial3d(glossy));
        stage
            .world_mut()
            .get_mut::<Projector>(projector)
            .unwrap()
            .tint = Color::BLACK;
        assert!(stage.shot().at(48, 48).xyz().max_element() < 0.005);
    }
}

#[test]
fn a_normal_map_and_a_roughness_equal_those_of_a_material() {
    let normal = vec3(0.3, 0.2, 0.9).normalize();
    for mut stage in every_unlit_path(SIZE) {
        stage.sun(vec3(-0.5, -0.3, -1.0), false);
        let mut tilted = Mesh::from(Rectangle::from_length(8.0));
        tilted.insert_attribute(Mesh::ATTRIBUTE_NORMAL, vec![normal; 4]);
        let rough = |perceptual_roughness| StandardMaterial {
            perceptual_roughness,
            ..default()
        };
        let reference = stage.object(tilted, rough(0.6), ());
        let expected = stage.shot();
        stage.world_mut().despawn(reference);
        wall(&mut stage, rough(1.0));

        let texel = (255.0 * (0.5 * normal + 0.5))
            .round()
            .to_array()
            .map(|byte| byte as u8);
        let projector = stage.spawn(in_front(1.0));
        use bevy::render::render_resource::TextureFormat::{Rgba8Unorm, Rgba8UnormSrgb};
        for format in [Rgba8Unorm, Rgba8UnormSrgb] {
            let normal_map =
                Some(stage.add(image(UVec2::ONE, format, |_| [&texel[..], &[255]].concat())));
            stage.insert(
                projector,
                Projector {
                    normal_map,
                    roughness: Some(0.6),
                    ..deep_paint(default(), 6.0)
                },
            );
            assert_eq!(differing(&stage.shot(), &expected, 0.03), 0, "{format:?}");
        }
    }
}

#[test]
fn a_cell_shows_alone_and_a_large_slide_does_not_enlarge_the_others() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let color = |cell: u32| LinearRgba::from_vec3(Vec3::AXES[cell as usize % 3]);
    let atlas = stage.add(color_image(uvec2(256, 64), |at| color(at.x / 32)));
    let projector = stage.spawn(in_front(1.0));
    for cell in [1, 5, 6] {
        let texels = Some(URect::new(32 * cell, 0, 32 * cell + 32, 64));
        stage.insert(
            projector,
            sharp(Projector {
                cell: texels,
                ..deep_paint(atlas.clone(), 1.0)
            }),
        );
        let picture = stage.shot();
        let shown = count(&picture, |shown| shown == color(cell).to_vec3());
        // It is half as wide as high, and a metre is 29 pixels.
        assert!(
            (390..450).contains(&shown) && shown == count(&picture, |shown| shown != Vec3::ZERO),
            "{shown}"
        );
    }

    let before = stage.gpu_bytes();
    for side in [1024].into_iter().chain([16; 100]) {
        let slide = stage.add(color_image(UVec2::splat(side), |_| LinearRgba::WHITE));
        stage.spawn((
            Projector {
                range: 1.0,
                ..deep_paint(slide, 0.1)
            },
            in_front(0.5),
        ));
    }
    stage.shot();
    // The large one itself, and two layers with mips.
    let large = stage.gpu_bytes() - before;
    assert!(large < 30 << 20, "{large}");
}

#[test]
fn a_subtree_can_refuse_paint_which_passes_through_it_but_not_light() {
    for mut stage in every_unlit_path(SIZE) {
        wall(&mut stage, unlit(Color::BLACK));
        stage.look(vec3(3.0, 0.0, 4.0), Vec3::ZERO);
        let unit = stage.spawn((in_front(1.0), Visibility::default()));
        stage.object(Rectangle::from_length(0.5), matte(), ChildOf(unit));
        let paint = Projector {
            tint: LinearRgba::RED.into(),
            finish: PaintFinish::Unlit,
            ..deep_paint(default(), 2.0)
        };
        let projector = stage.spawn((paint.clone(), in_front(2.0)));
        let on_unit_and_wall = |stage: &mut Stage| {
            stage.shot();
            [Vec3::Z, Vec3::ZERO].map(|at| color_at(stage, at).x > 0.5)
        };
        assert_eq!(on_unit_and_wall(&mut stage), [true, false]);
        stage.insert(unit, NoPaint);
        assert_eq!(on_unit_and_wall(&mut stage), [false, true]);
        stage.insert(
            projector,
            Projector {
                overrides_no_paint: true,
                ..paint
            },
        );
        assert_eq!(on_unit_and_wall(&mut stage), [true, true]);
        stage.insert(projector, Projector::default());
        assert_eq!(on_unit_and_wall(&mut stage), [true, false]);
    }
}

pub fn tinted(tint: impl Into<Color>, height: f32) -> Projector {
    Projector {
        tint: tint.into(),
        ..Projector::paint(default(), height)
    }
}

#[test]
fn a_decal_as_it_comes_is_whole_under_a_walker_who_stays_clean() {
    for mut stage in every_unlit_path(SIZE) {
        stage.look(vec3(0.0, -3.0, 3.0), Vec3::ZERO);
        wall(&mut stage, unlit(Color::BLACK));
        let [shin, arm] = [vec3(-0.5, 0.5, 0.3), vec3(0.5, 0.5, 1.2)];
        for place in [shin, arm] {
            let limb = Transform::from_translation(place);
            stage.object(Rectangle::from_length(0.4), unlit(Color::BLACK), limb);
        }
        let decal = stage.spawn(tinted(LinearRgba::RED, 2.0));
        for height in [-0.03, 0.0, 0.15] {
            stage.insert(decal, in_front(height));
            stage.shot();
            let points = [shin.with_z(0.0), arm.with_z(0.0), shin, arm];
            let reds = points.map(|point| color_at(&stage, point).x);
            assert_eq!(reds, [1.0, 1.0, 0.0, 0.0], "from {height} m");
        }
        for (height, expected) in [(1.0, 1.0), (1.25, 0.0)] {
            stage.insert(decal, in_front(height));
            stage.shot();
            assert_eq!(color_at(&stage, Vec3::NEG_Y * 0.5).x, expected);
        }
    }
}

#[test]
fn pieces_laid_end_to_end_meet_without_a_gap() {
    for origin in [Vec3::ZERO, vec3(300.0, -200.0, 0.0)] {
        let mut stage = Stage::new(uvec2(301, 301));
        stage.look(origin + vec3(0.0, 0.0, 4.0), origin);
        let floor = wall(&mut stage, unlit(Color::BLACK));
        stage.insert(floor, Transform::from_translation(origin));
        let turn = Quat::from_rotation_z(origin.x);
        for index in 0..400 {
            let at = (uvec2(index % 20, index / 20).as_vec2() - 9.5) * 0.3;
            let place = Transform::from_translation(origin + turn * at.extend(0.0));
            stage.spawn((tinted(Color::WHITE, 0.3), place.with_rotation(turn)));
        }
        assert_eq!(count(&stage.shot(), |color| color != Vec3::ONE), 0);
    }
}

#[test]
fn the_newer_of_two_lies_on_top_whatever_their_sizes_and_entities() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let mut random = fastrand::Rng::with_seed(4);
    let mut entities = Vec::from_iter((0..24).map(|_| stage.spawn(())));
    random.shuffle(&mut entities);
    let mut expected = Vec3::ZERO;
    for some in entities.chunks(3) {
        for &entity in some {
            let color = vec3(random.f32(), random.f32(), random.f32());
            let size = random.choice([0.4, 6.0, 50.0, 900.0]).unwrap();
            stage.insert(
                entity,
                tinted(LinearRgba::from_vec3(color).with_alpha(0.5), size),
            );
            expected = expected.lerp(color, 0.5);
        }
        let shown = stage.shot().at(48, 48).xyz();
        assert!(shown.abs_diff_eq(expected, 0.003), "{shown} for {expected}");
    }
}

#[test]
fn paint_shows_on_glass_as_on_a_wall_but_not_where_a_sprite_is_empty() {
    let mut stage = Stage::new(SIZE);
    stage.sun(Vec3::NEG_Z, false);
    stage.object(
        Rectangle::from_length(9.0),
        unlit(LinearRgba::GREEN),
        in_front(-3.0),
    );
    let pane = wall(&mut stage, matte());
    let decal = stage.spawn(tinted(LinearRgba::RED, 2.0));
    let on_wall = stage.shot().at(48, 48).xyz();
    let blended = |alpha_mode, alpha| StandardMaterial {
        alpha_mode,
        base_color: Color::WHITE.with_alpha(alpha),
        ..matte()
    };
    let transmissive = StandardMaterial {
        specular_transmission: 1.0,
        // Bevy divides zero by zero where rough glass shows a pure colour.
        perceptual_roughness: 0.0,
        ..matte()
    };
    let mut shown = |material: StandardMaterial, alpha: f32| {
        let material = stage.add::<StandardMaterial>(material);
        stage.insert(pane, MeshMaterial3d(material));
        stage.insert(decal, tinted(LinearRgba::RED.with_alpha(alpha), 2.0));
        stage.shot().at(48, 48).xyz()
    };
    assert!(on_wall.x > 0.2);
    for glass in [
        blended(AlphaMode::Blend, 0.1),
        blended(AlphaMode::Premultiplied, 0.1),
        transmissive,
    ] {
        let painted = shown(glass.clone(), 1.0);
        assert!(
            painted.abs_diff_eq(on_wall, 0.01),
            "{painted} for {on_wall}"
        );
    }
    let [bare, half] = [0.0, 0.5].map(|alpha| shown(blended(AlphaMode::Blend, 0.1), alpha));
    assert!(half.abs_diff_eq(bare.midpoint(on_wall), 0.01), "{half}");
    assert_eq!(shown(blended(AlphaMode::Blend, 0.0), 1.0), Vec3::Y);
}

#[test]
fn pixel_art_is_as_crisp_as_on_a_quad() {
    let color = |at: UVec2| LinearRgba::from_vec3(Vec3::AXES[(at.x + 2 * at.y) as usize % 3]);
    let plugins = headless::plugins().set(ImagePlugin::default_nearest());
    let by_default = Stage::with(SIZE, plugins, |_| {});
    for (mut stage, sampler) in [
        (Stage::new(SIZE), ImageSampler::nearest()),
        (by_default, default()),
    ] {
        stage.look(vec3(0.4, 0.3, 4.0), Vec3::ZERO);
        let art = stage.add(Image {
            sampler,
            ..color_image(uvec2(12, 5), color)
        });
        stage.object(
            Rectangle::from_length(9.0),
            unlit(Color::BLACK),
            in_front(-1e-4),
        );
        let textured = StandardMaterial {
            base_color_texture: Some(art.clone()),
            ..unlit(Color::WHITE)
        };
        let quad = stage.object(Rectangle::new(2.4, 1.0), textured, ());
        let expected = stage.shot();
        stage.world_mut().despawn(quad);
        stage.spawn(Projector::paint(art, 1.0));
        assert!(count(&expected, |color| color == Vec3::X) > 500);
        // A pixel's middle may fall on the border of two texels.
        assert!(differing(&stage.shot(), &expected, 0.01) < 20);
    }
}

#[test]
fn the_fog_of_war_covers_the_map_to_its_border_and_towers_to_their_top() {
    for mut stage in every_unlit_path(SIZE) {
        stage.look(vec3(0.0, -90.0, 90.0), Vec3::Z * 20.0);
        stage.object(Rectangle::from_length(50.0), unlit(Color::WHITE), ());
        stage.object(Cuboid::new(6.0, 6.0, 80.0), unlit(Color::WHITE), NoPaint);
        let grey = plain_slide(&mut stage, LinearRgba::gray(0.25));
        stage.spawn(Projector::fog_of_war(grey, 50.0));
        stage.spawn(Projector::marker(default(), 20.0));
        let picture = stage.shot();
        assert!(count(&picture, |color| color.x > 0.2) > 1000);
        assert_eq!(count(&picture, |color| color.x > 0.26), 0);
    }
}

#[test]
fn a_marker_is_whole_on_a_slope_and_lies_on_newer_paint() {
    let mut stage = Stage::new(SIZE);
    let slope = Transform::from_rotation(Quat::from_rotation_y(25_f32.to_radians()));
    stage.object(Rectangle::from_length(8.0), matte(), slope);
    stage.spawn(Projector::marker(default(), 2.0));
    stage.spawn(tinted(Color::BLACK, 4.0));
    stage.shot();
    for x in [-1.0, 0.0, 1.0] {
        assert_eq!(color_at(&stage, slope * (Vec3::X * x)), Vec3::ONE, "at {x}");
    }
}

#[test]
fn a_slide_that_had_to_shrink_is_sharp_again_when_there_is_room() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let stripes = |at: UVec2| vec![255 * (at.x % 2) as u8];
    let format = bevy::render::render_resource::TextureFormat::R8Unorm;
    let slide = image(UVec2::splat(2048), format, stripes);
    let decals = [0, 1, 2, 3, 4, 5, 6, 7, 8].map(|index| {
        let paint = Projector {
            cell: Some(URect::new(0, 0, 8, 8)),
            ..Projector::paint(stage.add(slide.clone()), 2.0)
        };
        stage.spawn((paint, Transform::from_xyz(50.0 * index as f32, 0.0, 0.0)))
    });
    let bright = |stage: &mut Stage| count(&stage.shot(), |color| color.x > 0.8);
    assert_eq!(bright(&mut stage), 0);
    for &decal in &decals[1..] {
        stage.world_mut().despawn(decal);
    }
    assert!(bright(&mut stage) > 400);
}

#[test]
fn materials_have_the_code_for_projectors_only_while_there_is_one() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, matte());
    let has_projectors = |stage: &mut Stage| {
        stage.settle().unwrap();
        let world = stage.render_world();
        let views = world
            .resource::<SpecializedMaterialPipelineCache>()
            .values();
        views.flat_map(|view| view.values()).any(|&id| {
            let pipeline = world
                .resource::<PipelineCache>()
                .get_render_pipeline_descriptor(id);
            pipeline.vertex.shader_defs.contains(&"PROJECTORS".into())
        })
    };
    for _ in 0..2 {
        assert!(!has_projectors(&mut stage));
        let decal = stage.spawn(Projector::paint(default(), 1.0));
        assert!(has_projectors(&mut stage));
        stage.world_mut().despawn(decal);
    }
}
