#define_import_path bevy_shadecraft::shading::indirect

// The light that comes from no single light: ambient light, lightmaps, light probes and emission.

#import bevy_pbr::{
    ambient::ambient_light,
    clustered_forward as clusters,
    lighting::{LAYER_BASE, LightingInput},
    mesh_view_bindings as scene,
    pbr_types::PbrInput,
}
#import bevy_render::maths::PI
#import bevy_shadecraft::{
    common::brdf::lighting_input,
    common::glass::{glass_color, seen_through},
    shading::shadows::view_depth,
}

#ifdef ENVIRONMENT_MAP
#import bevy_pbr::environment_map::environment_map_light
#endif
#ifdef IRRADIANCE_VOLUME
#import bevy_pbr::irradiance_volume::irradiance_volume_light
#endif

// What the fog does to the indirect light on a surface.
struct Skylight {
    // The lux that it has taken from the suns, and gives back from above.
    added: vec3<f32>,
    // The share of all other indirect light that it leaves.
    share: vec3<f32>,
}

// The lamps and light probes that may reach the surface.
fn cluster_of(surface: PbrInput) -> clusters::ClusterableObjectIndexRanges {
    let cluster = clusters::view_fragment_cluster_index(surface.frag_coord.xy, view_depth(surface), surface.is_orthographic);
    return clusters::unpack_clusterable_object_index_ranges(cluster);
}

// The result is in candela per square metre. As in Bevy, diffuse light comes from the first that there is of a
// lightmap, an irradiance volume and an environment map. `gloss` scales what that map reflects.
fn indirect_light(surface: PbrInput, input: ptr<function, LightingInput>, gloss: f32) -> vec3<f32> {
    let albedo = (*input).diffuse_color;
    let base = (*input).layers[LAYER_BASE];
    let head_on = mix((*input).F0_dielectric, (*input).F0_metallic, (*input).metallic);
    var light = ambient_light(
        surface.world_position, surface.N, surface.V, base.NdotV,
        albedo, head_on, base.perceptual_roughness, surface.diffuse_occlusion,
    );
    var cluster = cluster_of(surface);
#ifdef LIGHTMAP
    light = light * f32(scene::lights.ambient_light_affects_lightmapped_meshes != 0u) + surface.lightmap_light * albedo;
    let has_diffuse = true;
#else ifdef IRRADIANCE_VOLUME
    light += irradiance_volume_light((*input).P, surface.N, &cluster) * albedo * surface.diffuse_occlusion;
    let has_diffuse = true;
#else
    let has_diffuse = false;
#endif
#ifdef ENVIRONMENT_MAP
    let environment = environment_map_light(input, &cluster, has_diffuse);
    light += environment.diffuse * surface.diffuse_occlusion + environment.specular * surface.specular_occlusion * gloss;
#endif
    return light;
}

// Returns the emitted light with the exposure applied, as far as the material asks for that.
fn emitted_light(surface: PbrInput) -> vec3<f32> {
    let emissive = surface.material.emissive;
    return emissive.rgb * surface.material.base_color.a * mix(1.0, scene::view.exposure, emissive.a);
}

// The rest is for models that know no metal and no gloss. This is the part of the base colour that is not glass.
fn opaque_color(surface: PbrInput) -> vec3<f32> {
    return surface.material.base_color.rgb - glass_color(surface);
}

// Returns what a surface of this `albedo` reflects of the indirect light, in candela per square metre.
fn matte_indirect(surface: PbrInput, albedo: vec3<f32>, skylight: Skylight) -> vec3<f32> {
    var matte = surface;
    matte.material.metallic = 0.0;
    matte.material.reflectance = vec3(0.0);
    matte.material.perceptual_roughness = 1.0;
    matte.material.clearcoat = 0.0;
    var input = lighting_input(matte);
    input.diffuse_color = albedo;
    return skylight.added * albedo * surface.diffuse_occlusion / PI + indirect_light(matte, &input, 0.0) * skylight.share;
}

// Returns what the surface emits and what shows through it, with the exposure applied.
fn unlit_light(surface: PbrInput) -> vec3<f32> {
    return emitted_light(surface) + seen_through(surface);
}
