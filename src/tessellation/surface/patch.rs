//! One curved, displaced patch. Positions are in the mesh's space, and heights in metres.

use bevy::prelude::*;

use super::{Layer, Relief, Spot};
use crate::tessellation::control::{
    ControlMesh, Patch,
    bezier::{self, Net},
};

/// A projection with less than this share of a triplanar map is left out.
const LEAST_WEIGHT: f32 = 1e-3;

/// Returns the metres beside a hard edge over which a face bends to meet its neighbour. Less would fold it over.
pub(in crate::tessellation) fn rim_width<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> f32 {
    2.0 * layers
        .into_iter()
        .map(|layer| layer.height.abs())
        .sum::<f32>()
        .max(1e-9)
}

/// What a mesh's settings make of its patches.
#[derive(Clone, Default)]
pub(in crate::tessellation) struct Form {
    /// What the bulges are multiplied by.
    pub strength: f32,
    pub relief: Relief,
}

/// Its coordinates are the weights of its second and third corner.
pub(in crate::tessellation) struct CurvedPatch<'a> {
    pub relief: &'a Relief,
    pub scale: Vec3A,
    /// How far the patch can leave its flat triangle before displacement.
    pub bulge: f32,
    control: &'a ControlMesh,
    patch: &'a Patch,
    net: Option<&'a Net>,
    strength: f32,
    positions: Linear<Vec3A>,
    uvs: Linear<Vec2>,
    /// What [`Self::step`] gives, if that is the same everywhere.
    common_step: Option<Vec3A>,
    /// The metres of [`rim_width`], if it has a hard side or corner.
    pub rim: Option<f32>,
    is_triplanar: bool,
}

/// A value at the first corner, and the steps to the others. In that form a coordinate that does not
/// change along an edge stays exact, as borders between chunks need.
#[derive(Clone, Copy)]
struct Linear<T>([T; 3]);

impl<T: bevy::math::VectorSpace<Scalar = f32>> Linear<T> {
    #[inline]
    fn new([a, b, c]: [T; 3]) -> Self {
        Self([a, b - a, c - a])
    }

    #[inline]
    fn at(&self, at: Vec2) -> T {
        self.0[0] + self.change(at)
    }

    #[inline]
    fn change(&self, step: Vec2) -> T {
        self.0[1] * step.x + self.0[2] * step.y
    }
}

impl<'a> CurvedPatch<'a> {
    pub fn new(control: &'a ControlMesh, index: usize, form: &'a Form, scale: Vec3) -> Self {
        let patch = &control.patches[index];
        let (a, b, c) = (
            control.wedge(patch, 0),
            control.wedge(patch, 1),
            control.wedge(patch, 2),
        );
        let mut curved = Self {
            relief: &form.relief,
            scale: scale.into(),
            bulge: 0.0,
            control,
            patch,
            net: control.net(patch),
            strength: form.strength,
            positions: Linear::new([a.position.into(), b.position.into(), c.position.into()]),
            uvs: Linear::new([a.uv, b.uv, c.uv]),
            common_step: None,
            rim: (patch.hard_parts != 0 && control.net(patch).is_none())
                .then(|| rim_width(form.relief.iter().map(|layer| &**layer))),
            is_triplanar: form.relief.iter().any(|layer| layer.is_triplanar),
        };
        if let Some(net) = curved.net {
            // The flat triangle's own control points are evenly spaced.
            let from_uv = Mat2::from_cols(curved.uvs.0[1], curved.uvs.0[2]).inverse();
            for (index, &point) in net.iter().enumerate() {
                let at = from_uv * (vec2((index % 4) as f32, (index / 4) as f32) / 3.0 - a.uv);
                curved.bulge = curved
                    .bulge
                    .max(curved.positions.at(at).distance(point.into()));
            }
            return curved;
        }
        if control.max_bulge(form.strength) > 0.0 {
            let squares = patch
                .bulges
                .as_flattened()
                .iter()
                .map(|bulge| bulge.length_squared());
            curved.bulge = form.strength * squares.fold(0.0, f32::max).sqrt();
        }
        if (a.direction, a.normal, a.direction, a.normal)
            == (b.direction, b.normal, c.direction, c.normal)
        {
            curved.common_step = Some(displacement_step(
                a.direction.into(),
                a.normal.into(),
                curved.scale,
            ));
        }
        curved
    }

    /// Returns a point with displacement.
    #[inline]
    pub fn position(&self, at: Vec2) -> Vec3A {
        match self.relief.is_empty() {
            true => self.base(at),
            false => {
                self.base(at)
                    + self.step(at) * self.relief.height_at(self.spot(at), self.weights(at))
            }
        }
    }

