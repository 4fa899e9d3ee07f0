//! The storage of a field. `seeds.wgsl` describes it.

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
    },
};

use super::{Access, Input};
use crate::common::fullscreen::screen_texture;

pub(super) const LATTICE_STEP: u32 = 4;
const TILE: u32 = 8;

pub(super) enum Storage {
    /// `scratch` holds the list of candidates, and then the lattice.
    Buffers {
        bits: Buffer,
        records: Buffer,
        scratch: Buffer,
    },
    Plain {
        bits: TextureView,
        records: TextureView,
    },
}

impl Storage {
    /// Keeps what still fits a view of this size.
    pub fn plain(kept: Option<Self>, size: UVec2, device: &RenderDevice) -> Self {
        let texture = |size, format| {
            let descriptor =
                screen_texture("line_seeds", size, format, TextureUsages::RENDER_ATTACHMENT);
            device.create_texture(&descriptor).create_view(&default())
        };
        let fits = |kept: &Self| matches!(kept, Self::Plain { records, .. } if uvec2(records.texture().width(), records.texture().height()) == size);
        kept.filter(fits).unwrap_or_else(|| Self::Plain {
            bits: texture(size.with_x(size.x.div_ceil(32)), TextureFormat::R32Uint),
            records: texture(size, TextureFormat::Rgba32Uint),
        })
    }

    /// Keeps what still fits an `area` of a view. `None` if that is too large for the device.
    pub fn buffers(
        kept: Option<Self>,
        (view_size, area): (UVec2, UVec2),
        record_words: u64,
        device: &RenderDevice,
    ) -> Option<Self> {
        let cells = |size: UVec2, side: u32| (size / side + 2).as_u64vec2().element_product();
        let bit_words =
            2 * u64::from(view_size.x.div_ceil(32) * view_size.y) + 3 * cells(view_size, TILE);
        let bytes = |size: UVec2| {
            let pixels = size.as_u64vec2().element_product();
            [
                bit_words,
                record_words * pixels,
                (pixels + 1).max(8 * cells(size, LATTICE_STEP)),
            ]
            .map(|words| 4 * words)
        };
        let (needed, most) = (bytes(area), bytes(view_size));
        let limit = device.limits().max_storage_buffer_binding_size;
        if needed[1] > limit {
            warn_once!(
                "A view of {view_size} pixels is too large for this device to draw lines in"
            );
            return None;
        }
        let kept = match kept {
            Some(Self::Buffers {
                bits,
                records,
                scratch,
            }) => [bits, records, scratch].map(Some),
            _ => default(),
        };
        // The slack spares a growing or shrinking area a new buffer in each frame.
        let [bits, records, scratch] = [0, 1, 2].map(|index| {
            let fits = |kept: &Buffer| (needed[index]..8 * needed[index]).contains(&kept.size());
            kept[index].clone().filter(fits).unwrap_or_else(|| {
                device.create_buffer(&BufferDescriptor {
                    label: Some("line_seeds"),
                    size: needed[index]
                        .next_power_of_two()
                        .min(most[index])
                        .min(limit),
                    usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
                    mapped_at_creation: false,
                })
            })
        });
        Some(Self::Buffers {
            bits,
            records,
            scratch,
        })
    }

    /// Returns the three bindings after the uniform. A texture that is being drawn to has the other in its place.
    pub fn inputs<'a>(&'a self, access: Access, nearest: &'a Sampler) -> [Input<'a>; 3] {
        match self {
            Self::Buffers {
                bits,
                records,
                scratch,
            } => [
                (bits, access.is_seeding()),
                (records, access == Access::Seed),
                (scratch, access.is_seeding()),
            ]
            .map(|(buffer, is_written)| {
                let kind = if is_written {
                    storage_buffer_sized
                } else {
                    storage_buffer_read_only_sized
                };
                (kind(false, None), buffer.as_entire_binding())
            }),
            Self::Plain { bits, records } => {
                let [first, second] = match access {
                    Access::Seed => [bits; 2],
                    Access::Index => [records; 2],
                    _ => [bits, records],
                }
                .map(|view| (texture_2d(TextureSampleType::Uint), view.into_binding()));
                let kind = sampler(SamplerBindingType::NonFiltering);
                [first, second, (kind, nearest.into_binding())]
            }
        }
    }
}
