#import bevy_pbr::{mesh_view_bindings::view, prepass_io::VertexOutput}
#import bevy_shadecraft::{
    bevy_internals::mesh_label::mesh_label,
    lines::outline::style::{NO_SLOT, Style, X_RAY_SLOTS, cover_word, group_style},
}

#ifdef STANDARD_MATERIAL
#import bevy_pbr::pbr_prepass_functions::prepass_alpha_discard
#endif
#ifdef VISIBILITY_RANGE_DITHER
#import bevy_pbr::pbr_functions::visibility_range_dither
#endif

#ifdef X_RAY
@group(1) @binding(0) var<storage, read_write> x_ray_cover: array<atomic<u32>>;
@group(1) @binding(1) var<storage> styles: array<Style>;
#endif

@fragment
fn fragment(
    in: VertexOutput,
#ifdef X_RAY
    @builtin(sample_mask) samples: u32,
#endif
) -> @location(0) vec2<u32> {
#ifdef STANDARD_MATERIAL
    prepass_alpha_discard(in);
#endif
#ifdef VISIBILITY_RANGE_DITHER
    visibility_range_dither(in.position, in.visibility_range_dither);
#endif
    let label = mesh_label(in.instance_index);

#ifdef X_RAY
    // A shader that writes to a buffer runs before the depth test, and so also for hidden parts.
    let slot = styles[group_style(label)].x_ray_slot;
    let word = cover_word(vec2<i32>(in.position.xy - view.main_pass_viewport.xy), i32(view.main_pass_viewport.z), slot);
    if slot != NO_SLOT && word < arrayLength(&x_ray_cover) {
        atomicOr(&x_ray_cover[word], (samples & 15u) << (slot % 8u * 4u));
    }
#endif

#ifdef BLEND_ALPHA
    let depth = -(view.view_from_world * in.world_position).z;
    return vec2(label, max(pack2x16float(vec2(clamp(depth, -6e4, 6e4), 0.0)), 1u));
#else
    return vec2(label, 0u);
#endif
}
