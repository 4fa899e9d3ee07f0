#define_import_path bevy_shadecraft::lines::field::blocks

// Covers the field's area with squares, and leaves out those that no line touches.

#import bevy_shadecraft::lines::field::{
    seeds::{TILE, tile_at},
    view::{field, in_viewport},
}

const BLOCK: i32 = 2 * TILE;

// The target's pixels for each of the field's. An overlay is drawn after any upscaler.
fn target_scale() -> vec2<f32> {
#ifdef OVERLAY
    return field.upscale;
#else
    return vec2(1.0);
#endif
}

// Each square has six vertices. Where `draws_all` is set, none is left out.
fn block_vertex(index: u32, draws_all: bool) -> vec4<f32> {
    let first = field.area.xy / BLOCK;
    let columns = (field.area.z + BLOCK - 1) / BLOCK - first.x;
    let block = first + vec2(i32(index / 6u) % columns, i32(index / 6u) / columns);

    var is_touched = draws_all;
    for (var tile = 0; tile < 4; tile++) {
        is_touched |= any(tile_at(in_viewport(block * BLOCK + vec2(tile & 1, tile >> 1u) * TILE)) != vec2(0u));
    }

    let corner = index % 6u / 3u + index % 3u;
    let pixel = BLOCK * (block + vec2(i32(corner & 1u), i32(corner >> 1u)) * i32(is_touched));
    let on_target = vec2<f32>(field.viewport.xy) + vec2<f32>(pixel) * target_scale();
    return vec4(on_target / field.target_size * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 0.0, 1.0);
}
