//! Finds the projectors that may show in this frame, and the meshes that block each.

use bevy::{
    asset::AssetEventSystems,
    camera::{
        RenderTarget, ShadowLodOrigin,
        primitives::{Aabb, Frustum, Sphere},
        visibility::{
            NoCpuCulling, NoFrustumCulling, RenderLayers, SetViewVisibility, VisibilityRange,
            VisibilitySystems, VisibleEntityRanges,
        },
    },
    ecs::entity::EntityHashSet,
    light::{NotShadowCaster, SimulationLightSystems, get_shadow_lod_origin},
    math::primitives::ViewFrustum,
    prelude::*,
    render::{Extract, RenderApp, renderer::RenderDevice},
};

use super::{Lens, MAX_PROJECTORS, Projector, ProjectorMode, slides::SlideStack};
use crate::bevy_internals::depth_views::{DepthView, DepthViewSystems, DepthViews};
use crate::common::{
    ShadecraftSystems,
    assembly::{Assembler, check_texture},
    checked::Checked,
    limits::has_compute,
    usage::{AddEffectSystems, is_in_use},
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
            find_casters
                .in_set(SimulationLightSystems::CheckLightVisibility)
                .after(VisibilitySystems::CheckVisibility)
                .before(VisibilitySystems::MarkNewlyHiddenEntitiesInvisible),
        )
            .run_if(is_in_use::<Projector>),
    );
    app.sub_app_mut(RenderApp)
        .init_resource::<Beams>()
        .add_effect_systems(
            ExtractSchedule,
            extract
                .run_if(is_in_use::<Projector>)
                .before(DepthViewSystems),
        );
}

fn extract(mut beams: ResMut<Beams>, mut views: ResMut<DepthViews>, found: Extract<Res<Beams>>) {
    beams.clone_from(&found);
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

fn find_casters(
    mut beams: ResMut<Beams>,
    mut meshes: Query<
        (
            Entity,
            (
                &InheritedVisibility,
                &mut ViewVisibility,
                Has<VisibilityRange>,
            ),
            (
                Option<&RenderLayers>,
                &GlobalTransform,
                Option<&Aabb>,
                Has<NoFrustumCulling>,
            ),
        ),
        (
            With<Mesh3d>,
            Without<NotShadowCaster>,
            Without<NoCpuCulling>,
        ),
    >,
    ranges: Option<Res<VisibleEntityRanges>>,
    mut cameras: Query<(Entity, &RenderTarget), (With<Camera>, With<Camera3d>)>,
    mut origins: Query<Entity, With<ShadowLodOrigin>>,
    mut lamps: Query<Entity, Or<(With<PointLight>, With<SpotLight>)>>,
) {
    // Of a model's levels of detail, the one that casts the lamps' shadows blocks.
    let origin = get_shadow_lod_origin(
        cameras.transmute_lens_filtered(),
        origins.transmute_lens_filtered(),
        lamps.transmute_lens_filtered(),
    );
    let is_in_range = |entity| {
        (ranges.as_ref().zip(origin))
            .is_some_and(|(ranges, origin)| ranges.entity_is_in_range_of_view(entity, origin))
    };
    for beam in beams.list.iter_mut().filter(|beam| beam.projector.shadows) {
        let (frustum, bounds) = (beam.frustum(), beam.bounds());
        for (entity, (inherited, mut seen, has_range), (layers, transform, aabb, is_unculled)) in
            &mut meshes
        {
            let is_drawn = inherited.get() && (!has_range || is_in_range(entity));
            let is_in_beam = |aabb: &Aabb| {
                bounds.intersects_obb(aabb, &transform.affine())
                    && frustum.intersects_obb(aabb, &transform.affine(), true, true)
            };
            if is_drawn
                && beam.layers.intersects(layers.unwrap_or_default())
                && (is_unculled || aabb.is_none_or(is_in_beam))
            {
                seen.set_visible();
                beam.casters.push(entity);
            }
        }
        beam.casters.sort_unstable();
    }
}
