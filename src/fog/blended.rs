//! Fogs blended and transmissive materials at their own depth.
//!
//! Standard shading is wrapped in a call to the fog; a game's own shader makes that call.

use bevy::{
    core_pipeline::core_3d::Transparent3d,
    pbr::{DrawMaterial, Transmissive3d},
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::*,
        render_resource::{
            BlendFactor, CachedRenderPipelineId, PipelineCache, RenderPipelineDescriptor,
        },
        sync_world::MainEntity,
        view::ExtractedView,
    },
    shader::ShaderImport,
};

use super::{FogLighting, exempt::Exempt, view::FogBuffers};
use crate::engine::{
    interfaces::{LIGHTS_ITSELF, StandardShaders, ViewFog},
    usage::{AddEffectSystems, has_met},
    variants::{self, Addition, DrawWithoutFog, DrawnIn, add_def, has_def},
};

/// For each standard fragment shader, the same with fog.
#[derive(Resource, Clone)]
struct Wrappers(HashMap<AssetId<Shader>, Handle<Shader>>);

/// Finds the game's shaders that do not call the fog.
#[derive(Resource, Default)]
struct Audit {
    pipelines: HashSet<CachedRenderPipelineId>,
    shaders: HashSet<AssetId<Shader>>,
    /// With a user of each.
    unchecked: Vec<(AssetId<Shader>, MainEntity)>,
}

pub(super) fn finish(app: &mut App) {
    let standard = app.world().resource::<StandardShaders>().0.clone();
    let wrappers = standard.iter().filter_map(|shader| {
        let path = shader.path()?.to_string();
        let source = include_str!("wrapper.wgsl").replace("STANDARD_SHADER", &path);
        let wrapper = Shader::from_wgsl(source, format!("{path} (with fog)"));
        Some((shader.id(), app.world_mut().add_asset(wrapper)))
    });
    let wrappers = Wrappers(wrappers.collect());
    app.sub_app_mut(RenderApp)
        .insert_resource(wrappers.clone())
        .init_gpu_resource::<Audit>()
        .add_effect_systems(
            ExtractSchedule,
            warn_of_unfogged_shaders.run_if(has_met::<FogLighting>),
        )
        .add_effect_systems(
            Render,
            (sort_out::<Transparent3d>, sort_out::<Transmissive3d>)
                .in_set(RenderSystems::PhaseSort)
                .run_if(has_met::<FogLighting>),
        );
    variants::register(app, Addition::Fog, move |pipeline, drawn_in| {
        add_fog(pipeline, drawn_in, &wrappers)
    });
}

fn add_fog(
    pipeline: &mut RenderPipelineDescriptor,
    drawn_in: DrawnIn,
    wrappers: &Wrappers,
) -> bool {
    let dims = has_def(pipeline, "DEFERRED_PREPASS");
    let dims_itself = dims && has_def(pipeline, LIGHTS_ITSELF);
    if dims_itself {
        add_def(pipeline, "FOG_TRANSIT");
    }
    let Some(fragment) = (pipeline.fragment.as_mut()).filter(|_| drawn_in == DrawnIn::Blended)
    else {
        return dims_itself;
    };
    let blend = (fragment.targets.first()).and_then(|target| target.as_ref()?.blend);
    let adds = blend.is_some_and(|blend| blend.color.dst_factor == BlendFactor::One);
    let defs = [
        (ViewFog::DEF, true),
        ("BLEND_ADD", adds),
        ("DIM_LIGHTS", dims && !dims_itself),
    ];
    let defs = defs.into_iter().filter(|(_, is_on)| *is_on);
    fragment
        .shader_defs
        .extend(defs.map(|(name, _)| name.into()));
    if let Some(wrapper) = wrappers.0.get(&fragment.shader.id()) {
        fragment.shader = wrapper.clone();
    }
    true
}

trait Blended: SortedPhaseItem + CachedRenderPipelinePhaseItem {
    fn function(&mut self) -> &mut DrawFunctionId;
}

impl Blended for Transparent3d {
    fn function(&mut self) -> &mut DrawFunctionId {
        &mut self.draw_function
    }
}

impl Blended for Transmissive3d {
    fn function(&mut self) -> &mut DrawFunctionId {
        &mut self.draw_function
    }
}

/// Tells the exempt draws from the fogged ones. Items stay in their phase from frame to frame.
fn sort_out<P: Blended>(
    views: Query<&ExtractedView, With<FogBuffers>>,
    mut phases: ResMut<ViewSortedRenderPhases<P>>,
    mut audit: ResMut<Audit>,
    (functions, cache): (Res<DrawFunctions<P>>, Res<PipelineCache>),
    (exempt, wrappers): (Res<Exempt>, Res<Wrappers>),
) {
    let fogged = functions.read().id::<DrawMaterial>();
    let unfogged = functions.read().id::<DrawWithoutFog>();
    for view in &views {
        let phase = phases.get_mut(&view.retained_view_entity);
        let items = phase.into_iter().flat_map(|phase| phase.items.values_mut());
        for item in items.filter(|item| [fogged, unfogged].contains(&item.draw_function())) {
            let (entity, pipeline) = (item.main_entity(), item.cached_pipeline());
            let is_exempt = exempt.contains(&entity);
            *item.function() = if is_exempt { unfogged } else { fogged };
            // A descriptor can be read only once the cache has taken its pipeline up.
            if !is_exempt
                && cache.get_render_pipeline(pipeline).is_some()
                && audit.pipelines.insert(pipeline)
                && let Some(fragment) = &cache.get_render_pipeline_descriptor(pipeline).fragment
                && !wrappers.0.contains_key(&fragment.shader.id())
                && audit.shaders.insert(fragment.shader.id())
            {
                audit.unchecked.push((fragment.shader.id(), entity));
            }
        }
    }
}

fn warn_of_unfogged_shaders(
    mut audit: ResMut<Audit>,
    shaders: Extract<Res<Assets<Shader>>>,
    names: Extract<Query<NameOrEntity>>,
) {
    for (id, user) in audit.unchecked.drain(..) {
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
