#define_import_path bevy_shadecraft::tessellation::gpu::surface

// The position and normal of the curved, displaced surface at a site.

#import bevy_shadecraft::tessellation::gpu::control_mesh as mesh
#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::Site,
    height::{Member, height_at, map_position, members, slope_at},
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
    along_u: vec3<f32>,
    along_v: vec3<f32>,
    normal: vec3<f32>,
}

fn bezier_point(job: Job, net: u32, uv: vec2<f32>) -> BezierPoint {
    let offset = job.nets + net * 48u;
    let inset = clamp(uv, vec2(INSET), vec2(1.0 - INSET));
    // Measured from the nearest corner, the points of a collapsed edge cancel exactly.
    let origin = vec3_at(offset + 9u * u32(uv.x > 0.5) + 36u * u32(uv.y > 0.5));
    var point = BezierPoint(origin, vec3(0.0), vec3(0.0), UP);
    for (var row = 0u; row < 4u; row++) {
        let at = offset + 12u * row;
        let points = mat4x3(
            vec3_at(at) - origin,
            vec3_at(at + 3u) - origin,
            vec3_at(at + 6u) - origin,
            vec3_at(at + 9u) - origin,
        );
        point.position += points * bernstein(uv.x) * bernstein(uv.y)[row];
        point.along_u += points * bernstein_slope(inset.x) * bernstein(inset.y)[row];
        point.along_v += points * bernstein(inset.x) * bernstein_slope(inset.y)[row];
    }
    point.normal = normalize_or(
        cross(normalize_or(point.along_u, vec3(0.0)), normalize_or(point.along_v, vec3(0.0))),
        UP,
    );
    return point;
}

fn bulge(offset: u32, shape: vec2<f32>, weights: vec3<f32>) -> vec3<f32> {
    let leaving = vec3_at(offset);
    let arriving = vec3_at(offset + 3u);
    return side_bulge(leaving * shape.x + arriving * shape.y, arriving * shape.x + leaving * shape.y, weights);
}

// Its twins on the CPU are `ControlMesh::base` and `BasePoint::displaced`.
fn surface_position(job: Job, site: Site) -> vec3<f32> {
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
        let shape = members[member_index].shape;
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

    if members[member_index].texels != NONE {
        let member = members[member_index];
        var direction = normal;
        if net == NONE {
            normal = vec3_field(wedges + mesh::WEDGE_NORMAL) * steps;
            direction = vec3_field(wedges + mesh::WEDGE_DIRECTION) * steps;
        }
        let height = height_at(member, map_position(member, vec2_field(wedges + mesh::WEDGE_UV) * steps));
        position += height * displacement_step(direction, normal, job.scale);
    }
    return position;
}

// `source_normal` is the mesh's own, which a surface with no strength keeps.
fn surface_normal(job: Job, site: Site, position: vec3<f32>, source_normal: vec3<f32>) -> vec3<f32> {
    let member = members[job.members + job.own_member];
    let wedges = job.wedges + mesh::site_wedges(job, site) * mesh::WEDGE_WORDS;
    let steps = vec3(1.0, mesh::site_weights(site).yz);
    let net = select(NONE, data[mesh::patch_offset(job, site.patch_index) + mesh::PATCH_NET], job.nets != NONE);

    var normal: vec3<f32>;
    var bezier: BezierPoint;
    if net == NONE {
        let rounded = vec3_field(wedges + mesh::WEDGE_NORMAL) * steps;
        normal = normalize_or(mix(source_normal, rounded, min(member.shape.x, 1.0)), UP);
    } else {
        bezier = bezier_point(job, net, vec2_field(wedges + mesh::WEDGE_UV) * steps);
        normal = bezier.normal;
    }
    if member.texels == NONE {
        return normal;
    }

    // The derivatives of the base, of the map position and of the offset, toward two corners.
    let uvs = vec2_field(wedges + mesh::WEDGE_UV);
    let uv_steps = mat2x2(uvs[1], uvs[2]);
    let texel_steps = mat2x2(member.texel_from_uv[0], member.texel_from_uv[1]) * uv_steps;
    var tangents = mat2x3(bezier.along_u, bezier.along_v) * uv_steps;
    var rise = displacement_step(normal, normal, job.scale);
    var turns = mat2x3<f32>();
    if net == NONE {
        let corners = vec3_field(wedges);
        tangents = mat2x3(corners[1] - normal * dot(normal, corners[1]), corners[2] - normal * dot(normal, corners[2]));
        let directions = vec3_field(wedges + mesh::WEDGE_DIRECTION);
        rise = displacement_step(directions * steps, normal, job.scale);
        let across = mat2x3(
            directions[1] - normal * dot(normal, directions[1]),
            directions[2] - normal * dot(normal, directions[2]),
        );
        turns = across * length(rise);
    }

    let area = length(cross(tangents[0] * job.scale, tangents[1] * job.scale));
    let texels_per_metre = sqrt(abs(determinant(texel_steps)) / max(area, 1e-30));
    let footprint = min(job.footprint, job.footprint_per_metre * length((position - job.eye) * job.scale));
    let at = map_position(member, uvs * steps);
    let radius = clamp(footprint * texels_per_metre, 0.5, 4096.0);
    let slopes = slope_at(member, at, radius) * texel_steps;

    let raised = tangents + turns * height_at(member, at);
    let displaced = cross(raised[0] + rise * slopes.x, raised[1] + rise * slopes.y);
    return normalize_or(displaced * sign(dot(cross(raised[0], raised[1]), normal)), normal);
}
