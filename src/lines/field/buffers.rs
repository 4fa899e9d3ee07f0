//! The storage of a field. `seeds.wgsl` describes it.

use bevy::{
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice},
};

pub(super) const LATTICE_STEP: u32 = 4;
const TILE: u32 = 8;

pub(super) struct Buffers {
    view_size: UVec2,
    pub bits: Buffer,
    pub records: Buffer,
    pub lattice: Buffer,
}

impl Buffers {
    /// Keeps what still fits an `area` of a view. `None` if that is too large for the device.
    pub fn fit(
        kept: Option<Self>,
        (view_size, area): (UVec2, UVec2),
        (record_words, has_wide_lines): (u64, bool),
        device: &RenderDevice,
    ) -> Option<Self> {
        let cells = |size: UVec2, side: u32| (size / side + 2).as_u64vec2().element_product();
        let bytes = |size: UVec2| {
            let lattice = 16
                * if has_wide_lines {
                    cells(size, LATTICE_STEP)
                } else {
                    1
                };
            [
                4 * record_words * size.as_u64vec2().element_product(),
                lattice,
            ]
        };
        let (needed, most) = (bytes(area), bytes(view_size));
        let limit = device.limits().max_storage_buffer_binding_size;
        if needed[0] > limit {
            warn_once!(
                "A view of {view_size} pixels is too large for this device to draw lines in"
            );
            return None;
        }
        let buffer = |size| {
            device.create_buffer(&BufferDescriptor {
                label: Some("line_seeds"),
                size,
                usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        };
        // The slack spares a growing or shrinking area a new buffer in each frame.
        let resized = |kept: Option<&Buffer>, index: usize| {
            let fits = |kept: &&Buffer| (needed[index]..8 * needed[index]).contains(&kept.size());
            let size = needed[index]
                .next_power_of_two()
                .min(most[index])
                .min(limit);
            kept.filter(fits).cloned().unwrap_or_else(|| buffer(size))
        };
        let kept = kept.filter(|kept| kept.view_size == view_size);
        let kept = kept.as_ref();
        let rows = u64::from(view_size.x.div_ceil(32) * view_size.y);
        Some(Self {
            view_size,
            bits: kept.map_or_else(
                || buffer(8 * (rows + cells(view_size, TILE))),
                |kept| kept.bits.clone(),
            ),
            records: resized(kept.map(|kept| &kept.records), 0),
            lattice: resized(kept.map(|kept| &kept.lattice), 1),
        })
    }
}
