#define_import_path bevy_shadecraft::surface::uv_steps

// The derivatives of a mesh's UVs, also where a pixel's step is lost in their rounding.
// `uv_gradients.rs` explains the method.

#import bevy_pbr::{mesh_bindings::mesh, mesh_functions::get_world_from_local, mesh_view_bindings::view}
#import bevy_render::maths::mat2x4_f32_to_mat3x3_unpack
#import bevy_shadecraft::{
    common::footprint::Footprint,
    surface::bindings::{settings_of, uv_gradients},
}

// A bound on the rounding of a UV's derivative, as a share of that UV: eight of its last bits.
const ROUNDING: f32 = 1e-6;
// A small UV may be interpolated from those of far corners, and has their rounding.
const LEAST_UV: f32 = 0.25;

// It takes derivatives.
fn uv_steps(uv: vec2<f32>, pixel: Footprint, instance: u32, slot: u32) -> mat2x2<f32> {
    let measured = mat2x2(dpdxFine(uv), dpdyFine(uv));
    let count = settings_of(slot).uv_gradient_count;
    if count == 0u {
        return measured;
    }
    let placement = mesh[instance];
    let world_gradient = mat2x4_f32_to_mat3x3_unpack(placement.local_from_world_transpose_a, placement.local_from_world_transpose_b);
    let local = (view.world_position - get_world_from_local(instance)[3].xyz + pixel.offset) * world_gradient;
    var nearest = uv_gradients(slot, 0u);
    for (var index = 1u; index < count; index++) {
        let triangle = uv_gradients(slot, index);
        if distance(triangle[0], local) < distance(nearest[0], local) {
            nearest = triangle;
        }
    }
    let predicted = transpose(world_gradient * mat2x3(nearest[1], nearest[2])) * pixel.steps;
    let rounding = ROUNDING * max(abs(uv), vec2(LEAST_UV));
    return mat2x2(
        clamp(predicted[0], measured[0] - rounding, measured[0] + rounding),
        clamp(predicted[1], measured[1] - rounding, measured[1] + rounding),
    );
}
