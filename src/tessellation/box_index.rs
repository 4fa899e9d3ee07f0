//! Finds entities by their boxes in the world, in a time that hardly depends on their number.

use bevy::{ecs::entity::EntityHashMap, math::bounding::Aabb3d, prelude::*};
use rstar::{
    AABB, RTree, RTreeObject, SelectionFunction,
    primitives::{GeomWithData, Rectangle},
};

/// In f64, the volume of no box overflows.
type Envelope = AABB<[f64; 3]>;
type IndexedBox = GeomWithData<Rectangle<[f64; 3]>, Entity>;

#[derive(Default)]
pub(super) struct BoxIndex {
    tree: RTree<IndexedBox>,
    items: EntityHashMap<IndexedBox>,
}

/// Selects by a test that any box round an accepted one passes too.
pub(super) struct Accepted<F>(pub F);

impl<T: RTreeObject<Envelope = Envelope>, F: Fn(Aabb3d) -> bool> SelectionFunction<T>
    for Accepted<F>
{
    fn should_unpack_parent(&self, envelope: &Envelope) -> bool {
        self.0(bounds(envelope))
    }

    fn should_unpack_leaf(&self, item: &T) -> bool {
        self.0(bounds(&item.envelope()))
    }
}

impl BoxIndex {
    /// An entity with no box, or with one that is not finite, is taken out.
    pub fn set(&mut self, entity: Entity, bounds: Option<Aabb3d>) {
        if let Some(old) = self.items.remove(&entity) {
            self.tree.remove(&old);
        }
        if let Some(Aabb3d { min, max }) =
            bounds.filter(|bounds| bounds.min.is_finite() && bounds.max.is_finite())
        {
            let item = IndexedBox::new(
                Rectangle::from_corners(min.as_dvec3().into(), max.as_dvec3().into()),
                entity,
            );
            self.items.insert(entity, item);
            self.tree.insert(item);
        }
    }

    pub fn get(&self, entity: Entity) -> Option<Aabb3d> {
        Some(bounds(&self.items.get(&entity)?.envelope()))
    }

    /// The box round all boxes.
    pub fn bounds(&self) -> Option<Aabb3d> {
        (!self.items.is_empty()).then(|| bounds(&self.tree.root().envelope()))
    }

    /// The entities whose boxes pass a test that any box round them passes too.
    pub fn find(&self, accepts: impl Fn(Aabb3d) -> bool) -> impl Iterator<Item = Entity> {
        self.tree
            .locate_with_selection_function(Accepted(accepts))
            .map(|item| item.data)
    }
}

#[inline]
fn bounds(envelope: &Envelope) -> Aabb3d {
    let corner = |[x, y, z]: [f64; 3]| vec3a(x as f32, y as f32, z as f32);
    Aabb3d {
        min: corner(envelope.lower()),
        max: corner(envelope.upper()),
    }
}
