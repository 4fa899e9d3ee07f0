//! Writes the model's triangles as Wavefront OBJ.

use std::{
    error::Error,
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use bevy::{
    mesh::{PrimitiveTopology, VertexAttributeValues},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::Headless;

use crate::common::Selected;

#[derive(Component)]
struct Baked(Mesh);

pub fn write_obj(app: &mut Headless, path: &Path) -> Result<(), Box<dyn Error>> {
    let world = app.world_mut();
    let model = world
        .query_filtered::<Entity, With<Selected>>()
        .single(world)?;
    let parts = headless::meshes_under(world, model);
    world.add_observer(|baked: On<TessellationBaked>, mut commands: Commands| {
        if let Ok(mesh) = &baked.mesh {
            commands.entity(baked.entity).insert(Baked(mesh.clone()));
        }
    });
    for &part in &parts {
        world.entity_mut(part).insert(BakeTessellation);
    }
    app.wait_while(|world| {
        world
            .try_query::<&BakeTessellation>()
            .is_some_and(|mut requests| requests.iter(world).next().is_some())
    });
    app.settle()?;

    let world = app.world();
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        let mut written = 0;
        for &part in &parts {
            let source = || {
                world
                    .resource::<Assets<Mesh>>()
                    .get(world.get::<Mesh3d>(part)?)
            };
            // Only the viewer turns the root.
            let placement = if part == model {
                Mat4::IDENTITY
            } else {
                headless::placement(world, part)
            };
            if let Some(mesh) = world
                .get::<Baked>(part)
                .map(|baked| &baked.0)
                .or_else(source)
            {
                written += write_mesh(&mut file, mesh, placement, written)?;
            }
        }
        file.flush()
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("{}", path.display());
    Ok(())
}

/// Returns the number of vertices written; `before` is that of the earlier meshes.
fn write_mesh(
    file: &mut impl Write,
    mesh: &Mesh,
    placement: Mat4,
    before: usize,
) -> io::Result<usize> {
    let vectors = |attribute| {
        mesh.attribute(attribute)
            .and_then(VertexAttributeValues::as_float3)
            .unwrap_or_default()
    };
    let (positions, normals) = (
        vectors(Mesh::ATTRIBUTE_POSITION),
        vectors(Mesh::ATTRIBUTE_NORMAL),
    );
    let uvs = match mesh.attribute(Mesh::ATTRIBUTE_UV_0) {
        Some(VertexAttributeValues::Float32x2(uvs)) => &uvs[..],
        _ => &[],
    };
    let order: Vec<usize> = mesh
        .indices()
        .map_or((0..positions.len()).collect(), |indices| {
            indices.iter().collect()
        });
    let triangles: Vec<[usize; 3]> = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => order.as_chunks().0.into(),
        PrimitiveTopology::TriangleStrip => (2..order.len())
            .map(|last| {
                [
                    order[last - 2 + last % 2],
                    order[last - 1 - last % 2],
                    order[last],
                ]
            })
            .collect(),
        _ => return Ok(0),
    };

    let for_normals = placement.inverse().transpose();
    for (vertex, &position) in positions.iter().enumerate() {
        let Vec3 { x, y, z } = placement.transform_point3(position.into());
        let normal = for_normals
            .transform_vector3(normals.get(vertex).copied().unwrap_or_default().into())
            .normalize_or(Vec3::Y);
        let [u, v] = uvs.get(vertex).copied().unwrap_or_default();
        writeln!(
            file,
            "v {x} {y} {z}\nvt {u} {}\nvn {} {} {}",
            1.0 - v,
            normal.x,
            normal.y,
            normal.z
        )?;
    }
    for mut corners in triangles {
        if placement.determinant() < 0.0 {
            corners.reverse();
        }
        let [a, b, c] = corners.map(|corner| before + corner + 1);
        writeln!(file, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
    }
    Ok(positions.len())
}
