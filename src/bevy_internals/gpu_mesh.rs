//! Meshes that exist on the GPU only: space in Bevy's slabs, for a compute shader to fill.

use bevy::{
    asset::{RenderAssetUsages, uuid::Uuid},
    mesh::{
        BaseMeshPipelineKey, Indices, MeshVertexAttribute, MeshVertexBufferLayoutRef,
        MeshVertexBufferLayouts, PrimitiveTopology, morph::MorphAttributes,
    },
    pbr::{MorphIndices, MorphUniforms, prepare_morph_descriptors},
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        mesh::{RenderMesh, RenderMeshBufferInfo, allocator::*},
        render_asset::{ExtractedAssets, RenderAssets, prepare_assets},
        render_resource::{Buffer, BufferUsages, IndexFormat},
        renderer::{RenderDevice, RenderQueue},
        slab_allocator::SlabAllocatorSettings,
        sync_world::MainEntityHashSet,
    },
};

use crate::bevy_internals::mesh_readback::unpack_vertices;

const CLASSES: [ElementClass; 3] = [
    ElementClass::Vertex,
    ElementClass::Index,
    ElementClass::MorphTarget,
];

/// Everything about a mesh but its content. Indices are 32-bit.
#[derive(Clone, Debug)]
pub(crate) struct MeshShape {
    /// The attributes are in the order of their ids, as Bevy interleaves them.
    pub attributes: Vec<MeshVertexAttribute>,
    pub topology: PrimitiveTopology,
    pub vertex_count: u32,
    pub index_count: u32,
    pub morph_target_count: u32,
    /// Where blended meshes are sorted.
    pub center: Vec3,
}

impl MeshShape {
    pub fn vertex_bytes(&self) -> u64 {
        self.attributes
            .iter()
            .map(|attribute| attribute.format.size())
            .sum()
    }

    /// The sizes of the vertices, the indices and the morph targets.
    pub fn bytes(&self) -> [u64; 3] {
        let vertices = u64::from(self.vertex_count);
        let morph_bytes = u64::from(self.morph_target_count) * size_of::<MorphAttributes>() as u64;
        [
            vertices * self.vertex_bytes(),
            u64::from(self.index_count) * 4,
            vertices * morph_bytes,
        ]
    }

    /// The allocator's element layouts have no public constructor; it makes them from a mesh.
    fn prototype(&self) -> Mesh {
        let mut mesh = Mesh::new(self.topology, RenderAssetUsages::RENDER_WORLD);
        unpack_vertices(
            &mut mesh,
            &self.attributes,
            &vec![0; self.vertex_bytes() as usize],
        );
        mesh.insert_indices(Indices::U32(vec![0]));
        // Solari would build an acceleration structure from it.
        mesh.enable_raytracing = false;
        if self.morph_target_count > 0 {
            mesh.set_morph_targets(vec![default()]);
        }
        mesh
    }
}

/// Changes to apply in this frame. Fill it during extraction.
#[derive(Resource, Default)]
pub(crate) struct GpuMeshes {
    pub to_create: Vec<(AssetId<Mesh>, MeshShape)>,
    pub to_destroy: Vec<AssetId<Mesh>>,
    /// The meshes to upload, whose content comes from the CPU. Bevy treats them as it does assets.
    pub to_upload: Vec<(AssetId<Mesh>, Mesh)>,
    pub to_unload: Vec<AssetId<Mesh>>,
    /// Entities whose one morph target leads to where each vertex was in the last frame, and whose
    /// morph weights are [`MOTION_WEIGHTS`]. That gives them motion vectors.
    pub with_motion: MainEntityHashSet,
    /// The prototype of each entry in `to_create`.
    prototypes: Vec<AssetId<Mesh>>,
}

/// The weight of the motion target now, and in the last frame.
pub(crate) const MOTION_WEIGHTS: [f32; 2] = [0.0, 1.0];

/// The size of the largest buffer range that can be allocated and then bound, in bytes.
pub(crate) fn max_allocation(device: &RenderDevice) -> u64 {
    let limits = device.limits();
    let bindable = limits.max_storage_buffer_binding_size
        - u64::from(limits.min_storage_buffer_offset_alignment);
    // Larger allocations get a slab of their own, which shaders cannot write.
    bindable.min(slab_settings(device).large_threshold - 1)
}

