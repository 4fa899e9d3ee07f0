//! Finds the meshes that a `VisibilityRange` dithers, and how much of each is left.

use std::ops::Range;

use bevy::{
    camera::visibility::VisibilityRange,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract,
        sync_world::{MainEntity, MainEntityHashMap},
    },
};

use super::requests::{FULL_OPACITY, Requests};

/// Bevy's dither has this many.
const STEPS: f32 = 16.0;

pub(super) fn extract(
    mut requests: ResMut<Requests>,
    cameras: Extract<Query<&GlobalTransform, With<Camera>>>,
    meshes: Extract<
        Query<(Entity, &VisibilityRange, &GlobalTransform, &ViewVisibility), With<Mesh3d>>,
    >,
) {
    for entity in Vec::from_iter(requests.cameras.keys().copied()) {
        let eye = (cameras.get(entity)).map_or(Vec3::ZERO, GlobalTransform::translation);
        let mut fading = Vec::new();
        // Levels of detail that take over from each other have one place and one margin.
        let mut directions = HashMap::<[u32; 5], [bool; 2]>::new();
        let inks_everything = requests.cameras[&entity].lines.inks_everything;
        let all = inks_everything.then(|| meshes.iter());
        let labelled = (!inks_everything)
            .then(|| meshes.iter_many(requests.meshes.keys().map(MainEntity::id)));
        let drawn = all
            .into_iter()
            .flatten()
            .chain(labelled.into_iter().flatten());
        for (mesh, range, transform, _) in drawn.filter(|(.., visibility)| visibility.get()) {
            let (mesh, place) = (MainEntity::from(mesh), transform.translation());
            if let Some((margin, is_leaving, opacity)) = fade(range, eye.distance(place)) {
                let key = [place.x, place.y, place.z, margin.start, margin.end].map(f32::to_bits);
                directions.entry(key).or_default()[usize::from(is_leaving)] = true;
                fading.push((mesh, key, opacity));
            }
        }
        let fades: MainEntityHashMap<u8> = (fading.into_iter())
            .map(|(mesh, key, opacity)| match directions[&key] {
                [true, true] => (mesh, FULL_OPACITY),
                _ => (mesh, (opacity * f32::from(FULL_OPACITY)) as u8),
            })
            .collect();

        let camera = requests.cameras.entry(entity).or_default();
        if let Some(changed) = &mut camera.changed {
            let meshes = fades.keys().chain(camera.fades.keys());
            changed.extend(meshes.filter(|&mesh| fades.get(mesh) != camera.fades.get(mesh)));
        }
        camera.fades = fades;
    }
}

/// The margin that `distance` is in, whether that is the far one, and the share that is drawn.
fn fade(range: &VisibilityRange, distance: f32) -> Option<(&Range<f32>, bool, f32)> {
    let is_leaving = distance >= range.end_margin.start;
    let margin = match is_leaving {
        true => &range.end_margin,
        false => &range.start_margin,
    };
    let along = (STEPS * f32::inverse_lerp(margin.start, margin.end, distance)).round() / STEPS;
    let opacity = if is_leaving { 1.0 - along } else { along };
    (margin.contains(&distance)).then_some((margin, is_leaving, opacity))
}
