//! Hands the projectors to each view's materials.

use bevy::{
    pbr::ShadowSamplers,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        texture::{FallbackImage, GpuImage},
        view::ExtractedView,
    },
};
use bytemuck::{Pod, Zeroable};

use super::{
    MAX_PROJECTORS, Projector, ProjectorMode,
    beams::{Beam, Beams},
    depth::PoolTexture,
    receivers::Receivers,
    tiles::BeamLists,
};
use crate::assembly::Square;
use crate::{
    bevy_internals::{
        standard_material::{add_def, has_def},
        view_bindings::{ProvideSystems, ViewBindings, only_in},
    },
    common::{limits::can_compute, per_device, usage::is_in_use},
    shading::{features::PROJECTORS, take_over},
};

/// Light fades as its cosine to a surface falls from this to 0, where it is stretched without end.
const GRAZING: f32 = 0.1;

/// Marks every 3D view from the first projector on, so that pipelines stay as projectors come and go.
#[derive(Component)]
struct ShowsProjectors;

/// `Square` in `bindings.wgsl`, as the next two are its `Beam` and the start of its `Beams`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct GpuSquare {
    corner: Vec2,
    side: f32,
    layer: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GpuBeam {
    clip_from_world: Mat4,
    map_from_world: Mat4,
    tint: Vec4,
    position: Vec3,
    range: f32,
    forward: Vec3,
    aspect: f32,
    cell: Vec4,
    slide: GpuSquare,
    normal_map: GpuSquare,
    depth_map: GpuSquare,
    spread: Vec2,
    facing: Vec2,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    roughness: f32,
    classes: u32,
    finish: u32,
    has_srgb_normals: u32,
    map_scale: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    count: u32,
    paint_count: u32,
    tiles: UVec2,
    nearest: f32,
    padding: [u32; 3],
}

/// One buffer for all of a view's data, as WebGPU gives a shader few.
#[derive(Component)]
struct BeamBuffer(Buffer);

pub(super) fn plugin(app: &mut App) {
    let mark = |mut commands: Commands,
                cameras: Query<Entity, (With<Camera3d>, Without<ShowsProjectors>)>| {
        for camera in &cameras {
            commands.entity(camera).try_insert(ShowsProjectors);
        }
    };
    let systems = (
        mark.run_if(can_compute)
            .in_set(RenderSystems::PrepareAssets),
        provide.in_set(ProvideSystems),
    );
    app.add_plugins(per_device::<BeamBuffer>)
        .sub_app_mut(RenderApp)
        .add_systems(Render, systems.run_if(is_in_use::<Projector>));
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

impl GpuSquare {
    fn new(square: Option<Square>, texture: &TextureView) -> Self {
        let texels = texture.texture().width() as f32;
        square.map_or_else(default, |square| Self {
            corner: square.corner.as_vec2() / texels,
            side: square.side as f32 / texels,
            layer: square.layer,
        })
    }
}

impl GpuBeam {
    fn new(beam: &Beam, [slides, depth_maps]: [&TextureView; 2], receivers: &Receivers) -> Self {
        let (projector, shape) = (&beam.projector, &beam.shape);
        let (lumens, facing) = match (projector.mode, projector.max_angle.to_radians()) {
            (ProjectorMode::Light { lumens }, _) => (lumens, vec2(0.0, GRAZING)),
            (_, angle) if angle >= std::f32::consts::PI => (0.0, vec2(-3.0, -2.0)),
            (_, angle) => (0.0, vec2(angle.cos(), (0.75 * angle).cos())),
        };
        let (depth_map, drawn) = beam.depth_map.unzip();
        let clip_from_world = shape.clip_from_world();
        let drawn = drawn.filter(|drawn| drawn != shape);
        Self {
            clip_from_world,
            map_from_world: drawn.map_or(clip_from_world, |drawn| drawn.clip_from_world()),
            tint: projector.tint.to_linear().to_vec4(),
            position: shape.world_from_view.translation.into(),
            range: shape.range,
            forward: (-shape.world_from_view.z_axis).into(),
            aspect: shape.aspect,
            cell: (beam.cell.min, beam.cell.size()).into(),
            slide: GpuSquare::new(beam.slide, slides),
            normal_map: GpuSquare::new(beam.normal_map, slides),
            depth_map: GpuSquare::new(depth_map, depth_maps),
            spread: shape.spread(),
            facing,
            edge_fade: projector.edge_fade,
            range_fade: projector.range_fade,
            lumens,
            roughness: projector.roughness.unwrap_or(-1.0),
            classes: receivers.reached_by(
                &beam.layers,
                beam.is_paint() && !projector.overrides_no_paint,
            ),
            finish: projector.finish as u32,
            has_srgb_normals: beam.has_srgb_normals.into(),
            map_scale: drawn.map_or(1.0, |drawn| drawn.diagonal() / shape.diagonal()),
        }
    }
}

fn provide(
    mut commands: Commands,
    mut bindings: ResMut<ViewBindings>,
    views: Query<(Entity, &ExtractedView, Option<&BeamBuffer>), With<ShowsProjectors>>,
    (beams, pool, receivers): (Res<Beams>, Res<PoolTexture>, Res<Receivers>),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (samplers, device, queue): (Res<ShadowSamplers>, Res<RenderDevice>, Res<RenderQueue>),
) {
    let Some(depth_maps) = &pool.0 else { return };
    let (slides, shown) = match beams.slides.as_ref().and_then(|slides| images.get(slides)) {
        Some(slides) => (slides, &beams.list[..]),
        None => (&fallback.d2_array, &[][..]),
    };
    let textures = [&slides.texture_view, depth_maps];
    let list = Vec::from_iter(
        shown
            .iter()
            .map(|beam| GpuBeam::new(beam, textures, &receivers)),
    );

    for (entity, view, kept) in &views {
        let tiles = BeamLists::new(shown, view);
        let header = Header {
            count: shown.len() as u32,
            paint_count: shown.partition_point(Beam::is_paint) as u32,
            tiles: tiles.count,
            nearest: tiles.nearest,
            padding: default(),
        };
        let words_start = (size_of::<Header>() + MAX_PROJECTORS * size_of::<GpuBeam>()) as u64;
        let size = words_start + 4 * tiles.words.len() as u64 + 16;
        let kept = kept.filter(|kept| (size..8 * size).contains(&kept.0.size()));
        let buffer = kept.map(|kept| kept.0.clone()).unwrap_or_else(|| {
            let buffer = device.create_buffer(&BufferDescriptor {
                label: Some("projectors"),
                size: size.next_power_of_two(),
                usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            commands.entity(entity).insert(BeamBuffer(buffer.clone()));
            buffer
        });
        queue.write_buffer(&buffer, 0, bytemuck::bytes_of(&header));
        queue.write_buffer(
            &buffer,
            size_of::<Header>() as u64,
            bytemuck::cast_slice(&list),
        );
        queue.write_buffer(&buffer, words_start, bytemuck::cast_slice(&tiles.words));

        let layers = TextureViewDimension::D2Array;
        let comparison = samplers.directional_light_comparison_sampler.clone();
        let resources = [
            OwnedBindingResource::Buffer(buffer),
            OwnedBindingResource::TextureView(layers, slides.texture_view.clone()),
            OwnedBindingResource::TextureView(layers, depth_maps.clone()),
            OwnedBindingResource::Sampler(SamplerBindingType::Comparison, comparison),
        ];
        bindings.provide(entity, PROJECTORS, resources);
    }
}
