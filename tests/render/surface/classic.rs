//! `ClassicShading` against its formulas in f64.

use std::f64::consts::PI;

use bevy::{camera::Hdr, math::DVec3, pbr::Lightmap, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::{geometry::*, stage::*};

const ALBEDO: Vec3 = vec3(0.8, 0.5, 0.3);
const RATES: [ShadingRate; 3] = [ShadingRate::Face, ShadingRate::Vertex, ShadingRate::Pixel];

fn clay() -> StandardMaterial {
    StandardMaterial {
        base_color: LinearRgba::from_vec3(ALBEDO).into(),
        ..matte()
    }
}

/// All point at the origin.
#[derive(Clone, Copy)]
enum Kind {
    Sun,
    Point,
    Spot,
}

/// A position, and a colour in thousands of lux or candela.
const LIGHTS: [(Kind, Vec3, Vec3); 5] = [
    (Kind::Sun, vec3(1.0, 2.0, 2.0), vec3(1.0, 0.8, 0.6)),
    (Kind::Sun, vec3(-2.0, -1.0, 0.5), vec3(0.1, 0.2, 0.6)),
    (Kind::Point, vec3(2.0, 0.0, 3.0), vec3(6.0, 1.0, 1.0)),
    (Kind::Point, vec3(-3.0, 1.0, 1.0), vec3(1.0, 5.0, 1.0)),
    (Kind::Spot, vec3(0.0, -2.0, 3.0), vec3(4.0, 4.0, 8.0)),
];
const RANGE: f32 = 6.0;
const CONE: [f32; 2] = [0.1, 0.4];

fn spawn_light(
    stage: &mut Stage,
    (kind, position, color): (Kind, Vec3, Vec3),
    shadow_maps_enabled: bool,
) -> Entity {
    let place = Transform::from_translation(position).looking_at(Vec3::ZERO, Vec3::Z);
    let (color, intensity) = (LinearRgba::from_vec3(color).into(), 4000.0 * PI as f32);
    let (range, [inner_angle, outer_angle]) = (RANGE, CONE);
    match kind {
        Kind::Sun => {
            let sun = stage.sun(-position, shadow_maps_enabled);
            stage.insert(
                sun,
                DirectionalLight {
                    color,
                    illuminance: 1000.0,
                    shadow_maps_enabled,
                    ..default()
                },
            );
            sun
        }
        Kind::Point => stage.spawn((
            PointLight {
                color,
                intensity,
                range,
                shadow_maps_enabled,
                ..default()
            },
            place,
        )),
        Kind::Spot => stage.spawn((
            SpotLight {
                color,
                intensity,
                range,
                inner_angle,
                outer_angle,
                shadow_maps_enabled,
                ..default()
            },
            place,
        )),
    }
}

fn formula(classic: ClassicShading, point: DVec3, normal: DVec3, eye: DVec3) -> DVec3 {
    let one = |(kind, position, color): (Kind, Vec3, Vec3)| {
        let position = position.as_dvec3();
        let (squared, to_lamp) = (
            position.distance_squared(point),
            (position - point).normalize(),
        );
        let falloff = (1.0 - (squared / f64::from(RANGE * RANGE)).powi(2))
            .max(0.0)
            .powi(2)
            / squared;
        let [inner, outer] = CONE.map(|angle| f64::from(angle).cos());
        let cone = ((to_lamp.dot(position.normalize()) - outer) / (inner - outer)).clamp(0.0, 1.0);
        let (to_light, share) = match kind {
            Kind::Sun => (position.normalize(), 1.0),
            Kind::Point => (to_lamp, falloff),
            Kind::Spot => (to_lamp, falloff * cone * cone),
        };
        let (to_eye, facing) = ((eye - point).normalize(), normal.dot(to_light).max(0.0));
        let cosine = match classic.model {
            LightingModel::Lambert => 0.0,
            LightingModel::Phong => (2.0 * facing * normal - to_light).dot(to_eye),
            LightingModel::BlinnPhong => normal.dot((to_light + to_eye).normalize()),
        };
        let highlight = cosine.max(0.0).powf(classic.shininess.into()) * (8.0 * facing).min(1.0);
        let specular = classic.specular.to_linear().to_vec3().as_dvec3();
        color.as_dvec3() * 1000.0 * share * (ALBEDO.as_dvec3() * facing + specular * highlight)
    };
    LIGHTS.map(one).into_iter().sum::<DVec3>() * f64::from(exposure()) / PI
}

#[test]
fn each_model_and_rate_matches_its_formula_under_five_lights_at_any_scale() {
    let mesh = Sphere::new(1.0).mesh().ico(1).unwrap();
    let (corners, normals) = (
        indices(&mesh),
        attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL),
    );
    let cases = [
        (Renderer::Forward, vec3(1.4, 0.7, 1.0)),
        (Renderer::Deferred, vec3(-0.8, 1.3, 1.0)),
    ];
    for (renderer, scale) in cases {
        let mut stage = Stage::using(uvec2(96, 96), renderer);
        _ = LIGHTS.map(|light| spawn_light(&mut stage, light, false));
        let place = Transform::from_rotation(Quat::from_rotation_z(0.4)).with_scale(scale);
        let material = StandardMaterial {
            cull_mode: None,
            ..clay()
        };
        let entity = stage.object(mesh.clone(), material, place);
        let faces: Vec<_> = triangles(&mesh)
            .iter()
            .map(|face| face.map(|corner| place * corner))
            .collect();
        let eye = DVec3::Z * 4.0;

        let models = [
            LightingModel::Lambert,
            LightingModel::Phong,
            LightingModel::BlinnPhong,
        ];
        for (rate, model) in RATES
            .into_iter()
            .flat_map(|rate| models.map(|model| (rate, model)))
        {
            let classic = ClassicShading {
                shininess: 12.0,
                ..ClassicShading::new(model, rate)
            };
            stage.insert(entity, classic);
            let mut compared = 0;
            for (pixel, color) in stage.shot().iter().step_by(3) {
                let hit = first_hit(stage.ray_through(pixel), &faces);
                let Some((face, weights)) = hit.filter(|(_, weights)| weights.min_element() > 0.05)
                else {
                    continue;
                };
                let point = |corner: usize| faces[face][corner].as_dvec3();
                let normal = |corner: usize| {
                    (place.rotation * (normals[corners[3 * face + corner]] / scale))
                        .as_dvec3()
                        .normalize()
                };
                let blend = |value: &dyn Fn(usize) -> DVec3| {
                    (0..3).map(|at| value(at) * weights[at]).sum::<DVec3>()
                };
                let outward = (face_normal(faces[face]) * scale.x.signum()).as_dvec3();
                let expected = match rate {
                    ShadingRate::Face => formula(classic, point(0), outward, eye),
                    ShadingRate::Vertex => {
                        blend(&|at| formula(classic, point(at), normal(at), eye))
                    }
                    ShadingRate::Pixel => {
                        formula(classic, blend(&point), blend(&normal).normalize(), eye)
                    }
                };
                assert!(
                    color.xyz().as_dvec3().abs_diff_eq(expected, 0.005),
                    "{color} for {expected} at {pixel}: {classic:?}, {renderer:?}"
                );
                compared += 1;
            }
            assert!(compared > 400, "{compared}");
        }
    }
}

