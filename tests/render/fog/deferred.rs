//! Lights that the fog dims.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    light::{EnvironmentMapLight, IrradianceVolume, RectLight, SpotLightTexture},
    pbr::{ContactShadows, Lightmap, ScreenSpaceAmbientOcclusion, ScreenSpaceReflections},
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension},
        renderer::RenderDevice,
        settings::{WgpuFeatures, WgpuLimits, WgpuSettings},
    },
};

use headless::Picture;

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(160, 120);

/// Something of every kind, under lights of every kind.
fn still_life(stage: &mut Stage) {
    stage.on_camera(Hdr);
    stage.look(vec3(0.0, 3.0, 7.0), Vec3::ZERO);
    stage.object(
        Plane3d::default().mesh().size(30.0, 30.0),
        StandardMaterial {
            perceptual_roughness: 0.2,
            ..default()
        },
        (),
    );
    let materials = [
        StandardMaterial {
            clearcoat: 1.0,
            ..Color::srgb(0.8, 0.1, 0.1).into()
        },
        StandardMaterial {
            emissive: LinearRgba::GREEN,
            ..matte()
        },
        unlit(Color::srgb(0.2, 0.4, 0.9)),
        Color::srgba(1.0, 1.0, 0.0, 0.5).into(),
    ];
    for (index, material) in materials.into_iter().enumerate() {
        stage.object(
            Sphere::new(0.6),
            material,
            Transform::from_xyz(index as f32 * 1.4 - 2.8, 0.6, 0.0),
        );
    }
    stage.sun(vec3(0.5, -1.0, -0.3), true);
    stage.spawn((
        PointLight {
            intensity: 2e5,
            shadow_maps_enabled: true,
            contact_shadows_enabled: true,
            ..default()
        },
        Transform::from_xyz(-2.0, 2.0, 2.0),
    ));
    stage.spawn((
        SpotLight::default(),
        Transform::from_xyz(2.0, 4.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

/// With no fog the picture must be Bevy's own. And fog that absorbs all light on its way, but leaves
/// the view clear, must give Bevy's picture with the lights off. So every light is dimmed, and nothing else.
#[track_caller]
fn assert_dims_exactly(stage: &mut Stage, case: &str) -> Picture {
    let lit = assert_unchanged_at_zero_density(stage, case);
    stage.on_camera(FogLighting {
        albedo: Color::BLACK,
        start_distance: 1e5,
        ..black(even(0.01))
    });
    let dimmed = stage.shot();
    stage.remove::<FogLighting>(stage.camera);

    let world = stage.world_mut();
    type IsLight = Or<(
        With<DirectionalLight>,
        With<PointLight>,
        With<SpotLight>,
        With<RectLight>,
    )>;
    let lights: Vec<_> = world
        .query_filtered::<Entity, IsLight>()
        .iter(world)
        .collect();
    lights
        .iter()
        .for_each(|&light| stage.insert(light, Visibility::Hidden));
    let dark = stage.shot();
    lights
        .iter()
        .for_each(|&light| stage.insert(light, Visibility::Inherited));

    let is_wrong = |at: &usize| {
        let tolerance = 2e-3 * (1.0 + lit.pixels[*at].max_element());
        !dimmed.pixels[*at]
            .xyz()
            .abs_diff_eq(dark.pixels[*at].xyz(), tolerance)
    };
    assert_eq!((0..lit.pixels.len()).filter(is_wrong).count(), 0, "{case}");
    assert!(differing(&lit, &dark, 0.05) > 10_000, "{case}");
    lit
}

#[track_caller]
fn assert_unchanged_at_zero_density(stage: &mut Stage, case: &str) -> Picture {
    let stock = stage.shot();
    stage.on_camera(black(even(f32::INFINITY)));
    // Above 1, that is the last bit of a 16-bit float.
    let pairs = std::iter::zip(stage.shot().pixels, &stock.pixels);
    let wrong: Vec<_> = pairs
        .filter(|(ours, stock)| {
            !ours
                .xyz()
                .abs_diff_eq(stock.xyz(), 1e-3 * stock.max_element())
        })
        .collect();
    assert_eq!(wrong, [], "{case}");
    stage.remove::<FogLighting>(stage.camera);
    stock
}

fn add_environment(stage: &mut Stage) {
    let color = Color::srgb(0.3, 0.5, 0.9);
    let environment =
        EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), color);
    stage.on_camera(EnvironmentMapLight {
        intensity: 300.0,
        ..environment
    });
}

#[test]
fn dimming_is_exact_beside_bevys_screen_space_effects() {
    let mut stage = Stage::using(SIZE, Renderer::Deferred);
    still_life(&mut stage);
    stage.spawn((
        RectLight {
            intensity: 2e4,
            ..default()
        },
        Transform::from_xyz(0.0, 3.0, -2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    add_environment(&mut stage);
    stage.on_camera((
        ScreenSpaceAmbientOcclusion::default(),
        ContactShadows::default(),
    ));
    // Bevy's screen-space effects dither by the frame count.
    stage.add_systems(
        Last,
        (|mut frames: ResMut<bevy::diagnostic::FrameCount>| frames.0 = 0)
            .after(bevy::diagnostic::update_frame_count),
    );
    assert_dims_exactly(&mut stage, "SSAO and contact shadows");
    stage.on_camera(ScreenSpaceReflections::default());
    assert_dims_exactly(&mut stage, "reflections");
}

#[test]
fn dimming_is_exact_beside_baked_light_and_light_textures() {
    let mut stage = Stage::using(SIZE, Renderer::Deferred);
    still_life(&mut stage);
    let stripes = stage.add(color_image(uvec2(8, 8), |at| {
        LinearRgba::gray((at.x % 2) as f32)
    }));
    let mut voxels = color_image(uvec2(1, 6), |_| LinearRgba::GREEN);
    voxels.texture_descriptor.size = Extent3d {
        width: 1,
        height: 2,
        depth_or_array_layers: 3,
    };
    voxels.texture_descriptor.dimension = TextureDimension::D3;
    let voxels = stage.add(voxels);
    let mut card = Mesh::from(Rectangle::default());
    card.insert_attribute(
        Mesh::ATTRIBUTE_UV_1,
        card.attribute(Mesh::ATTRIBUTE_UV_0).unwrap().clone(),
    );
    let baked = StandardMaterial {
        lightmap_exposure: 1000.0,
        ..matte()
    };

    let spot = stage.spawn((
        SpotLight::default(),
        Transform::from_xyz(-2.0, 2.0, 3.0).looking_to(Vec3::NEG_Y, Vec3::Z),
    ));
    let is_bindless =
        bevy::pbr::material_uses_bindless_resources::<StandardMaterial>(stage.world().resource());

    let mut before = stage.shot();
    let mut add = |name: &str, shows: bool, change: &dyn Fn(&mut Stage)| {
        change(&mut stage);
        let stock = assert_dims_exactly(&mut stage, name);
        assert!(
            !shows || differing(&stock, &before, 0.01) > 100,
            "{name} does not show"
        );
        before = stock;
    };
    add("a lightmap", true, &|stage| {
        let lightmap = Lightmap {
            image: stripes.clone(),
            ..default()
        };
        stage.object(
            card.clone(),
            baked.clone(),
            (lightmap, Transform::from_xyz(2.5, 1.0, 2.0)),
        );
    });
    // Bevy has light textures only where textures are bindless.
    add("a light texture", is_bindless, &|stage| {
        stage.insert(
            spot,
            SpotLightTexture {
                image: stripes.clone(),
            },
        )
    });
    add("an irradiance volume", true, &|stage| {
        let volume = IrradianceVolume {
            voxels: voxels.clone(),
            intensity: 300.0,
            ..default()
        };
        stage.spawn((volume, Transform::from_scale(Vec3::splat(6.0))));
    });
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_fog_covers_the_atmosphere_and_at_zero_density_leaves_it_alone() {
    let mut stage = Stage::using(SIZE, Renderer::Deferred);
    stage.add_atmosphere();
    still_life(&mut stage);
    assert_unchanged_at_zero_density(&mut stage, "the atmosphere");

    stage.look(EYE, EYE + vec3(0.0, 1.0, -0.5));
    let is_bright = |color: Vec3| color.z > 0.01;
    assert_eq!(
        count(&stage.shot(), is_bright),
        SIZE.element_product() as usize
    );
    stage.on_camera(FogLighting {
        albedo: Color::BLACK,
        ..black(even(1.0))
    });
    assert_eq!(count(&stage.shot(), is_bright), 0);
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_16_textures_are_enough_under_taa_ssao_and_a_sky_with_a_projector_and_fewer_warn()
 {
    let limits = Stage::new(SIZE).world().resource::<RenderDevice>().limits();
    for (textures, warnings) in [(16, 0), (14, 1)] {
        let device = WgpuSettings {
            disabled_features: Some(WgpuFeatures::TEXTURE_BINDING_ARRAY),
            constrained_limits: Some(WgpuLimits {
                max_sampled_textures_per_shader_stage: textures,
                ..limits.clone()
            }),
            ..default()
        };
        // There is no mesh, as `StandardMaterial` itself has too many textures for this camera.
        let mut stage = Stage::on_device(uvec2(129, 33), device).rendered(Renderer::Deferred);
        stage.add_atmosphere();
        add_environment(&mut stage);
        stage.spawn(Projector::default());
        let green = FogLighting {
            color: LinearRgba::GREEN.into(),
            ..black(even(1.0))
        };
        stage.on_camera((
            green,
            TemporalAntiAliasing::default(),
            ScreenSpaceAmbientOcclusion::default(),
        ));
        stage.settle().unwrap();
        // This forgets the earlier frames.
        stage.on_camera(TemporalAntiAliasing::default());
        assert!(stage.shot().at(64, 16).xyz().abs_diff_eq(Vec3::Y, 0.01));
        assert_eq!(headless::logged("fog dims no lights").len(), warnings);
    }
}

#[test]
fn both_renderers_agree() {
    let [forward, deferred] = [Renderer::Forward, Renderer::Deferred].map(|renderer| {
        let mut stage = Stage::using(SIZE, renderer);
        still_life(&mut stage);
        stage.object(
            Cuboid::default(),
            StandardMaterial {
                fog_enabled: false,
                ..matte()
            },
            Transform::from_xyz(0.0, 2.0, -2.0),
        );
        let clear = stage.shot();
        stage.on_camera(FogLighting::THICK);
        [clear, stage.shot()]
    });
    // The G-buffer's few bits already move some highlights.
    assert!(
        differing(&forward[1], &deferred[1], 0.02) <= differing(&forward[0], &deferred[0], 0.02)
    );
    assert!(differing(&forward[0], &forward[1], 0.02) > 10_000);
}

#[test]
fn each_light_is_dimmed_by_the_fog_on_its_way_whatever_the_alpha_mode() {
    assert_each_light_is_dimmed(Stage::new(uvec2(33, 33)));
    assert_each_light_is_dimmed(Stage::with(uvec2(33, 33), headless::plugins(), |app| {
        _ = app.add_plugins(DeferredRenderingPlugin)
    }));
}

fn assert_each_light_is_dimmed(mut stage: Stage) {
    // With no albedo the fog only absorbs, and it starts beyond the floor, so that the view is clear.
    let medium = Medium::new(FogLighting {
        albedo: Color::BLACK,
        start_distance: 10.0,
        ..black(layered(15.0))
    });
    stage.on_camera(Hdr);
    stage.look(EYE, Vec3::ZERO);
    let (position, toward) = (vec3(3.0, 4.0, 0.0), vec3(0.6, -0.8, 0.0));
    let from_lamp = (-medium.optical_depth(default(), position.into(), 1000)).exp();
    let lights = [
        (
            Light::Sun {
                toward,
                lux: 3000.0,
            },
            medium.sun_transmittance(default(), -toward.as_dvec3(), 10_000),
        ),
        (Light::Point(default(), position), from_lamp),
        (
            Light::Spot(
                default(),
                Transform::from_translation(position).looking_at(Vec3::ZERO, Vec3::Y),
            ),
            from_lamp,
        ),
    ];
    for alpha_mode in [AlphaMode::Opaque, AlphaMode::Mask(0.5), AlphaMode::Blend] {
        let floor = stage.object(
            Plane3d::default(),
            StandardMaterial {
                alpha_mode,
                ..default()
            },
            (),
        );
        for (light, expected) in lights {
            let entity = light.spawn(&mut stage);
            let [undimmed, dimmed] = [false, true].map(|dims_lights| {
                stage.on_camera(FogLighting {
                    dims_lights,
                    ..medium.fog
                });
                f64::from(stage.shot().at(16, 16).x)
            });
            assert!(
                (dimmed / undimmed / expected - 1.0).abs() < 0.01,
                "{dimmed} of {undimmed} for {expected}: {alpha_mode:?}, {light:?}"
            );
            stage.world_mut().despawn(entity);
        }
        stage.world_mut().despawn(floor);
    }
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_a_pixel_is_the_sum_of_its_dimmed_lights_under_the_atmosphere() {
    let mut stage = Stage::using(uvec2(33, 33), Renderer::Deferred);
    stage.add_atmosphere();
    stage.look(vec3(0.0, 4.0, 0.0), Vec3::ZERO);
    stage.object(Plane3d::default().mesh().size(9.0, 9.0), matte(), ());
    // It hides a part of the G-buffer's floor.
    let forward = StandardMaterial {
        opaque_render_method: bevy::material::OpaqueRendererMethod::Forward,
        ..Color::srgb(0.9, 0.4, 0.2).into()
    };
    stage.object(
        Plane3d::default(),
        forward,
        Transform::from_xyz(1.0, 0.5, 0.0),
    );
    let medium = Medium::new(FogLighting {
        albedo: Color::BLACK,
        start_distance: 10.0,
        ..black(layered(15.0))
    });
    let (toward, lamp, spot) = (
        vec3(0.8, -0.6, 0.0),
        vec3(-2.0, 3.0, 1.0),
        vec3(3.0, 5.0, 0.0),
    );
    let lights = [
        (
            Light::Sun {
                toward,
                lux: 3000.0,
            },
            None,
        ),
        (Light::Point(default(), lamp), Some(lamp)),
        (
            Light::Spot(
                default(),
                Transform::from_translation(spot).looking_at(Vec3::ZERO, Vec3::Y),
            ),
            Some(spot),
        ),
    ];
    let alone = lights.map(|(light, _)| {
        let entity = light.spawn(&mut stage);
        let picture = stage.shot();
        stage.world_mut().despawn(entity);
        picture
    });
    lights
        .iter()
        .for_each(|(light, _)| _ = light.spawn(&mut stage));
    stage.on_camera(medium.fog);
    let picture = stage.shot();

    for height in [0.0, 0.5] {
        let pixel = stage
            .pixel_of(vec3(4.0 * height - 1.0, height, 0.0))
            .as_uvec2();
        let ray = stage.ray_through(pixel);
        let at = ray
            .get_point((height - ray.origin.y) / ray.direction.y)
            .as_dvec3();
        let dimmed = lights.iter().zip(&alone).map(|((_, position), stock)| {
            let transmittance = match position {
                Some(position) => (-medium.optical_depth(at, position.as_dvec3(), 1000)).exp(),
                None => medium.sun_transmittance(at, -toward.as_dvec3(), 10_000),
            };
            assert!((0.1..0.7).contains(&transmittance));
            stock.at(pixel.x, pixel.y).xyz().as_dvec3() * transmittance
        });
        let (expected, drawn): (bevy::math::DVec3, _) =
            (dimmed.sum(), picture.at(pixel.x, pixel.y).xyz().as_dvec3());
        assert!(
            (drawn / expected - 1.0).abs().max_element() < 0.01,
            "{drawn} for {expected}"
        );
    }
}

#[test]
fn our_forward_lighting_is_bevys_for_every_kind_of_material() {
    let mut stage = Stage::new(SIZE);
    still_life(&mut stage);
    add_environment(&mut stage);
    let wide = PointLight {
        radius: 0.5,
        intensity: 1e5,
        ..default()
    };
    stage.spawn((wide, Transform::from_xyz(1.0, 1.0, 3.0)));
    stage.spawn((
        RectLight::default(),
        Transform::from_xyz(0.0, 3.0, -2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let materials = [
        StandardMaterial {
            metallic: 1.0,
            ..default()
        },
        StandardMaterial {
            diffuse_transmission: 0.6,
            ..default()
        },
        StandardMaterial {
            specular_transmission: 0.9,
            ..default()
        },
    ];
    for (index, material) in materials.into_iter().enumerate() {
        let ball = Sphere::new(0.6);
        stage.object(
            ball,
            material,
            Transform::from_xyz(index as f32 * 1.4 - 1.4, 0.6, 2.0),
        );
    }
    let stock = assert_unchanged_at_zero_density(&mut stage, "forward");
    // A projector anywhere brings our light loop.
    stage.spawn((Projector::default(), Transform::from_xyz(0.0, -50.0, 0.0)));
    let ours = stage.shot();
    let is_alike = |(a, b): &(&Vec4, &Vec4)| a.abs_diff_eq(**b, 2e-3 * (1.0 + b.max_element()));
    assert_eq!(
        ours.pixels
            .iter()
            .zip(&stock.pixels)
            .filter(|pair| !is_alike(pair))
            .count(),
        0
    );
}

#[test]
fn debug_views_show_the_g_buffer_and_the_tiles() {
    let mut stage = Stage::using(uvec2(129, 129), Renderer::Deferred);
    stage.object(
        Rectangle::default(),
        Color::linear_rgb(0.8, 0.4, 0.1),
        Transform::from_xyz(0.25, 0.25, 0.25),
    );
    stage.look(vec3(0.25, 0.25, 4.0), Vec3::splat(0.25));
    stage.spawn((
        PointLight {
            range: 0.2,
            ..default()
        },
        Transform::from_xyz(0.25, 0.25, 1.0),
    ));
    let views = [
        (FogDebugView::Position, Vec3::splat(0.25)),
        (FogDebugView::Normal, vec3(0.5, 0.5, 1.0)),
        (FogDebugView::Color, vec3(0.8, 0.4, 0.1)),
        (FogDebugView::LightsPerTile, vec3(0.0, 1.0, 15.0) / 16.0),
    ];
    for (view, expected) in views {
        stage.on_camera((FogLighting::default(), view));
        let picture = stage.shot();
        assert!(
            picture.at(64, 64).xyz().abs_diff_eq(expected, 0.01)
                && picture.at(2, 2).xyz() == Vec3::ZERO,
            "{view:?}: {}",
            picture.at(64, 64)
        );
    }
}
