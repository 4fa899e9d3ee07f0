//! Height maps on the CPU, where they steer the level of detail.

mod roughness;

use std::sync::{Arc, Mutex, OnceLock};

use bevy::{math::Affine2, prelude::*};

use self::roughness::{Roughness, Stretch};
use super::{
    Id,
    refusal::Refusal,
    slices::{self, checkpoint},
};
use crate::common::heights::{self, MapError, Texels, Wrap};

/// A Catmull-Rom surface passes its texels' range by at most 9/32 of it.
const OVERSHOOT: f32 = 9.0 / 32.0;

/// An image that becomes a [`HeightMap`] when the planner first meets it.
pub(super) struct HeightSource {
    pub id: Id,
    image: Mutex<Option<Image>>,
    map: OnceLock<HeightMap>,
}

pub(super) struct HeightMap {
    pub size: IVec2,
    pub wrap: [Wrap; 2],
    pub texels: Vec<f32>,
    low: f32,
    high: f32,
    /// The largest difference between two texels side by side.
    steepest: f32,
    roughness: OnceLock<Roughness>,
}

/// A [`Displacement`](super::Displacement) whose map has loaded.
#[derive(Clone)]
pub(super) struct Relief {
    pub source: Arc<HeightSource>,
    pub height: f32,
    pub mid_level: f32,
    pub uv_transform: Affine2,
}

impl HeightSource {
    pub fn new(image: &Image, max_bytes: u64) -> Result<Self, Refusal> {
        if Texels::new(image)?.size.element_product() as u64 * 4 > max_bytes {
            return Err(MapError::Size.into());
        }
        Ok(Self {
            id: Id::new(),
            image: Mutex::new(Some(image.clone())),
            map: OnceLock::new(),
        })
    }

    /// Only adaptive detail needs the roughness.
    pub async fn prepare(&self, is_adaptive: bool) {
        let image = self.image.lock().unwrap().take();
        if let Some(image) = image {
            let texels = Texels::new(&image).expect("the constructor checked it");
            _ = self.map.set(HeightMap::new(&texels).await);
        }
        if is_adaptive && self.map().roughness.get().is_none() {
            _ = self.map().roughness.set(Roughness::new(self.map()).await);
        }
    }

    pub fn map(&self) -> &HeightMap {
        self.map.get().expect("the planner has prepared it")
    }
}

impl HeightMap {
    async fn new(source: &Texels<'_>) -> Self {
        let indices = 0..source.size.element_product() as usize;
        let mut map = Self {
            size: source.size,
            wrap: source.wrap,
            texels: slices::collect(indices.map(|index| source.at(index))).await,
            low: f32::MAX,
            high: f32::MIN,
            steepest: 0.0,
            roughness: OnceLock::new(),
        };
        for y in 0..map.size.y {
            for at in (0..map.size.x).map(|x| ivec2(x, y)) {
                let texel = map.texel(at);
                let [right, down] = IVec2::AXES.map(|axis| (map.texel(at + axis) - texel).abs());
                (map.low, map.high) = (map.low.min(texel), map.high.max(texel));
                map.steepest = map.steepest.max(right).max(down);
                checkpoint().await;
            }
        }
        map
    }

    fn texel(&self, at: IVec2) -> f32 {
        let (x, y) = (
            self.wrap[0].apply(at.x, self.size.x),
            self.wrap[1].apply(at.y, self.size.y),
        );
        self.texels[(y * self.size.x + x) as usize]
    }
}

impl PartialEq for Relief {
    fn eq(&self, other: &Self) -> bool {
        (
            self.source.id,
            self.height,
            self.mid_level,
            self.uv_transform,
        ) == (
            other.source.id,
            other.height,
            other.mid_level,
            other.uv_transform,
        )
    }
}

impl Relief {
    /// In metres, at the mesh's `uv`.
    pub fn height_at(&self, uv: Vec2) -> f32 {
        let (map, uv) = (self.source.map(), self.uv_transform.transform_point2(uv));
        (heights::catmull_rom(map.size, map.wrap, uv, |index| map.texels[index]) - self.mid_level)
            * self.height
    }

    /// The furthest that any point rises or sinks, in metres.
    pub fn reach(&self) -> f32 {
        let map = self.source.map();
        let overshoot = (OVERSHOOT * (map.high - map.low)).min(0.5 * map.steepest);
        ((map.high - self.mid_level)
            .abs()
            .max((map.low - self.mid_level).abs())
            + overshoot)
            * self.height.abs()
    }

    /// The metres between the lowest and the highest point, and between two texels at most.
    pub fn range_and_steepest(&self) -> (f32, f32) {
        let map = self.source.map();
        (
            (map.high - map.low) * self.height.abs(),
            map.steepest * self.height.abs(),
        )
    }

    /// The map round the line between two of the mesh's UVs, in the map's own values.
    pub fn stretch(&self, start: Vec2, end: Vec2) -> Stretch {
        let map = self.source.map();
        let [start, end] =
            [start, end].map(|uv| self.uv_transform.transform_point2(uv) * map.size.as_vec2());
        let roughness = map.roughness.get().expect("the planner has prepared it");
        roughness.stretch(map, start, end)
    }
}
