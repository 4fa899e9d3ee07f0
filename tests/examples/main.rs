//! Every example, run without a display, against its picture in the manual.

#[path = "../../examples/common/mod.rs"]
mod common;
mod comparison;
#[path = "../../examples/viewer/loading.rs"]
mod loading;
#[path = "../../examples/viewer/options.rs"]
#[allow(dead_code)]
mod options;
#[path = "../../examples/viewer/studio.rs"]
mod studio;
mod viewer;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn example(name: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    Command::new(
        tests
            .parent()
            .unwrap()
            .with_file_name("examples")
            .join(name),
    )
}

fn check(name: &str, extra: &[&str], picture: &str) {
    let shot = scratch(&format!("{picture}.png"));
    let output = (example(name).args(extra).arg("--screenshot").arg(&shot))
        .output()
        .expect("the examples are built; run `cargo test` with no target");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("ERROR") && !log.contains("bevy_shadecraft"),
        "{log}"
    );
    comparison::assert_alike(&shot, Path::new(&format!("docs/images/{picture}.png")));
}

macro_rules! examples {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name), &[], stringify!($name));
        })*

        #[test]
        fn each_is_checked_and_listed_in_the_readme() {
            for entry in std::fs::read_dir("examples").unwrap() {
                let path = entry.unwrap().path();
                let name = path.file_stem().unwrap().to_str().unwrap();
                assert!(["common", "viewer", $(stringify!($name)),*].contains(&name), "{name}");
                assert!(name == "common" || include_str!("../../README.md").contains(&format!("examples/{name}")), "{name}");
            }
        }
    };
}

examples!(
    bricks classic_lighting cube_maps day_and_night derivatives dive gallery night_street ocean outlines own_material patch_stages
    showcase snow strategy surfaces terrain tessellation toon
);

#[test]
fn day_and_night_inside() {
    check("day_and_night", &["--inside"], "day_and_night_inside");
}

#[test]
fn toon_by_firelight() {
    check("toon", &["--hour", "22", "--view", "face"], "toon_face");
}

#[test]
fn showcase_by_night() {
    check("showcase", &["--hour", "night"], "showcase_night");
}

#[test]
#[ignore = "`tools/web --check` takes its pictures"]
fn the_browser_draws_what_a_native_window_does() {
    let folder = PathBuf::from(std::env::var_os("SHADECRAFT_WEB_PICTURES").unwrap());
    comparison::assert_alike(&folder.join("browser.png"), &folder.join("native.png"));
}
