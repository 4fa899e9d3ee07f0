//! All effects at once: on every kind of camera and device, and with bad input.

mod bad_input;
pub mod devices;
pub mod gallery;
mod matrix;
mod removal;
pub mod saved;
mod uniformity;
