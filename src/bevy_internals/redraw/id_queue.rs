//! Keeps each view's id phase filled with the meshes that an effect asks for.

use std::hash::Hash;

use bevy::{
    core_pipeline::prepass::OpaqueNoLightmap3dBinKey,
    ecs::system::SystemParam,
    pbr::*,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        batching::{
            GetFullBatchData,
            gpu_preprocessing::{GpuPreprocessingMode, GpuPreprocessingSupport},
        },
        camera::DirtySpecializations,
        erased_render_asset::ErasedRenderAssets,
        mesh::{RenderMesh, allocator::MeshAllocator},
        render_asset::RenderAssets,
        render_phase::*,
        render_resource::*,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
        view::{
            ExtractedView, NoIndirectDrawing, RenderVisibilityRanges, RenderVisibleEntities,
            RetainedViewEntity,
        },
    },
};

use super::{
    id_phase::{
        BatchKey, CurrentLayer, DrawAsMainPass, DrawAsPrepass, IdPhase, LAYERS, LayerPipelines,
    },
    id_pipelines::{Interface, Template, Templates, is_translucent, moves_vertices},
};
use crate::{
    bevy_internals::{mesh_parts::MeshParts, mesh_pipelines::MeshPipelines},
    common::pipeline_wait::is_compiling,
};

#[derive(Clone, Copy)]
pub(crate) struct MeshKind {
    pub interface: Interface,
    /// Whether it is blended or transmissive, and so missing from the opaque pass's depth.
    pub is_translucent: bool,
    /// Whether it has a `VisibilityRange` with margins.
    pub can_fade: bool,
}

/// How one mesh is drawn into the layers. A `V` has all that tells its pipelines apart.
pub(crate) struct IdRequest<V> {
    /// `None` for the layers that the mesh is not drawn into.
    pub layers: [Option<V>; LAYERS],
    /// The variants to compile ahead of their use.
    pub spare: [[Option<V>; LAYERS]; 2],
    /// Gives a copy of the material's pipeline its fragment stage and its depth test.
    pub finish: fn(V, &mut RenderPipelineDescriptor, &AssetServer),
    pub needs_normals: bool,
    pub blend_constant: [u8; 4],
    /// Whether it must come after the others.
    pub is_last: bool,
}

/// What is in the phase of each view.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct IdViews(HashMap<RetainedViewEntity, IdView>);

#[derive(Default)]
pub(crate) struct IdView {
    pub layers: [MainEntityHashSet; LAYERS],
    /// The meshes that a vertex shader may move out of their bounds.
    pub unbounded: MainEntityHashSet,
    /// The meshes that are drawn with [`IdInputs`](super::id_phase::IdInputs).
    pub with_inputs: MainEntityHashSet,
    /// The meshes whose assets were not ready. `None` before the phase is first filled.
    waiting: Option<Vec<MainEntity>>,
    /// The meshes that had a pipeline compiling when it was last looked at.
    compiling: MainEntityHashMap<LayerPipelines>,
}

/// The pipelines so far. `None` stands for one that a material has refused.
#[derive(Resource)]
struct KnownPipelines<V>(HashMap<(Template, V), Option<CachedRenderPipelineId>>);

impl<V> Default for KnownPipelines<V> {
    fn default() -> Self {
        Self(default())
    }
}

pub(crate) fn plugin<V: Send + Sync + 'static>(app: &mut App) {
    app.add_plugins(BinnedRenderPhasePlugin::<IdPhase, MeshPipeline>::new(
        default(),
    ))
    .sub_app_mut(RenderApp)
    .init_resource::<DrawFunctions<IdPhase>>()
    .init_resource::<CurrentLayer>()
    .init_gpu_resource::<IdViews>()
    .init_gpu_resource::<KnownPipelines<V>>()
    .add_render_command::<IdPhase, DrawAsPrepass>()
    .add_render_command::<IdPhase, DrawAsMainPass>();
}

/// Queues meshes for an id pass. It is a parameter for a system in `RenderSystems::QueueMeshes`.
#[derive(SystemParam)]
pub(crate) struct IdQueue<'w, 's, V: Send + Sync + 'static> {
    cameras: Query<
        'w,
        's,
        (
            &'static ExtractedView,
            &'static RenderVisibleEntities,
            Has<NoIndirectDrawing>,
        ),
    >,
    phases: ResMut<'w, ViewBinnedRenderPhases<IdPhase>>,
    views: ResMut<'w, IdViews>,
    dirty: Res<'w, DirtySpecializations>,
    parts: Res<'w, MeshParts>,
    binner: Binner<'w, V>,
}

