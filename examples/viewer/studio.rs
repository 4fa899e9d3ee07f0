//! Puts a floor, lights and a camera round the model, in its own units, and adds the effects.

use bevy::{
    light::CascadeShadowConfigBuilder,
    pbr::wireframe::{Wireframe, WireframeColor},
    prelude::*,
    window::PrimaryWindow,
    world_serialization::WorldInstance,
};
use bevy_shadecraft::prelude::*;

use crate::{
    common::{Loading, Orbit, Selected},
    loading::{Files, Staged, report_error},
    options::Options,
};

pub fn plugin(app: &mut App) {
    let is_spawned = any_match_filter::<(
        With<Selected>,
        Or<(With<Mesh3d>, (With<WorldInstance>, With<Children>))>,
    )>;
    let is_watched = any_with_component::<PrimaryWindow>;
    app.insert_resource(ClearColor(Color::srgb(0.2, 0.23, 0.29)))
        .insert_resource(GlobalAmbientLight {
            brightness: 250.0,
            ..default()
        })
        .add_systems(Startup, |mut commands: Commands| {
            _ = commands.spawn(Camera3d::default())
        })
        .add_systems(
            First,
            set_up
                .pipe(report_error)
                .run_if(resource_exists::<Loading>.and_then(is_spawned)),
        )
        .add_systems(
            Update,
            play_first_animation.run_if(
                is_watched
                    .and_then(resource_exists::<Files>)
                    .and_then(not(resource_exists::<Loading>)),
            ),
        );
}

fn set_up(world: &mut World) -> Result<(), String> {
    let options = world.resource::<Options>().clone();
    let model = world
        .query_filtered::<Entity, With<Selected>>()
        .single(world)
        .expect("the model is spawned");
    let (min, max) = headless::bounding_box(world, model)
        .filter(|(min, max)| min != max)
        .ok_or("the model has nothing to draw")?;
    let (center, radius) = (min.midpoint(max), min.distance(max) / 2.0);
    let floor = center.with_y(min.y - 0.002 * radius);

    add_floor_and_sun(world, floor, radius);
    add_model_effects(world, model, &options, radius);

    // The model's sphere fits the narrower side of the picture.
    let half_view = (PerspectiveProjection::default().fov / 2.0).tan()
        * (options.output.size.x as f32 / options.output.size.y as f32).min(1.0);
    let eye = center + vec3(0.66, 0.3, 0.65) * radius / half_view.atan().sin();
    let projection = Projection::from(PerspectiveProjection {
        near: 0.01 * radius,
        far: 1000.0 * radius,
        ..default()
    });
    let camera = world
        .query_filtered::<Entity, With<Camera3d>>()
        .single(world)
        .expect("there is one camera");
    let mut camera = world.entity_mut(camera);
    camera.insert((Orbit::camera(eye, center), projection));
    if options.ink {
        camera.insert(InkLines {
            thinning_distance: 5.0 * radius,
            ..default()
        });
    }
    if options.edges {
        camera.insert(ImageEdges::default());
    }
    if options.fog {
        let falloff = FogShape::Height {
            visibility: 30.0 * radius,
            base: floor.y,
            thickness: (0.8 * radius).max(0.05),
        };
        camera.insert(FogLighting {
            falloff,
            ceiling: floor.y + 10.0 * radius,
            color: Color::srgb(0.25, 0.3, 0.4),
            ..default()
        });
        let lamp = PointLight {
            color: Color::srgb(1.0, 0.6, 0.25),
            intensity: 1.2e5 * radius * radius,
            range: 4.0 * radius,
            radius: 0.04 * radius,
            ..default()
        };
        world.spawn((
            Staged,
            lamp,
            Transform::from_translation(floor + vec3(-1.3, 0.9, 0.3) * radius),
        ));
    }
    world.remove_resource::<Loading>();
    Ok(())
}

fn add_floor_and_sun(world: &mut World, floor: Vec3, radius: f32) {
    let mesh = world.add_asset(
        Plane3d::default()
            .mesh()
            .size(3000.0 * radius, 3000.0 * radius)
            .subdivisions(63),
    );
    let material = world.add_asset::<StandardMaterial>(StandardMaterial {
        perceptual_roughness: 1.0,
        ..Color::srgb(0.36, 0.38, 0.42).into()
    });
    world.spawn((
        Staged,
        Mesh3d(mesh),
        MeshMaterial3d(material),
        Transform::from_translation(floor),
        bevy::light::NotShadowCaster,
    ));
    world.spawn((
        Staged,
        DirectionalLight {
            illuminance: 3500.0,
            shadow_maps_enabled: true,
            shadow_depth_bias: 0.01 * radius,
            ..default()
        },
        CascadeShadowConfigBuilder {
            num_cascades: 2,
            minimum_distance: 0.01 * radius,
            first_cascade_far_bound: 4.0 * radius,
            maximum_distance: 20.0 * radius,
            ..default()
        }
        .build(),
        Transform::default().looking_to(vec3(-0.7, -0.9, 0.25), Vec3::Y),
    ));
}

fn add_model_effects(world: &mut World, model: Entity, options: &Options, radius: f32) {
    if options.wireframe {
        for part in headless::meshes_under(world, model) {
            world.entity_mut(part).insert((
                Wireframe,
                WireframeColor {
                    color: Color::BLACK,
                },
            ));
        }
    }
    let height_map = world.resource::<Files>().height_map.clone();
    let mut model = world.entity_mut(model);
    if options.toon {
        model.insert(ToonShading::default());
    }
    if options.flat {
        model.insert(FlatShaded);
    }
    if options.tessellate.is_some() || options.crease.is_some() || options.subdivide {
        let usual = if options.subdivide {
            Tessellated::subdivision_surface()
        } else {
            default()
        };
        model.insert(Tessellated {
            detail: options.tessellate.unwrap_or(usual.detail),
            crease_angle: options.crease.unwrap_or(usual.crease_angle),
            ..usual
        });
    }
    if let Some(map) = height_map {
        model.insert(Displacement::new(
            map,
            options.height.unwrap_or(radius / 20.0),
        ));
    }
    if let Some(width) = options.outline {
        model.insert(Outlined { width, ..default() });
    }
}

fn play_first_animation(
    mut commands: Commands,
    mut players: Query<(Entity, &mut AnimationPlayer), Without<AnimationGraphHandle>>,
    (files, gltfs): (Res<Files>, Res<Assets<Gltf>>),
    mut graphs: ResMut<Assets<AnimationGraph>>,
) {
    let clip = files
        .model
        .id()
        .try_typed()
        .ok()
        .and_then(|id| gltfs.get(id)?.animations.first());
    for ((entity, mut player), clip) in players.iter_mut().zip(clip.into_iter().cycle()) {
        let (graph, node) = AnimationGraph::from_clip(clip.clone());
        player.play(node).repeat();
        commands
            .entity(entity)
            .insert(AnimationGraphHandle(graphs.add(graph)));
    }
}
