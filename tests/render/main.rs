//! Every test that needs a GPU. They share one binary, since each would take seconds to link.

mod geometry;
mod stage;
mod surface;
mod tessellation;