/// The most bytes that one buffer of a mesh may have. A new slab rounds its first allocation up by as much as an eighth.
pub(crate) fn max_mesh_bytes(device: &RenderDevice) -> u64 {
    max_allocation(device).min(slab_settings(device).max_slab_size / 9 * 8)
}

/// Bevy binds a whole slab of morph targets, so no slab may grow past what can be bound.
fn slab_settings(device: &RenderDevice) -> SlabAllocatorSettings {
    let (defaults, limits) = (SlabAllocatorSettings::default(), device.limits());
    let max_slab_size = (defaults.max_slab_size)
        .min(limits.max_buffer_size)
        .min(limits.max_storage_buffer_binding_size);
    SlabAllocatorSettings {
        max_slab_size,
        large_threshold: defaults.large_threshold.min(max_slab_size),
        ..defaults
    }
}

/// Lets shaders write the slabs, and keeps Bevy's own meshes from growing them too far. Call it from
/// `Plugin::finish`, before the allocator is built.
pub(crate) fn prepare_slabs(render_world: &mut World) {
    let max_slab_size = slab_settings(render_world.resource()).max_slab_size;
    let mut settings = render_world.resource_mut::<MeshAllocatorSettings>();
    settings.extra_buffer_usages |= BufferUsages::STORAGE;
    settings.max_slab_size = settings.max_slab_size.min(max_slab_size);
}

/// Returns the buffer and first byte of one part of a mesh, counted as in [`MeshShape::bytes`].
pub(crate) fn locate<'a>(
    allocator: &'a MeshAllocator,
    id: AssetId<Mesh>,
    shape: &MeshShape,
    part: usize,
) -> Option<(&'a Buffer, u64)> {
    let (slice, size) = match CLASSES[part] {
        ElementClass::Vertex => (allocator.mesh_vertex_slice(&id)?, shape.vertex_bytes()),
        ElementClass::Index => (allocator.mesh_index_slice(&id)?, 4),
        ElementClass::MorphTarget if shape.morph_target_count == 0 => return None,
        ElementClass::MorphTarget => (
            allocator.mesh_morph_target_slice(&id)?,
            size_of::<MorphAttributes>() as u64,
        ),
    };
    Some((slice.buffer, u64::from(slice.range.start) * size))
}

pub(super) fn plugin(app: &mut App) {
    let has_work =
        |meshes: Res<GpuMeshes>| !(meshes.to_create.is_empty() && meshes.to_destroy.is_empty());
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<GpuMeshes>()
        .add_systems(
            Render,
            (
                (
                    submit_prototypes.before(allocate_and_free_meshes),
                    create_and_destroy
                        .after(allocate_and_free_meshes)
                        .before(prepare_assets::<RenderMesh>),
                )
                    .run_if(has_work)
                    .in_set(RenderSystems::PrepareAssets),
                submit_uploads
                    .run_if(|meshes: Res<GpuMeshes>| {
                        !(meshes.to_upload.is_empty() && meshes.to_unload.is_empty())
                    })
                    .before(allocate_and_free_meshes)
                    .in_set(RenderSystems::PrepareAssets),
                point_at_motion_weights
                    .run_if(|meshes: Res<GpuMeshes>| !meshes.with_motion.is_empty())
                    .after(prepare_morph_descriptors)
                    .in_set(RenderSystems::PrepareMeshes),
            ),
        );
}

fn submit_uploads(
    mut meshes: ResMut<GpuMeshes>,
    mut extracted: ResMut<ExtractedAssets<RenderMesh>>,
) {
    extracted.removed.extend(meshes.to_unload.drain(..));
    extracted
        .added
        .extend(meshes.to_upload.iter().map(|(id, _)| *id));
    extracted.extracted.append(&mut meshes.to_upload);
}

fn submit_prototypes(
    meshes: ResMut<GpuMeshes>,
    mut extracted: ResMut<ExtractedAssets<RenderMesh>>,
) {
    let meshes = meshes.into_inner();
    let mut known = bevy::platform::collections::HashMap::new();
    for (_, shape) in &meshes.to_create {
        let key = (shape.vertex_bytes(), shape.morph_target_count > 0);
        meshes.prototypes.push(*known.entry(key).or_insert_with(|| {
            let id = Uuid::new_v4().into();
            extracted.extracted.push((id, shape.prototype()));
            id
        }));
    }
}

