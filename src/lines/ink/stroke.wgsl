#define_import_path bevy_shadecraft::lines::ink::stroke

#import bevy_shadecraft::lines::{
    field::{
        search::find_lines,
        seeds::unpack_pixel,
        strongest::{Found, IS_DETAIL, nothing_found, stroke_cover},
    },
    ids::layers::{samples_for, share},
    ink::crowding::room_at,
}

// The ink at a pixel.
struct Stroke {
    found: Found,
    samples: u32,
    // The opacity in those samples.
    opacity: f32,
}

// Lines far behind the depth `limit` are left out.
fn stroke_at(pixel: vec2<i32>, limit: f32) -> Stroke {
    var found = nothing_found();
    found.limit = limit;
    find_lines(&found, pixel);
    if found.score <= 0.0 {
        return Stroke(found, 0u, 0.0);
    }
    let room = room_at(unpack_pixel(found.pixel), (found.seed.id & IS_DETAIL) != 0u);
    let cover = stroke_cover(found.seed.reach * room, found.distance);
    let samples = samples_for(cover);
    return Stroke(found, samples, cover / share(samples) * found.seed.opacity);
}
