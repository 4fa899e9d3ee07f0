mod adaptive;
mod budget;
mod cameras;
pub mod displacement;
pub mod drawing;
mod generator;
mod ground;
mod hard_surfaces;
mod land;
mod live;
mod maps;
mod meshes;
mod patches;
mod physics;
mod relief;
mod seams;
mod stages;
mod subdivision;
mod world;

use bevy::prelude::*;

const SMALL: UVec2 = uvec2(32, 32);

/// An icosahedron with the normals of its sphere.
fn coarse_ball() -> Mesh {
    Sphere::new(1.0).mesh().ico(0).unwrap()
}
