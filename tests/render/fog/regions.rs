//! Local fog, and noise.

use std::time::Duration;

use bevy::{math::DVec3, prelude::*};
use bevy_shadecraft::fog::{MAX_FOG_TEXTURES, MAX_REGIONS};
use headless::textures::volume;

use super::*;

const SIZE: UVec2 = uvec2(320, 180);

fn no_fog() -> FogLighting {
    black(even(f32::INFINITY))
}

fn placed(at: Vec3, size: Vec3) -> Transform {
    Transform::from_translation(at).with_scale(size)
}

#[test]
fn regions_add_and_carve_fog_with_the_camera_outside_inside_and_on_the_border() {
    let mut stage = yard(SIZE, Color::WHITE);
    let entity = stage.spawn(FogRegion::default());
    let cloud = FogRegion {
        visibility: 30.0,
        ..default()
    };
    for region in [
        cloud,
        FogRegion {
            shape: RegionShape::Box,
            ..cloud
        },
        FogRegion::clearing(),
    ] {
        for distance in [12.0, 4.0, 0.0] {
            let transform = Transform::from_xyz(0.5, 2.0, -distance)
                .with_rotation(Quat::from_rotation_y(0.4))
                .with_scale(vec3(10.0, 5.0, 8.0));
            stage.insert(entity, (region, transform));
            assert_transmittance(
                &mut stage,
                &Medium {
                    regions: vec![(region, transform)],
                    ..Medium::new(black(layered(60.0)))
                },
                0.005,
            );
        }
    }
}

#[test]
fn noise_drifts_with_the_wind_and_nothing_else_changes_between_frames() {
    let mut stage = yard(uvec2(96, 64), Color::WHITE);
    stage.on_camera(FogLighting::default());
    stage.sun(vec3(0.3, -0.5, 0.6), true);
    stage.object(
        Sphere::new(1.0),
        unlit(Color::BLACK),
        Transform::from_xyz(0.0, 4.0, -8.0),
    );
    let patchy = FogRegion {
        noise: 1.0,
        noise_size: 2.0,
        wind: Vec3::ZERO,
        ..default()
    };
    let region = stage.spawn((
        patchy,
        Transform::from_xyz(0.0, 2.0, -10.0).with_scale(vec3(12.0, 6.0, 4.0)),
    ));
    let still = stage.shot();
    stage.set_time_step(std::time::Duration::from_millis(100));
    assert_eq!(differing(&stage.shot(), &still, 0.0), 0);
    stage.insert(
        region,
        FogRegion {
            wind: Vec3::X * 2.0,
            ..patchy
        },
    );
    assert!(differing(&stage.shot(), &still, 0.02) > 300);
}

#[test]
fn overlapping_clearings_take_the_fog_away_once() {
    let mut stage = yard(SIZE, Color::WHITE);
    let clearing = FogRegion {
        softness: 0.4,
        ..FogRegion::clearing()
    };
    let regions = [3.0, 6.0, 8.0].map(|distance| {
        (
            clearing,
            placed(vec3(0.0, 2.0, -distance), Vec3::splat(8.0)),
        )
    });
    regions.iter().for_each(|&region| _ = stage.spawn(region));
    assert_transmittance(
        &mut stage,
        &Medium {
            regions: regions.into(),
            ..Medium::new(black(even(40.0)))
        },
        0.005,
    );
}

#[test]
fn as_many_as_the_limit_all_show_and_beyond_it_the_furthest_go() {
    let mut stage = yard(SIZE, Color::WHITE);
    let mut random = fastrand::Rng::with_seed(4);
    let region = |_| {
        let at = vec3(
            12.0 * random.f32() - 6.0,
            5.0 * random.f32(),
            -12.0 - 12.0 * random.f32(),
        );
        (
            FogRegion::default(),
            placed(at, Vec3::splat(1.0 + random.f32())),
        )
    };
    let regions: Vec<_> = (0..MAX_REGIONS).map(region).collect();
    regions.iter().for_each(|&region| _ = stage.spawn(region));
    let medium = Medium {
        regions,
        ..Medium::new(black(even(200.0)))
    };
    assert_transmittance(&mut stage, &medium, 0.005);
    assert_eq!(headless::logged("FogRegions are in one view").len(), 0);
    stage.spawn((
        FogRegion::default(),
        placed(vec3(0.0, 3.0, -28.0), vec3(30.0, 6.0, 2.0)),
    ));
    assert_transmittance(&mut stage, &medium, 0.005);
    assert_eq!(headless::logged("FogRegions are in one view").len(), 1);
}

