//! Chooses in each frame the beams that get a depth map, and those that glow in fog.
//!
//! Each map is drawn anew in every frame, as a spot light's is, and so cannot be stale.

use bevy::{
    camera::primitives::Frustum,
    math::bounding::IntersectsVolume,
    prelude::*,
    render::{Extract, RenderApp},
};

use super::{
    NoPaint, Projector, ProjectorMode,
    beams::{Beams, ProjectorData},
    record::DARK,
    shape::BeamShape,
    words::GLOWING,
};
use crate::{
    bevy_internals::depth_views::{
        self, Casters, DepthView, DepthViewSystems, DepthViews, HasDepthViews,
    },
    common::{
        bounds::in_world,
        inherit::Inherited,
        usage::is_in_use,
        view_fog::{LightBeam, LightBeams, MAX_GLOWING_BEAMS},
    },
};

/// For each number of maps, their side in texels. Each row takes 32 MB.
const SIDES: [(usize, u32); 3] = [(8, 1024), (32, 512), (MAX_MAPS, 256)];
const MAX_MAPS: usize = 128;

/// Paint is ranked among lights as if it threw so many lux.
const PAINT_LUX: f32 = 1000.0;

impl HasDepthViews for Projector {
    const LABEL: &str = "projector_depth";
    const SUBVIEW: u32 = 100;
}

#[derive(Resource, Default)]
pub(super) struct InSight {
    maps: Vec<DepthView>,
    glowing: Vec<LightBeam>,
}

pub(super) fn plugin(app: &mut App) {
    let extract =
        |(mut views, mut glowing): (ResMut<DepthViews<Projector>>, ResMut<LightBeams>),
         found: Extract<Res<InSight>>| {
            views.clone_from(&found.maps);
            glowing.0.clone_from(&found.glowing);
        };
    app.add_plugins(depth_views::plugin::<Projector>)
        .init_resource::<InSight>()
        .sub_app_mut(RenderApp)
        .init_resource::<LightBeams>()
        .add_systems(
            ExtractSchedule,
            (extract.run_if(is_in_use::<Projector>)).before(DepthViewSystems),
        );
}

/// Returns about how much light a beam adds to a camera's picture, in lux times pixels. It is `None` out of sight.
fn prominence(
    (projector, shape): (&Projector, &BeamShape),
    (camera, frustum, eye): (&Camera, &Frustum, &GlobalTransform),
) -> Option<f32> {
    let (bounds, placement) = (shape.bounds(), shape.world_from_view());
    if !camera.is_active || !frustum.intersects_obb(&bounds, &placement, true, false) {
        return None;
    }
    let lumens = match projector.mode {
        ProjectorMode::Light { lumens } => lumens * projector.tint.luminance(),
        ProjectorMode::Paint => PAINT_LUX * shape.size_at(shape.range).element_product(),
    };
    let center = placement.transform_point3a(bounds.center);
    let distance = center.distance(eye.translation_vec3a()) + bounds.half_extents.length();
    let lens = camera.clip_from_view();
    let pixels_per_metre = lens.y_axis.y * camera.physical_viewport_size()?.y as f32
        / (lens.w_axis.w - lens.z_axis.w * distance);
    Some(lumens * projector.tint.alpha() * pixels_per_metre.powi(2))
}

pub(super) fn choose(
    (beams, mut in_sight): (ResMut<Beams>, ResMut<InSight>),
    projectors: Query<ProjectorData>,
    cameras: Query<(&Camera, &Frustum, &GlobalTransform), With<Camera3d>>,
    mut casters: Casters,
    unpainted: Query<(), With<Inherited<NoPaint>>>,
) {
    let Beams {
        all,
        watched,
        words,
        ..
    } = beams.into_inner();
    let mut seen = Vec::new();
    for &entity in &*watched {
        let (Some(placed), Ok(own)) = (all[&entity].placed, projectors.get(entity)) else {
            continue;
        };
        if own.settings.can_be_blocked() {
            words.set_depth_map(placed.index, DARK);
        }
        let each =
            (cameras.iter()).filter_map(|camera| prominence((own.settings, &placed.shape), camera));
        seen.extend(
            each.reduce(f32::max)
                .map(|score| (score, entity, placed, own)),
        );
    }
    seen.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

    let wanted = seen
        .iter()
        .filter(|(.., own)| own.settings.can_be_blocked())
        .count();
    if wanted > MAX_MAPS {
        warn_once!(
            "{wanted} projectors with `shadows` are in sight, and all but the {MAX_MAPS} most prominent go dark. \
             Decals seldom need `shadows`"
        );
    }
    let fitting = SIDES
        .into_iter()
        .find(|&(most, _)| wanted.min(MAX_MAPS) <= most);
    let (_, side) = fitting.expect("the last row is for the most maps");
    let InSight { maps, glowing } = &mut *in_sight;
    maps.clear();
    glowing.clear();
    for (_, entity, placed, own) in seen {
        let (shape, layers) = (placed.shape, own.layers.unwrap_or_default());
        if own.settings.can_be_blocked() {
            if maps.len() == MAX_MAPS {
                continue;
            }
            let frustum = shape.frustum();
            let bounds = in_world(&shape.bounds(), &shape.world_from_view());
            let mut casters = casters.find(layers, |aabb, transform| {
                in_world(aabb, transform).intersects(&bounds)
                    && frustum.intersects_obb(aabb, transform, true, true)
            });
            casters.retain(|&mesh| !(own.settings.is_paint() && unpainted.contains(mesh)));
            words.set_depth_map(placed.index, maps.len() as i32);
            maps.push(DepthView {
                entity,
                number: 0,
                is_kept: false,
                world_from_view: shape.world_from_view().into(),
                clip_from_view: shape.clip_from_view(),
                frustum,
                layers: layers.clone(),
                casters,
                side,
            });
        }
        if !own.settings.is_paint() && glowing.len() < MAX_GLOWING_BEAMS {
            words.set(GLOWING + glowing.len(), &[placed.index]);
            glowing.push(LightBeam {
                entity,
                layers: layers.clone(),
                corners: shape.corners(),
            });
        }
    }
}
