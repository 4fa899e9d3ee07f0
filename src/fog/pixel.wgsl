#define_import_path bevy_shadecraft::fog::pixel

// Puts the parts together for one pixel.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{
    bindings::{fog, sky, sky_sampler},
    glow::gather_glow,
    medium::transmittance,
    ray::{Ray, SKY_DISTANCE, new_ray},
    sun::{shadowed_fraction, sunlight},
}

// The ray through a position on the target, up to a depth-buffer value.
fn ray_through(pixel: vec2<f32>, depth: f32) -> Ray {
    let ndc = (pixel - view.main_pass_viewport.xy) / view.main_pass_viewport.zw * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
    let near = view.view_from_clip * vec4(ndc, 1.0, 1.0);
    let far = view.view_from_clip * vec4(ndc, depth, 1.0);
    let is_orthographic = view.clip_from_view[3].w == 1.0;
    let eye = select(vec3(0.0), vec3(near.xy, min(near.z, 0.0)), is_orthographic);
    let direction = select(near.xyz / near.w, vec3(0.0, 0.0, -1.0), is_orthographic);
    let point = (view.world_from_view * vec4(far.xyz / max(far.w, 1e-12) - eye, 0.0)).xyz;
    // What is behind an orthographic camera is drawn, but has no fog in front of it.
    let distance = select(length(point) * f32(far.z < 0.0), SKY_DISTANCE, depth <= 0.0);
    return new_ray(
        (view.world_from_view * vec4(eye, 1.0)).xyz,
        normalize((view.world_from_view * vec4(direction, 0.0)).xyz),
        distance,
    );
}

// The glow of lamps, and the fraction of the suns' light that is in shadow.
fn gather(ray: Ray, pixel: vec2<f32>) -> vec4<f32> {
    let glow = gather_glow(ray, pixel, 0.5);
    return vec4(glow.exact + glow.sampled, shadowed_fraction(ray, 0.5));
}

// The light that the fog adds to a pixel, and the fraction of the surface's light that it lets by.
fn fog_along(ray: Ray, gathered: vec4<f32>) -> vec4<f32> {
    let through = transmittance(fog.medium, ray.depth);
    var ambient = fog.color;
    if fog.sky_tint > 0.0 {
        // Only what is wholly hidden takes the sky's detail; anything else would seem transparent.
        let level = sqrt(through) * f32(textureNumLevels(sky) - 1u);
        let sky_color = textureSampleLevel(sky, sky_sampler, fog.sky_from_world * ray.direction, level).rgb;
        ambient = mix(ambient, sky_color * fog.sky_brightness, fog.sky_tint);
    }
    let light = ((ambient + sunlight(ray, gathered.a)) * (1.0 - through) + gathered.rgb) * ray.tint;
    return vec4(min(light, vec3(MAX_LIGHT)), through);
}

// Leaves a 16-bit float target room to add to it.
const MAX_LIGHT: f32 = 16000.0;
