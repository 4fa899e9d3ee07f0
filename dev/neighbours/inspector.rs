//! bevy-inspector-egui, which needs an older bevy_egui than our newest.

use bevy_inspector_egui::{
    bevy_egui::{EguiContext, EguiPlugin, PrimaryEguiContext, egui},
    quick::WorldInspectorPlugin,
};
use bevy_shadecraft::prelude::*;

use crate::scene::*;

#[test]
fn both_panels_show() {
    let mut scene = Scene::new(true, |app| {
        app.add_plugins((
            EguiPlugin::default(),
            WorldInspectorPlugin::new(),
            InspectorPlugin,
        ));
    });
    scene.on_camera(PrimaryEguiContext);
    scene.add_ground(Outlined::default());
    // Their windows fade in.
    scene.play(30);
    let picture = scene.shot("inspector");
    assert!(count(&picture, |color| color.max_element() < 0.05) > picture.pixels.len() / 4);

    let camera = scene.camera;
    let mut context = scene.world_mut().get_mut::<EguiContext>(camera).unwrap();
    let shown = context
        .get_mut()
        .memory(|memory| memory.areas().visible_layer_ids());
    for title in ["Shadecraft", "World Inspector"] {
        assert!(
            shown.iter().any(|layer| layer.id == egui::Id::new(title)),
            "{title}"
        );
    }
}
