//! Measurements of meshes, made without the crate's help.

use std::collections::{HashMap, HashSet};

use bevy::{
    asset::RenderAssetUsages,
    math::{DVec2, DVec3},
    mesh::{MeshVertexAttribute, PrimitiveTopology},
    prelude::*,
};

pub type Triangle = [Vec3; 3];

pub fn attribute<T: bytemuck::Pod>(mesh: &Mesh, attribute: MeshVertexAttribute) -> Vec<T> {
    bytemuck::pod_collect_to_vec(mesh.attribute(attribute).expect(attribute.name).get_bytes())
}

pub fn positions(mesh: &Mesh) -> Vec<Vec3> {
    attribute(mesh, Mesh::ATTRIBUTE_POSITION)
}

pub fn indices(mesh: &Mesh) -> Vec<usize> {
    mesh.indices()
        .map_or((0..mesh.count_vertices()).collect(), |indices| {
            indices.iter().collect()
        })
}

pub fn triangles(mesh: &Mesh) -> Vec<Triangle> {
    let positions = positions(mesh);
    indices(mesh)
        .as_chunks::<3>()
        .0
        .iter()
        .map(|corners| corners.map(|corner| positions[corner]))
        .collect()
}

pub fn mesh_of(triangles: &[Triangle]) -> Mesh {
    Mesh::new(
        PrimitiveTopology::TriangleList,
        RenderAssetUsages::default(),
    )
    .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, triangles.concat())
}

pub fn face_normal([a, b, c]: Triangle) -> Vec3 {
    (b - a)
        .as_dvec3()
        .cross((c - a).as_dvec3())
        .normalize()
        .as_vec3()
}

/// The nearest triangle that a ray meets, and the weights of its corners there.
pub fn first_hit(ray: Ray3d, triangles: &[Triangle]) -> Option<(usize, DVec3)> {
    let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
    let hits = triangles
        .iter()
        .enumerate()
        .filter_map(|(index, triangle)| {
            let [a, b, c] = triangle.map(|corner| corner.as_dvec3());
            let sides = bevy::math::DMat3::from_cols(b - a, c - a, -direction);
            let [u, v, distance] = (sides.inverse() * (origin - a)).to_array();
            let weights = DVec3::new(1.0 - u - v, u, v);
            (weights.cmpge(DVec3::ZERO).all() && distance > 0.0)
                .then_some((distance, index, weights))
        });
    hits.min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, index, weights)| (index, weights))
}

/// The edges that an odd number of triangles use, comparing positions to the last bit.
pub fn open_edges(triangles: &[Triangle]) -> Vec<[[u32; 3]; 2]> {
    let mut uses: HashMap<_, u32> = HashMap::new();
    for triangle in triangles {
        // Adding zero makes -0 the same as 0.
        let corners = triangle.map(|corner| (corner + 0.0).to_array().map(f32::to_bits));
        for side in 0..3 {
            let (a, b) = (corners[side], corners[(side + 1) % 3]);
            *uses.entry([a.min(b), a.max(b)]).or_default() += u32::from(a != b);
        }
    }
    uses.into_iter()
        .filter(|(_, uses)| uses % 2 == 1)
        .map(|(edge, _)| edge)
        .collect()
}

/// The number of independent loops of open edges. Cutting edges keeps it; any crack adds one.
pub fn open_loops(triangles: &[Triangle]) -> usize {
    open_loops_beyond(triangles, 0.0)
}

/// Leaves out the loops whose edges are all shorter than `length`. An open border that doubles back on itself, as
/// at the tip of Newell's spoon, makes one wherever two of its points coincide.
pub fn open_loops_beyond(triangles: &[Triangle], length: f32) -> usize {
    let is_long = |edge: &[[u32; 3]; 2]| {
        let [a, b] = edge.map(|point| Vec3::from(point.map(f32::from_bits)));
        a.distance(b) >= length
    };
    let mut edges = open_edges(triangles);
    edges.sort_by_key(is_long);
    let mut parts: Vec<HashSet<[u32; 3]>> = Vec::new();
    let mut part_of: HashMap<[u32; 3], usize> = HashMap::new();
    let mut loops = 0;
    for edge in edges {
        let [a, b] = edge.map(|point| {
            *part_of.entry(point).or_insert_with(|| {
                parts.push([point].into());
                parts.len() - 1
            })
        });
        let (small, large) = if parts[a].len() < parts[b].len() {
            (a, b)
        } else {
            (b, a)
        };
        loops += usize::from(a == b && is_long(&edge));
        for point in std::mem::take(&mut parts[small]) {
            part_of.insert(point, large);
            parts[large].insert(point);
        }
    }
    loops
}

/// A point of the PN triangle with these corners and normals, as Vlachos et al. 2001 define it.
pub fn pn_point(p: [DVec3; 3], n: [DVec3; 3], at: DVec3) -> DVec3 {
    let control = |i: usize, j: usize| (2.0 * p[i] + p[j] - (p[j] - p[i]).dot(n[i]) * n[i]) / 3.0;
    let pairs = [(0, 1), (1, 0), (1, 2), (2, 1), (2, 0), (0, 2)];
    let edge_mean = pairs.iter().map(|&(i, j)| control(i, j)).sum::<DVec3>() / 6.0;
    let center = edge_mean + (edge_mean - (p[0] + p[1] + p[2]) / 3.0) / 2.0;
    (0..3).map(|i| p[i] * at[i].powi(3)).sum::<DVec3>()
        + pairs
            .iter()
            .map(|&(i, j)| control(i, j) * 3.0 * at[i] * at[i] * at[j])
            .sum::<DVec3>()
        + center * 6.0 * at.element_product()
}

/// The Catmull-Rom surface through the texel centres of a clamped map, within the range of the texels that it reads.
pub fn smooth_height(side: u32, texel: &impl Fn(UVec2) -> f32, uv: DVec2) -> f64 {
    let kernel = |x: f64| match x.abs() {
        x if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
        x => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
    };
    let at = uv * f64::from(side) - 0.5;
    let taps =
        (0..16).map(|tap| at.floor() + DVec2::new(f64::from(tap % 4 - 1), f64::from(tap / 4 - 1)));
    let (mut sum, mut low, mut high) = (0.0, f64::MAX, f64::MIN);
    for tap in taps {
        let value = f64::from(texel(
            tap.clamp(DVec2::ZERO, DVec2::splat(f64::from(side - 1)))
                .as_uvec2(),
        ));
        sum += value * kernel(at.x - tap.x) * kernel(at.y - tap.y);
        (low, high) = (low.min(value), high.max(value));
    }
    sum.clamp(low, high)
}

/// Hills from 0 to 1 with bumps on them.
pub fn hills(at: UVec2) -> f32 {
    let at = at.as_vec2();
    0.5 + 0.3 * (at.x * 0.05).sin() * (at.y * 0.04).cos()
        + 0.1 * (at.x * 0.21 + at.y * 0.13).sin()
        + 0.02 * (at.x * 0.9).sin() * (at.y * 1.1).sin()
}

/// Unrelated values from 0 to 1, which do not tile.
pub fn noise(at: UVec2) -> f32 {
    fastrand::Rng::with_seed(u64::from(at.x) << 32 | u64::from(at.y)).f32()
}
