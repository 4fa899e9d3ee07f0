// Makes the bits of plain lines from their records, for 32 pixels of a row at once.

#import bevy_shadecraft::lines::field::{seeds::record_word, view::field}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) u32 {
    let first = vec2<i32>(position.xy) * vec2(32, 1);
    var row = 0u;
    for (var x = max(field.area.x - first.x, 0); x < min(field.area.z - first.x, 32); x++) {
        row |= u32(record_word(first + vec2(x, 0), 1) != 0u) << u32(x);
    }
    return row;
}
