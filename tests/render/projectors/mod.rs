//! Projectors as light and as paint.

mod beams;
mod bound;
mod decals;
mod depth_maps;
mod many;
