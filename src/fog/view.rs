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
use crate::{
    bevy_internals::{
        lit_view::Suns,
        standard_material::MaterialPipelineExt,
        view_bindings::{Features, ProvideSystems, ViewBindings, sampled},
    },
    common::{
        camera::expose_depth,
        checked::{Checked, Extracted},
        limits::can_compute,
        per_device,
        screen::MainPass,
        sky::{Sky, Surroundings, is_filterable_cube},
        usage::{AddEffectSystems, is_in_use},
        view_fog::{ShowsFalseColor, ViewFog},
    },
    shading::{
        features::{FOG, FOG_GLOW},
        take_over,
    },
};
use bevy::ecs::{query::QueryData, system::SystemParam};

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
    is_on: u32,
    regions: [GpuRegion; MAX_REGIONS],
}

#[derive(Component, Default)]
pub(super) struct FogBuffers {
    uniform: UniformBuffer<FogUniform>,
    lights: StorageBuffer<Vec<GpuLight>>,
    masks: StorageBuffer<Vec<u32>>,
    /// All zero, for exempt meshes.
    no_fog: UniformBuffer<FogUniform>,
    /// Whether there is anything to gather at half resolution.
    pub has_glow_or_shafts: bool,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((per_device::<FogBuffers>, per_device::<ViewFog>));
    app.sub_app_mut(RenderApp)
        .add_effect_systems(
            ExtractSchedule,
            extract_skies.run_if(is_in_use::<FogLighting>),
        )
        .add_effect_systems(
            Render,
            (
                (
                    expose_depth::<Extracted<FogLighting>>,
                    add_and_remove_buffers,
                )
                    .in_set(RenderSystems::PrepareAssets),
                prepare.in_set(ProvideSystems),
            )
                .run_if(is_in_use::<FogLighting>.and_then(can_compute)),
        );
    let uniform = uniform_buffer::<FogUniform>(false).visibility(ShaderStages::VERTEX_FRAGMENT);
    FOG.register(app, [uniform], dim_lights)
        .only_in::<FogBuffers>(app);
    let list = storage_buffer_read_only_sized(false, None);
    let sky = texture_cube(TextureSampleType::Float { filterable: true });
    let bindings = [list, list, sky, sampler(SamplerBindingType::Filtering)];
    FOG_GLOW
        .register(app, bindings, fog_blended)
        .only_in::<FogBuffers>(app);
}

/// On a deferred camera, the materials that are drawn forward dim their lights as the G-buffer's do.
fn dim_lights(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    let dims = pipeline.has_def("DEFERRED_PREPASS") && !pipeline.is_prepass();
    if dims {
        take_over(pipeline);
        pipeline.add_def("FOG_DIMS_LIGHTS");
    }
    dims || is_blended
}

