#define_import_path bevy_shadecraft::fog::daylight

// Suns and the sky in the fog: a closed form for their light, and a march for what blocks it.

#import bevy_pbr::mesh_view_bindings::{lights, view}
#import bevy_shadecraft::fog::{
    ambient::ambient_color,
    bindings::fog,
    heights::is_on_planet,
    inputs::surroundings,
    medium::{PI, extinction, mean_arriving, phase, sun_steepness},
    ray::{Ray, is_in_region, up_along},
    sampling::Sampling,
    shafts::{Unblocked, find_unblocked, is_ever_blocked},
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
    return lux * (fog.sun_glows[index / 4u][index % 4u] * view.exposure);
}

// Does what `mean_arriving` does, with a rate for each colour.
fn colors_arriving(ray: Ray, rates: vec3<f32>) -> vec3<f32> {
    var shares = vec3(1.0);
    let count = 1u + 2u * fog.medium.is_colored;
    for (var channel = 0u; channel < count; channel++) {
        let share = mean_arriving(fog.medium, ray.near, ray.far, ray.depth * extinction(fog.medium)[channel], rates[channel]);
        shares = select(shares, vec3(share), vec3(0u, 1u, 2u) >= vec3(channel));
    }
    return shares;
}

fn daylight(ray: Ray, sampling: Sampling) -> Daylight {
    let albedo = fog.albedo * select(fog.medium.scattered / max(extinction(fog.medium), vec3(1e-9)), vec3(1.0), is_in_region(ray));
    let up = up_along(ray);
    // This is what is left of the light from above, whether it has been scattered or not.
    var unabsorbed = vec3(1.0);
    if fog.medium.is_colored != 0u {
        unabsorbed = colors_arriving(ray, fog.medium.absorbed);
    }

    var light = Daylight(vec3(0.0), vec3(0.0), vec3(0.0), 1.0);
    let count = lights.n_directional_lights;
    for (var index = 0u; index < count; index++) {
        let to_sun = lights.directional_lights[index].direction_to_light;
        let steepness = sun_steepness(to_sun, up);
        var unblocked = Unblocked(1.0, 1.0, 1.0);
        if is_ever_blocked(index) {
            unblocked = find_unblocked(ray, index, steepness, sampling);
        }
        // A planet's night side is in its shadow.
        let day = select(1.0, smoothstep(-0.15, 0.0, dot(to_sun, up)), is_on_planet());
        let color = sun_color(index) * albedo * (unblocked.texture * day);
        let arriving = colors_arriving(ray, extinction(fog.medium) / steepness);
        let direct = color * arriving * unblocked.sun;
        light.direct += direct * phase(fog.medium, dot(to_sun, ray.direction));
        light.evenly += direct / (4.0 * PI);
        // What the fog above has scattered out of the sun comes down evenly from the upper half of the sky.
        light.indirect += color * max(unabsorbed - arriving, vec3(0.0)) * (max(dot(to_sun, up), 0.0) / (2.0 * PI));
        light.openness = min(light.openness, unblocked.sky);
    }
    light.indirect = light.indirect * light.openness + ambient_color(ray.direction, albedo, light.openness) * unabsorbed;
    return light;
}
