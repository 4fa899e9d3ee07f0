//! The window, with a section for the selection, the camera and the costs.

use bevy::prelude::*;
use bevy_egui::{
    EguiContext, PrimaryEguiContext,
    egui::{self, CollapsingHeader, ComboBox, ScrollArea, Ui},
};

use super::{
    Inspector,
    catalog::{Effect, Host, effects},
    editor,
    picking::Cameras,
    plots, rust_source,
};

pub(super) fn show(world: &mut World) -> Result {
    let mut contexts = world.query_filtered::<&mut EguiContext, With<PrimaryEguiContext>>();
    let context = contexts.single_mut(world)?.get_mut().clone();
    let camera = world.run_system_cached(|cameras: Cameras| cameras.main().map(|main| main.0))?;
    let height = 0.85 * context.content_rect().height();
    egui::Window::new("Shadecraft")
        .default_width(300.0)
        .resizable([true, false])
        .show(&context, |ui| {
            ScrollArea::vertical()
                .min_scrolled_height(height)
                .max_height(height)
                .show(ui, |ui| {
                    CollapsingHeader::new("Selection")
                        .default_open(true)
                        .show(ui, |ui| {
                            if let Some(selected) = choose_entity(ui, world) {
                                edit_entity(ui, world, selected);
                            }
                        });
                    if let Some(camera) = camera {
                        CollapsingHeader::new("Camera")
                            .default_open(true)
                            .show(ui, |ui| {
                                edit_entity(ui, world, camera);
                            });
                    }
                    ui.collapsing("Cost", |ui| plots::show(ui, world));
                });
        });
    Ok(())
}

/// A click reaches only meshes, so this lists the selection's ancestors and children, and what has no
/// surface.
fn choose_entity(ui: &mut Ui, world: &mut World) -> Option<Entity> {
    let mut selected =
        (world.resource::<Inspector>().selected).filter(|&entity| world.get_entity(entity).is_ok());
    let text = selected.map_or("Click a mesh".into(), |entity| name(world, entity));
    ComboBox::from_id_salt("entity")
        .selected_text(text)
        .show_ui(ui, |ui| {
            let parent = |&entity: &Entity| Some(world.get::<ChildOf>(entity)?.parent());
            let mut choices: Vec<_> = std::iter::successors(selected, parent).collect();
            choices.reverse();
            choices.extend(
                selected
                    .and_then(|entity| world.get::<Children>(entity))
                    .into_iter()
                    .flatten(),
            );
            let effects = effects();
            let mut unseen =
                world.query_filtered::<EntityRef, (With<GlobalTransform>, Without<Mesh3d>)>();
            let has_effects =
                |entity: EntityRef| effects.iter().any(|effect| (effect.get)(entity).is_some());
            let others = unseen
                .iter(world)
                .filter(|&entity| host(entity) != Host::Any || has_effects(entity));
            choices.extend(
                others
                    .map(|entity| entity.id())
                    .filter(|entity| !choices.contains(entity))
                    .collect::<Vec<_>>(),
            );
            for entity in choices {
                ui.selectable_value(&mut selected, Some(entity), name(world, entity));
            }
        });
    world.resource_mut::<Inspector>().selected = selected;
    selected
}

fn name(world: &World, entity: Entity) -> String {
    let kind = match host(world.entity(entity)) {
        Host::Camera => "Camera",
        Host::Light => "Light",
        Host::Any if world.entity(entity).contains::<Mesh3d>() => "Mesh",
        Host::Any => "Entity",
    };
    (world.get::<Name>(entity)).map_or(format!("{kind} {entity}"), ToString::to_string)
}

fn host(entity: EntityRef) -> Host {
    if entity.contains::<Camera>() {
        Host::Camera
    } else if entity.contains::<PointLight>()
        || entity.contains::<SpotLight>()
        || entity.contains::<DirectionalLight>()
    {
        Host::Light
    } else {
        Host::Any
    }
}

fn edit_entity(ui: &mut Ui, world: &mut World, entity: Entity) {
    let (present, absent): (Vec<_>, Vec<_>) =
        (effects().into_iter()).partition(|effect| (effect.get)(world.entity(entity)).is_some());
    for effect in &present {
        ui.push_id(&effect.name, |ui| edit_effect(ui, world, entity, effect));
    }

    let host = host(world.entity(entity));
    ui.horizontal(|ui| {
        let (opt_outs, offered): (Vec<_>, Vec<_>) =
            (absent.iter().filter(|effect| effect.host == host))
                .partition(|effect| effect.name.starts_with("OptOut"));
        for (title, effects) in [("Add", offered), ("Opt out", opt_outs)] {
            if !effects.is_empty() {
                ui.menu_button(title, |ui| {
                    let height = 0.45 * ui.ctx().content_rect().height();
                    (ScrollArea::vertical().max_height(height))
                        .show(ui, |ui| add_effect(ui, world.entity_mut(entity), &effects))
                });
            }
        }
        let button = ui
            .button("Copy as Rust")
            .on_hover_ui(|ui| _ = ui.code(rust_source(world.entity(entity))));
        if button.clicked() {
            let source = rust_source(world.entity(entity));
            // The log keeps the text too, also where there is no clipboard.
            info!("{source}");
            ui.ctx().copy_text(source);
        }
    });
}

fn add_effect(ui: &mut Ui, entity: EntityWorldMut, effects: &[&Effect]) {
    let clicked: Vec<_> = effects
        .iter()
        .filter(|effect| ui.button(&effect.name).clicked())
        .collect();
    if let Some(effect) = clicked.first() {
        (effect.set)(entity, Some(&*(effect.default)()));
    }
}

fn edit_effect(ui: &mut Ui, world: &mut World, entity: Entity, effect: &Effect) {
    let Some(mut value) = (effect.get)(world.entity(entity)) else {
        return;
    };
    let (mut is_removed, mut is_changed) = (false, false);
    egui::collapsing_header::CollapsingState::load_with_default_open(ui.ctx(), ui.id(), true)
        .show_header(ui, |ui| {
            ui.strong(&effect.name);
            is_removed = ui.small_button("Remove").clicked();
        })
        .body(|ui| {
            is_changed = editor::edit(ui, &mut *value, world);
            #[cfg(feature = "surface")]
            if let Some(view) = value.try_downcast_ref::<crate::prelude::DerivativeView>() {
                legend(ui, view.legend());
            }
        });
    if is_removed || is_changed {
        (effect.set)(world.entity_mut(entity), (!is_removed).then_some(&*value));
    }
}

#[cfg(feature = "surface")]
fn legend(ui: &mut Ui, entries: Vec<(Color, String)>) {
    for (color, meaning) in entries {
        let [red, green, blue] = color.to_srgba().to_u8_array_no_alpha();
        ui.horizontal(|ui| {
            egui::color_picker::show_color(
                ui,
                egui::Color32::from_rgb(red, green, blue),
                egui::vec2(28.0, 14.0),
            );
            ui.label(meaning);
        });
    }
}
