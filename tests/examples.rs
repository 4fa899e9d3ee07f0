//! Every example, run without a display, against its picture in the manual.

use std::{path::Path, process::Command};

use image::imageops::thumbnail;

/// Of 255. Pictures are compared in blocks that are large enough for lines and drivers to matter little.
const MEAN_TOLERANCE: f32 = 3.0;
const WORST_TOLERANCE: u8 = 30;

fn check(name: &str, extra: &[&str], picture: &str) {
    let tests = std::env::current_exe().unwrap();
    let example = tests
        .parent()
        .unwrap()
        .with_file_name("examples")
        .join(name);
    let shot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{picture}.png"));
    let mut command = Command::new(example);
    command.args(extra).arg("--screenshot").arg(&shot);
    // These take long, and look alike at any size.
    if ["night_street", "patch_stages", "showcase"].contains(&name) {
        command.args(["--size", "640x360"]);
    }
    let output = command
        .env_remove("DISPLAY")
        .output()
        .expect("the examples are built; run `cargo test` with no target");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("ERROR") && !log.contains("bevy_shadecraft"),
        "{log}"
    );

    let blocks = |path: &Path| thumbnail(&image::open(path).unwrap().into_rgb8(), 16, 9).into_raw();
    let documented = blocks(Path::new(&format!("docs/images/{picture}.png")));
    let errors: Vec<_> = blocks(&shot)
        .iter()
        .zip(documented)
        .map(|(a, b)| a.abs_diff(b))
        .collect();
    let mean = errors.iter().map(|&error| f32::from(error)).sum::<f32>() / errors.len() as f32;
    let worst = errors.into_iter().max().unwrap();
    assert!(
        mean < MEAN_TOLERANCE && worst < WORST_TOLERANCE,
        "mean {mean}, worst {worst}: {}",
        shot.display()
    );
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
                assert!(name == "common" || include_str!("../README.md").contains(&format!("examples/{name}")), "{name}");
            }
        }
    };
}

examples!(
    classic_lighting cube_maps derivatives image_edges night_street outlines own_material patch_stages
    projectors showcase surfaces tessellation
);

#[test]
fn showcase_by_night() {
    check("showcase", &["--hour", "night"], "showcase_night");
}
