// A standard fragment shader with fog after it. `blended.rs` fills in which.

#import "STANDARD_SHADER" as standard
#import bevy_pbr::{
    forward_io::{FragmentOutput, VertexOutput},
    mesh_view_bindings::view,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions::{calculate_F0, premultiply_alpha},
    transmission::specular_transmissive_light,
}
#import bevy_shadecraft::{
    fog::blend_with_fog,
    fog_dimming::dimming,
    fog_view::{fog_along, gather, ray_through},
}

#ifdef VERTEX_LIGHT
#import bevy_shadecraft::vertex_light::VertexLight
#endif

@fragment
fn fragment(
    in: VertexOutput,
    @builtin(front_facing) is_front: bool,
#ifdef VERTEX_LIGHT
    light: VertexLight,
#endif
) -> FragmentOutput {
#ifdef SHADECRAFT_SHADING
    let surface = standard::surface_of(in, is_front);
#ifdef VERTEX_LIGHT
    var color = standard::shade(surface, in, is_front, light);
#else
    var color = standard::shade(surface, in, is_front);
#endif
#else
    let surface = pbr_input_from_standard_material(in, is_front);
    var color = standard::fragment(in, is_front).color;
#endif
    let ray = ray_through(in.position.xy, in.position.z);
    var fog = fog_along(ray, gather(ray, in.position.xy));

#ifdef DIM_LIGHTS
    var change = vec4(dimming(surface, ray), surface.material.base_color.a);
#ifdef PREMULTIPLY_ALPHA
    change = premultiply_alpha(surface.material.flags, change);
#endif
    color = vec4(max(color.rgb + change.rgb, vec3(0.0)), color.a);
#endif

#ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
#ifndef LIGHTS_ITSELF
    // What is seen through the surface has its fog already, and is kept from getting it twice.
    let material = surface.material;
    let clarity = material.specular_transmission * material.base_color.rgb;
    let reflectance = calculate_F0(material.base_color.rgb, material.metallic, material.reflectance);
    let view_z = (view.view_from_world * in.world_position).z;
    let behind = view.exposure * specular_transmissive_light(
        in.world_position, in.position.xyz, view_z, surface.N, surface.V, reflectance,
        material.ior, material.thickness, material.perceptual_roughness, clarity, vec3(0.0),
    );
    fog = vec4(fog.rgb * (1.0 - clarity) + min(behind, color.rgb) * (1.0 - fog.a), fog.a);
#endif
#endif

    return FragmentOutput(blend_with_fog(color, fog));
}
