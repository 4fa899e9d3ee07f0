#define_import_path bevy_shadecraft::tessellation::gpu::control_mesh

// Finds where on a control mesh a vertex lies. The records are those of `control/mod.rs`.

#import bevy_shadecraft::tessellation::gpu::plan::{Job, NONE, data}

const WEDGE_WORDS: u32 = 12u;
const WEDGE_DIRECTION: u32 = 3u;
const WEDGE_NORMAL: u32 = 6u;
const WEDGE_UV: u32 = 9u;
const WEDGE_OWNER: u32 = 11u;

const PATCH_WORDS: u32 = 30u;
const PATCH_MEMBER: u32 = 3u;
const PATCH_NET: u32 = 4u;
const PATCH_EDGE_OWNERS: u32 = 5u;
const PATCH_BULGES: u32 = 8u;
const PATCH_BENDS: u32 = 26u;
const PATCH_HARD_PARTS: u32 = 29u;

const FULL: u32 = 1u << 30u;

// A point of a patch. Its exact barycentric weights, out of FULL, start at `first_corner`.
struct Site {
    patch_index: u32,
    first_corner: u32,
    weights: vec3<u32>,
}

// A site's wedges by falling weight. Both sides of an edge then add the same terms in the same
// order, which keeps skinned and morphed seams closed.
struct Blend {
    wedges: vec3<u32>,
    weights: vec3<f32>,
}

fn patch_offset(job: Job, patch_index: u32) -> u32 {
    return job.patches + patch_index * PATCH_WORDS;
}

fn wedge_index(job: Job, patch_index: u32, corner: u32) -> u32 {
    return data[patch_offset(job, patch_index) + corner];
}

fn site_corners(site: Site) -> vec3<u32> {
    let corners = site.first_corner + vec3(0u, 1u, 2u);
    return select(corners, corners - 3u, corners >= vec3(3u));
}

fn site_wedges(job: Job, site: Site) -> vec3<u32> {
    let corners = patch_offset(job, site.patch_index) + site_corners(site);
    return vec3(data[corners.x], data[corners.y], data[corners.z]);
}

fn site_weights(site: Site) -> vec3<f32> {
    return vec3<f32>(site.weights) / f32(FULL);
}

fn corner_site(corner: u32) -> Site {
    return Site(corner / 3u, corner % 3u, vec3(FULL, 0u, 0u));
}

// Returns the point as a site on the patch that owns it. Everyone who shares a point gets the same site, and so
// the same position to the last bit.
fn owning_site(job: Job, site: Site) -> Site {
    let is_zero = site.weights == vec3(0u);
    if !any(is_zero) {
        return site;
    }
    // The side that the point lies on, and not at the far end of.
    let turn = select(select(2u, 1u, is_zero.x && !is_zero.y), 0u, is_zero.z && !is_zero.x);
    let side = site_corners(site)[turn];
    let along = FULL - site.weights[turn];
    let owner = data[patch_offset(job, site.patch_index) + PATCH_EDGE_OWNERS + side];
    if along == 0u || owner == NONE {
        return corner_site(data[job.wedges + wedge_index(job, site.patch_index, side) * WEDGE_WORDS + WEDGE_OWNER]);
    }
    let owners_along = select(along, FULL - along, (owner & 1u) == 1u);
    return Site((owner >> 1u) / 3u, (owner >> 1u) % 3u, vec3(FULL - owners_along, owners_along, 0u));
}

fn site_blend(job: Job, site: Site) -> Blend {
    var blend = Blend(site_wedges(job, site), site_weights(site));
    if blend.weights.x < blend.weights.y { blend = Blend(blend.wedges.yxz, blend.weights.yxz); }
    if blend.weights.y < blend.weights.z { blend = Blend(blend.wedges.xzy, blend.weights.xzy); }
    if blend.weights.x < blend.weights.y { blend = Blend(blend.wedges.yxz, blend.weights.yxz); }
    return blend;
}
