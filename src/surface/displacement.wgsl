#define_import_path bevy_shadecraft::surface::displacement

// The normal of a displaced surface, from the slopes of its height maps.

#import bevy_pbr::mesh_bindings::mesh
#import bevy_render::maths::mat2x4_f32_to_mat3x3_unpack
#import bevy_shadecraft::{
    common::footprint::Footprint,
    common::heights::texels::{CLAMP, MIRROR, REPEAT},
    derivatives::gradient_from_steps,
    surface::bindings::{detail_slope, relief_size, relief_texel, settings_of},
    surface::uv_steps::uv_steps,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// The change of the map's value over one whole tile, along u and v. `steps` are the derivatives of `uv`.
fn map_slope(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>, wrap: vec2<u32>) -> vec2<f32> {
    let size = relief_size(slot);
    let sides = vec2(length(steps[0] * size), length(steps[1] * size));
    // Ground is mostly seen at a grazing angle, where the pixel's longer side alone would blur it.
    let texels = max(max(0.33 * max(sides.x, sides.y), min(sides.x, sides.y)), 1.0);

    // The sampler repeats, so the other two modes are worked out here.
    let phase = 2.0 * fract(0.5 * uv) - 1.0;
    let is_mirrored = wrap == vec2(MIRROR);
    let folded = select(uv, 1.0 - abs(phase), is_mirrored);
    let margin = min((texels - 0.5) / size, vec2(0.5));
    let inside = select(clamp(folded, margin, 1.0 - margin), uv, wrap == vec2(REPEAT));
    let is_level = (wrap == vec2(CLAMP)) & (abs(uv - 0.5) > 0.5 + texels / size);
    // A mirrored slope passes through zero at the fold.
    let turned = -sign(phase) * saturate(min(folded, 1.0 - folded) / margin);
    let factors = select(select(vec2(1.0), turned, is_mirrored), vec2(0.0), is_level);
    return factors * size * relief_texel(slot, inside, log2(texels));
}

// Returns the normal on the front of the surface. It takes derivatives.
fn displaced_normal(in: VertexOutput, pixel: Footprint, slot: u32) -> vec3<f32> {
    let steps = uv_steps(in.uv, pixel, in.instance_index, slot);
    let relief = settings_of(slot).relief;
    let stretch = mat2x2(relief.map_from_uv[0].xy, relief.map_from_uv[1].xy);
    // The slope is in metres for each unit of the mesh's u and v.
    var slope = relief.height * map_slope(slot, (relief.map_from_uv * vec3(in.uv, 1.0)).xy, stretch * steps, relief.wrap) * stretch;
#ifdef RELIEF_DETAIL
    let detail_stretch = mat2x2(relief.detail_from_uv[0].xy, relief.detail_from_uv[1].xy);
    let detail = detail_slope(slot, (relief.detail_from_uv * vec3(in.uv, 1.0)).xy, detail_stretch * steps);
    slope += relief.detail_height * detail * detail_stretch;
#endif

#ifdef RELIEF_ON_PLANE
    // A plane's gradients are known exactly, and do not follow its displaced triangles.
    let placement = mesh[in.instance_index];
    let plane = mat2x4_f32_to_mat3x3_unpack(placement.local_from_world_transpose_a, placement.local_from_world_transpose_b) * relief.plane;
    let up = normalize(plane[2]);
    let rise = plane[0] * slope.x + plane[1] * slope.y;
    let gradient = rise - up * dot(up, rise);
#else
    let up = in.world_normal / max(length(in.world_normal), 1e-20);
    let gradient = gradient_from_steps(pixel.steps, up, slope * steps);
#endif
    return normalize(up - gradient);
}