#[test]
fn a_texture_shapes_the_density_and_scrolls() {
    fn waves(uvw: DVec3) -> f64 {
        0.5 + 0.5 * (std::f64::consts::TAU * uvw.dot(DVec3::new(2.0, 1.0, 1.0))).sin()
    }
    let mut stage = yard(2 * SIZE, Color::WHITE);
    let texture = FogTexture::new(stage.add(volume(64, |uvw| waves(uvw.as_dvec3()) as f32)));
    let region = (
        FogRegion {
            shape: RegionShape::Box,
            visibility: 6.0,
            ..default()
        },
        placed(vec3(0.0, 3.0, -9.0), vec3(9.0, 5.0, 2.0)),
    );
    let entity = stage.spawn((region, texture.clone()));
    let mut medium = Medium {
        regions: vec![region],
        texture: waves,
        ..Medium::new(black(even(200.0)))
    };
    assert_transmittance(&mut stage, &medium, 0.02);

    stage
        .world_mut()
        .resource_mut::<Time<Virtual>>()
        .advance_to(Duration::from_secs(10));
    stage.insert(
        entity,
        FogTexture {
            scroll: Vec3::X * 0.01,
            repeats: vec3(1.0, 2.0, 1.0),
            ..texture
        },
    );
    medium.texture = |uvw| waves(uvw * DVec3::new(1.0, 2.0, 1.0) - DVec3::X * 0.1);
    assert_transmittance(&mut stage, &medium, 0.02);
}

#[test]
fn a_flat_image_and_one_texture_too_many_are_refused_by_name() {
    let mut stage = yard(uvec2(120, 40), Color::WHITE);
    stage.on_camera(no_fog());
    let flat = FogTexture::new(stage.add(color_image(UVec2::ONE, |_| LinearRgba::WHITE)));
    stage.spawn((
        flat,
        Name::new("flat_smoke"),
        placed(EYE, Vec3::splat(50.0)),
    ));
    let places: Vec<_> = (0..=MAX_FOG_TEXTURES)
        .map(|at| vec3(2.0 * at as f32, EYE.y, -10.0))
        .collect();
    for &at in &places {
        let texture = FogTexture::new(stage.add(volume(2, |_| 1.0)));
        stage.spawn((texture, placed(at, Vec3::splat(1.8))));
    }
    let picture = stage.shot();
    let shows = |&at: &Vec3| {
        let pixel = stage.pixel_of(at).as_uvec2();
        picture.at(pixel.x, pixel.y).x < 0.9
    };
    assert_eq!(
        places.iter().map(shows).collect::<Vec<_>>(),
        [true, true, true, true, false]
    );
    assert_eq!(
        ["flat_smoke", "different images"].map(|text| headless::logged(text).len()),
        [1, 1]
    );
}

#[test]
fn a_region_glows_by_itself_and_a_nearer_one_hides_it() {
    let mut stage = yard(uvec2(129, 129), Color::BLACK);
    stage.on_camera(no_fog());
    let glow = vec3(2.0, 0.5, 0.1);
    let slab = |distance: f32| placed(EYE - Vec3::Z * distance, vec3(20.0, 20.0, 2.0));
    let hard = FogRegion {
        shape: RegionShape::Box,
        softness: 0.0,
        visibility: 4.0,
        ..default()
    };
    let through = 0.05_f32.sqrt();
    stage.spawn((
        FogRegion {
            emissive: LinearRgba::from_vec3(glow).into(),
            ..hard
        },
        slab(12.0),
    ));
    let alone = stage.shot().at(64, 64).xyz();
    assert!(alone.abs_diff_eq(glow * (1.0 - through), 0.01), "{alone}");
    for (distance, share) in [(22.0, 1.0), (4.0, through)] {
        let dark = stage.spawn((hard, slab(distance)));
        let seen = stage.shot().at(64, 64).x / alone.x;
        assert!((seen / share - 1.0).abs() < 0.05, "{seen} for {share}");
        stage.world_mut().despawn(dark);
    }
}

