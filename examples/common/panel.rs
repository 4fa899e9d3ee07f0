//! A panel that adds, edits and removes the effects on the camera and on one model.

use bevy::prelude::*;
use bevy_egui::{
    EguiContexts, EguiPrimaryContextPass,
    egui::{self, Slider, Ui},
};
use bevy_shadecraft::prelude::*;

/// The entity whose effects the panel edits.
#[derive(Component)]
pub struct Subject;

pub fn plugin(app: &mut App) {
    app.add_systems(EguiPrimaryContextPass, show);
}

/// One button for each value that `current` can take.
pub fn choice<T: PartialEq + std::fmt::Debug + Copy>(ui: &mut Ui, current: &mut T, values: &[T]) {
    ui.horizontal(|ui| {
        for &value in values {
            ui.selectable_value(current, value, format!("{value:?}"));
        }
    });
}

fn color(ui: &mut Ui, color: &mut Color) {
    let mut channels = color.to_linear().to_f32_array_no_alpha();
    if ui.color_edit_button_rgb(&mut channels).changed() {
        *color = LinearRgba::from_f32_array_no_alpha(channels).into();
    }
}

/// A check box for having the component, and its settings while the entity has it.
fn effect<C: Component + Default + Clone + PartialEq>(
    ui: &mut Ui,
    commands: &mut Commands,
    entity: EntityRef,
    edit: impl FnOnce(&mut Ui, &mut C),
) {
    let (name, before) = (ShortName::of::<C>().to_string(), entity.get::<C>());
    let mut is_on = before.is_some();
    ui.checkbox(&mut is_on, &name);
    let mut after = is_on.then(|| before.cloned().unwrap_or_default());
    if let Some(after) = &mut after {
        ui.indent(name, |ui| edit(ui, after));
    }
    match after {
        _ if after.as_ref() == before => {}
        Some(after) => _ = commands.entity(entity.id()).insert(after),
        None => _ = commands.entity(entity.id()).remove::<C>(),
    }
}

fn show(
    mut contexts: EguiContexts,
    mut commands: Commands,
    camera: Single<Entity, With<Camera3d>>,
    subject: Option<Single<Entity, With<Subject>>>,
) -> Result {
    let (context, camera, subject) = (
        contexts.ctx_mut()?.clone(),
        *camera,
        subject.map(|subject| *subject),
    );
    commands.queue(move |world: &mut World| {
        let triangles = world.resource::<TessellationStatus>().triangles;
        let (entities, mut commands) = world.entities_and_commands();
        egui::Window::new("Effects").show(&context, |ui| {
            if let Some(subject) = subject.and_then(|subject| entities.get(subject).ok()) {
                model_effects(ui, &mut commands, subject);
                ui.separator();
            }
            camera_effects(
                ui,
                &mut commands,
                entities
                    .get(camera)
                    .expect("the camera was there in this frame"),
            );
            ui.label(format!("{triangles} tessellated triangles"));
        });
    });
    Ok(())
}

fn model_effects(ui: &mut Ui, commands: &mut Commands, model: EntityRef) {
    effect::<FlatShaded>(ui, commands, model, |_, _| {});
    effect::<Tessellated>(ui, commands, model, |ui, tessellated| {
        let mut is_adaptive = matches!(tessellated.detail, Detail::PixelError(_));
        if ui.checkbox(&mut is_adaptive, "adaptive").changed() {
            tessellated.detail = if is_adaptive {
                Detail::PixelError(1.0)
            } else {
                Detail::Level(4.0)
            };
        }
        ui.add(match &mut tessellated.detail {
            Detail::PixelError(pixels) => Slider::new(pixels, 0.1..=20.0)
                .logarithmic(true)
                .text("error, px"),
            Detail::Level(level) => Slider::new(level, 1.0..=64.0).integer().text("level"),
        });
        choice(
            ui,
            &mut tessellated.curvature,
            &[Curvature::Linear, Curvature::Phong, Curvature::Pn],
        );
        ui.add(Slider::new(&mut tessellated.strength, 0.0..=2.0).text("strength"));
        ui.add(Slider::new(&mut tessellated.crease_angle, 0.0..=180.0).text("crease, °"));
    });
    effect::<Outlined>(ui, commands, model, |ui, outlined| {
        color(ui, &mut outlined.color);
        ui.add(Slider::new(&mut outlined.width, 0.0..=64.0).text("width, px"));
        ui.add(Slider::new(&mut outlined.glow, 0.0..=64.0).text("glow, px"));
        choice(
            ui,
            &mut outlined.side,
            &[OutlineSide::Outside, OutlineSide::Inside],
        );
        ui.checkbox(&mut outlined.exact_color, "exact colour");
    });
}

fn camera_effects(ui: &mut Ui, commands: &mut Commands, camera: EntityRef) {
    effect::<FogLighting>(ui, commands, camera, |ui, fog| {
        color(ui, &mut fog.color);
        if let FogShape::Height {
            visibility,
            thickness,
            ..
        } = &mut fog.falloff
        {
            ui.add(
                Slider::new(visibility, 1.0..=1e4)
                    .logarithmic(true)
                    .text("visibility, m"),
            );
            ui.add(
                Slider::new(thickness, 0.1..=1e3)
                    .logarithmic(true)
                    .text("thickness, m"),
            );
        }
        ui.add(Slider::new(&mut fog.anisotropy, -0.9..=0.9).text("anisotropy"));
    });
    effect::<InkLines>(ui, commands, camera, |ui, ink| {
        ui.add(Slider::new(&mut ink.silhouettes.width, 0.0..=16.0).text("silhouettes, px"));
        ui.add(Slider::new(&mut ink.creases.width, 0.0..=16.0).text("creases, px"));
        ui.add(Slider::new(&mut ink.crease_angle, 1.0..=180.0).text("crease, °"));
    });
    effect::<ImageEdges>(ui, commands, camera, |ui, edges| {
        for mode in [
            default(),
            EdgeMode::X_DERIVATIVE,
            EdgeMode::Y_DERIVATIVE,
            EdgeMode::STEPPED_GRADIENT,
            EdgeMode::STEPPED_FWIDTH,
        ] {
            ui.selectable_value(&mut edges.mode, mode, format!("{mode:?}"));
        }
    });
    effect::<EdgeSmoothing>(ui, commands, camera, |_, _| {});
}
