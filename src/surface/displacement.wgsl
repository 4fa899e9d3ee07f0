#define_import_path bevy_shadecraft::surface::displacement

// The normal of a displaced surface, from the slopes of its height maps.

#import bevy_pbr::mesh_bindings::mesh
#import bevy_render::maths::mat2x4_f32_to_mat3x3_unpack
#import bevy_shadecraft::{
    common::footprint::Footprint,
    common::heights::texels::{CLAMP, MIRROR, REPEAT},
    derivatives::gradient_from_steps,
    surface::bindings::{relief_size, relief_texel, settings_of, slope_size, slope_texel, tiled_slope},
    surface::triplanar::{projection_plane, projections},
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

// Returns the metres for each unit of u and v, from the map and its detail with these heights.
fn summed_slope(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>, heights: vec2<f32>) -> vec2<f32> {
    let relief = settings_of(slot).relief;
    let stretch = mat2x2(relief.map_from_uv[0].xy, relief.map_from_uv[1].xy);
    var slope = heights.x * map_slope(slot, (relief.map_from_uv * vec3(uv, 1.0)).xy, stretch * steps, relief.wrap) * stretch;
#ifdef RELIEF_DETAIL
    let detail_stretch = mat2x2(relief.detail_from_uv[0].xy, relief.detail_from_uv[1].xy);
    let detail_uv = (relief.detail_from_uv * vec3(uv, 1.0)).xy;
    slope += heights.y * tiled_slope(slot, relief.is_detail_in_spare == 1u, detail_uv, detail_stretch * steps) * detail_stretch;
#endif
    return slope;
}

#ifdef RELIEF_MASK
fn mask_value(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>) -> f32 {
    let relief = settings_of(slot).relief;
    let size = vec2<f32>(slope_size(slot, relief.is_mask_in_spare == 1u));
    let mask_steps = mat2x2(relief.mask_from_uv[0].xy, relief.mask_from_uv[1].xy) * steps;
    let texels = max(sqrt(length(mask_steps[0] * size) * length(mask_steps[1] * size)), 1.0);
    // The sampler repeats, and a mask does not.
    let margin = min((texels - 0.5) / size, vec2(0.5));
    let inside = clamp((relief.mask_from_uv * vec3(uv, 1.0)).xy, margin, 1.0 - margin);
    return saturate(slope_texel(slot, relief.is_mask_in_spare == 1u, inside, log2(texels)).x);
}
#endif

// Returns the normal on the front of the surface. It takes derivatives.
fn displaced_normal(in: VertexOutput, pixel: Footprint, slot: u32) -> vec3<f32> {
#ifdef VERTEX_UVS_A
    let uv = in.uv;
    let steps = uv_steps(uv, pixel, in.instance_index, slot);
#else
    let uv = vec2(0.0);
    let steps = mat2x2<f32>();
#endif
    let relief = settings_of(slot).relief;
    var heights = relief.heights;
#ifdef RELIEF_MASK
    heights *= mix(vec2(1.0), vec2(mask_value(slot, uv, steps)), relief.masked);
#endif
    let slope = summed_slope(slot, uv, steps, heights * (1.0 - relief.triplanar));

#ifdef RELIEF_ON_PLANE
    // A plane's gradients are known exactly, and do not follow its displaced triangles.
    let placement = mesh[in.instance_index];
    let plane = mat2x4_f32_to_mat3x3_unpack(placement.local_from_world_transpose_a, placement.local_from_world_transpose_b) * relief.plane;
    let up = normalize(plane[2]);
    var rise = plane[0] * slope.x + plane[1] * slope.y;
#else
    let up = in.world_normal / max(length(in.world_normal), 1e-20);
    var rise = gradient_from_steps(pixel.steps, up, slope * steps);
#endif
#ifdef RELIEF_TRIPLANAR
    let projected = projections(in.instance_index, pixel, up);
    for (var axis = 0u; axis < 3u; axis++) {
        let across = projection_plane(projected.axes, axis);
        let planar = summed_slope(slot, projected.offset * across, transpose(across) * pixel.steps, heights * relief.triplanar);
        rise += projected.weights[axis] * (across * planar);
    }
#endif
    return normalize(up - (rise - up * dot(up, rise)));
}
