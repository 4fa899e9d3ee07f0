//! Rebuilds a `Mesh` from what lies in Bevy's GPU slabs.

use std::sync::{Arc, OnceLock};

use bevy::{
    asset::RenderAssetUsages,
    mesh::{
        Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues, VertexFormat,
        morph::MorphAttributes,
    },
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        mesh::{
            RenderMesh,
            allocator::{MeshAllocator, MeshBufferSlice},
        },
        render_asset::RenderAssets,
        render_resource::{BufferUsages, IndexFormat},
    },
};
use bytemuck::pod_collect_to_vec;

use crate::common::{
    readback::{Readbacks, Reading},
    usage::is_any_in_use,
};

/// A mesh on its way back from the GPU.
pub(crate) type MeshReading = Arc<OnceLock<Result<Mesh, ReadError>>>;

#[derive(Clone, Copy)]
pub(crate) enum ReadError {
    /// The GPU does not have it at present. It may be waiting for its upload.
    Absent,
    Unreadable,
}

/// This frame's requests, in the main world.
#[derive(Resource, Default)]
pub(crate) struct MeshReadbacks(Vec<(AssetId<Mesh>, MeshReading)>);

impl MeshReadbacks {
    /// Reads the mesh as it is at the end of this frame.
    pub fn read(&mut self, id: AssetId<Mesh>) -> MeshReading {
        let reading = MeshReading::default();
        self.0.push((id, reading.clone()));
        reading
    }
}

#[derive(Resource, Default)]
struct InFlight {
    requested: Vec<(AssetId<Mesh>, MeshReading)>,
    copying: Vec<(Parts, MeshReading)>,
}

struct Parts {
    attributes: Vec<MeshVertexAttribute>,
    topology: PrimitiveTopology,
    vertices: Reading,
    indices: Option<(IndexFormat, Reading)>,
    morph_targets: Option<Reading>,
}

pub(super) fn plugin(app: &mut App) {
    let clear = |mut requests: ResMut<MeshReadbacks>| requests.0.clear();
    let extract = |mut flight: ResMut<InFlight>, requests: Extract<Res<MeshReadbacks>>| {
        flight.requested.extend_from_slice(&requests.0);
    };
    let has_requests = |requests: Res<MeshReadbacks>| !requests.0.is_empty();
    let has_work =
        |flight: Res<InFlight>| !(flight.requested.is_empty() && flight.copying.is_empty());
    app.init_resource::<MeshReadbacks>()
        .add_systems(First, clear.run_if(has_requests));
    app.sub_app_mut(RenderApp)
        .init_resource::<InFlight>()
        .add_systems(ExtractSchedule, extract.run_if(is_any_in_use))
        .add_systems(
            Render,
            advance
                .run_if(has_work)
                .in_set(RenderSystems::PrepareResources),
        );
}

fn advance(
    flight: ResMut<InFlight>,
    mut readbacks: ResMut<Readbacks>,
    meshes: Res<RenderAssets<RenderMesh>>,
    allocator: Res<MeshAllocator>,
) {
    let flight = flight.into_inner();
    for (id, reading) in flight.requested.drain(..) {
        match Parts::request(id, &meshes, &allocator, &mut readbacks) {
            Some(parts) => flight.copying.push((parts, reading)),
            None if meshes.get(id).is_none() => _ = reading.set(Err(ReadError::Absent)),
            None => _ = reading.set(Err(ReadError::Unreadable)),
        }
    }
    for (parts, reading) in flight
        .copying
        .extract_if(.., |(parts, _)| parts.have_arrived())
    {
        _ = reading.set(parts.assemble().ok_or(ReadError::Absent));
    }
}

