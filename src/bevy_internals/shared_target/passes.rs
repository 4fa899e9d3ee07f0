//! Carries the picture between a view's HDR texture and the one that its peers share.

use bevy::{
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{binding_types::texture_2d, *},
        renderer::{CurrentView, ViewQuery},
        view::{ExtractedView, ViewTarget},
    },
};

use super::{LooksBeneath, SharedTarget, SharedTexture};
use crate::common::{
    fullscreen::{PassShader, PassTarget, Passes, cleared},
    screen::viewport,
};

/// Adds or subtracts the source, as far as the target's alpha leaves it uncovered.
pub(super) const fn uncovered(operation: BlendOperation) -> BlendComponent {
    BlendComponent {
        src_factor: BlendFactor::OneMinusDstAlpha,
        dst_factor: BlendFactor::One,
        operation,
    }
}

pub(super) const KEEP_TARGET: BlendComponent = BlendComponent {
    src_factor: BlendFactor::Zero,
    ..uncovered(BlendOperation::Add)
};

impl SharedTarget {
    /// The shared picture, and the texture with several samples that is resolved into it. `None` if
    /// the view draws straight into them.
    pub(super) fn views<'a>(
        &'a self,
        targets: &'a Query<&ViewTarget>,
    ) -> Option<(&'a TextureView, Option<&'a TextureView>)> {
        match self.shared.as_ref()? {
            SharedTexture::OfPeer(peer) => (targets.get(*peer).ok())
                .map(|peer| (peer.main_texture_view(), peer.sampled_main_texture_view())),
            SharedTexture::Own(view) => Some((view, None)),
        }
    }
}

/// Whether a camera clears the picture depends on its clear colour, its MSAA and Bevy's plugins. The
/// first attachment that it hands out tells, and must then be used.
pub(super) fn begin(
    current: Res<CurrentView>,
    mut views: Query<(
        &mut SharedTarget,
        &ExtractedView,
        &ViewTarget,
        Has<LooksBeneath>,
    )>,
    targets: Query<&ViewTarget>,
    mut passes: Passes,
) {
    let Ok((mut sharing, view, target, looks_beneath)) = views.get_mut(current.0) else {
        return;
    };
    let needs_answer = sharing.shared.is_some() || (looks_beneath && !sharing.beneath.is_empty());
    if !sharing.has_earlier_peer || !needs_answer {
        return;
    }
    let mut attachment = target.get_color_attachment();
    sharing.draws_over = attachment.ops.load == LoadOp::Load;

    let Some((picture, _)) = sharing.views(&targets).filter(|_| sharing.draws_over) else {
        return passes.load_and_store(attachment);
    };
    // If it is no layer then no peer has drawn here, as in a split screen, and this is their clear colour.
    let blend = sharing.is_layer().then(|| {
        attachment.ops.load = LoadOp::Clear(LinearRgba::NONE.into());
        BlendState {
            color: BlendComponent::REPLACE,
            alpha: KEEP_TARGET,
        }
    });
    copy(&mut passes, picture, attachment, blend, view);
}

pub(super) fn remove_backdrop(
    view: ViewQuery<(&SharedTarget, &ExtractedView, &ViewTarget)>,
    targets: Query<&ViewTarget>,
    mut passes: Passes,
) {
    let (sharing, view, target) = view.into_inner();
    if let Some((picture, _)) = sharing.views(&targets).filter(|_| sharing.is_layer()) {
        let blend = BlendState {
            color: uncovered(BlendOperation::ReverseSubtract),
            alpha: KEEP_TARGET,
        };
        let attachment = target.get_color_attachment();
        copy(&mut passes, picture, attachment, Some(blend), view);
    }
}

pub(super) fn add_backdrop(
    view: ViewQuery<(&SharedTarget, &ExtractedView, &ViewTarget)>,
    targets: Query<&ViewTarget>,
    mut passes: Passes,
) {
    let (sharing, view, target) = view.into_inner();
    if let Some((picture, _)) = sharing.views(&targets).filter(|_| sharing.is_layer()) {
        let blend = BlendState {
            color: uncovered(BlendOperation::Add),
            alpha: uncovered(BlendOperation::Add),
        };
        let attachment = target.get_unsampled_color_attachment();
        copy(&mut passes, picture, attachment, Some(blend), view);
    }
}

pub(super) fn hand_on(
    view: ViewQuery<(&SharedTarget, &ExtractedView, &ExtractedCamera, &ViewTarget)>,
    targets: Query<&ViewTarget>,
    clear_color: Res<ClearColor>,
    mut passes: Passes,
) {
    let (sharing, view, camera, target) = view.into_inner();
    let shared = sharing.views(&targets);
    let Some((picture, samples)) = shared.filter(|_| sharing.has_later_peer) else {
        return;
    };
    let clear = match camera.clear_color {
        ClearColorConfig::Default => Some(clear_color.0),
        ClearColorConfig::Custom(color) => Some(color),
        ClearColorConfig::None => None,
    };
    // A camera clears the whole texture, also outside its viewport.
    let load = (clear.filter(|_| !sharing.draws_over)).map_or(LoadOp::Load, |color| {
        LoadOp::Clear(color.to_linear().into())
    });
    // Resolving the samples would wipe out what earlier peers drew afterwards, such as their UI.
    for texture in samples.into_iter().chain([picture]) {
        let mut attachment = cleared(texture);
        attachment.ops.load = load;
        copy(
            &mut passes,
            target.main_texture_view(),
            attachment,
            None,
            view,
        );
    }
}

pub(super) fn copy(
    passes: &mut Passes,
    source: &TextureView,
    attachment: RenderPassColorAttachment,
    blend: Option<BlendState>,
    view: &ExtractedView,
) {
    let unfiltered = texture_2d(TextureSampleType::Float { filterable: false });
    let bindings = vec![(unfiltered, source.into_binding())];
    let (layout, group) = passes.group("shared_target", ShaderStages::FRAGMENT, bindings);
    let shader = PassShader {
        label: "shared_target",
        path: "embedded://bevy_shadecraft/bevy_internals/shared_target/copy.wgsl",
        layouts: vec![layout],
        ..default()
    };
    let state = ColorTargetState {
        blend,
        ..attachment.view.texture().format().into()
    };
    let target = PassTarget { attachment, state };
    passes.draw(&shader, &[(&group, &[])], &[target], Some(viewport(view)));
}
