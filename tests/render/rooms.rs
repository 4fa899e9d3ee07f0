//! What each folder may know of the others and of Bevy, and the bits of Bevy's shaders that we take.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use bevy::{prelude::*, shader::ShaderImport};

use crate::stage::*;

/// The files below a folder, with their text.
fn files(folder: impl AsRef<Path>) -> Vec<(PathBuf, String)> {
    let paths = folder
        .as_ref()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files(path),
        false => vec![(path.clone(), std::fs::read_to_string(path).unwrap())],
    };
    paths.flat_map(read).collect()
}

#[test]
fn bevy_internals_names_no_effect_and_no_other_folder_names_bevys_caches() {
    let effects = [
        "fog",
        "outline",
        "ink",
        "projector",
        "tessellat",
        "toon",
        "flatshaded",
    ];
    let caches = [
        "SpecializedMaterialPipelineCache",
        "SpecializedShadowMaterialPipelineCache",
        "DirtySpecializations",
        "ExtractedAssets",
        "PreparedMaterial",
        "RenderMaterialInstances",
        "RenderMeshInstances",
        "ViewKeyCache",
    ];
    let mut found = Vec::new();
    for (path, text) in files("src") {
        let is_internal = path.starts_with("src/bevy_internals");
        // The folder's own `mod.rs` names the cargo features, and Bevy's view has a binding for its own fog.
        let lines = text
            .lines()
            .filter(|line| !line.contains("feature = ") && !line.contains("DISTANCE_FOG"));
        for word in lines.flat_map(|line| line.split(|letter: char| !letter.is_alphabetic())) {
            let is_wrong = match is_internal {
                true => effects
                    .iter()
                    .any(|effect| word.to_lowercase().starts_with(effect)),
                false => caches.contains(&word),
            };
            found.extend(is_wrong.then(|| format!("{word} in {}", path.display())));
        }
    }
    assert_eq!(found, [""; 0]);
}

/// Each shader of ours, and a module of ours that it imports.
fn imports() -> Vec<[String; 2]> {
    let mut imports = Vec::new();
    for (path, text) in files("src")
        .into_iter()
        .filter(|(path, _)| path.extension().unwrap() == "wgsl")
    {
        let file = path
            .strip_prefix("src")
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        for import in Shader::from_wgsl(text, "").imports {
            if let ShaderImport::Custom(module) = import
                && let Some(module) = module.strip_prefix("bevy_shadecraft::")
            {
                imports.push([file.clone(), module.replace("::", "/") + ".wgsl"]);
            }
        }
    }
    assert!(imports.len() > 200);
    imports
}

#[test]
fn a_folders_shaders_import_only_from_the_folders_before_it() {
    let order = [
        "bevy_internals",
        "common",
        "surface",
        "projector",
        "fog",
        "lines",
        "shading",
        "tessellation",
    ];
    let rank = |file: &str| {
        order
            .iter()
            .position(|folder| file.starts_with(&format!("{folder}/")))
    };
    for [file, module] in imports() {
        assert!(
            rank(&file).is_none() || rank(&module) <= rank(&file),
            "{file} imports {module}"
        );
    }
}

#[test]
fn the_optional_modules_are_those_that_another_plugin_loads() {
    let listing = std::fs::read_to_string("src/shaders.rs").unwrap();
    let (head, loaders) = listing.split_once("fn shared(").unwrap();
    let plugin_of = |file: &str| {
        let mut lists = loaders.split("pub(crate) fn ").enumerate();
        // The few shaders that are not listed have fixed handles, and their folder's plugin loads them.
        let (at, list) = lists.find(|(_, list)| list.contains(&format!("\"{file}\"")))?;
        Some(if at == 0 {
            "shared"
        } else {
            list.split('(').next().unwrap()
        })
    };
    let is_optional = |[file, module]: &[String; 2]| {
        let (user, owner) = (
            plugin_of(file).or(file.split('/').next()).unwrap(),
            plugin_of(module).unwrap(),
        );
        let needs_surface =
            file == "shading/vertex_light/vertex.wgsl" || file == "shading/prepass.wgsl";
        let user = if needs_surface { "surface" } else { user };
        let is_required = (owner == "shading" && ["fog", "surface"].contains(&user))
            || (owner == "heights" && ["surface", "tessellation"].contains(&user));
        !(is_required || [user, "shared"].contains(&owner))
    };
    let needed = BTreeSet::from_iter(
        imports()
            .into_iter()
            .filter(is_optional)
            .map(|[_, module]| module),
    );
    let listed = head
        .lines()
        .filter_map(|line| line.trim().strip_prefix('"')?.strip_suffix("\","));
    assert_eq!(BTreeSet::from_iter(listed.map(String::from)), needed);
}

/// `projector/paint.wgsl` takes the five highest bits of the flags, which are the last word's highest byte.
#[test]
fn bevy_leaves_our_bits_of_the_g_buffer_free() {
    let mut stage = Stage::new(UVec2::ONE);
    stage.settle().unwrap();
    let shaders = stage.world().resource::<Assets<Shader>>();
    let source = |name: &str| {
        let (_, shader) = shaders
            .iter()
            .find(|(_, shader)| shader.path.ends_with(name))
            .unwrap();
        shader.source.as_str()
    };
    let numbers = |name: &str, constant: &str| {
        let lines = source(name)
            .lines()
            .filter(|line| line.starts_with(constant));
        let last_number = |line: &str| {
            line.rsplit(' ')
                .next()?
                .trim_end_matches(['u', ';'])
                .parse::<u32>()
                .ok()
        };
        Vec::from_iter(lines.map(|line| last_number(line).unwrap()))
    };
    let bevys = numbers("pbr_deferred_types.wgsl", "const DEFERRED_");
    let ours = numbers("projector/paint.wgsl", "const CLASS_SHIFT");
    assert!(
        bevys.len() >= 3 && bevys.iter().all(|bit| 24 + bit < ours[0]),
        "{bevys:?}"
    );
}
