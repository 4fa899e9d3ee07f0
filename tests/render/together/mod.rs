//! All effects at once: on every kind of camera and device, and with bad input.

mod bad_input;
mod devices;
mod gallery;
mod matrix;
mod saved;
mod uniformity;
