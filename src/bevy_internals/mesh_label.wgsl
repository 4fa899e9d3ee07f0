#define_import_path bevy_shadecraft::bevy_internals::mesh_label

#import bevy_pbr::mesh_bindings::mesh

// The number given to an entity by `MeshSwaps::set_label`, or 0; `mesh_swap.rs` packs it.
fn mesh_label(instance_index: u32) -> u32 {
    let rectangle = mesh[instance_index].lightmap_uv_rect;
    let halves = (rectangle & vec2(3u)) | ((rectangle >> vec2(14u)) & vec2(12u));
    let low = (mesh[instance_index].flags >> 16u) & 255u;
    return (low & 127u) | select(0u, (halves.x << 7u) | (halves.y << 11u), low > 127u);
}

// The number of an entity's `Receiver`.
fn receiver_number(instance_index: u32) -> u32 {
    let rectangle = mesh[instance_index].lightmap_uv_rect;
    let halves = ((rectangle >> vec2(2u)) & vec2(7u)) | ((rectangle >> vec2(15u)) & vec2(56u));
    return halves.x | (halves.y << 6u);
}

// The class of an entity's `Receiver`, from its mesh's flags.
fn mesh_class(flags: u32) -> u32 {
    return extractBits(flags, 24u, 3u);
}

fn with_class(flags: u32, number: u32) -> u32 {
    return insertBits(flags, number, 24u, 3u);
}
