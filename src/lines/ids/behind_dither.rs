//! Finds the meshes that show through a dithered one, whose dots spoil the scene's depth for their ink.

use bevy::{
    prelude::*,
    render::{
        Extract,
        sync_world::{MainEntity, MainEntityHashSet},
    },
};

use super::requests::{FULL_OPACITY, Requests};
use crate::{
    common::tiles::{TileMasks, tiles_of_ndc},
    lines::boxes::{MeshBounds, MeshBoundsItem},
};

/// Every view counts as having this many pixels, which is 64 by 64 tiles.
const VIEW_SIZE: UVec2 = UVec2::splat(1024);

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
        let mut behind_dither = MainEntityHashSet::default();
        if let (Some(_), Ok((camera, transform))) = (fading.peek(), cameras.get(entity)) {
            let clip_from_world = camera.clip_from_view() * transform.affine().inverse();
            let tiles = |bounds: MeshBoundsItem| {
                tiles_of_ndc(bounds.on_screen(&clip_from_world)?, VIEW_SIZE)
            };
            let dithered =
                Vec::from_iter(meshes.iter_many(fading).map(|(_, bounds)| tiles(bounds)));
            let mut masks = TileMasks::default();
            let grid = masks.add(VIEW_SIZE, dithered.into_iter());
            behind_dither = (meshes.iter())
                .filter_map(|(mesh, bounds)| Some((mesh, tiles(bounds)?)))
                .filter(|&(_, area)| masks.any_in(grid, area))
                .map(|(mesh, _)| MainEntity::from(mesh))
                .collect();
        }
        if let Some(changed) = &mut requests.changed {
            changed.extend(behind_dither.symmetric_difference(&requests.behind_dither));
        }
        requests.behind_dither = behind_dither;
    }
}
