//! Chooses the point and spot lights that glow in a view, and sorts them into screen tiles.
//!
//! A light's tiles are a rectangle, so it is enough to keep a bit per light for each column and for
//! each row: a tile's lights are the bits that its column and its row share.

use bevy::{
    color::Luminance, pbr::ExtractedPointLight, prelude::*, render::render_resource::ShaderType,
};

use crate::common::screen::{MainPassItem, sphere_on_screen};

/// The most point and spot lights that glow in one view. Beyond it, those that look faintest go
/// without glow; they still light surfaces.
pub const MAX_GLOWING_LIGHTS: usize = 1024;

/// In pixels; `glow.wgsl` has the same.
const TILE: u32 = 16;
/// No light is smaller than this, in metres, which keeps its core finite.
const MIN_RADIUS: f32 = 0.05;

/// `Light` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct GpuLight {
    position: Vec3,
    /// Negative for a point light without a shadow map, of which less need be read.
    range: f32,
    /// In candela, times the light's `FogGlow`.
    intensity: Vec3,
    radius: f32,
    axis: Vec3,
    /// Negative for a point light.
    cos_outer: f32,
    cone_scale: f32,
    /// Its place among Bevy's clustered lights.
    index: u32,
}

pub(super) struct Candidate {
    light: GpuLight,
    tiles: URect,
    importance: f32,
}

#[derive(Default)]
pub(super) struct TiledLights {
    pub lights: Vec<GpuLight>,
    /// For each column and then each row: a word that tells which of the next words are not zero,
    /// and those words.
    pub masks: Vec<u32>,
    pub words_per_line: u32,
    pub columns: u32,
}

impl Candidate {
    /// `None` if the light gives no glow in this view.
    pub fn new(
        light: &ExtractedPointLight,
        glow: f32,
        index: usize,
        main_pass: MainPassItem,
        view_from_world: &Mat4,
    ) -> Option<Self> {
        let (inner, outer) = light
            .spot_light_angles
            .map_or((0.0, -1.0), |(inner, outer)| {
                (inner.cos(), outer.cos().max(1e-3))
            });
        let gpu = GpuLight {
            position: light.transform.translation(),
            range: light.range.clamp(0.0, 1e5),
            intensity: light.color.to_vec3() * light.intensity * glow,
            radius: light.radius.max(MIN_RADIUS),
            axis: light
                .transform
                .affine()
                .transform_vector3(Vec3::NEG_Z)
                .normalize_or(Vec3::NEG_Z),
            cos_outer: outer,
            cone_scale: 1.0 / (inner - outer).max(1e-4),
            index: index as u32,
        };
        // A narrow cone fits in a smaller sphere than its range.
        let radius = if outer > 0.5 {
            gpu.range / (2.0 * outer)
        } else {
            gpu.range
        };
        let center = if outer > 0.5 {
            gpu.position + gpu.axis * radius
        } else {
            gpu.position
        };
        let center = view_from_world.transform_point3(center);

        let importance = LinearRgba::from_vec3(gpu.intensity).luminance() * radius
            / center.length_squared().max(radius * radius);
        let tiles = covered_tiles(center, radius, main_pass)
            .filter(|_| importance > 0.0 && importance.is_finite())?;
        let is_plain = light.spot_light_angles.is_none() && !light.shadow_maps_enabled;
        Some(Self {
            light: GpuLight {
                range: if is_plain { -gpu.range } else { gpu.range },
                ..gpu
            },
            tiles,
            importance,
        })
    }
}

/// The first and last tile of a sphere in view space.
fn covered_tiles(center: Vec3, radius: f32, main_pass: MainPassItem) -> Option<URect> {
    let size = main_pass.size().as_vec2();
    // The margin covers the blocks that the glow is gathered in, and TAA's jitter.
    let pixels = sphere_on_screen(center, radius, &main_pass.view.clip_from_view, size)?
        .inflate(2.0)
        .intersect(Rect::from_corners(Vec2::ZERO, size - 0.5));
    (!pixels.is_empty())
        .then(|| URect::from_corners(pixels.min.as_uvec2() / TILE, pixels.max.as_uvec2() / TILE))
}

impl TiledLights {
    pub fn new(mut candidates: Vec<Candidate>, size: UVec2) -> Self {
        if candidates.len() > MAX_GLOWING_LIGHTS {
            warn_once!(
                "{} lights glow in one view's fog, and only the {MAX_GLOWING_LIGHTS} brightest are drawn. Give \
                 minor lights `FogGlow(0.0)` or a shorter range",
                candidates.len()
            );
            candidates.sort_by(|a, b| b.importance.total_cmp(&a.importance));
            candidates.truncate(MAX_GLOWING_LIGHTS);
        }
        // Neighbours then share words, and most words of a column are empty.
        candidates.sort_by_key(|candidate| {
            (
                candidate.tiles.min.x + candidate.tiles.max.x,
                candidate.light.index,
            )
        });

        let [columns, rows] = size.to_array().map(|pixels| pixels.div_ceil(TILE) + 1);
        let words_per_line = 1 + candidates.len().div_ceil(32);
        let mut masks = vec![0; (columns + rows) as usize * words_per_line];
        for (at, Candidate { tiles, .. }) in candidates.iter().enumerate() {
            for line in
                (tiles.min.x..=tiles.max.x).chain(columns + tiles.min.y..=columns + tiles.max.y)
            {
                let words = &mut masks[line as usize * words_per_line..];
                words[0] |= 1 << (at / 32);
                words[1 + at / 32] |= 1 << (at % 32);
            }
        }
        let lights = candidates.iter().map(|candidate| candidate.light).collect();
        Self {
            lights,
            masks,
            words_per_line: words_per_line as u32,
            columns,
        }
    }
}
