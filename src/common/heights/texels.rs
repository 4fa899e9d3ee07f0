//! Reads and writes the heights in an `Image`, as its author stored them.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hasher},
    ops::Range,
};

use bevy::{
    image::ImageAddressMode, platform::hash::FixedHasher, prelude::*,
    render::render_resource::TextureFormat,
};

const MAX_SIDE: u32 = 8192;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum MapError {
    #[error("its height map has no data on the CPU; give it `RenderAssetUsages::MAIN_WORLD` too")]
    NotOnCpu,
    #[error(
        "its height map is {0:?}; it must be uncompressed, with 8-bit or 16-bit whole numbers or with floats. Only 16-bit grey may be signed"
    )]
    Format(TextureFormat),
    #[error("its height map has {} by {} texels, and a side may have 1 to {MAX_SIDE}; cut a larger one into chunks", .0.x, .0.y)]
    Size(UVec2),
    #[error(
        "its height map is written by the GPU, and must then be a plain 2D image of floats or \
         normalised numbers, with the usage `TEXTURE_BINDING`"
    )]
    Unreadable,
    #[error(
        "its height map is {0:?}, and its `HeightEncoding` needs 8-bit red, green and blue that the CPU can read"
    )]
    NotRgb(TextureFormat),
}

/// How the colours of a height map stand for its values.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default)]
pub enum HeightEncoding {
    /// The first channel is the value.
    #[default]
    Plain,
    /// Mapbox's Terrain-RGB: 24 bits in steps of 0.1, from -10,000. The values are metres.
    TerrainRgb,
    /// Mapzen's Terrarium: 24 bits in steps of 1/256, from -32,768. The values are metres.
    Terrarium,
}

/// What lies beyond the edge of a map. The numbers are those of `texels.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wrap {
    Clamp = 0,
    Repeat = 1,
    Mirror = 2,
}

impl From<ImageAddressMode> for Wrap {
    fn from(mode: ImageAddressMode) -> Self {
        match mode {
            ImageAddressMode::Repeat => Self::Repeat,
            ImageAddressMode::MirrorRepeat => Self::Mirror,
            _ => Self::Clamp,
        }
    }
}

impl Wrap {
    #[inline]
    pub fn apply(self, texel: i32, size: i32) -> i32 {
        match self {
            _ if (0..size).contains(&texel) => texel,
            Self::Clamp => texel.clamp(0, size - 1),
            Self::Repeat => texel.rem_euclid(size),
            Self::Mirror => {
                let within = texel.rem_euclid(2 * size);
                within.min(2 * size - 1 - within)
            }
        }
    }

    /// Wraps any position, where whole numbers are the centres of texels. The result lies from -1 to `size`.
    #[inline]
    pub fn fold(self, at: f32, size: f32) -> f32 {
        match self {
            _ if at >= 0.0 && at < size - 0.5 => at,
            _ if !at.is_finite() => 0.0,
            Self::Clamp => at.clamp(-1.0, size),
            Self::Repeat => (at + 0.5).rem_euclid(size) - 0.5,
            Self::Mirror => size - ((at + 0.5).rem_euclid(2.0 * size) - size).abs() - 0.5,
        }
    }

    /// The texels from `low` to `high` as two inclusive ranges inside the map. The second may be empty.
    pub fn covered(self, low: i32, high: i32, size: i32) -> [[i32; 2]; 2] {
        const EMPTY: [i32; 2] = [0, -1];
        let (first, last) = (self.apply(low, size), self.apply(high, size));
        let (least, most) = (first.min(last), first.max(last));
        match self {
            Self::Clamp => [[least, most], EMPTY],
            _ if low.div_euclid(size) == high.div_euclid(size) => [[least, most], EMPTY],
            _ if high.saturating_sub(low) >= size => [[0, size - 1], EMPTY],
            Self::Mirror if high.div_euclid(size) % 2 == 0 => [[0, most], EMPTY],
            Self::Mirror => [[least, size - 1], EMPTY],
            Self::Repeat => [[first, size - 1], [0, last]],
        }
    }
}

/// How a texel stores a number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Byte,
    Short,
    SignedShort,
    /// Red, green and blue count steps together, of which so many make a unit and so many lie below zero.
    Rgb {
        per_unit: f32,
        below_zero: i32,
    },
    Half,
    Float,
}

impl Encoding {
    /// Voids stored as NaN, as a huge number or as the least signed one read as zero.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> f32 {
        let value = match self {
            Self::Byte => f32::from(bytes[0]) / 255.0,
            Self::Short => f32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) / 65535.0,
            Self::SignedShort => match i16::from_ne_bytes([bytes[0], bytes[1]]) {
                i16::MIN => 0.0,
                steps => f32::from(steps) / 32767.0,
            },
            Self::Rgb {
                per_unit,
                below_zero,
            } => {
                (i32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]]) - below_zero) as f32
                    / per_unit
            }
            Self::Half => half::f16::from_ne_bytes([bytes[0], bytes[1]]).to_f32(),
            Self::Float => f32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        };
        if value.abs() < 1e9 { value } else { 0.0 }
    }

    /// Whole-number encodings take the nearest value that they have.
    pub fn write(self, value: f32, bytes: &mut [u8]) {
        let mut put = |encoded: &[u8]| bytes[..encoded.len()].copy_from_slice(encoded);
        match self {
            Self::Byte => put(&[(value * 255.0).round() as u8]),
            Self::Short => put(&((value * 65535.0).round() as u16).to_ne_bytes()),
            Self::SignedShort => put(&((value * 32767.0).round() as i16)
                .max(-i16::MAX)
                .to_ne_bytes()),
            Self::Rgb {
                per_unit,
                below_zero,
            } => {
                let steps = ((value * per_unit).round() as i32).saturating_add(below_zero);
                put(&steps.clamp(0, 0xff_ffff).to_be_bytes()[1..]);
            }
            Self::Half => put(&half::f16::from_f32(value).to_ne_bytes()),
            Self::Float => put(&value.to_ne_bytes()),
        }
    }
}

