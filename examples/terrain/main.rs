//! Endless mountains in streamed chunks, textured by slope in a material of their own, with a road to a cave.
//!
//! Fly with W, A, S and D, faster with Shift, and drag to look round. Click to plant a tree, and hold the
//! right button to dig.

#[path = "../common/mod.rs"]
mod common;
mod valley;

use bevy::{
    light::CascadeShadowConfigBuilder,
    math::Affine2,
    pbr::{ExtendedMaterial, MaterialExtension},
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_egui::input::EguiWantsInput;
use bevy_shadecraft::prelude::*;
use headless::{
    land::{mountains, value_noise},
    textures::heights,
};

/// The metres along a chunk, and the steps between its texels. Neighbours repeat each other's last row.
const CHUNK: f32 = 512.0;
const STEPS: u32 = 128;
/// In chunks.
const SIGHT: i32 = 9;
const START: Vec2 = vec2(2770.0, 3770.0);
const SKY: Color = Color::srgb(0.62, 0.77, 0.97);
const BRUSH_RADIUS: f32 = 20.0;

type Land = ExtendedMaterial<StandardMaterial, BySlope>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct BySlope {
    #[uniform(100)]
    snow_line: Vec4,
}

impl MaterialExtension for BySlope {
    fn fragment_shader() -> ShaderRef {
        "shaders/terrain.wgsl".into()
    }
}

/// The parent of all chunks.
#[derive(Component)]
struct Terrain {
    square: Handle<Mesh>,
    material: Handle<Land>,
    /// What the chunk with the road has in place of that material.
    valley: (MeshMaterial3d<Land>, DisplacementMask),
    chunks: HashMap<IVec2, (Entity, Handle<Image>)>,
    /// These maps are kept when their chunks go, as they cannot be made again.
    dug: HashMap<IVec2, Handle<Image>>,
}

#[derive(Resource)]
struct Tree(Handle<Mesh>, Handle<StandardMaterial>);

fn main() -> std::process::ExitCode {
    common::run("terrain", |app: &mut App| {
        app.add_plugins((
            MaterialPlugin::<Land>::default(),
            ShadedMaterialPlugin::<Land>::default(),
        ))
        .insert_resource(ClearColor(Color::srgb(0.25, 0.48, 0.9)))
        .insert_resource(GlobalAmbientLight {
            color: SKY,
            brightness: 900.0,
            ..default()
        })
        .add_observer(keep_dug_map)
        .add_systems(Startup, spawn)
        .add_systems(
            Update,
            (
                stream,
                (stay_above_ground, work).run_if(resource_exists::<EguiWantsInput>),
            ),
        );
    })
}

/// In metres.
fn height(at: Vec2) -> f32 {
    1500.0 * mountains(at / 2600.0, 10)
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let eye = vec3(START.x, height(START) + 55.0, START.y);
    // It hides all at the distance where chunks come and go.
    let haze = FogLighting {
        falloff: FogShape::Linear {
            start: 700.0,
            end: (SIGHT - 1) as f32 * CHUNK,
        },
        ceiling: 1600.0,
        color: SKY,
        albedo: Color::srgb(0.3, 0.3, 0.3),
        // It only hides the edge of the world.
        dims_lights: false,
        ..default()
    };
    commands.spawn((
        Camera3d::default(),
        Projection::from(PerspectiveProjection {
            far: 1e4,
            ..default()
        }),
        Transform::from_translation(eye).looking_to(vec3(-0.36, 0.25, 0.9), Vec3::Y),
        haze,
        common::FreeCamera { speed: 100.0 },
    ));
    let cascades = CascadeShadowConfigBuilder {
        first_cascade_far_bound: 80.0,
        maximum_distance: 4000.0,
        ..default()
    };
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.94, 0.84),
            illuminance: 9000.0,
            shadow_maps_enabled: true,
            ..default()
        },
        cascades.build(),
        Transform::default().looking_to(vec3(-0.85, -0.45, -0.25), Vec3::Y),
    ));

    // Blending four shifted copies makes any noise tile.
    let rubble = heights(128, |uv| {
        let copy = |corner: Vec2| {
            (1.0 - (uv - corner).abs()).element_product() * mountains(6.0 * (uv - corner), 5)
        };
        [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE]
            .map(copy)
            .iter()
            .sum()
    });
    let rubble = assets.add(rubble);
    commands.spawn(valley::cave(&assets, rubble.clone()));
    let rubble = Displacement {
        uv_transform: Affine2::from_scale(Vec2::splat(12.0)),
        ..Displacement::new(rubble, 0.9)
    };
    let land = Land {
        base: StandardMaterial {
            perceptual_roughness: 0.95,
            reflectance: 0.2,
            ..default()
        },
        extension: BySlope {
            snow_line: Vec4::splat(820.0),
        },
    };
    let (splat, mut painted) = (assets.add(valley::splat_map()), land.clone());
    (painted.base.base_color_texture, painted.base.alpha_mode) =
        (Some(splat.clone()), AlphaMode::Mask(0.5));
    let terrain = Terrain {
        square: assets.add(Plane3d::default().mesh().size(CHUNK, CHUNK).build()),
        material: assets.add(land),
        valley: (
            MeshMaterial3d(assets.add(painted)),
            DisplacementMask::new(splat),
        ),
        chunks: default(),
        dug: default(),
    };
    commands.spawn((
        terrain,
        DetailDisplacement(rubble),
        Tessellated::default(),
        Transform::IDENTITY,
        Visibility::default(),
        common::Selected,
    ));
    let crown = Cone {
        radius: 3.0,
        height: 14.0,
    }
    .mesh()
    .build()
    .translated_by(Vec3::Y * 6.5);
    commands.insert_resource(Tree(
        assets.add(crown),
        assets.add(Color::srgb(0.07, 0.2, 0.1).into()),
    ));
}

