//! The viewer, run as its users run it. `cargo test` builds it with the other examples.

use std::{fs, path::Path, process::Output};

use bevy::prelude::*;
use clap::Parser;

use crate::{common, example, loading, options, scratch, studio};

fn view(model: &Path, arguments: &[&str]) -> Output {
    let mut command = example("viewer");
    command
        .arg(model)
        .args(["--size", "96x64"])
        .args(arguments)
        .current_dir(scratch(""));
    command
        .output()
        .expect("the viewer is built; run `cargo test` with no target")
}

#[test]
fn a_screenshot_and_an_export_are_the_same_each_time() {
    let model = scratch("saddle.bpt");
    fs::write(&model, "1\n1 1\n0 0 0\n1 0 1\n0 1 1\n1 1 0\n").unwrap();
    let arguments =
        "--tessellate 4 --flat --outline 2 --ink --fog --screenshot saddle.png --export saddle.obj";
    let [first, second] = [(); 2].map(|()| {
        let output = view(&model, &arguments.split(' ').collect::<Vec<_>>());
        assert!(output.status.success(), "{output:?}");
        (
            fs::read(scratch("saddle.png")).unwrap(),
            fs::read_to_string(scratch("saddle.obj")).unwrap(),
        )
    });
    assert!(first == second);

    // Level 4 cuts a patch into 4 by 4 pairs of triangles.
    assert_eq!(
        first
            .1
            .lines()
            .filter(|line| line.starts_with("f "))
            .count(),
        32
    );
    for vertex in first.1.lines().filter_map(|line| line.strip_prefix("v ")) {
        let numbers: Vec<f64> = vertex
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        let [x, y, z] = numbers[..] else {
            panic!("{vertex}")
        };
        assert!((z - (x + y - 2.0 * x * y)).abs() < 1e-6, "{vertex}");
    }
}

#[test]
fn a_dropped_file_replaces_the_model_and_a_broken_one_is_survived() {
    let options = options::Options::parse_from(["viewer", "--size", "32x32"]);
    let settings = options.clone();
    let scene = move |app: &mut App| {
        _ = app
            .insert_resource(settings.clone())
            .add_plugins((loading::plugin, studio::plugin))
    };
    let mut app = options.output.render_offscreen(scene).unwrap();
    let mut drop = |name: &str, text: &str| {
        fs::write(scratch(name), text).unwrap();
        let (window, path_buf) = (Entity::PLACEHOLDER, scratch(name));
        app.world_mut()
            .write_message(FileDragAndDrop::DroppedFile { window, path_buf });
        app.settle().unwrap();
        let world = app.world_mut();
        let models = world
            .query_filtered::<Entity, With<common::Selected>>()
            .iter(world)
            .collect::<Vec<_>>();
        let widths = models
            .into_iter()
            .filter_map(|model| headless::bounding_box(world, model));
        widths
            .map(|(least, most)| (most.x - least.x).round())
            .collect::<Vec<_>>()
    };
    let square = |side: u32| format!("1\n1 1\n0 0 0\n{side} 0 0\n0 1 0\n{side} 1 0\n");
    assert_eq!(drop("narrow.bpt", &square(1)), [1.0]);
    assert_eq!(drop("torn.bpt", "1\n3 3\n"), [0.0; 0]);
    assert_eq!(drop("wide.bpt", &square(5)), [5.0]);
}

#[test]
fn a_missing_or_broken_file_is_named_and_fails_the_run() {
    fs::write(scratch("broken.glb"), "glTF, but not really").unwrap();
    fs::write(scratch("short.bpt"), "1\n3 3\n0 0\n").unwrap();
    for (name, message) in [
        ("missing.glb", "cannot open"),
        ("broken.glb", "broken.glb"),
        ("short.bpt", "short.bpt:3"),
    ] {
        let output = view(&scratch(name), &["--screenshot", "never.png"]);
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains(message),
            "{output:?}"
        );
    }
    assert!(!scratch("never.png").exists());
}
