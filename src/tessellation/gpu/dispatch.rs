//! Generates new tiles, and the vertices of those on live maps.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    prelude::*,
    render::{
        diagnostic::RecordDiagnostics,
        render_asset::RenderAssets,
        render_resource::*,
        renderer::RenderContext,
        texture::{FallbackImageZero, GpuImage},
    },
};

use super::{
    Outputs,
    batches::{Batcher, job_layout},
    jobs::{self, Output},
    members::{self, GpuMember, MapSet},
};
use crate::{common::packer::Packer, tessellation::plan::Tile};

/// The built-in shaders, compiled when the first entity is tessellated.
#[derive(Resource, Default)]
pub(super) struct Pipelines(Option<[CachedComputePipelineId; 3]>);

impl Pipelines {
    pub fn are_ready(&mut self, cache: &PipelineCache, assets: &AssetServer) -> bool {
        let ids = self.0.get_or_insert_with(|| {
            ["vertices", "indices", "morphs"].map(|name| {
                let maps = (name == "vertices").then(members::layout);
                cache.queue_compute_pipeline(ComputePipelineDescriptor {
                    label: Some(format!("tessellation_{name}").into()),
                    layout: [job_layout()].into_iter().chain(maps).collect(),
                    shader: assets.load(format!(
                        "embedded://bevy_shadecraft/tessellation/gpu/{name}.wgsl"
                    )),
                    ..default()
                })
            })
        });
        ids.iter()
            .all(|&id| cache.get_compute_pipeline(id).is_some())
    }
}

pub(super) fn generate(
    outputs: ResMut<Outputs>,
    pipelines: Res<Pipelines>,
    (batcher, mut packer): (Batcher, Packer),
    (images, level): (Res<RenderAssets<GpuImage>>, Res<FallbackImageZero>),
    mut context: RenderContext,
) {
    let Outputs {
        fresh,
        live,
        arena,
        maps,
        work,
        ..
    } = outputs.into_inner();
    let pipelines = (pipelines
        .0
        .filter(|_| !(fresh.is_empty() && live.is_empty())))
    .map(|ids| ids.map(|id| batcher.cache.get_compute_pipeline(id)));
    let Some([Some(vertices), Some(indices), Some(morphs)]) = pipelines else {
        return;
    };
    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let descriptor = ComputePassDescriptor {
        label: Some("tessellation"),
        ..default()
    };
    let mut pass = context.command_encoder().begin_compute_pass(&descriptor);
    let span = recorder.pass_span(&mut pass, "tessellation");

    // Each comes with whether it is new.
    let mut due = Vec::from_iter(live.values().map(|tile| (tile.clone(), false)));
    for tile in fresh.drain(..) {
        live.extend(members::is_live(&tile).then(|| (tile.id, tile.clone())));
        due.push((tile, true));
    }
    let blocks = Vec::from_iter(
        due.iter()
            .map(|(tile, _)| Vec::from_iter(jobs::blocks(tile))),
    );
    let mut done = 0;
    while done < due.len() {
        let count = arena.upload(&blocks[done..], &batcher.device, &batcher.queue);
        assert!(
            count > 0,
            "the planner keeps each tile's inputs within the arena's limit"
        );
        let tiles = &due[done..done + count];
        done += count;

        pass.set_pipeline(vertices);
        for (set, (tiles, members)) in by_maps(tiles) {
            let view = |map: Option<usize>| {
                map.and_then(|map| maps.view(map, &images))
                    .unwrap_or(&level.texture_view)
            };
            let members = packer.pack(bytemuck::cast_slice(&members));
            let entries = BindGroupEntries::sequential((
                members.part(),
                view(set[0]),
                view(set[1]),
                view(set[2]),
            ));
            pass.set_bind_group(1, &*batcher.bind(&members::layout(), &entries), &[]);
            work.dispatches += batcher.dispatch(
                &mut pass,
                (arena, &mut packer),
                Output::Vertices,
                tiles.into_iter(),
            );
        }
        // The vertices and the motion of a game's own stages are theirs to write.
        for (pipeline, output) in [(indices, Output::Indices), (morphs, Output::Morphs)] {
            let is_ours = |(tile, is_new): &&(Arc<Tile>, bool)| {
                *is_new && (output == Output::Indices || tile.pieces().is_some())
            };
            pass.set_pipeline(pipeline);
            let tiles = tiles.iter().filter(is_ours).map(|(tile, _)| (&**tile, 0));
            work.dispatches += batcher.dispatch(&mut pass, (arena, &mut packer), output, tiles);
        }
    }
    span.end(&mut pass);
    work.triangles += due.iter().map(|(tile, _)| tile.triangles).sum::<u64>();
}

/// Groups the tiles of meshes by the maps that their vertices read. Each comes with its first entry in a list of members.
fn by_maps(tiles: &[(Arc<Tile>, bool)]) -> BTreeMap<MapSet, (Vec<(&Tile, u32)>, Vec<GpuMember>)> {
    let mut groups = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for (tile, _) in tiles.iter().filter(|(tile, _)| tile.triangles > 0) {
        let Some((_, geometry)) = tile.pieces() else {
            continue;
        };
        for (index, set) in members::dispatches(tile).into_iter().enumerate() {
            let (tiles, members) = groups.entry(set).or_default();
            tiles.push((&**tile, members.len() as u32));
            members.extend(
                geometry
                    .members
                    .iter()
                    .zip(&geometry.control.to_members)
                    .map(|(member, &transform)| GpuMember::new(member, transform, set, index == 0)),
            );
        }
    }
    groups
}
