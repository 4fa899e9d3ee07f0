//! Turns a tessellated entity into a `Mesh`: by reading it back from the GPU, or on the CPU where there is no renderer.

use std::sync::{Arc, OnceLock};

use bevy::{
    math::bounding::BoundingVolume,
    mesh::{Indices, VertexAttributeValues},
    prelude::*,
};

use super::{
    Detail, TriangleBudget,
    control::axis_lengths,
    ground::Shapes,
    instances::steadied,
    plan::{
        GeneratedMesh, Instance, Limits, MeshInstance, Plan, Round, SharedPlanner, Tile, Versioned,
    },
    planning::{Planned, Planning},
    slices::{self, Lane},
    sources::Unavailable,
};
use crate::bevy_internals::mesh_readback::{MeshReadbacks, MeshReading};

/// Without a renderer, a pixel counts as this share of a mesh's size.
const PIXEL_OF_SIZE: f32 = 1e-3;

/// Insert this on a tessellated mesh entity to get its triangles as a `Mesh`, as for a collider.
///
/// Some frames later the component is removed and [`TessellationBaked`] is triggered. A hidden entity
/// can be baked too. Without a renderer there is no camera, so [`Detail::PixelError`](super::Detail) is then
/// that many thousandths of the mesh's size; [`Detail::Distance`](super::Detail) says it in metres.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn bake(mut commands: Commands, terrain: Entity) {
/// commands.entity(terrain).insert(BakeTessellation).observe(|baked: On<TessellationBaked>| {
///     if let Ok(mesh) = &baked.mesh {
///         info!("{} vertices", mesh.count_vertices());
///     }
/// });
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Progress)]
pub struct BakeTessellation;

/// The answer to [`BakeTessellation`].
#[derive(EntityEvent, Debug)]
pub struct TessellationBaked {
    /// The entity that was baked.
    pub entity: Entity,
    /// In the entity's own space and rest pose, with all attributes and morph targets.
    pub mesh: Result<Mesh, BakeError>,
}

/// Why there is no baked mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BakeError {
    /// No tessellation component reaches the entity, or it is drawn as it is.
    #[error("the entity is not tessellated")]
    NotTessellated,
}

#[derive(Component, Default)]
pub(super) enum Progress {
    #[default]
    Asked,
    /// Until this round, which knows all that was set before the request, has been answered.
    Planning(u64),
    /// One reading for each tile.
    Reading(Vec<MeshReading>, Arc<GeneratedMesh>),
    /// Without a renderer.
    Making(MeshReading),
}

pub(super) fn advance(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut readbacks: ResMut<MeshReadbacks>,
    mut requests: Query<(Entity, &mut Progress, Option<&Planned>), With<BakeTessellation>>,
) {
    for (entity, mut progress, planned) in &mut requests {
        match (&*progress, planned) {
            _ if planning.waiting.contains(&entity) => *progress = Progress::Asked,
            (Progress::Asked | Progress::Making(_), _) => {
                *progress = Progress::Planning(planning.ask_for_round())
            }
            (Progress::Planning(round), _) if !planning.has_settled(*round) => {}
            (Progress::Planning(_), None) => answer(&mut commands, entity, None),
            (Progress::Planning(_), Some(planned)) => {
                let read = |tile: &Arc<Tile>| match tile.mesh_from_cpu() {
                    Some(mesh) => Arc::new(Some(mesh).into()),
                    None => readbacks.read(tile.mesh_id()),
                };
                *progress = Progress::Reading(
                    planned.tiles().iter().map(read).collect(),
                    planned.mesh.clone(),
                );
            }
            (Progress::Reading(readings, generated), _) => {
                let Some(meshes) = readings
                    .iter()
                    .map(|reading| reading.get())
                    .collect::<Option<Vec<_>>>()
                else {
                    continue;
                };
                match meshes.into_iter().cloned().collect() {
                    Some(meshes) => answer(&mut commands, entity, joined(meshes, generated)),
                    // The shaders were still compiling.
                    None => *progress = Progress::Planning(0),
                }
            }
        }
    }
}

