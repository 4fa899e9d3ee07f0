//! Tells shaders how the UVs of a very large mesh run near the cameras.
//!
//! On a planet of 20 km, neighbouring f32 UVs are 7 mm apart. Several pixels at the player's feet then have
//! one UV, and its derivatives are noise. So the shader predicts them from the gradients of the nearest
//! triangle, and takes the prediction as far as it lies within the rounding of what it has measured.

use bevy::{
    camera::primitives::Aabb,
    ecs::entity::EntityHashMap,
    math::bounding::Aabb3d,
    mesh::{PrimitiveTopology, VertexAttributeValues},
    platform::collections::HashMap,
    prelude::*,
};

use super::{Bump, DerivedTangents};
use crate::{
    common::{inherit::Inherited, relief::ReliefShading, usage::is_any_in_use},
    shading::{
        extension::UV_GRADIENTS,
        merge::{MergeSystems, Outdated},
    },
};

/// The least radius, in metres. On a smaller mesh, rounding is under a hundredth of a pixel's step from a metre away.
const LEAST_RADIUS: f32 = 50.0;
/// From further away than this share of a mesh's radius, it is under a thousandth.
const REACH: f32 = 0.25;
/// A finer mesh has a sample of so many of its triangles searched.
const MOST_TRIANGLES: usize = 4096;

/// For each large mesh near a camera, the nearest triangles. The columns are a triangle's centre and the
/// gradients of u and v, in the mesh's space.
#[derive(Resource, Default)]
struct NearestTriangles(EntityHashMap<Vec<Mat3>>);

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<NearestTriangles>().add_systems(
        PostUpdate,
        (
            find_nearest.in_set(MergeSystems::Notice),
            apply.in_set(MergeSystems::Complete),
        )
            .run_if(is_any_in_use),
    );
}

type ReadsUvSteps = Or<(
    With<Inherited<Bump>>,
    With<Inherited<DerivedTangents>>,
    With<ReliefShading>,
)>;

fn find_nearest(
    (mut nearest, mut outdated): (ResMut<NearestTriangles>, ResMut<Outdated>),
    entities: Query<(Entity, &Mesh3d, &Aabb, &GlobalTransform), ReadsUvSteps>,
    exact: Query<
        &ReliefShading,
        (
            Without<Inherited<Bump>>,
            Without<Inherited<DerivedTangents>>,
        ),
    >,
    cameras: Query<&GlobalTransform, With<Camera3d>>,
    (meshes, mut events): (Res<Assets<Mesh>>, MessageReader<AssetEvent<Mesh>>),
    mut known: Local<HashMap<AssetId<Mesh>, Vec<Mat3>>>,
) {
    for event in events.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id } =
            event
        {
            known.remove(id);
        }
    }
    let mut before = std::mem::take(&mut nearest.0);
    for (entity, mesh, aabb, transform) in &entities {
        let is_plane = || exact.get(entity).is_ok_and(|relief| relief.plane.is_some());
        if transform.radius_vec3a(aabb.half_extents) < LEAST_RADIUS || is_plane() {
            continue;
        }
        let (bounds, local_from_world) = (
            Aabb3d::new(aabb.center, aabb.half_extents),
            transform.affine().inverse(),
        );
        let eyes: Vec<Vec3A> = (cameras.iter())
            .map(|camera| local_from_world.transform_point3a(camera.translation_vec3a()))
            .filter(|&eye| {
                bounds.closest_point(eye).distance(eye) < REACH * aabb.half_extents.length()
            })
            .collect();
        if eyes.is_empty() {
            continue;
        }
        let triangles = (known.entry(mesh.id()))
            .or_insert_with(|| meshes.get(mesh).and_then(gradients).unwrap_or_default());
        let found = nearest_to(&eyes, triangles);
        if before.remove(&entity).as_ref() != Some(&found) {
            outdated.extend([entity]);
        }
        nearest.0.insert(entity, found);
    }
    outdated.extend(before.into_keys());
}

/// Returns the nearest triangles in the order of the mesh, so that the result changes only when other triangles come near.
fn nearest_to(eyes: &[Vec3A], triangles: &[Mat3]) -> Vec<Mat3> {
    let distance = |triangle: &Mat3| {
        let distances = eyes
            .iter()
            .map(|eye| eye.distance_squared(triangle.x_axis.into()));
        distances.fold(f32::INFINITY, f32::min)
    };
    let mut ranked: Vec<(f32, usize)> = triangles.iter().map(distance).zip(0..).collect();
    if ranked.len() > UV_GRADIENTS {
        ranked.select_nth_unstable_by(UV_GRADIENTS, |a, b| a.0.total_cmp(&b.0));
        ranked.truncate(UV_GRADIENTS);
    }
    ranked.sort_by_key(|&(_, index)| index);
    ranked.iter().map(|&(_, index)| triangles[index]).collect()
}

/// `None` unless it is a list of triangles with UVs, and keeps its data in the main world.
fn gradients(mesh: &Mesh) -> Option<Vec<Mat3>> {
    let positions = mesh
        .try_attribute(Mesh::ATTRIBUTE_POSITION)
        .ok()?
        .as_float3()?;
    let (Ok(VertexAttributeValues::Float32x2(uvs)), PrimitiveTopology::TriangleList) = (
        mesh.try_attribute(Mesh::ATTRIBUTE_UV_0),
        mesh.primitive_topology(),
    ) else {
        return None;
    };
    let indices: Vec<usize> = match mesh.try_indices_option().ok()? {
        Some(indices) => indices.iter().collect(),
        None => (0..positions.len()).collect(),
    };
    let (triangles, _) = indices.as_chunks::<3>();
    // Steps of the golden ratio spread the sample evenly, where every nth triangle could be one column of a grid.
    let is_sampled = |index: usize| {
        (index as f64 * std::f64::consts::GOLDEN_RATIO).fract() * (triangles.len() as f64)
            < MOST_TRIANGLES as f64
    };
    let of_triangle = |corners: &[usize; 3]| {
        let corner = |at: usize| {
            Some((
                Vec3::from(*positions.get(corners[at])?),
                Vec2::from(*uvs.get(corners[at])?),
            ))
        };
        let [(a, uv_a), (b, uv_b), (c, uv_c)] = [corner(0)?, corner(1)?, corner(2)?];
        // The rows of this inverse are the gradients of the barycentric coordinates of b and c.
        let dual = Mat3::from_cols(b - a, c - a, (b - a).cross(c - a).try_normalize()?).inverse();
        let [u, v] = [0, 1]
            .map(|axis| dual.row(0) * (uv_b - uv_a)[axis] + dual.row(1) * (uv_c - uv_a)[axis]);
        Some(Mat3::from_cols((a + b + c) / 3.0, u, v)).filter(Mat3::is_finite)
    };
    let sampled = triangles
        .iter()
        .enumerate()
        .filter(|&(index, _)| is_sampled(index));
    Some(
        sampled
            .filter_map(|(_, corners)| of_triangle(corners))
            .collect(),
    )
}

fn apply(mut outdated: ResMut<Outdated>, nearest: Res<NearestTriangles>) {
    for (mesh, surface) in outdated.drafts() {
        if let Some(triangles) = nearest.0.get(&mesh) {
            surface.uv_gradients.clone_from(triangles);
            surface.settings.uv_gradient_count = triangles.len() as u32;
        }
    }
}
