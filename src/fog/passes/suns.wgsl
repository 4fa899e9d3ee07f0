// Passes each sun through the atmosphere.

#import bevy_pbr::mesh_view_bindings::{lights, view}
#import bevy_shadecraft::{common::light::sun_light, fog::inputs::Surroundings}

@group(3) @binding(11) var<storage, read_write> result: Surroundings;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let number = u32(position.x);
    if number < lights.n_directional_lights {
        result.suns[number] = vec4(sun_light(number, view.world_position).illuminance, 0.0);
    }
    return vec4(0.0);
}
