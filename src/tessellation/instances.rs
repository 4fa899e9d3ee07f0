//! Tells the planner about the entities that have changed.

use bevy::{
    asset::UntypedAssetId,
    camera::visibility::VisibilityRange,
    ecs::{archetype::Archetype, entity::EntityHashSet, query::QueryData, system::SystemParam},
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    pbr::Lightmap,
    prelude::*,
};

use super::{
    BakeTessellation, DetailDisplacement, Displacement, DisplacementMask, IsTessellated,
    PatchShader, PatchSurface, Tessellated,
    control::Source,
    patches::StageLink,
    placement::Placements,
    plan::MeshInstance,
    planning::{HiddenUntilPlanned, Planned, Planning},
    refusal::Refusal,
    sources::{SourceAssets, Unavailable},
    surface::{Layer, LayerSettings},
};
use crate::common::{inherit::Inherited, relief::ShadedMaterials};

/// Marks a displaced mesh whose material can find its normals in each pixel.
#[derive(Component)]
pub(super) struct HasShadedMaterial;

#[derive(QueryData)]
pub(super) struct Candidate {
    name: NameOrEntity,
    mesh: Option<Ref<'static, Mesh3d>>,
    settings: Option<&'static Inherited<Tessellated>>,
    displacement: Option<&'static Inherited<Displacement>>,
    detail: Option<&'static Inherited<DetailDisplacement>>,
    mask: Option<&'static Inherited<DisplacementMask>>,
    patches: Option<&'static PatchSurface>,
    skin: Option<Ref<'static, SkinnedMesh>>,
    is_morphed: Has<MeshMorphWeights>,
    visibility: Option<Ref<'static, InheritedVisibility>>,
    /// Bevy looks these up by entity, and so would not find them for a tile.
    is_whole: (Has<Lightmap>, Has<VisibilityRange>),
    is_shaded: Has<HasShadedMaterial>,
    is_baked: Has<BakeTessellation>,
    planned: Option<&'static Planned>,
}

type IsMesh = (IsTessellated, Without<PatchShader>);

#[derive(SystemParam)]
pub(super) struct Changes<'w, 's> {
    changed: Query<
        'w,
        's,
        Entity,
        (
            IsMesh,
            Or<(
                Or<(
                    Changed<Mesh3d>,
                    Changed<PatchSurface>,
                    Changed<SkinnedMesh>,
                    Changed<InheritedVisibility>,
                )>,
                Or<(
                    Changed<Inherited<Tessellated>>,
                    Changed<Inherited<Displacement>>,
                    Changed<Inherited<DetailDisplacement>>,
                    Changed<Inherited<DisplacementMask>>,
                )>,
                Or<(
                    Added<HasShadedMaterial>,
                    Added<BakeTessellation>,
                    Added<MeshMorphWeights>,
                    Added<Lightmap>,
                    Added<VisibilityRange>,
                )>,
            )>,
        ),
    >,
    settings: RemovedComponents<'w, 's, Inherited<Tessellated>>,
    displacement: RemovedComponents<'w, 's, Inherited<Displacement>>,
    detail: RemovedComponents<'w, 's, Inherited<DetailDisplacement>>,
    mask: RemovedComponents<'w, 's, Inherited<DisplacementMask>>,
    patches: RemovedComponents<'w, 's, PatchSurface>,
    stages: RemovedComponents<'w, 's, StageLink>,
    material: RemovedComponents<'w, 's, HasShadedMaterial>,
    bake: RemovedComponents<'w, 's, BakeTessellation>,
}

impl Changes<'_, '_> {
    fn read(&mut self) -> EntityHashSet {
        (self
            .changed
            .iter()
            .chain(self.settings.read())
            .chain(self.displacement.read()))
        .chain(
            self.detail
                .read()
                .chain(self.patches.read())
                .chain(self.stages.read()),
        )
        .chain(
            self.material
                .read()
                .chain(self.bake.read())
                .chain(self.mask.read()),
        )
        .collect()
    }
}

pub(super) fn mark_shaded(
    mut commands: Commands,
    materials: Res<ShadedMaterials>,
    meshes: Query<
        (
            Entity,
            &Archetype,
            Has<Inherited<Displacement>>,
            Has<HasShadedMaterial>,
        ),
        Or<(With<Inherited<Displacement>>, With<HasShadedMaterial>)>,
    >,
) {
    for (entity, archetype, is_displaced, is_marked) in &meshes {
        let is_shaded = (materials.iter()).any(|&material| archetype.contains(material));
        match (is_displaced && is_shaded, is_marked) {
            (true, false) => _ = commands.entity(entity).try_insert(HasShadedMaterial),
            (false, true) => _ = commands.entity(entity).try_remove::<HasShadedMaterial>(),
            _ => {}
        }
    }
}

