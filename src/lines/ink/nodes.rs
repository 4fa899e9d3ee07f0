//! Seeds and draws a view's ink.

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    ecs::query::QueryData,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, ViewQuery},
        sync_world::RenderEntity,
        view::{ViewDepthTexture, ViewTarget},
    },
};

use super::InkLines;
use crate::{
    common::{
        camera::expose_depth,
        checked::Checked,
        fullscreen::Passes,
        limits::can_compute,
        per_device,
        screen::MainPass,
        usage::{AddEffectSystems, is_in_use},
        view_fog::ViewFog,
    },
    lines::{
        field::{Field, FieldShader, FieldView, Reach},
        ids::ViewIds,
        premultiplied,
    },
};

/// `Ink` in `ink.wgsl`.
#[derive(ShaderType)]
struct InkUniform {
    colors: [Vec4; 3],
    widths: Vec3,
    crease_angle: f32,
    color_threshold: f32,
    thinning_distance: f32,
}

#[derive(Component)]
pub(in crate::lines) struct ViewInk {
    settings: InkLines,
    scale_factor: f32,
}

#[derive(Component, Default)]
pub(in crate::lines) struct InkField(Option<Field>);

pub(super) fn plugin(app: &mut App) {
    app.add_plugins(per_device::<InkField>)
        .sub_app_mut(RenderApp)
        .add_effect_systems(
            ExtractSchedule,
            extract.run_if(is_in_use::<InkLines>).run_if(can_compute),
        )
        .add_effect_systems(
            Render,
            expose_depth::<ViewInk>
                .run_if(is_in_use::<InkLines>)
                .in_set(RenderSystems::PrepareAssets),
        );
}

fn extract(
    mut commands: Commands,
    cameras: Extract<Query<(RenderEntity, &Camera, Option<&Checked<InkLines>>), With<Camera3d>>>,
    inked: Query<(), With<ViewInk>>,
) {
    for (view, camera, settings) in &cameras {
        let scale_factor = camera.target_scaling_factor().unwrap_or(1.0);
        match settings {
            Some(settings) => {
                _ = commands
                    .entity(view)
                    .try_insert(ViewInk {
                        settings: **settings,
                        scale_factor,
                    })
                    .try_insert_if_new(InkField::default())
            }
            None if inked.contains(view) => {
                _ = commands.entity(view).remove::<(ViewInk, InkField)>()
            }
            None => {}
        }
    }
}

#[derive(QueryData)]
pub(in crate::lines) struct InkedView {
    ink: &'static ViewInk,
    main_pass: MainPass,
    depth: &'static ViewDepthTexture,
    msaa: &'static Msaa,
    target: &'static ViewTarget,
    prepass: &'static ViewPrepassTextures,
    ids: Option<&'static ViewIds>,
    fog: Option<&'static ViewFog>,
}

pub(in crate::lines) fn draw(
    view: ViewQuery<InkedView>,
    mut fields: Query<&mut InkField>,
    device: Res<RenderDevice>,
    mut passes: Passes,
) {
    let Ok(mut slot) = fields.get_mut(view.entity()) else {
        return;
    };
    let InkedViewItem {
        ink,
        main_pass,
        depth,
        msaa,
        target,
        prepass,
        ids,
        fog,
    } = view.into_inner();
    let (settings, scale_factor, msaa) = (ink.settings, ink.scale_factor, *msaa);
    let scale_factor = scale_factor / main_pass.upscale().y;
    Field::maintain(&mut slot.0, true, main_pass.size(), &device);
    let (Some(field), Some(normals)) = (&mut slot.0, prepass.normal_view()) else {
        return;
    };

    let lines = [settings.silhouettes, settings.creases, settings.color_edges];
    let uniform = passes.uniform(&InkUniform {
        colors: lines.map(|line| premultiplied(line.color)),
        widths: lines.map(|line| line.width * scale_factor).into(),
        crease_angle: settings.crease_angle.to_radians(),
        color_threshold: settings.color_threshold,
        thinning_distance: settings.thinning_distance.min(f32::MAX),
    });
    // As `reach` in `ink.wgsl`.
    let mut reach = Reach::default();
    lines
        .iter()
        .for_each(|line| reach.include(0.5 * line.width * scale_factor + 0.5));

    let floats = TextureSampleType::Float { filterable: false };
    let ink = || {
        (
            uniform_buffer::<InkUniform>(false),
            uniform.as_entire_binding(),
        )
    };
    let normal_texture = if msaa == Msaa::Off {
        texture_2d(floats)
    } else {
        texture_2d_multisampled(floats)
    };
    let seeding = FieldShader {
        label: "ink_seeds",
        path: "embedded://bevy_shadecraft/lines/ink/seed.wgsl",
        defs: (settings.color_edges.width > 0.0)
            .then(|| "COLOR_EDGES".into())
            .into_iter()
            .collect(),
        bindings: vec![
            ink(),
            (normal_texture, normals.into_binding()),
            (
                texture_2d(floats),
                target.main_texture_view().into_binding(),
            ),
        ],
    };
    let field_view = FieldView {
        main_pass,
        depth,
        msaa,
        ids,
        fog,
        scale_factor,
        is_overlay: false,
    };
    field.seed(
        &mut passes,
        field_view,
        seeding,
        URect::from_corners(UVec2::ZERO, main_pass.size()),
        reach,
    );
    let path = "embedded://bevy_shadecraft/lines/ink/draw.wgsl";
    let drawing = FieldShader {
        label: "ink",
        path,
        defs: Vec::new(),
        bindings: vec![ink()],
    };
    field.draw(
        &mut passes,
        field_view,
        drawing,
        target.get_color_attachment(),
    );
}
