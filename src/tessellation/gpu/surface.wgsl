#define_import_path bevy_shadecraft::tessellation::gpu::surface

// The position and normal of the curved surface at a site.

#import bevy_shadecraft::tessellation::gpu::control_mesh as mesh
#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::Site,
    heights::{Spot, height_at, members, projection_weights, rises_at},
    plan::{Job, NONE, data, vec2_at, vec3_at},
    shapes::{bernstein, bernstein_slope, displacement_step, normalize_or, side_bulge},
}

// How far inside a Bézier patch normals are taken; a collapsed edge has no derivative across it.
const INSET: f32 = 2e-3;
const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// One field of three wedges, as the first one's value and the steps to the others. In that form a
// coordinate that does not change along an edge stays exact, as borders between chunks need.
fn vec3_field(wedges: vec3<u32>) -> mat3x3<f32> {
    let first = vec3_at(wedges.x);
    return mat3x3(first, vec3_at(wedges.y) - first, vec3_at(wedges.z) - first);
}

fn vec2_field(wedges: vec3<u32>) -> mat3x2<f32> {
    let first = vec2_at(wedges.x);
    return mat3x2(first, vec2_at(wedges.y) - first, vec2_at(wedges.z) - first);
}

struct BezierPoint {
    position: vec3<f32>,
    normal: vec3<f32>,
    // The derivatives along u and v.
    tangents: mat2x3<f32>,
}

fn bezier_point(job: Job, net: u32, uv: vec2<f32>) -> BezierPoint {
    let offset = job.nets + net * 48u;
    let inset = clamp(uv, vec2(INSET), vec2(1.0 - INSET));
    // Measured from the nearest corner, the points of a collapsed edge cancel exactly.
    let origin = vec3_at(offset + 9u * u32(uv.x > 0.5) + 36u * u32(uv.y > 0.5));
    var point = BezierPoint(origin, UP, mat2x3<f32>());
    var along_u = vec3(0.0);
    var along_v = vec3(0.0);
    for (var row = 0u; row < 4u; row++) {
        let at = offset + 12u * row;
        let points = mat4x3(
            vec3_at(at) - origin,
            vec3_at(at + 3u) - origin,
            vec3_at(at + 6u) - origin,
            vec3_at(at + 9u) - origin,
        );
        point.position += points * bernstein(uv.x) * bernstein(uv.y)[row];
        along_u += points * bernstein_slope(inset.x) * bernstein(inset.y)[row];
        along_v += points * bernstein(inset.x) * bernstein_slope(inset.y)[row];
    }
    point.normal = normalize_or(
        cross(normalize_or(along_u, vec3(0.0)), normalize_or(along_v, vec3(0.0))),
        UP,
    );
    point.tangents = mat2x3(along_u, along_v);
    return point;
}

fn bulge(offset: u32, weights: vec3<f32>) -> vec3<f32> {
    return side_bulge(vec3_at(offset), vec3_at(offset + 3u), weights);
}

// A site before displacement. `CurvedPatch` works out the same on the CPU.
struct BasePoint {
    // Its entry in `members`.
    member: u32,
    position: vec3<f32>,
    // The normal of the rounded surface, of any length.
    normal: vec3<f32>,
    // The offset for one metre of height.
    step: vec3<f32>,
    spot: Spot,
    // How the position, the normal and the UV change toward the site's second and third corner.
    tangents: mat2x3<f32>,
    turns: mat2x3<f32>,
    uv_steps: mat2x2<f32>,
}

fn member_of(job: Job, site: Site) -> u32 {
    return job.settings + data[mesh::patch_offset(job, site.patch_index) + mesh::PATCH_MEMBER];
}

fn net_of(job: Job, site: Site) -> u32 {
    return select(NONE, data[mesh::patch_offset(job, site.patch_index) + mesh::PATCH_NET], job.nets != NONE);
}

// Returns what a patch's normal has beyond a linear blend of those at its corners.
fn normal_bend(bends: vec3<u32>, weights: vec3<f32>) -> vec3<f32> {
    let sides = mat3x3(unpack4x8snorm(data[bends.x]).xyz, unpack4x8snorm(data[bends.y]).xyz, unpack4x8snorm(data[bends.z]).xyz);
    return sides * (2.0 * weights * weights.yzx);
}

// Returns the distance to the nearest hard side or corner. `edges` lead from the site's first corner to the others.
fn rim_distance(hard_parts: u32, site: Site, edges: mat2x3<f32>) -> f32 {
    let weights = mesh::site_weights(site);
    let point = edges * weights.yz;
    let lengths = vec3(length(edges[0]), distance(edges[0], edges[1]), length(edges[1]));
    let to_sides = weights.zxy * length(cross(edges[0], edges[1])) / max(lengths, vec3(1e-30));
    let to_corners = vec3(length(point), distance(point, edges[0]), distance(point, edges[1]));
    // On an edge only its own parts count, as a neighbour across it knows no others.
    let is_near = site.weights > vec3(0u);
    let bits = vec3(hard_parts) >> mesh::site_corners(site);
    let sides = select(vec3(1e30), to_sides, is_near & is_near.yzx & ((bits & vec3(1u)) != vec3(0u)));
    let nearest = min(sides, select(vec3(1e30), to_corners, is_near & ((bits & vec3(8u)) != vec3(0u))));
    return min(min(nearest.x, nearest.y), nearest.z);
}