impl Parts {
    fn request(
        id: AssetId<Mesh>,
        meshes: &RenderAssets<RenderMesh>,
        allocator: &MeshAllocator,
        readbacks: &mut Readbacks,
    ) -> Option<Self> {
        let mesh = meshes.get(id)?;
        let layout = mesh.layout.0.layout();
        let mut read = |slice: MeshBufferSlice, size: u64| {
            let bytes = u64::from(slice.range.start) * size..u64::from(slice.range.end) * size;
            let is_readable = slice.buffer.usage().contains(BufferUsages::COPY_SRC);
            is_readable.then(|| readbacks.read(slice.buffer, bytes))
        };
        let vertices = read(allocator.mesh_vertex_slice(&id)?, layout.array_stride)?;
        let indices = match mesh.index_format() {
            Some(format) => {
                let size = format.byte_size() as u64;
                Some((format, read(allocator.mesh_index_slice(&id)?, size)?))
            }
            None => None,
        };
        let morph_targets = (allocator.mesh_morph_target_slice(&id))
            .and_then(|slice| read(slice, size_of::<MorphAttributes>() as u64));
        let attributes = (mesh.layout.0.attribute_ids().iter().zip(&layout.attributes))
            .map(|(&id, attribute)| MeshVertexAttribute {
                name: "read back",
                id,
                format: attribute.format,
            })
            .collect();
        Some(Self {
            attributes,
            topology: mesh.primitive_topology(),
            vertices,
            indices,
            morph_targets,
        })
    }

    fn have_arrived(&self) -> bool {
        let indices = self.indices.as_ref().map(|(_, reading)| reading);
        let readings = [Some(&self.vertices), indices, self.morph_targets.as_ref()];
        readings
            .into_iter()
            .flatten()
            .all(|reading| reading.get().is_some())
    }

    fn assemble(&self) -> Option<Mesh> {
        let mut mesh = Mesh::new(self.topology, RenderAssetUsages::default());
        unpack_vertices(&mut mesh, &self.attributes, self.vertices.get()??);
        if let Some((format, reading)) = &self.indices {
            let bytes = reading.get()??;
            mesh.insert_indices(match format {
                IndexFormat::Uint16 => Indices::U16(pod_collect_to_vec(bytes)),
                IndexFormat::Uint32 => Indices::U32(pod_collect_to_vec(bytes)),
            });
        }
        if let Some(reading) = &self.morph_targets {
            mesh.set_morph_targets(pod_collect_to_vec(reading.get()??));
        }
        Some(mesh)
    }
}

/// Gives `mesh` the attributes that are interleaved in `bytes`.
pub(crate) fn unpack_vertices(mesh: &mut Mesh, attributes: &[MeshVertexAttribute], bytes: &[u8]) {
    let size = |attribute: &MeshVertexAttribute| attribute.format.size() as usize;
    let stride = attributes.iter().map(size).sum();
    let mut offset = 0;
    for attribute in attributes {
        let range = offset..offset + size(attribute);
        offset = range.end;
        let column: Vec<u8> = (bytes.chunks_exact(stride))
            .flat_map(|vertex| &vertex[range.clone()])
            .copied()
            .collect();
        mesh.insert_attribute(*attribute, values(attribute.format, &column));
    }
}

fn values(format: VertexFormat, bytes: &[u8]) -> VertexAttributeValues {
    macro_rules! by_name {
        ($($name:ident)*) => {
            match format {
                $(VertexFormat::$name => VertexAttributeValues::$name(pod_collect_to_vec(bytes)),)*
            }
        };
    }
    by_name! {
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4 Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2 Snorm8x4
        Uint16 Uint16x2 Uint16x4 Sint16 Sint16x2 Sint16x4 Unorm16 Unorm16x2 Unorm16x4
        Snorm16 Snorm16x2 Snorm16x4 Float16 Float16x2 Float16x4 Float32 Float32x2 Float32x3 Float32x4
        Uint32 Uint32x2 Uint32x3 Uint32x4 Sint32 Sint32x2 Sint32x3 Sint32x4
        Float64 Float64x2 Float64x3 Float64x4 Unorm10_10_10_2 Unorm8x4Bgra
    }
}
