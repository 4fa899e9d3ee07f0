//! Keeps each view's id phase filled with the meshes that an effect asks for.

use std::hash::Hash;

use bevy::{
    core_pipeline::prepass::OpaqueNoLightmap3dBinKey,
    ecs::system::SystemParam,
    pbr::*,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        batching::gpu_preprocessing::{GpuPreprocessingMode, GpuPreprocessingSupport},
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
    id_batching,
    id_phase::{
        BatchKey, CurrentLayer, DrawAsMainPass, DrawAsPrepass, IdPhase, LAYERS, LayerPipelines,
    },
    id_pipelines::{Interface, Template, Templates, is_sheer, moves_vertices},
};
use crate::{
    bevy_internals::mesh_parts::MeshParts,
    common::{
        pipeline_wait::{PipelineWait, is_compiling},
        usage::{self, AddEffectSystems, InUse, is_in_use},
    },
};

/// Decides what the id pass draws, and how.
pub(crate) trait IdPass: Resource {
    /// All that tells the pipelines for one mesh apart.
    type Variant: Copy + Eq + Hash + Send + Sync;
    /// A frame waits for the pipelines of so many layers. The later ones may come late.
    const AWAITED_LAYERS: usize;

    fn cameras(&self) -> impl Iterator<Item = Entity>;
    /// The meshes whose requests differ from those of the last frame; `None` if all may.
    /// Those with a new label need not be listed.
    fn changes(&self, camera: Entity) -> Option<&[MainEntity]>;
    /// A quick test that spares most meshes a [`Self::request`].
    fn may_draw(&self, camera: Entity, mesh: MainEntity) -> bool;
    fn request(&self, camera: Entity, mesh: MainEntity, kind: MeshKind) -> Request<Self::Variant>;
    /// Gives a copy of the material's pipeline its fragment stage and its depth test.
    fn finish(
        variant: Self::Variant,
        pipeline: &mut RenderPipelineDescriptor,
        assets: &AssetServer,
    );
}

#[derive(Clone, Copy)]
pub(crate) struct MeshKind {
    pub interface: Interface,
    /// Whether it is blended or transmissive, and so missing from the opaque pass's depth.
    pub is_sheer: bool,
    /// Whether it has a `VisibilityRange` with margins.
    pub can_fade: bool,
}

pub(crate) struct Request<V> {
    /// `None` for the layers that it is not drawn into.
    pub layers: [Option<V>; LAYERS],
    /// Compiled ahead of their use.
    pub spare: [Option<V>; LAYERS],
    pub needs_normals: bool,
    pub blend_constant: [u8; 4],
    /// Whether it must come after the others.
    pub is_last: bool,
}

/// What is in the phase of each view.
#[derive(Resource, Default, Deref)]
pub(crate) struct IdViews(HashMap<RetainedViewEntity, IdView>);

#[derive(Default)]
pub(crate) struct IdView {
    pub layers: [MainEntityHashSet; LAYERS],
    /// Those that a vertex shader may move out of their bounds.
    pub unbounded: MainEntityHashSet,
    /// Those that are drawn with [`IdInputs`](super::id_phase::IdInputs).
    pub with_inputs: MainEntityHashSet,
    /// The meshes whose assets were not ready. `None` before the phase is first filled.
    waiting: Option<Vec<MainEntity>>,
    /// By owner, and also for those that are out of sight.
    last_pipelines: MainEntityHashMap<LayerPipelines>,
    /// The owners that had ids until they got a pipeline that is not ready.
    compiling: MainEntityHashSet,
}

#[derive(Resource)]
struct Known<P: IdPass>(HashMap<(Template, P::Variant), Option<CachedRenderPipelineId>>);

impl<P: IdPass> Default for Known<P> {
    fn default() -> Self {
        Self(default())
    }
}

/// The part of `ExtractSchedule` in which the [`IdPass`] makes up its mind.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IdSystems;

/// The id pass and the systems under [`has_ids`] sleep until the first such `C`.
pub(crate) fn woken_by<C: Component>(app: &mut App) {
    usage::wakes_as::<C, IdPhase>(app);
}

pub(crate) fn has_ids(used: Res<InUse>) -> bool {
    is_in_use::<IdPhase>(used)
}

pub(crate) fn plugin<P: IdPass>(app: &mut App) {
    app.add_plugins(id_batching::plugin)
        .sub_app_mut(RenderApp)
        .init_resource::<DrawFunctions<IdPhase>>()
        .init_resource::<CurrentLayer>()
        .init_gpu_resource::<IdViews>()
        .init_gpu_resource::<Known<P>>()
        .add_render_command::<IdPhase, DrawAsPrepass>()
        .add_render_command::<IdPhase, DrawAsMainPass>()
        .add_effect_systems(ExtractSchedule, || {
            extract_phases::<P>.run_if(has_ids).after(IdSystems)
        })
        .add_effect_systems(Render, || {
            queue::<P>
                .run_if(has_ids)
                .in_set(RenderSystems::QueueMeshes)
        });
}

