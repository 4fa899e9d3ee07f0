//! Merges the surface components that reach a mesh into the settings of its mirror.

use bevy::{
    asset::AssetEventSystems,
    ecs::{entity::EntityHashSet, query::QueryData},
    prelude::*,
    reflect::{GetTypeRegistration, Typed},
};

use super::{
    BackFace, Bump, BumpMapping, ClassicShading, CubeMapped, DerivedTangents, FlatShaded,
    LinePattern, SpecularSmoothing, SurfaceLines, TextureEdges,
    derived::{DerivedCache, DerivedImages},
    material::{Features, SurfaceExtension, SurfaceUniform},
};
use crate::engine::{
    self, EngineSystems,
    checked::Check,
    inherit::{self, Inherited, OptOut},
    usage::{AddEffectSystems, has_met},
};

/// On a mesh that any surface component reaches.
#[derive(Component, Deref)]
pub(super) struct Merged(SurfaceExtension);

/// The meshes to merge again.
#[derive(Resource, Default)]
struct Outdated(EntityHashSet);

/// The largest of any camera; a material does not know which one draws it.
#[derive(Resource, Default, PartialEq)]
struct ScaleFactor(Option<f32>);

#[derive(QueryData)]
struct Reaching {
    flat: Option<&'static Inherited<FlatShaded>>,
    bump: Option<&'static Inherited<Bump>>,
    derived_tangents: Has<Inherited<DerivedTangents>>,
    smoothing: Option<&'static Inherited<SpecularSmoothing>>,
    lines: Option<&'static Inherited<SurfaceLines>>,
    back: Option<&'static Inherited<BackFace>>,
    edges: Option<&'static Inherited<TextureEdges>>,
    classic: Option<&'static Inherited<ClassicShading>>,
    cube: Option<&'static Inherited<CubeMapped>>,
}

/// Adds one of the components in [`Reaching`].
pub(super) fn feature<C: Check + Default + GetTypeRegistration + Typed>(app: &mut App) {
    app.register_type::<C>().register_type::<OptOut<C>>();
    if !engine::has_renderer(app) {
        return;
    }
    let notice = |mut outdated: ResMut<Outdated>,
                  changed: Query<Entity, Changed<Inherited<C>>>,
                  mut removed: RemovedComponents<Inherited<C>>| {
        outdated.0.extend(changed.iter().chain(removed.read()));
    };
    app.add_plugins(inherit::plugin::<C>).add_effect_systems(
        PostUpdate,
        notice
            .run_if(has_met::<C>)
            .after(EngineSystems::Inherit)
            .before(merge),
    );
}

pub(super) fn plugin(app: &mut App) {
    // An image that is derived before asset events are sent reaches the GPU with its mirror.
    let systems = (notice_images, notice_scale_factor, merge)
        .chain()
        .before(AssetEventSystems);
    app.init_resource::<Outdated>()
        .init_resource::<DerivedCache>()
        .init_resource::<ScaleFactor>()
        .add_effect_systems(PostUpdate, systems);
}

fn notice_images(
    mut outdated: ResMut<Outdated>,
    mut derived: DerivedImages,
    mut events: MessageReader<AssetEvent<Image>>,
    users: Query<(Entity, AnyOf<(&Inherited<Bump>, &Inherited<CubeMapped>)>)>,
) {
    derived.drop_unused();
    for event in events.read() {
        let (AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id }) =
            *event
        else {
            continue;
        };
        if !event.is_added(id) {
            derived.forget(id);
        }
        for (entity, (bump, cube)) in &users {
            let maps = [
                bump.map(|bump| &bump.map),
                cube.and_then(|cube| cube.map.as_ref()),
            ];
            if maps.into_iter().flatten().any(|map| map.id() == id) {
                outdated.0.insert(entity);
            }
        }
    }
}