#[test]
fn a_gouraud_highlight_shows_at_a_vertex_and_is_lost_inside_a_triangle() {
    let mut stage = Stage::new(uvec2(65, 65));
    let wall = Plane3d::new(Vec3::Z, Vec2::splat(4.0))
        .mesh()
        .subdivisions(1);
    let wall = stage.object(wall, Color::BLACK, ());
    spawn_light(
        &mut stage,
        (Kind::Point, Vec3::Z * 4.0, Vec3::splat(100.0)),
        false,
    );
    let mut highlight = |classic: ClassicShading, offset: Vec3| {
        stage.insert(wall, (classic, Transform::from_translation(offset)));
        stage.shot().at(32, 32).x
    };
    let whole = highlight(ClassicShading::PHONG, Vec3::ZERO);
    assert!(
        whole > 0.5 && (highlight(ClassicShading::GOURAUD, Vec3::ZERO) / whole - 1.0).abs() < 0.01
    );
    assert!(highlight(ClassicShading::GOURAUD, vec3(2.0, 1.8, 0.0)) < 0.001 * whole);
}

#[test]
fn a_lamp_off_screen_goes_on_lighting_the_corner_of_a_large_floor() {
    let mut stage = Stage::new(uvec2(33, 33));
    let gouraud = ClassicShading::new(LightingModel::Lambert, ShadingRate::Vertex);
    stage.object(Plane3d::default().mesh().size(40.0, 40.0), matte(), gouraud);
    spawn_light(
        &mut stage,
        (Kind::Point, vec3(20.0, 1.0, 20.0), Vec3::splat(10.0)),
        false,
    );
    let spot = vec3(10.0, 0.0, 10.0);
    let seen = [
        vec3(-9.0, 3.0, -9.0),
        vec3(0.0, 40.0, 0.0),
        vec3(0.0, 0.5, 0.0),
        vec3(1.0, 0.3, 1.0),
    ]
    .map(|from| {
        stage.look(spot + from, spot);
        stage.shot().at(16, 16).x
    });
    assert!(
        seen[0] > 1.0
            && seen
                .iter()
                .all(|value| (value / seen[0] - 1.0).abs() < 0.01),
        "{seen:?}"
    );
}