impl<V: Copy + Eq + Hash + Send + Sync> IdQueue<'_, '_, V> {
    /// Drops the phases of all other cameras. They are named by their entities in the main world.
    pub fn keep_only(&mut self, is_kept: impl Fn(Entity) -> bool) {
        self.phases.retain(|view, _| is_kept(view.main_entity.id()));
        self.views.retain(|view, _| is_kept(view.main_entity.id()));
    }

    /// Brings the phase of a view up to date. It must be called in every frame that draws it.
    ///
    /// `changed` has the meshes whose requests differ from those of the last frame, and is `None` if all
    /// may. A mesh with a new label need not be listed. `may_draw` is a quick test that spares most meshes
    /// a `request`.
    pub fn fill(
        &mut self,
        view: Entity,
        changed: Option<&[MainEntity]>,
        may_draw: impl Fn(MainEntity) -> bool,
        request: impl Fn(MainEntity, MeshKind) -> IdRequest<V>,
    ) -> Option<()> {
        let (view, visible, draws_directly) = self.cameras.get(view).ok()?;
        let (name, dirty, parts) = (view.retained_view_entity, &self.dirty, &self.parts);
        let mode = match draws_directly {
            true => GpuPreprocessingMode::PreprocessingOnly,
            false => GpuPreprocessingMode::Culling,
        };
        (self.phases).prepare_for_new_frame(name, self.binner.support.min(mode));
        let (phase, visible) = (self.phases.get_mut(&name)?, visible.get::<Mesh3d>()?);
        let state = self.views.entry(name).or_default();

        let mut again: Vec<_> = match state.waiting.take().zip(changed) {
            Some((waiting, changed)) => (changed.iter())
                .flat_map(|&mesh| parts.with_parts(mesh))
                .chain(waiting)
                .collect(),
            None => visible.iter_visible().map(|(_, &mesh)| mesh).collect(),
        };
        for mesh in dirty.iter_to_dequeue(name, visible).chain(&again) {
            phase.remove(*mesh);
            state.remove(mesh);
        }

        again.retain(|&mesh| super::is_visible(visible, mesh));
        let none = HashSet::new();
        let new = dirty.iter_to_queue(name, visible, &none);
        let mut due: MainEntityHashSet = (new.map(|(_, &mesh)| mesh).chain(again))
            .filter(|&mesh| may_draw(parts.owner(mesh)))
            .collect();
        due.retain(|&mesh| {
            let meshes = [mesh, parts.owner(mesh)];
            (self.binner.add(meshes, &request, name, phase, state)).is_none()
        });
        state.waiting = Some(due.into_iter().collect());
        Some(())
    }
}

impl IdView {
    fn remove(&mut self, mesh: &MainEntity) {
        for set in self
            .layers
            .iter_mut()
            .chain([&mut self.unbounded, &mut self.with_inputs])
        {
            set.remove(mesh);
        }
        self.compiling.remove(mesh);
    }

    /// The pipelines that are still compiling for the meshes that `view` shows.
    pub fn missing_pipelines(
        &mut self,
        view: RetainedViewEntity,
        meshes: &MeshPipelines,
        cache: &PipelineCache,
    ) -> Vec<CachedRenderPipelineId> {
        let is_missing = |&id: &CachedRenderPipelineId| is_compiling(cache, id);
        (self.compiling).retain(|_, pipelines| pipelines.iter().flatten().any(is_missing));
        (self.compiling.iter())
            .filter(|&(&mesh, _)| meshes.is_drawn(view, mesh, cache))
            .flat_map(|(_, pipelines)| pipelines.iter().flatten().copied())
            .collect()
    }
}

#[derive(SystemParam)]
struct Binner<'w, V: Send + Sync + 'static> {
    instances: Res<'w, RenderMeshInstances>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
    material_ids: Res<'w, RenderMaterialInstances>,
    materials: Res<'w, ErasedRenderAssets<PreparedMaterial>>,
    ranges: Res<'w, RenderVisibilityRanges>,
    view_keys: Res<'w, ViewKeyCache>,
    functions: Res<'w, DrawFunctions<IdPhase>>,
    support: Res<'w, GpuPreprocessingSupport>,
    assets: Res<'w, AssetServer>,
    known: ResMut<'w, KnownPipelines<V>>,
    templates: Templates<'w>,
    /// These are what Bevy makes a mesh's uniform from.
    batch_data: (
        Res<'w, RenderMeshInstances>,
        Res<'w, RenderLightmaps>,
        Res<'w, RenderAssets<RenderMesh>>,
        Res<'w, MeshAllocator>,
        Res<'w, SkinUniforms>,
        Res<'w, MorphIndices>,
    ),
}

