//! Everything that decides a mesh's triangles, and whether a change to it reaches a given tile.

use std::sync::Arc;

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{
    MeshInstance,
    density::{Cameras, Density, Extent},
};
use crate::tessellation::{
    Detail,
    control::{ControlMesh, Shape},
    surface::{CurvedPatch, Form, Geometry, Relief},
};

/// What one mesh asks of its own patches, in its own space. Its neighbours ask the same object about the
/// edges that they share, and so get the same answers to the last bit.
pub(in crate::tessellation) struct Request {
    pub control: Arc<ControlMesh>,
    pub form: Form,
    /// The entity's axis lengths, or ones where they make no difference.
    pub scale: Vec3,
    pub(super) density: Density,
    /// About how many times fewer triangles the budget allows.
    pub(super) coarsening: f32,
    pub(super) extent: Extent,
}

/// The part of a request that a tile was planned from.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub bounds: Aabb3d,
    /// In texels, for each layer of the relief.
    pub areas: [Rect; 2],
}

/// Entities with equal recipes share one result.
pub(in crate::tessellation) struct Recipe {
    /// For each member of the control mesh, with the transform from its space into ours.
    pub(super) members: Vec<(Arc<Request>, Affine3A)>,
    pub geometry: Arc<Geometry>,
    pub(super) options: Options,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Options {
    pub can_tile: bool,
    pub is_on_cpu: bool,
    /// Whether its material finds the displaced normals in each pixel.
    pub is_shaded: bool,
}

impl Request {
    pub(super) fn new(
        instance: &MeshInstance,
        control: Arc<ControlMesh>,
        cameras: &Cameras,
        coarsening: f32,
        old: Option<&Self>,
    ) -> Self {
        let form = Form {
            shape: Shape::from(&instance.settings),
            relief: Relief::new(&instance.maps),
        };
        let (bulge, reach) = (control.max_bulge(form.shape), form.relief.reach());
        let has_neighbours = control.own_patches.len() < control.patches.len();
        let extent = Extent {
            bounds: control
                .bounds
                .grow(bulge + reach * control.direction_reach(instance.scale)),
            coarsest: match control.nets.is_empty() {
                true => bulge + 4.0 * reach / instance.scale.max_element(),
                false => f32::MAX / 2.0,
            },
            is_chunk: has_neighbours && control.plane.is_some() && !form.relief.is_empty(),
        };
        let density = Density::new(instance, &extent, cameras, old.map(|old| &old.density));
        let needs_metres = !form.relief.is_empty() || density.field().is_some();
        let scale = if needs_metres {
            instance.scale
        } else {
            Vec3::ONE
        };
        Self {
            control,
            form,
            scale,
            density,
            coarsening,
            extent,
        }
    }

    /// Whether `instance`, whose settings are those that this was made from, still asks the same.
    pub(super) fn is_current(&self, instance: &MeshInstance, cameras: &Cameras) -> bool {
        let uvs = self.control.tree.bounds(self.control.tree.root()).1;
        let is_unedited = self.form.relief.iter().all(|layer| {
            let area = layer.area(uvs);
            !layer
                .map
                .differs_in(&layer.source.heights.current(), area.inflate(3.0))
        });
        let wanted = Density::new(instance, &self.extent, cameras, Some(&self.density));
        is_unedited && self.density.agrees(&wanted, self.extent.bounds)
    }

    /// At most the metres to the nearest camera. `None` if that makes no difference.
    pub(super) fn distance(&self, instance: &MeshInstance, cameras: &Cameras) -> Option<f32> {
        matches!(instance.settings.detail, Detail::PixelError(_))
            .then(|| self.extent.distance(instance, &cameras.viewers))
    }

    fn agrees(&self, other: &Self, footprint: &Footprint) -> bool {
        let mut layers = self
            .form
            .relief
            .iter()
            .zip(other.form.relief.iter())
            .zip(footprint.areas);
        std::ptr::eq(self, other)
            || ((
                self.control.id,
                self.form.shape,
                self.scale,
                self.coarsening,
                self.form.relief.len(),
            ) == (
                other.control.id,
                other.form.shape,
                other.scale,
                other.coarsening,
                other.form.relief.len(),
            ) && self.density.agrees(&other.density, footprint.bounds)
                && layers.all(|((ours, theirs), area)| {
                    ours.source == theirs.source
                        && (area.min.x > area.max.x || !ours.map.differs_in(&theirs.map, area))
                }))
    }

    pub fn is_chunk(&self) -> bool {
        self.extent.is_chunk
    }

    /// One of its own patches, by its number among those.
    pub(super) fn patch(&self, face: u32) -> CurvedPatch<'_> {
        CurvedPatch::new(
            &self.control,
            self.control.own_patches.start + face as usize,
            &self.form,
            self.scale,
        )
    }