/// Where the heights lie among an image's bytes: in the red channel of its largest mip level.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    pub size: IVec2,
    pub encoding: Encoding,
    /// The bytes in a texel, and those of them that come before the red channel.
    stride: usize,
    pub red: usize,
}

impl Layout {
    pub fn new(image: &Image, colors: HeightEncoding) -> Result<Self, MapError> {
        use TextureFormat::*;
        let format = image.texture_descriptor.format;
        // Bevy tags 8-bit PNGs as sRGB and 16-bit grey ones as integers; neither changes the values.
        let rgb = |per_unit, below_zero| {
            (
                Encoding::Rgb {
                    per_unit,
                    below_zero,
                },
                0,
            )
        };
        let (encoding, red) = match format {
            Rgba8Unorm | Rgba8UnormSrgb if colors == HeightEncoding::TerrainRgb => {
                rgb(10.0, 100_000)
            }
            Rgba8Unorm | Rgba8UnormSrgb if colors == HeightEncoding::Terrarium => {
                rgb(256.0, 1 << 23)
            }
            _ if colors != HeightEncoding::Plain => return Err(MapError::NotRgb(format)),
            R16Snorm | R16Sint => (Encoding::SignedShort, 0),
            R8Unorm | R8Uint | Rg8Unorm | Rg8Uint | Rgba8Unorm | Rgba8UnormSrgb | Rgba8Uint => {
                (Encoding::Byte, 0)
            }
            Bgra8Unorm | Bgra8UnormSrgb => (Encoding::Byte, 2),
            R16Unorm | R16Uint | Rg16Unorm | Rg16Uint | Rgba16Unorm | Rgba16Uint => {
                (Encoding::Short, 0)
            }
            R16Float | Rg16Float | Rgba16Float => (Encoding::Half, 0),
            R32Float | Rg32Float | Rgba32Float => (Encoding::Float, 0),
            _ => return Err(MapError::Format(format)),
        };
        let size = image.size();
        if size.min_element() == 0 || size.max_element() > MAX_SIDE {
            return Err(MapError::Size(size));
        }
        let stride = format
            .block_copy_size(None)
            .ok_or(MapError::Format(format))? as usize;
        let length = size.element_product() as usize * stride;
        match image.data.as_ref().is_some_and(|data| data.len() >= length) {
            true => Ok(Self {
                size: size.as_ivec2(),
                encoding,
                stride,
                red,
            }),
            false => Err(MapError::NotOnCpu),
        }
    }

    /// The bytes of some texels in one row.
    #[inline]
    pub fn bytes(&self, columns: Range<i32>, row: i32) -> Range<usize> {
        let start = (row * self.size.x) as usize;
        (start + columns.start as usize) * self.stride..(start + columns.end as usize) * self.stride
    }
}

/// An image's heights, borrowed or copied.
pub(super) struct Texels<'a> {
    pub layout: Layout,
    pub wrap: [Wrap; 2],
    bytes: Cow<'a, [u8]>,
}

impl<'a> Texels<'a> {
    pub fn new(
        image: &'a Image,
        wrap: [Wrap; 2],
        colors: HeightEncoding,
    ) -> Result<Self, MapError> {
        let layout = Layout::new(image, colors)?;
        let bytes = image.data.as_deref().unwrap_or_default().into();
        Ok(Self {
            layout,
            wrap,
            bytes,
        })
    }

    pub fn to_owned(&self) -> Texels<'static> {
        let bytes = self.bytes.to_vec().into();
        Texels {
            layout: self.layout,
            wrap: self.wrap,
            bytes,
        }
    }

    /// The square of `side` texels from `origin` on, row by row. It may reach beyond the map.
    pub fn square(&self, origin: IVec2, side: i32) -> Vec<f32> {
        let Layout {
            size,
            encoding,
            stride,
            red,
        } = self.layout;
        let column = |x| self.wrap[0].apply(origin.x + x, size.x) as usize * stride + red;
        let columns: Vec<usize> = (0..side).map(column).collect();
        let mut values = Vec::with_capacity((side * side) as usize);
        for y in origin.y..origin.y + side {
            let row = &self.bytes[self.layout.bytes(0..size.x, self.wrap[1].apply(y, size.y))];
            for &column in &columns {
                values.push(encoding.read(&row[column..]));
            }
        }
        values
    }

    /// Hashes the bytes in a square, as far as it lies inside the map.
    pub fn hash(&self, origin: IVec2, side: i32) -> u64 {
        let end = (origin + side).min(self.layout.size);
        let mut hasher = FixedHasher.build_hasher();
        for y in origin.y..end.y {
            hasher.write(&self.bytes[self.layout.bytes(origin.x..end.x, y)]);
        }
        hasher.finish()
    }
}
