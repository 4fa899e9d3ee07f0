//! Warns of a game's blended materials whose shaders do not call the fog.

use bevy::{
    core_pipeline::core_3d::Transparent3d,
    pbr::Transmissive3d,
    platform::collections::HashSet,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_phase::*,
        render_resource::{CachedRenderPipelineId, PipelineCache},
        sync_world::MainEntity,
        view::ExtractedView,
    },
    shader::ShaderImport,
};

use super::{FogLighting, view::FogBuffers};
use crate::{
    bevy_internals::{redraw::late::Exempt, standard_material::has_def},
    common::{usage::is_in_use, view_fog::ViewFog},
    shading::STANDARD_SHADER,
};

const FOG_MODULE: &str = "bevy_shadecraft::fog::blended";

#[derive(Resource, Default)]
struct Audit {
    pipelines: HashSet<CachedRenderPipelineId>,
    shaders: HashSet<AssetId<Shader>>,
    /// The shaders that are yet to be checked, each with a mesh that uses it.
    unchecked: Vec<(AssetId<Shader>, MainEntity)>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Audit>()
        .add_systems(
            ExtractSchedule,
            warn_of_unfogged_shaders.run_if(is_in_use::<FogLighting>),
        )
        .add_systems(
            Render,
            (
                find_shaders::<Transparent3d>,
                find_shaders::<Transmissive3d>,
            )
                .in_set(RenderSystems::PhaseSort)
                .run_if(is_in_use::<FogLighting>),
        );
}

fn find_shaders<P: SortedPhaseItem + CachedRenderPipelinePhaseItem>(
    views: Query<&ExtractedView, With<FogBuffers>>,
    mut audit: ResMut<Audit>,
    (phases, cache, exempt): (
        Res<ViewSortedRenderPhases<P>>,
        Res<PipelineCache>,
        Res<Exempt>,
    ),
) {
    let phases = views
        .iter()
        .filter_map(|view| phases.get(&view.retained_view_entity));
    for item in phases.flat_map(|phase| phase.items.values()) {
        let (entity, id) = (item.main_entity(), item.cached_pipeline());
        // A descriptor can be read only once the cache has taken its pipeline up.
        if !exempt.contains(&entity)
            && cache.get_render_pipeline(id).is_some()
            && audit.pipelines.insert(id)
            && let pipeline = cache.get_render_pipeline_descriptor(id)
            && has_def(pipeline, ViewFog::DEF)
            && let Some(fragment) = pipeline
                .fragment
                .as_ref()
                .filter(|stage| stage.shader != STANDARD_SHADER)
            && audit.shaders.insert(fragment.shader.id())
        {
            audit.unchecked.push((fragment.shader.id(), entity));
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
        if !imports.contains(&&ShaderImport::Custom(FOG_MODULE.into())) {
            warn!(
                "The blended material of {name} is drawn without FogLighting. In {}, pass its colour through \
                 `bevy_shadecraft::fog::apply_fog`, or give the entity `NoFog`",
                shader.path
            );
        }
    }
}
