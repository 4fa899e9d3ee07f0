//! Gathers all that one view's fog shaders read into one bind group.

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    core_pipeline::Skybox,
    pbr::{
        ExtractedDirectionalLight, ExtractedPointLight, GlobalClusterableObjectMeta,
        MAX_DIRECTIONAL_LIGHTS,
    },
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        sync_world::RenderEntity,
        texture::{FallbackImage, GpuImage},
        view::ExtractedView,
    },
};

use super::{
    FogGlow, FogLighting, FogShape, MAX_REGIONS,
    lights::{Candidate, GpuLight, TiledLights},
    regions::{GpuRegion, Regions},
};
use crate::engine::{
    camera::expose_depth,
    checked::{Checked, Extracted},
    interfaces::ViewFog,
    usage::AddEffectSystems,
};

/// The fog's two and Bevy's own, in one shader. It is also the least that WebGPU promises.
const STORAGE_BUFFERS: u32 = 8;

/// `Medium` in `medium.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
struct Medium {
    density: f32,
    base: f32,
    ceiling: f32,
    falloff: f32,
    at_ceiling: f32,
    shape: u32,
    start: f32,
    eccentricity: f32,
}

/// `Fog` in `bindings.wgsl`.
#[derive(Clone, Default, ShaderType)]
struct FogUniform {
    medium: Medium,
    color: Vec3,
    sky_tint: f32,
    albedo: Vec3,
    sky_brightness: f32,
    sky_from_world: Mat3,
    sun_glows: [Vec4; MAX_DIRECTIONAL_LIGHTS.div_ceil(4)],
    words_per_line: u32,
    columns: u32,
    region_count: u32,
    shaft_samples: u32,
    dims_lights: u32,
    regions: [GpuRegion; MAX_REGIONS],
}

/// The cube map that tints the fog.
#[derive(Component)]
struct Sky {
    image: AssetId<Image>,
    brightness: f32,
    rotation: Quat,
}

#[derive(Component, Default)]
pub(super) struct FogBuffers {
    uniform: UniformBuffer<FogUniform>,
    lights: StorageBuffer<Vec<GpuLight>>,
    masks: StorageBuffer<Vec<u32>>,
    /// Whether there is anything to gather at half resolution.
    pub has_glow_or_shafts: bool,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, extract_skies)
        .add_effect_systems(
            Render,
            (
                (
                    expose_depth::<Extracted<FogLighting>>,
                    add_and_remove_buffers,
                )
                    .in_set(RenderSystems::PrepareAssets),
                prepare.in_set(RenderSystems::PrepareBindGroups),
            ),
        );
}

/// Per metre, for a visibility at which 5% is left.
pub(super) fn extinction(visibility: f32) -> f32 {
    -(0.05_f32.ln()) / visibility
}

pub(super) fn layout() -> BindGroupLayoutDescriptor {
    let entries = (
        uniform_buffer::<FogUniform>(false),
        storage_buffer_read_only_sized(false, None),
        storage_buffer_read_only_sized(false, None),
        texture_cube(TextureSampleType::Float { filterable: true }),
        sampler(SamplerBindingType::Filtering),
    );
    BindGroupLayoutDescriptor::new(
        "fog",
        &BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, entries),
    )
}

fn extract_skies(
    mut commands: Commands,
    cameras: Extract<
        Query<
            (RenderEntity, Option<&Skybox>, Option<&EnvironmentMapLight>),
            With<Checked<FogLighting>>,
        >,
    >,
) {
    for (view, skybox, environment) in &cameras {
        let from_skybox =
            skybox.and_then(|sky| Some((sky.image.as_ref()?.id(), sky.brightness, sky.rotation)));
        match from_skybox
            .or(environment.map(|map| (map.specular_map.id(), map.intensity, map.rotation)))
        {
            Some((image, brightness, rotation)) => commands.entity(view).try_insert(Sky {
                image,
                brightness,
                rotation,
            }),
            None => commands.entity(view).try_remove::<Sky>(),
        };
    }
}

fn add_and_remove_buffers(
    mut commands: Commands,
    lacking: Query<
        Entity,
        (
            With<Extracted<FogLighting>>,
            With<Camera3d>,
            Without<FogBuffers>,
        ),
    >,
    unneeded: Query<Entity, (With<FogBuffers>, Without<Extracted<FogLighting>>)>,
    device: Res<RenderDevice>,
) {
    for view in &lacking {
        if device.limits().max_storage_buffers_per_shader_stage < STORAGE_BUFFERS {
            warn_once!(
                "FogLighting needs storage buffers, which this device lacks. On the web, use WebGPU or DistanceFog"
            );
        } else {
            commands.entity(view).insert(FogBuffers::default());
        }
    }
    for view in &unneeded {
        commands.entity(view).remove::<(FogBuffers, ViewFog, Sky)>();
    }
}

