//! The height maps of one mesh, in metres over its UVs.

use std::sync::Arc;

use bevy::{math::Affine2, prelude::*};

use crate::{
    common::{
        heights::{FINEST, HeightMap, HeightMaps, HeightSource, MapError, Tiling},
        relief::ReliefMap,
    },
    tessellation::Displacement,
};

/// A [`Displacement`] whose map has loaded.
#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Layer {
    pub source: Arc<HeightSource>,
    /// The metres between the map's values 0 and 1.
    pub height: f32,
    pub mid_level: f32,
    pub texel_from_uv: Affine2,
    uv_transform: Affine2,
}

/// A [`Layer`] with its heights at hand. It is not to be kept, as an edit would have to copy them.
#[derive(Clone, Deref)]
pub(in crate::tessellation) struct OpenLayer {
    #[deref]
    layer: Layer,
    /// `None` if only the GPU has the heights. On the CPU, such a layer moves nothing.
    pub map: Option<Arc<HeightMap>>,
}

/// No layers, the map alone, or the map and its detail.
#[derive(Clone, Default, Deref)]
pub(in crate::tessellation) struct Relief(Vec<OpenLayer>);

impl Layer {
    pub fn new(
        displacement: &Displacement,
        image: &Image,
        tiling: Tiling,
        maps: &HeightMaps,
    ) -> Result<Self, MapError> {
        let source = maps.source(displacement.map.id(), image, tiling)?;
        let to_texels =
            Affine2::from_scale_angle_translation(source.size.as_vec2(), 0.0, Vec2::splat(-0.5));
        Ok(Self {
            source,
            height: displacement.height,
            mid_level: displacement.mid_level,
            texel_from_uv: to_texels * displacement.uv_transform,
            uv_transform: displacement.uv_transform,
        })
    }

    /// Returns the lowest and the highest metres for two of the map's values.
    #[inline]
    pub fn in_metres(&self, values: Vec2) -> Vec2 {
        let ends = (values - self.mid_level) * self.height;
        if self.height < 0.0 { ends.yx() } else { ends }
    }

    /// Returns the furthest that some layers together raise or lower any point, in metres.
    pub fn reach<'a>(layers: impl IntoIterator<Item = &'a Self>) -> f32 {
        let ranges = layers
            .into_iter()
            .map(|layer| layer.in_metres(layer.source.range()));
        ranges.sum::<Vec2>().abs().max_element()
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
        self.uv_transform.transform_point2(uv)
    }

    pub fn for_shading(&self) -> ReliefMap {
        ReliefMap {
            source: self.source.clone(),
            height: self.height,
            uv_transform: self.uv_transform,
        }
    }

    /// Returns words that are equal for layers with the same settings and map, as long as both exist.
    pub fn fingerprint(&self) -> impl Iterator<Item = u64> {
        let numbers =
            (self.texel_from_uv.to_cols_array().into_iter()).chain([self.height, self.mid_level]);
        numbers
            .map(|number| number.to_bits().into())
            .chain([Arc::as_ptr(&self.source) as u64])
    }
}

impl Relief {
    /// Opens the maps as they are now.
    pub fn new(layers: &[Layer]) -> Self {
        let open = |layer: &Layer| OpenLayer {
            map: layer.source.measured(),
            layer: layer.clone(),
        };
        Self(layers.iter().map(open).collect())
    }

    /// Returns the layers whose heights the CPU has.
    #[inline]
    pub fn stored(&self) -> impl Iterator<Item = (&Layer, &HeightMap)> {
        (self.0.iter()).filter_map(|open| Some((&open.layer, &**open.map.as_ref()?)))
    }

    #[inline]
    pub fn height_at(&self, uv: Vec2) -> f32 {
        let mut height = 0.0;
        for (layer, map) in self.stored() {
            height += (map.sample(layer.texel_from_uv.transform_point2(uv)) - layer.mid_level)
                * layer.height;
        }
        height
    }

    /// Metres for each unit of u and v, averaged over `radius` of those either way, or over half a texel.
    pub fn slope_at(&self, uv: Vec2, radius: f32) -> Vec2 {
        let mut slope = Vec2::ZERO;
        for (layer, map) in self.stored() {
            let stretch = layer.texel_from_uv.matrix2;
            let radius = (radius * stretch.determinant().abs().sqrt()).clamp(0.5, 4096.0);
            let per_texel = map.slope(layer.texel_from_uv.transform_point2(uv), radius);
            slope += stretch.transpose() * per_texel * layer.height;
        }
        slope
    }

    /// The length of a step in UV, in texels of the finer map.
    #[inline]
    pub fn texels(&self, step: Vec2) -> f32 {
        let mut squared = 0.0_f32;
        for (layer, _) in self.stored() {
            squared = squared.max((layer.texel_from_uv.matrix2 * step).length_squared());
        }
        squared.sqrt()
    }

    /// Bounds on the height within the polygon that has these UVs.
    pub fn range_within(&self, corners: &[Vec2]) -> Vec2 {
        let mut range = Vec2::ZERO;
        for (layer, map) in self.stored() {
            let texel = |uv: &Vec2| layer.texel_from_uv.transform_point2(*uv);
            let area = corners
                .iter()
                .fold(Rect::EMPTY, |area, uv| area.union_point(texel(uv)));
            let width = area.size().max_element();
            let cell = map.survey(area, (width as u32).max(1).ilog2() as i32);
            let mut values = vec2(cell.low, cell.high);
            if width < 3.0 && cell.shift == FINEST {
                // The first gap is that of half a texel. The margin covers a diagonal, and both axes together.
                let sag = 16.0 * width * width * cell.gaps.x;
                let (mut low, mut high) = (f32::MAX, f32::MIN);
                for value in corners.iter().map(|uv| map.sample(texel(uv))) {
                    (low, high) = (low.min(value), high.max(value));
                }
                values = vec2(values.x.max(low - sag), values.y.min(high + sag));
            }
            range += layer.in_metres(values);
        }
        range
    }
}
