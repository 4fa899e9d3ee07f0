#define_import_path bevy_shadecraft::tessellation::gpu::surface

// The position and normal of the curved surface at a site.

#import bevy_shadecraft::tessellation::gpu::control_mesh as mesh
#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::Site,
    plan::{Job, NONE, data, vec2_at, vec3_at},
    shapes::{bernstein, bernstein_slope, displacement_step, normalize_or, side_bulge},
}

// How far inside a Bézier patch normals are taken; a collapsed edge has no derivative across it.
const INSET: f32 = 2e-3;
const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// For each member of each job, how its bulges are mixed; see `Shape` in `control/mod.rs`.
@group(0) @binding(3) var<storage> member_shapes: array<vec2<f32>>;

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
}

fn bezier_point(job: Job, net: u32, uv: vec2<f32>) -> BezierPoint {
    let offset = job.nets + net * 48u;
    let inset = clamp(uv, vec2(INSET), vec2(1.0 - INSET));
    // Measured from the nearest corner, the points of a collapsed edge cancel exactly.
    let origin = vec3_at(offset + 9u * u32(uv.x > 0.5) + 36u * u32(uv.y > 0.5));
    var point = BezierPoint(origin, UP);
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
    return point;
}

fn bulge(offset: u32, shape: vec2<f32>, weights: vec3<f32>) -> vec3<f32> {
    let leaving = vec3_at(offset);
    let arriving = vec3_at(offset + 3u);
    return side_bulge(leaving * shape.x + arriving * shape.y, arriving * shape.x + leaving * shape.y, weights);
}

// Raised by `height` metres. `CurvedPatch` does the same on the CPU.
fn surface_position(job: Job, site: Site, height: f32) -> vec3<f32> {
    let record = mesh::patch_offset(job, site.patch_index);
    let member_index = job.members + data[record + mesh::PATCH_MEMBER];
    let net = select(NONE, data[record + mesh::PATCH_NET], job.nets != NONE);
    let wedges = job.wedges + mesh::site_wedges(job, site) * mesh::WEDGE_WORDS;
    let weights = mesh::site_weights(site);
    let steps = vec3(1.0, weights.yz);

    var position: vec3<f32>;
    var normal: vec3<f32>;
    if net == NONE {
        let bulges = record + mesh::PATCH_BULGES + 6u * mesh::site_corners(site);
        let shape = member_shapes[member_index];
        position = vec3_field(wedges) * steps
            + (bulge(bulges.x, shape, weights) + bulge(
                bulges.y,
                shape,
                weights.yzx,
            ) + bulge(bulges.z, shape, weights.zxy));
    } else {
        let point = bezier_point(job, net, vec2_field(wedges + mesh::WEDGE_UV) * steps);
        position = point.position;
        normal = point.normal;
    }

    if height != 0.0 {
        var direction = normal;
        if net == NONE {
            normal = vec3_field(wedges + mesh::WEDGE_NORMAL) * steps;
            direction = vec3_field(wedges + mesh::WEDGE_DIRECTION) * steps;
        }
        position += height * displacement_step(direction, normal, job.scale);
    }
    return position;
}

// Before displacement. `source_normal` is the mesh's own, which a surface with no strength keeps.
fn base_normal(job: Job, site: Site, source_normal: vec3<f32>) -> vec3<f32> {
    let wedges = job.wedges + mesh::site_wedges(job, site) * mesh::WEDGE_WORDS;
    let steps = vec3(1.0, mesh::site_weights(site).yz);
    let net = select(NONE, data[mesh::patch_offset(job, site.patch_index) + mesh::PATCH_NET], job.nets != NONE);
    if net != NONE {
        return bezier_point(job, net, vec2_field(wedges + mesh::WEDGE_UV) * steps).normal;
    }
    let strength = min(member_shapes[job.members + job.own_member].x, 1.0);
    return normalize_or(mix(source_normal, vec3_field(wedges + mesh::WEDGE_NORMAL) * steps, strength), UP);
}
