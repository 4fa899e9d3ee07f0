//! Takes the crate's shaders from the folder that `SHADECRAFT_SHADERS` names, so that an edit to one needs no build.

use std::path::PathBuf;

use bevy::{asset::AssetEventSystems, prelude::*};

pub(crate) fn plugin(app: &mut App) {
    let Some(folder) = std::env::var_os("SHADECRAFT_SHADERS").map(PathBuf::from) else {
        return;
    };
    let replace = move |mut events: MessageReader<AssetEvent<Shader>>,
                        mut shaders: ResMut<Assets<Shader>>| {
        for event in events.read() {
            if let AssetEvent::Added { id } = *event
                && let Some(shader) = shaders.get_mut_untracked(id)
                && let Some((_, file)) = shader.path.split_once("bevy_shadecraft/")
                && let Ok(text) = std::fs::read_to_string(folder.join(file))
            {
                let edited = Shader::from_wgsl(text, shader.path.clone());
                (shader.source, shader.imports) = (edited.source, edited.imports);
            }
        }
    };
    app.add_systems(PostUpdate, replace.after(AssetEventSystems));
}