/// Where a texel of a chunk lies in the world.
fn place(chunk: IVec2, texel: Vec2) -> Vec2 {
    (chunk.as_vec2() + texel / STEPS as f32) * CHUNK
}

fn stream(
    mut commands: Commands,
    terrain: Single<(Entity, &mut Terrain)>,
    camera: Single<&Transform, With<Camera3d>>,
    assets: Res<AssetServer>,
) {
    let (root, mut terrain) = terrain.into_inner();
    let center = (camera.translation.xz() / CHUNK).floor().as_ivec2();
    // Chunks go a little further out than they come, so that hovering over a border streams nothing.
    for (_, (entity, _)) in terrain
        .chunks
        .extract_if(|chunk, _| chunk.distance_squared(center) > (SIGHT + 1).pow(2))
    {
        commands.entity(entity).despawn();
    }
    let side = (STEPS + 1) as f32;
    // The square's corners lie on the centres of the outermost texels.
    let uv_transform = Affine2::from_scale_angle_translation(
        Vec2::splat(STEPS as f32 / side),
        0.0,
        Vec2::splat(0.5 / side),
    );
    for chunk in (-SIGHT..=SIGHT).flat_map(|y| (-SIGHT..=SIGHT).map(move |x| center + ivec2(x, y)))
    {
        if chunk.distance_squared(center) > SIGHT.pow(2) || terrain.chunks.contains_key(&chunk) {
            continue;
        }
        let generate = async move {
            Ok::<_, std::io::Error>(heights(STEPS + 1, |uv| {
                height(place(chunk, (uv * side).floor()))
            }))
        };
        let map = terrain
            .dug
            .get(&chunk)
            .cloned()
            .unwrap_or_else(|| assets.add_async(generate));
        let middle = place(chunk, Vec2::splat(STEPS as f32 / 2.0));
        let mut entity = commands.spawn((
            Mesh3d(terrain.square.clone()),
            MeshMaterial3d(terrain.material.clone()),
            Displacement {
                uv_transform,
                ..Displacement::new(map.clone(), 1.0)
            },
            Transform::from_xyz(middle.x, 0.0, middle.y),
            ChildOf(root),
        ));
        if chunk == valley::CHUNK {
            entity.insert(terrain.valley.clone());
        }
        terrain.chunks.insert(chunk, (entity.id(), map));
    }
}

fn stay_above_ground(
    mut camera: Single<&mut Transform, With<Camera3d>>,
    terrain: Single<Entity, With<Terrain>>,
    ground: Ground,
) {
    if let Some(floor) = ground.height(*terrain, camera.translation.xz()) {
        camera.translation.y = camera.translation.y.max(floor + 2.0);
    }
}

/// Plants and digs under the pointer.
fn work(
    mut commands: Commands,
    (window, camera): (
        Single<&Window>,
        Single<(&Camera, &GlobalTransform), With<Camera3d>>,
    ),
    (terrain, ground): (Single<Entity, With<Terrain>>, Ground),
    (buttons, panel): (Res<ButtonInput<MouseButton>>, Res<EguiWantsInput>),
    (tree, time): (Res<Tree>, Res<Time>),
    mut pressed_at: Local<Vec2>,
) {
    let Some(pointer) = window
        .cursor_position()
        .filter(|_| !panel.wants_any_pointer_input())
    else {
        return;
    };
    if buttons.just_pressed(MouseButton::Left) {
        *pressed_at = pointer;
    }
    let ray = camera.0.viewport_to_world(camera.1, pointer).ok();
    let Some(hit) = ray.and_then(|ray| ground.cast_ray(*terrain, ray, 5000.0)) else {
        return;
    };
    if buttons.just_released(MouseButton::Left) && pointer.distance(*pressed_at) < 4.0 {
        let size = 0.7 + 0.6 * value_noise(hit.point.xz()).0;
        commands.spawn((
            Mesh3d(tree.0.clone()),
            MeshMaterial3d(tree.1.clone()),
            Transform::from_translation(hit.point).with_scale(Vec3::splat(size)),
        ));
    }
    if buttons.pressed(MouseButton::Right) {
        let (center, depth) = (hit.point.xz(), 15.0 * time.delta_secs());
        commands.queue(EditGround::new(
            *terrain,
            center,
            BRUSH_RADIUS,
            move |point| {
                let nearness = 1.0 - point.xz().distance(center) / BRUSH_RADIUS;
                point.y - depth * SmoothStepCurve.sample_clamped(nearness)
            },
        ));
    }
}

fn keep_dug_map(changed: On<GroundChanged>, mut terrain: Single<&mut Terrain>) {
    let mut chunks = terrain.chunks.iter();
    let dug = chunks.find(|(_, (entity, _))| *entity == changed.mesh);
    let dug = dug.map(|(&chunk, (_, map))| (chunk, map.clone()));
    terrain.dug.extend(dug);
}
