//! The density of regions on the CPU. `regions.wgsl` and `density.wgsl` have the same for the GPU.

use bevy::{
    camera::visibility::RenderLayers, ecs::system::SystemParam, math::Affine3A, prelude::*,
};

use super::smoothstep;
use crate::{
    common::checked::repaired,
    fog::{
        FogRegion, FogTexture, RegionShape,
        anchor::Anchor,
        medium::extinction,
        noise::{Drifts, Noise},
    },
};

#[derive(SystemParam)]
pub(super) struct RegionQuery<'w, 's> {
    regions: Query<
        'w,
        's,
        (
            Entity,
            (&'static FogRegion, Option<&'static FogTexture>),
            (
                &'static GlobalTransform,
                &'static Visibility,
                &'static InheritedVisibility,
            ),
            Option<&'static RenderLayers>,
        ),
    >,
    images: Option<Res<'w, Assets<Image>>>,
    /// A server may not work out which entities are visible.
    propagation: Option<Res<'w, bevy::camera::visibility::VisibleEntityRanges>>,
}

/// A region whose cube a ray passes through.
pub(super) struct Crossed<'a> {
    /// The metres along the ray at which it enters and leaves.
    pub ends: [f32; 2],
    region: FogRegion,
    /// The transform into a space in which the region reaches from -1 to 1.
    local_from_world: Affine3A,
    noise: Noise,
    /// The image, how often it repeats, and how far it has scrolled.
    texture: Option<(Option<&'a Image>, Vec3, Vec3)>,
}

impl RegionQuery<'_, '_> {
    pub fn on(
        &self,
        ray: Ray3d,
        length: f32,
        layers: &RenderLayers,
        (drifts, anchor): (&Drifts, &Anchor),
    ) -> Vec<Crossed<'_>> {
        let mut crossed = Vec::new();
        for (entity, (region, texture), (transform, own, inherited), own_layers) in &self.regions {
            let is_shown = match self.propagation {
                Some(_) => inherited.get(),
                None => own != Visibility::Hidden,
            };
            let local_from_world =
                Affine3A::from_scale(Vec3::splat(2.0)) * transform.affine().inverse();
            let start = local_from_world.transform_point3(ray.origin);
            let step = local_from_world.transform_vector3(*ray.direction);
            let [a, b] = [-1.0, 1.0].map(|side| (side - start) / step);
            let ends = [
                a.min(b).max_element().max(0.0),
                a.max(b).min_element().min(length),
            ];
            if is_shown
                && local_from_world.is_finite()
                && ends[0] < ends[1]
                && layers.intersects(own_layers.unwrap_or_default())
            {
                let region = repaired(region);
                let texture = texture.filter(|texture| texture.image != Handle::default());
                crossed.push(Crossed {
                    ends,
                    region,
                    local_from_world,
                    noise: Noise::new(
                        region.noise,
                        region.noise_size,
                        drifts.regions.of(entity),
                        anchor,
                    ),
                    texture: texture.map(|texture| {
                        let image = self
                            .images
                            .as_ref()
                            .and_then(|images| images.get(&texture.image));
                        (
                            image,
                            repaired(texture).repeats,
                            drifts.textures.of(entity).fract().as_vec3(),
                        )
                    }),
                });
            }
        }
        crossed
    }
}

impl Crossed<'_> {
    /// Returns the extinction per metre that it adds, and the share of the camera's own fog that it removes.
    pub fn at(&self, point: Vec3, anchor: &Anchor) -> (f32, f32) {
        let local = self.local_from_world.transform_point3(point);
        let fade = |reach: f32| smoothstep((1.0 - reach) / self.region.softness.max(1e-3));
        let coverage = match self.region.shape {
            RegionShape::Ellipsoid => fade(local.length()),
            RegionShape::Box => local.abs().map(fade).element_product(),
        };
        // An image whose texels the CPU cannot read is taken to be half full.
        let texture = self.texture.map_or(1.0, |(image, repeats, scrolled)| {
            let uvw = (0.5 * local + 0.5) * repeats - scrolled;
            image.and_then(|image| filtered(image, uvw)).unwrap_or(0.5)
        });
        let density = extinction(self.region.visibility) * texture * self.noise.at(point, anchor);
        (coverage * density, coverage * self.region.carve)
    }
}

/// Reads the red channel with a linear filter that repeats.
fn filtered(image: &Image, uvw: Vec3) -> Option<f32> {
    let size = image.texture_descriptor.size;
    let size = uvec3(size.width, size.height, size.depth_or_array_layers).max(UVec3::ONE);
    let at = uvw * size.as_vec3() - 0.5;
    let texels = (0..8).map(|corner| {
        let texel = at.floor() + Vec3::from([1, 2, 4].map(|bit| f32::from(corner & bit != 0)));
        let [x, y, z] = texel.rem_euclid(size.as_vec3()).as_uvec3().to_array();
        let red = image.get_color_at_3d(x, y, z).ok()?.to_linear().red;
        Some(red.clamp(0.0, 100.0) * (1.0 - (at - texel).abs()).element_product())
    });
    texels.sum()
}
