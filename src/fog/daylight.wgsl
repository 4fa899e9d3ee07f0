#define_import_path bevy_shadecraft::fog::daylight

// Suns and the sky in the fog: a closed form for their light, and a march for what blocks it.

#import bevy_pbr::mesh_view_bindings::{lights, view}
#import bevy_shadecraft::fog::{
    ambient::ambient_color,
    bindings::fog,
    inputs::surroundings,
    medium::{PI, mean_sun_transmittance, phase},
    ray::Ray,
    sampling::Sampling,
    shafts::{Unblocked, is_ever_blocked, march},
}

// What it makes opaque fog along a ray look like.
struct Daylight {
    direct: vec3<f32>,
    // What the direct light would be if the fog scattered evenly.
    evenly: vec3<f32>,
    indirect: vec3<f32>,
    // The share of the fog that is out of doors.
    openness: f32,
}

fn sun_color(index: u32) -> vec3<f32> {
    let lux = select(lights.directional_lights[index].color.rgb, surroundings.suns[index].rgb, fog.has_atmosphere != 0u);
    return lux * fog.albedo * (fog.sun_glows[index / 4u][index % 4u] * view.exposure);
}

fn daylight(ray: Ray, sampling: Sampling) -> Daylight {
    var light = Daylight(vec3(0.0), vec3(0.0), vec3(0.0), 1.0);
    let count = lights.n_directional_lights;
    for (var index = 0u; index < count; index++) {
        var unblocked = Unblocked(1.0, 1.0, 1.0);
        if is_ever_blocked(index) {
            unblocked = march(ray, index, sampling);
        }
        let to_sun = lights.directional_lights[index].direction_to_light;
        let color = sun_color(index) * unblocked.texture;
        let arriving = mean_sun_transmittance(fog.medium, ray.near, ray.far, ray.depth, to_sun);
        let direct = color * (arriving * unblocked.sun);
        light.direct += direct * phase(fog.medium, dot(to_sun, ray.direction));
        light.evenly += direct / (4.0 * PI);
        // What the fog above has taken from the sun comes down evenly from the upper half of the sky.
        light.indirect += color * ((1.0 - arriving) * max(to_sun.y, 0.0) / (2.0 * PI));
        light.openness = min(light.openness, unblocked.sky);
    }
    light.indirect = light.indirect * light.openness + ambient_color(ray.direction, light.openness);
    return light;
}
