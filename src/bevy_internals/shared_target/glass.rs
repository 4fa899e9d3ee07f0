//! Lets transmissive materials show the shared picture.

use bevy::{
    pbr::{ScreenSpaceTransmission, Transmissive3d, ViewTransmissionTexture},
    prelude::*,
    render::{
        render_phase::ViewSortedRenderPhases,
        render_resource::{BlendOperation, BlendState, LoadOp, TextureUsages},
        renderer::{RenderDevice, ViewQuery},
        texture::TextureCache,
        view::{ExtractedView, ViewTarget},
    },
};

use super::{
    SharedTarget,
    passes::{KEEP_TARGET, copy, uncovered},
};
use crate::common::fullscreen::{Passes, cleared, screen_texture};

type GlassPhases = ViewSortedRenderPhases<Transmissive3d>;

/// If not, Bevy leaves the view with the texture of an earlier frame.
fn sees_glass(
    view: &ExtractedView,
    settings: &ScreenSpaceTransmission,
    phases: &GlassPhases,
) -> bool {
    settings.steps > 0
        && (phases.get(&view.retained_view_entity)).is_some_and(|phase| !phase.items.is_empty())
}

pub(super) fn prepare_textures(
    mut views: Query<(
        &ExtractedView,
        &mut ViewTransmissionTexture,
        &ScreenSpaceTransmission,
        Option<&SharedTarget>,
    )>,
    phases: Res<GlassPhases>,
    mut textures: ResMut<TextureCache>,
    device: Res<RenderDevice>,
) {
    for (view, mut transmission, settings, sharing) in &mut views {
        if !sees_glass(view, settings, &phases) {
            continue;
        }
        let size = uvec2(transmission.texture.width(), transmission.texture.height());
        let mut new_texture = |usage| {
            let descriptor = screen_texture("behind_glass", size, view.target_format, usage);
            textures.get(&device, descriptor)
        };
        // Bevy gives all cameras on a target one texture, even if only some are HDR.
        if transmission.texture.format() != view.target_format {
            let own = new_texture(TextureUsages::COPY_DST);
            (transmission.texture, transmission.view) = (own.texture, own.default_view);
        }
        // Bevy copies the layer alone into `texture`, and materials read `view`.
        if sharing.is_some_and(SharedTarget::may_be_layer) {
            transmission.view = new_texture(TextureUsages::RENDER_ATTACHMENT).default_view;
        }
    }
}

pub(super) fn draw_background(
    view: ViewQuery<(
        &SharedTarget,
        &ExtractedView,
        &ViewTarget,
        &ViewTransmissionTexture,
        &ScreenSpaceTransmission,
    )>,
    (targets, phases): (Query<&ViewTarget>, Res<GlassPhases>),
    mut passes: Passes,
) {
    let (sharing, view, target, transmission, settings) = view.into_inner();
    if !sharing.may_be_layer() || !sees_glass(view, settings, &phases) {
        return;
    }
    let mut attachment = cleared(&transmission.view);
    let own = target.main_texture_view();
    copy(&mut passes, own, attachment.clone(), None, view);
    if let Some((picture, _)) = sharing.views(&targets).filter(|_| sharing.is_layer()) {
        attachment.ops.load = LoadOp::Load;
        // The colours are there already, but glass shows nothing whose alpha is 0.
        let blend = BlendState {
            color: KEEP_TARGET,
            alpha: uncovered(BlendOperation::Add),
        };
        copy(&mut passes, picture, attachment, Some(blend), view);
    }
}
