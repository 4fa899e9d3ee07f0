//! Shades displaced meshes with normals from their height maps, so that the light does not follow the triangles.

use bevy::{prelude::*, render::renderer::RenderDevice};

use crate::{
    bevy_internals::extended_material::has_spare_texture,
    common::{
        heights::HeightMaps,
        relief::{ReliefMap, ReliefShading},
        usage::{self, is_in_use},
    },
    shading::{
        extension::{GpuRelief, SurfaceExtension},
        merge::{MergeSystems, Outdated},
    },
};

pub(super) fn plugin(app: &mut App) {
    let notice = |mut outdated: ResMut<Outdated>,
                  changed: Query<Entity, Changed<ReliefShading>>,
                  mut removed: RemovedComponents<ReliefShading>| {
        outdated.extend(changed.iter().chain(removed.read()));
    };
    app.add_plugins(usage::wakes::<ReliefShading>).add_systems(
        PostUpdate,
        (
            notice.in_set(MergeSystems::Notice),
            apply.in_set(MergeSystems::Complete),
        )
            .run_if(is_in_use::<ReliefShading>),
    );
}

fn apply(
    mut outdated: ResMut<Outdated>,
    mut maps: ResMut<HeightMaps>,
    mut images: ResMut<Assets<Image>>,
    reliefs: Query<&ReliefShading>,
    device: Res<RenderDevice>,
) {
    for (mesh, surface) in outdated.drafts() {
        if let Ok(shading) = reliefs.get(mesh) {
            add_relief(surface, shading, &device, |map| {
                maps.slopes(map.source.image, map.source.tiling, &mut images)
            });
        }
    }
}

fn add_relief(
    surface: &mut SurfaceExtension,
    shading: &ReliefShading,
    device: &RenderDevice,
    mut slopes: impl FnMut(&ReliefMap) -> Option<Handle<Image>>,
) {
    let ReliefShading {
        map,
        detail,
        mask,
        plane,
    } = shading;
    surface.relief_slopes = slopes(map);
    if surface.relief_slopes.is_none() {
        return;
    }
    surface.defs.add(if plane.is_some() {
        "RELIEF_ON_PLANE"
    } else {
        "RELIEF_ON_CURVES"
    });
    let of_both = |is_on: fn(&ReliefMap) -> bool| {
        vec2(is_on(map).into(), detail.as_ref().is_some_and(is_on).into())
    };
    let mut relief = GpuRelief {
        plane: plane.unwrap_or_default(),
        map_from_uv: map.uv_transform.into(),
        wrap: map.source.wrap.map(|wrap| wrap as u32).into(),
        heights: vec2(map.height, 0.0),
        triplanar: of_both(|map| map.is_triplanar),
        masked: of_both(|map| map.is_masked),
        ..default()
    };
    if relief.triplanar != Vec2::ZERO {
        surface.defs.add("RELIEF_TRIPLANAR");
    }
    // The mask comes first, as stones on a road look worse than no stones.
    if let Some((mask, is_in_spare)) =
        (mask.as_ref()).and_then(|mask| Some((mask, bind(surface, slopes(mask)?, device)?)))
    {
        surface.defs.add("RELIEF_MASK");
        (relief.mask_from_uv, relief.is_mask_in_spare) =
            (mask.uv_transform.into(), is_in_spare.into());
    }
    if let Some((detail, is_in_spare)) =
        (detail.as_ref()).and_then(|detail| Some((detail, bind(surface, slopes(detail)?, device)?)))
    {
        surface.defs.add("RELIEF_DETAIL");
        (relief.detail_from_uv, relief.heights.y) = (detail.uv_transform.into(), detail.height);
        relief.is_detail_in_spare = is_in_spare.into();
    }
    surface.settings.relief = relief;
}

/// Gives an image the texture of `Bump` if that is free, as not every device has a spare one. Returns whether it got the spare one.
fn bind(
    surface: &mut SurfaceExtension,
    image: Handle<Image>,
    device: &RenderDevice,
) -> Option<bool> {
    if surface.slopes.is_none() {
        surface.slopes = Some(image);
        Some(false)
    } else if surface.spare_slopes.is_none() && has_spare_texture(device) {
        surface.spare_slopes = Some(image);
        surface.defs.add("SPARE_SLOPES");
        Some(true)
    } else {
        warn_once!(
            "This device has too few textures to shade all of a Bump, a DisplacementMask and a DetailDisplacement; the last is left out"
        );
        None
    }
}
