//! Has Bevy draw depth maps for views that belong to no light, as it does a spot light's shadow map.
//!
//! So whatever casts a shadow is in them: skinned, swapped, alpha-masked or of any material.

mod casters;

use std::{any::TypeId, marker::PhantomData};

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    core_pipeline::{Core3d, core_3d::CORE_3D_DEPTH_FORMAT, schedule::RootNonCameraView},
    ecs::schedule::ScheduleLabel,
    pbr::*,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        batching::gpu_preprocessing::{GpuPreprocessingMode, GpuPreprocessingSupport},
        render_phase::{BinnedRenderPhase, ViewBinnedRenderPhases},
        render_resource::*,
        renderer::RenderDevice,
        sync_world::RenderEntity,
        texture::{DepthAttachment, TextureCache},
        view::*,
    },
};

pub(crate) use self::casters::{CasterSystems, Casters};
use crate::common::{fullscreen::screen_texture, limits::can_compute, usage::is_in_use};

/// The component of an effect that has depth maps. They are drawn from its first use on.
pub(crate) trait HasDepthViews: Component {
    /// Names the passes and the texture.
    const LABEL: &str;
    /// Tells its view from others on the same entity. Bevy's own numbers are below 100.
    const SUBVIEW: u32;
}

#[derive(Clone)]
pub(crate) struct DepthView {
    /// Any entity of the main world that is its own.
    pub entity: Entity,
    /// Tells the views of one entity apart, counting from 0.
    pub number: u32,
    /// Whether its map stays as it was in the last frame. The list of views must have stayed too.
    pub is_kept: bool,
    pub world_from_view: GlobalTransform,
    pub clip_from_view: Mat4,
    pub frustum: Frustum,
    pub layers: RenderLayers,
    /// The meshes that are drawn into the map, sorted.
    pub casters: Vec<Entity>,
    /// The side of the map, in texels. All views of one effect have the same.
    pub side: u32,
}

/// The views to draw, in the render world. It is filled in `ExtractSchedule`, before [`DepthViewSystems`].
#[derive(Resource, Deref, DerefMut)]
pub(crate) struct DepthViews<C: HasDepthViews>(#[deref] Vec<DepthView>, PhantomData<C>);

/// The frustum of a depth view, on the render world's entity for one of these views.
#[derive(Component, Deref)]
pub(super) struct DepthViewFrustum(Frustum);

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DepthViewSystems;

#[derive(Resource)]
pub(crate) struct DepthMaps<C: HasDepthViews> {
    /// The render world's view for each of them.
    views: HashMap<RetainedViewEntity, Entity>,
    /// A layer for each of the [`DepthViews`], in their order.
    pub texture: Option<TextureView>,
    kept: Vec<Kept>,
    owner: PhantomData<C>,
}

/// What Bevy keeps for a shadow view from frame to frame.
struct Kept {
    view: RetainedViewEntity,
    phase: Option<BinnedRenderPhase<Shadow>>,
    key: Option<MeshPipelineKey>,
    pipelines: Option<SpecializedShadowMaterialViewPipelineCache>,
}

type ShadowState<'w> = (
    ResMut<'w, ViewBinnedRenderPhases<Shadow>>,
    ResMut<'w, LightKeyCache>,
    ResMut<'w, SpecializedShadowMaterialPipelineCache>,
);

pub(crate) fn plugin<C: HasDepthViews>(app: &mut App) {
    casters::order(app);
    app.sub_app_mut(RenderApp)
        .insert_resource(DepthMaps::<C> {
            views: default(),
            texture: None,
            kept: default(),
            owner: PhantomData,
        })
        .insert_resource(DepthViews::<C>(default(), PhantomData))
        .add_systems(
            ExtractSchedule,
            extract_casters::<C>
                .in_set(DepthViewSystems)
                .run_if(is_in_use::<C>),
        )
        .add_systems(
            Render,
            (
                set_aside::<C>.before(prepare_lights),
                (put_back::<C>, prepare_views::<C>).after(prepare_lights),
            )
                .in_set(RenderSystems::CreateViews)
                .run_if(is_in_use::<C>.and_then(can_compute)),
        )
        .add_systems(
            Render,
            add_gpu_culled_casters::<C>
                .run_if(is_in_use::<C>)
                .in_set(RenderSystems::PrepareMeshes)
                .after(collect_gpu_culled_meshes),
        );
}

fn retained_view<C: HasDepthViews>(own: &DepthView) -> RetainedViewEntity {
    RetainedViewEntity::new(own.entity.into(), None, C::SUBVIEW + own.number)
}