/// Entities that ask in one frame are planned together, so that their seams are closed.
pub(super) fn advance_without_renderer(
    mut commands: Commands,
    shapes: Shapes,
    budget: Res<TriangleBudget>,
    mut requests: Query<(Entity, &mut Progress), With<BakeTessellation>>,
) {
    slices::advance(std::time::Duration::from_millis(10));
    let mut asked = Vec::new();
    for (entity, mut progress) in &mut requests {
        if let Progress::Making(reading) = &*progress {
            reading
                .get()
                .inspect(|&mesh| answer(&mut commands, entity, mesh.clone()));
            continue;
        }
        let instance = shapes.describe(entity).map(|description| {
            Some(MeshInstance {
                source: description.source,
                settings: description.settings?,
                maps: description.maps,
                transform: description.transform,
                scale: axis_lengths(&description.transform).map(steadied),
                is_posed: false,
                posed_bounds: None,
                can_tile: false,
                is_shaded: false,
                layers: default(),
            })
        });
        match instance {
            Err(Unavailable::Loading) => {}
            Err(_) | Ok(None) => answer(&mut commands, entity, None),
            Ok(Some(instance)) => {
                let reading = Arc::new(OnceLock::new());
                *progress = Progress::Making(reading.clone());
                asked.push((entity, instance, reading));
            }
        }
    }
    if !asked.is_empty() {
        // The budget is for each of them, as none is drawn.
        let triangles = u64::from(budget.0.max(1)) * asked.len() as u64;
        slices::spawn(Lane::Long, async move || make(asked, triangles).await);
    }
}

async fn make(mut asked: Vec<(Entity, MeshInstance, MeshReading)>, triangles: u64) {
    for (_, instance, _) in &mut asked {
        instance.source.prepare().await;
        if let (Detail::PixelError(pixels), Ok(welded)) =
            (instance.settings.detail, instance.source.welded())
        {
            let size = 2.0 * (Vec3::from(welded.bounds.half_size()) * instance.scale).max_element();
            instance.settings.detail = Detail::Distance(pixels * PIXEL_OF_SIZE * size);
        }
    }
    let change = |instance: &MeshInstance| {
        Some(Versioned {
            epoch: 0,
            instance: Instance::Mesh(Arc::new(instance.clone())),
        })
    };
    let changes = asked
        .iter()
        .map(|(entity, instance, _)| (*entity, change(instance)))
        .collect();
    let limits = Limits {
        triangles,
        input_bytes: u64::MAX,
        output_bytes: u32::MAX.into(),
        has_compute: false,
    };
    let planner = SharedPlanner::default();
    planner
        .settle(Round {
            number: 1,
            changes,
            viewers: Vec::new(),
            has_edited_maps: false,
            limits,
        })
        .await;

    let answers = planner
        .collect()
        .1
        .into_iter()
        .map(|(entity, _, result)| (entity, result.ok()));
    let answers: bevy::ecs::entity::EntityHashMap<_> = answers.collect();
    for (entity, _, reading) in asked {
        let generated = answers.get(&entity).and_then(Option::as_ref);
        _ = reading.set(generated.and_then(|generated| generated.tiles()[0].mesh_from_cpu()));
    }
}

fn answer(commands: &mut Commands, entity: Entity, mesh: Option<Mesh>) {
    commands
        .entity(entity)
        .try_remove::<(BakeTessellation, Progress)>();
    commands.trigger(TessellationBaked {
        entity,
        mesh: mesh.ok_or(BakeError::NotTessellated),
    });
}

/// The meshes of all tiles as one that any material can draw.
fn joined(meshes: Vec<Mesh>, generated: &GeneratedMesh) -> Option<Mesh> {
    let meshes = meshes
        .into_iter()
        .zip(generated.tiles())
        .map(|(mesh, tile)| without_internals(mesh, tile));
    meshes.reduce(|mut all, mesh| {
        all.merge(&mesh).expect("tiles have the same attributes");
        all
    })
}

fn without_internals(mut mesh: Mesh, tile: &Tile) -> Mesh {
    let Some(geometry) = &tile.geometry else {
        return without_motion(mesh, tile);
    };
    if let (true, Plan::Listed { vertices, .. }) = (geometry.has_base_normals, &tile.plan) {
        let normals = vertices.iter().map(|vertex| vertex.normal.to_array());
        mesh.insert_attribute(
            Mesh::ATTRIBUTE_NORMAL,
            VertexAttributeValues::Float32x3(normals.collect()),
        );
    }
    mesh
}

/// Drops the stand-in triangle of empty stages, and the morph target that carries their motion.
fn without_motion(mut mesh: Mesh, tile: &Tile) -> Mesh {
    let indices = mesh
        .remove_indices()
        .filter(|_| tile.plan.primitive_count() > 0);
    let mut plain = Mesh::new(mesh.primitive_topology(), mesh.asset_usage);
    for (attribute, values) in mesh.attributes() {
        plain.insert_attribute(*attribute, values.clone());
    }
    plain.with_inserted_indices(indices.unwrap_or(Indices::U32(Vec::new())))
}
