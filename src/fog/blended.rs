//! Fogs blended and transmissive materials at their own depth.
//!
//! In a view with fog, each such draw is given a variant of its pipeline that has the fog's bind
//! group. Standard shading is wrapped in a call to the fog; a game's own shader makes that call.

use bevy::{
    core_pipeline::core_3d::Transparent3d,
    ecs::system::SystemParam,
    pbr::{DrawMaterial, Transmissive3d},
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::*,
        render_resource::{BlendFactor, CachedRenderPipelineId, PipelineCache},
        renderer::RenderDevice,
        sync_world::MainEntity,
        view::ExtractedView,
    },
    shader::ShaderImport,
};

use super::{exempt::Exempt, view};
use crate::engine::{
    interfaces::{StandardShaders, ViewFog},
    usage::AddEffectSystems,
};

/// The first after Bevy's four.
const GROUP: usize = 4;

type DrawFogged = (SetFogBindGroup, DrawMaterial);

struct SetFogBindGroup;

impl<P: PhaseItem> RenderCommand<P> for SetFogBindGroup {
    type Param = ();
    type ViewQuery = &'static ViewFog;
    type ItemQuery = ();

    fn render<'w>(
        _: &P,
        fog: &'w ViewFog,
        _: Option<()>,
        (): (),
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        pass.set_bind_group(GROUP, &fog.bind_group, &[]);
        RenderCommandResult::Success
    }
}

/// For the path of each standard fragment shader, the same with fog.
#[derive(Resource)]
struct Wrappers(HashMap<String, Handle<Shader>>);

#[derive(Resource, Default)]
struct Variants {
    fogged: HashMap<CachedRenderPipelineId, CachedRenderPipelineId>,
    plain: HashMap<CachedRenderPipelineId, CachedRenderPipelineId>,
    /// Shaders of the game's that have yet to be checked for a call to the fog, with a user of each.
    unchecked: Vec<(AssetId<Shader>, MainEntity)>,
    checked: HashSet<AssetId<Shader>>,
}

pub(super) fn finish(app: &mut App) {
    let paths = app
        .world_mut()
        .get_resource_or_init::<StandardShaders>()
        .0
        .clone();
    let wrappers = paths.into_iter().map(|path| {
        let source = include_str!("wrapper.wgsl").replace("STANDARD_SHADER", path);
        (
            path.to_owned(),
            app.world_mut()
                .add_asset(Shader::from_wgsl(source, format!("{path} (with fog)"))),
        )
    });
    let wrappers = Wrappers(wrappers.collect());
    app.sub_app_mut(RenderApp)
        .insert_resource(wrappers)
        .init_gpu_resource::<Variants>()
        .add_render_command::<Transparent3d, DrawFogged>()
        .add_render_command::<Transmissive3d, DrawFogged>()
        .add_effect_systems(ExtractSchedule, warn_of_unfogged_shaders)
        .add_effect_systems(
            Render,
            (
                swap_pipelines::<Transparent3d>,
                swap_pipelines::<Transmissive3d>,
            )
                .in_set(RenderSystems::PhaseSort),
        );
}

trait Blended: SortedPhaseItem {
    fn parts(&mut self) -> (&mut CachedRenderPipelineId, &mut DrawFunctionId);
}

impl Blended for Transparent3d {
    fn parts(&mut self) -> (&mut CachedRenderPipelineId, &mut DrawFunctionId) {
        (&mut self.pipeline, &mut self.draw_function)
    }
}

impl Blended for Transmissive3d {
    fn parts(&mut self) -> (&mut CachedRenderPipelineId, &mut DrawFunctionId) {
        (&mut self.pipeline, &mut self.draw_function)
    }
}

#[derive(SystemParam)]
struct VariantCache<'w> {
    variants: ResMut<'w, Variants>,
    wrappers: Res<'w, Wrappers>,
    cache: Res<'w, PipelineCache>,
    device: Res<'w, RenderDevice>,
}

