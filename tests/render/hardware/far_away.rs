//! Derivatives of positions and UVs that are so large that a pixel's step is lost in their rounding.

use std::f32::consts::TAU;

use bevy::{math::Affine2, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::{Picture, textures};

use crate::stage::*;

const SIZE: UVec2 = uvec2(96, 96);
const FAR: f32 = 20_000.0;

/// Its pixels are as small as those of a full screen.
fn close_up(renderer: Renderer) -> Stage {
    let mut stage = Stage::using(SIZE, renderer);
    stage.on_camera(Projection::from(PerspectiveProjection {
        fov: std::f32::consts::FRAC_PI_4 * SIZE.y as f32 / 1080.0,
        ..default()
    }));
    stage
}

/// The mean of how far a pixel is from the middle of its two neighbours, in a row and in a column.
fn grain(picture: &Picture) -> f32 {
    let inner = picture
        .iter()
        .filter(|(at, _)| at.min_element() > 0 && (at + 1).cmplt(SIZE).all());
    let kinks = inner.flat_map(|(at, color)| {
        UVec2::AXES.map(|step| {
            let [before, after] = [at - step, at + step].map(|at| picture.at(at.x, at.y));
            (before.midpoint(after) - color).abs().max_element()
        })
    });
    kinks.sum::<f32>() / (2 * SIZE.element_product()) as f32
}

fn waves(stage: &mut Stage, count: Vec2) -> Handle<Image> {
    stage.add(textures::heights(256, |uv| {
        (TAU * count * (uv - vec2(0.25, 0.5)))
            .map(f32::sin)
            .element_sum()
    }))
}

type Effect<'a> = (&'a str, &'a dyn Fn(&mut EntityWorldMut));

#[test]
fn a_boulder_is_as_clean_20_km_from_the_origin_as_at_it() {
    let mut stage = close_up(Renderer::Forward);
    let map = waves(&mut stage, vec2(16.0, 8.0));
    let stripes = stage.add(textures::cube_strip(256, |direction| {
        Color::linear_rgb(0.5 + 0.5 * (150.0 * direction.x).sin(), 0.5, 0.5)
    }));
    let material = StandardMaterial {
        normal_map_texture: Some(stage.add(textures::colors(UVec2::ONE, |_| {
            Color::srgb(0.9, 0.85, 0.95)
        }))),
        ..matte()
    };
    let mesh = Sphere::new(2.0).mesh().uv(32, 16);
    stage.sun(vec3(-0.3, -1.0, -0.2), false);
    let triplanar = Bump {
        mapping: BumpMapping::Triplanar { tile_size: 12.0 },
        ..Bump::new(map.clone(), 0.05)
    };
    let mirror = CubeMapped {
        map: Some(stripes),
        ..default()
    };
    let lines = |pattern| SurfaceLines {
        pattern,
        width: 4.0,
        ..default()
    };
    let toon = ToonShading {
        rim: Color::WHITE,
        rim_width: 1.0,
        ..default()
    };
    let effects: [Effect; 8] = [
        ("Bump", &|boulder| {
            _ = boulder.insert(Bump::new(map.clone(), 0.05))
        }),
        ("triplanar Bump", &|boulder| {
            _ = boulder.insert(triplanar.clone())
        }),
        ("Displacement", &|boulder| {
            boulder.insert((
                Tessellated::level(2.0),
                Displacement::new(map.clone(), 0.05),
            ));
        }),
        ("DerivedTangents", &|boulder| {
            _ = boulder.insert(DerivedTangents)
        }),
        ("CubeMapped", &|boulder| _ = boulder.insert(mirror.clone())),
        ("a grid", &|boulder| {
            _ = boulder.insert(lines(LinePattern::Grid { spacing: 0.0625 }))
        }),
        ("ToonShading", &|boulder| _ = boulder.insert(toon.clone())),
        ("DerivativeView", &|boulder| {
            boulder.world_scope(|world| {
                let mut cameras = world.query_filtered::<Entity, With<Camera>>();
                let camera = cameras.single(world).unwrap();
                world
                    .entity_mut(camera)
                    .insert(DerivativeView::TexelDensity);
            });
        }),
    ];
    let mut faults = Vec::new();
    for (name, add) in effects {
        let boulder = stage.object(mesh.clone(), material.clone(), ());
        add(&mut stage.world_mut().entity_mut(boulder));
        let [near, far] = [Vec3::ZERO, vec3(0.6, 0.0, -0.8) * FAR].map(|center| {
            stage.insert(boulder, Transform::from_translation(center));
            stage.look(center + vec3(1.25, 3.0, 1.5), center + vec3(1.0, 1.5, 0.5));
            grain(&stage.shot())
        });
        faults.extend((far > 1.2 * near + 3e-4).then_some((name, near, far)));
        stage.world_mut().despawn(boulder);
    }
    assert_eq!(faults, []);
}

#[test]
fn slopes_are_true_and_clean_for_one_who_stands_on_a_planet() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = close_up(renderer);
        stage.on_camera(DerivativeView::Normals);
        // On top of Bevy's sphere the UV is (0.25, 0.5), and it rises toward -x and -z. There these
        // waves are at 0, and both have a slope of 0.3.
        let (map, height) = (waves(&mut stage, vec2(8.0, 4.0)), 0.3 * FAR / 8.0);
        let expected = vec3(0.3, 1.0, 0.3).normalize();
        let tiled = Bump {
            mapping: BumpMapping::Uv(Affine2::from_scale(Vec2::splat(5.0))),
            ..Bump::new(map.clone(), height / 5.0)
        };
        let effects: [Effect; 2] = [
            ("Bump", &|planet| _ = planet.insert(tiled.clone())),
            ("Displacement", &|planet| {
                planet.insert((
                    Tessellated::level(2.0),
                    Displacement::new(map.clone(), height),
                ));
            }),
        ];
        for (name, add) in effects {
            let planet = stage.object(Sphere::new(FAR).mesh().uv(256, 129), matte(), ());
            add(&mut stage.world_mut().entity_mut(planet));
            // The second has a floating origin.
            for center in [Vec3::ZERO, Vec3::NEG_Y * FAR] {
                let feet = center + vec3(-1.0, FAR, -3.0);
                stage.insert(planet, Transform::from_translation(center));
                stage.look(feet + Vec3::Y * 3.0, feet + vec3(1.0, 0.0, 2.0));
                let picture = stage.shot();
                let error = |color: &Vec4| (color.xyz() * 2.0 - 1.0).distance(expected);
                let worst = picture.pixels.iter().map(error).fold(0.0, f32::max);
                let found = (worst, grain(&picture));
                assert!(
                    found.0 < 0.03 && found.1 < 3e-4,
                    "{name} at {center}, {renderer:?}: {found:?}"
                );
            }
            stage.world_mut().despawn(planet);
        }
    }
}