fn fog_blended(pipeline: &mut RenderPipelineDescriptor, is_blended: bool) -> bool {
    if is_blended {
        take_over(pipeline);
        pipeline.add_def(ViewFog::DEF);
        let blend =
            (pipeline.fragment.as_ref()).and_then(|stage| stage.targets.first()?.as_ref()?.blend);
        if blend.is_some_and(|blend| blend.color.dst_factor == BlendFactor::One) {
            pipeline.add_def("BLEND_ADD");
        }
    }
    is_blended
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

#[derive(QueryData)]
struct FoggedCamera {
    settings: &'static Extracted<FogLighting>,
    main_pass: MainPass,
    camera: &'static ExtractedCamera,
    frustum: &'static Frustum,
    layers: Option<&'static RenderLayers>,
}

#[derive(SystemParam)]
struct Scene<'w, 's> {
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
    glows: Query<'w, 's, &'static Extracted<FogGlow>>,
    clustered: Res<'w, GlobalClusterableObjectMeta>,
    regions: Res<'w, Regions>,
}

impl Scene<'_, '_> {
    fn glow(&self, light: Entity) -> f32 {
        self.glows.get(light).map_or(1.0, |glow| glow.0.0)
    }

    fn lamps_in(&self, view: &FoggedCameraItem) -> TiledLights {
        let view_from_world = view.main_pass.view.world_from_view.to_matrix().inverse();
        let lamps = (self.lamps.iter()).filter(|(.., own)| {
            own.unwrap_or_default()
                .intersects(view.layers.unwrap_or_default())
        });
        let candidates = lamps.filter_map(|(lamp, light, _)| {
            let index = *self.clustered.entity_to_index.get(&lamp)?;
            Candidate::new(
                light,
                self.glow(lamp) * view.camera.exposure,
                index,
                view.main_pass,
                &view_from_world,
            )
        });
        TiledLights::new(candidates.collect(), view.main_pass.size())
    }

    fn uniform(
        &self,
        view: &FoggedCameraItem,
        lamps: &TiledLights,
        sky: Option<&Sky>,
    ) -> FogUniform {
        let (settings, layers) = (view.settings, view.layers.unwrap_or_default());
        let suns = self.suns.in_view(layers);
        let sun_glow = |index: usize| suns.get(index).map_or(0.0, |&(sun, _)| self.glow(sun));
        let eye = view.main_pass.view.world_from_view.translation();
        let regions = self.regions.in_view(view.frustum, layers, eye);
        FogUniform {
            medium: Medium::from(&settings.0),
            color: settings.color.to_linear().to_vec3(),
            sky_tint: sky.map_or(0.0, |_| settings.sky_tint),
            albedo: settings.albedo.to_linear().to_vec3(),
            sky_brightness: sky.map_or(0.0, |sky| sky.brightness * view.camera.exposure),
            sky_from_world: sky.map_or(Mat3::IDENTITY, |sky| sky.from_world),
            sun_glows: std::array::from_fn(|four| {
                Vec4::from([0, 1, 2, 3].map(|at| sun_glow(4 * four + at)))
            }),
            words_per_line: lamps.words_per_line,
            columns: lamps.columns,
            region_count: regions.len() as u32,
            shaft_samples: settings.shaft_samples,
            dims_lights: settings.dims_lights.into(),
            is_on: 1,
            regions: std::array::from_fn(|at| regions.get(at).copied().unwrap_or_default()),
        }
    }
}

fn prepare(
    mut commands: Commands,
    mut views: Query<(Entity, FoggedCamera, &mut FogBuffers, Option<&Sky>)>,
    (mut bindings, features): (ResMut<ViewBindings>, Res<Features>),
    scene: Scene,
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (device, queue, cache): (Res<RenderDevice>, Res<RenderQueue>, Res<PipelineCache>),
) {
    for (entity, view, mut buffers, sky) in &mut views {
        let sky_image = sky
            .and_then(|sky| images.get(&sky.image))
            .filter(|image| is_filterable_cube(image, &device));
        let mut lamps = scene.lamps_in(&view);
        let suns = scene.suns.in_view(view.layers.unwrap_or_default());
        let has_shafts = view.settings.shaft_samples > 0
            && suns.iter().any(|(_, light)| light.shadow_maps_enabled);
        buffers.has_glow_or_shafts = has_shafts || !lamps.lights.is_empty();
        buffers
            .uniform
            .set(scene.uniform(&view, &lamps, sky_image.and(sky)));
        // A binding cannot be empty.
        lamps.lights.resize(lamps.lights.len().max(1), default());
        buffers.lights.set(lamps.lights);
        buffers.masks.set(lamps.masks);

        let [uniform, lights, masks, no_fog] = buffers.write(&device, &queue);
        let [sky, sky_sampler] = sampled(
            sky_image.unwrap_or(&fallback.cube),
            TextureViewDimension::Cube,
        );
        bindings.provide(entity, FOG_GLOW, [lights, masks, sky, sky_sampler]);
        let groups = bindings.provide(entity, FOG, [uniform]);
        groups.exempt_with(FOG, no_fog);
        let layout = features.layout(&[FOG, FOG_GLOW]);
        let bind_group = groups
            .group(&layout, false, &cache, &device)
            .expect("all is provided")
            .clone();
        commands
            .entity(entity)
            .insert(ViewFog { layout, bind_group });
    }
}

impl FogBuffers {
    fn write(&mut self, device: &RenderDevice, queue: &RenderQueue) -> [OwnedBindingResource; 4] {
        self.uniform.write_buffer(device, queue);
        self.lights.write_buffer(device, queue);
        self.masks.write_buffer(device, queue);
        if self.no_fog.buffer().is_none() {
            self.no_fog.write_buffer(device, queue);
        }
        [
            self.uniform.buffer(),
            self.lights.buffer(),
            self.masks.buffer(),
            self.no_fog.buffer(),
        ]
        .map(|buffer| OwnedBindingResource::Buffer(buffer.expect("it has been written").clone()))
    }
}
