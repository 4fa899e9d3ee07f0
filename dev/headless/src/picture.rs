//! Reading textures back from the GPU.

use std::path::Path;

use bevy::{
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};

use crate::Headless;

/// Linear RGBA pixels, row by row from the top.
#[derive(Clone, PartialEq)]
pub struct Picture {
    pub size: UVec2,
    pub pixels: Vec<Vec4>,
}

impl Picture {
    pub fn at(&self, x: u32, y: u32) -> Vec4 {
        self.pixels[(y * self.size.x + x) as usize]
    }

    /// Every pixel with its position.
    pub fn iter(&self) -> impl Iterator<Item = (UVec2, Vec4)> + '_ {
        let position = |index: u32| uvec2(index % self.size.x, index / self.size.x);
        (0..).map(position).zip(self.pixels.iter().copied())
    }

    /// From a texture's copy in a buffer, whose rows are padded.
    pub(crate) fn decode(size: UVec2, format: TextureFormat, bytes: &[u8]) -> Self {
        let pixel_bytes = format.block_copy_size(None).unwrap() as usize;
        let row_bytes = size.x as usize * pixel_bytes;
        let pixels = (bytes.chunks(RenderDevice::align_copy_bytes_per_row(row_bytes)))
            .flat_map(|row| row[..row_bytes].chunks(pixel_bytes))
            .map(|bytes| decode_pixel(format, bytes))
            .collect();
        Self { size, pixels }
    }

    /// How many pixels differ by more than `tolerance` in a colour channel.
    pub fn differing(&self, other: &Self, tolerance: f32) -> usize {
        assert_eq!(self.size, other.size);
        (self.pixels.iter().zip(&other.pixels))
            .filter(|(a, b)| !a.xyz().abs_diff_eq(b.xyz(), tolerance))
            .count()
    }

    /// Writes an opaque sRGB PNG.
    pub fn save(&self, path: impl AsRef<Path>) -> image::ImageResult<()> {
        let encode =
            |pixel: &Vec4| Srgba::from(LinearRgba::from_vec4(*pixel)).to_u8_array_no_alpha();
        let bytes: Vec<u8> = self.pixels.iter().flat_map(encode).collect();
        let (color, format) = (image::ColorType::Rgb8, image::ImageFormat::Png);
        image::save_buffer_with_format(path, &bytes, self.size.x, self.size.y, color, format)
    }
}

impl Headless {
    /// What the last frame left in an image made by [`Self::target`].
    pub fn read(&self, target: &Handle<Image>) -> Picture {
        let images = self.render_world().resource::<RenderAssets<GpuImage>>();
        self.copy_to_cpu(&images.get(target).expect("a frame has run").texture)
    }

    /// The same for one of the renderer's own 2D textures, which need not allow copies.
    pub fn read_texture(&self, view: &TextureView) -> Picture {
        let device = self.world().resource::<RenderDevice>();
        let format = TextureFormat::Rgba16Float;
        let copy = device.create_texture(&TextureDescriptor {
            label: Some("picture"),
            size: view.texture().size(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let mut encoder = device.create_command_encoder(&default());
        let blitter = wgpu::util::TextureBlitter::new(device.wgpu_device(), format);
        blitter.copy(
            device.wgpu_device(),
            &mut encoder,
            view,
            &copy.create_view(&default()),
        );
        self.world()
            .resource::<RenderQueue>()
            .submit([encoder.finish()]);
        self.copy_to_cpu(&copy)
    }

    fn copy_to_cpu(&self, texture: &Texture) -> Picture {
        let pixel_bytes = texture.format().block_copy_size(None).unwrap() as usize;
        let row_bytes = texture.width() as usize * pixel_bytes;
        let stride = RenderDevice::align_copy_bytes_per_row(row_bytes);

        let device = self.world().resource::<RenderDevice>();
        let buffer = device.create_buffer(&BufferDescriptor {
            label: Some("picture"),
            size: stride as u64 * u64::from(texture.height()),
            usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&default());
        let layout = TexelCopyBufferLayout {
            bytes_per_row: Some(stride as u32),
            ..default()
        };
        let destination = TexelCopyBufferInfo {
            buffer: &buffer,
            layout,
        };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        self.world()
            .resource::<RenderQueue>()
            .submit([encoder.finish()]);
        buffer.map_async(MapMode::Read, .., Result::unwrap);
        self.wait_for_gpu();

        let size = uvec2(texture.width(), texture.height());
        Picture::decode(size, texture.format(), &buffer.get_mapped_range(..))
    }
}

fn decode_pixel(format: TextureFormat, bytes: &[u8]) -> Vec4 {
    match format {
        TextureFormat::Rgba8UnormSrgb => {
            LinearRgba::from(Srgba::from_u8_array(bytes.try_into().unwrap())).to_vec4()
        }
        TextureFormat::Rgba16Float => {
            let bits: [u16; 4] = bytemuck::pod_read_unaligned(bytes);
            bits.map(|bits| half::f16::from_bits(bits).to_f32()).into()
        }
        _ => panic!("{format:?} cannot be read; use Rgba8UnormSrgb or Rgba16Float"),
    }
}
