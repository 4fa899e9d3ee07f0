//! Finds the projectors that may show in this frame, and the meshes that block each.

use bevy::{
    asset::AssetEventSystems,
    camera::{
        primitives::{Frustum, Sphere},
        visibility::{RenderLayers, VisibilitySystems},
    },
    ecs::entity::EntityHashSet,
    math::primitives::ViewFrustum,
    prelude::*,
    render::{Extract, RenderApp, renderer::RenderDevice},
};

use super::{Lens, MAX_PROJECTORS, Projector, ProjectorMode, slides::SlideStack};
use crate::bevy_internals::depth_views::{
    CasterSystems, Casters, DepthView, DepthViewSystems, DepthViews, HasDepthViews,
};
use crate::common::{
    ShadecraftSystems,
    assembly::{Assembler, check_texture},
    checked::Checked,
    limits::has_compute,
    usage::{AddEffectSystems, is_in_use},
    view_fog::BeamOrder,
};

/// Of a perspective lens, in metres.
const NEAR: f32 = 0.05;

#[derive(Clone)]
pub(super) struct Beam {
    pub entity: Entity,
    pub projector: Projector,
    pub layers: RenderLayers,
    pub world_from_view: GlobalTransform,
    /// The picture's width over its height.
    pub aspect: f32,
    /// Its layer in the stack.
    pub slide: u32,
    /// Sorted.
    pub casters: Vec<Entity>,
}

/// In both worlds. Paint comes before light, which must fall on it.
#[derive(Resource, Default, Clone)]
pub(super) struct Beams {
    pub list: Vec<Beam>,
    pub slides: Option<Handle<Image>>,
}

impl HasDepthViews for Projector {
    const LABEL: &str = "projector_depth";
    const SUBVIEW: u32 = 100;
}

pub(super) fn plugin(app: &mut App) {
    let in_use =
        any_with_component::<Projector>.or_eager(|beams: Res<Beams>| beams.slides.is_some());
    app.init_resource::<Beams>().add_effect_systems(
        PostUpdate,
        (
            select
                .run_if(in_use)
                .after(ShadecraftSystems::Check)
                .after(VisibilitySystems::UpdateFrusta)
                .after(VisibilitySystems::VisibilityPropagate)
                .before(AssetEventSystems),
            find_casters.in_set(CasterSystems),
        )
            .run_if(is_in_use::<Projector>),
    );
    app.sub_app_mut(RenderApp)
        .init_resource::<Beams>()
        .init_resource::<BeamOrder>()
        .add_effect_systems(
            ExtractSchedule,
            extract
                .run_if(is_in_use::<Projector>)
                .before(DepthViewSystems),
        );
}

fn extract(
    mut beams: ResMut<Beams>,
    mut views: ResMut<DepthViews<Projector>>,
    mut order: ResMut<BeamOrder>,
    found: Extract<Res<Beams>>,
) {
    beams.clone_from(&found);
    order.0 = beams
        .list
        .iter()
        .map(|beam| (beam.entity, beam.layers.clone()))
        .collect();
    let blocked = beams.list.iter_mut().filter(|beam| beam.projector.shadows);
    let view = |beam: &mut Beam| DepthView {
        entity: beam.entity,
        world_from_view: beam.world_from_view,
        clip_from_view: beam.clip_from_view(),
        frustum: beam.frustum(),
        layers: beam.layers.clone(),
        casters: std::mem::take(&mut beam.casters),
    };
    **views = blocked.map(view).collect();
}

impl Beam {
    /// The picture's height at the lens, and how it grows with each metre.
    pub fn spread(&self) -> Vec2 {
        match self.projector.lens {
            Lens::Perspective { fov } => vec2(0.0, 2.0 * (fov.to_radians() / 2.0).tan()),
            Lens::Orthographic { height } => vec2(height, 0.0),
        }
    }

    /// Depth runs from 1 to 0, as everywhere in Bevy.
    pub fn clip_from_view(&self) -> Mat4 {
        let range = self.projector.range;
        match self.projector.lens {
            Lens::Perspective { fov } => {
                Mat4::perspective_rh(fov.to_radians(), self.aspect, range, NEAR)
            }
            Lens::Orthographic { height } => {
                let half = vec2(self.aspect, 1.0) * height / 2.0;
                Mat4::orthographic_rh(-half.x, half.x, -half.y, half.y, range, 0.0)
            }
        }
    }

