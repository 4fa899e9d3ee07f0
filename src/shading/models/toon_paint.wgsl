#define_import_path bevy_shadecraft::shading::models::toon_paint

// What an artist has painted for `ToonShading`.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}}
#import bevy_shadecraft::{
    shading::models::toon_tones::MAPS,
    surface::bindings::{cube_texel, map_texel, model_parameter},
}

struct Painted {
    // The base colour in the shade. Alpha is 0 if there is none.
    shade: vec4<f32>,
    // What is added to the cosine to each light.
    shift: f32,
}

var<private> painted: Painted;

// The fragment shader calls this before the light loop. It takes derivatives.
fn read_paint(surface: ptr<function, PbrInput>, mesh_uv: vec2<f32>, slot: u32) {
    // Avatars are marked unlit so that viewers which lack their toon shader leave them alone. They have no gloss.
    if ((*surface).material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) != 0u {
        (*surface).material.flags &= ~STANDARD_MATERIAL_FLAGS_UNLIT_BIT;
        (*surface).material.perceptual_roughness = 1.0;
    }
#ifdef MODEL_HAS_MAPS
    let uv = ((*surface).material.uv_transform * vec3(mesh_uv, 1.0)).xy;
    let steps = mat2x2(dpdx(uv), dpdy(uv));
    let maps = model_parameter(slot, MAPS);
    if maps.x >= 0.0 {
        painted.shade = vec4(map_texel(slot, u32(maps.x), uv, steps), 1.0);
    }
    if maps.y >= 0.0 {
        painted.shift = (2.0 * map_texel(slot, u32(maps.y), uv, steps).r - 1.0) * maps.z;
    }
#endif
}

// The matcap is kept as a cube map, and is looked up by the normal as the eye sees it.
fn painted_matcap(surface: PbrInput, slot: u32) -> vec3<f32> {
#ifdef MODEL_HAS_MATCAP
    let right = normalize(cross(view.world_from_view[1].xyz, surface.V));
    return cube_texel(slot, surface.N * mat3x3(right, cross(surface.V, right), surface.V), 0.0);
#else
    return vec3(0.0);
#endif
}
