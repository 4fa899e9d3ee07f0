//! `Projector` against its geometry, and against Bevy's own lights.

use bevy::{
    camera::visibility::{NoCpuCulling, RenderLayers, VisibilityRange},
    math::DVec3,
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use crate::stage::*;
use crate::surface::every_unlit_path;

pub const SIZE: UVec2 = uvec2(96, 96);

pub fn sharp(projector: Projector) -> Projector {
    Projector {
        edge_fade: 0.0,
        range_fade: 0.0,
        ..projector
    }
}

pub fn plain_slide(stage: &mut Stage, color: LinearRgba) -> Handle<Image> {
    stage.add(color_image(UVec2::ONE, |_| color))
}

pub fn wall(stage: &mut Stage, material: StandardMaterial) -> Entity {
    stage.object(Rectangle::from_length(8.0), material, ())
}

pub fn color_at(stage: &Stage, position: Vec3) -> Vec3 {
    let pixel = stage.pixel_of(position).as_uvec2();
    stage.picture().at(pixel.x, pixel.y).xyz()
}

#[test]
fn each_point_shows_the_texel_whose_ray_meets_it() {
    let place = Transform::from_xyz(2.0, 1.0, 3.0).looking_at(Vec3::ZERO, vec3(0.3, 1.0, 0.0));
    for mut stage in every_unlit_path(SIZE) {
        let uv = |at: UVec2| (at.as_vec2() + 0.5) / vec2(128.0, 64.0);
        let slide = stage.add(color_image(uvec2(128, 64), |at| {
            LinearRgba::from_vec3(uv(at).extend(1.0))
        }));
        wall(&mut stage, unlit(Color::BLACK));
        let projector = stage.spawn(place);
        for lens in [
            Lens::Perspective { fov: 15.0 },
            Lens::Orthographic { height: 1.2 },
        ] {
            stage.insert(
                projector,
                sharp(Projector {
                    lens,
                    ..deep_paint(slide.clone(), 1.0)
                }),
            );
            // The slide has 8 bits, and the G-buffer 9.
            let mut inside = 0;
            for (pixel, color) in stage.shot().iter() {
                let ray = stage.ray_through(pixel);
                let point = ray.get_point(-ray.origin.z / ray.direction.z).as_dvec3();
                let local =
                    place.rotation.inverse().as_dquat() * (point - place.translation.as_dvec3());
                let height = match lens {
                    Lens::Perspective { fov } => {
                        -2.0 * local.z * f64::from(fov / 2.0).to_radians().tan()
                    }
                    Lens::Orthographic { height } => height.into(),
                };
                let offset = local.truncate() / height / bevy::math::dvec2(2.0, -1.0);
                let (edge, color) = (offset.abs().max_element(), color.xyz().as_dvec3());
                assert!(edge < 0.501 || color == DVec3::ZERO, "{pixel}: {lens:?}");
                assert!(
                    edge > 0.47 || color.abs_diff_eq((offset + 0.5).extend(1.0), 0.015),
                    "{color} at {pixel}: {lens:?}"
                );
                inside += usize::from(edge < 0.47);
            }
            assert!(inside > 1500, "{inside}");
        }
    }
}

#[test]
fn its_light_equals_a_suns_on_any_standard_material() {
    let color = LinearRgba::rgb(1.0, 0.5, 0.0);
    let place = Transform::from_xyz(1.0, 2.0, 5.0).looking_at(Vec3::ZERO, Vec3::Y);
    let glossy = |alpha_mode, alpha| StandardMaterial {
        alpha_mode,
        ..Color::srgba(0.4, 0.7, 0.9, alpha).into()
    };
    for mut stage in every_unlit_path(SIZE) {
        let materials = [
            glossy(AlphaMode::Opaque, 1.0),
            glossy(AlphaMode::Mask(0.5), 0.8),
            glossy(AlphaMode::Blend, 0.5),
            unlit(LinearRgba::BLUE),
        ];
        for (index, material) in (0..).zip(materials) {
            let corner = vec3((index % 2) as f32, (index / 2) as f32, 0.5) - 0.5;
            let tile = Transform::from_translation(corner * 1.5)
                .with_rotation(Quat::from_rotation_x(-0.2 * index as f32));
            stage.object(Rectangle::default(), material, tile);
        }
        stage.object(
            Sphere::new(0.3),
            glossy(AlphaMode::Opaque, 1.0),
            (FlatShaded, bevy::light::NotShadowCaster),
        );
        let sun = stage.spawn((
            DirectionalLight {
                color: color.into(),
                illuminance: 2000.0,
                ..default()
            },
            place,
        ));
        let expected = stage.shot();
        stage.world_mut().despawn(sun);

        let light = Projector {
            lens: Lens::Orthographic { height: 4.0 },
            mode: ProjectorMode::Light {
                lumens: 16.0 * 2000.0,
            },
            ..Projector::light(plain_slide(&mut stage, color))
        };
        stage.spawn((light, place));
        assert!(count(&expected, |color| color.y > 0.05) > 2000);
        assert_eq!(differing(&stage.shot(), &expected, 0.01), 0);
    }
}

#[test]
fn a_perspective_beam_spreads_its_lumens_evenly_and_fades_at_its_edges_and_range() {
    let mut stage = Stage::new(SIZE);
    wall(
        &mut stage,
        StandardMaterial {
            perceptual_roughness: 0.5,
            ..matte()
        },
    );
    let light = Projector {
        lens: Lens::Perspective { fov: 40.0 },
        mode: ProjectorMode::Light { lumens: 1e4 },
        ..default()
    };
    let projector = stage.spawn((sharp(light.clone()), Transform::from_xyz(0.0, 0.0, 3.0)));
    let side = 6.0 * 20_f32.to_radians().tan();
    let expected = 1e4 / (side * side) / std::f32::consts::PI * exposure();
    let picture = stage.shot();
    assert_eq!(
        count(&picture, |color| color.x > 0.0
            && (color.x / expected - 1.0).abs() > 0.02),
        0
    );

    stage.insert(
        projector,
        Projector {
            edge_fade: 0.5,
            range: 4.0,
            range_fade: 0.5,
            ..light
        },
    );
    stage.shot();
    let shares = [0.0, 0.75].map(|x| color_at(&stage, Vec3::X * x * side / 2.0).x / expected);
    assert!(
        Vec2::from(shares).abs_diff_eq(vec2(0.5, 0.25), 0.03),
        "{shares:?}"
    );
}

#[test]
fn nothing_lands_behind_it_on_faces_turned_away_or_beyond_a_blocker() {
    for mut stage in every_unlit_path(SIZE) {
        wall(&mut stage, unlit(Color::BLACK));
        // From 2 m, the wall's edge would have w = 0, for which SwiftShader draws wrong depths.
        let place = Transform::from_xyz(1.9, 0.0, 1.9).looking_at(Vec3::ZERO, Vec3::Y);
        // Off screen, so that only the projector can ask for it.
        stage.object(
            Sphere::new(0.1),
            matte(),
            Transform::from_xyz(1.5, 0.0, 1.5),
        );
        let projector = stage.spawn(place);
        for lens in [
            Lens::Perspective { fov: 40.0 },
            Lens::Orthographic { height: 2.0 },
        ] {
            let paint = Projector {
                lens,
                ..deep_paint(default(), 1.0)
            };
            for (shadows, expected) in [(true, 0.0), (false, 1.0)] {
                stage.insert(
                    projector,
                    (
                        Projector {
                            shadows,
                            ..paint.clone()
                        },
                        place,
                    ),
                );
                stage.shot();
                assert_eq!(
                    [0.0, 0.7].map(|y| color_at(&stage, Vec3::Y * y).x),
                    [expected, 1.0],
                    "{lens:?}"
                );
            }
            for (z, toward) in [(1.0, Vec3::Z), (-1.0, Vec3::Z), (-1.0, Vec3::NEG_Z)] {
                stage.insert(
                    projector,
                    Transform::from_xyz(0.0, 0.0, z).looking_to(toward, Vec3::Y),
                );
                assert_eq!(
                    count(&stage.shot(), |color| color != Vec3::ZERO),
                    0,
                    "{lens:?}, {z}"
                );
            }
        }
    }
}

#[test]
fn a_level_of_detail_and_a_mesh_culled_on_the_gpu_block_it_from_off_screen() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let at = |y| Transform::from_xyz(3.0, y, 3.0);
    stage.object(
        Sphere::new(0.2),
        matte(),
        (at(-1.0), VisibilityRange::abrupt(0.0, 50.0)),
    );
    stage.object(
        Sphere::new(0.2),
        matte(),
        (at(0.0), VisibilityRange::abrupt(50.0, 99.0)),
    );
    let on_gpu = stage.object(Sphere::new(0.2), matte(), (at(1.0), NoCpuCulling));
    stage.shot();
    let place = Transform::from_xyz(4.0, 0.0, 4.0).looking_at(Vec3::ZERO, Vec3::Y);
    stage.spawn((deep_paint(default(), 4.0), place));
    stage.shot();
    assert_eq!(
        [-1.0, 0.0, 1.0].map(|y| color_at(&stage, Vec3::Y * y).x),
        [0.0, 1.0, 0.0]
    );

    stage.world_mut().despawn(on_gpu);
    stage.look(vec3(0.0, 0.0, 60.0), Vec3::ZERO);
    stage.on_camera(Projection::from(PerspectiveProjection {
        fov: 0.06,
        ..default()
    }));
    stage.shot();
    assert_eq!(
        [-1.0, 0.0, 1.0].map(|y| color_at(&stage, Vec3::Y * y).x),
        [1.0, 0.0, 1.0]
    );
}

