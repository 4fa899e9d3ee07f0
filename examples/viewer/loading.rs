//! Loads the files and spawns the model, or ends the app with the reason why not.

use bevy::{asset::RecursiveDependencyLoadState, gltf::GltfLoaderSettings, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::{
    Options,
    common::{Loading, panel::Subject},
};

#[derive(Resource)]
pub struct Files {
    pub model: UntypedHandle,
    pub height_map: Option<Handle<Image>>,
}

pub fn plugin(app: &mut App) {
    app.insert_resource(Loading)
        .add_systems(Startup, load)
        .add_systems(
            Update,
            spawn_model
                .pipe(exit_on_error)
                .run_if(not(any_with_component::<Subject>)),
        );
}

pub fn exit_on_error(In(result): In<Result<(), String>>, mut exit: MessageWriter<AppExit>) {
    if let Err(error) = result {
        eprintln!("error: {error}");
        exit.write(AppExit::error());
    }
}

fn load(mut commands: Commands, options: Res<Options>, server: Res<AssetServer>) {
    let extension = options
        .model
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let model = if extension == "glb" || extension == "gltf" {
        let only_meshes = |settings: &mut GltfLoaderSettings| {
            (settings.load_cameras, settings.load_lights) = (false, false)
        };
        server
            .load_builder()
            .with_settings(only_meshes)
            .load::<Gltf>(options.model.clone())
            .untyped()
    } else {
        server.load::<Patches>(options.model.clone()).untyped()
    };
    commands.insert_resource(Files {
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
            commands.spawn((Subject, WorldAssetRoot(scene.clone())));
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
                Subject,
                PatchSurface(files.model.clone().typed()),
                MeshMaterial3d(materials.add(china)),
                upright,
            ));
        }
    }
    Ok(())
}
