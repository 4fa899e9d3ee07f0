//! Keeps each view's id phase filled with its labelled meshes.

use bevy::{
    core_pipeline::prepass::{OpaqueNoLightmap3dBatchSetKey, OpaqueNoLightmap3dBinKey},
    ecs::system::SystemParam,
    material::{
        RenderPhaseType,
        key::{ErasedMaterialPipelineKey, ErasedMeshPipelineKey},
    },
    mesh::MeshVertexBufferLayoutRef,
    pbr::*,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract,
        batching::gpu_preprocessing::{GpuPreprocessingMode, GpuPreprocessingSupport},
        camera::DirtySpecializations,
        erased_render_asset::ErasedRenderAssets,
        mesh::{RenderMesh, allocator::MeshAllocator},
        render_asset::RenderAssets,
        render_phase::*,
        render_resource::*,
        sync_world::MainEntity,
        view::{ExtractedView, NoIndirectDrawing, RenderVisibleEntities, RetainedViewEntity},
    },
};

use bevy::render::{
    GpuResourceAppExt, Render, RenderApp, RenderSystems, sync_world::MainEntityHashMap,
};

use super::id_phase::{BatchKey, DrawIds, IdPhase};
use crate::{
    bevy_internals::{mesh_parts::MeshParts, standard_material::MaterialPipelineExt},
    common::{
        pipeline_wait::{PipelineWait, is_compiling},
        usage::AddEffectSystems,
    },
};

/// What the id pass draws, and how.
#[derive(Resource)]
pub(crate) struct IdPass {
    /// Each may ask for one more shader definition.
    pub meshes: MainEntityHashMap<Option<&'static str>>,
    pub cameras: Vec<Entity>,
    /// The `embedded://` path of the fragment shader.
    pub shader: &'static str,
    pub format: TextureFormat,
    pub layout: BindGroupLayoutDescriptor,
}

/// The part of `ExtractSchedule` in which [`IdPass`] is filled.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IdSystems;

impl IdPass {
    pub fn add_to(self, app: &mut App) {
        app.add_plugins(BinnedRenderPhasePlugin::<IdPhase, MeshPipeline>::new(
            default(),
        ))
        .sub_app_mut(RenderApp)
        .insert_resource(self)
        .init_resource::<DrawFunctions<IdPhase>>()
        .init_gpu_resource::<IdPipelines>()
        .add_render_command::<IdPhase, DrawIds>()
        .add_effect_systems(ExtractSchedule, extract_phases.after(IdSystems))
        .add_effect_systems(Render, queue.in_set(RenderSystems::QueueMeshes));
    }
}

#[derive(Resource, Default)]
struct IdPipelines {
    known: HashMap<
        (
            ErasedMaterialPipelineKey,
            MeshVertexBufferLayoutRef,
            Option<&'static str>,
        ),
        Option<CachedRenderPipelineId>,
    >,
    /// For each view whose phase has been filled, the meshes whose assets were not ready.
    waiting: HashMap<RetainedViewEntity, HashSet<(Entity, MainEntity)>>,
    current: HashMap<(RetainedViewEntity, MainEntity), CachedRenderPipelineId>,
    /// The meshes that had ids until they got a pipeline that is not ready.
    compiling: HashSet<(RetainedViewEntity, MainEntity)>,
}

fn extract_phases(
    mut phases: ResMut<ViewBinnedRenderPhases<IdPhase>>,
    mut pipelines: ResMut<IdPipelines>,
    pass: Res<IdPass>,
    support: Res<GpuPreprocessingSupport>,
    cameras: Extract<Query<(Entity, &Camera, Has<NoIndirectDrawing>)>>,
) {
    let mut live = Vec::new();
    for (entity, camera, draws_directly) in cameras.iter_many(&pass.cameras) {
        if camera.is_active {
            let mode = if draws_directly {
                GpuPreprocessingMode::PreprocessingOnly
            } else {
                GpuPreprocessingMode::Culling
            };
            live.push(RetainedViewEntity::new(entity.into(), None, 0));
            phases.prepare_for_new_frame(live[live.len() - 1], support.min(mode));
        }
    }
    phases.retain(|view, _| live.contains(view));
    pipelines.waiting.retain(|view, _| live.contains(view));
    if pass.is_changed() {
        (pipelines.current)
            .retain(|(view, mesh), _| live.contains(view) && pass.meshes.contains_key(mesh));
    }
}

