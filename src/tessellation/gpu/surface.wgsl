#define_import_path bevy_shadecraft::tessellation::gpu::surface

// The position and normal of the curved surface at a site.

#import bevy_shadecraft::tessellation::gpu::control_mesh as mesh
#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::Site,
    heights::{height_at, members, slope_at},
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
    uv: vec2<f32>,
    // How the position, the direction of displacement and the UV change toward the site's second and third corner.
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

fn base_point(job: Job, site: Site) -> BasePoint {
    let wedges = job.wedges + mesh::site_wedges(job, site) * mesh::WEDGE_WORDS;
    let weights = mesh::site_weights(site);
    let steps = vec3(1.0, weights.yz);
    let uvs = vec2_field(wedges + mesh::WEDGE_UV);

    var point: BasePoint;
    point.member = member_of(job, site);
    point.uv = uvs * steps;
    point.uv_steps = mat2x2(uvs[1], uvs[2]);
    var direction: vec3<f32>;
    if net_of(job, site) == NONE {
        let bulges = mesh::patch_offset(job, site.patch_index) + mesh::PATCH_BULGES + 6u * mesh::site_corners(site);
        let curved = bulge(bulges.x, weights) + bulge(bulges.y, weights.yzx) + bulge(bulges.z, weights.zxy);
        let corners = vec3_field(wedges);
        let directions = vec3_field(wedges + mesh::WEDGE_DIRECTION);
        point.position = corners * steps + curved * members[point.member].strength;
        point.normal = vec3_field(wedges + mesh::WEDGE_NORMAL) * steps;
        point.tangents = mat2x3(corners[1], corners[2]);
        point.turns = mat2x3(directions[1], directions[2]);
        direction = directions * steps;
    } else {
        let on_net = bezier_point(job, net_of(job, site), point.uv);
        point.position = on_net.position;
        point.normal = on_net.normal;
        point.tangents = on_net.tangents * point.uv_steps;
        direction = on_net.normal;
    }
    point.step = displacement_step(direction, point.normal, job.scale);
    return point;
}

fn displaced_position(point: BasePoint) -> vec3<f32> {
    let height = height_at(point.member, point.uv);
    return select(point.position + height * point.step, point.position, height == 0.0);
}

// Tilts a unit `normal` by the slope of the maps, averaged over `footprint` metres either way.
fn displaced_normal(job: Job, point: BasePoint, normal: vec3<f32>, footprint: f32) -> vec3<f32> {
    let across = mat3x3(vec3(1.0, 0.0, 0.0) - normal * normal.x, vec3(0.0, 1.0, 0.0) - normal * normal.y, vec3(0.0, 0.0, 1.0) - normal * normal.z);
    var tangents = across * point.tangents;
    let area = length(cross(tangents[0] * job.scale, tangents[1] * job.scale));
    if any(point.turns[0] != vec3(0.0)) || any(point.turns[1] != vec3(0.0)) {
        tangents += across * point.turns * (length(point.step) * height_at(point.member, point.uv));
    }
    let radius = footprint * sqrt(abs(determinant(point.uv_steps)) / max(area, 1e-30));
    let rises = slope_at(point.member, point.uv, radius) * point.uv_steps;
    let tilted = cross(tangents[0] + point.step * rises.x, tangents[1] + point.step * rises.y);
    return normalize_or(select(tilted, -tilted, dot(cross(tangents[0], tangents[1]), normal) < 0.0), normal);
}

// Returns the unit normal before displacement. `source_normal` is the mesh's own, which a surface with no strength keeps.
fn base_normal(job: Job, site: Site, point: BasePoint, source_normal: vec3<f32>) -> vec3<f32> {
    let strength = select(1.0, min(members[point.member].strength, 1.0), net_of(job, site) == NONE);
    return normalize_or(mix(source_normal, point.normal, strength), UP);
}
