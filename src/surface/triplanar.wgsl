#define_import_path bevy_shadecraft::surface::triplanar

// Projects a map along an entity's three axes. It turns and moves with the entity, and keeps its size in metres.

#import bevy_pbr::{mesh_functions::get_world_from_local, mesh_view_bindings::view}
#import bevy_shadecraft::common::footprint::Footprint

struct Projections {
    axes: mat3x3<f32>,
    // The share of the projection along each axis.
    weights: vec3<f32>,
    // The pixel's offset from the entity's origin, in metres along the world's axes.
    offset: vec3<f32>,
}

fn projections(instance: u32, pixel: Footprint, normal: vec3<f32>) -> Projections {
    let placement = get_world_from_local(instance);
    let axes = mat3x3(normalize(placement[0].xyz), normalize(placement[1].xyz), normalize(placement[2].xyz));
    let squares = (normal * axes) * (normal * axes);
    return Projections(axes, squares * squares / dot(squares, squares), view.world_position - placement[3].xyz + pixel.offset);
}

// Returns the gradients of u and of v for the projection along one axis.
fn projection_plane(axes: mat3x3<f32>, axis: u32) -> mat2x3<f32> {
    return mat2x3(select(axes[0], axes[2], axis == 0u), select(-axes[1], axes[2], axis == 1u));
}
