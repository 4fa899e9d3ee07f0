//! Control meshes: a game's triangles as curved patches that know who owns each edge and corner.
//!
//! A point on an edge or a corner is always computed by its owner, whichever patch asks for it.
//! That is why hard edges, UV seams and the borders between meshes cannot crack.

mod attributes;
pub(super) mod bezier;
mod build;
mod junctions;
mod limit;
mod plane;
mod quads;
mod rims;
mod sag;
mod smoothing;
mod soup;
mod source;
mod subdivision;
mod tree;
mod weld;
mod welded;

use std::{ops::Range, sync::OnceLock};

use bevy::{
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

pub(super) use self::{
    attributes::{Attributes, VertexLayout, blended_morph},
    junctions::{Cut, Spokes, sort_cuts},
    plane::Plane,
    sag::Sag,
    soup::{Member, axis_lengths, max_scale},
    source::{Source, has_faces},
    tree::{Node, PatchTree},
    weld::{NONE, Welder},
    welded::Welded,
};
use super::{Curvature, Id, Tessellated};

/// What the faces of one smooth sheet share at one vertex. `control_mesh.wgsl` reads it by offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Wedge {
    pub position: Vec3,
    /// The direction of displacement, which all wedges at this position share.
    pub direction: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    /// The corner (three times the patch, plus 0 to 2) that computes this position.
    pub owner: u32,
}

/// A curved triangle. Side `n` runs from corner `n` to the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Patch {
    pub wedges: [u32; 3],
    pub member: u32,
    /// The Bézier patch that this triangle is half of, if any.
    net: u32,
    /// Twice the side that computes this edge, plus one if it runs the other way.
    pub edge_owners: [u32; 3],
    /// For each side, the offsets of its two inner PN control points.
    pub bulges: [[Vec3; 2]; 3],
    /// For each side, how the normal in its middle differs from the mean of those at its ends, out of [`BEND_STEPS`].
    bends: [[i8; 4]; 3],
    /// A bit for each side and then for each corner at which another sheet meets it at an angle.
    pub hard_parts: u32,
}

/// A bend has up to half a unit along each axis.
const BEND_STEPS: f32 = 254.0;

/// The settings that a control mesh depends on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rounding {
    pub crease_angle: f32,
    pub is_phong: bool,
    pub is_subdivided: bool,
}

pub(super) struct ControlMesh {
    pub id: Id,
    /// The source that its own patches were made from.
    pub source: Id,
    pub wedges: Vec<Wedge>,
    /// The mesh's own wedges come first.
    pub own_wedge_count: u32,
    pub attributes: Attributes,
    /// The mesh's patches, and the neighbours' patches that touch them.
    pub patches: Vec<Patch>,
    pub own_patches: Range<usize>,
    pub nets: Vec<bezier::Net>,
    /// Each patch's number among the patches of its own mesh.
    pub faces: Vec<u32>,
    /// For each member, the transform from our space into its own.
    pub to_members: Vec<Affine3A>,
    pub tree: PatchTree,
    pub plane: Option<Plane>,
    pub bounds: Aabb3d,
    pub mean_edge: f32,
    /// Whether it encloses a volume by itself, and so hides the backs of its faces.
    pub is_closed: bool,
    sags: OnceLock<Vec<Sag>>,
    max_bulge: f32,
    common_direction: Option<Vec3>,
    has_hard_edges: bool,
    rings: weld::Rings,
}

impl From<&Tessellated> for Rounding {
    fn from(settings: &Tessellated) -> Self {
        Self {
            crease_angle: settings.crease_angle,
            is_phong: settings.curvature == Curvature::Phong,
            is_subdivided: settings.curvature == Curvature::CatmullClark,
        }
    }
}

impl Patch {
    /// Returns the offset from the flat triangle to the curved one, as `side_bulge` in `shapes.wgsl` does.
    /// `at` has the weights of the second and third corner.
    #[inline]
    pub fn bulge_at(&self, at: Vec2) -> Vec3A {
        let side = |[leaving, arriving]: [Vec3; 2], a: f32, b: f32, c: f32| {
            (Vec3A::from(leaving) * (a + 0.5 * c) + Vec3A::from(arriving) * (b + 0.5 * c))
                * (3.0 * a * b)
        };
        let (a, b, c) = (1.0 - at.x - at.y, at.x, at.y);
        side(self.bulges[0], a, b, c)
            + side(self.bulges[1], b, c, a)
            + side(self.bulges[2], c, a, b)
    }

