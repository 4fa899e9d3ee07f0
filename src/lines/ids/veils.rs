//! Finds the meshes that show through a dithered one, whose dots spoil the scene's depth for their ink.

use bevy::{
    prelude::*,
    render::{
        Extract,
        sync_world::{MainEntity, MainEntityHashSet},
    },
};

use super::requests::{FULL_OPACITY, Requests};
use crate::lines::area::MeshBounds;

/// The view is divided into this many rows and columns.
const CELLS: usize = 64;

/// A bit for each cell that a dithered mesh may cover.
struct Veil([u64; CELLS]);

impl Veil {
    /// The rows and the bits of the columns under a rectangle in normalised device coordinates.
    fn cells(area: Rect) -> (std::ops::RangeInclusive<usize>, u64) {
        let [first, last] = [area.min, area.max].map(|ndc| {
            ((0.5 * ndc + 0.5) * CELLS as f32)
                .as_uvec2()
                .min(UVec2::splat(CELLS as u32 - 1))
        });
        let columns = (u64::MAX << first.x) & (u64::MAX >> (u64::BITS - 1 - last.x));
        (first.y as usize..=last.y as usize, columns)
    }

    fn add(&mut self, area: Rect) {
        let (rows, columns) = Self::cells(area);
        self.0[rows].iter_mut().for_each(|row| *row |= columns);
    }

    fn overlaps(&self, area: Rect) -> bool {
        let (rows, columns) = Self::cells(area);
        self.0[rows].iter().any(|row| row & columns != 0)
    }
}

pub(super) fn extract(
    requests: ResMut<Requests>,
    cameras: Extract<Query<(&Camera, &GlobalTransform)>>,
    meshes: Extract<Query<(Entity, MeshBounds), With<Mesh3d>>>,
) {
    for (&entity, requests) in &mut requests.into_inner().cameras {
        // Nothing shows through levels of detail that take over from each other.
        let mut fading = (requests.fades.iter())
            .filter(|&(_, &opacity)| opacity < FULL_OPACITY && requests.lines.has_ink)
            .map(|(mesh, _)| mesh.id())
            .peekable();
        let mut veiled = MainEntityHashSet::default();
        if let (Some(_), Ok((camera, transform))) = (fading.peek(), cameras.get(entity)) {
            let clip_from_world = camera.clip_from_view() * transform.affine().inverse();
            let mut veil = Veil([0; CELLS]);
            for (_, bounds) in meshes.iter_many(fading) {
                bounds
                    .on_screen(&clip_from_world)
                    .inspect(|&area| veil.add(area));
            }
            let is_veiled = |area| veil.overlaps(area);
            veiled = (meshes.iter())
                .filter(|(_, bounds)| bounds.on_screen(&clip_from_world).is_some_and(is_veiled))
                .map(|(mesh, _)| MainEntity::from(mesh))
                .collect();
        }
        if let Some(changed) = &mut requests.changed {
            changed.extend(veiled.symmetric_difference(&requests.veiled));
        }
        requests.veiled = veiled;
    }
}