#[derive(SystemParam)]
struct Renderables<'w> {
    instances: Res<'w, RenderMeshInstances>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
    material_ids: Res<'w, RenderMaterialInstances>,
    materials: Res<'w, ErasedRenderAssets<PreparedMaterial>>,
    ranges: Res<'w, bevy::render::view::RenderVisibilityRanges>,
    prepass: Res<'w, PrepassPipeline>,
    cache: Res<'w, PipelineCache>,
    assets: Res<'w, AssetServer>,
    pass: Res<'w, IdPass>,
    parts: Res<'w, MeshParts>,
}

fn queue(
    views: Query<(&ExtractedView, &RenderVisibleEntities)>,
    mut phases: ResMut<ViewBinnedRenderPhases<IdPhase>>,
    pipelines: ResMut<IdPipelines>,
    (dirty, view_keys): (Res<DirtySpecializations>, Res<ViewKeyCache>),
    (functions, support): (Res<DrawFunctions<IdPhase>>, Res<GpuPreprocessingSupport>),
    renderables: Renderables,
    mut wait: ResMut<PipelineWait>,
) {
    let IdPipelines {
        known,
        waiting,
        current,
        compiling,
    } = pipelines.into_inner();
    for (view, visible) in &views {
        let id = view.retained_view_entity;
        let (Some(phase), Some(visible), Some(&view_key)) = (
            phases.get_mut(&id),
            visible.get::<Mesh3d>(),
            view_keys.get(&id),
        ) else {
            continue;
        };
        dirty
            .iter_to_dequeue(id, visible)
            .for_each(|&entity| phase.remove(entity));
        let everything = || {
            visible
                .iter_visible()
                .map(|(&entity, &main)| (entity, main))
                .collect()
        };
        let retried = waiting.remove(&id).unwrap_or_else(everything);
        let due: HashSet<_> = dirty
            .iter_to_queue(id, visible, &retried)
            .filter(|(_, main)| {
                renderables
                    .pass
                    .meshes
                    .contains_key(&renderables.parts.owner(**main))
            })
            .collect();

        let mut add = |entity: MainEntity| {
            let owner = renderables.parts.owner(entity);
            let instance = renderables.instances.render_mesh_queue_data(entity)?;
            let mesh = renderables.meshes.get(instance.mesh_asset_id())?;
            let material_id = renderables.material_ids.instances.get(&entity)?.asset_id;
            let material = renderables.materials.get(material_id)?;
            let key = ErasedMaterialPipelineKey {
                mesh_key: ErasedMeshPipelineKey::new(
                    renderables.mesh_key(entity, view_key, mesh, material),
                ),
                material_key: material.properties.material_key.clone(),
                type_id: material_id.type_id(),
            };
            let pipeline = *known
                .entry((key, mesh.layout.clone(), renderables.pass.meshes[&owner]))
                .or_insert_with_key(|(key, layout, def)| {
                    renderables.specialize(key.clone(), layout, material, *def)
                });
            let before = current.insert((id, owner), pipeline?);
            if before.is_some_and(|before| !is_compiling(&renderables.cache, before)) {
                compiling.insert((id, owner));
            }
            let rest = OpaqueNoLightmap3dBatchSetKey {
                pipeline: pipeline?,
                draw_function: functions.read().id::<DrawIds>(),
                material_bind_group_index: Some(material.binding.group.0),
                slabs: renderables
                    .allocator
                    .mesh_slabs(&instance.mesh_asset_id())?,
            };
            phase.add(
                BatchKey {
                    is_blended: is_blended(material),
                    rest,
                },
                OpaqueNoLightmap3dBinKey {
                    asset_id: instance.mesh_asset_id().untyped(),
                },
                (Entity::PLACEHOLDER, entity),
                instance.current_uniform_index,
                BinnedRenderPhaseType::mesh(instance.should_batch(), &support),
            );
            Some(())
        };
        let not_ready = due.into_iter().filter(|(_, main)| add(**main).is_none());
        waiting.insert(
            id,
            not_ready.map(|(&entity, &main)| (entity, main)).collect(),
        );
    }
    // A mesh keeps its ids when its material or mesh is swapped.
    compiling.retain(|key| {
        current
            .get(key)
            .is_some_and(|&id| is_compiling(&renderables.cache, id))
    });
    wait.require(compiling.iter().map(|key| current[key]));
}