pub(super) fn gather(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut assets: SourceAssets,
    mut changes: Changes,
    candidates: Query<Candidate, IsMesh>,
    staged: Query<(), (With<PatchShader>, With<PatchSurface>)>,
    mut unskinned: RemovedComponents<SkinnedMesh>,
    placements: Placements,
) {
    let mut due = changes.read();
    due.extend(&planning.waiting);
    // Drawing an output with joints on an entity without a skin, or the reverse, is a GPU error.
    for entity in unskinned.read() {
        planning.withdraw(entity, &mut commands);
        due.insert(entity);
    }
    if !assets.sources.changed.is_empty() {
        let users = candidates.iter().filter(|candidate| {
            candidate
                .assets()
                .any(|id| assets.sources.changed.contains(&id))
        });
        due.extend(users.map(|candidate| candidate.name.entity));
    }

    for entity in due.into_iter().filter(|&entity| !staged.contains(entity)) {
        let Ok(candidate) = candidates.get(entity) else {
            planning.forget(entity, &mut commands);
            if let Ok(mut entity) = commands.get_entity(entity) {
                entity.try_remove::<HiddenUntilPlanned>();
            }
            continue;
        };
        planning.waiting.remove(&entity);
        if !candidate.suits_its_result() {
            planning.withdraw(entity, &mut commands);
        }
        if candidate.is_new_ground() && !planning.refused.contains(&entity) {
            commands.entity(entity).try_insert(HiddenUntilPlanned);
        }
        if candidate.is_hidden() {
            planning.hide(entity);
            continue;
        }
        match instance(&candidate, &mut assets, &mut planning) {
            Ok(instance) => {
                if let Some(placement) = placements.get(entity, planning.planner.placement(entity))
                {
                    planning.planner.set_mesh(entity, instance, placement);
                }
            }
            // What it has stays until the new one is there.
            Err(Unavailable::Loading) => _ = planning.waiting.insert(entity),
            Err(unavailable) => {
                planning.withdraw(entity, &mut commands);
                if let Unavailable::Refused(refusal) = &unavailable {
                    planning.warn(entity, &candidate.name, refusal);
                }
                // A mesh that is yet to be added has nothing to draw in any case.
                if !matches!(unavailable, Unavailable::Absent)
                    || candidate
                        .mesh
                        .as_ref()
                        .is_some_and(|mesh| assets.has_mesh(mesh.id()))
                {
                    commands.entity(entity).try_remove::<HiddenUntilPlanned>();
                }
            }
        }
    }
}

impl CandidateItem<'_, '_> {
    /// Its patches or else its mesh, and then its maps.
    fn assets(&self) -> impl Iterator<Item = UntypedAssetId> {
        let shape = (self.patches.map(|patches| patches.0.id().untyped()))
            .or(self.mesh.as_ref().map(|mesh| mesh.id().untyped()));
        let maps = self.layers().into_iter();
        shape
            .into_iter()
            .chain(maps.map(|layer| layer.displacement.map.id().untyped()))
    }

    fn layers(&self) -> Vec<LayerSettings> {
        LayerSettings::of(
            self.displacement.map(|map| &**map),
            self.detail.map(|detail| &**detail),
            self.mask.map(|mask| &**mask),
        )
    }

    fn is_posed(&self) -> bool {
        self.skin.is_some() || self.is_morphed
    }

    fn is_hidden(&self) -> bool {
        !self.is_baked
            && self
                .visibility
                .as_ref()
                .is_some_and(|visibility| !visibility.get())
    }

    /// Whether its flat mesh would be a picture that the game has not shown so far.
    fn is_new_ground(&self) -> bool {
        let is_new = self.mesh.as_ref().is_some_and(Ref::is_changed)
            || self.visibility.as_ref().is_some_and(Ref::is_changed);
        self.displacement.is_some() && (is_new || self.is_hidden())
    }

    /// Ground keeps the result from its last mesh until the next is there. Anything else shows its new mesh at once.
    fn suits_its_result(&self) -> bool {
        let keeps = |planned: &Planned| {
            let has_morphs = planned.tiles[0].mesh.morph_target_count > 0;
            planned.asset == self.assets().next()
                || (self.displacement.is_some() && !self.is_posed() && !has_morphs)
        };
        // The neighbours of a hidden chunk are planned again without it.
        let is_cut_off = |planned: &Planned| self.is_hidden() && planned.is_chunk();
        self.planned
            .is_none_or(|planned| keeps(planned) && !is_cut_off(planned))
            && !self.skin.as_ref().is_some_and(Ref::is_added)
    }
}

fn instance(
    candidate: &CandidateItem,
    assets: &mut SourceAssets,
    planning: &mut Planning,
) -> Result<MeshInstance, Unavailable> {
    let source = match (candidate.patches, &candidate.mesh) {
        (Some(patches), _) => assets.bezier(patches.0.id())?,
        (None, Some(mesh)) => assets.mesh(mesh.id())?,
        (None, None) => return Err(Unavailable::Absent),
    };
    let mut maps = Vec::new();
    for settings in candidate.layers() {
        match layer(&settings, &source, assets) {
            Err(Unavailable::Refused(refusal)) => {
                planning.warn(candidate.name.entity, &candidate.name, &refusal);
                break;
            }
            layer => maps.push(layer?),
        }
    }

    let settings = (candidate.settings).map_or_else(Tessellated::implied, |settings| **settings);
    Ok(MeshInstance {
        source: source.for_curvature(settings.curvature),
        asset: candidate.assets().next(),
        settings,
        is_posed: candidate.is_posed(),
        can_tile: !candidate.is_posed() && candidate.is_whole == (false, false),
        is_shaded: candidate.is_shaded && !maps.is_empty(),
        maps,
    })
}

fn layer(
    settings: &LayerSettings,
    source: &Source,
    assets: &SourceAssets,
) -> Result<Layer, Unavailable> {
    match settings.displacement.triplanar || source.uvs().is_some() {
        true => assets.layer(settings),
        false => Err(Unavailable::Refused(Refusal::NoUvs)),
    }
}
