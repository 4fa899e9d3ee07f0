//! Bicubic Bézier patches on the CPU. `surface.wgsl` evaluates the same on the GPU.

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

/// Control points in four rows along v, of four points along u.
pub(in crate::tessellation) type Net = [Vec3; 16];

/// How far inside the patch normals are taken, since a collapsed edge has no derivative across it.
const INSET: f32 = 2e-3;

fn bernstein(t: f32) -> [f32; 4] {
    let s = 1.0 - t;
    [s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t]
}

fn bernstein_slope(t: f32) -> [f32; 4] {
    let s = 1.0 - t;
    [
        -3.0 * s * s,
        3.0 * s * (s - 2.0 * t),
        3.0 * t * (2.0 * s - t),
        3.0 * t * t,
    ]
}

fn blend(net: &Net, along_u: [f32; 4], along_v: [f32; 4], origin: Vec3) -> Vec3 {
    (0..16)
        .map(|at| (net[at] - origin) * along_u[at % 4] * along_v[at / 4])
        .sum()
}

pub(in crate::tessellation) fn position(net: &Net, uv: Vec2) -> Vec3 {
    blend(net, bernstein(uv.x), bernstein(uv.y), Vec3::ZERO)
}

/// The derivatives along u and v.
pub(in crate::tessellation) fn tangents(net: &Net, uv: Vec2) -> [Vec3; 2] {
    let Vec2 { x: u, y: v } = uv.clamp(Vec2::splat(INSET), Vec2::splat(1.0 - INSET));
    // Measured from the nearest corner, the points of a collapsed edge cancel exactly.
    let origin = net[u.round() as usize * 3 + v.round() as usize * 12];
    [
        blend(net, bernstein_slope(u), bernstein(v), origin),
        blend(net, bernstein(u), bernstein_slope(v), origin),
    ]
}

pub(in crate::tessellation) fn normal(net: &Net, uv: Vec2) -> Vec3 {
    let [along_u, along_v] = tangents(net, uv).map(Vec3::normalize_or_zero);
    along_u.cross(along_v).normalize_or(Vec3::Y)
}

/// Two points that tell a side of one of the patch's two triangles from other curves with its ends.
pub(super) fn inner_points(net: &Net, triangle: usize, side: usize) -> [Vec3; 2] {
    const POINTS: [[[usize; 2]; 3]; 2] = [[[1, 2], [7, 11], [10, 5]], [[5, 10], [14, 13], [8, 4]]];
    POINTS[triangle][side].map(|at| net[at])
}

/// The patches as grids of `cells` by `cells` pairs of triangles.
pub(in crate::tessellation) fn to_mesh(nets: &[Net], cells: u32) -> Mesh {
    let row = cells + 1;
    let grid: Vec<Vec2> = (0..row * row)
        .map(|at| uvec2(at % row, at / row).as_vec2() / cells as f32)
        .collect();
    let sample = |value: fn(&Net, Vec2) -> Vec3| -> Vec<Vec3> {
        nets.iter()
            .flat_map(|net| grid.iter().map(move |&uv| value(net, uv)))
            .collect()
    };
    let indices = (0..nets.len() as u32 * cells * cells).flat_map(|cell| {
        let (net, y, x) = (cell / (cells * cells), cell / cells % cells, cell % cells);
        [0, 1, row + 1, 0, row + 1, row].map(|corner| (net * row + y) * row + x + corner)
    });
    Mesh::new(
        PrimitiveTopology::TriangleList,
        RenderAssetUsages::default(),
    )
    .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, sample(position))
    .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, sample(normal))
    .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, grid.repeat(nets.len()))
    .with_inserted_indices(Indices::U32(indices.collect()))
}
