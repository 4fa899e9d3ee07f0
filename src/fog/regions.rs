//! Brings fog regions to the GPU.

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    math::Affine3A,
    prelude::*,
    render::{Extract, RenderApp, render_resource::ShaderType},
};

use super::{FogRegion, RegionShape, medium::extinction};
use crate::common::{checked::Checked, usage::AddEffectSystems};

/// The most [`FogRegion`]s that one view shows. Beyond it, the furthest are left out.
pub const MAX_REGIONS: usize = 32;

/// `Region` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct GpuRegion {
    /// Into a space in which the region reaches from -1 to 1.
    local_from_world: Mat4,
    tint: Vec3,
    density: f32,
    drift: Vec3,
    noise: f32,
    noise_frequency: f32,
    carve: f32,
    softness: f32,
    is_box: u32,
}

#[derive(Resource, Default)]
pub(super) struct Regions(Vec<(GpuRegion, Affine3A, RenderLayers)>);

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Regions>()
        .add_effect_systems(ExtractSchedule, extract);
}

fn extract(
    mut extracted: ResMut<Regions>,
    regions: Extract<
        Query<(
            &Checked<FogRegion>,
            &GlobalTransform,
            &InheritedVisibility,
            Option<&RenderLayers>,
        )>,
    >,
    time: Extract<Res<Time>>,
) {
    extracted.0.clear();
    for (region, transform, visibility, layers) in &regions {
        let local_from_world = Mat4::from_scale(Vec3::splat(2.0)) * transform.affine().inverse();
        if !visibility.get() || !local_from_world.is_finite() {
            continue;
        }
        // A patch is half a period, and the noise repeats after whole turns along each axis.
        let noise_frequency = std::f32::consts::PI / region.noise_size;
        let drift = (region.wind * noise_frequency).as_dvec3() * time.elapsed_secs_f64()
            % (20.0 * std::f64::consts::TAU);
        let gpu = GpuRegion {
            local_from_world,
            tint: region.tint.to_linear().to_vec3(),
            density: extinction(region.visibility),
            drift: drift.as_vec3(),
            noise: region.noise,
            noise_frequency,
            carve: region.carve,
            softness: region.softness.max(1e-3),
            is_box: (region.shape == RegionShape::Box).into(),
        };
        extracted
            .0
            .push((gpu, transform.affine(), layers.cloned().unwrap_or_default()));
    }
}

impl Regions {
    pub fn in_view(
        &self,
        frustum: &Frustum,
        layers: &RenderLayers,
        camera: Vec3,
    ) -> Vec<GpuRegion> {
        let cube = Aabb::from_min_max(Vec3::splat(-0.5), Vec3::splat(0.5));
        let mut visible: Vec<_> = (self.0.iter())
            .filter(|(_, transform, own)| {
                own.intersects(layers) && frustum.intersects_obb(&cube, transform, false, false)
            })
            .collect();
        if visible.len() > MAX_REGIONS {
            warn_once!(
                "{} FogRegions are in one view, and only the {MAX_REGIONS} nearest are drawn. Merge or hide some",
                visible.len()
            );
            let distance = |(region, transform, _): &(GpuRegion, Affine3A, _)| {
                let nearest = region
                    .local_from_world
                    .transform_point3(camera)
                    .clamp(Vec3::NEG_ONE, Vec3::ONE);
                transform.transform_point3(nearest / 2.0).distance(camera)
            };
            visible.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        }
        visible
            .iter()
            .take(MAX_REGIONS)
            .map(|(region, ..)| *region)
            .collect()
    }
}