#[test]
fn shadows_are_for_each_pixel_and_darken_only_their_own_light() {
    let mut stage = Stage::new(uvec2(96, 96));
    let wall = Plane3d::new(Vec3::Z, Vec2::splat(2.0))
        .mesh()
        .subdivisions(3);
    let wall = stage.object(wall, matte(), ());
    stage.object(
        Sphere::new(0.2),
        matte(),
        Transform::from_xyz(1.0, 0.0, 1.5),
    );
    spawn_light(&mut stage, (Kind::Sun, vec3(0.0, 0.1, 1.0), Vec3::Z), false);
    for kind in [Kind::Sun, Kind::Point, Kind::Spot] {
        let light = spawn_light(
            &mut stage,
            (kind, vec3(2.0, 0.0, 3.0), Vec3::X * 10.0),
            true,
        );
        for rate in RATES {
            stage.insert(wall, ClassicShading::new(LightingModel::Lambert, rate));
            let picture = stage.shot();
            let [shadowed, lit] = [0.02, 0.6].map(|y| {
                let pixel = stage.pixel_of(vec3(0.02, y, 0.0)).as_uvec2();
                picture.at(pixel.x, pixel.y)
            });
            assert!(
                shadowed.x < 1e-3 && lit.x > 0.02 && shadowed.z > 0.3 && shadowed.z == lit.z,
                "{shadowed}, {lit}: {rate:?}"
            );
        }
        stage.world_mut().despawn(light);
    }
}

#[test]
fn it_is_as_bright_as_a_matte_neighbour_under_any_light_and_in_fog() {
    let mut stage = Stage::using(uvec2(33, 33), Renderer::Deferred);
    stage.on_camera(Hdr);
    let sky = EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), Color::WHITE);
    let mut compare = |name: &str, change: &dyn Fn(&mut Stage)| {
        change(&mut stage);
        for alpha_mode in [AlphaMode::Opaque, AlphaMode::Blend] {
            let tile = Rectangle::from_length(0.2);
            let tile = stage.object(
                tile,
                StandardMaterial {
                    alpha_mode,
                    ..clay()
                },
                (),
            );
            let standard = stage.shot().at(16, 16).xyz();
            for rate in [ShadingRate::Vertex, ShadingRate::Pixel] {
                stage.insert(tile, ClassicShading::new(LightingModel::Lambert, rate));
                let ratio = stage.shot().at(16, 16).xyz() / standard;
                assert!(
                    ratio.abs_diff_eq(Vec3::ONE, 0.03),
                    "{ratio}: {name}, {rate:?}, {alpha_mode:?}"
                );
            }
            stage.world_mut().despawn(tile);
        }
    };
    compare("ambient", &|stage| {
        _ = stage.insert_resource(GlobalAmbientLight::default())
    });
    compare("environment", &|stage| {
        stage.on_camera(EnvironmentMapLight {
            intensity: 100.0,
            ..sky.clone()
        })
    });
    compare("lights", &|stage| {
        _ = [0, 2, 4].map(|index| spawn_light(stage, LIGHTS[index], false))
    });
    compare("fog", &|stage| {
        let falloff = FogShape::Exponential { visibility: 8.0 };
        stage.on_camera(FogLighting {
            falloff,
            ceiling: 3.0,
            start_distance: 10.0,
            ..default()
        });
    });
}

#[test]
fn a_baked_light_neither_lights_a_lightmapped_mesh_again_nor_is_taken_from_it() {
    let mut stage = Stage::using(uvec2(33, 33), Renderer::Deferred);
    stage.on_camera(Hdr);
    let mut card = Mesh::from(Rectangle::default());
    card.insert_attribute(Mesh::ATTRIBUTE_UV_1, vec![Vec2::splat(0.5); 4]);
    let image = stage.add(color_image(UVec2::ONE, |_| LinearRgba::WHITE));
    let baked = StandardMaterial {
        lightmap_exposure: 500.0,
        alpha_mode: AlphaMode::Blend,
        ..clay()
    };
    let card = stage.object(card, baked, Lightmap { image, ..default() });
    let falloff = FogShape::Exponential { visibility: 8.0 };
    stage.on_camera(FogLighting {
        falloff,
        start_distance: 10.0,
        ..default()
    });
    let expected = stage.shot().at(16, 16).xyz();

    let affects_lightmapped_mesh_diffuse = false;
    let place = Transform::from_xyz(0.0, 0.0, 4.0);
    stage.spawn(DirectionalLight {
        affects_lightmapped_mesh_diffuse,
        ..default()
    });
    stage.spawn((
        PointLight {
            affects_lightmapped_mesh_diffuse,
            ..default()
        },
        place,
    ));
    stage.spawn((
        SpotLight {
            affects_lightmapped_mesh_diffuse,
            ..default()
        },
        place,
    ));
    for rate in [None].into_iter().chain(RATES.map(Some)) {
        if let Some(rate) = rate {
            stage.insert(card, ClassicShading::new(LightingModel::Lambert, rate));
        }
        let color = stage.shot().at(16, 16).xyz();
        assert!(
            expected.x > 0.3 && color.abs_diff_eq(expected, 0.01),
            "{color} for {expected}: {rate:?}"
        );
    }
}