    #[inline]
    pub fn spot(&self, at: Vec2) -> Spot {
        let metres = || {
            self.control.to_members[self.patch.member as usize].transform_point3a(self.base(at))
                * self.scale
        };
        Spot {
            uv: self.uvs.at(at),
            metres: if self.is_triplanar {
                metres()
            } else {
                Vec3A::ZERO
            },
        }
    }

    /// Returns the change of its spot over a step in coordinates, on the flat triangle.
    #[inline]
    pub fn spot_step(&self, step: Vec2) -> Spot {
        let metres = || {
            self.control.to_members[self.patch.member as usize].matrix3
                * self.positions.change(step)
                * self.scale
        };
        Spot {
            uv: self.uvs.change(step),
            metres: if self.is_triplanar {
                metres()
            } else {
                Vec3A::ZERO
            },
        }
    }

    /// Returns the shares of a triplanar map's projections, as `projection_weights` in `heights.wgsl` does.
    #[inline]
    pub fn weights(&self, at: Vec2) -> Vec3A {
        if !self.is_triplanar {
            return Vec3A::ZERO;
        }
        let normal = self.net.map_or_else(
            || self.rounded_normals().at(at),
            |net| bezier::normal(net, self.uv(at)).into(),
        );
        let normal = (self.control.to_members[self.patch.member as usize].matrix3 * normal
            / self.scale)
            .normalize_or(Vec3A::Y);
        let weights = (normal * normal * normal * normal - LEAST_WEIGHT).max(Vec3A::ZERO);
        weights / weights.element_sum()
    }

    /// Returns its normal if it is flat, and zero otherwise.
    #[inline]
    pub fn flat_normal(&self) -> Vec3A {
        let [normal, turns @ ..] = self.rounded_normals().0;
        if self.bulge == 0.0 && turns == [Vec3A::ZERO; 2] {
            normal
        } else {
            Vec3A::ZERO
        }
    }

    /// Returns bounds on those shares all over it.
    pub fn most_weights(&self) -> Vec3A {
        match self.is_triplanar && self.rounded_normals().0[1..] != [Vec3A::ZERO; 2] {
            true => Vec3A::ONE,
            false => self.weights(Vec2::ZERO),
        }
    }

    #[inline]
    pub fn uv(&self, at: Vec2) -> Vec2 {
        self.uvs.at(at)
    }

    /// The metres that a step in coordinates covers on the flat triangle. Bézier patches may curve without one.
    #[inline]
    pub fn flat_length(&self, step: Vec2) -> f32 {
        (self.positions.change(step) * self.scale).length()
            + self.bulge * self.scale.max_element() * step.length()
    }

    /// How far a part that spans this much of the coordinates can leave its own flat triangle, before displacement.
    #[inline]
    pub fn sag(&self, span: f32) -> f32 {
        self.bulge * (6.0 * span * span).min(2.0)
    }

    /// Returns a point before displacement.
    #[inline]
    pub fn base(&self, at: Vec2) -> Vec3A {
        if self.bulge == 0.0 {
            return self.positions.at(at);
        }
        if let Some(net) = self.net {
            return bezier::position(net, self.uv(at)).into();
        }
        self.positions.at(at) + self.patch.bulge_at(at) * self.strength
    }

    /// Whether displacement has the same direction all over it.
    #[inline]
    pub fn has_common_step(&self) -> bool {
        self.common_step.is_some()
    }

    /// The offset for one metre of height.
    #[inline]
    pub fn step(&self, at: Vec2) -> Vec3A {
        match (self.common_step, self.net) {
            (Some(step), _) => step,
            (_, Some(net)) => {
                let normal = bezier::normal(net, self.uv(at)).into();
                displacement_step(normal, normal, self.scale)
            }
            _ => {
                let share = self.rim.map_or(0.0, |width| {
                    (1.0 - self.rim_distance(at) / width).max(0.0).powi(2)
                });
                let normal = self.rounded_normals().at(at);
                displacement_step(
                    normal.lerp(self.directions().at(at), share),
                    normal,
                    self.scale,
                )
            }
        }
    }

    /// Returns what [`Self::step`] would with no rim.
    #[inline]
    pub fn step_within_rim(&self, at: Vec2) -> Vec3A {
        let normal = || self.rounded_normals().at(at);
        (self.rim).map_or_else(
            || self.step(at),
            |_| displacement_step(normal(), normal(), self.scale),
        )
    }

