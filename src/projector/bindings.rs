//! Uploads what has changed in the buffer, and hands the projectors to each view's materials.

use bevy::{
    pbr::ShadowSamplers,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        texture::{FallbackImage, GpuImage},
        view::ExtractedView,
    },
};

use super::{
    Projector,
    beams::Beams,
    receivers::Receivers,
    words::{PAGE, Words},
};
use crate::{
    bevy_internals::{
        depth_views::DepthMaps,
        mesh_swap::{MeshSwaps, SwapSystems},
        standard_material::{add_def, has_def},
        view_bindings::{ProvideSystems, ViewBindings, only_in},
    },
    common::{limits::can_compute, usage::is_in_use},
    shading::{features::PROJECTORS, take_over},
};

/// Marks every 3D view for as long as any projector exists, in sight or not.
#[derive(Component)]
struct ShowsProjectors;

/// All data is in one buffer, as WebGPU and Metal give a shader few.
#[derive(Resource, Default)]
struct Uploaded {
    /// It is `None` while there are no projectors.
    buffer: Option<Buffer>,
    slides: Option<Handle<Image>>,
    /// The [`Beams::frame`] that was last extracted.
    frame: u64,
    /// The pages that the buffer still lacks, in order, and their words.
    pages: Vec<usize>,
    contents: Vec<u32>,
}

pub(super) fn plugin(app: &mut App) {
    let in_use = || is_in_use::<Projector>.and_then(can_compute);
    let systems = (
        (upload, mark).chain().in_set(RenderSystems::PrepareAssets),
        provide.in_set(ProvideSystems),
    );
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Uploaded>()
        .add_systems(
            ExtractSchedule,
            extract.run_if(in_use()).in_set(SwapSystems),
        )
        .add_systems(Render, systems.run_if(in_use()));
    let bindings = [
        storage_buffer_read_only_sized(false, None),
        texture_2d_array(TextureSampleType::Float { filterable: true }),
        texture_2d_array(TextureSampleType::Depth),
        sampler(SamplerBindingType::Comparison),
    ];
    PROJECTORS.register(app, bindings, |pipeline, _| {
        let receives = !has_def(pipeline, "DERIVATIVE_VIEW");
        if receives {
            take_over(pipeline);
            add_def(pipeline, "PROJECTORS");
        }
        receives
    });
    only_in::<ShowsProjectors>(app, &[PROJECTORS]);
}

fn extract(
    (uploaded, mut swaps): (ResMut<Uploaded>, MeshSwaps),
    found: Extract<(Res<Beams>, Res<Receivers>)>,
) {
    let (uploaded, (beams, receivers)) = (uploaded.into_inner(), &*found);
    let is_behind = std::mem::replace(&mut uploaded.frame, beams.frame) + 1 != beams.frame;
    if is_behind || receivers.has_new_meshes {
        swaps.set_receivers(&receivers.meshes);
    }
    uploaded.slides.clone_from(&beams.atlas.image);

    let Words { list, changed } = &beams.words;
    let count = list.len() / PAGE;
    (uploaded.buffer).take_if(|kept| !beams.has_buffer() || kept.size() < bytes(count));
    let pages = &mut uploaded.pages;
    if !beams.has_buffer() {
        pages.clear();
    } else if is_behind || uploaded.buffer.is_none() {
        *pages = Vec::from_iter(0..count);
    } else {
        pages.extend(changed);
        pages.sort_unstable();
        pages.dedup();
    }
    let contents = pages.iter().map(|page| &list[page * PAGE..][..PAGE]);
    uploaded.contents = Vec::from_iter(contents).concat();
}

fn bytes(pages: usize) -> u64 {
    (4 * PAGE * pages) as u64
}

/// This is no part of extraction, which goes on while the device is lost. The pages share one staging
/// buffer, as each `write_buffer` would allocate its own.
fn upload(mut uploaded: ResMut<Uploaded>, device: Res<RenderDevice>, queue: Res<RenderQueue>) {
    let pages = std::mem::take(&mut uploaded.pages);
    if pages.is_empty() {
        return;
    }
    let staging = device.create_buffer_with_data(&BufferInitDescriptor {
        label: Some("projector_changes"),
        contents: bytemuck::cast_slice(&std::mem::take(&mut uploaded.contents)),
        usage: BufferUsages::COPY_SRC,
    });
    let buffer = uploaded.buffer.get_or_insert_with(|| {
        device.create_buffer(&BufferDescriptor {
            label: Some("projectors"),
            size: bytes(pages.len() + pages.len() / 4),
            usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    });
    let (mut encoder, mut done) = (device.create_command_encoder(&default()), 0);
    for run in pages.chunk_by(|page, next| page + 1 == *next) {
        encoder.copy_buffer_to_buffer(
            &staging,
            bytes(done),
            buffer,
            bytes(run[0]),
            bytes(run.len()),
        );
        done += run.len();
    }
    queue.submit([encoder.finish()]);
}

fn mark(
    mut commands: Commands,
    uploaded: Res<Uploaded>,
    cameras: Query<(Entity, Has<ShowsProjectors>), With<Camera3d>>,
) {
    for (camera, is_marked) in &cameras {
        match (is_marked, uploaded.buffer.is_some()) {
            (false, true) => _ = commands.entity(camera).try_insert(ShowsProjectors),
            (true, false) => _ = commands.entity(camera).try_remove::<ShowsProjectors>(),
            _ => {}
        }
    }
}

fn provide(
    mut bindings: ResMut<ViewBindings>,
    views: Query<Entity, (With<ShowsProjectors>, With<ExtractedView>)>,
    (uploaded, maps): (Res<Uploaded>, Res<DepthMaps<Projector>>),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    samplers: Res<ShadowSamplers>,
) {
    let (Some(buffer), Some(depth_maps)) = (&uploaded.buffer, &maps.texture) else {
        return;
    };
    let slides = uploaded.slides.as_ref().and_then(|atlas| images.get(atlas));
    let slides = &slides.unwrap_or(&fallback.d2_array).texture_view;
    let layers = TextureViewDimension::D2Array;
    let comparison = &samplers.directional_light_comparison_sampler;
    for view in &views {
        let resources = [
            OwnedBindingResource::Buffer(buffer.clone()),
            OwnedBindingResource::TextureView(layers, slides.clone()),
            OwnedBindingResource::TextureView(layers, depth_maps.clone()),
            OwnedBindingResource::Sampler(SamplerBindingType::Comparison, comparison.clone()),
        ];
        bindings.provide(view, PROJECTORS, resources);
    }
}