fn base_point(job: Job, site: Site) -> BasePoint {
    let wedges = job.wedges + mesh::site_wedges(job, site) * mesh::WEDGE_WORDS;
    let weights = mesh::site_weights(site);
    let steps = vec3(1.0, weights.yz);
    let uvs = vec2_field(wedges + mesh::WEDGE_UV);

    var point: BasePoint;
    point.member = member_of(job, site);
    point.spot.uv = uvs * steps;
    point.uv_steps = mat2x2(uvs[1], uvs[2]);
    var direction: vec3<f32>;
    var bend = vec3(0.0);
    if net_of(job, site) == NONE {
        let record = mesh::patch_offset(job, site.patch_index);
        let bulges = record + mesh::PATCH_BULGES + 6u * mesh::site_corners(site);
        let curved = bulge(bulges.x, weights) + bulge(bulges.y, weights.yzx) + bulge(bulges.z, weights.zxy);
        let corners = vec3_field(wedges);
        let normals = vec3_field(wedges + mesh::WEDGE_NORMAL);
        point.position = corners * steps + curved * members[point.member].strength;
        point.normal = normals * steps;
        point.tangents = mat2x3(corners[1], corners[2]);
        point.turns = mat2x3(normals[1], normals[2]);
        bend = normal_bend(record + mesh::PATCH_BENDS + mesh::site_corners(site), weights);
        // A face moves along its own normal, and only its rim turns to meet the next.
        let to_rim = rim_distance(data[record + mesh::PATCH_HARD_PARTS], site, mat2x3(corners[1] * job.scale, corners[2] * job.scale));
        let nearness = max(members[point.member].rim_width - to_rim, 0.0) / members[point.member].rim_width;
        direction = mix(point.normal, vec3_field(wedges + mesh::WEDGE_DIRECTION) * steps, nearness * nearness);
    } else {
        let on_net = bezier_point(job, net_of(job, site), point.spot.uv);
        point.position = on_net.position;
        point.normal = on_net.normal;
        point.tangents = on_net.tangents * point.uv_steps;
        direction = on_net.normal;
    }
    point.step = displacement_step(direction, point.normal, job.scale);
    let to_member = members[point.member].to_member;
    point.spot.metres = vec4(point.position, 1.0) * to_member * job.scale;
    point.spot.weights = projection_weights(normalize_or(vec4(point.normal, 0.0) * to_member / job.scale, UP));
    point.normal += bend;
    return point;
}

fn displaced_position(point: BasePoint) -> vec3<f32> {
    let height = height_at(point.member, point.spot).metres;
    return select(point.position + height * point.step, point.position, height == 0.0);
}

// Tilts a unit `normal` by the slope of the maps, averaged over `footprint` metres either way.
fn normal_after_displacement(job: Job, point: BasePoint, normal: vec3<f32>, footprint: f32) -> vec3<f32> {
    let across = mat3x3(vec3(1.0, 0.0, 0.0) - normal * normal.x, vec3(0.0, 1.0, 0.0) - normal * normal.y, vec3(0.0, 0.0, 1.0) - normal * normal.z);
    var tangents = across * point.tangents;
    let area = length(cross(tangents[0] * job.scale, tangents[1] * job.scale));
    let height = height_at(point.member, point.spot);
    tangents += across * point.turns * (length(point.step) * height.metres);
    let to_member = members[point.member].to_member;
    let steps = mat2x3(vec4(point.tangents[0], 0.0) * to_member * job.scale, vec4(point.tangents[1], 0.0) * to_member * job.scale);
    let rises = rises_at(point.member, point.spot, height.mask, point.uv_steps, steps, footprint * inverseSqrt(max(area, 1e-30)));
    let tilted = cross(tangents[0] + point.step * rises.x, tangents[1] + point.step * rises.y);
    return normalize_or(select(tilted, -tilted, dot(cross(tangents[0], tangents[1]), normal) < 0.0), normal);
}

// Returns the unit normal before displacement. `source_normal` is the mesh's own, which a surface with no strength keeps.
fn base_normal(job: Job, site: Site, point: BasePoint, source_normal: vec3<f32>) -> vec3<f32> {
    let strength = select(1.0, min(members[point.member].strength, 1.0), net_of(job, site) == NONE);
    return normalize_or(mix(source_normal, point.normal, strength), UP);
}
