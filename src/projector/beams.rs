//! Finds the projectors that may show in this frame.

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::{RenderLayers, VisibilitySystems},
    },
    ecs::entity::EntityHashSet,
    math::{Affine3A, primitives::ViewFrustum},
    prelude::*,
    render::{Extract, RenderApp, renderer::RenderDevice},
};

use super::{Lens, MAX_PROJECTORS, Projector, ProjectorMode, slides::SlideAtlas};
use crate::assembly::{Assembler, Square, check_texture};
use crate::common::{
    ShadecraftSystems,
    bounds::in_world,
    checked::Checked,
    limits::has_compute,
    usage::is_in_use,
    view_fog::{LightBeam, LightBeams},
};

/// The distance from a perspective lens at which its beam starts, in metres.
const NEAR: f32 = 0.05;

/// How many times as wide as a moving beam its depth map is.
const MARGIN: f32 = 1.5;
/// How far such a beam may move along its axis and keep its map, in metres.
const LIFT: f32 = 0.05;

/// The space that a projector reaches.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct BeamShape {
    pub world_from_view: Affine3A,
    pub lens: Lens,
    pub range: f32,
    /// The picture's width over its height.
    pub aspect: f32,
}

#[derive(Clone)]
pub(super) struct Beam {
    pub entity: Entity,
    pub projector: Projector,
    pub layers: RenderLayers,
    pub shape: BeamShape,
    /// The distance from its bounds to the nearest camera that sees them, in metres.
    pub distance: f32,
    /// The part of the slide that shows, in the slide's UVs.
    pub cell: Rect,
    pub slide: Option<Square>,
    pub normal_map: Option<Square>,
    /// Whether the normal map was loaded as if it held colours.
    pub has_srgb_normals: bool,
    /// Its depth map, with the space that it shows.
    pub depth_map: Option<(Square, BeamShape)>,
}

/// All beams, in both worlds. Paint comes first, in its order, and then light, the nearest first.
#[derive(Resource, Default, Clone)]
pub(super) struct Beams {
    pub list: Vec<Beam>,
    pub slides: Option<Handle<Image>>,
}

pub(super) fn plugin(app: &mut App) {
    let in_use =
        any_with_component::<Projector>.or_eager(|beams: Res<Beams>| beams.slides.is_some());
    app.init_resource::<Beams>().add_systems(
        PostUpdate,
        select
            .run_if(is_in_use::<Projector>.and_then(in_use))
            .after(ShadecraftSystems::Check)
            .after(VisibilitySystems::UpdateFrusta)
            .after(VisibilitySystems::VisibilityPropagate),
    );
    app.sub_app_mut(RenderApp)
        .init_resource::<Beams>()
        .init_resource::<LightBeams>()
        .add_systems(ExtractSchedule, extract.run_if(is_in_use::<Projector>));
}

fn extract(mut beams: ResMut<Beams>, mut order: ResMut<LightBeams>, found: Extract<Res<Beams>>) {
    beams.clone_from(&found);
    let lights = beams.list.iter().filter(|beam| !beam.is_paint());
    order.0 = (lights.map(|beam| LightBeam {
        entity: beam.entity,
        layers: beam.layers.clone(),
        corners: beam.shape.corners(),
    }))
    .collect();
}

impl Beam {
    pub fn is_paint(&self) -> bool {
        self.projector.mode == ProjectorMode::Paint
    }
}

impl BeamShape {
    /// The picture's height at the lens, and how it grows with each metre.
    pub fn spread(&self) -> Vec2 {
        match self.lens {
            Lens::Perspective { fov } => vec2(0.0, 2.0 * (fov.to_radians() / 2.0).tan()),
            Lens::Orthographic { height } => vec2(height, 0.0),
        }
    }

    /// Depth runs from 1 to 0, as everywhere in Bevy.
    pub fn clip_from_view(&self) -> Mat4 {
        match self.lens {
            Lens::Perspective { fov } => {
                Mat4::perspective_rh(fov.to_radians(), self.aspect, self.range, NEAR)
            }
            Lens::Orthographic { height } => {
                let half = vec2(self.aspect, 1.0) * height / 2.0;
                Mat4::orthographic_rh(-half.x, half.x, -half.y, half.y, self.range, 0.0)
            }
        }
    }

    pub fn clip_from_world(&self) -> Mat4 {
        self.clip_from_view() * self.world_from_view.inverse()
    }

    /// A parallel beam with room for it to move or grow, so that one depth map lasts for many frames.
    pub fn with_margin(self) -> Self {
        match self.lens {
            Lens::Perspective { .. } => self,
            Lens::Orthographic { height } => Self {
                lens: Lens::Orthographic {
                    height: MARGIN * height,
                },
                range: self.range + 2.0 * LIFT,
                ..self
            },
        }
    }

    /// Whether a depth map of this shape has all the rays of `other`, and sharply enough.
    pub fn covers(&self, other: &Self) -> bool {
        let (Lens::Orthographic { height }, Lens::Orthographic { height: own }) =
            (self.lens, other.lens)
        else {
            return self == other;
        };
        let placed = self.world_from_view.inverse() * other.world_from_view;
        let bounds = in_world(&other.bounds(), &placed);
        [*other, other.with_margin()].contains(self)
            || (placed
                .z_axis
                .abs_diff_eq(Vec3A::Z, 1e-3 * height / self.range)
                && placed.translation.z.abs() <= LIFT
                && bounds.min.cmpge(self.bounds().min()).all()
                && bounds.max.xy().cmple(self.bounds().max().xy()).all()
                && 2.0 * MARGIN * own >= height)
    }

