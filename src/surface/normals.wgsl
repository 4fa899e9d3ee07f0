#define_import_path bevy_shadecraft::surface::normals

// What the surface components make of a material's normal: its side, facets, normal maps and bumps.

#import bevy_pbr::{
    mesh_bindings::mesh,
    mesh_types::MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT,
    pbr_types::STANDARD_MATERIAL_FLAGS_DOUBLE_SIDED_BIT,
}
#import bevy_shadecraft::{
    common::footprint::Footprint,
    derivatives::{bumped_normal, normal_from_steps},
    surface::bindings::{material_slot, settings_of},
    surface::relief::{bump_gradient, mapped_normal},
}

#ifdef RELIEF
#import bevy_shadecraft::surface::displacement::displaced_normal
#endif
#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// All normals are on the side that is seen.
struct Shape {
    // The mesh's own. It is zero if the mesh has none.
    vertex_normal: vec3<f32>,
    // The normal of the facet or of the height map, or else the mesh's own.
    surface_normal: vec3<f32>,
    // This normal comes from a normal map on a mesh without tangents.
    detail_normal: vec3<f32>,
    // The gradient of the bumps' height along the surface.
    gradient: vec3<f32>,
}

// Whether a two-sided material is seen from behind. A mirroring transform reverses the winding.
fn shows_back(instance: u32, material_flags: u32, is_front: bool) -> bool {
#ifdef BACK_FACE
    let is_two_sided = true;
#else
    let is_two_sided = (material_flags & STANDARD_MATERIAL_FLAGS_DOUBLE_SIDED_BIT) != 0u;
#endif
    return is_two_sided && is_front != ((mesh[instance].flags & MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT) != 0u);
}

// It takes derivatives, so call it before any `discard`.
fn shape_at(in: VertexOutput, pixel: Footprint, is_back: bool) -> Shape {
    let slot = material_slot(in.instance_index);
    let own = in.world_normal / max(length(in.world_normal), 1e-20);
    let side = select(1.0, -1.0, is_back);
    var shape: Shape;
#ifdef RELIEF
    let curved = displaced_normal(in, pixel, slot);
#else
    let curved = own;
#endif
#ifdef FLAT_SHADED
    let face = normal_from_steps(pixel.steps[0], pixel.steps[1], pixel.to_eye);
    let seen_side = select(1.0, -1.0, dot(face, own) < 0.0);
    shape.vertex_normal = own * seen_side;
    shape.surface_normal = normalize(mix(face, curved * seen_side + face * 1e-6, settings_of(slot).smoothness));
#else
    shape.vertex_normal = own * side;
    shape.surface_normal = curved * side;
#endif
#ifdef DERIVED_TANGENTS
    shape.detail_normal = mapped_normal(in, pixel, shape.surface_normal * side) * side;
#endif
#ifdef BUMP
    shape.gradient = bump_gradient(in, pixel, slot, shape.surface_normal) * settings_of(slot).bump_height * side;
#endif
    return shape;
}

// Carries a normal that the material has found over to the side and the facet, with its detail.
fn turned(found: vec3<f32>, shape: Shape) -> vec3<f32> {
    // Bevy reverses the normal on the back of some meshes only.
    var normal = select(found, -found, dot(found, shape.vertex_normal) < 0.0);
#ifdef TURNS_NORMAL
    // Two reflections make the least rotation from one normal to the other.
    normal = reflect(reflect(normal, normalize(shape.vertex_normal + shape.surface_normal)), shape.surface_normal);
    normal = select(normal, shape.surface_normal, all(shape.vertex_normal == vec3(0.0)));
#endif
    return normal;
}

// Turns a material's normal to the shape's surface, and adds the shape's normal map and bumps.
fn reshaped(found: vec3<f32>, shape: Shape) -> vec3<f32> {
#ifdef DERIVED_TANGENTS
    var normal = shape.detail_normal;
#else
    var normal = turned(found, shape);
#endif
#ifdef BUMP
    normal = bumped_normal(normal, shape.surface_normal, shape.gradient);
#endif
    return normal;
}