#[test]
fn paint_covers_metal_glow_and_reflections() {
    for mut stage in every_unlit_path(SIZE) {
        stage.sun(Vec3::NEG_Z, false);
        let surface = wall(&mut stage, matte());
        let paint = deep_paint(plain_slide(&mut stage, LinearRgba::RED), 6.0);
        stage.spawn((paint, Transform::from_xyz(0.0, 0.0, 2.0)));
        let on_plaster = stage.shot();

        let map = Some(stage.add(color_image(uvec2(4, 24), |_| LinearRgba::BLUE)));
        let glowing = stage.add(StandardMaterial {
            emissive: LinearRgba::GREEN,
            metallic: 1.0,
            ..matte()
        });
        stage.insert(
            surface,
            (
                MeshMaterial3d::<StandardMaterial>(glowing),
                CubeMapped {
                    map,
                    ..CubeMapped::MIRROR
                },
            ),
        );
        assert!(count(&on_plaster, |color| color.x > 0.2) > 9000);
        assert_eq!(differing(&stage.shot(), &on_plaster, 0.01), 0);
    }
}

#[test]
fn render_layers_choose_the_receivers() {
    for mut stage in every_unlit_path(SIZE) {
        stage.on_camera(RenderLayers::from_layers(&[0, 1, 70]));
        let layers = [
            RenderLayers::layer(0),
            RenderLayers::layer(1),
            RenderLayers::from_layers(&[1, 70]),
        ];
        let tiles = [0, 1, 2].map(|index| {
            let place = Transform::from_xyz(index as f32 - 1.0, 0.0, 0.0);
            stage.object(
                Rectangle::default(),
                unlit(Color::BLACK),
                (place, layers[index].clone()),
            )
        });
        let mut spawn = |color, layer| {
            let paint = deep_paint(plain_slide(&mut stage, color), 5.0);
            stage.spawn((
                paint,
                Transform::from_xyz(0.0, 0.0, 2.0),
                RenderLayers::none().with(layer),
            ))
        };
        let red = spawn(LinearRgba::RED, 0);
        spawn(LinearRgba::BLUE, 70);
        let colors = |stage: &mut Stage| {
            stage.shot();
            [-1.0, 0.0, 1.0].map(|x| color_at(stage, Vec3::X * x))
        };
        assert_eq!(colors(&mut stage), [Vec3::X, Vec3::ZERO, Vec3::Z]);
        stage.remove::<RenderLayers>(tiles[2]);
        assert_eq!(colors(&mut stage), [Vec3::X, Vec3::ZERO, Vec3::X]);
        stage.insert(red, RenderLayers::layer(1));
        assert_eq!(colors(&mut stage), [Vec3::ZERO, Vec3::X, Vec3::ZERO]);
    }
}

