//! Keeps each view's buffers and volumes, and hands them to its materials.

use bevy::{
    core_pipeline::core_3d::Transparent3d,
    pbr::Transmissive3d,
    prelude::*,
    render::{
        Render, RenderApp, RenderStartup, RenderSystems,
        render_phase::ViewSortedRenderPhases,
        render_resource::{encase::internal::WriteInto, *},
        renderer::{RenderDevice, RenderQueue},
        texture::TextureCache,
    },
};

use super::{
    FogLighting, FogRegion, MAX_REGIONS,
    lights::GpuLamp,
    regions::{GpuRegion, HasRegions, Regions, SHADE_BYTES},
    uniform::{self, FogContext, FogFrame, FogScene, FogUniform, FoggedCamera, Glows},
};
use crate::{
    bevy_internals::{
        shared_target::LooksBeneath,
        view_bindings::{Features, ProvideSystems, ViewBindings},
        view_depth::expose_depth,
    },
    common::{
        checked::Extracted,
        fullscreen::screen_texture,
        limits::can_compute,
        per_device,
        usage::is_in_use,
        view_fog::{ShowsFalseColor, ViewFog},
    },
    shading::features::{FOG, FOG_COLOR, FOG_DENSITY, FOG_REGIONS},
};

pub(super) const VOLUME_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
/// The slices of a volume, as they lie side by side in a picture. `volume.wgsl` has the same.
pub(super) const SLICE_GRID: UVec2 = uvec2(8, 5);
/// A cell of the volumes is this many pixels wide, or more where there would be too many columns.
const CELL: f32 = 12.0;
const MAX_COLUMNS: f32 = 144.0 * 81.0;
/// The size of `Surroundings` in `inputs.wgsl`.
const SURROUNDINGS_BYTES: u64 = 16 * 19;

#[derive(Component)]
#[require(LooksBeneath)]
pub(super) struct FogBuffers {
    pub frame: FogFrame,
    uniform: Buffer,
    pub masks: StorageBuffer<Vec<u32>>,
    pub lamps: StorageBuffer<Vec<GpuLamp>>,
    pub surroundings: Buffer,
    pub shade: Option<Buffer>,
    /// These are there in the frames that need them.
    pub color_volume: Option<TextureView>,
    pub density_volume: Option<TextureView>,
}

/// What all views share. It is made when fog is first used on a device that can draw it.
#[derive(Resource)]
pub(super) struct Shared {
    /// All zero, for exempt meshes.
    no_fog: Buffer,
    pub empty_volume: TextureView,
    pub clamping: Sampler,
    pub repeating: Sampler,
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((
        per_device::<FogBuffers>,
        per_device::<HasRegions>,
        per_device::<ViewFog>,
    ));
    app.sub_app_mut(RenderApp)
        .init_resource::<Glows>()
        .add_systems(RenderStartup, |mut commands: Commands| {
            commands.remove_resource::<Shared>()
        })
        .add_systems(
            ExtractSchedule,
            uniform::extract.run_if(is_in_use::<FogLighting>),
        )
        .add_systems(
            Render,
            (
                expose_depth::<Extracted<FogLighting>>(),
                (
                    add_and_remove_buffers,
                    mark_regions.run_if(is_in_use::<FogRegion>),
                )
                    .in_set(RenderSystems::PrepareAssets),
                prepare.in_set(ProvideSystems),
            )
                .run_if(is_in_use::<FogLighting>.and_then(can_compute)),
        );
}

