//! Reads a tessellated entity back into a `Mesh`.

use std::{
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use bevy::{mesh::Indices, prelude::*};

use super::{
    plan::GeneratedMesh,
    planning::{Planned, Planning},
};
use crate::bevy_internals::mesh_readback::{MeshReadbacks, MeshReading};

/// Insert this on a tessellated mesh entity to get its triangles as a `Mesh`, as for a collider.
///
/// Some frames later the component is removed and [`TessellationBaked`] is triggered.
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
    /// No tessellation component reaches the entity, it is drawn as it is, or there is no renderer.
    #[error("the entity is not tessellated")]
    NotTessellated,
}

#[derive(Component, Default)]
pub(super) enum Progress {
    #[default]
    Asked,
    /// Until this round, which knows all that was set before the request, has finished.
    Planning(u64),
    Reading(MeshReading, Arc<GeneratedMesh>),
}

pub(super) fn advance(
    mut commands: Commands,
    planning: Res<Planning>,
    mut readbacks: ResMut<MeshReadbacks>,
    mut requests: Query<(Entity, &mut Progress, Option<&Planned>), With<BakeTessellation>>,
) {
    for (entity, mut progress, planned) in &mut requests {
        let step = match &*progress {
            _ if planning.waiting.contains(&entity) => Continue(Progress::Asked),
            Progress::Asked => Continue(Progress::Planning(planning.started + 1)),
            Progress::Planning(round) if planning.is_planning() && planning.finished < *round => {
                continue;
            }
            Progress::Planning(_) => match planned {
                Some(Planned(surface)) => Continue(Progress::Reading(
                    readbacks.read(surface.mesh_id()),
                    surface.clone(),
                )),
                None => Break(Err(BakeError::NotTessellated)),
            },
            Progress::Reading(reading, surface) => match reading.get() {
                None => continue,
                // The shaders were still compiling.
                Some(None) => Continue(Progress::Planning(0)),
                Some(Some(mesh)) => Break(Ok(without_internals(mesh.clone(), surface))),
            },
        };
        match step {
            Continue(next) => *progress = next,
            Break(mesh) => answer(&mut commands, entity, mesh),
        }
    }
}

/// Without a renderer nothing is tessellated.
pub(super) fn refuse(mut commands: Commands, requests: Query<Entity, With<BakeTessellation>>) {
    for entity in &requests {
        answer(&mut commands, entity, Err(BakeError::NotTessellated));
    }
}

fn answer(commands: &mut Commands, entity: Entity, mesh: Result<Mesh, BakeError>) {
    commands
        .entity(entity)
        .try_remove::<(BakeTessellation, Progress)>();
    commands.trigger(TessellationBaked { entity, mesh });
}

/// Drops the stand-in triangle of an empty surface, and the morph target that carries motion.
fn without_internals(mut mesh: Mesh, surface: &GeneratedMesh) -> Mesh {
    if surface.recipe.is_some() {
        return mesh;
    }
    let indices = mesh
        .remove_indices()
        .filter(|_| surface.plan.primitive_count > 0);
    let mut plain = Mesh::new(mesh.primitive_topology(), mesh.asset_usage);
    for (attribute, values) in mesh.attributes() {
        plain.insert_attribute(*attribute, values.clone());
    }
    plain.with_inserted_indices(indices.unwrap_or(Indices::U32(Vec::new())))
}