    /// Returns the metres to the nearest hard side or corner, as `rim_distance` in `surface.wgsl` does.
    pub fn rim_distance(&self, at: Vec2) -> f32 {
        let (a, b) = (
            self.positions.0[1] * self.scale,
            self.positions.0[2] * self.scale,
        );
        let (point, lengths) = (
            a * at.x + b * at.y,
            vec3(a.length(), a.distance(b), b.length()),
        );
        let to_sides = vec3(at.y, 1.0 - at.x - at.y, at.x) * a.cross(b).length()
            / lengths.max(Vec3::splat(1e-30));
        let distances = to_sides.to_array().into_iter().chain([
            point.length(),
            point.distance(a),
            point.distance(b),
        ]);
        // On an edge only its own parts count, as a neighbour across it knows no others.
        let is_near = vec3(1.0 - at.x - at.y, at.x, at.y).cmpgt(Vec3::splat(1e-6));
        let (corners, next_corners) = (
            is_near.bitmask(),
            BVec3::new(is_near.y, is_near.z, is_near.x).bitmask(),
        );
        let known = corners << 3 | corners & next_corners;
        let hard = (0..)
            .zip(distances)
            .filter(|(bit, _)| (self.patch.hard_parts & known) >> bit & 1 == 1);
        hard.fold(f32::MAX, |least, (_, distance)| least.min(distance))
    }

    fn directions(&self) -> Linear<Vec3A> {
        let direction = |corner| self.control.wedge(self.patch, corner).direction.into();
        Linear::new([direction(0), direction(1), direction(2)])
    }

    fn rounded_normals(&self) -> Linear<Vec3A> {
        let normal = |corner| self.control.wedge(self.patch, corner).normal.into();
        Linear::new([normal(0), normal(1), normal(2)])
    }

    /// Returns the normal before displacement. A surface with no strength keeps the mesh's own.
    pub fn base_normal(&self, at: Vec2) -> Vec3A {
        if let Some(net) = self.net {
            return bezier::normal(net, self.uv(at)).into();
        }
        let mut normal = self.rounded_normals().at(at) + self.patch.bend_at(at);
        if self.strength < 1.0
            && let [Some(a), Some(b), Some(c)] = self
                .patch
                .wedges
                .map(|wedge| self.control.attributes.of(wedge))
        {
            let own = Linear::new(
                [a, b, c].map(|words| Vec3A::from_slice(bytemuck::cast_slice(&words[3..6]))),
            );
            normal = own.at(at).lerp(normal, self.strength);
        }
        normal.normalize_or(Vec3A::Y)
    }

    /// Returns the normal with displacement, whose slope is averaged over `footprint` metres either way. A slope taken at a
    /// single point would flicker wherever the vertices are further apart than the map's bumps.
    /// `normal_after_displacement` in `surface.wgsl` does the same.
    pub fn normal(&self, at: Vec2, footprint: f32) -> Vec3A {
        let normal = self.base_normal(at);
        if self.relief.is_empty() {
            return normal;
        }
        let (uv, step, [_, uv_a, uv_b]) = (self.uv(at), self.step(at), self.uvs.0);
        let across = |vector: Vec3A| vector - normal * normal.dot(vector);
        // The derivatives of the raised surface toward the second and the third corner.
        let (mut a, mut b) = (across(self.positions.0[1]), across(self.positions.0[2]));
        if let Some(net) = self.net {
            let [along_u, along_v] = bezier::tangents(net, uv).map(Vec3A::from);
            (a, b) = (
                along_u * uv_a.x + along_v * uv_a.y,
                along_u * uv_b.x + along_v * uv_b.y,
            );
        }
        let (spot, weights) = (self.spot(at), self.weights(at));
        let area = (a * self.scale).cross(b * self.scale).length();
        if self.net.is_none() && self.common_step.is_none() {
            let (turns, raised) = (
                self.rounded_normals().0,
                step.length() * self.relief.height_at(spot, weights),
            );
            (a, b) = (a + across(turns[1]) * raised, b + across(turns[2]) * raised);
        }
        let steps = Vec2::AXES.map(|step| self.spot_step(step));
        let rises = self
            .relief
            .rises(spot, weights, steps, footprint / area.max(1e-30).sqrt());
        let tilted =
            (a + step * rises.x).cross(b + step * rises.y) * a.cross(b).dot(normal).signum();
        // Scaling first keeps the square of a very short or very long vector in range.
        (tilted / tilted.abs().max_element()).normalize_or(normal)
    }
}

/// Does on the CPU what `displacement_step` in `shapes.wgsl` does.
#[inline]
fn displacement_step(direction: Vec3A, normal: Vec3A, scale: Vec3A) -> Vec3A {
    let scaled = direction / scale;
    let rise = scaled.dot((normal / scale).normalize_or_zero()).abs();
    scaled / scale / rise.max(0.5 * scaled.length()).max(1e-20)
}
