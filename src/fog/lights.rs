//! Chooses the point and spot lights that glow in a view.

use bevy::{
    color::Luminance, pbr::ExtractedPointLight, prelude::*, render::render_resource::ShaderType,
};

use crate::common::screen::{MainPassItem, hull_on_screen, sphere_on_screen};
use crate::common::tiles::{TileMasks, Tiles, tiles_of};

/// The most point and spot lights that glow in one view. Beyond it, those that look faintest go
/// without glow; they still light surfaces.
pub const MAX_GLOWING_LIGHTS: usize = 1024;

/// The most pixels by which the shaders widen a cone or a beam.
const BLUR: f32 = 4.0;

/// No light is smaller than this, in metres, which keeps its core finite.
const MIN_RADIUS: f32 = 0.05;

/// `Lamp` in `inputs.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct GpuLamp {
    position: Vec3,
    /// The range is negative for a point light with no shadow map and no texture, of which less need be read.
    range: f32,
    /// The intensity is in candela, times the light's `FogGlow`.
    intensity: Vec3,
    radius: f32,
    axis: Vec3,
    /// The cosine is negative for a point light.
    cos_outer: f32,
    cone_scale: f32,
    /// Its place among Bevy's clustered lights.
    index: u32,
}

pub(super) struct LampCandidate {
    light: GpuLamp,
    tiles: URect,
    importance: f32,
}

impl LampCandidate {
    /// `None` if the light gives no glow in this view.
    pub fn new(
        light: &ExtractedPointLight,
        glow: f32,
        (index, has_texture): (usize, bool),
        main_pass: MainPassItem,
        view_from_world: &Mat4,
    ) -> Option<Self> {
        let (inner, outer) = light
            .spot_light_angles
            .map_or((0.0, -1.0), |(inner, outer)| {
                (inner.cos(), outer.cos().max(1e-3))
            });
        let gpu = GpuLamp {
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
        let pixels = sphere_on_screen(
            center,
            radius,
            &main_pass.view.clip_from_view,
            main_pass.size().as_vec2(),
        )?;
        let tiles = tiles_of(pixels.inflate(BLUR), main_pass.size())
            .filter(|_| importance > 0.0 && importance.is_finite())?;
        let is_plain =
            light.spot_light_angles.is_none() && !light.shadow_maps_enabled && !has_texture;
        Some(Self {
            light: GpuLamp {
                range: if is_plain { -gpu.range } else { gpu.range },
                ..gpu
            },
            tiles,
            importance,
        })
    }
}

/// The lamps that glow, and their tiles in a view of `size`.
pub(super) fn tile_lamps(
    mut candidates: Vec<LampCandidate>,
    size: UVec2,
    masks: &mut TileMasks,
) -> (Vec<GpuLamp>, Tiles) {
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
    let tiles = masks.add(
        size,
        candidates.iter().map(|candidate| Some(candidate.tiles)),
    );
    (
        candidates.iter().map(|candidate| candidate.light).collect(),
        tiles,
    )
}

/// Returns the tiles of a projector's beam, which has these corners.
pub(super) fn tiles_of_beam(corners: &[Vec3], main_pass: MainPassItem) -> Option<URect> {
    let pixels = hull_on_screen(corners, main_pass);
    tiles_of(pixels.inflate(BLUR), main_pass.size())
}
