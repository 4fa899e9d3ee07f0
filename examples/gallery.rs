//! Every effect on one floor, with two small cameras on top. `tools/web --check` draws it in a browser.

mod common;

use std::f32::consts::TAU;

use bevy::{
    camera::Viewport,
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use clap::Parser;
use common::{Selected, ball, object, studio};
use headless::textures;

/// Objects stand this many metres apart, in rows of this many.
const PITCH: f32 = 2.6;
const COLUMNS: u32 = 5;

/// In a window of fewer logical pixels, the small cameras would cover the inspector's panel.
const MIN_WIDTH_FOR_INSETS: f32 = 700.0;

#[derive(Parser)]
struct Options {
    /// Use deferred rendering
    #[arg(long)]
    deferred: bool,
    #[command(flatten)]
    output: common::Output,
}

/// A small camera in the window's upper right corner, counted from the right.
#[derive(Component)]
struct Inset(u32);

fn main() -> std::process::ExitCode {
    let Options { deferred, output } = common::options();
    common::report(output.show("gallery", move |app: &mut App| {
        if deferred {
            app.add_plugins(DeferredRenderingPlugin);
        }
        app.add_systems(Startup, (room, surfaces, shapes, outlines, insets))
            .add_systems(Update, (place_insets, use_one_cascade));
    }))
}

/// Counted from the back row's left end.
fn place(index: u32) -> Transform {
    let cell = uvec2(index % COLUMNS, index / COLUMNS).as_vec2() - vec2(2.0, 1.0);
    Transform::from_xyz(cell.x * PITCH, 1.0, cell.y * 1.6 * PITCH)
}

fn exhibit<'a>(
    commands: &'a mut Commands,
    assets: &AssetServer,
    (index, name): (u32, &'static str),
    mesh: impl Into<Mesh>,
) -> EntityCommands<'a> {
    let mut entity = commands.spawn(object(assets, mesh, 47.0 * index as f32 % 360.0, 0.0));
    entity.insert((place(index), Name::new(name)));
    entity
}

fn room(mut commands: Commands, assets: Res<AssetServer>) {
    let [camera, _] = studio(&mut commands, &assets, 3000.0);
    let fog = FogLighting {
        falloff: FogShape::Height {
            visibility: 90.0,
            base: 0.0,
            thickness: 2.0,
        },
        color: Color::srgb(0.25, 0.3, 0.4),
        ..default()
    };
    // The inspector's panel covers the left of a window.
    let orbit = common::Orbit::camera(vec3(-3.4, 18.5, 26.0), vec3(-3.4, 1.3, 0.0));
    commands
        .entity(camera)
        .insert((orbit, fog, InkLines::default()));

    let lamp = PointLight {
        color: Color::srgb(1.0, 0.6, 0.25),
        intensity: 8e5,
        range: 5.0,
        ..default()
    };
    commands.spawn((
        Name::new("Lamp"),
        lamp,
        Transform::from_xyz(-4.6, 0.8, -9.5),
    ));
    let smoke = FogRegion {
        visibility: 3.0,
        tint: Color::srgb(0.7, 1.0, 0.8),
        ..default()
    };
    commands.spawn((
        Name::new("Smoke"),
        smoke,
        Transform::from_xyz(-1.9, 0.4, -8.0).with_scale(Vec3::splat(3.0)),
    ));
}

fn surfaces(mut commands: Commands, assets: Res<AssetServer>) {
    let commands = &mut commands;
    exhibit(commands, &assets, (0, "Faceted ball"), ball(1)).insert((FlatShaded, Selected));

    let ripples = textures::heights(64, |uv| 0.5 + 0.25 * (uv * TAU).map(f32::cos).element_sum());
    let bump = Bump {
        mapping: BumpMapping::Triplanar { tile_size: 0.5 },
        ..Bump::new(assets.add(ripples), 0.08)
    };
    exhibit(commands, &assets, (1, "Bumpy ball"), ball(8))
        .insert((bump, SpecularSmoothing::default()));
    exhibit(commands, &assets, (2, "Gouraud ball"), ball(3)).insert(ClassicShading::GOURAUD);

    let sky = textures::cube_strip(64, |toward| {
        let far = if toward.y > 0.0 {
            Srgba::rgb(0.25, 0.45, 0.85)
        } else {
            Srgba::rgb(0.2, 0.18, 0.2)
        };
        far.mix(&Srgba::rgb(1.0, 0.85, 0.65), (-5.0 * toward.y.abs()).exp())
    });
    exhibit(commands, &assets, (3, "Mirror ball"), ball(8)).insert(CubeMapped {
        map: Some(assets.add(sky)),
        ..CubeMapped::MIRROR
    });

    let tube = Cylinder::new(0.8, 1.4).mesh().without_caps().build();
    exhibit(commands, &assets, (4, "Tube"), tube).insert(BackFace {
        color: Some(Color::srgb(1.0, 0.8, 0.3)),
    });

    let rosette = assets.add(textures::rosette(256));
    let edged = (
        MeshMaterial3d(assets.add(StandardMaterial::from(rosette.clone()))),
        TextureEdges(Edges::alone(EdgeMode::default())),
    );
    exhibit(
        commands,
        &assets,
        (9, "Cube with edges"),
        Cuboid::from_length(1.6),
    )
    .insert(edged);
    let above = place(13).with_rotation(Quat::from_rotation_x(-TAU / 4.0));
    commands.spawn((Projector::paint(rosette, 2.4), above, Name::new("Decal")));
}

