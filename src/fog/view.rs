//! Gathers all that one view's fog shaders read into one bind group.

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    pbr::{ExtractedPointLight, GlobalClusterableObjectMeta, MAX_DIRECTIONAL_LIGHTS},
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        sync_world::RenderEntity,
        texture::{FallbackImage, GpuImage},
    },
};

use super::{
    FogGlow, FogLighting, MAX_REGIONS,
    lights::{Candidate, GpuLight, TiledLights},
    medium::Medium,
    regions::{GpuRegion, Regions},
};
use crate::engine::{
    camera::expose_depth,
    checked::{Checked, Extracted},
    interfaces::{ShowsFalseColor, ViewFog},
    limits::can_compute,
    lit_view::Suns,
    per_device,
    screen::MainPass,
    sky::{Sky, Surroundings, is_filterable_cube},
    usage::{AddEffectSystems, has_met},
    variants::{Addition, Offer, OfferSystems, Variants, sampled},
};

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

#[derive(Component, Default)]
pub(super) struct FogBuffers {
    uniform: UniformBuffer<FogUniform>,
    lights: StorageBuffer<Vec<GpuLight>>,
    masks: StorageBuffer<Vec<u32>>,
    /// Whether there is anything to gather at half resolution.
    pub has_glow_or_shafts: bool,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((per_device::<FogBuffers>, per_device::<ViewFog>));
    app.sub_app_mut(RenderApp)
        .add_effect_systems(
            ExtractSchedule,
            extract_skies.run_if(has_met::<FogLighting>),
        )
        .add_effect_systems(
            Render,
            (
                (
                    expose_depth::<Extracted<FogLighting>>,
                    add_and_remove_buffers,
                )
                    .in_set(RenderSystems::PrepareAssets),
                prepare.in_set(OfferSystems),
            )
                .run_if(has_met::<FogLighting>.and_then(can_compute)),
        );
}

fn extract_skies(
    mut commands: Commands,
    cameras: Extract<Query<(RenderEntity, Surroundings), With<Checked<FogLighting>>>>,
) {
    for (view, surroundings) in &cameras {
        match surroundings.sky() {
            Some(sky) => commands.entity(view).try_insert(sky),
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
            Without<ShowsFalseColor>,
        ),
    >,
    unneeded: Query<
        Entity,
        (
            With<FogBuffers>,
            Or<(Without<Extracted<FogLighting>>, With<ShowsFalseColor>)>,
        ),
    >,
) {
    for view in &lacking {
        commands.entity(view).insert(FogBuffers::default());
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
        (MainPass, &ExtractedCamera, &Frustum),
        Option<&RenderLayers>,
        Option<&Sky>,
    )>,
    mut variants: ResMut<Variants>,
    lamps: Query<(Entity, &ExtractedPointLight, Option<&RenderLayers>)>,
    (suns, glows): (Suns, Query<&Extracted<FogGlow>>),
    (clustered, regions): (Res<GlobalClusterableObjectMeta>, Res<Regions>),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (device, queue, cache): (Res<RenderDevice>, Res<RenderQueue>, Res<PipelineCache>),
) {
    for (entity, settings, buffers, (main_pass, camera, frustum), layers, sky) in &mut views {
        let view = main_pass.view;
        let layers = layers.unwrap_or_default();
        let glow = |light: Entity| glows.get(light).map_or(1.0, |glow| glow.0.0);
        let view_from_world = view.world_from_view.to_matrix().inverse();
        let candidates = (lamps
            .iter()
            .filter(|(.., own)| own.unwrap_or_default().intersects(layers)))
        .filter_map(|(lamp, light, _)| {
            Candidate::new(
                light,
                glow(lamp) * camera.exposure,
                *clustered.entity_to_index.get(&lamp)?,
                main_pass,
                &view_from_world,
            )
        });
        let TiledLights {
            mut lights,
            masks,
            words_per_line,
            columns,
        } = TiledLights::new(candidates.collect(), main_pass.size());

        let suns = suns.in_view(layers);
        let sun_glow = |index: usize| suns.get(index).map_or(0.0, |&(sun, _)| glow(sun));

        let sky = sky.and_then(|sky| {
            Some((
                sky,
                images
                    .get(&sky.image)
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
            sky_from_world: sky.map_or(Mat3::IDENTITY, |(sky, _)| sky.from_world),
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
        let has_shafts =
            settings.shaft_samples > 0 && suns.iter().any(|(_, light)| light.shadow_maps_enabled);
        buffers.has_glow_or_shafts = has_shafts || !lights.is_empty();
        // A binding cannot be empty.
        lights.resize(lights.len().max(1), default());
        buffers.uniform.set(uniform);
        buffers.lights.set(lights);
        buffers.masks.set(masks);
        buffers.uniform.write_buffer(&device, &queue);
        buffers.lights.write_buffer(&device, &queue);
        buffers.masks.write_buffer(&device, &queue);

        let offer = buffers.offer(sky.map_or(&fallback.cube, |(_, image)| image));
        let layout = BindGroupLayoutDescriptor::new("fog", &offer.layout);
        let entries: Vec<_> = offer.entries().collect();
        let bind_group =
            device.create_bind_group("fog", &cache.get_bind_group_layout(&layout), &entries);
        variants.offer(entity, offer);
        commands
            .entity(entity)
            .insert(ViewFog { layout, bind_group });
    }
}

impl FogBuffers {
    /// As in `bindings.wgsl`.
    fn offer(&self, sky: &GpuImage) -> Offer {
        let written = |buffer: Option<&Buffer>| {
            OwnedBindingResource::Buffer(buffer.expect("it has been written").clone())
        };
        let list = storage_buffer_read_only_sized(false, None);
        let uniform = uniform_buffer::<FogUniform>(false).visibility(ShaderStages::VERTEX_FRAGMENT);
        let buffers = [
            (uniform, written(self.uniform.buffer())),
            (list, written(self.lights.buffer())),
            (list, written(self.masks.buffer())),
        ];
        let sky = sampled(sky, TextureViewDimension::Cube);
        Offer::new(Addition::Fog, buffers.into_iter().chain(sky))
    }
}