    pub fn clip_from_world(&self) -> Mat4 {
        self.clip_from_view() * self.world_from_view.affine().inverse()
    }

    pub fn frustum(&self) -> Frustum {
        Frustum(ViewFrustum::from_clip_from_world(&self.clip_from_world()))
    }

    fn bounds(&self) -> Sphere {
        let range = self.projector.range;
        let far_side = vec2(self.aspect, 1.0) * self.spread().dot(vec2(1.0, range));
        Sphere {
            center: (self.world_from_view * vec3(0.0, 0.0, -range / 2.0)).into(),
            radius: far_side.extend(range).length() / 2.0,
        }
    }
}

fn select(
    mut beams: ResMut<Beams>,
    mut stack: Local<SlideStack>,
    mut refused: Local<EntityHashSet>,
    mut assembler: Assembler,
    projectors: Query<(
        NameOrEntity,
        &Checked<Projector>,
        (
            &GlobalTransform,
            &InheritedVisibility,
            Option<&RenderLayers>,
        ),
    )>,
    cameras: Query<(&Camera, &Frustum, &GlobalTransform), With<Camera3d>>,
    device: Res<RenderDevice>,
) {
    refused.retain(|&entity| projectors.contains(entity));
    let mut list = Vec::new();
    for (name, projector, (transform, visibility, layers)) in &projectors {
        if !has_compute(&device) {
            warn_once!(
                "This device is too weak for projectors such as {name}. On the web, use WebGPU"
            );
            continue;
        }
        let Some(slide) = assembler
            .images
            .get(&projector.slide)
            .filter(|_| visibility.get())
        else {
            continue;
        };
        if let Err(error) = check_texture(&slide.texture_descriptor) {
            if refused.insert(name.entity) {
                warn!("The Projector on {name} shows nothing: {error}");
            }
            continue;
        }
        let (_, rotation, translation) = transform.to_scale_rotation_translation();
        let size = slide.size_f32().max(Vec2::ONE);
        let beam = Beam {
            entity: name.entity,
            projector: Projector::clone(projector),
            layers: layers.cloned().unwrap_or_default(),
            world_from_view: GlobalTransform::from_isometry(Isometry3d::new(
                translation,
                rotation.normalize(),
            )),
            aspect: size.x / size.y,
            slide: 0,
            casters: Vec::new(),
        };
        let bounds = beam.bounds();
        let distance = (cameras.iter())
            .filter(|(camera, frustum, _)| {
                camera.is_active && frustum.intersects_sphere(&bounds, false)
            })
            .map(|(.., eye)| eye.translation_vec3a().distance(bounds.center))
            .reduce(f32::min);
        list.extend(
            distance
                .filter(|distance| distance.is_finite())
                .zip(Some(beam)),
        );
    }
    beams.list = nearest_in_order(list);
    if projectors.is_empty() {
        *stack = default();
    }
    let slides = beams
        .list
        .iter_mut()
        .map(|beam| (&beam.projector.slide, &mut beam.slide));
    beams.slides = stack.load(slides.collect(), &mut assembler);
}

/// `beams` are paired with their distance from the nearest camera.
fn nearest_in_order(mut beams: Vec<(f32, Beam)>) -> Vec<Beam> {
    if beams.len() > MAX_PROJECTORS {
        warn_once!(
            "{} projectors are in sight, and only the nearest {MAX_PROJECTORS} show",
            beams.len()
        );
        beams.sort_by(|a, b| a.0.total_cmp(&b.0));
        beams.truncate(MAX_PROJECTORS);
    }
    let mut beams: Vec<_> = beams.into_iter().map(|(_, beam)| beam).collect();
    beams.sort_by_key(|beam| {
        (
            beam.projector.mode != ProjectorMode::Paint,
            beam.projector.order,
            beam.entity,
        )
    });
    beams
}

fn find_casters(mut beams: ResMut<Beams>, mut casters: Casters) {
    for beam in beams.list.iter_mut().filter(|beam| beam.projector.shadows) {
        let (frustum, sphere) = (beam.frustum(), beam.bounds());
        beam.casters = casters.find(&beam.layers, |bounds, transform| {
            sphere.intersects_obb(bounds, transform)
                && frustum.intersects_obb(bounds, transform, true, true)
        });
    }
}
