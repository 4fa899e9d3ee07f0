//! A game's own control and evaluation stages, as the main world sees them.

use std::sync::{Arc, Mutex};

use bevy::{
    core_pipeline::prepass::MotionVectorPrepass, math::bounding::BoundingVolume,
    mesh::morph::MeshMorphWeights, platform::collections::HashMap, prelude::*,
    render::renderer::RenderDevice, shader::Source,
};

use super::{PatchSurface, Patches, stand_in, textures::FilterableImages};
use crate::{
    bevy_internals::gpu_mesh::{self, MOTION_WEIGHTS},
    common::checked::{Check, Checked, Repairs},
    tessellation::{
        Pattern,
        plan::{Levels, StagedLevels},
        planning::Planning,
        refusal::Refusal,
    },
};

/// The control and evaluation stages of a [`PatchSurface`], written in WGSL.
///
/// The shader defines two functions, which run on the GPU in every frame:
///
/// ```wgsl
/// #import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point, stage}
///
/// fn control(p: Patch) -> Levels {
///     return Levels(vec4(8.0), vec2(8.0));
/// }
///
/// fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
///     let position = input_point(p, 0u).xyz + vec3(at.x, sin(at.x * 6.0 + stage.time), -at.y);
///     return Vertex(position, vec3(0.0, 1.0, 0.0), at.xy, vec4(1.0));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(PatchSurface)]
pub struct PatchShader {
    /// WGSL with `control` and `evaluate`. It declares no bindings and no entry points.
    pub shader: Handle<Shader>,
    /// How patches are cut.
    pub pattern: Pattern,
    /// How many points `control` can write for each patch with `set_output_point`, up to 32.
    pub output_points: u32,
    /// The shader's `stage.parameters`.
    pub parameters: [Vec4; 8],
    /// The shader's `texture_a` and `texture_b`: filterable 2D images, white where `None`.
    pub textures: [Option<Handle<Image>>; 2],
    /// How far vertices may leave the box round the control points, in the entity's units. Culling
    /// relies on it. `None`, the default, turns culling off.
    pub reach: Option<f32>,
}

impl Check for PatchShader {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number(
            "output_points",
            &mut self.output_points,
            0..=Patches::MAX_POINTS_PER_PATCH as u32,
            0,
        );
        if let Some(reach) = &mut self.reach {
            repairs.number("reach", reach, 0.0..=1e9, 0.0);
        }
    }
}

/// What the render world has to say about an entity's stages.
#[derive(Default)]
pub(in crate::tessellation) enum Feedback {
    #[default]
    Nothing,
    Levels(Vec<Levels>),
    Failed,
}

/// Ties an entity to its state in the render world. It is replaced when the buffers must be.
#[derive(Component)]
pub(in crate::tessellation) struct StageLink {
    pub patches: Patches,
    pub output_points: u32,
    /// The game's shader with our entry points added.
    pub shader: Handle<Shader>,
    pub textures: [Option<AssetId<Image>>; 2],
    pub feedback: Arc<Mutex<Feedback>>,
    center: Vec3,
    last: Option<Arc<StagedLevels>>,
}

/// Marks an entity whose `MeshMorphWeights` are ours. It is cloned with them.
#[derive(Component, Clone)]
pub(in crate::tessellation) struct HasMotionWeights;

impl StageLink {
    /// Two vectors of levels and four of data, and then the output points.
    pub fn output_bytes(&self) -> u64 {
        self.patches.count() as u64 * u64::from(6 + self.output_points) * size_of::<Vec4>() as u64
    }
}