#[test]
fn a_dense_region_shades_itself_the_fog_under_it_and_the_ground() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(SIZE, renderer);
        stage.look(vec3(0.0, 5.0, 18.0), vec3(0.0, 4.0, 0.0));
        stage.object(Plane3d::default().mesh().size(40.0, 40.0), matte(), ());
        stage.sun(Vec3::NEG_Y, false);
        stage.on_camera(no_fog());
        let at = |stage: &mut Stage, point: Vec3| {
            let pixel = stage.pixel_of(point).as_uvec2();
            stage.shot().at(pixel.x, pixel.y).x
        };
        stage.frames(1);
        let sunlit = at(&mut stage, Vec3::ZERO);
        let cloud = (
            FogRegion {
                visibility: 3.0,
                ..default()
            },
            placed(vec3(0.0, 8.0, 0.0), vec3(9.0, 4.0, 9.0)),
        );
        stage.spawn(cloud);
        let medium = Medium {
            regions: vec![cloud],
            ..Medium::new(no_fog())
        };
        for x in [0.0, 2.5, 6.0] {
            let expected =
                (-medium.optical_depth(DVec3::X * x, DVec3::new(x, 20.0, 0.0), 1000)).exp() as f32;
            let share = at(&mut stage, Vec3::X * x as f32) / sunlit;
            assert!(
                (share - expected).abs() < 0.03,
                "{share} for {expected} at {x}"
            );
        }
        let [top, bottom] = [9.0, 7.0].map(|y| at(&mut stage, Vec3::Y * y));
        assert!(bottom > 0.0 && top > 1.5 * bottom, "{top} and {bottom}");

        // A wall ends the rays, so that the shade is a good part of each.
        stage.object(
            Rectangle::from_length(60.0),
            unlit(Color::BLACK),
            Transform::from_xyz(0.0, 0.0, -4.0),
        );
        stage.on_camera(FogLighting {
            ceiling: 20.0,
            ..black(even(2000.0))
        });
        let [under, beside] = [0.0, 8.0].map(|x| at(&mut stage, vec3(x, 4.0, 0.0)));
        assert!(
            under < 0.75 * beside && under > 0.4 * beside,
            "{under} and {beside}"
        );
    }
}

#[test]
fn noise_makes_the_whole_fog_patchy_and_keeps_its_mean() {
    let mut stage = yard(SIZE, Color::WHITE);
    let fog = FogLighting {
        noise_size: 3.0,
        wind: Vec3::X * 3.0,
        ..black(even(40.0))
    };
    stage.on_camera(fog);
    let smooth = stage.shot();
    stage.on_camera(FogLighting { noise: 1.0, ..fog });
    let patchy = stage.shot();
    assert!(differing(&patchy, &smooth, 0.02) > 10_000);
    let mut sum = 0.0;
    for _ in 0..16 {
        stage
            .world_mut()
            .resource_mut::<Time<Virtual>>()
            .advance_by(Duration::from_millis(1370));
        let later = stage.shot();
        assert!(differing(&later, &patchy, 0.01) > 1000);
        sum += later
            .pixels
            .iter()
            .zip(&smooth.pixels)
            .map(|(a, b)| a.x.ln() / b.x.ln())
            .sum::<f32>();
    }
    let depth = sum / (16 * smooth.pixels.len()) as f32;
    assert!((depth - 1.0).abs() < 0.1, "{depth}");
}

