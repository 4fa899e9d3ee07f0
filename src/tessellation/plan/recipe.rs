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
    Limits, MeshInstance, Placement,
    density::{Cameras, Density, Extent, shortest_edge},
};
use crate::{
    common::{bounds::transformed, heights::Edit},
    tessellation::{
        Detail,
        background::Background,
        control::ControlMesh,
        surface::{Geometry, Layer, MOST_LAYERS},
    },
};

/// What one mesh asks of its own patches, in its own space. Its neighbours ask the same object about the
/// edges that they share, and so get the same answers to the last bit.
pub(super) struct Request {
    pub instance: Arc<MeshInstance>,
    pub control: Arc<Background<ControlMesh>>,
    /// The entity's axis lengths, or ones where they make no difference.
    pub scale: Vec3,
    pub density: Density,
    pub extent: Extent,
    /// How many edits each of its maps had had.
    pub revisions: [u64; MOST_LAYERS],
}

/// The part of a request that a tile was planned from.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    /// Where tolerances were taken, in the space of the eyes.
    pub bounds: Aabb3d,
    /// The texels of each map that were surveyed, and those of them that lie round its pieces.
    pub surveyed: Areas,
    pub covered: Areas,
}

pub(super) type Areas = [Rect; MOST_LAYERS];

/// Entities with equal recipes share one result.
pub(super) struct Recipe {
    /// Each member of the control mesh, with the transform from its space into ours.
    pub members: Vec<(Arc<Request>, Affine3A)>,
    pub geometry: Arc<Geometry>,
    /// About how many times fewer triangles the budget allows.
    pub coarsening: f32,
    pub is_on_cpu: bool,
}

/// Returns how many edits each of an instance's maps has had.
pub(super) fn revisions(instance: &MeshInstance) -> [u64; MOST_LAYERS] {
    let revision = |layer: usize| Some(instance.maps.get(layer)?.source.current()?.revision);
    [0, 1, 2].map(|layer| revision(layer).unwrap_or(0))
}

impl Request {
    pub fn new(
        instance: Arc<MeshInstance>,
        control: Arc<Background<ControlMesh>>,
        placement: &Placement,
        cameras: &Cameras,
        old: Option<&Self>,
    ) -> Self {
        let (bulge, rise) = (
            control.max_bulge(instance.settings.bulge_scale()),
            Layer::reach(&instance.maps),
        );
        let has_neighbours = control.own_patches.len() < control.patches.len();
        let is_by_length = matches!(instance.settings.detail, Detail::EdgeLength { .. });
        let extent = Extent {
            bounds: (control.bounds).grow(bulge + rise * control.direction_reach(placement.scale)),
            coarsest: match control.nets.is_empty() && !is_by_length {
                true => bulge + 4.0 * rise / placement.scale.max_element(),
                false => f32::MAX / 2.0,
            },
            is_chunk: has_neighbours && control.plane.is_some() && !instance.maps.is_empty(),
        };
        let density = Density::new(
            &instance,
            placement,
            &extent,
            cameras,
            old.map(|old| &old.density),
        );
        let needs_metres = !instance.maps.is_empty() || is_by_length || density.field().is_some();
        Self {
            scale: if needs_metres {
                placement.scale
            } else {
                Vec3::ONE
            },
            revisions: revisions(&instance),
            instance,
            control,
            density,
            extent,
        }
    }

    /// Whether the cameras and the entity's place still ask for this density.
    pub fn suits(&self, placement: &Placement, cameras: &Cameras) -> bool {
        let wanted = Density::new(
            &self.instance,
            placement,
            &self.extent,
            cameras,
            Some(&self.density),
        );
        let bounds = self.density.field().map_or(self.extent.bounds, |field| {
            // The capsule of an edge reaches half its length beyond it.
            let margin =
                Vec3A::splat(self.extent.bounds.half_size().length() * self.scale.max_element());
            transformed(self.extent.bounds, &field.placement).grow(margin)
        });
        self.density.agrees(&wanted, &bounds)
    }

    /// Whether any edit since these revisions of its maps concerns it.
    pub fn is_edited_since(&self, revisions: [u64; MOST_LAYERS]) -> bool {
        let uvs = self.control.tree.bounds(self.control.tree.root()).1;
        let area = |layer: usize| {
            let area = self.instance.maps.get(layer)?.area(uvs);
            // The survey of an edge reaches half its length beyond it.
            Some(area.inflate(area.size().max_element()))
        };
        self.has_edits(
            revisions,
            [0, 1, 2].map(|layer| area(layer).unwrap_or(Rect::EMPTY)),
            |edit| edit.surveys,
        )
    }

    fn has_edits(
        &self,
        revisions: [u64; MOST_LAYERS],
        areas: Areas,
        part: fn(Edit) -> IRect,
    ) -> bool {
        (self.instance.maps.iter().zip(revisions).zip(areas)).any(|((layer, revision), area)| {
            (layer.source.current()).is_some_and(|map| map.is_edited_since(revision, area, part))
        })
    }

    /// Whether both have the same surface in some areas, and the same answers to the `part` of each edit.
    fn has_surface_of(&self, old: &Self, areas: Areas, part: fn(Edit) -> IRect) -> bool {
        let (ours, theirs) = (&self.instance, &old.instance);
        (self.control.id, self.scale) == (old.control.id, old.scale)
            && (ours.settings.bulge_scale(), ours.settings.reach())
                == (theirs.settings.bulge_scale(), theirs.settings.reach())
            && ours.maps == theirs.maps
            && (self.revisions == old.revisions || !self.has_edits(old.revisions, areas, part))
    }

