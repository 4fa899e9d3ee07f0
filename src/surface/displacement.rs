//! Shades displaced meshes with normals from their height maps, so that the light does not follow the triangles.

use bevy::{prelude::*, render::renderer::RenderDevice};

use crate::{
    bevy_internals::extended_material::has_spare_texture,
    common::{
        heights::{HeightMaps, Tiling},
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
            add_relief(surface, shading, &device, |map, tiling| {
                maps.slopes(map.source.image, tiling, &mut images)
            });
        }
    }
}

fn add_relief(
    surface: &mut SurfaceExtension,
    shading: &ReliefShading,
    device: &RenderDevice,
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
    surface.settings.relief = GpuRelief {
        plane: plane.unwrap_or_default(),
        map_from_uv: map.uv_transform.into(),
        wrap: map.source.wrap.map(|wrap| wrap as u32).into(),
        height: map.height,
        ..default()
    };
    let Some((detail, Some(image))) =
        (detail.as_ref()).map(|map| (map, slopes(map, Tiling::Always)))
    else {
        return;
    };
    // It takes the texture of `Bump` unless the mesh has one, as not every device has another.
    if surface.slopes.is_none() {
        surface.slopes = Some(image);
    } else if has_spare_texture(device) {
        surface.detail_slopes = Some(image);
        surface.defs.add("DETAIL_BESIDE_BUMP");
    } else {
        warn_once!("This device has too few textures to shade a DetailDisplacement beside a Bump");
        return;
    }
    surface.defs.add("RELIEF_DETAIL");
    surface.settings.relief.detail_from_uv = detail.uv_transform.into();
    surface.settings.relief.detail_height = detail.height;
}
