#define_import_path bevy_shadecraft::fog::dimming

// What the fog does to light on its way to a surface.

#import bevy_pbr::{mesh_view_bindings::lights, mesh_view_types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT}
#import bevy_shadecraft::common::light::Light
#import bevy_shadecraft::fog::{bindings::fog, heights::{air_around, up_at}, medium}

#ifdef FOG_REGIONS
#import bevy_shadecraft::fog::{
    regions::coverage,
    shade::{is_on_shade_map, is_shaded, on_shade_map, shade_depth},
    tiles::{advance, walk_tile},
}
#endif

// The fog at a lit point.
struct LocalFog {
    position: vec3<f32>,
    air: medium::Air,
    // What regions add to the density there.
    change: f32,
    // The share of the brightest sun that they let through.
    sunlit: f32,
}

fn local_fog(position: vec3<f32>) -> LocalFog {
    var local = LocalFog(position, air_around(position), 0.0, 1.0);
#ifdef FOG_REGIONS
    let at = on_shade_map(position);
    if fog.dims_lights != 0u && is_on_shade_map(at) {
        local.sunlit = exp(-shade_depth(position));
        var effect = vec2(0.0, 1.0);
        var walk = walk_tile(fog.shade.tiles, at.xy);
        while advance(&walk) {
            effect = with_region(effect, walk.index, position);
        }
        local.change = density_change(effect, local.air);
    }
#endif
    return local;
}

// Finds the local fog from the uniform alone, as Metal leaves a vertex stage no slots for more. The sun is not shaded.
fn fog_at_vertex(position: vec3<f32>) -> LocalFog {
    var local = LocalFog(position, air_around(position), 0.0, 1.0);
#ifdef FOG_REGIONS
    var effect = vec2(0.0, 1.0);
    let count = fog.region_count * fog.dims_lights;
    for (var index = 0u; index < count; index++) {
        effect = with_region(effect, index, position);
    }
    local.change = density_change(effect, local.air);
#endif
    return local;
}

#ifdef FOG_REGIONS
// `effect` is the density that regions add, and the share of the camera's own fog that they leave.
fn with_region(effect: vec2<f32>, index: u32, position: vec3<f32>) -> vec2<f32> {
    let region = &fog.regions[index];
    let covered = coverage(index, position);
    // Materials have no room for the textures, which are taken to be half full.
    let density = (*region).density * select(1.0, 0.5, (*region).texture != 0u);
    return vec2(effect.x + covered * density, effect.y * (1.0 - covered * (*region).carve));
}

fn density_change(effect: vec2<f32>, air: medium::Air) -> f32 {
    return effect.x - air.density * (1.0 - effect.y);
}
#endif

// Returns what is left of each colour after an optical depth.
fn left_after(depths: vec3<f32>) -> vec3<f32> {
    var left = vec3(exp(-depths.r));
    if fog.medium.is_colored != 0u {
        left = exp(-depths);
    }
    return select(left, vec3(1.0), fog.dims_lights == 0u);
}

// The share of the light that arrives from a lamp at this position.
fn lamp_transmittance(local: LocalFog, lamp: vec3<f32>) -> vec3<f32> {
    let density = medium::mean_density(fog.medium, local.air, air_around(lamp));
    return left_after(distance(local.position, lamp) * medium::color_depths(fog.medium, density, local.change));
}

fn through_own_fog(local: LocalFog, to_sun: vec3<f32>) -> vec3<f32> {
    return left_after(medium::extinction(fog.medium) * (local.air.column / medium::sun_steepness(to_sun, up_at(local.position))));
}

// The share that is left of the light from above, whether it has been scattered or not.
fn unabsorbed(local: LocalFog) -> vec3<f32> {
    return left_after(fog.medium.absorbed * local.air.column);
}

fn through_regions(local: LocalFog, to_sun: vec3<f32>) -> f32 {
#ifdef FOG_REGIONS
    return select(1.0, local.sunlit, is_shaded(to_sun));
#else
    return 1.0;
#endif
}

fn sun_transmittance(local: LocalFog, to_sun: vec3<f32>) -> vec3<f32> {
    return through_own_fog(local, to_sun) * through_regions(local, to_sun);
}

// What the camera's own fog scatters out of a sun comes back from the upper half of the sky, so that level ground
// loses only what is absorbed. This is how many lux that gives a surface.
//
// A material cannot tell whether it is under a roof. So that light must not enter the sun's shadows, and fades toward them.
fn scattered_sunlight(local: LocalFog, sun: Light, normal: vec3<f32>) -> vec3<f32> {
    let up = up_at(local.position);
    let scattered = max(unabsorbed(local) - through_own_fog(local, sun.direction), vec3(0.0));
    let has_shadows = (lights.directional_lights[sun.index].flags & DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    let fade = select(1.0, saturate(dot(normal, sun.direction) / medium::sun_steepness(sun.direction, up)), has_shadows);
    let share = max(dot(sun.direction, up), 0.0) * (0.5 + 0.5 * dot(normal, up)) * fade;
    return sun.illuminance * fog.albedo * scattered * (share * f32(sun.is_diffuse));
}
