//! Tells each view which lines it draws, and where.

use bevy::{
    light::VolumetricFog,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems, render_resource::TextureUsages,
        renderer::RenderDevice, sync_world::RenderEntity,
    },
};

use super::{
    InkLines, Inked, Outlined,
    area::Areas,
    ids::{Labels, Requests, ViewIds},
    passes::LineFields,
    view_lines::{CameraLines, ExtractViews, ViewLines, has_lines},
};
use crate::{
    bevy_internals::{
        redraw::id_phase::IdInputs,
        view_depth::{ExposeDepth, expose_depth},
    },
    common::{checked::Checked, inherit::OptOut, limits::has_compute},
};

pub(super) fn plugin(app: &mut App) {
    let extract = extract.run_if(has_lines);
    let note = note_depth_readers.in_set(RenderSystems::PrepareResources);
    let systems = (note.before(ExposeDepth), expose_depth::<ViewLines>());
    app.sub_app_mut(RenderApp)
        .add_systems(ExtractSchedule, extract.in_set(ExtractViews))
        .add_systems(Render, systems.run_if(any_with_component::<ViewLines>));
}

type LinedCamera = (
    (Entity, RenderEntity),
    &'static Camera,
    Option<&'static Checked<InkLines>>,
    (Has<OptOut<Outlined>>, Has<OptOut<Inked>>),
);

fn extract(
    mut commands: Commands,
    (labels, mut requests): (Res<Labels>, ResMut<Requests>),
    cameras: Extract<Query<LinedCamera, With<Camera3d>>>,
    (lined, device): (Query<(), With<ViewLines>>, Res<RenderDevice>),
) {
    let any_outline = |test: fn(&Outlined) -> bool| labels.outline_kinds.iter().any(test);
    let mut chosen = Vec::new();
    for ((entity, view), camera, ink, (skips_outlines, skips_inked)) in &cameras {
        let has_inked = !labels.ink_kinds.is_empty();
        let for_inked = (has_inked && !skips_inked).then(|| InkLines {
            only_inked: true,
            ..default()
        });
        let ink = (ink.map(|ink| **ink).or(for_inked)).filter(|ink| has_inked || !ink.only_inked);
        let has_outlines = any_outline(|_| true) && !skips_outlines;
        if !camera.is_active || !(has_outlines || ink.is_some()) {
            if lined.contains(view) {
                (commands.entity(view)).remove::<(ViewLines, ViewIds, IdInputs, LineFields)>();
            }
            continue;
        }
        let kinds = CameraLines {
            is_plain: !has_compute(&device),
            has_outlines,
            has_ink: ink.is_some(),
            inks_everything: ink.is_some_and(|ink| !ink.only_inked),
            has_wobble: ink.is_some_and(|ink| ink.wobble > 0.0)
                || (has_outlines && any_outline(|outline| outline.wobble > 0.0)),
        };
        chosen.push((entity, kinds));

        let lines = ViewLines {
            kinds,
            ink,
            areas: Areas::ALL,
            scale_factor: camera.target_scaling_factor().unwrap_or(1.0),
            is_depth_read: false,
        };
        let mut view = commands.entity(view);
        view.try_insert(lines)
            .try_insert_if_new(LineFields::default());
    }
    requests.set_cameras(chosen);
}

/// Bevy's volumetric fog may ask for the depth later than this.
fn note_depth_readers(mut views: Query<(&mut ViewLines, &Camera3d, Has<VolumetricFog>)>) {
    for (mut lines, camera, has_fog) in &mut views {
        let usages = TextureUsages::from(camera.depth_texture_usages);
        lines.is_depth_read = has_fog || usages.contains(TextureUsages::TEXTURE_BINDING);
    }
}
