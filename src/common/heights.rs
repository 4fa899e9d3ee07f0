//! Reads heights from an `Image`, as its author stored them.

use bevy::{
    image::{ImageAddressMode, ImageSampler},
    prelude::*,
    render::render_resource::TextureFormat,
};

const MAX_SIDE: u32 = 8192;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum MapError {
    #[error("its height map has no data on the CPU; give it `RenderAssetUsages::MAIN_WORLD` too")]
    NotOnCpu,
    #[error("its height map is {0:?}; use an uncompressed 8-bit, 16-bit or float image")]
    Format(TextureFormat),
    #[error("its height map is empty, or larger than 8192 texels a side or this device's buffers")]
    Size,
}

/// What lies beyond the edge of a map. The numbers are those of `height.wgsl`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrap {
    Clamp = 0,
    Repeat = 1,
    Mirror = 2,
}

impl Wrap {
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
}

/// The first channel of an image's largest mip level.
pub(crate) struct Texels<'a> {
    pub size: IVec2,
    pub wrap: [Wrap; 2],
    bytes: &'a [u8],
    stride: usize,
    decode: fn(&[u8]) -> f32,
}

impl<'a> Texels<'a> {
    pub fn new(image: &'a Image) -> Result<Self, MapError> {
        use TextureFormat::*;
        let format = image.texture_descriptor.format;
        // Bevy tags 8-bit PNGs as sRGB and 16-bit grey ones as integers; neither changes the values.
        let decode: fn(&[u8]) -> f32 = match format {
            R8Unorm | R8Uint | Rg8Unorm | Rg8Uint | Rgba8Unorm | Rgba8UnormSrgb | Rgba8Uint => {
                |bytes| f32::from(bytes[0]) / 255.0
            }
            Bgra8Unorm | Bgra8UnormSrgb => |bytes| f32::from(bytes[2]) / 255.0,
            R16Unorm | R16Uint | Rg16Unorm | Rg16Uint | Rgba16Unorm | Rgba16Uint => {
                |bytes| f32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) / 65535.0
            }
            R16Float | Rg16Float | Rgba16Float => {
                |bytes| half::f16::from_ne_bytes([bytes[0], bytes[1]]).to_f32()
            }
            R32Float | Rg32Float | Rgba32Float => |bytes| bytemuck::pod_read_unaligned(&bytes[..4]),
            _ => return Err(MapError::Format(format)),
        };
        let size = image.size();
        if size.min_element() == 0 || size.max_element() > MAX_SIDE {
            return Err(MapError::Size);
        }
        let stride = format
            .block_copy_size(None)
            .ok_or(MapError::Format(format))? as usize;
        let length = size.element_product() as usize * stride;
        let bytes = image
            .data
            .as_ref()
            .and_then(|data| data.get(..length))
            .ok_or(MapError::NotOnCpu)?;

        let modes = match &image.sampler {
            ImageSampler::Descriptor(sampler) => [sampler.address_mode_u, sampler.address_mode_v],
            ImageSampler::Default => [ImageAddressMode::ClampToEdge; 2],
        };
        let wrap = modes.map(|mode| match mode {
            ImageAddressMode::Repeat => Wrap::Repeat,
            ImageAddressMode::MirrorRepeat => Wrap::Mirror,
            _ => Wrap::Clamp,
        });
        Ok(Self {
            size: size.as_ivec2(),
            wrap,
            bytes,
            stride,
            decode,
        })
    }

    /// By row and then column. Voids stored as NaN or as a huge number read as zero.
    pub fn at(&self, index: usize) -> f32 {
        let value = (self.decode)(&self.bytes[index * self.stride..]);
        if value.abs() < 1e9 { value } else { 0.0 }
    }

    pub fn sample(&self, uv: Vec2) -> f32 {
        catmull_rom(self.size, self.wrap, uv, |index| self.at(index))
    }
}

/// The smooth surface through the texel centres; the twin of `height_at` in `height.wgsl`.
///
/// A bilinear surface has a crease along every texel, which shows up close and needs many more
/// triangles for the same error.
pub(crate) fn catmull_rom(
    size: IVec2,
    wrap: [Wrap; 2],
    uv: Vec2,
    texel: impl Fn(usize) -> f32,
) -> f32 {
    let position = (uv * size.as_vec2() - 0.5).clamp(Vec2::splat(-1e9), Vec2::splat(1e9));
    let (first, t) = (position.floor().as_ivec2() - 1, position - position.floor());
    let spline = |[a, b, c, d]: [f32; 4], t: f32| {
        b + 0.5
            * t
            * (c - a + t * (2.0 * (a - b) + 3.0 * (c - b) + (c - d) + t * (3.0 * (b - c) + d - a)))
    };
    let columns = [0, 1, 2, 3].map(|step| wrap[0].apply(first.x + step, size.x));
    let rows = [0, 1, 2, 3].map(|step| {
        let row = wrap[1].apply(first.y + step, size.y) * size.x;
        spline(columns.map(|column| texel((row + column) as usize)), t.x)
    });
    spline(rows, t.y)
}
