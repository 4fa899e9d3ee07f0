#define_import_path bevy_shadecraft::fog::blended

// Fog on a blended or transmissive fragment, at its own depth.

#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering
#import bevy_shadecraft::fog::{
    bindings::{color_volume, fog},
    camera::{ray_through, view_depth},
    medium::{color_depths, color_transmittance, strongest},
    volume::{slice_at, volume_coordinates},
}

// The light that the fog adds in front of a fragment, and the share of the fragment's own that it lets through.
struct Haze {
    light: vec3<f32>,
    through: vec3<f32>,
}

var<private> has_asked: bool;

// Only the first call finds any fog, as a shader may ask both by itself and through Bevy's functions.
fn fog_in_front(position: vec4<f32>) -> Haze {
    if fog.is_on == 0u || has_asked {
        return Haze(vec3(0.0), vec3(1.0));
    }
    has_asked = true;
    let ray = ray_through(position.xy, view_depth(position.xy, position.z));
    let slice = slice_at(ray.length);
    let cell = textureSampleLevel(color_volume, filtering, volume_coordinates(ray.uv, slice - 0.5), 0.0);
    let through = color_transmittance(fog.medium, color_depths(fog.medium, ray.depth, cell.a * saturate(slice)));
    return Haze(cell.rgb * (1.0 - strongest(through)), through);
}

// The picture behind already holds the fog in front of this fragment. So the fragment brings as
// much of that fog back as it covers, which for added light is none.
fn blend_with_fog(color: vec4<f32>, haze: Haze) -> vec4<f32> {
#ifdef FOG_ON_MULTIPLIED
    return color * strongest(haze.through);
#else ifdef FOG_ON_ADDED
    return vec4(color.rgb * haze.through, color.a);
#else ifdef FOG_ON_PREMULTIPLIED
    return vec4(color.rgb * haze.through + haze.light * color.a, color.a);
#else
    return vec4(color.rgb * haze.through + haze.light, color.a);
#endif
}