fn extract_phases<P: IdPass>(
    (mut phases, mut views): (ResMut<ViewBinnedRenderPhases<IdPhase>>, ResMut<IdViews>),
    (pass, support): (Res<P>, Res<GpuPreprocessingSupport>),
    cameras: Extract<Query<(Entity, Has<NoIndirectDrawing>), With<Camera>>>,
) {
    let mut live = Vec::new();
    for (entity, draws_directly) in cameras.iter_many(pass.cameras()) {
        let mode = match draws_directly {
            true => GpuPreprocessingMode::PreprocessingOnly,
            false => GpuPreprocessingMode::Culling,
        };
        let view = RetainedViewEntity::new(entity.into(), None, 0);
        phases.prepare_for_new_frame(view, support.min(mode));
        live.push(view);
    }
    phases.retain(|view, _| live.contains(view));
    views.0.retain(|view, _| live.contains(view));
}

fn queue<P: IdPass>(
    cameras: Query<(&ExtractedView, &RenderVisibleEntities)>,
    (mut phases, mut views): (ResMut<ViewBinnedRenderPhases<IdPhase>>, ResMut<IdViews>),
    (dirty, parts): (Res<DirtySpecializations>, Res<MeshParts>),
    (pass, mut wait): (Res<P>, ResMut<PipelineWait>),
    mut binner: Binner<P>,
) {
    for (view, visible) in &cameras {
        let name = view.retained_view_entity;
        let (Some(phase), Some(visible)) = (phases.get_mut(&name), visible.get::<Mesh3d>()) else {
            continue;
        };
        let (camera, state) = (name.main_entity.id(), views.0.entry(name).or_default());
        let mut again: Vec<_> = match state.waiting.take().zip(pass.changes(camera)) {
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
        for mesh in dirty.removed_renderables.iter() {
            state.last_pipelines.remove(mesh);
        }

        again.retain(|&mesh| super::is_visible(visible, mesh));
        let none = HashSet::new();
        let new = dirty.iter_to_queue(name, visible, &none);
        let mut due: MainEntityHashSet = (new.map(|(_, &mesh)| mesh).chain(again))
            .filter(|&mesh| pass.may_draw(camera, parts.owner(mesh)))
            .collect();
        due.retain(|&mesh| (binner.add(mesh, parts.owner(mesh), name, phase, state)).is_none());
        state.waiting = Some(due.into_iter().collect());
        wait.require(state.late_pipelines(&binner.templates.cache));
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
    }

    /// A mesh keeps its ids when its material or mesh is swapped, so the frame waits for these.
    fn late_pipelines(&mut self, cache: &PipelineCache) -> Vec<CachedRenderPipelineId> {
        let mut late = Vec::new();
        self.compiling.retain(|owner| {
            let (before, pipelines) = (late.len(), self.last_pipelines.get(owner));
            let pipelines = pipelines.into_iter().flatten().flatten();
            late.extend(pipelines.filter(|&&id| is_compiling(cache, id)));
            late.len() > before
        });
        late
    }
}

#[derive(SystemParam)]
struct Binner<'w, P: IdPass> {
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
    pass: Res<'w, P>,
    known: ResMut<'w, Known<P>>,
    templates: Templates<'w>,
}

impl<P: IdPass> Binner<'_, P> {
    /// `None` if it is to be tried again.
    fn add(
        &mut self,
        entity: MainEntity,
        owner: MainEntity,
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
            is_sheer: is_sheer(&material.properties),
            can_fade: self.ranges.entity_has_crossfading_visibility_ranges(owner),
        };
        let request = self.pass.request(view.main_entity.id(), owner, kind);
        if request.layers.iter().all(Option::is_none) {
            return Some(());
        }

        let functions = self.functions.read();
        let (template, draw_function) = if kind.interface == Interface::Prepass {
            let mut key = MeshPipelineKey::from_bits_retain(mesh.key_bits.bits());
            // The mesh's bind group depends on lightmaps.
            let has_lightmap = instance.lightmap_slab_index().is_some();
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
        let [pipelines, _] = [request.layers, request.spare].map(|variants| {
            variants.map(|variant| {
                let entry = self.known.0.entry((template.clone(), variant?));
                *entry.or_insert_with_key(|(template, variant)| {
                    let mut descriptor = self.templates.describe(template, material)?;
                    P::finish(*variant, &mut descriptor, &self.assets);
                    Some(self.templates.cache.queue_render_pipeline(descriptor))
                })
            })
        });

        let mut awaited = pipelines;
        awaited[P::AWAITED_LAYERS..].fill(None);
        let before = state.last_pipelines.insert(owner, awaited);
        let mut before = before.into_iter().flatten().flatten();
        if before.any(|id| !is_compiling(&self.templates.cache, id)) {
            state.compiling.insert(owner);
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
            BinnedRenderPhaseType::mesh(instance.should_batch(), &self.support),
        );
        Some(())
    }
}
