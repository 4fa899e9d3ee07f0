//! The code in the manual compiles, and its links lead somewhere.

mod snippets;

use std::path::PathBuf;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;

use crate::stage::*;

fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap().into()
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = root().join("docs").read_dir().unwrap();
    let paths = paths.map(|entry| entry.unwrap().path());
    (paths.filter(|path| path.is_file()))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn snippets_in(language: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (_, text) in pages() {
        let blocks = text.split("```").skip(1).step_by(2);
        let blocks = blocks.filter(|block| block.starts_with(language));
        found.extend(blocks.map(|block| block.split_once('\n').unwrap().1.to_owned()));
    }
    found
}

#[test]
fn each_rust_snippet_is_among_those_that_are_compiled() {
    let words = |code: &str| code.split_whitespace().collect::<Vec<_>>().join(" ");
    let (compiled, snippets) = (words(include_str!("snippets.rs")), snippets_in("rust"));
    assert!(snippets.len() > 20);
    for snippet in snippets {
        assert!(compiled.contains(&words(&snippet)), "{snippet}");
    }
}

#[test]
fn each_wgsl_snippet_compiles_and_draws() {
    let snippets = snippets_in("wgsl");
    assert_eq!(snippets.len(), 3);
    for snippet in snippets {
        let mut stage = Stage::with_own_material(uvec2(16, 16));
        stage.look(vec3(0.5, 4.0, -0.5), vec3(0.5, 0.0, -0.5));
        if snippet.contains("fn evaluate") {
            let stages = PatchShader {
                shader: stage.add(Shader::from_wgsl(snippet.clone(), "manual.wgsl")),
                pattern: Pattern {
                    domain: Domain::Quads,
                    ..default()
                },
                ..default()
            };
            let patches = stage.add(Patches::new(1, vec![Vec4::W]).unwrap());
            let material = stage.add::<StandardMaterial>(unlit(Color::WHITE));
            stage.spawn((PatchSurface(patches), stages, MeshMaterial3d(material)));
        } else {
            let (import, call) = snippet.split_once('\n').unwrap();
            let end = if call.contains("return") {
                ""
            } else {
                "return color;"
            };
            stage.set_own_fragment(
                &format!("{import}\n#import bevy_pbr::pbr_fragment::pbr_input_from_standard_material"),
                &format!("var surface = pbr_input_from_standard_material(in, true); let color = vec4(1.0); {call} {end}"),
            );
            let blended = StandardMaterial {
                alpha_mode: AlphaMode::Blend,
                ..default()
            };
            stage.own_object(Cuboid::default(), blended, ());
            stage.on_camera(FogLighting::default());
            stage.spawn(Projector::default());
        }
        assert!(count(&stage.shot(), |color| color.x > 0.8) > 4, "{snippet}");
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let front = ["README.md", "CHANGELOG.md"].map(|name| root().join(name));
    let front = front.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()));
    for (page, text) in pages().into_iter().chain(front) {
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let is_anchor = |line: &str| {
                let heading = line.trim_start_matches('#').trim().replace(',', "");
                line.starts_with('#') && heading.to_lowercase().replace(' ', "-") == anchor
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(is_anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{link} in {page:?}"
            );
        }
    }
}