fn prepare(
    mut commands: Commands,
    mut views: Query<(
        Entity,
        &Extracted<FogLighting>,
        &mut FogBuffers,
        (&ExtractedView, &ExtractedCamera, &Frustum),
        Option<&RenderLayers>,
        Option<&Sky>,
    )>,
    lamps: Query<(
        Entity,
        &ExtractedPointLight,
        Option<&RenderLayers>,
        Option<&Extracted<FogGlow>>,
    )>,
    suns: Query<(
        Entity,
        &ExtractedDirectionalLight,
        Option<&RenderLayers>,
        Option<&Extracted<FogGlow>>,
    )>,
    (clustered, regions): (Res<GlobalClusterableObjectMeta>, Res<Regions>),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (device, queue, cache): (Res<RenderDevice>, Res<RenderQueue>, Res<PipelineCache>),
) {
    for (entity, settings, buffers, (view, camera, frustum), layers, sky) in &mut views {
        let layers = layers.unwrap_or_default();
        let glow = |glow: Option<&Extracted<FogGlow>>| glow.map_or(1.0, |glow| glow.0.0);
        let view_from_world = view.world_from_view.to_matrix().inverse();
        let candidates = (lamps
            .iter()
            .filter(|(_, _, own, _)| own.unwrap_or_default().intersects(layers)))
        .filter_map(|(lamp, light, _, scale)| {
            Candidate::new(
                light,
                glow(scale) * camera.exposure,
                *clustered.entity_to_index.get(&lamp)?,
                view,
                &view_from_world,
            )
        });
        let TiledLights {
            mut lights,
            masks,
            words_per_line,
            columns,
        } = TiledLights::new(candidates.collect(), view);

        // In the order in which Bevy lists them for this view.
        let mut suns: Vec<_> = suns
            .iter()
            .filter(|(_, _, own, _)| own.unwrap_or_default().intersects(layers))
            .collect();
        suns.sort_by_key(|&(sun, light, ..)| (light.volumetric, light.shadow_maps_enabled, sun));
        let sun_glow = |index: usize| suns.get(index).map_or(0.0, |&(.., scale)| glow(scale));

        let sky = sky.and_then(|sky| {
            Some((
                sky,
                images
                    .get(sky.image)
                    .filter(|image| is_filterable_cube(image, &device))?,
            ))
        });
        let regions = regions.in_view(frustum, layers, view.world_from_view.translation());
        let uniform = FogUniform {
            medium: Medium::from(&settings.0),
            color: settings.color.to_linear().to_vec3(),
            sky_tint: if sky.is_some() {
                settings.sky_tint
            } else {
                0.0
            },
            albedo: settings.albedo.to_linear().to_vec3(),
            sky_brightness: sky.map_or(0.0, |(sky, _)| sky.brightness * camera.exposure),
            // Cube maps are left-handed.
            sky_from_world: Mat3::from_diagonal(vec3(1.0, 1.0, -1.0))
                * Mat3::from_quat(sky.map_or(Quat::IDENTITY, |(sky, _)| sky.rotation.inverse())),
            sun_glows: std::array::from_fn(|four| {
                Vec4::from([0, 1, 2, 3].map(|at| sun_glow(4 * four + at)))
            }),
            words_per_line,
            columns,
            region_count: regions.len() as u32,
            shaft_samples: settings.shaft_samples,
            dims_lights: settings.dims_lights.into(),
            regions: std::array::from_fn(|at| regions.get(at).copied().unwrap_or_default()),
        };

        let buffers = buffers.into_inner();
        let has_shafts = settings.shaft_samples > 0
            && suns.iter().any(|(_, light, ..)| light.shadow_maps_enabled);
        buffers.has_glow_or_shafts = has_shafts || !lights.is_empty();
        // A binding cannot be empty.
        lights.resize(lights.len().max(1), default());
        buffers.uniform.set(uniform);
        buffers.lights.set(lights);
        buffers.masks.set(masks);
        buffers.uniform.write_buffer(&device, &queue);
        buffers.lights.write_buffer(&device, &queue);
        buffers.masks.write_buffer(&device, &queue);

        let sky = sky.map_or(&fallback.cube, |(_, image)| image);
        let entries = BindGroupEntries::sequential((
            &buffers.uniform,
            &buffers.lights,
            &buffers.masks,
            &sky.texture_view,
            &sky.sampler,
        ));
        let layout = layout();
        let bind_group =
            device.create_bind_group("fog", &cache.get_bind_group_layout(&layout), &entries);
        commands
            .entity(entity)
            .insert(ViewFog { layout, bind_group });
    }
}

fn is_filterable_cube(image: &GpuImage, device: &RenderDevice) -> bool {
    let dimension = image
        .texture_view_descriptor
        .as_ref()
        .and_then(|view| view.dimension);
    dimension == Some(TextureViewDimension::Cube)
        && image
            .view_format()
            .sample_type(None, Some(device.features()))
            == Some(TextureSampleType::Float { filterable: true })
}

impl From<&FogLighting> for Medium {
    fn from(fog: &FogLighting) -> Self {
        // Even fog is height fog whose base is its ceiling.
        let even = |shape, start: f32, visibility| (shape, start, visibility, fog.ceiling, 1.0);
        let (shape, start, visibility, base, thickness) = match fog.falloff {
            FogShape::Height {
                visibility,
                base,
                thickness,
            } => (0, 0.0, visibility, base.min(fog.ceiling), thickness),
            FogShape::Exponential { visibility } => even(0, 0.0, visibility),
            FogShape::ExponentialSquared { visibility } => even(1, 0.0, visibility),
            FogShape::Linear { start, end } => even(2, start, end - start),
        };
        Self {
            density: extinction(visibility),
            base,
            ceiling: fog.ceiling,
            falloff: 1.0 / thickness,
            at_ceiling: ((base - fog.ceiling) / thickness).exp(),
            shape,
            start: start.max(fog.start_distance),
            // Blasi, Le Saec and Schlick 1993, fitted to Henyey-Greenstein by Pharr and Humphreys.
            eccentricity: (1.55 * fog.anisotropy - 0.55 * fog.anisotropy.powi(3))
                .clamp(-0.99, 0.99),
        }
    }
}