    /// The diagonal of the picture at the end of the range, in metres.
    pub fn diagonal(&self) -> f32 {
        self.bounds().half_extents.xy().length() * 2.0
    }

    fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|at| {
            let [x, y, along] = [1, 2, 4].map(|bit| f32::from(at & bit != 0));
            let height = self.spread().dot(vec2(1.0, along * self.range));
            let corner = vec3(
                (x - 0.5) * height * self.aspect,
                (y - 0.5) * height,
                -along * self.range,
            );
            self.world_from_view.transform_point3(corner)
        })
    }

    pub fn frustum(&self) -> Frustum {
        Frustum(ViewFrustum::from_clip_from_world(&self.clip_from_world()))
    }

    /// Returns the bounds of the part between two distances along its axis, in its own space.
    pub fn bounds_between(&self, near: f32, far: f32) -> Aabb {
        let half = vec2(self.aspect, 1.0) * self.spread().dot(vec2(1.0, far)) / 2.0;
        Aabb::from_min_max((-half).extend(-far), half.extend(-near))
    }

    pub fn bounds(&self) -> Aabb {
        self.bounds_between(0.0, self.range)
    }
}

type Placed = (
    NameOrEntity,
    &'static Checked<Projector>,
    (&'static GlobalTransform, &'static InheritedVisibility),
    Option<&'static RenderLayers>,
);

pub(super) fn select(
    mut beams: ResMut<Beams>,
    (mut atlas, mut refused): (Local<SlideAtlas>, Local<EntityHashSet>),
    mut assembler: Assembler,
    projectors: Query<Placed>,
    cameras: Query<(&Camera, &Frustum, &GlobalTransform), With<Camera3d>>,
    device: Res<RenderDevice>,
) {
    if let Some((name, ..)) = projectors.iter().next().filter(|_| !has_compute(&device)) {
        warn_once!("This device is too weak for projectors such as {name}. On the web, use WebGPU");
        return;
    }
    refused.retain(|&entity| projectors.contains(entity));
    let mut list = Vec::new();
    for (name, projector, (transform, visibility), layers) in &projectors {
        let images = &assembler.images;
        let Some(slide) = images.get(&projector.slide).filter(|_| visibility.get()) else {
            continue;
        };
        let normal_map = (projector.normal_map.as_ref()).and_then(|map| images.get(map));
        let mut textures = normal_map.into_iter().chain([slide]);
        if let Err(error) = textures.try_for_each(|image| check_texture(&image.texture_descriptor))
        {
            if refused.insert(name.entity) {
                warn!("The Projector on {name} shows nothing: {error}");
            }
            continue;
        }

        let whole = URect::from_corners(UVec2::ZERO, slide.size().max(UVec2::ONE));
        let cell = (projector.cell).map_or(whole, |cell| cell.intersect(whole));
        let (_, rotation, translation) = transform.to_scale_rotation_translation();
        let shape = BeamShape {
            world_from_view: Affine3A::from_rotation_translation(rotation.normalize(), translation),
            lens: projector.lens,
            range: projector.range,
            aspect: cell.width() as f32 / cell.height() as f32,
        };
        let bounds = shape.bounds();
        let distance = (cameras.iter())
            .filter(|(camera, frustum, _)| {
                camera.is_active
                    && frustum.intersects_obb(&bounds, &shape.world_from_view, true, false)
            })
            .map(|(.., eye)| {
                let local = shape
                    .world_from_view
                    .inverse()
                    .transform_point3a(eye.translation_vec3a());
                local.distance(local.max(bounds.min()).min(bounds.max()))
            })
            .reduce(f32::min);
        let is_sound = !cell.is_empty() && shape.world_from_view.is_finite();
        if let Some(distance) = distance.filter(|distance| distance.is_finite() && is_sound) {
            let [min, max] = [cell.min, cell.max].map(|at| at.as_vec2() / whole.max.as_vec2());
            list.push(Beam {
                entity: name.entity,
                projector: Projector {
                    normal_map: normal_map.and(projector.normal_map.clone()),
                    ..Projector::clone(projector)
                },
                layers: layers.cloned().unwrap_or_default(),
                shape,
                distance,
                cell: Rect { min, max },
                slide: None,
                normal_map: None,
                has_srgb_normals: normal_map
                    .is_some_and(|map| map.texture_descriptor.format.is_srgb()),
                depth_map: None,
            });
        }
    }
    keep_nearest_in_order(&mut list);

    if projectors.is_empty() {
        *atlas = default();
    }
    let shown = list.iter().flat_map(|beam| beam.projector.images());
    beams.slides = atlas.load(&shown.collect(), &mut assembler);
    for beam in &mut list {
        beam.slide = atlas.square_of(&beam.projector.slide);
        beam.normal_map = (beam.projector.normal_map.as_ref()).and_then(|map| atlas.square_of(map));
    }
    beams.list = list;
}

fn keep_nearest_in_order(beams: &mut Vec<Beam>) {
    if beams.len() > MAX_PROJECTORS {
        warn_once!(
            "{} projectors are in sight, and only the nearest {MAX_PROJECTORS} show",
            beams.len()
        );
        beams.select_nth_unstable_by_key(MAX_PROJECTORS, |beam| {
            (beam.distance.to_bits(), beam.entity)
        });
        beams.truncate(MAX_PROJECTORS);
    }
    beams.sort_by_cached_key(|beam| match beam.is_paint() {
        true => (0, i64::from(beam.projector.order), beam.entity),
        false => (1, i64::from(beam.distance.to_bits()), beam.entity),
    });
}