fn extract_casters<C: HasDepthViews>(
    mut commands: Commands,
    mut maps: ResMut<DepthMaps<C>>,
    wanted: Res<DepthViews<C>>,
    synced: Extract<Query<RenderEntity>>,
) {
    let is_gone = |name: &RetainedViewEntity, _: &mut Entity| {
        wanted.iter().all(|own| retained_view::<C>(own) != *name)
    };
    for (_, view) in maps.views.extract_if(is_gone) {
        commands.entity(view).despawn();
    }
    for own in wanted.iter() {
        // Bevy looks a spot light's casters up under this name, whatever the view's own.
        let name = RetainedViewEntity::new(own.entity.into(), None, 0);
        let view = *maps
            .views
            .entry(retained_view::<C>(own))
            .or_insert_with(|| {
                let subviews = [(name, default())].into_iter().collect();
                commands
                    .spawn(RenderShadowMapVisibleEntities { subviews })
                    .id()
            });
        let casters = (own.casters.iter()).map(|&caster| {
            (
                synced.get(caster).unwrap_or(Entity::PLACEHOLDER),
                caster.into(),
            )
        });
        let mut visible = RenderExtractedVisibleEntities::default();
        (visible.classes.entry(TypeId::of::<Mesh3d>()).or_default()).entities = casters.collect();
        let subviews = [(name, visible)].into_iter().collect();
        let casters = RenderExtractedShadowMapVisibleEntities { subviews };
        commands
            .entity(view)
            .insert((casters, own.layers.clone(), DepthViewFrustum(own.frustum)));
    }
}

/// Bevy tells a view only of the `NoCpuCulling` meshes that appear after it.
fn add_gpu_culled_casters<C: HasDepthViews>(
    maps: Res<DepthMaps<C>>,
    meshes: Res<RenderGpuCulledEntities>,
    mut new_views: Query<
        (&mut RenderShadowMapVisibleEntities, &RenderLayers),
        Added<RenderShadowMapVisibleEntities>,
    >,
) {
    let mut new_views = new_views.iter_many_mut(maps.views.values());
    while let Some((mut visible, layers)) = new_views.fetch_next() {
        for view in visible.subviews.values_mut() {
            let casters = view.classes.entry(TypeId::of::<Mesh3d>()).or_default();
            for (&mesh, _) in meshes
                .entities
                .iter()
                .filter(|(_, own)| own.intersects(layers))
            {
                if casters
                    .entities_gpu_culling
                    .insert(mesh, Entity::PLACEHOLDER)
                    .is_none()
                {
                    casters.add_entity((Entity::PLACEHOLDER, mesh));
                }
            }
            casters.sort_added_entities();
        }
    }
}

/// `prepare_lights` drops the state of every shadow view that is not one of its own.
fn set_aside<C: HasDepthViews>(
    mut maps: ResMut<DepthMaps<C>>,
    wanted: Res<DepthViews<C>>,
    (mut phases, mut keys, mut pipelines): ShadowState,
) {
    let kept = wanted.iter().map(retained_view::<C>).map(|view| Kept {
        view,
        phase: phases.remove(&view),
        key: keys.remove(&view),
        pipelines: pipelines.remove(&view),
    });
    maps.kept = kept.collect();
}

fn put_back<C: HasDepthViews>(
    mut maps: ResMut<DepthMaps<C>>,
    support: Res<GpuPreprocessingSupport>,
    (mut phases, mut keys, mut pipelines): ShadowState,
) {
    for kept in maps.kept.drain(..) {
        phases.extend(kept.phase.map(|phase| (kept.view, phase)));
        keys.extend(kept.key.map(|key| (kept.view, key)));
        pipelines.extend(kept.pipelines.map(|pipelines| (kept.view, pipelines)));
        phases.prepare_for_new_frame(kept.view, support.max_supported_mode);
    }
}

fn prepare_views<C: HasDepthViews>(
    mut commands: Commands,
    mut maps: ResMut<DepthMaps<C>>,
    mut textures: ResMut<TextureCache>,
    (wanted, support, device): (
        Res<DepthViews<C>>,
        Res<GpuPreprocessingSupport>,
        Res<RenderDevice>,
    ),
) {
    let size = UVec2::splat(wanted.first().map_or(1, |own| own.side));
    let usage = TextureUsages::RENDER_ATTACHMENT;
    let mut descriptor = screen_texture(C::LABEL, size, CORE_3D_DEPTH_FORMAT, usage);
    // Doubling spares a changing number of views a new texture in each frame.
    descriptor.size.depth_or_array_layers = wanted.len().next_power_of_two() as u32;
    let array = textures.get(&device, descriptor).texture;
    maps.texture = Some(array.create_view(&TextureViewDescriptor {
        dimension: Some(TextureViewDimension::D2Array),
        ..default()
    }));

    for (layer, own) in (0..).zip(wanted.iter()) {
        let target = array.create_view(&TextureViewDescriptor {
            dimension: Some(TextureViewDimension::D2),
            base_array_layer: layer,
            array_layer_count: Some(1),
            ..default()
        });
        let light_entity = maps.views[&retained_view::<C>(own)];
        let mut view = commands.entity(light_entity);
        view.insert((
            ShadowView {
                depth_attachment: DepthAttachment::new(target, Some(0.0)),
                pass_name: C::LABEL.into(),
            },
            ExtractedView {
                retained_view_entity: retained_view::<C>(own),
                viewport: uvec4(0, 0, own.side, own.side),
                world_from_view: own.world_from_view,
                clip_from_view: own.clip_from_view,
                clip_from_world: None,
                target_format: CORE_3D_DEPTH_FORMAT,
                color_grading: default(),
                invert_culling: false,
            },
            own.frustum,
            LightEntity::Spot { light_entity },
        ));
        match own.is_kept {
            true => view.remove::<RootNonCameraView>(),
            false => view.insert(RootNonCameraView(Core3d.intern())),
        };
        if support.max_supported_mode != GpuPreprocessingMode::Culling {
            view.insert(NoIndirectDrawing);
        }
    }
}
