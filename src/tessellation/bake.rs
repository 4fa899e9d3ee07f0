//! Turns a tessellated entity into a `Mesh`: by reading it back from the GPU, or on the CPU where there is no renderer.

use std::{sync::Arc, time::Duration};

use bevy::{ecs::entity::EntityHashMap, math::bounding::BoundingVolume, mesh::Indices, prelude::*};

use super::{
    Detail, TriangleBudget,
    background::{Allowance, Background},
    ground::Shapes,
    placement::scale_of,
    plan::{GeneratedMesh, Limits, MeshInstance, Placement, Planner, Tile},
    planning::{Planned, Planning},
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
    /// All that was set before the request has been prepared, and is planned in the next frame.
    Prepared,
    /// There is a reading for each tile.
    Reading(Vec<MeshReading>, Arc<GeneratedMesh>),
    /// The CPU makes the meshes of all entities that asked together, as there is no renderer.
    Making(Arc<Background<EntityHashMap<Mesh>>>),
}

pub(super) fn advance(
    mut commands: Commands,
    planning: Res<Planning>,
    mut readbacks: ResMut<MeshReadbacks>,
    mut requests: Query<(Entity, &mut Progress, Option<&Planned>), With<BakeTessellation>>,
) {
    for (entity, mut progress, planned) in &mut requests {
        match (&*progress, planned) {
            _ if planning.waiting.contains(&entity) => *progress = Progress::Asked,
            (Progress::Asked | Progress::Making(_), _)
                if !planning.planner.preparation.is_ready(entity) => {}
            (Progress::Asked | Progress::Making(_), _) => *progress = Progress::Prepared,
            (Progress::Prepared, None) if planning.planner.contains(entity) => {
                *progress = Progress::Asked
            }
            (Progress::Prepared, None) => answer(&mut commands, entity, None),
            (Progress::Prepared, Some(planned)) => {
                let read = |tile: &Arc<Tile>| match tile.mesh_from_cpu() {
                    Some(mesh) => Arc::new(Ok(mesh).into()),
                    None => readbacks.read(tile.mesh_id()),
                };
                *progress = Progress::Reading(
                    planned.tiles.iter().map(read).collect(),
                    planned.mesh.clone(),
                );
            }
            (Progress::Reading(readings, generated), _) => {
                let Some(meshes) =
                    (readings.iter().map(|reading| reading.get())).collect::<Option<Vec<_>>>()
                else {
                    continue;
                };
                match meshes.into_iter().cloned().collect() {
                    Ok(meshes) => answer(&mut commands, entity, joined(meshes, generated)),
                    // The shaders were still compiling.
                    Err(_) => *progress = Progress::Prepared,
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
    let mut asked = Vec::new();
    for (entity, progress) in &requests {
        if let Progress::Making(meshes) = progress {
            (meshes.get())
                .inspect(|meshes| answer(&mut commands, entity, meshes.get(&entity).cloned()));
            continue;
        }
        match shapes
            .describe(entity)
            .map(|description| (description.settings, description))
        {
            Err(Unavailable::Loading) => {}
            Err(_) | Ok((None, _)) => answer(&mut commands, entity, None),
            Ok((Some(settings), description)) => {
                let instance = MeshInstance {
                    source: description.source,
                    asset: None,
                    settings,
                    maps: description.maps,
                    is_posed: false,
                    can_tile: false,
                    is_shaded: false,
                };
                asked.push((
                    entity,
                    instance,
                    Placement::at(description.transform, scale_of(&description.transform)),
                ));
            }
        }
    }
    if !asked.is_empty() {
        // The budget is for each of them, as none is drawn.
        let triangles = u64::from(budget.0.max(1)) * asked.len() as u64;
        let entities = Vec::from_iter(asked.iter().map(|&(entity, ..)| entity));
        let meshes = Arc::new(Background::start(1, &mut Allowance(0), move || {
            make(asked, triangles)
        }));
        for entity in entities {
            *requests.get_mut(entity).expect("it has asked").1 = Progress::Making(meshes.clone());
        }
    }
}

fn make(asked: Vec<(Entity, MeshInstance, Placement)>, triangles: u64) -> EntityHashMap<Mesh> {
    let mut planner = Planner::default();
    for (entity, mut instance, placement) in asked {
        if let (Detail::PixelError(pixels), Ok(welded)) =
            (instance.settings.detail, instance.source.welded())
        {
            let size =
                2.0 * (Vec3::from(welded.bounds.half_size()) * placement.scale).max_element();
            instance.settings.detail = Detail::Distance(pixels * PIXEL_OF_SIZE * size);
        }
        planner.set_mesh(entity, instance, placement);
    }
    (planner.preparation).advance(Duration::ZERO, Duration::ZERO, &mut Allowance(u64::MAX));
    planner.adopt();
    let limits = Limits {
        triangles,
        input_bytes: u64::MAX,
        output_bytes: u32::MAX.into(),
        has_compute: false,
    };
    let answers = planner.plan(Vec::new(), 0, limits).into_iter();
    (answers.filter_map(|(entity, answer)| Some((entity, answer.ok()?.tiles[0].mesh_from_cpu()?))))
        .collect()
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
        .zip(&generated.tiles)
        .map(|(mesh, tile)| without_internals(mesh, tile));
    meshes.reduce(|mut all, mesh| {
        all.merge(&mesh).expect("tiles have the same attributes");
        all
    })
}

fn without_internals(mut mesh: Mesh, tile: &Tile) -> Mesh {
    let Some((pieces, geometry)) = tile.pieces() else {
        return without_motion(mesh, tile);
    };
    if geometry.has_base_normals {
        let normals = geometry
            .to_mesh(pieces, false)
            .remove_attribute(Mesh::ATTRIBUTE_NORMAL);
        mesh.insert_attribute(
            Mesh::ATTRIBUTE_NORMAL,
            normals.expect("every tile has normals"),
        );
    }
    mesh
}

/// Drops the stand-in triangle of empty stages, and the morph target that carries their motion.
fn without_motion(mut mesh: Mesh, tile: &Tile) -> Mesh {
    let indices = mesh.remove_indices().filter(|_| tile.triangles > 0);
    let mut plain = Mesh::new(mesh.primitive_topology(), mesh.asset_usage);
    for (attribute, values) in mesh.attributes() {
        plain.insert_attribute(*attribute, values.clone());
    }
    plain.with_inserted_indices(indices.unwrap_or(Indices::U32(Vec::new())))
}
