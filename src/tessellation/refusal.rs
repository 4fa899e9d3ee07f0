//! The reasons for drawing less than was asked, each with its cure.

use crate::common::heights::MapError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("its mesh has no triangle with three distinct, finite corners; it is drawn as it is")]
    NoTriangles,
    #[error("its mesh has an index past its last vertex; it is drawn as it is")]
    IndexOutOfRange,
    #[error(
        "its vertices exceed 256 bytes or have an attribute that is no multiple of 4 bytes; it is \
         drawn as it is. Widen or remove that attribute"
    )]
    VertexLayout,
    #[error("its mesh cannot be read from the GPU; give it `RenderAssetUsages::MAIN_WORLD` too")]
    UnreadableMesh,
    #[error(
        "one of its buffers is larger than this device allows, even uncut; split it into smaller meshes"
    )]
    TooLarge,
    #[error("its patches do not have the 16 points of a bicubic one; give it a `PatchShader`")]
    NotBicubic,
    #[error("its mesh has no UVs, so it is not displaced; make the `Displacement` triplanar")]
    NoUvs,
    #[error("its height map is missing or failed to load, so it is not displaced")]
    MapFailed,
    #[error(
        "its height map is written by the GPU, which takes compute shaders, so it is not displaced"
    )]
    LiveMap,
    #[error(transparent)]
    Map(#[from] MapError),
}
