//! Finds the meshes that belong in a depth map.

use bevy::{
    camera::{
        RenderTarget, ShadowLodOrigin,
        primitives::Aabb,
        visibility::{
            NoCpuCulling, NoFrustumCulling, RenderLayers, SetViewVisibility, VisibilityRange,
            VisibilitySystems, VisibleEntityRanges,
        },
    },
    ecs::{
        query::{QueryData, QueryFilter},
        system::SystemParam,
    },
    light::{NotShadowCaster, SimulationLightSystems, get_shadow_lod_origin},
    math::Affine3A,
    prelude::*,
};

/// The part of `PostUpdate` in which to use [`Casters`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CasterSystems;

pub(super) fn order(app: &mut App) {
    app.configure_sets(
        PostUpdate,
        CasterSystems
            .in_set(SimulationLightSystems::CheckLightVisibility)
            .after(VisibilitySystems::CheckVisibility)
            .before(VisibilitySystems::MarkNewlyHiddenEntitiesInvisible),
    );
}

#[derive(QueryData)]
#[query_data(mutable)]
struct Caster {
    entity: Entity,
    inherited: &'static InheritedVisibility,
    seen: &'static mut ViewVisibility,
    has_range: Has<VisibilityRange>,
    layers: Option<&'static RenderLayers>,
    transform: &'static GlobalTransform,
    bounds: Option<&'static Aabb>,
    is_unculled: Has<NoFrustumCulling>,
}

/// The meshes that cast shadows and match `F`.
#[derive(SystemParam)]
pub(crate) struct Casters<'w, 's, F: QueryFilter + 'static = ()> {
    meshes: Query<
        'w,
        's,
        Caster,
        (
            With<Mesh3d>,
            Without<NotShadowCaster>,
            Without<NoCpuCulling>,
            F,
        ),
    >,
    ranges: Option<Res<'w, VisibleEntityRanges>>,
    cameras: Query<'w, 's, (Entity, &'static RenderTarget), (With<Camera>, With<Camera3d>)>,
    origins: Query<'w, 's, Entity, With<ShadowLodOrigin>>,
    lamps: Query<'w, 's, Entity, Or<(With<PointLight>, With<SpotLight>)>>,
}

impl<F: QueryFilter> Casters<'_, '_, F> {
    /// Returns the meshes on `layers` whose bounds pass the test, sorted. They then count as visible.
    pub fn find(
        &mut self,
        layers: &RenderLayers,
        is_wanted: impl Fn(&Aabb, &Affine3A) -> bool,
    ) -> Vec<Entity> {
        // The level of detail that counts is the one that casts the lamps' shadows.
        let origin = get_shadow_lod_origin(
            self.cameras.transmute_lens_filtered(),
            self.origins.transmute_lens_filtered(),
            self.lamps.transmute_lens_filtered(),
        );
        let is_in_range = |entity| {
            (self.ranges.as_ref().zip(origin))
                .is_some_and(|(ranges, origin)| ranges.entity_is_in_range_of_view(entity, origin))
        };
        let mut found = Vec::new();
        for mut mesh in &mut self.meshes {
            let is_drawn = mesh.inherited.get() && (!mesh.has_range || is_in_range(mesh.entity));
            let bounds = mesh.bounds.filter(|_| !mesh.is_unculled);
            if is_drawn
                && layers.intersects(mesh.layers.unwrap_or_default())
                && bounds.is_none_or(|bounds| is_wanted(bounds, &mesh.transform.affine()))
            {
                mesh.seen.set_visible();
                found.push(mesh.entity);
            }
        }
        found.sort_unstable();
        found
    }
}