pub(in crate::tessellation) fn link_stages(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut staged: Query<(
        NameOrEntity,
        &PatchSurface,
        &Checked<PatchShader>,
        Option<&mut StageLink>,
    )>,
    unstaged: Query<
        Entity,
        (
            With<HasMotionWeights>,
            Or<(Without<PatchShader>, Without<PatchSurface>)>,
        ),
    >,
    (mut composer, mut images): (Composer, FilterableImages),
    patches: Res<Assets<Patches>>,
    server: Res<AssetServer>,
    device: Res<RenderDevice>,
    motion_cameras: Query<(), With<MotionVectorPrepass>>,
) {
    composer.follow_edits();
    images.follow_edits();
    for entity in &unstaged {
        planning.forget(entity, &mut commands);
        commands
            .entity(entity)
            .try_remove::<(StageLink, HasMotionWeights, MeshMorphWeights)>();
    }
    for (name, surface, settings, link) in &mut staged {
        let entity = name.entity;
        let (Some(patches), Some(shader)) =
            (patches.get(&surface.0), composer.compose(&settings.shader))
        else {
            let is_loading = server.load_state(&surface.0).is_loading()
                || server.load_state(&settings.shader).is_loading();
            planning.withdraw(entity, &mut commands);
            planning.set_waiting(entity, is_loading);
            commands.entity(entity).try_remove::<StageLink>();
            continue;
        };
        let textures =
            (settings.textures.each_ref()).map(|texture| Some(images.get(texture.as_ref()?)));
        let is_current = |link: &Mut<StageLink>| {
            (link.patches.points.len(), link.patches.points_per_patch)
                == (patches.points.len(), patches.points_per_patch)
                && (link.output_points, &link.shader) == (settings.output_points, &shader)
        };
        let Some(mut link) = link.filter(is_current) else {
            let (patches, output_points) = (patches.clone(), settings.output_points);
            let center = stand_in::bounds(&patches).center().into();
            let link = StageLink {
                patches,
                output_points,
                shader,
                textures,
                feedback: default(),
                center,
                last: None,
            };
            let fits = link.output_bytes() <= gpu_mesh::max_allocation(&device);
            planning.withdraw(entity, &mut commands);
            planning.set_waiting(entity, fits);
            if fits {
                commands.entity(entity).try_insert((
                    link,
                    HasMotionWeights,
                    MeshMorphWeights::Value {
                        weights: MOTION_WEIGHTS.into(),
                    },
                ));
            } else {
                planning.warn(entity, &name, &Refusal::TooLarge);
                commands.entity(entity).try_remove::<StageLink>();
            }
            continue;
        };
        (link.patches, link.textures) = (patches.clone(), textures);

        let has_motion = !motion_cameras.is_empty();
        let feedback = std::mem::take(&mut *link.feedback.lock().unwrap());
        let levels = match (feedback, &link.last) {
            (Feedback::Levels(levels), _) => levels,
            (_, Some(last))
                if (last.pattern, last.has_motion) != (settings.pattern, has_motion) =>
            {
                last.levels.clone()
            }
            (Feedback::Failed, _) => {
                planning.set_waiting(entity, false);
                continue;
            }
            (Feedback::Nothing, _) => continue,
        };
        let levels = Arc::new(StagedLevels {
            pattern: settings.pattern,
            levels,
            has_motion,
            center: link.center,
        });
        link.last = Some(levels.clone());
        planning.set_waiting(entity, false);
        planning.planner.set_stages(entity, levels);
    }
}

/// Appends our entry points to a game's shaders. Appending keeps the line numbers in errors right.
#[derive(bevy::ecs::system::SystemParam)]
pub(in crate::tessellation) struct Composer<'w, 's> {
    shaders: ResMut<'w, Assets<Shader>>,
    events: MessageReader<'w, 's, AssetEvent<Shader>>,
    composed: Local<'s, HashMap<AssetId<Shader>, Handle<Shader>>>,
}

impl Composer<'_, '_> {
    fn compose(&mut self, original: &Handle<Shader>) -> Option<Handle<Shader>> {
        if !self.composed.contains_key(&original.id()) {
            let shader = with_entry_points(self.shaders.get(original)?);
            self.composed
                .insert(original.id(), self.shaders.add(shader));
        }
        self.composed.get(&original.id()).cloned()
    }

    fn follow_edits(&mut self) {
        for event in self.events.read() {
            match event {
                AssetEvent::Modified { id } => {
                    if let (Some(handle), Some(original)) =
                        (self.composed.get(id), self.shaders.get(*id))
                    {
                        let shader = with_entry_points(original);
                        self.shaders
                            .insert(handle, shader)
                            .expect("the handle is strong");
                    }
                }
                AssetEvent::Removed { id } => _ = self.composed.remove(id),
                _ => {}
            }
        }
    }
}

fn with_entry_points(original: &Shader) -> Shader {
    let is_binding = |line: &str| {
        line.split("//")
            .next()
            .is_some_and(|code| code.contains("@group"))
    };
    // These two would pass the compiler and then make the GPU refuse the pipeline, which quits the
    // app. As compile errors they reach the game's author like any other.
    let source = match &original.source {
        Source::Wgsl(source) if source.lines().any(is_binding) => {
            "A PatchShader declares no bindings: use `stage`, `texture_a` and `texture_b`"
                .to_owned()
        }
        Source::Wgsl(source) => format!("{source}\n{}", include_str!("entry_points.wgsl")),
        _ => "A PatchShader must be written in WGSL".to_owned(),
    };
    Shader::from_wgsl_with_defs(
        source,
        format!("{} (as patch stages)", original.path),
        original.shader_defs.clone(),
    )
}
