//! Works out all that one view's fog shaders are told.

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    color::Luminance,
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    math::{DVec3, FloatOrd},
    pbr::{
        ExtractedPointLight, GlobalClusterableObjectMeta, GpuAtmosphereSettings,
        MAX_DIRECTIONAL_LIGHTS, decal::clustered::RenderClusteredDecals,
    },
    prelude::*,
    render::{
        Extract,
        camera::ExtractedCamera,
        render_asset::RenderAssets,
        render_resource::{ShaderType, TextureView},
        renderer::RenderDevice,
        sync_world::{MainEntity, RenderEntity},
        texture::GpuImage,
    },
};

use super::{
    FogGlow, FogLighting,
    anchor::{Anchor, Anchors, Datum},
    lights::{GpuLamp, LampCandidate, tile_lamps, tiles_of_beam},
    medium::{AMBIENT_GAIN, Medium},
    noise::{Drifts, Noise},
    origin::{Origins, noise_start},
    regions::{HasRegions, Regions, ShadeMap, ViewRegions},
    roofs::{RoofMaps, Roofs},
    viewpoint::Viewpoint,
};
use crate::common::tiles::{TileMasks, Tiles};
use crate::{
    bevy_internals::lit_view::Suns,
    common::{
        checked::{Checked, Extracted},
        screen::MainPass,
        sky::{Sky, Surroundings, is_filterable_cube},
        view_fog::{LightBeams, MAX_GLOWING_BEAMS},
    },
};

/// `Fog` in `bindings.wgsl`, up to its regions.
#[derive(Clone, Default, ShaderType)]
pub(super) struct FogUniform {
    viewpoint: Viewpoint,
    datum: Datum,
    pub medium: Medium,
    noise: Noise,
    color: Vec4,
    albedo: Vec3,
    sky_tint: f32,
    ambient_gain: Vec3,
    pub sky_brightness: f32,
    pub sky_from_world: Mat3,
    origin: Vec3,
    has_origin: u32,
    sun_glows: [Vec4; MAX_DIRECTIONAL_LIGHTS.div_ceil(4)],
    beam_glows: [Vec4; MAX_GLOWING_BEAMS / 4],
    roofs: Roofs,
    pub shade: ShadeMap,
    lamp_tiles: Tiles,
    beam_tiles: Tiles,
    region_tiles: Tiles,
    noise_start: f32,
    region_count: u32,
    carver_count: u32,
    shaft_samples: u32,
    pub has_regions: u32,
    pub has_sky: u32,
    pub has_atmosphere: u32,
    dims_lights: u32,
    is_on: u32,
}

/// One view's fog in this frame.
#[derive(Default)]
pub(super) struct FogFrame {
    pub uniform: FogUniform,
    pub regions: ViewRegions,
    pub lamps: Vec<GpuLamp>,
    pub masks: TileMasks,
    pub sky: Option<TextureView>,
    pub exposure: f32,
    /// Whether any lamp and any beam glows.
    pub has_lamps: bool,
    pub has_beams: bool,
}

/// What the main world knows of a camera's fog beside its settings.
#[derive(Component)]
pub(super) struct FogContext {
    sky: Option<Sky>,
    origin: Option<Vec3>,
    anchor: Anchor,
    /// How far the wind has carried the noise, in metres.
    drift: DVec3,
}

/// Each `FogGlow`, by its entity in the main world.
#[derive(Resource, Default)]
pub(super) struct Glows(EntityHashMap<f32>);

