//! Turns a soup of triangles into curved patches.

use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    Attributes, BEND_STEPS, ControlMesh, Member, Patch, PatchTree, Plane, Wedge,
    limit::Limit,
    rims::Rims,
    smoothing::Smoothing,
    soup::Soup,
    weld::{NONE, corner_of},
};
use crate::tessellation::Id;

/// An edge owner for a side that is a single point, as at the tip of the teapot's lid.
const COLLAPSED: u32 = NONE;

impl ControlMesh {
    /// The control mesh of `members[own]`. Members come in the same order for all that meet.
    /// All must have been welded without a refusal.
    pub fn new(members: &[Member], own: usize) -> Self {
        let mut soup = Soup::new(members, own);
        let mut smoothing = Smoothing::new(&soup, members);
        let limit = Limit::fit(&mut soup, &mut smoothing, members);
        let rims = Rims::new(&soup, members);
        let (wedges, wedge_of, own_vertices) = wedges(&soup, &smoothing, members);

        let mut nets = Vec::new();
        let mut patches = Vec::with_capacity(soup.faces.len());
        for (at, face) in soup.faces.iter().enumerate() {
            let Member {
                source,
                transform,
                rounding,
                ..
            } = &members[face.member];
            let net = source.nets.get(face.index / 2).map_or(NONE, |net| {
                nets.push(net.map(|point| transform.transform_point3(point)));
                nets.len() as u32 - 1
            });
            let sides = [0, 1, 2].map(|side| at * 3 + side);
            patches.push(Patch {
                wedges: sides.map(|corner| wedge_of[corner]),
                member: face.member as u32,
                net,
                edge_owners: sides.map(|side| edge_owner(&soup, side)),
                bulges: sides.map(|side| {
                    let [a, b] = [0, 1].map(|end| bulge(&soup, &smoothing, &rims, side, end));
                    // Phong tessellation is the cubic whose control points both have the sum.
                    limit.bulges(
                        &soup,
                        side,
                        if rounding.is_phong {
                            [a + b; 2]
                        } else {
                            [a, b]
                        },
                    )
                }),
                bends: sides.map(|side| {
                    let steps = (limit.bend(&smoothing, side) * BEND_STEPS).round();
                    steps.extend(0.0).to_array().map(|steps| steps as i8)
                }),
                hard_parts: hard_parts(&soup, |corner| &wedges[wedge_of[corner] as usize], at),
            });
        }

        let source = &members[own].source;
        let own_sides = soup.own_faces.start * 3..soup.own_faces.end * 3;
        let (mut total_length, mut max_bulge) = (0.0, 0.0_f32);
        for side in own_sides.clone() {
            total_length += soup.along(side).length();
            let [leaving, arriving] = patches[side / 3].bulges[side % 3];
            max_bulge = max_bulge.max(leaving.length()).max(arriving.length());
        }
        let corner = |side: usize| soup.position(side) - soup.position(own_sides.start);
        let volume: f32 = (own_sides.clone().step_by(3))
            .map(|side| corner(side).dot(corner(side + 1).cross(corner(side + 2))))
            .sum();
        let mut attributes =
            Attributes::new(source, &own_vertices).expect("welding has checked the layout");
        for (target, morphs) in attributes.morphs.chunks_mut(own_vertices.len()).enumerate() {
            if let Some(offsets) = limit.morph(&soup, members, target) {
                (morphs.iter_mut().zip(&wedges)).for_each(|(morph, wedge)| {
                    morph.position = offsets[soup.point(wedge.owner as usize)]
                });
            }
        }
        let mut mesh = Self {
            id: Id::new(),
            source: source.id,
            attributes,
            own_wedge_count: own_vertices.len() as u32,
            own_patches: soup.own_faces.clone(),
            bounds: source.accepted().bounds,
            mean_edge: total_length / own_sides.len() as f32,
            is_closed: source.accepted().border.is_empty() && volume > 0.0,
            max_bulge,
            common_direction: Some(wedges[0].direction).filter(|&first| {
                nets.is_empty()
                    && wedges
                        .iter()
                        .all(|wedge| wedge.normal.abs_diff_eq(first, 1e-6))
            }),
            has_hard_edges: patches.iter().any(|patch| patch.hard_parts != 0),
            to_members: members
                .iter()
                .map(|member| member.transform.inverse())
                .collect(),
            faces: soup.faces.iter().map(|face| face.index as u32).collect(),
            tree: default(),
            plane: None,
            sags: default(),
            wedges,
            patches,
            nets,
            rings: soup.rings,
        };
        mesh.tree = PatchTree::new(&mesh);
        mesh.plane = Plane::fit(&mesh);
        mesh
    }
}

