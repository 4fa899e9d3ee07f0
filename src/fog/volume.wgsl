#define_import_path bevy_shadecraft::fog::volume

// The slices of the two view-aligned volumes. Each is a fifth thicker than the one before.

// `view.rs` has the same. Where slices lie side by side in a picture, a row has `SLICES_ACROSS` of them.
const SLICES: u32 = 40u;
const SLICES_ACROSS: u32 = 8u;
// The first is 0.38 m thick, and the last ends at 2 km.
const SCALE: f32 = 2.0;
const GROWTH: f32 = 0.17272;

// Returns where a slice begins, in metres from where the fog starts.
fn slice_start(slice: u32) -> f32 {
    return SCALE * (exp(f32(slice) * GROWTH) - 1.0);
}

// The inverse, with a fraction.
fn slice_at(distance: f32) -> f32 {
    return log(1.0 + distance / SCALE) / GROWTH;
}

fn volume_coordinates(uv: vec2<f32>, slice: f32) -> vec3<f32> {
    return vec3(uv, slice / f32(SLICES));
}
