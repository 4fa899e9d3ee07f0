//! Brings fog regions to the GPU.

mod settings;
mod shade;

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    ecs::entity::EntityHashSet,
    math::{Affine3A, DVec3},
    prelude::*,
    render::{
        Extract, RenderApp,
        render_asset::RenderAssets,
        render_resource::{ShaderType, TextureDimension, TextureView},
        renderer::RenderDevice,
        texture::GpuImage,
    },
};

pub use self::settings::{FogRegion, FogTexture, RegionShape};
pub(super) use self::shade::{SHADE_BYTES, ShadeMap};
use super::{
    anchor::Anchor,
    medium::extinction,
    noise::{Drifts, Noise},
};
use crate::common::tiles::{TileMasks, Tiles, tiles_of};
use crate::common::{
    checked::{self, Checked},
    screen::{MainPassItem, hull_on_screen},
    sky::is_filterable,
    usage::is_in_use,
};

/// The most [`FogRegion`]s that one view shows. Beyond it, the furthest are left out.
pub const MAX_REGIONS: usize = 256;
/// The most different images of [`FogTexture`]s that one view shows. The regions with further ones are left out.
pub const MAX_FOG_TEXTURES: usize = 4;

/// Marks every view with fog while there is a region. A hidden one counts, so that hiding changes no pipeline.
#[derive(Component)]
pub(super) struct HasRegions;

/// `Region` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct GpuRegion {
    local_from_world: Mat4,
    tint: Vec3,
    density: f32,
    emissive: Vec3,
    carve: f32,
    noise: Noise,
    texture_offset: Vec3,
    softness: f32,
    texture_repeats: Vec3,
    texture: u32,
    is_box: u32,
}

struct Region {
    /// Its noise and its texture's slot depend on the view, and are left out.
    gpu: GpuRegion,
    /// The amount, the size and the drift of its noise.
    noise: (f32, f32, DVec3),
    transform: Affine3A,
    layers: RenderLayers,
    texture: Option<AssetId<Image>>,
}

#[derive(Resource, Default)]
pub(super) struct Regions {
    visible: Vec<Region>,
    pub has_any: bool,
}

/// The regions of one view: those in sight, and as many others as fit, for their shade.
#[derive(Default)]
pub(super) struct ViewRegions {
    /// The regions that carve come first.
    pub list: Vec<GpuRegion>,
    pub textures: Vec<TextureView>,
    /// Where each region is, and whether it is in sight.
    placements: Vec<(Affine3A, bool)>,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((checked::plugin::<FogRegion>, checked::plugin::<FogTexture>));
    app.sub_app_mut(RenderApp)
        .init_resource::<Regions>()
        .add_systems(ExtractSchedule, extract.run_if(is_in_use::<FogRegion>));
}

fn extract(
    mut extracted: ResMut<Regions>,
    mut refused: Local<EntityHashSet>,
    regions: Extract<
        Query<(
            NameOrEntity,
            (&Checked<FogRegion>, Option<&Checked<FogTexture>>),
            (
                &GlobalTransform,
                &InheritedVisibility,
                Option<&RenderLayers>,
            ),
        )>,
    >,
    drifts: Extract<Res<Drifts>>,
    (images, device): (Res<RenderAssets<GpuImage>>, Res<RenderDevice>),
) {
    let is_unfit = |image| !is_filterable_volume(image, &device);
    refused.retain(|&entity| regions.contains(entity));
    extracted.visible.clear();
    extracted.has_any = !regions.is_empty();
    for (name, (region, texture), (transform, visibility, layers)) in &regions {
        // The default image stands for none, as in a `FogTexture` that was just added.
        let texture = texture
            .map(|texture| &**texture)
            .filter(|texture| texture.image != Handle::default());
        if texture
            .and_then(|texture| images.get(&texture.image))
            .is_some_and(is_unfit)
            && refused.insert(name.entity)
        {
            warn!(
                "The FogTexture on {name} needs a 3D image that can be filtered, such as one in R8Unorm. Its region is hidden"
            );
        }
        let gpu = GpuRegion::new(
            region,
            texture,
            transform.affine(),
            drifts.textures.of(name.entity),
        );
        if visibility.get() && gpu.local_from_world.is_finite() {
            extracted.visible.push(Region {
                gpu,
                noise: (
                    region.noise,
                    region.noise_size,
                    drifts.regions.of(name.entity),
                ),
                transform: transform.affine(),
                layers: layers.cloned().unwrap_or_default(),
                texture: texture.map(|texture| texture.image.id()),
            });
        }
    }
}

