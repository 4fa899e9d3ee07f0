//! Lets Bevy's picking hit tessellated meshes where they are drawn.

use std::any::TypeId;

use bevy::{
    camera::{primitives::Aabb, visibility::VisibleEntities},
    prelude::*,
};
use bevy_picking::{
    Pickable, PickingSystems,
    backend::{HitData, PointerHits, ray::RayMap},
};

use super::{Ground, PatchShader, planning::Planned, surface::LocalRay};

type IsGenerated = (With<Planned>, Without<PatchShader>);

pub(super) fn plugin(app: &mut App) {
    let is_needed = resource_exists::<RayMap>.and_then(any_match_filter::<IsGenerated>);
    app.add_systems(
        PreUpdate,
        (drop_hits_on_sources, add_hits)
            .chain()
            .run_if(is_needed)
            .after(PickingSystems::Backend)
            .before(PickingSystems::Hover),
    );
}

/// Bevy's own backend for meshes sees the flat source.
fn drop_hits_on_sources(mut hits: MessageMutator<PointerHits>, generated: Query<(), IsGenerated>) {
    for hits in hits.read() {
        (hits.picks).retain(|(entity, hit)| {
            !generated.contains(*entity) || hit.extra_as::<super::GroundHit>().is_some()
        });
    }
}

fn add_hits(
    mut hits: MessageWriter<PointerHits>,
    rays: Res<RayMap>,
    ground: Ground,
    cameras: Query<(&Camera, &VisibleEntities)>,
    generated: Query<(Entity, &GlobalTransform, &Aabb, Option<&Pickable>), IsGenerated>,
) {
    for (id, &ray) in rays.iter() {
        let Ok((camera, visible)) = cameras.get(id.camera) else {
            continue;
        };
        let candidates = generated.iter_many(visible.iter(TypeId::of::<Mesh3d>()));
        let pick = |(entity, transform, bounds, pickable): (
            Entity,
            &GlobalTransform,
            &Aabb,
            Option<&Pickable>,
        )| {
            LocalRay::new(ray, &transform.affine().inverse()).entry(
                bounds.min(),
                bounds.max(),
                f32::MAX,
            )?;
            let is_ignored = pickable
                .is_some_and(|pickable| !pickable.is_hoverable && !pickable.should_block_lower);
            let hit = (!is_ignored).then(|| ground.cast_at_mesh(entity, ray, f32::MAX))??;
            Some((
                entity,
                HitData::new_with_extra(
                    id.camera,
                    hit.distance,
                    Some(hit.point),
                    Some(*hit.normal),
                    hit,
                ),
            ))
        };
        let picks: Vec<_> = candidates.filter_map(pick).collect();
        if !picks.is_empty() {
            hits.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
}
