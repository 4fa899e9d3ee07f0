//! The list of lights for faces and vertices.
//!
//! Bevy's own is for the fragment stage only, and drops a lamp that shines only off screen, where it
//! may still light the corner of a triangle that is seen.

use bevy::{
    camera::{
        primitives::{Aabb, Sphere},
        visibility::RenderLayers,
    },
    math::bounding::{Aabb3d, BoundingSphere, BoundingVolume, IntersectsVolume},
    pbr::GlobalClusterableObjectMeta,
    prelude::*,
    render::{
        Extract, Render, RenderApp, render_resource::ShaderType, renderer::RenderDevice,
        sync_world::RenderEntity, view::ExtractedView,
    },
};

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    light::{PointLightTexture, SpotLightTexture},
    render::render_resource::{OwnedBindingResource, ShaderStages, binding_types::uniform_buffer},
};

use super::{
    features::VERTEX_LIGHTS,
    models::{ClassicShading, ShadingRate},
};
use crate::{
    bevy_internals::{
        lit_view::Suns,
        standard_material::{add_def, has_def},
        view_bindings::{ProvideSystems, VERTEX_STAGE_DEF, ViewBindings},
    },
    common::{fullscreen, inherit::Inherited, usage::is_in_use},
};

const VERTEX_SHADER: Handle<Shader> = uuid_handle!("c3a1d7e4-92b6-4f08-b5d3-6e8a1c0f7b29");

/// The most point and spot lights that light faces and vertices. Beyond it, those that look faintest
/// from the camera are left out.
pub const MAX_VERTEX_LIGHTS: usize = 240;

/// The list has room for Bevy's ten suns too. It fits the 16 KiB that any device allows a uniform buffer.
const CAPACITY: usize = MAX_VERTEX_LIGHTS + 10;

/// `ListedLight` in `list.wgsl`.
#[derive(ShaderType, Clone, Copy, Default)]
struct GpuLight {
    position: Vec3,
    inverse_range_squared: f32,
    color: Vec3,
    cone_scale: f32,
    axis: Vec3,
    cone_offset: f32,
    is_sun: u32,
    index: u32,
    on_lightmaps: f32,
}

/// `Lights` in `list.wgsl`.
#[derive(ShaderType)]
struct GpuLights {
    list: [GpuLight; CAPACITY],
    count: u32,
    filtered_count: u32,
}

struct Lamp {
    entity: Entity,
    layers: RenderLayers,
    /// Whether it has a shadow map or a texture.
    is_filtered: bool,
    light: GpuLight,
}

/// The lamps near the visible meshes that are lit for each face or vertex. With none in sight, the last list stays.
#[derive(Resource, Default)]
struct Lamps(Vec<Lamp>);

pub(crate) fn plugin(app: &mut App) {
    load_internal_asset!(app, VERTEX_SHADER, "vertex.wgsl", Shader::from_wgsl);
    app.sub_app_mut(RenderApp)
        .init_resource::<Lamps>()
        .add_systems(ExtractSchedule, extract.run_if(is_in_use::<ClassicShading>))
        .add_systems(
            Render,
            provide
                .run_if(is_in_use::<ClassicShading>)
                .in_set(ProvideSystems),
        );
    let list = uniform_buffer::<GpuLights>(false).visibility(ShaderStages::VERTEX_FRAGMENT);
    VERTEX_LIGHTS.register(app, [list], |pipeline, _| {
        let is_wanted = has_def(pipeline, "PER_VERTEX") || has_def(pipeline, "PER_FACE");
        if is_wanted {
            pipeline.vertex.shader = VERTEX_SHADER;
            add_def(pipeline, "VERTEX_LIGHT");
        }
        if has_def(pipeline, "PER_VERTEX") {
            add_def(pipeline, VERTEX_STAGE_DEF);
        }
        is_wanted
    });
}

fn extract(
    mut extracted: ResMut<Lamps>,
    meshes: Extract<
        Query<(
            &Inherited<ClassicShading>,
            &ViewVisibility,
            &GlobalTransform,
            Option<&Aabb>,
        )>,
    >,
    lamps: Extract<
        Query<(
            RenderEntity,
            AnyOf<(&PointLight, &SpotLight)>,
            (
                &GlobalTransform,
                &InheritedVisibility,
                Option<&RenderLayers>,
            ),
            (Has<PointLightTexture>, Has<SpotLightTexture>),
        )>,
    >,
) {
    let lit = (meshes.iter())
        .filter(|(classic, visibility, ..)| classic.rate != ShadingRate::Pixel && visibility.get())
        .map(|(.., transform, aabb)| {
            let radius = aabb.map_or(1e9, |aabb| transform.radius_vec3a(aabb.half_extents));
            let center = aabb.map_or(Vec3::ZERO, |aabb| aabb.center.into());
            Aabb3d::new(transform.transform_point(center), Vec3::splat(radius))
        })
        .reduce(|all, next| all.merge(&next));
    if let Some(lit) = lit {
        let lamps = lamps
            .iter()
            .filter(|(.., (_, visibility, _), _)| visibility.get());
        let lamps = lamps.filter_map(|(entity, kinds, (transform, _, layers), textures)| {
            let (light, reach, has_shadows) = describe(kinds, transform)?;
            let is_near = lit.intersects(&BoundingSphere::new(reach.center, reach.radius.abs()));
            is_near.then(|| Lamp {
                entity,
                layers: layers.cloned().unwrap_or_default(),
                is_filtered: has_shadows || textures.0 || textures.1,
                light,
            })
        });
        extracted.0 = lamps.collect();
    }
}