fn buffer(label: &str, size: u64, usage: BufferUsages, device: &RenderDevice) -> Buffer {
    device.create_buffer(&BufferDescriptor {
        label: Some(label),
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn uniform_buffer(device: &RenderDevice) -> Buffer {
    let size = FogUniform::min_size().get() + MAX_REGIONS as u64 * GpuRegion::min_size().get();
    buffer(
        "fog",
        size,
        BufferUsages::UNIFORM | BufferUsages::COPY_DST,
        device,
    )
}

fn volume(label: &'static str, size: UVec3, usage: TextureUsages) -> TextureDescriptor<'static> {
    let mut descriptor = screen_texture(label, size.xy(), VOLUME_FORMAT, usage);
    (descriptor.dimension, descriptor.size.depth_or_array_layers) = (TextureDimension::D3, size.z);
    descriptor
}

impl FromWorld for Shared {
    fn from_world(world: &mut World) -> Self {
        let device = world.resource::<RenderDevice>();
        let sampler = |mode| {
            device.create_sampler(&SamplerDescriptor {
                address_mode_u: mode,
                address_mode_v: mode,
                address_mode_w: mode,
                mag_filter: FilterMode::Linear,
                min_filter: FilterMode::Linear,
                ..default()
            })
        };
        let empty = device.create_texture(&volume(
            "fog_empty",
            UVec3::ONE,
            TextureUsages::STORAGE_BINDING,
        ));
        Self {
            no_fog: uniform_buffer(device),
            empty_volume: empty.create_view(&default()),
            clamping: sampler(AddressMode::ClampToEdge),
            repeating: sampler(AddressMode::Repeat),
        }
    }
}

type IsFogged = (
    With<Extracted<FogLighting>>,
    With<Camera3d>,
    Without<ShowsFalseColor>,
);

fn mark_regions(
    mut commands: Commands,
    regions: Res<Regions>,
    views: Query<(Entity, Has<HasRegions>), IsFogged>,
) {
    for (view, is_marked) in &views {
        match (regions.has_any, is_marked) {
            (true, false) => _ = commands.entity(view).insert(HasRegions),
            (false, true) => _ = commands.entity(view).remove::<HasRegions>(),
            _ => {}
        }
    }
}

fn add_and_remove_buffers(
    mut commands: Commands,
    new: Query<Entity, (IsFogged, Without<FogBuffers>)>,
    unneeded: Query<
        Entity,
        (
            With<FogBuffers>,
            Or<(Without<Extracted<FogLighting>>, With<ShowsFalseColor>)>,
        ),
    >,
    (shared, device): (Option<Res<Shared>>, Res<RenderDevice>),
) {
    if shared.is_none() {
        commands.init_resource::<Shared>();
    }
    for view in &new {
        commands.entity(view).insert(FogBuffers::new(&device));
    }
    for view in &unneeded {
        commands
            .entity(view)
            .remove::<(FogBuffers, LooksBeneath, HasRegions, ViewFog, FogContext)>();
    }
}

fn prepare(
    mut commands: Commands,
    mut views: Query<(Entity, FoggedCamera, &mut FogBuffers)>,
    (mut bindings, features, shared): (ResMut<ViewBindings>, Res<Features>, Res<Shared>),
    scene: FogScene,
    (blended, transmissive): (
        Res<ViewSortedRenderPhases<Transparent3d>>,
        Res<ViewSortedRenderPhases<Transmissive3d>>,
    ),
    (device, queue, cache, mut textures): (
        Res<RenderDevice>,
        Res<RenderQueue>,
        Res<PipelineCache>,
        ResMut<TextureCache>,
    ),
) {
    for (entity, view, buffers) in &mut views {
        let buffers = buffers.into_inner();
        buffers.frame = scene.frame(&view);
        buffers.write(&device, &queue);

        let name = &view.main_pass.view.retained_view_entity;
        let has_blended = blended
            .get(name)
            .is_some_and(|phase| !phase.items.is_empty())
            || transmissive
                .get(name)
                .is_some_and(|phase| !phase.items.is_empty());
        let pixels = view.main_pass.size().as_vec2();
        let columns = (pixels / CELL.max((pixels.element_product() / MAX_COLUMNS).sqrt()))
            .ceil()
            .as_uvec2();
        let mut texture = |label| {
            let descriptor = volume(
                label,
                columns.extend(SLICE_GRID.element_product()),
                TextureUsages::STORAGE_BINDING,
            );
            textures.get(&device, descriptor).default_view
        };
        buffers.color_volume = has_blended.then(|| texture("fog_color_volume"));
        buffers.density_volume =
            (buffers.frame.uniform.has_regions != 0).then(|| texture("fog_density_volume"));
        bindings.provide(entity, FOG_COLOR, shared.bound(&buffers.color_volume));
        bindings.provide(entity, FOG_DENSITY, shared.bound(&buffers.density_volume));
        if view.shows_regions && buffers.shade.is_none() {
            buffers.shade = Some(buffer(
                "fog_shade",
                SHADE_BYTES,
                BufferUsages::STORAGE,
                &device,
            ));
        }
        // Without regions no pass reads the shade, and any storage buffer can stand in for it.
        let masks = buffers.masks.buffer().expect("it has been written");
        let lists = [buffers.shade.as_ref().unwrap_or(masks), masks];
        bindings.provide(
            entity,
            FOG_REGIONS,
            lists.map(|list| OwnedBindingResource::Buffer(list.clone())),
        );
        let groups = bindings.provide(
            entity,
            FOG,
            [OwnedBindingResource::Buffer(buffers.uniform.clone())],
        );
        groups.exempt_with(FOG, OwnedBindingResource::Buffer(shared.no_fog.clone()));

        let layout = features.layout(&[FOG, FOG_DENSITY]);
        let bind_group = groups
            .group(&layout, false, &cache, &device)
            .expect("all is provided")
            .clone();
        commands
            .entity(entity)
            .insert(ViewFog { layout, bind_group });
    }
}

impl Shared {
    fn bound(&self, volume: &Option<TextureView>) -> [OwnedBindingResource; 1] {
        let volume = volume.as_ref().unwrap_or(&self.empty_volume);
        [OwnedBindingResource::TextureView(
            TextureViewDimension::D3,
            volume.clone(),
        )]
    }
}

fn bytes_of<T: ShaderType + WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::StorageBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}

impl FogBuffers {
    fn new(device: &RenderDevice) -> Self {
        Self {
            frame: default(),
            uniform: uniform_buffer(device),
            masks: default(),
            lamps: default(),
            surroundings: buffer(
                "fog_surroundings",
                SURROUNDINGS_BYTES,
                BufferUsages::STORAGE | BufferUsages::UNIFORM,
                device,
            ),
            shade: None,
            color_volume: None,
            density_volume: None,
        }
    }

    /// Only the regions that there are get written.
    fn write(&mut self, device: &RenderDevice, queue: &RenderQueue) {
        let frame = &mut self.frame;
        queue.write_buffer(
            &self.uniform,
            0,
            &[bytes_of(&frame.uniform), bytes_of(&frame.regions.list)].concat(),
        );
        // A binding cannot be empty.
        frame.lamps.resize(frame.lamps.len().max(1), default());
        self.lamps.set(std::mem::take(&mut frame.lamps));
        self.masks.set(std::mem::take(&mut frame.masks.0));
        self.lamps.write_buffer(device, queue);
        self.masks.write_buffer(device, queue);
    }
}
