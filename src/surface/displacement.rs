//! Shades displaced meshes with normals from their height maps, so that the light does not follow the triangles.

use bevy::prelude::*;

use crate::{
    common::{
        heights::{HeightMaps, Tiling},
        relief::{ReliefMap, ReliefShading},
        usage::{self, AddEffectSystems, is_in_use},
    },
    shading::{
        extension::{Relief, SurfaceExtension},
        merge::{MergeSystems, Outdated},
    },
};

pub(super) fn plugin(app: &mut App) {
    let notice = |mut outdated: ResMut<Outdated>,
                  changed: Query<Entity, Changed<ReliefShading>>,
                  mut removed: RemovedComponents<ReliefShading>| {
        outdated.extend(changed.iter().chain(removed.read()));
    };
    app.add_plugins(usage::wakes::<ReliefShading>)
        .add_effect_systems(PostUpdate, move || {
            (
                notice.in_set(MergeSystems::Notice),
                apply.in_set(MergeSystems::Complete),
            )
                .run_if(is_in_use::<ReliefShading>)
        });
}

fn apply(
    mut outdated: ResMut<Outdated>,
    mut maps: ResMut<HeightMaps>,
    mut images: ResMut<Assets<Image>>,
    reliefs: Query<&ReliefShading>,
) {
    for (mesh, surface) in outdated.drafts() {
        if let Ok(shading) = reliefs.get(mesh) {
            add_relief(surface, shading, |map, tiling| {
                maps.slopes(map.image, tiling, &mut images)
            });
        }
    }
}

fn add_relief(
    surface: &mut SurfaceExtension,
    shading: &ReliefShading,
    mut slopes: impl FnMut(&ReliefMap, Tiling) -> Option<Handle<Image>>,
) {
    let ReliefShading { map, detail, plane } = shading;
    surface.relief_slopes = slopes(map, Tiling::AsSampler);
    if surface.relief_slopes.is_none() {
        return;
    }
    surface.defs.add(if plane.is_some() {
        "RELIEF_ON_PLANE"
    } else {
        "RELIEF_ON_CURVES"
    });
    surface.settings.relief = Relief {
        plane: plane.unwrap_or_default(),
        map_from_uv: map.uv_transform.into(),
        wrap: uvec2(map.wrap[0] as u32, map.wrap[1] as u32),
        height: map.height,
    };
    // WebGPU has no texture to spare, so the detail takes that of `Bump`, unless the mesh has one.
    if let Some(detail) = detail.as_ref().filter(|_| surface.slopes.is_none()) {
        surface.slopes = slopes(detail, Tiling::Always);
        if surface.slopes.is_some() {
            surface.defs.add("RELIEF_DETAIL");
            surface.settings.bump_from_uv = detail.uv_transform.into();
            surface.settings.bump_height = detail.height;
        }
    }
}
