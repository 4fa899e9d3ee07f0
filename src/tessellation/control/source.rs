//! A game's mesh or Bézier patches, read into welded triangles.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    mesh::{PrimitiveTopology, VertexAttributeValues},
    prelude::*,
};

use super::{
    Attributes,
    bezier::{self, Net},
    junctions::Cut,
    subdivision::subdivided,
    weld::{NONE, Rings, Welder},
    welded::{Between, Welded},
};
use crate::tessellation::{Curvature, Id, refusal::Refusal};

/// Points closer than this fraction of the mesh's size are one point. The seam of a generated
/// sphere is open by a few rounding errors.
const WELD_FRACTION: f32 = 4e-6;

/// Geometry to tessellate. It is cheap to make, and is welded when that is first asked for.
pub(in crate::tessellation) struct Source {
    pub id: Id,
    pub mesh: Arc<Mesh>,
    /// Bézier patches have a net for every two triangles of `mesh`.
    pub nets: Vec<Net>,
    /// The source that it is a copy of, and how it differs.
    origin: Option<(Arc<Self>, Change)>,
    welded: OnceLock<Result<Welded, Refusal>>,
    subdivided: Mutex<Weak<Self>>,
}

enum Change {
    /// It is cut here to match its neighbours.
    Cuts(Vec<Cut>),
    Subdivision,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Source {
    pub fn from_mesh(mesh: Mesh) -> Self {
        Self {
            id: Id::new(),
            mesh: Arc::new(mesh),
            nets: Vec::new(),
            origin: None,
            welded: OnceLock::new(),
            subdivided: default(),
        }
    }

    pub fn from_nets(nets: Vec<Net>) -> Self {
        let mesh = bezier::to_mesh(&nets, 1);
        Self {
            nets,
            ..Self::from_mesh(mesh)
        }
    }

    /// Returns a copy of a source that has been welded.
    pub fn with_cuts(self: &Arc<Self>, cuts: Vec<Cut>) -> Self {
        self.changed(Change::Cuts(cuts))
    }

    /// Returns the source whose triangles are the patches for a curvature.
    pub fn for_curvature(self: Arc<Self>, curvature: Curvature) -> Arc<Self> {
        if curvature != Curvature::CatmullClark || !self.nets.is_empty() {
            return self;
        }
        let mut known = self.subdivided.lock().unwrap();
        let copy = (known.upgrade()).unwrap_or_else(|| Arc::new(self.changed(Change::Subdivision)));
        *known = Arc::downgrade(&copy);
        copy
    }

    fn changed(self: &Arc<Self>, change: Change) -> Self {
        Self {
            id: Id::new(),
            mesh: self.mesh.clone(),
            nets: Vec::new(),
            origin: Some((self.clone(), change)),
            welded: OnceLock::new(),
            subdivided: default(),
        }
    }

    pub fn is_subdivided(&self) -> bool {
        matches!(self.origin, Some((_, Change::Subdivision)))
    }

    /// The first call takes long.
    pub fn welded(&self) -> Result<&Welded, Refusal> {
        let weld = || match &self.origin {
            None => self.weld(),
            Some((cage, Change::Subdivision)) => cage.welded().map(|_| subdivided(cage)),
            Some((origin, Change::Cuts(cuts))) => {
                let mut welded = origin.accepted().clone();
                welded.cut(cuts);
                Ok(welded)
            }
        };
        self.welded.get_or_init(weld).as_ref().map_err(Clone::clone)
    }

    /// Returns the welded mesh, for a source that is known to have been welded.
    pub fn accepted(&self) -> &Welded {
        self.welded().expect("refused meshes get no further")
    }

    pub fn is_welded(&self) -> bool {
        self.welded.get().is_some()
    }

    pub fn triangle_count(&self) -> usize {
        let corners =
            (self.mesh.indices()).map_or(self.mesh.count_vertices(), bevy::mesh::Indices::len);
        corners / 3 * if self.is_subdivided() { 4 } else { 1 }
    }

    /// `None` for the mesh's own vertices.
    pub(super) fn between(&self, vertex: u32) -> Option<Between> {
        let welded = self.accepted();
        Some(welded.added[vertex.checked_sub(welded.first_added)? as usize])
    }

    pub fn normal(&self, vertex: u32) -> Option<Vec3> {
        if let Some(Between {
            ends: [a, b],
            share,
        }) = self.between(vertex)
        {
            return self.normal(a)?.lerp(self.normal(b)?, share).try_normalize();
        }
        let normals = self.mesh.attribute(Mesh::ATTRIBUTE_NORMAL)?.as_float3()?;
        Vec3::from(*normals.get(vertex as usize)?).try_normalize()
    }

    pub fn uv(&self, vertex: u32) -> Option<Vec2> {
        match self.between(vertex) {
            Some(Between {
                ends: [a, b],
                share,
            }) => Some(self.uv(a)?.lerp(self.uv(b)?, share)),
            None => Some(self.uvs()?[vertex as usize].into()),
        }
    }

    pub fn uvs(&self) -> Option<&[[f32; 2]]> {
        match self.mesh.attribute(Mesh::ATTRIBUTE_UV_0)? {
            VertexAttributeValues::Float32x2(uvs) => Some(uvs),
            _ => None,
        }
    }

    fn weld(&self) -> Result<Welded, Refusal> {
        let positions = self.mesh.attribute(Mesh::ATTRIBUTE_POSITION);
        let positions: &[Vec3] = positions
            .and_then(VertexAttributeValues::as_float3)
            .map(bytemuck::cast_slice)
            .ok_or(Refusal::NoTriangles)?;
        Attributes::new(self, &[])?;
        let triangles = triangles(&self.mesh)?.into_iter();
        // Squares of anything larger overflow.
        let is_sane = |point: &Vec3| point.abs().cmplt(Vec3::splat(1e15)).all();
        let mut triangles = Vec::from_iter(triangles.filter(|triangle| {
            triangle
                .iter()
                .all(|&vertex| is_sane(&positions[vertex as usize]))
        }));
        if triangles.is_empty() || !self.nets.as_flattened().iter().all(is_sane) {
            return Err(Refusal::NoTriangles);
        }

        let used = (triangles.as_flattened().iter()).map(|&vertex| positions[vertex as usize]);
        let (mut min, mut max) = (Vec3::MAX, Vec3::MIN);
        for point in used.chain(self.nets.concat()) {
            (min, max) = (min.min(point), max.max(point));
        }
        let bounds = Aabb3d::from_min_max(min, max);
        let magnitude = bounds.min.abs().max(bounds.max.abs()).max_element();
        let tolerance =
            WELD_FRACTION * 2.0 * bounds.half_size().max_element() + f32::EPSILON * magnitude;

        let mut welder = Welder::new(tolerance);
        let mut point_of = vec![NONE; positions.len()];
        for &vertex in triangles.as_flattened() {
            if point_of[vertex as usize] == NONE {
                point_of[vertex as usize] = welder.add(positions[vertex as usize]);
            }
        }
        let corners = |triangle: &[u32; 3]| triangle.map(|vertex| point_of[vertex as usize]);
        // Two equal corners make a flat triangle a line, but not a Bézier patch.
        if self.nets.is_empty() {
            let has_area =
                |triangle: &_| matches!(corners(triangle), [a, b, c] if a != b && b != c && c != a);
            triangles = Vec::from_iter(triangles.into_iter().filter(has_area));
        }
        if triangles.is_empty() {
            return Err(Refusal::NoTriangles);
        }

        let mut sides = Vec::with_capacity(triangles.len() * 3);
        for (index, triangle) in triangles.iter().enumerate() {
            let corners = corners(triangle);
            for side in 0..3 {
                let [leaving, arriving] = match self.nets.get(index / 2) {
                    Some(net) => {
                        bezier::inner_points(net, index % 2, side).map(|point| welder.add(point))
                    }
                    None => [NONE; 2],
                };
                sides.push([corners[side], leaving, arriving, corners[(side + 1) % 3]]);
            }
        }
        let mut welded = Welded {
            triangles,
            first_added: positions.len() as u32,
            added: Vec::new(),
            face_ends: Vec::new(),
            points: welder.positions,
            sides,
            border: Vec::new(),
            open: Vec::new(),
            bounds,
            tolerance,
        };
        welded.find_border();
        welded.mend();
        Ok(welded)
    }
}

impl Welded {
    pub(super) fn find_border(&mut self) {
        let rings = Rings::new(&self.sides);
        (self.border, self.open) = default();
        for (side, ends) in self.sides.iter().enumerate() {
            let count = rings.around(side).count();
            // An odd count also finds the edges where a third face may be joined by a fourth.
            if count % 2 == 1 {
                self.border
                    .extend(ends.iter().filter(|&&point| point != NONE));
            }
            if count == 1 && ends[1] == NONE {
                self.open.push(side as u32);
            }
        }
        self.border.sort_unstable();
        self.border.dedup();
    }
}

/// Whether the mesh is made of triangles. Points and lines are drawn as they are.
pub(in crate::tessellation) fn has_faces(mesh: &Mesh) -> bool {
    matches!(
        mesh.primitive_topology(),
        PrimitiveTopology::TriangleList | PrimitiveTopology::TriangleStrip
    )
}

fn triangles(mesh: &Mesh) -> Result<Vec<[u32; 3]>, Refusal> {
    let count = mesh.count_vertices() as u32;
    let (indices, restart): (Vec<u32>, _) = match mesh.indices() {
        Some(bevy::mesh::Indices::U16(indices)) => (
            indices.iter().map(|&index| index.into()).collect(),
            u16::MAX.into(),
        ),
        Some(bevy::mesh::Indices::U32(indices)) => (indices.clone(), u32::MAX),
        None => ((0..count).collect(), u32::MAX),
    };
    let triangles: Vec<[u32; 3]> = if mesh.primitive_topology() == PrimitiveTopology::TriangleStrip
    {
        let strips = indices.split(|&index| index == restart);
        let windows = strips.flat_map(|strip| strip.windows(3).enumerate());
        windows
            .map(|(at, corners)| [corners[at % 2], corners[1 - at % 2], corners[2]])
            .collect()
    } else {
        indices.as_chunks().0.to_vec()
    };
    match triangles.as_flattened().iter().all(|&index| index < count) {
        true => Ok(triangles),
        false => Err(Refusal::IndexOutOfRange),
    }
}
