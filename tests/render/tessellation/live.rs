//! Height maps that only the GPU has: render targets, and images that a compute shader writes.

use bevy::{
    camera::{ScalingMode, visibility::RenderLayers},
    prelude::*,
    render::{
        RenderApp,
        render_asset::RenderAssets,
        render_resource::{TextureFormat, TextureUsages},
        renderer::RenderQueue,
        texture::GpuImage,
    },
};
use bevy_shadecraft::prelude::*;

use super::ground::heights;
use crate::{geometry::*, stage::*};

fn field() -> Mesh {
    Plane3d::default().mesh().size(4.0, 4.0).build()
}

fn lit_stage() -> Stage {
    let mut stage = Stage::new(uvec2(240, 180));
    stage.sun(vec3(-1.0, -0.6, -0.3), false);
    stage.look(vec3(0.0, 3.0, 4.0), Vec3::ZERO);
    stage
}

#[test]
fn a_render_target_displaces_a_frame_after_it_is_drawn_and_ground_takes_it_as_level() {
    let mut stage = lit_stage();
    let map = stage
        .app
        .target(UVec2::splat(64), TextureFormat::Rgba16Float);
    let lens = Projection::from(OrthographicProjection {
        scaling_mode: ScalingMode::Fixed {
            width: 4.0,
            height: 4.0,
        },
        ..OrthographicProjection::default_3d()
    });
    let above = Transform::from_xyz(0.0, 1.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::NEG_Z);
    stage.spawn((plain_camera(&map), lens, above, RenderLayers::layer(1)));
    let stamp = stage.object(
        Plane3d::default(),
        unlit(LinearRgba::gray(0.5)),
        RenderLayers::layer(1),
    );
    let ground = stage.object(field(), unlit(Color::WHITE), Displacement::new(map, 2.0));
    stage.settle().unwrap();

    stage.insert(stamp, Transform::from_xyz(1.0, 0.0, -0.5));
    stage.frames(2);
    assert_eq!(differing(&stage.picture(), &stage.shot(), 0.0), 0);
    let mut counts = [0; 2];
    for point in positions(&stage.bake(ground)) {
        let from_stamp = (point.xz() - vec2(1.0, -0.5)).abs().max_element();
        if (from_stamp - 0.5).abs() > 0.13 {
            let is_inside = from_stamp < 0.5;
            assert!((point.y - f32::from(is_inside)).abs() < 0.01, "{point}");
            counts[usize::from(is_inside)] += 1;
        }
    }
    assert!(counts[0] > 100 && counts[1] > 4, "{counts:?}");
    assert_eq!(
        heights(stage.world_mut(), ground, vec![vec2(1.0, -0.5)]),
        [Some(0.0)]
    );
}

#[test]
fn a_storage_texture_looks_like_the_stored_map_with_its_values() {
    let wave = |at: UVec2| 0.3 * (at.x as f32 / 6.0).sin() * (at.y as f32 / 9.0).cos();
    let (mut stage, stored) = (lit_stage(), float_map(64, wave));
    let mut live = float_map(64, |_| 0.0);
    live.texture_descriptor.usage |= TextureUsages::STORAGE_BINDING;
    let (live, bytes) = (stage.add(live), stored.data.clone().unwrap());
    let ground = stage.object(field(), matte(), Displacement::new(live.clone(), 1.0));
    let level = stage.shot();

    // The main world never learns of this write.
    let world = stage.sub_app(RenderApp).world();
    let texture = &world
        .resource::<RenderAssets<GpuImage>>()
        .get(&live)
        .unwrap()
        .texture;
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(4 * 64),
        ..default()
    };
    (world.resource::<RenderQueue>()).write_texture(
        texture.as_image_copy(),
        &bytes,
        layout,
        texture.size(),
    );
    stage.frames(1);
    let written = stage.picture();

    let stored = stage.add(stored);
    stage.insert(ground, Displacement::new(stored, 1.0));
    let wrong = differing(&written, &stage.shot(), 0.03);
    assert!(
        wrong < 300 && differing(&written, &level, 0.03) > 10_000,
        "{wrong}"
    );
}
