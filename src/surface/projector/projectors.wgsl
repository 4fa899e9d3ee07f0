#define_import_path bevy_shadecraft::projectors

#import bevy_pbr::pbr_types::PbrInput

#ifdef PROJECTORS
#import bevy_shadecraft::{
    brdf::{add_radiance, lighting_input, reflected},
    landing::{beams, landing},
    mesh_label::mesh_class,
}
#endif

// In the last word of the G-buffer, among flags that Bevy does not use: the pixel has its projectors.
const PROJECTED_BIT: u32 = 0x80000000u;

// `color` has its alpha multiplied in. The emissive colour also holds what a cube map reflects.
fn paint(surface: ptr<function, PbrInput>, color: vec4<f32>) {
    let own = (*surface).material;
    let bare = 1.0 - color.a;
    (*surface).material.base_color = vec4(own.base_color.rgb * bare + color.rgb, own.base_color.a);
    (*surface).material.emissive = vec4(own.emissive.rgb * bare, own.emissive.a);
    (*surface).material.metallic *= bare;
}

// Paints the surface, and adds light to its emissive colour. Call it just before lighting.
//
// Where no projector shows it does nothing. In a game's own G-buffer shader it does nothing either, as
// projectors land on those pixels afterwards.
fn apply_projectors(surface: ptr<function, PbrInput>) {
#ifdef PROJECTORS
    let own_class = 1u << mesh_class((*surface).flags);
    var radiance = vec3(0.0);
    for (var index = 0u; index < beams.count; index++) {
        let clip = beams.list[index].clip_from_world * vec4((*surface).world_position.xyz, 1.0);
        let is_in_beam = all(abs(clip.xyz) < clip.www) && clip.z > 0.0;
        if is_in_beam && (beams.list[index].classes & own_class) != 0u {
            let landed = landing(beams.list[index], clip, *surface);
            if beams.list[index].lumens < 0.0 {
                paint(surface, landed.color);
            } else {
                var input = lighting_input(*surface);
                radiance += landed.color.rgb * landed.lux * reflected(&input, landed.to_projector);
            }
        }
    }
    add_radiance(surface, radiance);
#endif
}
