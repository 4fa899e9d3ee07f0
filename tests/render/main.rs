//! Every test that needs a GPU. They share one binary, since each would take seconds to link.

mod cameras;
mod fog;
mod geometry;
mod lines;
mod models;
mod own_material;
mod rules;
mod stage;
mod surface;
mod tessellation;
mod together;
