//! A window with the hour, and a switch for each effect to compare before and after.

use bevy::{ecs::system::SystemState, prelude::*};
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};
use bevy_shadecraft::prelude::*;

use crate::{common::choice, scene::Hour};

/// Holds a component while its effect is switched off.
#[derive(Component)]
struct SwitchedOff<C: Component>(C);

pub fn plugin(app: &mut App) {
    app.add_systems(EguiPrimaryContextPass, show);
}

fn show(world: &mut World, contexts: &mut SystemState<EguiContexts>) -> Result {
    let context = contexts.get_mut(world)?.ctx_mut()?.clone();
    let corner = (egui::Align2::RIGHT_TOP, [-16.0, 16.0]);
    egui::Window::new("Showcase")
        .anchor(corner.0, corner.1)
        .default_width(150.0)
        .resizable(false)
        .show(&context, |ui| {
            let mut hour = *world.resource::<Hour>();
            choice(ui, &mut hour, &[Hour::Day, Hour::Dusk, Hour::Night]);
            world.resource_mut::<Hour>().set_if_neq(hour);
            switch::<FogLighting>(ui, world);
            switch::<Displacement>(ui, world);
            switch::<Tessellated>(ui, world);
            switch::<FlatShaded>(ui, world);
            switch::<Bump>(ui, world);
            switch::<CubeMapped>(ui, world);
            switch::<Projector>(ui, world);
            switch::<ToonShading>(ui, world);
            switch::<Inked>(ui, world);
            switch::<InkLines>(ui, world);
            switch::<Outlined>(ui, world);
        });
    Ok(())
}

fn switch<C: Component>(ui: &mut egui::Ui, world: &mut World) {
    let mut is_on = world
        .query::<&SwitchedOff<C>>()
        .iter(world)
        .next()
        .is_none();
    if !ui
        .checkbox(&mut is_on, ShortName::of::<C>().to_string())
        .changed()
    {
        return;
    }
    let mut holders = world.query_filtered::<Entity, Or<(With<C>, With<SwitchedOff<C>>)>>();
    for entity in holders.iter(world).collect::<Vec<_>>() {
        let mut entity = world.entity_mut(entity);
        let kept = entity.take::<SwitchedOff<C>>().map(|off| off.0);
        match entity.take::<C>().or(kept) {
            Some(component) if is_on => _ = entity.insert(component),
            Some(component) => _ = entity.insert(SwitchedOff(component)),
            None => {}
        }
    }
}
