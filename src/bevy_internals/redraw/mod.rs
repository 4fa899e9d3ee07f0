//! Draws chosen meshes once more: into textures of ids, or late in the main pass.

pub(crate) mod id_phase;
pub(crate) mod id_pipelines;
pub(crate) mod id_queue;
pub(crate) mod late;

use bevy::render::{sync_world::MainEntity, view::RenderVisibleEntitiesClass};

/// Bevy's own test needs the render world's entity, which most meshes lack.
fn is_visible(visible: &RenderVisibleEntitiesClass, mesh: MainEntity) -> bool {
    let listed = (visible.entities_cpu_culling).binary_search_by_key(&mesh, |&(_, mesh)| mesh);
    listed.is_ok() || visible.entities_gpu_culling.contains_key(&mesh)
}
