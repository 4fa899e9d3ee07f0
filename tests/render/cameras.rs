//! All effects at once, on cameras of every kind.

use bevy::{
    camera::{
        Hdr, ImageRenderTarget, MainPassResolutionOverride, RenderTarget, Viewport,
        visibility::RenderLayers,
    },
    prelude::*,
    render::{RenderApp, render_resource::Extent3d, sync_world::RenderEntity},
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use crate::stage::*;

const SIZE: UVec2 = uvec2(96, 64);

fn effects() -> impl Bundle {
    (
        FogLighting::THICK,
        InkLines::default(),
        EdgeSmoothing::default(),
    )
}

fn scene(size: UVec2) -> Stage {
    let mut stage = Stage::new(size);
    stage.look(vec3(0.0, 2.0, 4.0), Vec3::ZERO);
    stage.object(
        Sphere::new(0.8).mesh().ico(0).unwrap(),
        matte(),
        (Tessellated::level(3.0), FlatShaded, Outlined::default()),
    );
    stage.object(
        Cuboid::default(),
        Color::srgba(0.0, 1.0, 0.0, 0.5),
        Transform::from_xyz(1.5, 0.0, 0.0),
    );
    stage.object(
        Cuboid::default(),
        matte(),
        (
            Transform::from_xyz(-1.5, 0.0, 0.0),
            Outlined {
                exact_color: true,
                hidden_color: Some(Color::WHITE),
                ..Outlined::new(Color::WHITE, 9.0)
            },
        ),
    );
    stage.spawn((
        PointLight {
            intensity: 1e5,
            range: 4.0,
            ..default()
        },
        Transform::from_xyz(1.0, 1.5, 1.0),
    ));
    stage.on_camera(effects());
    stage
}

fn part(picture: &Picture, corner: UVec2) -> Picture {
    let pixels = (0..SIZE.element_product())
        .map(|at| picture.at(corner.x + at % SIZE.x, corner.y + at / SIZE.x));
    Picture {
        size: SIZE,
        pixels: pixels.collect(),
    }
}

#[test]
fn a_viewport_and_a_resized_target_show_what_a_whole_target_does() {
    let whole = scene(SIZE).shot();
    let mut stage = scene(uvec2(200, 100));
    stage.shot();
    let corners = [uvec2(2, 4), uvec2(101, 33)];
    let viewport = |physical_position| {
        Some(Viewport {
            physical_position,
            physical_size: SIZE,
            ..default()
        })
    };
    let first = stage.camera;
    stage.world_mut().get_mut::<Camera>(first).unwrap().viewport = viewport(corners[0]);
    let transform = *stage.world().get::<Transform>(stage.camera).unwrap();
    let second = plain_camera(&stage.target);
    let second = stage.spawn((
        second,
        Camera {
            order: 1,
            viewport: viewport(corners[1]),
            ..default()
        },
        transform,
        effects(),
    ));
    let split = stage.shot();
    assert!(
        corners
            .iter()
            .all(|&corner| differing(&part(&split, corner), &whole, 0.03) < 10)
    );

    stage.world_mut().despawn(second);
    stage.world_mut().get_mut::<Camera>(first).unwrap().viewport = None;
    let target = stage.target.clone();
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .get_mut(&target)
        .unwrap()
        .resize(Extent3d {
            width: SIZE.x,
            height: SIZE.y,
            ..default()
        });
    assert_eq!(differing(&stage.shot(), &whole, 0.0), 0);
}

/// As an upscaler such as DLSS does. This one leaves the small picture in the target's corner.
fn override_resolution(stage: &mut Stage, size: UVec2) {
    stage.frames(1);
    let view = stage
        .world()
        .get::<RenderEntity>(stage.camera)
        .unwrap()
        .id();
    let render_world = stage.sub_app_mut(RenderApp).world_mut();
    render_world
        .entity_mut(view)
        .insert(MainPassResolutionOverride(size));
}

#[test]
fn a_main_pass_at_half_the_resolution_shows_what_a_target_of_that_size_does() {
    let [small, overridden] = [1, 2].map(|scale| {
        let mut stage = scene(SIZE * scale);
        stage.on_camera(RenderTarget::Image(ImageRenderTarget {
            handle: stage.target.clone(),
            scale_factor: scale as f32,
        }));
        stage.remove::<EdgeSmoothing>(stage.camera);
        let world = stage.world_mut();
        for mut outline in world.query::<&mut Outlined>().iter_mut(world) {
            outline.exact_color = false;
        }
        // Bevy itself looks for lamps in the wrong clusters, so the lamp lights only the fog.
        for mut place in world
            .query_filtered::<&mut Transform, With<PointLight>>()
            .iter_mut(world)
        {
            place.translation.y = 6.0;
        }
        stage.sun(vec3(-1.0, -1.0, -1.0), true);
        let slide = stage.add(headless::textures::rosette(64));
        stage.spawn((deep_paint(slide, 3.0), Transform::from_xyz(0.0, 0.0, 2.0)));
        let grid = SurfaceLines::default();
        stage.object(
            Plane3d::default().mesh().size(6.0, 6.0),
            matte(),
            (grid, Transform::from_xyz(0.0, -1.0, 0.0)),
        );
        override_resolution(&mut stage, SIZE);
        part(&stage.shot(), UVec2::ZERO)
    });
    assert_eq!(differing(&overridden, &small, 0.01), 0);
}

#[test]
fn an_exact_outline_is_drawn_at_the_size_of_the_upscaled_picture() {
    let mut stage = Stage::new(SIZE);
    let outline = Outlined {
        exact_color: true,
        ..Outlined::new(Color::WHITE, 6.0)
    };
    stage.object(Sphere::new(0.9), unlit(Color::BLACK), outline);
    let whole = stage.shot();
    override_resolution(&mut stage, SIZE / 2);
    let line = count(&whole, |color| color.x > 0.5);
    assert!(line > 600 && differing(&stage.shot(), &whole, 0.6) < line / 8);
}

#[test]
fn widths_are_logical_pixels() {
    let mut stage = Stage::new(SIZE);
    stage.object(
        Rectangle::default(),
        unlit(Color::BLACK),
        Outlined {
            scaling: OutlineScaling::Fixed,
            ..Outlined::new(Color::WHITE, 5.0)
        },
    );
    for scale_factor in [1.0, 2.0] {
        // Bevy looks at the target anew when the projection changes.
        stage.on_camera((
            RenderTarget::Image(ImageRenderTarget {
                handle: stage.target.clone(),
                scale_factor,
            }),
            Projection::default(),
        ));
        let picture = stage.shot();
        assert!(
            ((0..48).map(|x| picture.at(x, 32).x).sum::<f32>() - 5.0 * scale_factor).abs() < 0.3
        );
    }
}

#[test]
fn overlay_cameras_still_draw_on_top_when_the_fog_brings_hdr() {
    let mut stage = scene(SIZE);
    let alone = stage.shot();
    let overlay = |order| Camera {
        order,
        clear_color: ClearColorConfig::None,
        ..default()
    };
    let (weapon_camera, target) = (
        plain_camera(&stage.target),
        RenderTarget::from(stage.target.clone()),
    );
    stage.spawn((weapon_camera, overlay(1), RenderLayers::layer(1)));
    stage.spawn((Camera2d, target, overlay(2), Msaa::Off));
    stage.object(
        Rectangle::from_length(0.2),
        unlit(LinearRgba::BLUE),
        (
            Transform::from_xyz(0.4, -0.25, -1.0),
            RenderLayers::layer(1),
        ),
    );
    let layered = stage.shot();
    let weapon = count(&layered, |color| color == Vec3::Z);
    assert!(weapon > 200 && differing(&layered, &alone, 0.01) == weapon);

    stage.remove::<FogLighting>(stage.camera);
    assert_eq!(count(&stage.shot(), |color| color == Vec3::Z), weapon);
    assert!(!stage.world().entity(stage.camera).contains::<Hdr>());
}