    /// Returns what its normal has beyond a linear blend of those at its corners, as `normal_bend` in `surface.wgsl` does.
    pub fn bend_at(&self, at: Vec2) -> Vec3A {
        let [a, b, c] = self
            .bends
            .map(|[x, y, z, _]| Vec3A::new(x.into(), y.into(), z.into()));
        let first = 1.0 - at.x - at.y;
        (a * first * at.x + b * at.x * at.y + c * at.y * first) * (4.0 / BEND_STEPS)
    }
}

impl ControlMesh {
    pub fn wedge(&self, patch: &Patch, corner: usize) -> &Wedge {
        &self.wedges[patch.wedges[corner] as usize]
    }

    pub fn own_member(&self) -> u32 {
        self.patches[self.own_patches.start].member
    }

    pub fn net(&self, patch: &Patch) -> Option<&bezier::Net> {
        self.nets.get(patch.net as usize)
    }

    /// Every side on the same edge as `side`, and whether it runs the other way.
    pub fn sides_around(&self, side: usize) -> impl Iterator<Item = (usize, bool)> + Clone + '_ {
        let rings = &self.rings;
        rings
            .around(side)
            .map(move |other| (other, rings.reversed[other] != rings.reversed[side]))
    }

    /// How far the curved surface can leave the flat triangles.
    pub fn max_bulge(&self, strength: f32) -> f32 {
        self.max_bulge * strength
    }

    /// Returns the sag of each of its own patches. The first call takes long.
    pub fn sags(&self) -> &[Sag] {
        self.sags.get_or_init(|| Sag::of_all(self))
    }

    /// How far one metre of displacement can move a point along each axis, in the mesh's units.
    pub fn direction_reach(&self, scale: Vec3) -> Vec3 {
        // A plane moves along its normal only. At a hard edge, `displaced` goes up to twice as far.
        match self.common_direction {
            Some(direction) => (direction / scale).normalize_or_zero().abs() / scale,
            None => (1.0 + f32::from(self.has_hard_edges)) / scale,
        }
    }

    pub fn gpu_bytes(&self) -> u64 {
        self.gpu_parts()
            .iter()
            .map(|part| 4 * part.len() as u64)
            .sum()
    }

    /// What the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> [&[u32]; 5] {
        use bytemuck::cast_slice;
        [
            cast_slice(&self.wedges),
            cast_slice(&self.patches),
            cast_slice(&self.nets),
            &self.attributes.words,
            cast_slice(&self.attributes.morphs),
        ]
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use bevy::mesh::morph::MorphAttributes;

    use super::*;
    use crate::tessellation::strides::assert_words;

    #[test]
    fn the_shaders_read_the_records_where_they_are() {
        let records = [
            ("WEDGE_WORDS", size_of::<Wedge>()),
            ("WEDGE_DIRECTION", offset_of!(Wedge, direction)),
            ("WEDGE_NORMAL", offset_of!(Wedge, normal)),
            ("WEDGE_UV", offset_of!(Wedge, uv)),
            ("WEDGE_OWNER", offset_of!(Wedge, owner)),
            ("PATCH_WORDS", size_of::<Patch>()),
            ("PATCH_MEMBER", offset_of!(Patch, member)),
            ("PATCH_NET", offset_of!(Patch, net)),
            ("PATCH_EDGE_OWNERS", offset_of!(Patch, edge_owners)),
            ("PATCH_BULGES", offset_of!(Patch, bulges)),
            ("PATCH_BENDS", offset_of!(Patch, bends)),
            ("PATCH_HARD_PARTS", offset_of!(Patch, hard_parts)),
        ];
        assert_words(include_str!("../gpu/control_mesh.wgsl"), &records);
        let targets = [("TARGET_WORDS", size_of::<MorphAttributes>())];
        assert_words(include_str!("../gpu/morphs.wgsl"), &targets);
    }
}
