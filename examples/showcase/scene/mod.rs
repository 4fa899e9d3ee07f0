//! The scene, all made in code. The `showcase` benchmark times it too.

#[path = "../../common/atmosphere.rs"]
mod atmosphere;
mod hours;
mod lake;
mod land;
mod mountains;
mod plain_sky;
mod props;
mod wanderer;

use bevy::{
    post_process::bloom::Bloom,
    prelude::*,
    render::view::{ColorGrading, ColorGradingGlobal, ColorGradingSection},
};
use bevy_shadecraft::prelude::*;

pub use self::hours::Hour;

pub const EYE: Vec3 = vec3(2.6, 1.9, 8.5);
pub const FOCUS: Vec3 = vec3(1.3, 1.95, 0.0);

pub fn plugin(app: &mut App) {
    app.add_plugins((hours::plugin, wanderer::plugin))
        .add_systems(
            Startup,
            (
                land::ground,
                land::forest,
                land::rocks,
                land::meadow,
                mountains::spawn,
                lake::water,
                props::lanterns,
                props::magic_lantern,
            ),
        );
}

pub fn camera_effects() -> impl Bundle {
    let ink = InkLines {
        thinning_distance: 7.0,
        ..default()
    };
    let lens = Projection::from(PerspectiveProjection {
        far: 1e4,
        ..default()
    });
    // Bevy's atmosphere takes one sample of each pixel, which leaves stairs along the skyline.
    let smoothing = EdgeSmoothing::default();
    let grading = ColorGrading::with_identical_sections(
        ColorGradingGlobal {
            post_saturation: 1.15,
            ..default()
        },
        ColorGradingSection {
            gamma: 0.72,
            ..default()
        },
    );
    let film = (Bloom::NATURAL, grading, smoothing);
    (FogLighting::default(), ink, lens, film)
}

fn matte(color: Color) -> StandardMaterial {
    StandardMaterial {
        perceptual_roughness: 0.95,
        reflectance: 0.1,
        ..color.into()
    }
}

/// The parts of a small model.
fn part(
    assets: &AssetServer,
    mesh: impl Into<Mesh>,
    material: impl Into<StandardMaterial>,
    place: Transform,
) -> impl Bundle {
    (
        Mesh3d(assets.add(mesh.into())),
        MeshMaterial3d(assets.add(material.into())),
        place,
    )
}

/// WebGL2 has none.
fn has_compute(device: &bevy::render::renderer::RenderDevice) -> bool {
    device.limits().max_compute_invocations_per_workgroup > 0
}
