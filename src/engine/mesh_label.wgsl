#define_import_path bevy_shadecraft::mesh_label

#import bevy_pbr::mesh_bindings::mesh

// The number given to an entity by `Swaps::set_label`; `swap.rs` packs it.
fn mesh_label(instance_index: u32) -> u32 {
    let rectangle = mesh[instance_index].lightmap_uv_rect;
    let low = (mesh[instance_index].flags >> 16u) & 0x7ffu;
    return low | select(0u, rectangle.x << 11u, rectangle.y == 0u);
}
