#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_view_bindings::{lights, view},
    pbr_fragment::pbr_input_from_vertex_output,
    pbr_functions::main_pass_post_lighting_processing,
}
#import bevy_shadecraft::{
    classic::{BLINN_PHONG, classic_terms},
    derivatives::{face_normal, grid_coverage},
    fog::apply_fog,
    optics::{reflected_ray, reflected_share},
    projectors::apply_projectors,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> own_color: vec4<f32>;

const GOLD: vec3<f32> = vec3(1.5, 1.0, 0.3);

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    var surface = pbr_input_from_vertex_output(in, is_front, false);
    let contours = grid_coverage(vec3(0.5, 3.0 * in.world_position.y, 0.5), 2.0);
    surface.N = face_normal(in.world_position.xyz, surface.V);
    surface.material.base_color = own_color;
    apply_projectors(&surface);

    let terms = classic_terms(BLINN_PHONG, 60.0, surface.N, lights.directional_lights[0].direction_to_light, surface.V);
    let diffuse = 0.15 + terms.x;
    let sky = saturate(reflected_ray(surface.V, surface.N).y) * reflected_share(vec3(0.04), 1.0, surface.V, surface.N);
    let lit = surface.material.base_color.rgb * diffuse + terms.y + sky + surface.material.emissive.rgb;

    let color = vec4(mix(lit, GOLD * diffuse, contours), 1.0);
    // The fog needs this call only if the material is blended.
    return apply_fog(main_pass_post_lighting_processing(surface, color), in.position);
}
