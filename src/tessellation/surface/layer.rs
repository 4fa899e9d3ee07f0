//! One height map of a mesh, or its mask, and how it lies on the surface.

use std::sync::Arc;

use bevy::{math::Affine2, prelude::*};

use crate::{
    common::{
        heights::{HeightMaps, HeightSource, MapError, Tiling},
        relief::ReliefMap,
    },
    tessellation::{DetailDisplacement, Displacement, DisplacementMask},
};

/// A mesh has a map, its detail and a mask at most, in this order.
pub(in crate::tessellation) const MOST_LAYERS: usize = 3;

/// What a layer is made from.
pub(in crate::tessellation) struct LayerSettings {
    pub displacement: Displacement,
    pub tiling: Tiling,
    is_masked: bool,
}

/// A layer whose map has loaded. A mask has no height, and so adds nothing to any sum.
#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Layer {
    pub source: Arc<HeightSource>,
    /// The metres between the map's values 0 and 1.
    pub height: f32,
    pub mid_level: f32,
    pub texel_from_uv: Affine2,
    pub is_triplanar: bool,
    pub is_masked: bool,
    uv_transform: Affine2,
}

/// A point of the surface before displacement, or a step along it, in the two forms that place a map.
#[derive(Clone, Copy, Default)]
pub(in crate::tessellation) struct Spot {
    pub uv: Vec2,
    /// The metres along the axes of the mesh's own entity.
    pub metres: Vec3A,
}

impl LayerSettings {
    pub fn of(
        displacement: Option<&Displacement>,
        detail: Option<&DetailDisplacement>,
        mask: Option<&DisplacementMask>,
    ) -> Vec<Self> {
        let Some(displacement) = displacement else {
            return Vec::new();
        };
        let mask = mask.filter(|mask| mask.weakens_both || detail.is_some());
        let map = Self {
            displacement: displacement.clone(),
            tiling: if displacement.triplanar {
                Tiling::Always
            } else {
                Tiling::AsSampler
            },
            is_masked: mask.is_some_and(|mask| mask.weakens_both),
        };
        let detail = detail.map(|detail| Self {
            displacement: detail.0.clone(),
            tiling: Tiling::Always,
            is_masked: mask.is_some(),
        });
        let mask = mask.map(|mask| Self {
            displacement: Displacement {
                uv_transform: mask.uv_transform,
                ..Displacement::new(mask.map.clone(), 0.0)
            },
            tiling: Tiling::Mask,
            is_masked: false,
        });
        [map].into_iter().chain(detail).chain(mask).collect()
    }
}

impl Layer {
    pub fn new(
        settings: &LayerSettings,
        image: &Image,
        maps: &HeightMaps,
    ) -> Result<Self, MapError> {
        let displacement = &settings.displacement;
        let source = maps.source(
            displacement.map.id(),
            image,
            settings.tiling,
            displacement.encoding,
        )?;
        let to_texels =
            Affine2::from_scale_angle_translation(source.size.as_vec2(), 0.0, Vec2::splat(-0.5));
        Ok(Self {
            source,
            height: displacement.height,
            mid_level: displacement.mid_level,
            texel_from_uv: to_texels * displacement.uv_transform,
            is_triplanar: displacement.triplanar,
            is_masked: settings.is_masked,
            uv_transform: displacement.uv_transform,
        })
    }

    #[inline]
    pub fn is_mask(&self) -> bool {
        self.source.tiling == Tiling::Mask
    }

    /// Returns its projections that have any weight, each with that weight. `weights` are those of a triplanar map.
    #[inline]
    pub fn projections(&self, weights: Vec3A) -> impl Iterator<Item = (usize, f32)> + use<> {
        let weights = if self.is_triplanar { weights } else { Vec3A::X };
        (0..3)
            .map(move |axis| (axis, weights[axis]))
            .filter(|&(_, weight)| weight > 0.0)
    }

    /// Returns what stands for the UV under one projection, as `projected` in `heights.wgsl` does.
    #[inline]
    fn projected(&self, axis: usize, Spot { uv, metres }: Spot) -> Vec2 {
        match axis {
            _ if !self.is_triplanar => uv,
            0 => vec2(metres.z, -metres.y),
            1 => metres.xz(),
            _ => vec2(metres.x, -metres.y),
        }
    }

    #[inline]
    pub fn texel(&self, axis: usize, spot: Spot) -> Vec2 {
        self.texel_from_uv
            .transform_point2(self.projected(axis, spot))
    }

    #[inline]
    pub fn texel_step(&self, axis: usize, step: Spot) -> Vec2 {
        self.texel_from_uv.matrix2 * self.projected(axis, step)
    }

    /// Returns the lowest and the highest metres for two of the map's values.
    #[inline]
    pub fn in_metres(&self, values: Vec2) -> Vec2 {
        let ends = (values - self.mid_level) * self.height;
        let ends = if self.height < 0.0 { ends.yx() } else { ends };
        if self.is_masked {
            vec2(ends.x.min(0.0), ends.y.max(0.0))
        } else {
            ends
        }
    }

    /// Returns the furthest that some layers together raise or lower any point, in metres.
    pub fn reach<'a>(layers: impl IntoIterator<Item = &'a Self>) -> f32 {
        let ranges = layers
            .into_iter()
            .map(|layer| layer.in_metres(layer.source.range()));
        ranges.sum::<Vec2>().abs().max_element()
    }

    /// Returns the texels under a rectangle of the mesh's UVs. If it is triplanar, those are more than a whole tile.
    pub fn area(&self, uvs: Rect) -> Rect {
        if self.is_triplanar {
            return Rect::from_center_half_size(Vec2::ZERO, 2.0 * self.source.size.as_vec2());
        }
        let half_size = self.texel_from_uv.matrix2.abs() * uvs.half_size();
        let center = self.texel_from_uv.transform_point2(uvs.center());
        Rect {
            min: center - half_size,
            max: center + half_size,
        }
    }

    /// Returns where a spot lies in the map, from 0 to 1 across it. The strongest projection counts.
    pub fn map_uv(&self, spot: Spot, weights: Vec3A) -> Vec2 {
        self.uv_transform
            .transform_point2(self.projected(weights.max_position(), spot))
    }

    pub fn for_shading(&self) -> ReliefMap {
        ReliefMap {
            source: self.source.clone(),
            height: self.height,
            uv_transform: self.uv_transform,
            is_triplanar: self.is_triplanar,
            is_masked: self.is_masked,
        }
    }

    /// Returns words that are equal for layers with the same settings and map, as long as both exist.
    pub fn fingerprint(&self) -> impl Iterator<Item = u64> {
        let numbers =
            (self.texel_from_uv.to_cols_array().into_iter()).chain([self.height, self.mid_level]);
        let others = [
            Arc::as_ptr(&self.source) as u64,
            self.is_triplanar.into(),
            self.is_masked.into(),
        ];
        numbers.map(|number| number.to_bits().into()).chain(others)
    }
}
