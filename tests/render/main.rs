//! Every test that needs a GPU. They share one binary, since each would take seconds to link.

mod back_ends;
mod cameras;
mod changes;
mod fog;
mod geometry;
mod hardware;
mod lines;
mod manual;
mod models;
mod neighbours;
mod order;
mod pipelines;
mod projectors;
mod rooms;
mod rules;
mod shared_targets;
mod stage;
mod surface;
mod tessellation;
mod test_material;
mod together;
