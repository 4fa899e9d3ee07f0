//! Keeps cameras that draw over one another working when an effect has turned one of them to HDR.

use bevy::{
    camera::{CameraOutputMode, Hdr, MsaaWriteback},
    platform::collections::HashSet,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        render_resource::BlendState,
        sync_world::{MainEntity, MainEntityHashSet},
    },
};

use super::{camera::Lent, usage::AddEffectSystems};

#[derive(Resource, Default, Deref, DerefMut)]
struct CamerasWithLentHdr(MainEntityHashSet);

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<CamerasWithLentHdr>()
        .add_effect_systems(ExtractSchedule, extract_lent_hdr)
        .add_effect_systems(
            Render,
            layer_overlays
                .run_if(|lent: Res<CamerasWithLentHdr>| !lent.is_empty())
                .in_set(RenderSystems::CreateViews),
        );
}

fn extract_lent_hdr(
    mut extracted: ResMut<CamerasWithLentHdr>,
    cameras: Extract<Query<Entity, With<Lent<Hdr>>>>,
) {
    extracted.clear();
    extracted.extend(cameras.iter().map(MainEntity::from));
}

/// An overlay camera draws on top of what earlier cameras left in their shared texture. HDR cameras
/// have a texture of their own, so once we have turned one to HDR each overlay on its target must
/// start from transparent and be blended on.
fn layer_overlays(
    lent: Res<CamerasWithLentHdr>,
    mut cameras: Query<(&MainEntity, &mut ExtractedCamera)>,
) {
    let affected: HashSet<_> = (cameras.iter())
        .filter(|(entity, _)| lent.contains(*entity))
        .map(|(_, camera)| camera.target.clone())
        .collect();
    let mut in_order: Vec<_> = cameras.iter_mut().map(|(_, camera)| camera).collect();
    in_order.sort_by_key(|camera| camera.order);

    let mut drawn_to = HashSet::new();
    for mut camera in in_order {
        let is_overlay = !drawn_to.insert(camera.target.clone())
            && matches!(camera.clear_color, ClearColorConfig::None);
        if !(is_overlay && affected.contains(&camera.target)) {
            continue;
        }
        camera.clear_color = ClearColorConfig::Custom(Color::NONE);
        camera.msaa_writeback = MsaaWriteback::Off;
        if let CameraOutputMode::Write { blend_state, .. } = &mut camera.output_mode {
            blend_state.get_or_insert(BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        }
    }
}
