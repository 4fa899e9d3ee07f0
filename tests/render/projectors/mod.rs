//! Projectors as light and as paint.

mod beams;
mod decals;