impl<V: Copy + Eq + Hash + Send + Sync> Binner<'_, V> {
    /// `None` if it is to be tried again.
    fn add(
        &mut self,
        [entity, owner]: [MainEntity; 2],
        request: impl Fn(MainEntity, MeshKind) -> IdRequest<V>,
        view: RetainedViewEntity,
        phase: &mut BinnedRenderPhase<IdPhase>,
        state: &mut IdView,
    ) -> Option<()> {
        let instance = self.instances.render_mesh_queue_data(entity)?;
        let mesh = self.meshes.get(instance.mesh_asset_id())?;
        let slabs = self.allocator.mesh_slabs(&instance.mesh_asset_id())?;
        let material_id = self.material_ids.instances.get(&entity)?.asset_id;
        let material = self.materials.get(material_id)?;
        let kind = MeshKind {
            interface: Interface::of(&material.properties),
            is_translucent: is_translucent(&material.properties),
            can_fade: self.ranges.entity_has_crossfading_visibility_ranges(owner),
        };
        let request = request(owner, kind);
        if request.layers.iter().all(Option::is_none) {
            return Some(());
        }

        // Where Bevy builds instances on the CPU, each names the first slab of lightmaps. Only its uniform
        // tells if it has a lightmap, and nothing tells which.
        let is_slab_known = matches!(*self.instances, RenderMeshInstances::GpuBuilding(_));
        let has_lightmap = match is_slab_known {
            true => instance.lightmap_slab_index().is_some(),
            false => {
                let uniform = MeshPipeline::get_binned_batch_data(&self.batch_data, entity)?;
                uniform.material_and_lightmap_bind_group_slot >> 16 != u32::from(u16::MAX)
            }
        };

        let functions = self.functions.read();
        let (template, draw_function) = if kind.interface == Interface::Prepass {
            let mut key = MeshPipelineKey::from_bits_retain(mesh.key_bits.bits());
            // The mesh's bind group depends on lightmaps.
            key.set(MeshPipelineKey::LIGHTMAPPED, has_lightmap);
            key.set(
                MeshPipelineKey::NORMAL_PREPASS,
                request.needs_normals && mesh.layout.0.contains(Mesh::ATTRIBUTE_NORMAL),
            );
            let template = Templates::of_prepass(
                *self.view_keys.get(&view)?,
                (key, &mesh.layout),
                (material_id.type_id(), &material.properties),
            );
            (template, functions.id::<DrawAsPrepass>())
        } else {
            let template = self.templates.of_main_pass(view, entity)?;
            (template, functions.id::<DrawAsMainPass>())
        };
        let [pipelines, ..] =
            [request.layers, request.spare[0], request.spare[1]].map(|variants| {
                variants.map(|variant| {
                    let entry = self.known.0.entry((template.clone(), variant?));
                    *entry.or_insert_with_key(|(template, variant)| {
                        let mut descriptor = self.templates.describe(template, material)?;
                        (request.finish)(*variant, &mut descriptor, &self.assets);
                        Some(self.templates.cache.queue_render_pipeline(descriptor))
                    })
                })
            });

        if (pipelines.iter().flatten()).any(|&id| is_compiling(&self.templates.cache, id)) {
            state.compiling.insert(entity, pipelines);
        }
        for (members, pipeline) in state.layers.iter_mut().zip(pipelines) {
            members.extend(pipeline.and(Some(entity)));
        }
        (state.unbounded).extend(moves_vertices(&material.properties).then_some(entity));
        (state.with_inputs).extend((kind.interface != Interface::Prepass).then_some(entity));
        let key = BatchKey {
            is_last: request.is_last,
            pipelines,
            constant: request.blend_constant,
            draw_function,
            material_group: material.binding.group.0,
            lightmap_slab: instance.lightmap_slab_index().map(|slab| slab.get()),
            slabs,
        };
        phase.add(
            key,
            OpaqueNoLightmap3dBinKey {
                asset_id: instance.mesh_asset_id().untyped(),
            },
            (Entity::PLACEHOLDER, entity),
            instance.current_uniform_index,
            BinnedRenderPhaseType::mesh(
                instance.should_batch() && (is_slab_known || !has_lightmap),
                &self.support,
            ),
        );
        Some(())
    }
}