fn notice_scale_factor(
    mut outdated: ResMut<Outdated>,
    mut known: ResMut<ScaleFactor>,
    cameras: Query<&Camera, With<Camera3d>>,
    lined: Query<Entity, With<Inherited<SurfaceLines>>>,
) {
    if known.set_if_neq(ScaleFactor(
        cameras
            .iter()
            .filter_map(Camera::target_scaling_factor)
            .reduce(f32::max),
    )) {
        outdated.0.extend(lined);
    }
}

fn merge(
    mut commands: Commands,
    mut outdated: ResMut<Outdated>,
    mut derived: DerivedImages,
    scale_factor: Res<ScaleFactor>,
    meshes: Query<(
        NameOrEntity,
        Reaching,
        Has<Merged>,
        Has<MeshMaterial3d<StandardMaterial>>,
    )>,
) {
    for (name, reaching, was_merged, is_standard) in meshes.iter_many(outdated.0.drain()) {
        let slopes = (reaching.bump).and_then(|bump| derived.slopes(&bump.map, &name));
        let cube_map = (reaching.cube).and_then(|cube| derived.cube(cube.map.as_ref()?, &name));
        let extension = reaching.extension(slopes, cube_map, scale_factor.0.unwrap_or(1.0));
        if extension.features == Features::default() {
            commands.entity(name.entity).try_remove::<Merged>();
            continue;
        }
        if !is_standard && !was_merged {
            warn!(
                "A surface component such as FlatShaded reaches {name}, which has no StandardMaterial. Import \
                 `bevy_shadecraft::derivatives` in its own shader, or give it an `OptOut`"
            );
        }
        commands.entity(name.entity).try_insert(Merged(extension));
    }
}

impl ReachingItem<'_, '_> {
    fn extension(
        &self,
        slopes: Option<Handle<Image>>,
        cube_map: Option<Handle<Image>>,
        scale_factor: f32,
    ) -> SurfaceExtension {
        let bump = self.bump.filter(|_| slopes.is_some());
        let features = Features {
            flat: self.flat.is_some(),
            bump: bump.is_some(),
            triplanar: bump
                .is_some_and(|bump| matches!(bump.mapping, BumpMapping::Triplanar { .. })),
            derived_tangents: self.derived_tangents,
            specular_smoothing: self.smoothing.is_some(),
            lines: self.lines.is_some(),
            back_face: self.back.is_some(),
            texture_edges: self.edges.is_some(),
            classic: self.classic.map(|classic| classic.rate),
            two_sided: false,
            reflects_map: cube_map.is_some(),
            reflects_sky: self.cube.is_some_and(|cube| cube.map.is_none()),
        };
        let mut uniform = SurfaceUniform {
            smoothness: self.flat.map_or(0.0, |flat| flat.smoothness),
            specular_smoothing: self.smoothing.map_or(0.0, |smoothing| smoothing.strength),
            back_color: self
                .back
                .and_then(|back| back.color)
                .unwrap_or(Color::NONE)
                .to_linear()
                .to_vec4(),
            edges: self.edges.map_or_else(default, |edges| (&edges.0).into()),
            classic: self
                .classic
                .map_or_else(default, |classic| (&**classic).into()),
            cube: self.cube.map_or_else(default, |cube| (&**cube).into()),
            ..default()
        };
        if let Some(bump) = bump {
            uniform.bump_height = bump.height;
            (uniform.bump_from_uv, uniform.bump_tile_size) = match bump.mapping {
                BumpMapping::Uv(transform) => (transform.into(), 1.0),
                BumpMapping::Triplanar { tile_size } => (Mat3::IDENTITY, tile_size),
            };
        }
        if let Some(lines) = self.lines {
            (uniform.line_color, uniform.line_width) = (
                lines.color.to_linear().to_vec4(),
                lines.width * scale_factor,
            );
            uniform.line_frequencies = match lines.pattern {
                LinePattern::Grid { spacing } => Vec3::ONE / spacing,
                LinePattern::Contours { spacing } => Vec3::Y / spacing,
                LinePattern::Rim => Vec3::ZERO,
            };
        }
        SurfaceExtension {
            features,
            uniform,
            slopes,
            cube_map,
        }
    }
}
