//! The game that `tools/check-install` builds. It has no assets, and fails unless all four effects show.

use std::time::Duration;

use bevy::{
    app::ScheduleRunnerPlugin,
    camera::RenderTarget,
    core_pipeline::tonemapping::Tonemapping,
    prelude::*,
    render::{
        render_resource::TextureFormat,
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_shadecraft::prelude::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// A pixel of the picture, and the colour that an effect gives it.
const PROBES: [(&str, UVec2, Vec3); 4] = [
    ("fog", uvec2(4, 4), Vec3::Z),
    ("flat shading", uvec2(62, 64), Vec3::ONE),
    ("the outline", uvec2(37, 64), Vec3::Y),
    ("tessellation", uvec2(216, 64), Vec3::X),
];

fn main() -> AppExit {
    let no_window = WindowPlugin {
        primary_window: None,
        exit_condition: ExitCondition::DontExit,
        ..default()
    };
    App::new()
        .add_plugins((
            DefaultPlugins.set(no_window).disable::<WinitPlugin>(),
            ScheduleRunnerPlugin::default(),
            ShadecraftPlugins,
        ))
        .add_systems(Startup, spawn)
        .add_systems(
            Update,
            photograph.run_if(not(any_with_component::<Screenshot>)),
        )
        .run()
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut images: ResMut<Assets<Image>>) {
    let target = images.add(Image::new_target_texture(
        256,
        128,
        TextureFormat::Rgba8UnormSrgb,
        None,
    ));
    let view = OrthographicProjection {
        scale: 1.0 / 32.0,
        ..OrthographicProjection::default_3d()
    };
    let fog = FogLighting {
        start_distance: 10.0,
        color: LinearRgba::BLUE.into(),
        albedo: Color::BLACK,
        dims_lights: false,
        ..default()
    };
    let eye = Transform::from_xyz(0.0, 0.0, 5.0);
    commands.spawn((
        Camera3d::default(),
        RenderTarget::from(target),
        Projection::from(view),
        Tonemapping::None,
        eye,
        fog,
    ));
    commands.spawn(DirectionalLight::default());

    // Its own normals face away from the sun.
    let card = Mesh::from(Rectangle::from_length(1.5))
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::NEG_Z; 4]);
    commands.spawn((
        (
            Mesh3d(assets.add(card)),
            MeshMaterial3d(assets.add(StandardMaterial::default())),
            Transform::from_xyz(-2.0, 0.0, 0.0),
        ),
        (FlatShaded, Outlined::new(LinearRgba::GREEN, 6.0)),
    ));
    let red = StandardMaterial {
        unlit: true,
        ..Color::from(LinearRgba::RED).into()
    };
    commands.spawn((
        (
            Mesh3d(assets.add(Sphere::new(0.25).into())),
            MeshMaterial3d(assets.add(red)),
            Transform::from_xyz(2.0, 0.0, 0.0),
        ),
        // The default map is white, and raises all of it.
        Displacement {
            height: 0.75,
            ..default()
        },
    ));
}

fn photograph(mut commands: Commands, target: Single<&RenderTarget>) {
    commands.spawn(Screenshot(target.clone())).observe(judge);
}

fn judge(shot: On<ScreenshotCaptured>, time: Res<Time<Real>>, mut exit: MessageWriter<AppExit>) {
    let shows = |at: UVec2, color: Vec3| {
        (shot.image.get_color_at(at.x, at.y))
            .is_ok_and(|found| found.to_linear().to_vec3().abs_diff_eq(color, 0.2))
    };
    let missing: Vec<_> = PROBES
        .iter()
        .filter(|(_, at, color)| !shows(*at, *color))
        .map(|probe| probe.0)
        .collect();
    if missing.is_empty() {
        exit.write(AppExit::Success);
    } else if time.elapsed() > PATIENCE {
        eprintln!("These never showed: {}", missing.join(", "));
        exit.write(AppExit::error());
    }
}