pub(super) fn extract(
    mut commands: Commands,
    mut glows: ResMut<Glows>,
    cameras: Extract<
        Query<
            (
                (Entity, RenderEntity),
                Surroundings,
                &GlobalTransform,
                Option<&RenderLayers>,
            ),
            With<Checked<FogLighting>>,
        >,
    >,
    (origins, anchors, lights, drifts): (
        Extract<Origins>,
        Extract<Anchors>,
        Extract<Query<(Entity, &Checked<FogGlow>)>>,
        Extract<Res<Drifts>>,
    ),
) {
    glows.0.clear();
    glows
        .0
        .extend(lights.iter().map(|(light, glow)| (light, glow.0)));
    for ((camera, view), surroundings, eye, layers) in &cameras {
        commands.entity(view).try_insert(FogContext {
            sky: surroundings.sky(),
            origin: origins.of(eye, layers.unwrap_or_default()),
            anchor: anchors.of(eye.translation(), layers.unwrap_or_default()),
            drift: drifts.cameras.of(camera),
        });
    }
}

#[derive(QueryData)]
pub(super) struct FoggedCamera {
    entity: &'static MainEntity,
    settings: &'static Extracted<FogLighting>,
    context: &'static FogContext,
    pub main_pass: MainPass,
    camera: &'static ExtractedCamera,
    frustum: &'static Frustum,
    layers: Option<&'static RenderLayers>,
    pub shows_regions: Has<HasRegions>,
    has_atmosphere: Has<GpuAtmosphereSettings>,
}

#[derive(SystemParam)]
pub(super) struct FogScene<'w, 's> {
    lamps: Query<
        'w,
        's,
        (
            Entity,
            &'static ExtractedPointLight,
            Option<&'static RenderLayers>,
        ),
    >,
    suns: Suns<'w, 's>,
    main_entities: Query<'w, 's, &'static MainEntity>,
    glows: Res<'w, Glows>,
    beams: Option<Res<'w, LightBeams>>,
    clustered: Res<'w, GlobalClusterableObjectMeta>,
    light_textures: Option<Res<'w, RenderClusteredDecals>>,
    regions: Res<'w, Regions>,
    roofs: Res<'w, RoofMaps>,
    images: Res<'w, RenderAssets<GpuImage>>,
    device: Res<'w, RenderDevice>,
}

/// Four to a vector, as a uniform buffer pads each element of an array to one.
fn packed<const VECTORS: usize>(mut values: impl Iterator<Item = f32>) -> [Vec4; VECTORS] {
    std::array::from_fn(|_| Vec4::from([(); 4].map(|()| values.next().unwrap_or(0.0))))
}

impl FogScene<'_, '_> {
    fn glow(&self, main_entity: Entity) -> f32 {
        self.glows.0.get(&main_entity).copied().unwrap_or(1.0)
    }

    fn light_glow(&self, light: Entity) -> f32 {
        self.main_entities
            .get(light)
            .map_or(1.0, |light| self.glow(light.id()))
    }

    fn lamps_in(&self, view: &FoggedCameraItem, masks: &mut TileMasks) -> (Vec<GpuLamp>, Tiles) {
        let view_from_world = view.main_pass.view.world_from_view.to_matrix().inverse();
        let lamps = (self.lamps.iter()).filter(|(.., own)| {
            own.unwrap_or_default()
                .intersects(view.layers.unwrap_or_default())
        });
        let candidates = lamps.filter_map(|(lamp, light, _)| {
            let index = *self.clustered.entity_to_index.get(&lamp)?;
            let has_texture = self
                .light_textures
                .as_ref()
                .is_some_and(|all| all.get(lamp).is_some());
            let glow = self.light_glow(lamp) * view.camera.exposure;
            LampCandidate::new(
                light,
                glow,
                (index, has_texture),
                view.main_pass,
                &view_from_world,
            )
        });
        tile_lamps(candidates.collect(), view.main_pass.size(), masks)
    }

    /// The way to the sun that gives level ground the most light. One that has just set still counts a little.
    fn brightest_sun(&self, layers: &RenderLayers, up: Vec3) -> Option<Vec3> {
        let suns = self.suns.in_view(layers).into_iter().map(|(_, sun)| {
            (
                sun.transform.back(),
                sun.color.luminance() * sun.illuminance,
            )
        });
        let brightest =
            suns.max_by_key(|(to_sun, lux)| FloatOrd(lux * (to_sun.dot(up) + 0.05).max(1e-9)));
        brightest.map(|(to_sun, _)| to_sun.into())
    }