#[test]
fn glass_stays_glass_and_is_fogged_once() {
    let mut stage = Stage::new(uvec2(33, 33));
    stage.on_camera((
        Hdr,
        FogLighting {
            falloff: FogShape::Exponential { visibility: 8.0 },
            color: Color::srgb(0.42, 0.49, 0.6),
            ..default()
        },
    ));
    stage.object(
        Rectangle::from_length(9.0),
        unlit(Color::WHITE),
        Transform::from_xyz(0.0, 0.0, -1.0),
    );
    let glass = StandardMaterial {
        specular_transmission: 1.0,
        perceptual_roughness: 0.0,
        ..clay()
    };
    let card = stage.object(Rectangle::default(), glass, ());
    let stock = stage.shot().at(16, 16).xyz();
    stage.insert(card, ClassicShading::default());
    let classic = stage.shot().at(16, 16).xyz();
    assert!(
        stock.x > 0.15 && classic.abs_diff_eq(stock, 0.01),
        "{classic} for {stock}"
    );
}

#[test]
fn the_back_of_a_triangle_is_lit_like_its_front() {
    let mut stage = Stage::new(uvec2(33, 33));
    spawn_light(&mut stage, LIGHTS[0], false);
    let sheet = stage.object(Rectangle::default(), clay(), BackFace::default());
    for rate in RATES {
        let [front, back] = [0.0, PI as f32].map(|turn| {
            let classic = ClassicShading::new(LightingModel::Lambert, rate);
            stage.insert(
                sheet,
                (
                    classic,
                    Transform::from_rotation(Quat::from_rotation_y(turn)),
                ),
            );
            stage.shot().at(16, 16)
        });
        assert!(
            front.x > 0.1 && front.abs_diff_eq(back, 1e-3),
            "{front}, {back}: {rate:?}"
        );
    }
}

#[test]
fn a_region_of_fog_shades_and_dims_light_alike_at_every_rate() {
    let mut stage = Stage::using(uvec2(48, 48), Renderer::Deferred);
    stage.look(vec3(0.0, 1.0, 0.0), Vec3::ZERO);
    let floor = stage.object(
        Plane3d::default().mesh().size(2.0, 2.0).subdivisions(31),
        matte(),
        (),
    );
    stage.on_camera(FogLighting {
        falloff: FogShape::Exponential {
            visibility: f32::INFINITY,
        },
        color: Color::BLACK,
        albedo: Color::BLACK,
        ..default()
    });
    let smoke = FogRegion {
        visibility: 12.0,
        ..default()
    };
    let region = stage.spawn((smoke, Transform::from_scale(Vec3::splat(8.0))));
    let sun = stage.sun(Vec3::NEG_Y, false);
    let lamp = PointLight {
        intensity: 4e5,
        ..default()
    };
    for has_lamp in [false, true] {
        if has_lamp {
            stage.world_mut().despawn(sun);
            stage.spawn((lamp, Transform::from_xyz(0.0, 3.0, 0.0)));
        }
        let [clear, by_pixel, by_vertex] = [
            (Visibility::Hidden, ShadingRate::Pixel),
            (Visibility::Visible, ShadingRate::Pixel),
            (Visibility::Visible, ShadingRate::Vertex),
        ]
        .map(|(visibility, rate)| {
            stage.insert(region, visibility);
            stage.insert(floor, ClassicShading::new(LightingModel::Lambert, rate));
            stage.shot().at(24, 24).x
        });
        assert!(by_pixel < 0.6 * clear, "{by_pixel} of {clear}");
        assert!(
            (by_vertex / by_pixel - 1.0).abs() < 0.02,
            "{by_vertex} for {by_pixel}"
        );
    }
}
