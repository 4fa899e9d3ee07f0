//! What a game sets.

use bevy::prelude::*;

use crate::{
    edges::Edges,
    engine::checked::{Check, Repairs},
};

/// Shades every triangle with its own face normal, taken from screen-space derivatives.
///
/// Put it on a mesh with a `StandardMaterial`, or on an ancestor. The mesh needs no normals and
/// gains no vertices, and the facets follow skinning, morphs and tessellation.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
pub struct FlatShaded;

impl Check for FlatShaded {}

/// Finds the edges in a mesh's base colour texture, as it lies on the screen, and paints them on.
///
/// Put it on a mesh with a `StandardMaterial`, or on an ancestor. There is no extra pass, so the
/// texture may change in every frame, as video or a render target does.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct TextureEdges(pub Edges);

impl Check for TextureEdges {
    fn check(&mut self, repairs: &mut Repairs) {
        self.0.check(repairs);
    }
}