fn is_blended(material: &PreparedMaterial) -> bool {
    matches!(
        material.properties.render_phase_type,
        RenderPhaseType::Transparent
    )
}

impl Renderables<'_> {
    fn mesh_key(
        &self,
        entity: MainEntity,
        view_key: MeshPipelineKey,
        mesh: &RenderMesh,
        material: &PreparedMaterial,
    ) -> MeshPipelineKey {
        // The bind groups of the view and the mesh depend on motion vectors and lightmaps.
        let mut key = (view_key
            & (MeshPipelineKey::MSAA_RESERVED_BITS
                | MeshPipelineKey::MOTION_VECTOR_PREPASS
                | MeshPipelineKey::INVERT_CULLING))
            | MeshPipelineKey::from_bits_retain(mesh.key_bits.bits());
        key.set(
            MeshPipelineKey::LIGHTMAPPED,
            self.instances
                .render_mesh_queue_data(entity)
                .is_some_and(|instance| instance.lightmap_slab_index().is_some()),
        );
        key.set(
            MeshPipelineKey::VISIBILITY_RANGE_DITHER,
            self.ranges.entity_has_crossfading_visibility_ranges(entity),
        );
        key.set(
            MeshPipelineKey::MAY_DISCARD,
            material.properties.alpha_mode != AlphaMode::Opaque,
        );
        key.set(MeshPipelineKey::BLEND_ALPHA, is_blended(material));
        key
    }

    /// The material's own prepass, with our fragment shader.
    fn specialize(
        &self,
        key: ErasedMaterialPipelineKey,
        layout: &MeshVertexBufferLayoutRef,
        material: &PreparedMaterial,
        def: Option<&'static str>,
    ) -> Option<CachedRenderPipelineId> {
        let specializer = PrepassPipelineSpecializer {
            pipeline: self.prepass.clone(),
            properties: material.properties.clone(),
        };
        let mut descriptor = specializer.specialize(key, layout).ok()?;
        let is_standard = descriptor.has_standard_base();
        // With both stages its own, a material may pass anything between them.
        if !is_standard
            && material
                .properties
                .get_shader(PrepassFragmentShader)
                .is_some()
        {
            descriptor.vertex.shader = self.prepass.default_prepass_shader.clone();
            descriptor.vertex.entry_point = None;
        }

        let mut shader_defs = descriptor
            .fragment
            .map_or(descriptor.vertex.shader_defs.clone(), |fragment| {
                fragment.shader_defs
            });
        shader_defs.extend(
            def.into_iter()
                .chain(is_standard.then_some("STANDARD_MATERIAL"))
                .map(Into::into),
        );
        descriptor.fragment = Some(FragmentState {
            shader: self.assets.load(self.pass.shader),
            shader_defs,
            targets: vec![Some(self.pass.format.into())],
            ..default()
        });
        descriptor.label = Some("line_ids".into());
        descriptor.layout[1] = self.pass.layout.clone();
        let depth = descriptor.depth_stencil.as_mut()?;
        depth.depth_write_enabled = Some(false);
        if descriptor.primitive.topology.is_triangles() {
            // Two compilations of one vertex shader may differ in the last bits.
            depth.bias.constant += 8;
        }
        Some(self.cache.queue_render_pipeline(descriptor))
    }
}
