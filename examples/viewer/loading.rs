//! Loads the model that was named or dropped on the window, and spawns it.

use std::path::PathBuf;

use bevy::{asset::RecursiveDependencyLoadState, gltf::GltfLoaderSettings, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::{
    common::{Loading, Selected},
    options::Options,
};

#[derive(Resource)]
pub struct Files {
    pub model: UntypedHandle,
    pub height_map: Option<Handle<Image>>,
    was_dropped: bool,
}

/// What goes when another model comes.
#[derive(Component)]
pub struct Staged;

pub fn plugin(app: &mut App) {
    let load_named = |mut commands: Commands, options: Res<Options>| match options.model.clone() {
        Some(path) => commands.run_system_cached_with(load, (path, false)),
        None => println!("Drop a model on the window."),
    };
    let load_dropped = |mut commands: Commands, mut drops: MessageReader<FileDragAndDrop>| {
        for drop in drops.read() {
            if let FileDragAndDrop::DroppedFile { path_buf, .. } = drop {
                commands.run_system_cached_with(load, (path_buf.clone(), true));
            }
        }
    };
    let is_due = resource_exists::<Loading>.and_then(not(any_with_component::<Selected>));
    app.add_systems(Startup, load_named).add_systems(
        Update,
        (load_dropped, spawn_model.pipe(report_error).run_if(is_due)).chain(),
    );
}

/// A bad file on the command line ends the run. After a bad drop the user can try another.
pub fn report_error(In(result): In<Result<(), String>>, mut commands: Commands, files: Res<Files>) {
    if let Err(error) = result {
        eprintln!("error: {error}");
        commands.remove_resource::<Loading>();
        if !files.was_dropped {
            commands.write_message(AppExit::error());
        }
    }
}

fn load(
    In((path, was_dropped)): In<(PathBuf, bool)>,
    mut commands: Commands,
    staged: Query<Entity, With<Staged>>,
    (options, server): (Res<Options>, Res<AssetServer>),
) {
    staged
        .iter()
        .for_each(|entity| commands.entity(entity).despawn());
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let model = if extension == "glb" || extension == "gltf" {
        let only_meshes = |settings: &mut GltfLoaderSettings| {
            (settings.load_cameras, settings.load_lights) = (false, false)
        };
        server
            .load_builder()
            .with_settings(only_meshes)
            .load::<Gltf>(path)
            .untyped()
    } else {
        server.load::<Patches>(path).untyped()
    };
    commands.insert_resource(Loading);
    commands.insert_resource(Files {
        was_dropped,
        model,
        height_map: options.displace.clone().map(|path| server.load(path)),
    });
}

fn spawn_model(
    mut commands: Commands,
    files: Res<Files>,
    server: Res<AssetServer>,
    gltfs: Res<Assets<Gltf>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) -> Result<(), String> {
    for file in [
        Some(files.model.id()),
        files.height_map.as_ref().map(|map| map.id().untyped()),
    ]
    .into_iter()
    .flatten()
    {
        match server.recursive_dependency_load_state(file) {
            RecursiveDependencyLoadState::Failed(error) => return Err(error.to_string()),
            RecursiveDependencyLoadState::Loaded => {}
            _ => return Ok(()),
        }
    }
    match files
        .model
        .id()
        .try_typed()
        .ok()
        .and_then(|id| gltfs.get(id))
    {
        Some(gltf) => {
            let scene = gltf
                .default_scene
                .as_ref()
                .or(gltf.scenes.first())
                .ok_or("the model has no scene")?;
            commands.spawn((Selected, Staged, WorldAssetRoot(scene.clone())));
        }
        None => {
            let china = StandardMaterial {
                perceptual_roughness: 0.3,
                double_sided: true,
                cull_mode: None,
                ..Color::srgb(0.55, 0.7, 0.85).into()
            };
            // Both patch formats have Z up by custom.
            let upright =
                Transform::from_rotation(Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2));
            commands.spawn((
                Selected,
                Staged,
                PatchSurface(files.model.clone().typed()),
                MeshMaterial3d(materials.add(china)),
                upright,
            ));
        }
    }
    Ok(())
}
