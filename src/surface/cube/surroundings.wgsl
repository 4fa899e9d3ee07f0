#define_import_path bevy_shadecraft::surface::cube::surroundings

// `CubeMapped`.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}}
#import bevy_shadecraft::{
    common::brdf::add_radiance,
    optics::{cube_coordinates, cube_level, reflected_ray, reflected_share, refracted_ray},
    surface::bindings::{CubeMix, cube_side, cube_texel, settings_of},
}

#ifdef REFLECTS_SKY
#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering

struct Sky {
    from_world: mat3x3<f32>,
    // The brightness is negative if the camera has no sky.
    brightness: f32,
}

@group(#{VIEW_BINDING_GROUP}) @binding(48) var<uniform> sky: Sky;
@group(#{VIEW_BINDING_GROUP}) @binding(49) var sky_map: texture_cube<f32>;
#endif

// Returns the surroundings' radiance, in candela per square metre.
fn seen_along(ray: vec3<f32>, slot: u32, cube: CubeMix) -> vec3<f32> {
#ifdef REFLECTS_SKY
    let level = cube_level(ray, textureDimensions(sky_map).x, cube.blur);
    return textureSampleLevel(sky_map, filtering, sky.from_world * ray, level).rgb * sky.brightness;
#else
    return cube_texel(slot, cube_coordinates(ray), cube_level(ray, cube_side(slot), cube.blur)) * cube.brightness;
#endif
}

fn add_surroundings(surface: ptr<function, PbrInput>, slot: u32) {
    let cube = settings_of(slot).cube;
    let base = (*surface).material.base_color;
    let to_eye = (*surface).V;
    let normal = (*surface).N;

    let plain = reflected_share(vec3(cube.reflection), cube.fresnel, to_eye, normal);
    let tint = mix(vec3(1.0), base.rgb, (*surface).material.metallic);
    let reflected = seen_along(reflected_ray(to_eye, normal), slot, cube)
        * reflected_share(cube.reflection * tint, cube.fresnel, to_eye, normal);
    let refracted = seen_along(refracted_ray(to_eye, normal, cube.ior), slot, cube)
        * (1.0 - plain) * cube.refraction * base.rgb;

#ifdef REFLECTS_SKY
    if sky.brightness < 0.0 {
        return;
    }
#endif
    var own = base.rgb * (1.0 - plain) * (1.0 - cube.refraction);
    if ((*surface).material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) != 0u {
        own += (reflected + refracted) * view.exposure;
    }
    (*surface).material.base_color = vec4(own, base.a);
    add_radiance(surface, reflected + refracted);
}