/// Items stay in their phase from frame to frame, so this also undoes the swap.
fn swap_pipelines<P: Blended>(
    views: Query<(&ExtractedView, Has<view::FogBuffers>)>,
    mut phases: ResMut<ViewSortedRenderPhases<P>>,
    functions: Res<DrawFunctions<P>>,
    exempt: Res<Exempt>,
    mut cache: VariantCache,
) {
    let (draw_plain, draw_fogged) = (
        functions.read().id::<DrawMaterial>(),
        functions.read().id::<DrawFogged>(),
    );
    for (view, has_fog) in &views {
        let Some(phase) = phases
            .get_mut(&view.retained_view_entity)
            .filter(|_| has_fog || !cache.variants.plain.is_empty())
        else {
            continue;
        };
        for item in phase.items.values_mut() {
            let entity = item.main_entity();
            let (pipeline, function) = item.parts();
            if *function == draw_fogged {
                (*pipeline, *function) = (cache.variants.plain[pipeline], draw_plain);
            }
            if has_fog
                && *function == draw_plain
                && !exempt.contains(&entity)
                && let Some(fogged) = cache.fogged(*pipeline, entity)
            {
                (*pipeline, *function) = (fogged, draw_fogged);
            }
        }
    }
}

impl VariantCache<'_> {
    /// `None` until the variant has compiled.
    fn fogged(
        &mut self,
        plain: CachedRenderPipelineId,
        user: MainEntity,
    ) -> Option<CachedRenderPipelineId> {
        if let Some(&fogged) = self.variants.fogged.get(&plain) {
            return self.cache.get_render_pipeline(fogged).map(|_| fogged);
        }
        if self.device.limits().max_bind_groups <= GROUP as u32 {
            warn_once!(
                "Blended materials get no FogLighting, as this device has only {GROUP} bind groups"
            );
            return None;
        }
        // A descriptor can be read only once the cache has taken its pipeline up.
        self.cache.get_render_pipeline(plain)?;
        let mut descriptor = self.cache.get_render_pipeline_descriptor(plain).clone();
        let fragment = descriptor
            .fragment
            .as_mut()
            .filter(|_| descriptor.layout.len() == GROUP)?;
        fragment.shader_defs.extend(ViewFog::defs(GROUP as u32));
        let blend = fragment
            .targets
            .first()
            .and_then(|target| target.as_ref()?.blend);
        fragment.shader_defs.extend(
            blend
                .filter(|blend| blend.color.dst_factor == BlendFactor::One)
                .map(|_| "BLEND_ADD".into()),
        );
        match fragment
            .shader
            .path()
            .and_then(|path| self.wrappers.0.get(&path.to_string()))
        {
            Some(wrapper) => fragment.shader = wrapper.clone(),
            None => self.variants.unchecked.push((fragment.shader.id(), user)),
        }
        descriptor.layout.push(view::layout());

        let fogged = self.cache.queue_render_pipeline(descriptor);
        self.variants.fogged.insert(plain, fogged);
        self.variants.plain.insert(fogged, plain);
        None
    }
}

fn warn_of_unfogged_shaders(
    variants: ResMut<Variants>,
    shaders: Extract<Res<Assets<Shader>>>,
    names: Extract<Query<NameOrEntity>>,
) {
    let Variants {
        unchecked, checked, ..
    } = variants.into_inner();
    for (id, user) in unchecked.drain(..).filter(|(id, _)| checked.insert(*id)) {
        let (Some(shader), Ok(name)) = (shaders.get(id), names.get(user.id())) else {
            continue;
        };
        let mut imports: Vec<&ShaderImport> = shader.imports.iter().collect();
        let mut next = 0;
        while let Some(&import) = imports.get(next) {
            let further = shaders
                .iter()
                .filter(|(_, other)| other.import_path == *import)
                .flat_map(|(_, other)| &other.imports);
            imports.extend(
                further
                    .filter(|import| !imports.contains(import))
                    .collect::<Vec<_>>(),
            );
            next += 1;
        }
        if !imports.contains(&&ShaderImport::Custom("bevy_shadecraft::fog".into())) {
            warn!(
                "The blended material of {name} is drawn without FogLighting. In {}, pass its colour through \
                 `bevy_shadecraft::fog::apply_fog`, or give the entity `NoFog`",
                shader.path
            );
        }
    }
}
