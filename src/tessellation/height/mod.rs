//! Height maps on the CPU, where they steer the level of detail.

mod roughness;

use std::sync::{Arc, Mutex, OnceLock};

use bevy::{math::Affine2, prelude::*};

use self::roughness::{Roughness, Stretch};
use super::{Id, refusal::Refusal};
use crate::engine::heights::{self, MapError, Texels, Wrap};

/// A Catmull-Rom surface passes its texels' range by at most 9/32 of it.
const OVERSHOOT: f32 = 9.0 / 32.0;

/// An image that becomes a [`HeightMap`] on first use, off the main thread.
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

    pub fn map(&self) -> &HeightMap {
        self.map.get_or_init(|| {
            let image = self
                .image
                .lock()
                .unwrap()
                .take()
                .expect("only the first use converts");
            HeightMap::new(&Texels::new(&image).expect("the constructor checked it"))
        })
    }
}

impl HeightMap {
    fn new(source: &Texels) -> Self {
        let texels: Vec<f32> = (0..source.size.element_product() as usize)
            .map(|index| source.at(index))
            .collect();
        let mut map = Self {
            size: source.size,
            wrap: source.wrap,
            low: texels.iter().copied().fold(f32::MAX, f32::min),
            high: texels.iter().copied().fold(f32::MIN, f32::max),
            steepest: 0.0,
            texels,
            roughness: OnceLock::new(),
        };
        let everywhere = (0..map.size.y).flat_map(|y| (0..map.size.x).map(move |x| ivec2(x, y)));
        let steps = everywhere
            .flat_map(|at| IVec2::AXES.map(|axis| (map.texel(at + axis) - map.texel(at)).abs()));
        map.steepest = steps.fold(0.0, f32::max);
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
        map.roughness
            .get_or_init(|| Roughness::new(map))
            .stretch(map, start, end)
    }
}