/// The wedges, own ones first; the wedge of each corner; and the source vertex and unrounded normal
/// of each own wedge.
fn wedges(
    soup: &Soup,
    smoothing: &Smoothing,
    members: &[Member],
) -> (Vec<Wedge>, Vec<u32>, Vec<(u32, Vec3)>) {
    let corners = 0..soup.sides.len();
    let mut directions = vec![Vec3::ZERO; soup.points.len()];
    let mut owners = vec![NONE; soup.points.len()];
    for corner in corners.clone() {
        let point = soup.point(corner);
        directions[point] += smoothing.shading_normal[corner] * smoothing.angle[corner];
        if owners[point] == NONE && soup.faces[corner / 3].corner_normals[corner % 3] != Vec3::ZERO
        {
            owners[point] = corner as u32;
        }
    }

    let (mut wedges, mut own_vertices) = (Vec::new(), Vec::new());
    let mut wedge_of = vec![NONE; corners.len()];
    let mut known = HashMap::with_capacity(soup.points.len());
    let own = soup.own_faces.start * 3..soup.own_faces.end * 3;
    for corner in own.clone().chain(0..own.start).chain(own.end..corners.end) {
        let (face, point) = (&soup.faces[corner / 3], soup.point(corner));
        let (vertex, source) = (face.vertices[corner % 3], &members[face.member].source);
        let key = (face.member, vertex, smoothing.sheet[corner]);
        wedge_of[corner] = *known.entry(key).or_insert_with(|| {
            // The two sides of a leaf cancel, and then neither moves.
            let direction = directions[point];
            let direction = if direction.length() > 1e-3 {
                direction.normalize()
            } else {
                Vec3::ZERO
            };
            let normal =
                smoothing.shading_normal[corner].normalize_or(direction.normalize_or(Vec3::Y));
            let uv = source.uv(vertex);
            if soup.is_own(corner) {
                own_vertices.push((vertex, source.normal(vertex).unwrap_or(normal)));
            }
            if owners[point] == NONE {
                owners[point] = corner as u32;
            }
            wedges.push(Wedge {
                position: soup.points[point],
                direction,
                normal,
                uv: uv
                    .filter(|uv| uv.abs().cmplt(Vec2::splat(1e4)).all())
                    .unwrap_or_default(),
                owner: owners[point],
            });
            wedges.len() as u32 - 1
        });
    }
    (wedges, wedge_of, own_vertices)
}

/// Returns [`Patch::hard_parts`] for a face. `wedge` gives that of any corner.
fn hard_parts<'a>(soup: &Soup, wedge: impl Fn(usize) -> &'a Wedge, face: usize) -> u32 {
    let differ = |a: Vec3, b: Vec3| a.dot(b) < 0.9999;
    let bits = |at: usize| {
        let side = 3 * face + at;
        let differs_at = |end: usize| {
            let mut others = soup
                .rings
                .around(side)
                .map(|other| soup.rings.matching_corner(side, end, other));
            others.any(|other| differ(wedge(other).normal, wedge(corner_of(side, end)).normal))
        };
        let is_hard_corner = differ(wedge(side).normal, wedge(side).direction);
        (u32::from(differs_at(0) || differs_at(1)) | u32::from(is_hard_corner) << 3) << at
    };
    bits(0) | bits(1) | bits(2)
}

fn edge_owner(soup: &Soup, side: usize) -> u32 {
    let points = soup.sides[side];
    if points.iter().all(|&point| point == points[0]) {
        return COLLAPSED;
    }
    soup.rings.first[side] << 1 | u32::from(soup.rings.reversed[side])
}

/// How far the inner control point near one end of a side lies from the straight edge.
fn bulge(soup: &Soup, smoothing: &Smoothing, rims: &Rims, side: usize, end: usize) -> Vec3 {
    let edge = soup.position(corner_of(side, 1 - end)) - soup.position(corner_of(side, end));
    let mut normals = (soup.rings.around(side))
        .map(|other| smoothing.shape_normal[soup.rings.matching_corner(side, end, other)])
        .filter(|&normal| normal != Vec3::ZERO);
    let Some(normal) = normals.next() else {
        return Vec3::ZERO;
    };
    // Vlachos et al. 2001, "Curved PN triangles": drop the point a third along onto the tangent plane.
    let onto_plane = |normal: Vec3| -edge.dot(normal) * normal / 3.0;
    let onto_line = |tangent: Vec3| (edge.project_onto_normalized(tangent) - edge) / 3.0;

    let bulge = match normals.find(|&other| normal.cross(other).length() > 1e-3) {
        None if soup.is_open(side) => rims
            .tangent(soup.point(corner_of(side, end)), edge, normal)
            .map_or(onto_plane(normal), onto_line),
        None => onto_plane(normal),
        // A crease leaves along the line that both tangent planes share. That keeps a cylinder's
        // rim a circle and its cap flat.
        Some(other) => match normal.cross(other).normalize() {
            tangent if tangent.dot(edge).abs() > 0.7 * edge.length() => onto_line(tangent),
            _ => std::cmp::min_by(onto_plane(normal), onto_plane(other), |a, b| {
                a.length().total_cmp(&b.length())
            }),
        },
    };
    // What rounding leaves on a flat face must not count as curvature.
    if bulge.length() > 1e-4 * edge.length() {
        bulge
    } else {
        Vec3::ZERO
    }
}
