//! Finds the areas of each view from the boxes of the meshes that have lines.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoFrustumCulling},
    },
    ecs::query::QueryData,
    math::Affine3A,
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
    render::{Extract, Render, RenderApp, RenderSystems, view::ExtractedView},
};

use super::{
    Inked, Outlined,
    area::{Area, Areas},
    view_lines::{ViewLines, has_lines},
};
use crate::common::{inherit::Inherited, screen::box_on_screen};

#[derive(QueryData)]
struct MeshBounds {
    visibility: &'static ViewVisibility,
    transform: &'static GlobalTransform,
    aabb: Option<&'static Aabb>,
    is_unbounded: Has<NoFrustumCulling>,
    is_morphed: Has<MeshMorphWeights>,
    is_skinned: Has<SkinnedMesh>,
    follows_skin: Has<DynamicSkinnedMeshBounds>,
}

/// A mesh's box and its placement in the world. `None` if it may be anywhere.
#[derive(Clone, Copy)]
struct PlacedBox(Option<(Aabb, Affine3A)>);

/// The boxes of the visible meshes with each kind of line.
#[derive(Resource, Default)]
struct LinedBoxes {
    outlined: Vec<PlacedBox>,
    x_rayed: Vec<PlacedBox>,
    inked: Vec<PlacedBox>,
}

/// The part of `Render` that fills in each view's [`Areas`]. It is late, as stereo moves a view after extraction.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct FindAreas;

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<LinedBoxes>()
        .add_systems(ExtractSchedule, extract.run_if(has_lines))
        .add_systems(
            Render,
            find_areas
                .run_if(has_lines)
                .in_set(FindAreas)
                .in_set(RenderSystems::PrepareResources),
        );
}

fn extract(
    mut boxes: ResMut<LinedBoxes>,
    outlined: Extract<Query<(MeshBounds, &Inherited<Outlined>)>>,
    inked: Extract<Query<MeshBounds, With<Inherited<Inked>>>>,
) {
    boxes.outlined.clear();
    boxes.x_rayed.clear();
    for (bounds, outline) in &outlined {
        let placed = bounds.if_visible();
        boxes.outlined.extend(placed);
        boxes.x_rayed.extend(outline.hidden_color.and(placed));
    }
    boxes.inked.clear();
    (boxes.inked).extend(inked.iter().filter_map(|bounds| bounds.if_visible()));
}

fn find_areas(boxes: Res<LinedBoxes>, views: Query<(&ExtractedView, &mut ViewLines)>) {
    for (view, mut lines) in views {
        let clip_from_world = view.clip_from_view * view.world_from_view.affine().inverse();
        let area_of = |boxes: &[PlacedBox], is_drawn: bool| {
            Area::of(boxes.iter().filter(|_| is_drawn), &clip_from_world)
        };
        lines.areas = Areas {
            outlined: area_of(&boxes.outlined, lines.kinds.has_outlines),
            x_rayed: area_of(&boxes.x_rayed, lines.kinds.has_outlines),
            inked: match lines.kinds.inks_everything {
                true => Area::ALL,
                false => area_of(&boxes.inked, lines.kinds.has_ink),
            },
        };
    }
}

impl Area {
    fn of<'a>(meshes: impl Iterator<Item = &'a PlacedBox>, clip_from_world: &Mat4) -> Self {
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
}

impl PlacedBox {
    fn on_screen(&self, clip_from_world: &Mat4) -> Option<Rect> {
        match &self.0 {
            Some((aabb, placement)) => box_on_screen(aabb, &(*clip_from_world * *placement)),
            None => Some(Area::ALL.0),
        }
    }
}

impl MeshBoundsItem<'_, '_> {
    fn if_visible(&self) -> Option<PlacedBox> {
        let holds = !(self.is_unbounded || self.is_morphed) && self.follows_skin == self.is_skinned;
        let placed = |&aabb| (aabb, self.transform.affine());
        (self.visibility.get()).then(|| PlacedBox(self.aabb.filter(|_| holds).map(placed)))
    }
}
