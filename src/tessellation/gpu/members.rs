//! Gives the vertices of meshes their height maps, and the settings of the neighbours that own some of them.

use std::sync::{Arc, Weak};

use bevy::{
    math::{Affine2, Affine3A},
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};
use bytemuck::{Pod, Zeroable};

use crate::{
    common::{
        fullscreen::screen_texture,
        heights::{HeightSource, write_texels},
    },
    tessellation::{
        plan::{MeshInstance, Plan, Tile},
        surface::{Layer, MOST_LAYERS, rim_width},
    },
};

/// The maps of a mesh's layers, by the addresses of their sources. One dispatch binds one such set.
pub(super) type MapSet = [Option<usize>; MOST_LAYERS];

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct GpuLayer {
    texel_from_uv: [f32; 6],
    wrap: [u32; 2],
    /// The metres between the map's values 0 and 1.
    height: f32,
    mid_level: f32,
    /// A bit each for being live, triplanar, masked and a mask.
    flags: u32,
    padding: u32,
}

/// A member of a control mesh, as `heights.wgsl` reads it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GpuMember {
    /// The rows of the transform from the control mesh's space into its own.
    to_member: [[f32; 4]; 3],
    layers: [GpuLayer; MOST_LAYERS],
    layer_count: u32,
    /// What its bulges are multiplied by.
    strength: f32,
    /// Whether this dispatch writes the vertices that it owns, as it has bound its maps.
    is_bound: u32,
    rim_width: f32,
}

/// The decoded heights of the maps in use, by the addresses of their sources.
#[derive(Default)]
pub(super) struct MapTextures(HashMap<usize, MapTexture>);

struct MapTexture {
    source: Weak<HeightSource>,
    /// The texture and the revision that it shows. A live map is read from the game's own image.
    decoded: Option<(TextureView, u64)>,
}

pub(super) fn layout() -> BindGroupLayoutDescriptor {
    let map = texture_2d(TextureSampleType::Float { filterable: false });
    let entries = (storage_buffer_read_only_sized(false, None), map, map, map);
    BindGroupLayoutDescriptor::new(
        "tessellation_maps",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, entries),
    )
}

fn maps_of(member: &MeshInstance) -> MapSet {
    [0, 1, 2].map(|layer| Some(Arc::as_ptr(&member.maps.get(layer)?.source) as usize))
}

/// Returns the members that may own vertices of a tile.
fn owners(tile: &Tile) -> impl Iterator<Item = &MeshInstance> {
    let (owners, members) = match &tile.plan {
        Plan::Pieces {
            owners, geometry, ..
        } => (&owners[..], &geometry.members[..]),
        Plan::Stages(..) => (&[][..], &[][..]),
    };
    owners.iter().map(|&owner| &*members[owner])
}

/// Whether its vertices depend on a map that the GPU may write in any frame.
pub(super) fn is_live(tile: &Tile) -> bool {
    owners(tile).any(|owner| owner.maps.iter().any(|layer| layer.source.is_live()))
}

/// Returns the maps of each dispatch that a tile's vertices take. Members with no maps join the first.
pub(super) fn dispatches(tile: &Tile) -> Vec<MapSet> {
    let mut sets = Vec::from_iter(owners(tile).map(maps_of).filter(|pair| pair[0].is_some()));
    sets.sort_unstable();
    sets.dedup();
    if sets.is_empty() {
        vec![[None; MOST_LAYERS]]
    } else {
        sets
    }
}

impl GpuMember {
    pub fn new(member: &MeshInstance, to_member: Affine3A, bound: MapSet, is_first: bool) -> Self {
        let layer = |layer: &Layer| {
            let flags = [
                layer.source.is_live(),
                layer.is_triplanar,
                layer.is_masked,
                layer.is_mask(),
            ];
            GpuLayer {
                texel_from_uv: Affine2::to_cols_array(&layer.texel_from_uv),
                wrap: layer.source.wrap.map(|wrap| wrap as u32),
                height: layer.height,
                mid_level: layer.mid_level,
                flags: (0..)
                    .zip(flags)
                    .map(|(bit, is_set)| u32::from(is_set) << bit)
                    .sum(),
                padding: 0,
            }
        };
        Self {
            to_member: [0, 1, 2].map(|row| Mat4::from(to_member).row(row).to_array()),
            layers: [0, 1, 2].map(|index| member.maps.get(index).map_or_else(default, layer)),
            layer_count: member.maps.len() as u32,
            strength: member.settings.bulge_scale(),
            is_bound: (maps_of(member) == bound || (member.maps.is_empty() && is_first)).into(),
            rim_width: rim_width(&member.maps),
        }
    }
}

impl MapTextures {
    /// Uploads what has changed of the maps that a tile reads.
    pub fn prepare(&mut self, tile: &Tile, device: &RenderDevice, queue: &RenderQueue) {
        for Layer { source, .. } in owners(tile).flat_map(|owner| &owner.maps) {
            // The weak reference keeps another source from getting the same address.
            let entry = self
                .0
                .entry(Arc::as_ptr(source) as usize)
                .or_insert_with(|| MapTexture {
                    source: Arc::downgrade(source),
                    decoded: None,
                });
            let Some(map) = source.current() else {
                continue;
            };
            let write = |view: &TextureView, area: IRect| {
                let values = &map.values[(area.min.y * map.size.x + area.min.x) as usize..];
                let texture = view.texture().clone().into();
                write_texels(
                    queue,
                    &texture,
                    0,
                    area,
                    bytemuck::cast_slice(values),
                    4 * map.size.x as usize,
                );
            };
            let (view, revision) = entry.decoded.get_or_insert_with(|| {
                let descriptor = screen_texture(
                    "heights",
                    map.size.as_uvec2(),
                    TextureFormat::R32Float,
                    TextureUsages::COPY_DST,
                );
                let view = device.create_texture(&descriptor).create_view(&default());
                write(&view, map.whole());
                (view, map.revision)
            });
            (map.edits_since(std::mem::replace(revision, map.revision)))
                .for_each(|edit| write(view, edit.texels));
        }
    }

    pub fn drop_unused(&mut self) {
        self.0
            .retain(|_, texture| texture.source.strong_count() > 0);
    }

    /// `None` for a live map that is not on the GPU yet.
    pub fn view<'a>(
        &'a self,
        address: usize,
        images: &'a RenderAssets<GpuImage>,
    ) -> Option<&'a TextureView> {
        let MapTexture { source, decoded } = self.0.get(&address)?;
        match decoded {
            Some((view, _)) => Some(view),
            None => Some(
                &images
                    .get(
                        source
                            .upgrade()
                            .filter(|source| !source.is_replaced())?
                            .image,
                    )?
                    .texture_view,
            ),
        }
    }
}