fn describe(
    (point, spot): (Option<&PointLight>, Option<&SpotLight>),
    transform: &GlobalTransform,
) -> Option<(GpuLight, Sphere, bool)> {
    let (color, lumens, range, has_shadows, on_lightmaps) = match (point, spot) {
        (_, Some(spot)) => (
            spot.color,
            spot.intensity,
            spot.range,
            spot.shadow_maps_enabled,
            spot.affects_lightmapped_mesh_diffuse,
        ),
        (Some(point), _) => (
            point.color,
            point.intensity,
            point.range,
            point.shadow_maps_enabled,
            point.affects_lightmapped_mesh_diffuse,
        ),
        (None, None) => return None,
    };
    let (cone_scale, cone_offset) = spot.map_or((0.0, 1.0), |spot| {
        let outer = spot.outer_angle.cos();
        let scale = 1.0 / (spot.inner_angle.cos() - outer).max(1e-4);
        (scale, -outer * scale)
    });
    let light = GpuLight {
        position: transform.translation(),
        inverse_range_squared: range.powi(-2),
        // Bevy spreads even a spot's lumens over the whole sphere.
        color: color.to_linear().to_vec3() * lumens / (4.0 * std::f32::consts::PI),
        cone_scale,
        axis: (transform.affine().transform_vector3(Vec3::NEG_Z)).normalize_or_zero(),
        cone_offset,
        on_lightmaps: on_lightmaps.into(),
        ..default()
    };
    let reach = Sphere {
        center: transform.translation_vec3a(),
        radius: range,
    };
    Some((light, reach, has_shadows))
}

fn provide(
    mut bindings: ResMut<ViewBindings>,
    views: Query<(Entity, &ExtractedView, Option<&RenderLayers>), With<Camera3d>>,
    (lamps, suns): (Res<Lamps>, Suns),
    (clustered, device): (Res<GlobalClusterableObjectMeta>, Res<RenderDevice>),
) {
    for (entity, view, layers) in &views {
        let layers = layers.unwrap_or_default();
        let suns = (0..).zip(suns.in_view(layers)).map(|(index, (_, sun))| {
            let light = GpuLight {
                axis: sun.transform.forward().into(),
                color: sun.color.to_vec3() * sun.illuminance,
                is_sun: 1,
                index,
                on_lightmaps: sun.affects_lightmapped_mesh_diffuse.into(),
                ..default()
            };
            (light, true)
        });
        let lamps = brightest(&lamps.0, layers, view.world_from_view.translation());
        let lamps = lamps.into_iter().map(|lamp| {
            let index = clustered.entity_to_index.get(&lamp.entity);
            let light = GpuLight {
                index: index.map_or(0, |&index| index as u32),
                ..lamp.light
            };
            (light, lamp.is_filtered && index.is_some())
        });
        let mut lights: Vec<_> = suns.chain(lamps).collect();
        lights.sort_by_key(|(_, is_filtered)| !is_filtered);
        let uniform = GpuLights {
            count: lights.len() as u32,
            filtered_count: lights.partition_point(|(_, is_filtered)| *is_filtered) as u32,
            list: std::array::from_fn(|at| lights.get(at).map_or_else(default, |light| light.0)),
        };
        let buffer = fullscreen::uniform_buffer(&uniform, &device);
        bindings.provide(
            entity,
            VERTEX_LIGHTS,
            [OwnedBindingResource::Buffer(buffer)],
        );
    }
}

fn brightest<'a>(lamps: &'a [Lamp], layers: &RenderLayers, eye: Vec3) -> Vec<&'a Lamp> {
    let mut lamps: Vec<_> = (lamps.iter())
        .filter(|lamp| lamp.layers.intersects(layers))
        .collect();
    if lamps.len() > MAX_VERTEX_LIGHTS {
        warn_once!(
            "{} lights are near meshes that are lit for each face or vertex, and only the \
             {MAX_VERTEX_LIGHTS} brightest are used. `ShadingRate::Pixel` has no such limit",
            lamps.len()
        );
        let faintness = |Lamp { light, .. }: &Lamp| {
            light.position.distance_squared(eye) / light.color.max_element()
        };
        lamps.sort_by(|a, b| faintness(a).total_cmp(&faintness(b)));
        lamps.truncate(MAX_VERTEX_LIGHTS);
    }
    lamps
}