    pub fn frame(&self, view: &FoggedCameraItem) -> FogFrame {
        let (settings, context, layers) =
            (view.settings, view.context, view.layers.unwrap_or_default());
        let eye = view.main_pass.view.world_from_view.translation();
        let mut masks = TileMasks::default();
        let (lamps, lamp_tiles) = self.lamps_in(view, &mut masks);
        let regions = match view.shows_regions {
            true => self.regions.in_view(
                (view.frustum, layers, eye, &context.anchor),
                (&self.images, &self.device),
            ),
            false => default(),
        };
        let (sky, sky_image) = (context.sky.as_ref())
            .filter(|_| !view.has_atmosphere)
            .and_then(|sky| Some((sky, self.images.get(&sky.image)?)))
            .filter(|(_, image)| is_filterable_cube(image, &self.device))
            .unzip();
        let has_sky = sky.is_some() || view.has_atmosphere;
        let beams = self.beams.iter().flat_map(|beams| &beams.0);
        let (beam_glows, beam_tiles): (Vec<_>, Vec<_>) = beams
            .map(|beam| {
                let glow = self.glow(beam.entity) * f32::from(beam.layers.intersects(layers));
                (
                    glow,
                    tiles_of_beam(&beam.corners, view.main_pass).filter(|_| glow > 0.0),
                )
            })
            .unzip();
        let uniform = FogUniform {
            viewpoint: Viewpoint::new(view.main_pass, view.camera),
            datum: context.anchor.datum(eye),
            medium: Medium::from(&settings.0),
            noise: Noise::new(
                settings.noise,
                settings.noise_size,
                context.drift,
                &context.anchor,
            ),
            color: settings.color.to_linear().to_vec4(),
            albedo: settings.albedo.to_linear().to_vec3(),
            sky_tint: settings.sky_tint * f32::from(has_sky),
            ambient_gain: AMBIENT_GAIN,
            sky_brightness: sky.map_or(0.0, |sky| sky.brightness * view.camera.exposure),
            sky_from_world: sky.map_or(Mat3::IDENTITY, |sky| sky.from_world),
            origin: context.origin.unwrap_or(eye),
            has_origin: context.origin.is_some().into(),
            sun_glows: packed(
                self.suns
                    .in_view(layers)
                    .into_iter()
                    .map(|(sun, _)| self.light_glow(sun)),
            ),
            beam_glows: packed(beam_glows.into_iter()),
            roofs: self.roofs.of(view.entity.id()),
            shade: ShadeMap::new(
                &regions,
                self.brightest_sun(layers, context.anchor.up_at(eye)),
                context.origin.unwrap_or(eye),
                &mut masks,
            ),
            lamp_tiles,
            beam_tiles: masks.add(view.main_pass.size(), beam_tiles.iter().copied()),
            region_tiles: regions.on_screen(view.main_pass, &mut masks),
            noise_start: noise_start(context.origin, eye, settings),
            region_count: regions.list.len() as u32,
            carver_count: regions.carver_count(),
            shaft_samples: settings.shaft_samples,
            has_regions: (settings.noise > 0.0 || !regions.list.is_empty()).into(),
            has_sky: has_sky.into(),
            has_atmosphere: view.has_atmosphere.into(),
            dims_lights: settings.dims_lights.into(),
            is_on: 1,
        };
        FogFrame {
            uniform,
            exposure: view.camera.exposure,
            has_lamps: !lamps.is_empty(),
            has_beams: beam_tiles.iter().any(Option::is_some),
            regions,
            lamps,
            masks,
            sky: sky_image.map(|image| image.texture_view.clone()),
        }
    }
}