fn create_and_destroy(
    meshes: ResMut<GpuMeshes>,
    mut allocator: ResMut<MeshAllocator>,
    mut extracted: ResMut<ExtractedAssets<RenderMesh>>,
    mut render_meshes: ResMut<RenderAssets<RenderMesh>>,
    mut layouts: ResMut<MeshVertexBufferLayouts>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    let meshes = meshes.into_inner();
    let settings = slab_settings(&device);
    let mut stage = allocator.stage_allocation();
    // Most meshes have the vertex layout of the one before.
    let (mut keys, mut last) = (Vec::new(), None::<(Vec<_>, _)>);
    for ((id, shape), &prototype) in meshes.to_create.drain(..).zip(&meshes.prototypes) {
        for (class, bytes) in CLASSES.into_iter().zip(shape.bytes()) {
            let slab = stage
                .allocator
                .key_to_slab
                .get(&MeshAllocationKey::new(prototype, class));
            let Some(slab) = slab else { continue };
            let layout = *stage.allocator.slabs[slab].element_layout();
            let key = MeshAllocationKey::new(id, class);
            stage.allocate(&key, bytes, layout, &settings);
            keys.push(key);
        }
        if last
            .as_ref()
            .is_none_or(|(attributes, _)| *attributes != shape.attributes)
        {
            last = Some((
                shape.attributes.clone(),
                shape
                    .prototype()
                    .get_mesh_vertex_buffer_layout(&mut layouts),
            ));
        }
        let (_, layout) = last.as_ref().expect("it was just set");
        render_meshes.insert(id, render_mesh(&shape, layout.clone()));
    }
    stage.commit(&device, &queue);
    for key in &keys {
        // Copying nothing marks the range as resident.
        allocator.copy_element_data(key, 0, |_| {}, &device, &queue);
    }

    // Freeing comes last, so that a slab whose only mesh is replaced is not dropped and made again.
    meshes.prototypes.sort_unstable();
    meshes.prototypes.dedup();
    extracted
        .extracted
        .retain(|(id, _)| !meshes.prototypes.contains(id));
    let mut stage = allocator.stage_deallocation();
    for id in meshes
        .to_destroy
        .drain(..)
        .chain(meshes.prototypes.drain(..))
    {
        for class in CLASSES {
            stage.free(&MeshAllocationKey::new(id, class));
        }
        render_meshes.remove(id);
    }
    stage.commit();
}

fn render_mesh(shape: &MeshShape, layout: MeshVertexBufferLayoutRef) -> RenderMesh {
    let index_format = IndexFormat::Uint32;
    let mut key_bits = BaseMeshPipelineKey::from_primitive_topology_and_strip_index(
        shape.topology,
        Some(index_format),
    );
    key_bits.set(
        BaseMeshPipelineKey::MORPH_TARGETS,
        shape.morph_target_count > 0,
    );
    RenderMesh {
        vertex_count: shape.vertex_count,
        aabb_center: shape.center,
        buffer_info: RenderMeshBufferInfo::Indexed {
            count: shape.index_count,
            index_format,
        },
        key_bits,
        layout,
    }
}

/// Has Bevy read the second of [`MOTION_WEIGHTS`] as last frame's value of the first.
fn point_at_motion_weights(
    meshes: Res<GpuMeshes>,
    indices: Res<MorphIndices>,
    mut uniforms: ResMut<MorphUniforms>,
) {
    let Some(descriptors) = &mut uniforms.descriptors_buffer else {
        return;
    };
    for index in meshes
        .with_motion
        .iter()
        .filter_map(|&entity| indices.morph_descriptor_index(entity))
    {
        let descriptor = &mut descriptors.values_mut()[index.0 as usize];
        if descriptor.weight_count == MOTION_WEIGHTS.len() as u32 {
            descriptor.weight_count = 1;
            descriptor.prev_weights_offset = descriptor.prev_weights_offset.saturating_add(1);
        }
    }
}
