//! Fits the map of the regions' shade round them, as the brightest sun sees them.

use bevy::{prelude::*, render::render_resource::ShaderType};

use super::{ViewRegions, bounds, corners};
use crate::common::tiles::{TileMasks, Tiles, tiles_of};

/// The longest side of the map, in texels.
const MAX_SIDE: u32 = 384;
pub(in crate::fog) const SHADE_BYTES: u64 = 8 * (MAX_SIDE as u64).pow(2);
/// The smallest region needs no more texels across than this.
const FINEST: f32 = 48.0;
/// The map reaches at least this many metres to each side of the camera, if there are regions so far out.
const REACH: f32 = 180.0;

/// `ShadeMap` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(in crate::fog) struct ShadeMap {
    from_world: Mat4,
    to_sun: Vec3,
    texel: f32,
    tiles: Tiles,
    pub size: UVec2,
}

impl ShadeMap {
    /// Without a sun it looks straight down, as its tiles also tell which regions are at a point.
    pub fn new(
        regions: &ViewRegions,
        to_sun: Option<Vec3>,
        eye: Vec3,
        masks: &mut TileMasks,
    ) -> Self {
        let turn = Quat::from_rotation_arc(to_sun.unwrap_or(Vec3::Y), Vec3::Z);
        let outlines: Vec<Rect> = (regions.placements.iter())
            .map(|&(transform, _)| bounds(corners(transform).map(|corner| (turn * corner).xy())))
            .collect();
        let widths = outlines.iter().map(|outline| outline.size().max_element());
        let shading = widths
            .clone()
            .zip(&regions.list)
            .filter(|(_, region)| region.density > 0.0);
        let reach = shading.map(|(width, _)| width).fold(REACH, f32::max);
        let window = Rect::from_center_half_size((turn * eye).xy(), Vec2::splat(reach));
        let covered = (outlines.iter().map(|outline| outline.intersect(window)))
            .filter(|outline| !outline.is_empty())
            .fold(Rect::EMPTY, |all, outline| all.union(outline));
        if covered.is_empty() {
            return Self {
                tiles: masks.add(UVec2::ONE, [].into_iter()),
                ..default()
            };
        }

        // Texels of whole powers of two, on a fixed grid, keep the shade still as the map changes.
        let whole = outlines
            .iter()
            .fold(Rect::EMPTY, |all, &outline| all.union(outline));
        let finest = widths.fold(f32::MAX, f32::min) / FINEST;
        let texel = finest
            .max(whole.size().max_element().min(2.0 * reach) / (MAX_SIDE - 4) as f32)
            .log2()
            .ceil()
            .exp2();
        let origin = (covered.min / texel).floor() - 1.0;
        let size = ((covered.max / texel).ceil() + 1.0 - origin)
            .as_uvec2()
            .min(UVec2::splat(MAX_SIDE));
        let in_texels = |outline: &Rect| {
            Rect::from_corners(outline.min / texel - origin, outline.max / texel - origin)
        };
        // Distances count from near the camera, where they have the most precision.
        let shift = -origin.extend((turn * eye).z);
        Self {
            from_world: Mat4::from_translation(shift)
                * Mat4::from_scale(Vec2::splat(texel.recip()).extend(1.0))
                * Mat4::from_quat(turn),
            to_sun: to_sun
                .filter(|_| regions.list.iter().any(|region| region.density > 0.0))
                .unwrap_or_default(),
            texel,
            size,
            tiles: masks.add(
                size,
                outlines
                    .iter()
                    .map(|outline| tiles_of(in_texels(outline), size)),
            ),
        }
    }

    /// Whether the map must be drawn.
    pub fn has_shade(&self) -> bool {
        self.to_sun != Vec3::ZERO
    }
}