    /// Returns how far it can leave the source's bounds, along each axis of a mesh with this control mesh and scale.
    fn margin(&self, control: &ControlMesh, scale: Vec3) -> Vec3 {
        control.max_bulge(self.instance.settings.bulge_scale())
            + Layer::reach(&self.instance.maps) * control.direction_reach(scale)
            + self.instance.settings.reach() / self.scale
    }
}

impl Footprint {
    pub const EMPTY: Self = Self {
        bounds: Aabb3d {
            min: Vec3A::MAX,
            max: Vec3A::MIN,
        },
        surveyed: [Rect::EMPTY; MOST_LAYERS],
        covered: [Rect::EMPTY; MOST_LAYERS],
    };
}

impl Recipe {
    pub fn new(
        members: Vec<(Arc<Request>, Affine3A)>,
        own: &Request,
        scale: Vec3,
        coarsening: f32,
        limits: Limits,
    ) -> Self {
        let is_displaced = members
            .iter()
            .any(|(member, _)| !member.instance.maps.is_empty());
        let geometry = Geometry {
            control: own.control.clone(),
            members: members
                .iter()
                .map(|(member, _)| member.instance.clone())
                .collect(),
            scale: if is_displaced { scale } else { Vec3::ONE },
            has_base_normals: own.instance.is_shaded
                && (own.control.plane.is_none() || own.instance.is_posed),
        };
        Self {
            members,
            geometry: Arc::new(geometry),
            coarsening,
            is_on_cpu: !limits.has_compute || own.control.gpu_bytes() > limits.input_bytes / 2,
        }
    }

    pub fn own(&self) -> &Request {
        &self.members[self.geometry.control.own_member() as usize].0
    }

    pub fn can_tile(&self) -> bool {
        self.own().instance.can_tile && self.geometry.control.attributes.morphs.is_empty()
    }

    /// Returns words that are equal for equal recipes. `None` if it follows a camera, as no other is then like it.
    pub fn fingerprint(&self) -> Option<Vec<u64>> {
        let flags = [
            self.can_tile(),
            self.is_on_cpu,
            self.own().instance.is_shaded,
            self.geometry.has_base_normals,
        ];
        let mut words = Vec::from(flags.map(u64::from));
        words.push(self.geometry.control.id.0);
        let mut numbers = self
            .geometry
            .scale
            .extend(self.coarsening)
            .to_array()
            .to_vec();
        for (member, _) in &self.members {
            let MeshInstance { settings, maps, .. } = &*member.instance;
            numbers.extend(match (&member.density, settings.detail) {
                (Density::Field(_), _) => return None,
                (&Density::Level(level), _) => [-level, 0.0],
                (&Density::Uniform(length), Detail::EdgeLength { reach, .. }) => [length, -reach],
                (&Density::Uniform(error), detail) => [error, shortest_edge(detail)],
            });
            numbers.extend(member.scale.extend(settings.bulge_scale()).to_array());
            words.extend([member.control.id.0, maps.len() as u64]);
            words.extend(
                maps.iter()
                    .flat_map(Layer::fingerprint)
                    .chain(member.revisions),
            );
        }
        words.extend(numbers.iter().map(|number| u64::from(number.to_bits())));
        Some(words)
    }

    fn has_geometry_of(&self, old: &Self) -> bool {
        let key = |recipe: &Self| {
            let Geometry {
                control,
                scale,
                has_base_normals,
                ..
            } = &*recipe.geometry;
            (control.id, *scale, *has_base_normals, recipe.is_on_cpu)
        };
        key(self) == key(old)
    }

    /// Returns the two requests of each member that a tile of `old` has asked, unless they are the same.
    fn changes<'a>(
        &'a self,
        old: &'a Self,
        footprints: &'a [(usize, Footprint)],
    ) -> impl Iterator<Item = (&'a Request, &'a Request, &'a Footprint)> {
        (footprints.iter())
            .map(|(member, footprint)| {
                (
                    &*self.members[*member].0,
                    &*old.members[*member].0,
                    footprint,
                )
            })
            .filter(|(new, old, _)| !std::ptr::eq(*new, *old))
    }

    /// Whether a tile of `old` with these footprints would come out the same.
    pub fn agrees(&self, old: &Self, footprints: &[(usize, Footprint)]) -> bool {
        self.has_geometry_of(old)
            && self.coarsening == old.coarsening
            && self.changes(old, footprints).all(|(new, old, footprint)| {
                new.instance.settings.detail == old.instance.settings.detail
                    && new.density.agrees(&old.density, &footprint.bounds)
                    && new.has_surface_of(old, footprint.surveyed, |edit| edit.surveys)
            })
    }

    /// Whether the pieces of a tile of `old` with these footprints would get the same vertices.
    pub fn has_surface_of(&self, old: &Self, footprints: &[(usize, Footprint)]) -> bool {
        self.has_geometry_of(old)
            && (self.changes(old, footprints)).all(|(new, old, footprint)| {
                new.has_surface_of(old, footprint.covered, |edit| edit.texels)
            })
    }

    /// Returns how far the surface can leave the source's bounds, along each of the mesh's axes.
    pub fn margin(&self) -> Vec3 {
        // A neighbour's settings apply on the edges that it owns.
        let margins = (self.members.iter())
            .map(|(member, _)| member.margin(&self.geometry.control, self.geometry.scale));
        margins.fold(Vec3::ZERO, Vec3::max)
    }
}
