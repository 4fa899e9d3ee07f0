//! Passes the colour of any blended draw through a function of ours, also in another crate's pipeline.
//!
//! The draw gets a copy of its pipeline, with a copy of its shader in which the function is called.

mod source;

use bevy::{
    asset::uuid::Uuid,
    core_pipeline::core_3d::Transparent3d,
    pbr::Transmissive3d,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::*,
        render_resource::{CachedRenderPipelineId, PipelineCache, RenderPipelineDescriptor},
        renderer::RenderDevice,
        view::ExtractedView,
    },
    shader::{ShaderImport, Source},
};

use super::{
    mesh_parts::MeshParts,
    redraw::late::Exempt,
    view_bindings::{Feature, Features, SetViewBindings},
};
use crate::common::{
    pipeline_wait::{is_compiling, wait_for},
    usage::is_in_use,
};

/// What an effect does to blended draws.
#[derive(Resource, Clone, Copy)]
pub(crate) struct Finish {
    /// The import path of a function that takes a colour and `@builtin(position)`, and returns a colour.
    pub function: &'static str,
    /// What that function binds. A material's pipeline has it already.
    pub features: &'static [Feature],
    /// Adds the definitions that the function needs to another crate's pipeline.
    pub prepare: fn(&mut RenderPipelineDescriptor),
    /// A shader that has one of these words calls the function already, and needs only its bindings.
    pub calls: &'static [&'static str],
}

#[derive(Resource, Default)]
struct Copies {
    /// The shaders that have a fragment stage, each with the handle that its copy has or would have.
    shaders: HashMap<AssetId<Shader>, (Shader, Handle<Shader>)>,
    /// For each copy that has been made, whether it differs from its shader.
    are_edited: HashMap<AssetId<Shader>, bool>,
    /// A pipeline that can have no copy stands for itself.
    pipelines: HashMap<CachedRenderPipelineId, CachedRenderPipelineId>,
    originals: HashMap<CachedRenderPipelineId, CachedRenderPipelineId>,
}

/// From the first `C` on, it alters the draws of the views that have a `V`.
pub(crate) fn add_finish<C: Component, V: Component>(app: &mut App, finish: Finish) {
    let swaps = (
        wrap_functions::<Transparent3d>,
        wrap_functions::<Transmissive3d>,
        swap::<V, Transparent3d>(|item| &mut item.pipeline),
        swap::<V, Transmissive3d>(|item| &mut item.pipeline),
    );
    app.sub_app_mut(RenderApp)
        .insert_resource(finish)
        .init_gpu_resource::<Copies>()
        .add_systems(ExtractSchedule, extract_shaders.run_if(is_in_use::<C>))
        .add_systems(
            Render,
            (swaps.chain_ignore_deferred().run_if(is_in_use::<C>)).in_set(RenderSystems::PhaseSort),
        );
}

fn extract_shaders(
    (mut copies, mut cache, finish): (ResMut<Copies>, ResMut<PipelineCache>, Res<Finish>),
    mut events: Extract<MessageReader<AssetEvent<Shader>>>,
    shaders: Extract<Res<Assets<Shader>>>,
) {
    let mut changed = Vec::from_iter(shaders.ids().filter(|_| copies.shaders.is_empty()));
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => changed.push(id),
            AssetEvent::Removed { id } => {
                let gone = copies.shaders.remove(&id);
                gone.inspect(|(_, copy)| cache.remove_shader(copy.id()));
            }
            _ => {}
        }
    }
    for id in changed {
        let Some(shader) = shaders.get(id) else {
            continue;
        };
        match (&shader.source, copies.shaders.get_mut(&id)) {
            (Source::Wgsl(_), Some((known, copy))) => {
                *known = shader.clone();
                set_copy(shader, copy, &finish, &mut cache);
            }
            (Source::Wgsl(text), None) if text.contains("@fragment") => {
                let copy = Handle::from(Uuid::new_v4());
                copies.shaders.insert(id, (shader.clone(), copy));
            }
            _ => {}
        }
    }
}

/// Returns false if the copy is the same as the shader.
fn set_copy(
    shader: &Shader,
    copy: &Handle<Shader>,
    finish: &Finish,
    cache: &mut PipelineCache,
) -> bool {
    let own = shader.source.as_str();
    // Gizmos are for reading, and a depth of the shader's own is not that of its position.
    let is_left_alone = shader.path.contains("bevy_gizmos") || own.contains("frag_depth");
    let text = source::finished_by(own, finish.function).filter(|_| !is_left_alone);
    let is_edited = text.is_some();
    let text = text.unwrap_or_else(|| own.into());
    let edited = Shader {
        // The original may be a module, and must stay the one that others import.
        import_path: ShaderImport::AssetPath(copy.id().to_string()),
        ..Shader::from_wgsl_with_defs(text, &shader.path, shader.shader_defs.clone())
    };
    cache.set_shader(copy.id(), edited);
    is_edited
}

