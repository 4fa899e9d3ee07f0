// Lights the G-buffer with our light loop.

#import bevy_pbr::{
    lighting::perceptualRoughnessToRoughness,
    mesh_view_bindings as scene,
    pbr_deferred_functions::pbr_input_from_deferred_gbuffer,
    pbr_functions::main_pass_post_lighting_processing,
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT},
    prepass_utils::prepass_depth,
}
#import bevy_shadecraft::shading::light_loop::light_surface

#ifdef PROJECTORS
#import bevy_shadecraft::projector::paint::finish_painting
#endif
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
#import bevy_pbr::ssao_utils::ssao_multibounce
#endif

@group(3) @binding(0) var lighting_ids: texture_2d<u32>;

// Pixels with another id are empty, or belong to a game's own lighting pass.
const STANDARD_LIGHTING: u32 = 1u;

fn add_ambient_occlusion(surface: ptr<function, PbrInput>, pixel: vec2<i32>) {
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
    let open = textureLoad(scene::screen_space_ambient_occlusion_texture, pixel, 0).r;
    let material = (*surface).material;
    (*surface).diffuse_occlusion = min((*surface).diffuse_occlusion, ssao_multibounce(open, material.base_color.rgb));
    // Lagarde and de Rousiers, "Moving Frostbite to physically based rendering", 2014.
    let exponent = exp2(-16.0 * perceptualRoughnessToRoughness(material.perceptual_roughness) - 1.0);
    (*surface).specular_occlusion = saturate(pow(max(dot((*surface).N, (*surface).V), 1e-4) + open, exponent) - 1.0 + open);
#endif
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<i32>(position.xy);
    if textureLoad(lighting_ids, pixel, 0).r != STANDARD_LIGHTING {
        discard;
    }
    // Bevy rebuilds the position as if the main pass filled the viewport.
    let viewport = scene::view.viewport;
    let in_viewport = viewport.xy + (position.xy - viewport.xy) * (viewport.zw / scene::view.main_pass_viewport.zw);
    let words = textureLoad(scene::deferred_prepass_texture, pixel, 0);
    var surface = pbr_input_from_deferred_gbuffer(vec4(in_viewport, prepass_depth(position, 0u), 0.0), words);
#ifdef PROJECTORS
    finish_painting(&surface, words.a);
#endif
    var color = surface.material.base_color;
    if (surface.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
        add_ambient_occlusion(&surface, pixel);
        color = light_surface(surface, 0u);
    }
    return main_pass_post_lighting_processing(surface, color);
}
