//! Ink on all silhouettes and creases that a camera sees.

use bevy::{
    core_pipeline::prepass::{NormalPrepass, ViewPrepassTextures},
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, ViewQuery},
        sync_world::RenderEntity,
        view::{ExtractedView, ViewDepthTexture, ViewTarget},
    },
    shader::load_shader_library,
};

use super::{
    field::{Field, FieldShader, FieldView, Reach},
    ids::ViewIds,
};
use crate::engine::{
    camera::{self, expose_depth},
    checked::{self, Check, Checked, Repairs},
    fullscreen::Passes,
    inherit,
    interfaces::ViewFog,
    per_device,
    usage::{AddEffectSystems, has_met},
};

/// Inks the silhouettes and creases of everything opaque that a 3D camera sees.
///
/// The camera is given a normal prepass for as long as it has this component.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct InkLines {
    /// Where one surface ends in front of another. Default 2 pixels, nearly black.
    pub silhouettes: InkLine,
    /// Where a surface folds. Default 1.25 pixels, nearly black.
    pub creases: InkLine,
    /// The least fold that is inked, in degrees. Default 35.
    pub crease_angle: f32,
    /// Where the picture's colour jumps, shadows included. Default no width, and so none.
    pub color_edges: InkLine,
    /// The least jump that is inked, as a distance between display-encoded colours. Default 0.2.
    pub color_threshold: f32,
    /// Beyond this many metres lines thin, to half their width at four times it. Default 15.
    pub thinning_distance: f32,
}

/// One kind of line of [`InkLines`].
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub struct InkLine {
    /// In logical pixels, up to 32; 0 turns this kind off.
    pub width: f32,
    /// It may be translucent.
    pub color: Color,
}

/// Keeps [`InkLines`] off this mesh or the meshes below. What stands in front of them is still inked.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct NoInk;

impl Default for InkLines {
    fn default() -> Self {
        let line = |width| InkLine {
            width,
            color: Color::srgb(0.06, 0.05, 0.08),
        };
        Self {
            silhouettes: line(2.0),
            creases: line(1.25),
            crease_angle: 35.0,
            color_edges: line(0.0),
            color_threshold: 0.2,
            thinning_distance: 15.0,
        }
    }
}

impl Check for NoInk {}

impl Check for InkLines {
    fn check(&mut self, repairs: &mut Repairs) {
        for line in [
            &mut self.silhouettes,
            &mut self.creases,
            &mut self.color_edges,
        ] {
            repairs.number("width", &mut line.width, 0.0..=32.0, 0.0);
            repairs.color("color", &mut line.color);
        }
        repairs.number("crease_angle", &mut self.crease_angle, 1.0..=180.0, 35.0);
        repairs.number("color_threshold", &mut self.color_threshold, 0.0..=2.0, 0.2);
        repairs.number(
            "thinning_distance",
            &mut self.thinning_distance,
            1e-3..=f32::INFINITY,
            15.0,
        );
    }
}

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
pub(super) struct ViewInk {
    settings: InkLines,
    scale_factor: f32,
}

#[derive(Component, Default)]
pub(super) struct InkField(Option<Field>);

pub(super) fn plugin(app: &mut App) {
    crate::edges::load_library(app);
    load_shader_library!(app, "ink.wgsl");
    load_shader_library!(app, "draw.wgsl");
    load_shader_library!(app, "seed.wgsl");
    app.add_plugins((
        checked::plugin::<InkLines>,
        inherit::plugin::<NoInk>,
        camera::lend::<InkLines, NormalPrepass>,
        per_device::<InkField>,
    ));
    app.sub_app_mut(RenderApp)
        .add_effect_systems(
            ExtractSchedule,
            extract
                .run_if(has_met::<InkLines>)
                .run_if(super::is_supported),
        )
        .add_effect_systems(
            Render,
            expose_depth::<ViewInk>
                .run_if(has_met::<InkLines>)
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

pub(super) fn draw(
    view: ViewQuery<(
        (
            &ViewInk,
            &ExtractedView,
            &ViewDepthTexture,
            &Msaa,
            &ViewTarget,
            &ViewPrepassTextures,
        ),
        (Option<&ViewIds>, Option<&ViewFog>),
    )>,
    mut fields: Query<&mut InkField>,
    device: Res<RenderDevice>,
    mut passes: Passes,
) {
    let Ok(mut slot) = fields.get_mut(view.entity()) else {
        return;
    };
    let (
        (
            &ViewInk {
                settings,
                scale_factor,
            },
            view,
            depth,
            &msaa,
            target,
            prepass,
        ),
        (ids, fog),
    ) = view.into_inner();
    Field::maintain(&mut slot.0, true, view, &device);
    let (Some(field), Some(normals)) = (&mut slot.0, prepass.normal_view()) else {
        return;
    };

    let lines = [settings.silhouettes, settings.creases, settings.color_edges];
    let uniform = passes.uniform(&InkUniform {
        colors: lines.map(|line| line.color.to_linear().to_vec3().extend(1.0) * line.color.alpha()),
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
        view,
        depth,
        msaa,
        ids,
        fog,
        scale_factor,
    };
    field.seed(
        &mut passes,
        field_view,
        seeding,
        URect::from_corners(UVec2::ZERO, view.viewport.zw()),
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