#[test]
fn paint_with_a_higher_order_covers_the_rest() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let [red, _] = [LinearRgba::RED, LinearRgba::BLUE].map(|tint| {
        let paint = Projector {
            tint: tint.into(),
            ..deep_paint(default(), 1.0)
        };
        stage.spawn((paint, Transform::from_xyz(0.0, 0.0, 1.0)))
    });
    for (order, expected) in [(1, Vec3::X), (-1, Vec3::Z)] {
        stage.world_mut().get_mut::<Projector>(red).unwrap().order = order;
        assert_eq!(stage.shot().at(48, 48).xyz(), expected);
    }
}

#[test]
fn seen_at_a_slant_a_slide_is_averaged_along_the_view_and_stays_sharp_across_it() {
    let mut stage = Stage::new(SIZE);
    stage.look(vec3(0.0, -8.0, 1.4), Vec3::ZERO);
    wall(&mut stage, unlit(Color::BLACK));
    // In the middle of the picture a pixel is 4 texels wide and 26 long.
    let stripes = |at: UVec2| LinearRgba::rgb((at.x / 16 % 2) as f32, (at.y / 8 % 2) as f32, 0.0);
    let slide = stage.add(color_image(UVec2::splat(256), stripes));
    let projector = Projector {
        lens: Lens::Orthographic { height: 4.0 },
        ..deep_paint(slide, 1.0)
    };
    stage.spawn((sharp(projector), Transform::from_xyz(0.0, 0.0, 2.0)));
    let picture = stage.shot();
    for y in 46..50 {
        let row = || (32..64).map(|x| picture.at(x, y));
        assert!(row().any(|color| color.x < 0.05) && row().any(|color| color.x > 0.95));
        assert!(row().all(|color| (color.y - 0.5).abs() < 0.15), "{y}");
    }
}

