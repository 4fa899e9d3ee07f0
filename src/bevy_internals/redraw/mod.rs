//! Draws chosen meshes once more: into a texture of ids, or late in the main pass.

pub(crate) mod id_phase;
pub(crate) mod id_queue;
pub(crate) mod late;
