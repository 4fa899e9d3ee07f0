//! Keeps the pool's texture, and copies each map into it once Bevy has drawn that.

use bevy::{
    core_pipeline::{Core3d, core_3d::CORE_3D_DEPTH_FORMAT},
    pbr::ShadowView,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue, ViewQuery},
        view::ExtractedView,
    },
};

use super::{Redraws, SIDE};
use crate::{
    bevy_internals::{
        depth_views::{AfterDepthMap, DepthViewSystems, DepthViews, HasDepthViews},
        mesh_pipelines::MeshPipelines,
    },
    common::{
        fullscreen::{PassShader, Passes, screen_texture},
        pipeline_wait::is_compiling,
        usage::is_in_use,
    },
    projector::{Projector, beams::Beams},
};

#[derive(Resource, Default)]
pub(in crate::projector) struct PoolTexture(pub Option<TextureView>);

pub(super) fn plugin(app: &mut App) {
    let in_use = is_in_use::<Projector>;
    app.sub_app_mut(RenderApp)
        .init_resource::<Redraws>()
        .init_gpu_resource::<PoolTexture>()
        .add_systems(
            ExtractSchedule,
            extract.run_if(in_use).before(DepthViewSystems),
        )
        .add_systems(
            Render,
            resize
                .run_if(in_use)
                .in_set(RenderSystems::PrepareResources),
        )
        .add_systems(Core3d, copy.run_if(in_use).in_set(AfterDepthMap));
}

fn extract(
    (mut redraws, mut views): (ResMut<Redraws>, ResMut<DepthViews<Projector>>),
    found: Extract<Res<Redraws>>,
) {
    redraws.clone_from(&found);
    **views = redraws.maps.iter().map(|(view, _)| view.clone()).collect();
}

impl Redraws {
    fn report(&self, projectors: impl IntoIterator<Item = Entity>) {
        self.failed
            .lock()
            .expect("no holder panics")
            .extend(projectors);
    }
}

fn resize(
    mut pool: ResMut<PoolTexture>,
    (redraws, beams): (Res<Redraws>, Res<Beams>),
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    let side = if redraws.layers > 0 { SIDE } else { 1 };
    let usage =
        TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let mut descriptor = screen_texture(
        "projector_pool",
        UVec2::splat(side),
        CORE_3D_DEPTH_FORMAT,
        usage,
    );
    descriptor.size.depth_or_array_layers = redraws.layers.max(1);
    let old = pool.0.as_ref().map(|view| view.texture());
    if old.is_some_and(|old| old.size() == descriptor.size) {
        return;
    }

    let texture = device.create_texture(&descriptor);
    match old {
        Some(old) if old.width() == side && old.depth_or_array_layers() < redraws.layers => {
            let mut encoder = device.create_command_encoder(&default());
            encoder.copy_texture_to_texture(
                old.as_image_copy(),
                texture.as_image_copy(),
                old.size(),
            );
            queue.submit([encoder.finish()]);
        }
        Some(_) => {}
        // The device may have been lost.
        None => redraws.report(beams.list.iter().map(|beam| beam.entity)),
    }
    pool.0 = Some(texture.create_view(&TextureViewDescriptor {
        dimension: Some(TextureViewDimension::D2Array),
        ..default()
    }));
}

fn copy(
    view: ViewQuery<(&ExtractedView, &ShadowView)>,
    (redraws, pool): (Res<Redraws>, Res<PoolTexture>),
    pipelines: MeshPipelines,
    mut passes: Passes,
) {
    let (view, shadow) = view.into_inner();
    let name = view.retained_view_entity;
    let mut maps = (redraws.maps.iter()).filter(|_| name.subview_index == Projector::SUBVIEW);
    let own = maps.find(|(map, _)| map.entity == name.main_entity.id());
    let (Some((map, square)), Some(pool)) = (own, &pool.0) else {
        return;
    };

    let source = (
        texture_depth_2d(),
        shadow.depth_attachment.view.into_binding(),
    );
    let (layout, group) = passes.group("projector_pool", ShaderStages::FRAGMENT, vec![source]);
    let shader = PassShader {
        label: "projector_pool",
        path: "embedded://bevy_shadecraft/projector/depth/copy.wgsl",
        layouts: vec![layout],
        depth_test: Some(CompareFunction::Always),
        ..default()
    };
    let layer = pool.texture().create_view(&TextureViewDescriptor {
        dimension: Some(TextureViewDimension::D2),
        base_array_layer: square.layer,
        array_layer_count: Some(1),
        ..default()
    });
    let (layer, area) = (TextureView::from(layer), Some(square.texels()));
    let copied = passes.draw_with_depth(&shader, &[(&group, &[])], &[], Some(&layer), area);

    // Bevy leaves out a mesh whose assets or pipeline are not ready.
    let is_drawn = |&mesh: &Entity| {
        let pipeline = pipelines.in_shadow_map(name, mesh.into());
        pipeline.is_some_and(|pipeline| !is_compiling(&passes.cache, pipeline))
    };
    if copied.is_none() || !map.casters.iter().all(is_drawn) {
        redraws.report([map.entity]);
    }
}
