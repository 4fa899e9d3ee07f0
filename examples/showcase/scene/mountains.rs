//! A ring of eroded mountains: two triangles and a height map.

use bevy::{light::NotShadowCaster, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::{
    land::{mountains, value_noise},
    textures::{colors, heights},
};

use super::{hours::SUNSET, matte};

/// In metres.
const SIDE: f32 = 7000.0;
const TEXELS: u32 = 1024;

fn ease(from: f32, to: f32, value: f32) -> f32 {
    SmoothStepCurve.sample_clamped(f32::inverse_lerp(from, to, value))
}

/// From 0 to 1, with sharp crests. Each finer octave counts most on the crests of the last.
fn ridges(mut at: Vec2) -> f32 {
    let (mut sum, mut weight) = (0.0, 0.5);
    for _ in 0..7 {
        let crest = 1.0 - (2.0 * value_noise(at).0 - 1.0).abs();
        sum += weight * crest * crest;
        (weight, at) = (weight * (0.32 + 0.26 * crest), vec2(1.7, 1.2).rotate(at));
    }
    sum
}

/// They leave room for the lake, and a pass for the setting sun.
fn height(at: Vec2) -> f32 {
    let ring = ease(350.0, 2600.0, at.length());
    let pass = 0.4 + 0.6 * ease(0.0, 0.8, at.angle_to(SUNSET.xz()).abs());
    let at = at / 900.0 + vec2(11.0, 21.0);
    ring * pass * 1050.0 * (0.6 * ridges(at) + 0.5 * mountains(at, 8)) - 4.0
}

/// Woods below, rock where it is steep, and snow where that can lie.
fn color(height: f32, slope: f32) -> Srgba {
    let bare = ease(0.55, 0.85, slope).max(ease(120.0, 240.0, height));
    let snowy = ease(230.0, 260.0, height - 170.0 * slope);
    let ground = Srgba::rgb(0.1, 0.2, 0.16).mix(&Srgba::rgb(0.33, 0.31, 0.33), bare);
    ground.mix(&Srgba::rgb(0.95, 0.95, 1.0), snowy)
}

pub fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let map = heights(TEXELS, |uv| height((uv - 0.5) * SIDE));
    let sample = |texel: UVec2| {
        let texel = texel.min(UVec2::splat(TEXELS - 1));
        (map.get_color_at(texel.x, texel.y)).map_or(0.0, |color| color.to_linear().red)
    };
    let paint = colors(UVec2::splat(TEXELS), |uv| {
        let texel = (uv * TEXELS as f32).as_uvec2();
        let rise = vec2(sample(texel + UVec2::X), sample(texel + UVec2::Y)) - sample(texel);
        color(sample(texel), rise.length() * TEXELS as f32 / SIDE)
    });
    let rock = StandardMaterial {
        base_color_texture: Some(assets.add(paint)),
        ..matte(Color::WHITE)
    };
    commands.spawn((
        (Name::new("Mountains"), NoInk, NotShadowCaster),
        Mesh3d(assets.add(Plane3d::default().mesh().size(SIDE, SIDE).build())),
        MeshMaterial3d(assets.add(rock)),
        Displacement::new(assets.add(map), 1.0),
    ));
}