#[test]
fn a_slide_gets_mips_and_follows_video_and_render_targets() {
    let mut stage = Stage::new(SIZE);
    wall(&mut stage, unlit(Color::BLACK));
    let checks = |at: UVec2| LinearRgba::gray((at.element_sum() % 2) as f32);
    let slide = stage.add(color_image(uvec2(500, 300), checks));
    let projector = stage.spawn((
        sharp(deep_paint(slide.clone(), 2.0)),
        Transform::from_xyz(0.0, 0.0, 2.0),
    ));
    let picture = stage.shot();
    assert!(count(&picture, |color| color.x > 0.0) > 4000);
    assert_eq!(
        count(&picture, |color| color.x > 0.0
            && (color.x - 0.5).abs() > 0.02),
        0
    );

    for color in [LinearRgba::RED, LinearRgba::GREEN] {
        let frame = color_image(uvec2(500, 300), |_| color);
        stage
            .world_mut()
            .resource_mut::<Assets<Image>>()
            .insert(&slide, frame)
            .unwrap();
        stage.frames(1);
        assert_eq!(color_at(&stage, Vec3::ZERO), color.to_vec3());
    }

    let screen = stage.app.target(
        uvec2(8, 8),
        bevy::render::render_resource::TextureFormat::Rgba8UnormSrgb,
    );
    let camera = stage.spawn((plain_camera(&screen), RenderLayers::none()));
    stage.insert(projector, deep_paint(screen, 2.0));
    for color in [LinearRgba::BLUE, LinearRgba::RED] {
        stage
            .world_mut()
            .get_mut::<Camera>(camera)
            .unwrap()
            .clear_color = ClearColorConfig::Custom(color.into());
        stage.shot();
        assert_eq!(color_at(&stage, Vec3::ZERO), color.to_vec3());
    }
}

#[test]
fn a_games_own_material_receives_by_one_call_and_deferred_by_none() {
    let shader = "
        #import bevy_pbr::{pbr_fragment::pbr_input_from_standard_material, pbr_functions::apply_pbr_lighting}
        #ifdef PREPASS_PIPELINE
        #import bevy_pbr::{prepass_io::{VertexOutput, FragmentOutput}, pbr_deferred_functions::deferred_output}
        #else
        #import bevy_pbr::forward_io::{VertexOutput, FragmentOutput}
        #import bevy_shadecraft::projectors::apply_projectors_to
        #endif
        @fragment fn fragment(in: VertexOutput) -> FragmentOutput {
            var surface = pbr_input_from_standard_material(in, true);
        #ifdef PREPASS_PIPELINE
            return deferred_output(in, surface);
        #else
            apply_projectors_to(&surface, in.instance_index);
            return FragmentOutput(apply_pbr_lighting(surface));
        #endif
        }";
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::with_own_material(SIZE).rendered(renderer);
        stage.set_own_shader(shader.into());
        let place = Transform::from_xyz(0.0, 0.0, 5.0);
        let half_red = plain_slide(&mut stage, LinearRgba::RED.with_alpha(0.5));
        stage.spawn((deep_paint(half_red, 1.0), place));
        stage.spawn((
            Projector {
                mode: ProjectorMode::Light { lumens: 1e4 },
                ..default()
            },
            place,
        ));
        let half = |x: f32| (Rectangle::new(2.0, 4.0), Transform::from_xyz(x, 0.0, 0.0));
        stage.object(half(-1.0).0, matte(), half(-1.0).1);
        stage.own_object(half(1.0).0, matte(), half(1.0).1);
        let picture = stage.shot();
        assert!(
            count(&picture, |color| color.x > 0.3
                && (color.y / color.x - 0.5).abs() < 0.02)
                > 600
        );
        let is_symmetric =
            |(at, color): (UVec2, Vec4)| color.abs_diff_eq(picture.at(95 - at.x, at.y), 0.01);
        assert!(picture.iter().all(is_symmetric), "{renderer:?}");
    }
}