fn swap<V: Component, P: SortedPhaseItem + CachedRenderPipelinePhaseItem>(
    pipeline_of: fn(&mut P) -> &mut CachedRenderPipelineId,
) -> impl Fn(
    Query<(&ExtractedView, Option<Ref<V>>)>,
    ResMut<ViewSortedRenderPhases<P>>,
    Copier,
    (Res<Exempt>, Res<MeshParts>),
) {
    move |views, mut phases, mut copier, (exempt, parts)| {
        for (view, marker) in &views {
            let phase = phases.get_mut(&view.retained_view_entity);
            for item in phase.into_iter().flat_map(|phase| phase.items.values_mut()) {
                // An item may stay in its phase from frame to frame.
                let own = item.cached_pipeline();
                let own = copier.copies.originals.get(&own).copied().unwrap_or(own);
                let is_exempt = exempt.contains(&parts.owner(item.main_entity()));
                *pipeline_of(item) = match &marker {
                    Some(marker) if !is_exempt => copier.pipeline_for(own, marker.is_added()),
                    _ => own,
                };
            }
        }
    }
}

#[derive(bevy::ecs::system::SystemParam)]
struct Copier<'w> {
    copies: ResMut<'w, Copies>,
    cache: ResMut<'w, PipelineCache>,
    finish: Res<'w, Finish>,
    features: Res<'w, Features>,
    device: Res<'w, RenderDevice>,
}

impl Copier<'_> {
    /// Waits for a new copy if the draw was on screen already, as it is when its view `is_new` to the effect.
    fn pipeline_for(
        &mut self,
        own: CachedRenderPipelineId,
        is_new: bool,
    ) -> CachedRenderPipelineId {
        if !self.copies.pipelines.contains_key(&own) {
            let Some(copy) = self.queue_copy(own) else {
                return own;
            };
            self.copies.pipelines.insert(own, copy);
            if copy != own {
                self.copies.originals.insert(copy, own);
                if is_new || self.cache.get_render_pipeline(own).is_some() {
                    wait_for(&mut self.cache, [copy]);
                }
            }
        }
        let copy = self.copies.pipelines[&own];
        let works =
            |id| self.cache.get_render_pipeline(id).is_some() || is_compiling(&self.cache, id);
        if works(copy) { copy } else { own }
    }

    /// Returns `own` if it can have no copy, and `None` while its shader loads.
    fn queue_copy(&mut self, own: CachedRenderPipelineId) -> Option<CachedRenderPipelineId> {
        // A descriptor can be read only once the cache has taken its pipeline up.
        let is_listed = |cache: &PipelineCache| own.id() < cache.pipelines().count();
        if !is_listed(&self.cache) {
            self.cache.process_queue();
        }
        let cache = is_listed(&self.cache).then_some(&mut *self.cache)?;
        let mut pipeline = cache.get_render_pipeline_descriptor(own).clone();
        let stage = pipeline.fragment.as_mut()?;
        let copies = &mut *self.copies;
        let (shader, copy) = copies.shaders.get(&stage.shader.id())?;
        let is_calling =
            (self.finish.calls.iter()).any(|call| shader.source.as_str().contains(call));
        if !is_calling {
            // Setting a shader again would compile all its pipelines again.
            let is_edited = copies.are_edited.entry(copy.id());
            if !*is_edited.or_insert_with(|| set_copy(shader, copy, &self.finish, cache)) {
                return Some(own);
            }
            stage.shader = copy.clone();
        }
        match (self.features).append(self.finish.features, &mut pipeline, &self.device.limits()) {
            Ok(true) => (self.finish.prepare)(&mut pipeline),
            Ok(false) if is_calling => return Some(own),
            Ok(false) => {}
            Err(shortage) => {
                warn!(
                    "{} is drawn without its camera's effects, as this device has too few {shortage}",
                    shader.path
                );
                return Some(own);
            }
        }
        let copy = cache.queue_render_pipeline(pipeline);
        cache.process_queue();
        Some(copy)
    }
}

/// Another crate's draw function does not know of the bind group that a copy has gained.
struct BindFirst<P: CachedRenderPipelinePhaseItem> {
    bind: RenderCommandState<P, SetViewBindings<false>>,
    function: Box<dyn Draw<P>>,
}

impl<P: CachedRenderPipelinePhaseItem> Draw<P> for BindFirst<P> {
    fn prepare(&mut self, world: &World) {
        self.bind.prepare(world);
        self.function.prepare(world);
    }

    fn draw<'w>(
        &mut self,
        world: &'w World,
        pass: &mut TrackedRenderPass<'w>,
        view: Entity,
        item: &P,
    ) -> Result<(), DrawError> {
        if (world.resource::<Copies>().originals).contains_key(&item.cached_pipeline()) {
            self.bind.draw(world, pass, view, item)?;
        }
        self.function.draw(world, pass, view, item)
    }
}

fn wrap_functions<P: CachedRenderPipelinePhaseItem>(
    mut commands: Commands,
    functions: Res<DrawFunctions<P>>,
    mut wrapped_count: Local<usize>,
) {
    let count = functions.read().draw_functions.len();
    let first = std::mem::replace(&mut *wrapped_count, count);
    if first < count {
        commands.queue(move |world: &mut World| {
            let binds = Vec::from_iter((first..count).map(|_| RenderCommandState::new(world)));
            let mut functions = world.resource::<DrawFunctions<P>>().write();
            let bare = functions.draw_functions.split_off(first);
            for (bind, function) in binds.into_iter().zip(bare) {
                (functions.draw_functions).push(Box::new(BindFirst { bind, function }));
            }
        });
    }
}