impl GpuRegion {
    fn new(
        region: &FogRegion,
        texture: Option<&FogTexture>,
        transform: Affine3A,
        scrolled: DVec3,
    ) -> Self {
        Self {
            local_from_world: Mat4::from_scale(Vec3::splat(2.0)) * transform.inverse(),
            tint: region.tint.to_linear().to_vec3(),
            density: extinction(region.visibility),
            emissive: region.emissive.to_linear().to_vec3(),
            carve: region.carve,
            noise: default(),
            texture_offset: scrolled.fract().as_vec3(),
            softness: region.softness.max(1e-3),
            texture_repeats: texture.map_or(Vec3::ONE, |texture| texture.repeats),
            texture: 0,
            is_box: (region.shape == RegionShape::Box).into(),
        }
    }
}

impl Region {
    /// Returns the metres to about the nearest point of its cube.
    fn distance(&self, point: Vec3) -> f32 {
        let nearest = self
            .gpu
            .local_from_world
            .transform_point3(point)
            .clamp(Vec3::NEG_ONE, Vec3::ONE);
        self.transform
            .transform_point3(nearest / 2.0)
            .distance(point)
    }
}

impl Regions {
    pub fn in_view(
        &self,
        (frustum, layers, eye, anchor): (&Frustum, &RenderLayers, Vec3, &Anchor),
        (images, device): (&RenderAssets<GpuImage>, &RenderDevice),
    ) -> ViewRegions {
        let cube = Aabb::from_min_max(Vec3::splat(-0.5), Vec3::splat(0.5));
        let mut candidates: Vec<_> = (self.visible.iter().enumerate())
            .filter(|(_, region)| region.layers.intersects(layers))
            .map(|(number, region)| {
                let is_hidden = !frustum.intersects_obb(&cube, &region.transform, false, false);
                (
                    is_hidden,
                    bevy::math::FloatOrd(region.distance(eye)),
                    number,
                )
            })
            .collect();
        candidates.sort_unstable();
        let in_sight = candidates.partition_point(|&(is_hidden, ..)| !is_hidden);
        if in_sight > MAX_REGIONS {
            warn_once!(
                "{in_sight} FogRegions are in one view, and only the {MAX_REGIONS} nearest are drawn. Merge or hide some"
            );
        }

        let mut view = ViewRegions::default();
        let mut chosen: Vec<_> = (candidates.into_iter())
            .filter_map(|(is_hidden, _, number)| {
                let texture = match self.visible[number].texture {
                    Some(image) => view.slot_for(images.get(image)?, is_hidden, device)?,
                    None => 0,
                };
                let (amount, size, drift) = self.visible[number].noise;
                Some((
                    number,
                    GpuRegion {
                        texture,
                        noise: Noise::new(amount, size, drift, anchor),
                        ..self.visible[number].gpu
                    },
                    !is_hidden,
                ))
            })
            .take(MAX_REGIONS)
            .collect();
        // The order must not change as the camera moves.
        chosen.sort_unstable_by_key(|(number, gpu, _)| (gpu.carve == 0.0, *number));
        (view.list, view.placements) = (chosen.into_iter())
            .map(|(number, gpu, is_in_sight)| (gpu, (self.visible[number].transform, is_in_sight)))
            .unzip();
        view
    }
}

impl ViewRegions {
    /// Returns the texture's slot, counted from 1.
    fn slot_for(
        &mut self,
        image: &GpuImage,
        is_hidden: bool,
        device: &RenderDevice,
    ) -> Option<u32> {
        if !is_filterable_volume(image, device) {
            return None;
        }
        let known = self
            .textures
            .iter()
            .position(|view| view.id() == image.texture_view.id());
        if known.is_none() && self.textures.len() == MAX_FOG_TEXTURES {
            if !is_hidden {
                warn_once!(
                    "The FogTextures in one view have more than {MAX_FOG_TEXTURES} different images. The regions with the furthest are hidden"
                );
            }
            return None;
        }
        self.textures
            .extend(known.is_none().then(|| image.texture_view.clone()));
        Some(known.map_or(self.textures.len(), |at| at + 1) as u32)
    }

    pub fn carver_count(&self) -> u32 {
        self.list.partition_point(|region| region.carve > 0.0) as u32
    }

    /// Sorts them into the tiles of the screen.
    pub fn on_screen(&self, main_pass: MainPassItem, masks: &mut TileMasks) -> Tiles {
        let tiles = self.placements.iter().map(|&(transform, is_in_sight)| {
            let pixels = hull_on_screen(&corners(transform), main_pass);
            tiles_of(pixels, main_pass.size()).filter(|_| is_in_sight)
        });
        masks.add(main_pass.size(), tiles)
    }
}

fn is_filterable_volume(image: &GpuImage, device: &RenderDevice) -> bool {
    image.texture_descriptor.dimension == TextureDimension::D3 && is_filterable(image, device)
}

fn corners(transform: Affine3A) -> [Vec3; 8] {
    std::array::from_fn(|at| {
        transform.transform_point3(Vec3::from(
            [1, 2, 4].map(|bit| f32::from(at & bit != 0) - 0.5),
        ))
    })
}

fn bounds(points: [Vec2; 8]) -> Rect {
    points
        .into_iter()
        .fold(Rect::EMPTY, |bounds, point| bounds.union_point(point))
}
