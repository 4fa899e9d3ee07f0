//! The height maps of one mesh, in metres over its UVs.

use std::sync::Arc;

use bevy::{math::Affine2, prelude::*};

use crate::{
    common::{
        heights::{HeightMap, HeightMaps, HeightSource, MapError, Tiling},
        relief::ReliefMap,
    },
    tessellation::Displacement,
};

/// A [`Displacement`] whose map has loaded.
#[derive(Clone)]
pub(in crate::tessellation) struct LayerSource {
    pub heights: Arc<HeightSource>,
    image: AssetId<Image>,
    height: f32,
    mid_level: f32,
    uv_transform: Affine2,
}

/// A [`LayerSource`] with one version of its map.
#[derive(Clone)]
pub(in crate::tessellation) struct ReliefLayer {
    pub source: LayerSource,
    pub map: Arc<HeightMap>,
    pub texel_from_uv: Affine2,
}

/// No layers, the map alone, or the map and its detail.
#[derive(Clone, Default, Deref)]
pub(in crate::tessellation) struct Relief(Vec<ReliefLayer>);

impl LayerSource {
    pub fn new(
        displacement: &Displacement,
        image: &Image,
        tiling: Tiling,
        maps: &HeightMaps,
    ) -> Result<Self, MapError> {
        let &Displacement {
            height,
            mid_level,
            uv_transform,
            ..
        } = displacement;
        let id = displacement.map.id();
        Ok(Self {
            heights: maps.source(id, image, tiling)?,
            image: id,
            height,
            mid_level,
            uv_transform,
        })
    }
}

impl PartialEq for LayerSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.heights, &other.heights)
            && (self.height, self.mid_level, self.uv_transform)
                == (other.height, other.mid_level, other.uv_transform)
    }
}

impl ReliefLayer {
    /// The metres between the map's values 0 and 1.
    #[inline]
    pub fn height(&self) -> f32 {
        self.source.height
    }

    /// The lowest and the highest metres for two of the map's values.
    pub fn in_metres(&self, low: f32, high: f32) -> Vec2 {
        let ends = (vec2(low, high) - self.source.mid_level) * self.height();
        vec2(ends.min_element(), ends.max_element())
    }

    /// The texels under a rectangle of the mesh's UVs.
    pub fn area(&self, uvs: Rect) -> Rect {
        let half_size = self.texel_from_uv.matrix2.abs() * uvs.half_size();
        let center = self.texel_from_uv.transform_point2(uvs.center());
        Rect {
            min: center - half_size,
            max: center + half_size,
        }
    }

    /// Where the mesh's `uv` lies in the map, from 0 to 1 across it.
    pub fn map_uv(&self, uv: Vec2) -> Vec2 {
        self.source.uv_transform.transform_point2(uv)
    }

    pub fn for_shading(&self) -> ReliefMap {
        let LayerSource {
            image,
            height,
            uv_transform,
            ..
        } = self.source;
        ReliefMap {
            image,
            source: self.source.heights.clone(),
            wrap: self.map.wrap,
            height,
            uv_transform,
        }
    }

    /// Equal for layers that give the same heights, as long as both exist.
    pub fn fingerprint(&self) -> impl Iterator<Item = u64> {
        let numbers = (self.texel_from_uv.to_cols_array().into_iter())
            .chain([self.height(), self.source.mid_level]);
        numbers
            .map(|number| number.to_bits().into())
            .chain([Arc::as_ptr(&self.map) as u64])
    }
}

impl Relief {
    /// Makes the relief with the maps as they are now.
    pub fn new(sources: &[LayerSource]) -> Self {
        let layer = |source: &LayerSource| {
            let map = source.heights.current();
            let to_texels =
                Affine2::from_scale_angle_translation(map.size.as_vec2(), 0.0, Vec2::splat(-0.5));
            ReliefLayer {
                texel_from_uv: to_texels * source.uv_transform,
                source: source.clone(),
                map,
            }
        };
        Self(sources.iter().map(layer).collect())
    }

    #[inline]
    pub fn height_at(&self, uv: Vec2) -> f32 {
        let mut height = 0.0;
        for layer in &self.0 {
            height += (layer.map.sample(layer.texel_from_uv.transform_point2(uv))
                - layer.source.mid_level)
                * layer.height();
        }
        height
    }

    /// Metres for each unit of u and v, averaged over `radius` of those either way, or over half a texel.
    pub fn slope_at(&self, uv: Vec2, radius: f32) -> Vec2 {
        let mut slope = Vec2::ZERO;
        for layer in &self.0 {
            let stretch = layer.texel_from_uv.matrix2;
            let radius = (radius * stretch.determinant().abs().sqrt()).clamp(0.5, 4096.0);
            let per_texel = layer
                .map
                .slope(layer.texel_from_uv.transform_point2(uv), radius);
            slope += stretch.transpose() * per_texel * layer.height();
        }
        slope
    }

    /// The length of a step in UV, in texels of the finer map.
    #[inline]
    pub fn texels(&self, step: Vec2) -> f32 {
        let mut squared = 0.0_f32;
        for layer in &self.0 {
            squared = squared.max((layer.texel_from_uv.matrix2 * step).length_squared());
        }
        squared.sqrt()
    }

    /// Bounds on the height of any point.
    pub fn range(&self) -> Vec2 {
        let range = |layer: &ReliefLayer| {
            let summary = layer.map.summary();
            layer.in_metres(summary.low, summary.high)
        };
        self.iter().map(range).sum()
    }

    /// The furthest that any point rises or sinks.
    pub fn reach(&self) -> f32 {
        self.range().abs().max_element()
    }

    /// Bounds on the height within the polygon that has these UVs.
    pub fn range_within(&self, corners: &[Vec2]) -> Vec2 {
        let mut range = Vec2::ZERO;
        for layer in &self.0 {
            let texel = |uv: &Vec2| layer.texel_from_uv.transform_point2(*uv);
            let area = corners
                .iter()
                .fold(Rect::EMPTY, |area, uv| area.union_point(texel(uv)));
            let width = area.size().max_element();
            let mut cell = layer.map.survey(area, width);
            if width < 3.0 {
                // The spline's second derivative is at most 4.5 second differences, over a diagonal.
                let sag = 1.2 * width * width * cell.bend;
                let (mut low, mut high) = (f32::MAX, f32::MIN);
                for value in corners.iter().map(|uv| layer.map.sample(texel(uv))) {
                    (low, high) = (low.min(value), high.max(value));
                }
                (cell.low, cell.high) = (cell.low.max(low - sag), cell.high.min(high + sag));
            }
            range += layer.in_metres(cell.low, cell.high);
        }
        range
    }
}
