//! Images from functions, so that examples and benchmarks need no files.

use bevy::{
    image::ToExtents,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};

use crate::land::value_noise;

/// `height` gets the UV of each texel's middle.
pub fn heights(side: u32, height: impl Fn(Vec2) -> f32) -> Image {
    image(UVec2::splat(side), TextureFormat::R32Float, |uv| {
        height(uv).to_ne_bytes()
    })
}

/// Returns the height of a rough wall, from 0 in its mortar to about 1, and a number from 0 to 1 for each brick.
/// It tiles, with 4 bricks across and 12 down.
pub fn brick(uv: Vec2) -> (f32, f32) {
    let row = (uv.y * 12.0).floor();
    let at = vec2(uv.x * 4.0 + 0.5 * (row % 2.0), uv.y * 12.0);
    let own = value_noise(vec2(at.x.floor() % 4.0, row)).0;
    let offset = (at.fract() - 0.5) * vec2(3.0, 1.0);
    let grain = |cells: f32| value_noise(offset * cells + 40.0 * own).0 - 0.5;
    let to_edge =
        (vec2(1.5, 0.5) - offset.abs()).min_element() + 0.05 * grain(3.0) + 0.025 * grain(9.0);
    let face = 0.72 + 0.22 * own + 0.12 * grain(2.0) + 0.07 * grain(7.0) + 0.05 * grain(24.0);
    (
        face * SmoothStepCurve.sample_clamped((to_edge - 0.04) / 0.14),
        own,
    )
}

/// The heights of [`brick`].
pub fn bricks(side: u32) -> Image {
    heights(side, |uv| brick(uv).0)
}

/// `color` gets the UV of each texel's middle.
pub fn colors<C: Into<Srgba>>(size: UVec2, color: impl Fn(Vec2) -> C) -> Image {
    image(size, TextureFormat::Rgba8UnormSrgb, |uv| {
        color(uv).into().to_u8_array()
    })
}

/// The faces of a cube map in a column. `color` gets each texel's direction in the world.
pub fn cube_strip<C: Into<Srgba>>(side: u32, color: impl Fn(Vec3) -> C) -> Image {
    colors(uvec2(side, 6 * side), |uv| {
        let (right, down) = (2.0 * uv.x - 1.0, 2.0 * (6.0 * uv.y).fract() - 1.0);
        let on_face = [
            (1.0, -down, right),
            (-1.0, -down, -right),
            (right, 1.0, -down),
            (right, -1.0, down),
            (right, -down, -1.0),
            (-right, -down, 1.0),
        ];
        color(Vec3::from(on_face[(6.0 * uv.y) as usize]).normalize())
    })
}

/// A rose window, transparent outside its circle.
pub fn rosette(side: u32) -> Image {
    colors(UVec2::splat(side), |uv| {
        let at = 2.0 * uv - 1.0;
        let (radius, turn) = (at.length(), at.to_angle() / std::f32::consts::TAU + 0.5);
        // From 0 in the middle of each of twelve petals to 1 between two.
        let across = (2.0 * (12.0 * turn).fract() - 1.0).abs();
        let leads = [
            0.18,
            0.56 - 0.22 * across * across,
            0.62 + 0.26 * across.sqrt(),
            0.93,
        ];
        let pane = leads.iter().filter(|&&lead| radius > lead).count();
        let mut to_lead = leads
            .iter()
            .map(|lead| (radius - lead).abs())
            .fold(1.0, f32::min);
        if pane == 1 {
            to_lead = to_lead.min((1.0 - across) * radius * 0.26);
        }
        let hue = [48.0, 352.0, 175.0, 275.0, 0.0][pane];
        let cover = if pane < leads.len() {
            (to_lead * 90.0 - 0.7).clamp(0.0, 1.0)
        } else {
            0.0
        };
        Color::hsla(hue, 0.9, 0.62 - 0.14 * across * radius, cover)
    })
}

fn image(size: UVec2, format: TextureFormat, texel: impl Fn(Vec2) -> [u8; 4]) -> Image {
    let uv = |index: u32| (uvec2(index % size.x, index / size.x).as_vec2() + 0.5) / size.as_vec2();
    let data = (0..size.element_product())
        .map(uv)
        .flat_map(texel)
        .collect();
    Image::new(
        size.to_extents(),
        TextureDimension::D2,
        data,
        format,
        default(),
    )
}

/// A 3D texture of one channel. `density` gets the UVW of each texel's middle.
pub fn volume(side: u32, density: impl Fn(Vec3) -> f32) -> Image {
    let texel = |at: u32| {
        let place = uvec3(at % side, at / side % side, at / (side * side));
        (255.0 * density((place.as_vec3() + 0.5) / side as f32)).round() as u8
    };
    let size = Extent3d {
        width: side,
        height: side,
        depth_or_array_layers: side,
    };
    Image::new(
        size,
        TextureDimension::D3,
        (0..side.pow(3)).map(texel).collect(),
        TextureFormat::R8Unorm,
        default(),
    )
}

/// Puffs of smoke that tile, as a 3D texture.
pub fn puffs(side: u32) -> Image {
    let waves = |uvw: Vec3, count: f32| {
        let at = std::f32::consts::TAU * count * uvw;
        let bent = at + 1.1 * (at.yzx() + 2.0 * at.zxy() + count).map(f32::sin);
        bent.map(f32::sin).dot(bent.yzx().map(f32::cos))
    };
    volume(side, |uvw| {
        0.35 + 0.35 * waves(uvw, 1.0) + 0.3 * waves(uvw, 2.0) + 0.12 * waves(uvw, 4.0)
    })
}
