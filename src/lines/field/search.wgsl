#define_import_path bevy_shadecraft::lines::field::search

// Finds the lines that cover a pixel.

#import bevy_shadecraft::lines::field::seeds::{
    ALONG_X, ALONG_Y, LATTICE_STEP, OUTWARD, SKY, TILE,
    bits, field, lattice, lattice_index, row_start, seed_at, tile_word,
}

#ifdef SHADECRAFT_FOG
#import bevy_shadecraft::fog::ray::transmittance_between
#endif

const NOWHERE: u32 = 0xffffffffu;
// This near to a wide line's edge, the lattice's error would show as ripples in a glow.
const EXACT_REACH: i32 = 5;

// The four frontmost lines in reach, each with its nearest seed. Unused places have the depth SKY.
struct Lines {
    ids: vec4<u32>,
    // To the edge, in pixels.
    distances: vec4<f32>,
    depths: vec4<f32>,
    pixels: vec4<u32>,
}

fn no_lines() -> Lines {
    return Lines(vec4(NOWHERE), vec4(SKY), vec4(SKY), vec4(NOWHERE));
}

fn consider(lines: ptr<function, Lines>, pixel: vec2<i32>, source: vec2<i32>, margin: f32) {
    let seed = seed_at(source);
    let shift = seed.offset * vec2(f32(seed.offset_kind == ALONG_X), f32(seed.offset_kind == ALONG_Y));
    let to_seed = length(vec2<f32>(source - pixel) + shift);
    let distance = to_seed - select(0.0, seed.offset, seed.offset_kind == OUTWARD);

    let depths = (*lines).depths;
    let is_same = (*lines).ids == vec4(seed.id);
    let is_hindmost = depths == vec4(max(max(depths.x, depths.y), max(depths.z, depths.w)));
    let is_first_hindmost = is_hindmost & !vec4(false, is_hindmost.x, any(is_hindmost.xy), any(is_hindmost.xyz));
    let improves = select(
        is_first_hindmost & (vec4(seed.depth) < depths),
        is_same & (vec4(distance) < (*lines).distances),
        any(is_same),
    );
    let takes = improves & vec4(to_seed < seed.reach + 1.0 + margin);

    (*lines).ids = select((*lines).ids, vec4(seed.id), takes);
    (*lines).distances = select((*lines).distances, vec4(distance), takes);
    (*lines).depths = select(depths, vec4(seed.depth), takes);
    (*lines).pixels = select((*lines).pixels, vec4(u32(source.x | (source.y << 16u))), takes);
}

// The bits of a word from `first` on, which may lie outside it.
fn bits_from(first: i32) -> u32 {
    return select(~0u << u32(max(first, 0)), 0u, first > 31);
}

fn search(lines: ptr<function, Lines>, pixel: vec2<i32>, is_wide: bool, reach: i32, margin: f32) {
    let first = max(pixel - reach, field.area.xy);
    let last = min(pixel + reach, field.area.zw - 1);
    for (var word = first.x >> 5u; word <= last.x >> 5u; word++) {
        let start = word << 5u;
        let window = bits_from(first.x - start) & ~bits_from(last.x + 1 - start);
        let right = bits_from(pixel.x - start);
        for (var y = first.y; y <= last.y; y++) {
            let row = bits[row_start(is_wide, y) + word] & window;
            // Of a run of seeds only the nearest matters, and the next, which may be another line's.
            let after = row & right;
            let before = row & ~right;
            var nearest = (after & ~((after << 1u) & (after << 2u))) | (before & ~((before >> 1u) & (before >> 2u)));
            for (; nearest != 0u; nearest &= nearest - 1u) {
                consider(lines, pixel, vec2(start + i32(firstTrailingBit(nearest)), y), margin);
            }
        }
    }
}

fn lines_near(pixel: vec2<i32>) -> Lines {
    var lines = no_lines();
    if field.thin_reach > 0 && bits[tile_word(pixel / TILE)] != 0u {
        search(&lines, pixel, false, field.thin_reach, 0.0);
    }
    if field.wide_reach > 0 {
        let node = (pixel - field.area.xy) / LATTICE_STEP;
        for (var corner = 0; corner < 4; corner++) {
            for (var sources = lattice[lattice_index(node + vec2(corner & 1, corner >> 1u))];
                 sources.x != NOWHERE; sources = vec4(sources.yzw, NOWHERE)) {
                consider(&lines, pixel, vec2<i32>(vec2(sources.x & 0xffffu, sources.x >> 16u)), 0.0);
            }
        }
        if any(lines.distances < vec4(f32(EXACT_REACH))) {
            search(&lines, pixel, true, EXACT_REACH, 0.0);
        }
    }
    return lines;
}

// The place of the frontmost line that is left, or 4.
fn frontmost(depths: vec4<f32>) -> u32 {
    let nearest = min(min(depths.x, depths.y), min(depths.z, depths.w));
    return select(
        select(select(select(3u, 2u, depths.z == nearest), 1u, depths.y == nearest), 0u, depths.x == nearest),
        4u,
        nearest >= SKY,
    );
}

// How much of a line at this depth shows through the fog.
fn transmittance_to(pixel: vec2<i32>, depth: f32) -> f32 {
#ifdef SHADECRAFT_FOG
    let ndc = (vec2<f32>(pixel) + 0.5) / vec2<f32>(field.viewport.zw) * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
    let near = field.view_from_clip * vec4(ndc, 1.0, 1.0);
    let has_perspective = field.pixel_size.y > 0.0;
    let eye = select(vec3(near.xy, 0.0), vec3(0.0), has_perspective);
    let point = select(vec3(near.xy, -depth), near.xyz * (-depth / near.z), has_perspective);
    return transmittance_between(
        (field.world_from_view * vec4(eye, 1.0)).xyz,
        (field.world_from_view * vec4(point, 1.0)).xyz,
        ndc * vec2(0.5, -0.5) + 0.5,
    );
#else
    return 1.0;
#endif
}