fn shapes(mut commands: Commands, assets: Res<AssetServer>) {
    let commands = &mut commands;
    exhibit(commands, &assets, (5, "Rounded ball"), ball(0)).insert(Tessellated::default());

    let ribs = textures::heights(128, |uv| 0.5 + 0.5 * (uv.x * 7.0 * TAU).sin());
    let ribs = Displacement {
        mid_level: 0.5,
        ..Displacement::new(assets.add(ribs), 0.25)
    };
    exhibit(commands, &assets, (6, "Ribbed ring"), Torus::new(0.4, 1.0)).insert(ribs);

    let net = std::array::from_fn(|at| {
        let (x, z) = ((at % 4) as f32 / 1.5 - 1.0, 1.0 - (at / 4) as f32 / 1.5);
        vec3(x, 0.9 * (x * x - z * z), z)
    });
    let saddle = Patches::bicubic(&[net]).expect("the points are finite");
    let two_sided = StandardMaterial {
        cull_mode: None,
        double_sided: true,
        ..Color::srgb(0.85, 0.5, 0.6).into()
    };
    let material = MeshMaterial3d(assets.add(two_sided));
    commands.spawn((
        PatchSurface(assets.add(saddle)),
        material,
        place(7),
        Name::new("Saddle"),
    ));

    let corners = [
        vec3(-1.0, -0.9, 0.5),
        vec3(1.0, -0.9, 0.5),
        vec3(0.0, 1.0, -0.5),
    ];
    let triangle = Patches::new(3, corners.map(|corner| corner.extend(1.0)).into());
    let mut stages = PatchShader {
        shader: assets.load("shaders/triangle.wgsl"),
        pattern: Pattern {
            domain: Domain::Triangles,
            ..default()
        },
        ..default()
    };
    stages.parameters[..2].fill(Vec4::splat(4.0));
    commands.spawn((
        PatchSurface(assets.add(triangle.expect("it is one whole patch"))),
        MeshMaterial3d(assets.add(StandardMaterial::default())),
        (stages, place(8), Name::new("Triangle patch")),
    ));
}

fn outlines(mut commands: Commands, assets: Res<AssetServer>) {
    let commands = &mut commands;
    let contours = SurfaceLines {
        pattern: LinePattern::Contours { spacing: 0.3 },
        ..default()
    };
    exhibit(commands, &assets, (10, "Ball with contours"), ball(8)).insert((
        Outlined::default(),
        NoInk,
        contours,
    ));
    let glowing = Outlined {
        glow: 10.0,
        ..Outlined::new(Color::srgb(0.4, 0.9, 1.0), 3.0)
    };
    exhibit(commands, &assets, (11, "Toon ball"), ball(8)).insert((
        glowing,
        NoInk,
        ToonShading::default(),
    ));

    let x_ray = Outlined {
        hidden_color: Some(Color::srgb(1.0, 0.25, 0.2)),
        exact_color: true,
        ..Outlined::new(Color::WHITE, 3.0)
    };
    let shade = Inked {
        color: InkColor::Shade(0.7),
        ..default()
    };
    exhibit(
        commands,
        &assets,
        (12, "Hidden capsule"),
        Capsule3d::new(0.55, 0.9),
    )
    .insert((x_ray, shade, NoPaint));
    let wall = Mesh::from(Cuboid::new(1.8, 1.8, 0.2)).translated_by(vec3(0.0, -0.1, 1.3));
    exhibit(commands, &assets, (12, "Wall"), wall);

    let glass = assets.add(StandardMaterial::from(Color::srgba(0.5, 0.8, 1.0, 0.5)));
    exhibit(commands, &assets, (14, "Glass ball"), ball(8))
        .insert((MeshMaterial3d(glass), NotShadowCaster));
}

fn insets(mut commands: Commands) {
    let inset = |index: u32| {
        let camera = Camera {
            order: 1 + index as isize,
            ..default()
        };
        let place = Transform::from_xyz(0.0, 9.0, 9.0).looking_at(Vec3::ZERO, Vec3::Y);
        (Camera3d::default(), camera, place, Inset(index))
    };
    commands.spawn((inset(0), DerivativeView::Normals));
    commands.spawn((
        inset(1),
        ImageEdges(Edges::alone(EdgeMode::FullResolution { threshold: None })),
        EdgeSmoothing::default(),
    ));
}

fn place_insets(insets: Query<(&mut Camera, &Inset)>) {
    for (mut camera, &Inset(index)) in insets {
        let width = camera.logical_target_size().map(|size| size.x);
        camera.is_active = width.is_none_or(|width| width >= MIN_WIDTH_FOR_INSETS);
        let target = camera.physical_target_size().unwrap_or_default();
        let (size, margin) = ((target / 5).max(UVec2::ONE), target.y / 50);
        let left = target.x.saturating_sub((index + 1) * (size.x + margin));
        camera.viewport = Some(Viewport {
            physical_position: uvec2(left, margin),
            physical_size: size,
            ..default()
        });
    }
}

/// WebGL2 has no more, and so the shadows are alike everywhere.
fn use_one_cascade(mut commands: Commands, suns: Query<Entity, Added<DirectionalLight>>) {
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 1,
        maximum_distance: 40.0,
        ..default()
    };
    for sun in &suns {
        commands.entity(sun).insert(cascades.build());
    }
}
