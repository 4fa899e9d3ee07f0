//! The parts of a view that meshes with lines cover, so that one small outline costs little.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoFrustumCulling},
    },
    ecs::query::QueryData,
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
};

use crate::common::screen::{MainPassItem, box_on_screen};

/// In normalised device coordinates.
#[derive(Clone, Copy)]
pub(super) struct Area(Rect);

#[derive(Clone, Copy)]
pub(super) struct Areas {
    pub outlined: Area,
    pub x_rayed: Area,
    pub inked: Area,
}

#[derive(QueryData)]
pub(super) struct MeshBounds {
    visibility: &'static ViewVisibility,
    transform: &'static GlobalTransform,
    aabb: Option<&'static Aabb>,
    is_unbounded: Has<NoFrustumCulling>,
    is_morphed: Has<MeshMorphWeights>,
    is_skinned: Has<SkinnedMesh>,
    follows_skin: Has<DynamicSkinnedMeshBounds>,
}

impl Area {
    pub const NONE: Self = Self(Rect::EMPTY);
    pub const ALL: Self = Self(Rect {
        min: Vec2::NEG_ONE,
        max: Vec2::ONE,
    });

    pub fn of<'a>(
        meshes: impl Iterator<Item = MeshBoundsItem<'a, 'a>>,
        clip_from_world: &Mat4,
    ) -> Self {
        let mut area = Rect::EMPTY;
        for mesh in meshes {
            let covered = mesh.on_screen(clip_from_world);
            area = covered.map_or(area, |covered| area.union(covered));
            // Looking at more meshes could save only a little.
            if area.size().min_element() > 0.75 * Self::ALL.0.width() {
                return Self::ALL;
            }
        }
        Self(area)
    }

    /// From the viewport's corner, with `reach` pixels round it. `None` if it is empty.
    pub fn pixels(self, reach: f32, main_pass: MainPassItem) -> Option<URect> {
        let size = main_pass.size().as_vec2();
        let [a, b] = [self.0.min, self.0.max].map(|ndc| (ndc * vec2(0.5, -0.5) + 0.5) * size);
        // Two more allow for rounding and for the jitter of TAA.
        let pixels = Rect::from_corners(a, b).inflate(reach + 2.0);
        let pixels = (pixels.intersect(Rect::from_corners(Vec2::ZERO, size))).as_urect();
        (!self.0.is_empty() && !pixels.is_empty()).then_some(pixels)
    }
}

impl Areas {
    pub const ALL: Self = Self {
        outlined: Area::ALL,
        x_rayed: Area::ALL,
        inked: Area::ALL,
    };
}

impl MeshBoundsItem<'_, '_> {
    /// In normalised device coordinates. `None` if it is out of sight.
    pub fn on_screen(&self, clip_from_world: &Mat4) -> Option<Rect> {
        if !self.visibility.get() {
            return None;
        }
        let holds = !(self.is_unbounded || self.is_morphed) && self.follows_skin == self.is_skinned;
        match self.aabb.filter(|_| holds) {
            Some(aabb) => box_on_screen(aabb, &(*clip_from_world * self.transform.to_matrix())),
            None => Some(Area::ALL.0),
        }
    }
}