#[test]
fn a_change_of_wind_makes_nothing_jump() {
    let mut stage = yard(uvec2(96, 64), Color::WHITE);
    let fog = FogLighting {
        noise: 1.0,
        noise_size: 3.0,
        ..black(even(40.0))
    };
    let patchy = FogRegion {
        noise: 1.0,
        ..default()
    };
    stage.on_camera(fog);
    let region = stage.spawn((patchy, placed(vec3(0.0, 2.0, -8.0), Vec3::splat(6.0))));
    stage.shot();
    stage
        .world_mut()
        .resource_mut::<Time<Virtual>>()
        .advance_by(Duration::from_secs(600));
    let before = stage.shot();
    stage.on_camera(FogLighting {
        wind: Vec3::Y,
        ..fog
    });
    stage.insert(
        region,
        FogRegion {
            wind: Vec3::Y,
            ..patchy
        },
    );
    assert_eq!(differing(&stage.shot(), &before, 0.0), 0);
}

#[test]
fn in_an_orthographic_view_smoke_stays_behind_a_silhouette() {
    let mut stage = Stage::new(uvec2(128, 128));
    stage.look(Vec3::Z * 100.0, Vec3::ZERO);
    let lens = OrthographicProjection {
        scale: 0.03,
        ..OrthographicProjection::default_3d()
    };
    stage.on_camera((Projection::from(lens), no_fog()));
    stage.object(Sphere::new(1.0), unlit(Color::WHITE), ());
    stage.object(
        Rectangle::from_length(9.0),
        unlit(Color::BLACK),
        Transform::from_xyz(0.0, 0.0, -6.0),
    );
    let clear = stage.shot();
    let smoke = (
        FogRegion {
            visibility: 1.0,
            ..default()
        },
        FogTexture::new(stage.add(volume(2, |_| 1.0))),
    );
    stage.spawn((smoke, placed(Vec3::Z * -3.0, vec3(9.0, 9.0, 2.0))));
    assert_eq!(differing(&stage.shot(), &clear, 0.01), 0);
}

#[test]
fn a_lamp_glows_only_where_there_is_fog() {
    let spot = SpotLight {
        intensity: 3e7,
        inner_angle: 0.02,
        outer_angle: 0.04,
        range: 12.0,
        ..default()
    };
    let cube = FogRegion {
        shape: RegionShape::Box,
        softness: 0.0,
        visibility: 30.0,
        ..default()
    };
    let clearing = FogRegion {
        softness: 0.0,
        ..FogRegion::clearing()
    };
    for (region, fog, is_foggy_inside) in [
        (cube, no_fog(), true),
        (clearing, black(even(100.0)), false),
    ] {
        let mut stage = yard(uvec2(320, 180), Color::BLACK);
        stage.on_camera(fog);
        stage.spawn((region, placed(vec3(0.0, 3.0, -25.0), vec3(30.0, 20.0, 4.0))));
        // The beam passes half a metre from the region's face, behind it and in front of it.
        let [inside, outside] = [-23.5, -22.5].map(|z| {
            let lamp = stage.spawn((
                spot,
                Transform::from_xyz(-6.0, 3.0, z).looking_to(Vec3::X, Vec3::Y),
            ));
            let glow = mean(&stage.shot()).x;
            stage.world_mut().despawn(lamp);
            glow
        });
        let (foggy, clear) = if is_foggy_inside {
            (inside, outside)
        } else {
            (outside, inside)
        };
        assert!(
            foggy > 5e-5 && clear < 0.03 * foggy,
            "{clear} beside {foggy}"
        );
    }
}

#[test]
fn materials_have_the_code_for_regions_only_while_there_is_one() {
    let mut stage = yard(uvec2(8, 8), Color::WHITE);
    stage.on_camera(FogLighting::default());
    let has_regions = |stage: &mut Stage| {
        stage.settle().unwrap();
        let world = stage.render_world();
        let views = world
            .resource::<bevy::pbr::SpecializedMaterialPipelineCache>()
            .values();
        views.flat_map(|view| view.values()).any(|&id| {
            let pipeline = world
                .resource::<bevy::render::render_resource::PipelineCache>()
                .get_render_pipeline_descriptor(id);
            pipeline.vertex.shader_defs.contains(&"FOG_REGIONS".into())
        })
    };
    let region = stage.spawn(FogRegion::default());
    assert!(has_regions(&mut stage));
    stage.world_mut().despawn(region);
    assert!(!has_regions(&mut stage));
}