    /// The segments on each edge, if that is fixed.
    pub(super) fn level(&self) -> Option<u32> {
        match self.density {
            Density::Level(level) => Some((level / self.coarsening.sqrt()).ceil() as u32),
            Density::Tolerance(_) => None,
        }
    }
}

impl Footprint {
    pub const EMPTY: Self = Self {
        bounds: Aabb3d {
            min: Vec3A::MAX,
            max: Vec3A::MIN,
        },
        areas: [Rect::EMPTY; 2],
    };

    #[inline]
    pub fn add_point(&mut self, point: Vec3A) {
        self.bounds = Aabb3d {
            min: self.bounds.min.min(point),
            max: self.bounds.max.max(point),
        };
    }

    pub fn add_uv(&mut self, relief: &Relief, uv: Vec2) {
        for (area, layer) in self.areas.iter_mut().zip(relief.iter()) {
            // The spline reads two texels either way, and one more covers rounding.
            *area = area.union(Rect::from_center_half_size(
                layer.texel_from_uv.transform_point2(uv),
                Vec2::splat(3.0),
            ));
        }
    }
}

impl Recipe {
    pub(super) fn new(
        members: Vec<(Arc<Request>, Affine3A)>,
        own: &Request,
        scale: Vec3,
        options: Options,
        is_posed: bool,
    ) -> Self {
        let is_displaced = members
            .iter()
            .any(|(member, _)| !member.form.relief.is_empty());
        let geometry = Geometry {
            control: own.control.clone(),
            shapes: members
                .iter()
                .map(|(member, _)| member.form.shape)
                .collect(),
            scale: if is_displaced { scale } else { Vec3::ONE },
            has_base_normals: options.is_shaded && (own.control.plane.is_none() || is_posed),
        };
        Self {
            members,
            geometry: Arc::new(geometry),
            options,
        }
    }

    pub fn own(&self) -> &Request {
        &self.members[self.geometry.control.own_member() as usize].0
    }

    pub fn is_shaded(&self) -> bool {
        self.options.is_shaded
    }

    /// Equal for equal recipes. `None` if it follows a camera, as no other is then like it.
    pub(super) fn fingerprint(&self) -> Option<Vec<u64>> {
        let Options {
            can_tile,
            is_on_cpu,
            is_shaded,
        } = self.options;
        let mut words: Vec<u64> = [
            can_tile,
            is_on_cpu,
            is_shaded,
            self.geometry.has_base_normals,
        ]
        .map(u64::from)
        .into();
        words.push(self.geometry.control.id.0);
        let mut numbers = self.geometry.scale.to_array().to_vec();
        for (member, _) in &self.members {
            words.extend([member.control.id.0, member.form.relief.len() as u64]);
            words.extend(
                member
                    .form
                    .relief
                    .iter()
                    .flat_map(|layer| layer.fingerprint()),
            );
            numbers.extend([
                member.form.shape.near,
                member.form.shape.far,
                member.coarsening,
            ]);
            numbers.extend(member.scale.to_array());
            numbers.extend(match &member.density {
                Density::Level(level) => [-level, 0.0],
                Density::Tolerance(tolerance) if tolerance.field.is_none() => {
                    [tolerance.uniform, tolerance.shortest_edge]
                }
                Density::Tolerance(_) => return None,
            });
        }
        words.extend(numbers.iter().map(|number| u64::from(number.to_bits())));
        Some(words)
    }

    /// Whether a tile of `old` that has asked these members about these parts would come out the same.
    pub(super) fn agrees(&self, old: &Self, footprints: &[(usize, Footprint)]) -> bool {
        let (ours, theirs) = (&self.geometry, &old.geometry);
        (
            ours.control.id,
            ours.scale,
            ours.has_base_normals,
            self.options,
        ) == (
            theirs.control.id,
            theirs.scale,
            theirs.has_base_normals,
            old.options,
        ) && (footprints.iter()).all(|(member, footprint)| {
            self.members[*member]
                .0
                .agrees(&old.members[*member].0, footprint)
        })
    }

    /// How far the surface can leave the source's bounds, along each of the mesh's axes.
    pub(super) fn margin(&self) -> Vec3 {
        let Geometry { control, scale, .. } = &*self.geometry;
        // A neighbour's settings apply on the edges that it owns.
        let margin = |(member, _): &(Arc<Request>, _)| {
            control.max_bulge(member.form.shape)
                + member.form.relief.reach() * control.direction_reach(*scale)
        };
        self.members.iter().map(margin).fold(Vec3::ZERO, Vec3::max)
    }
}
