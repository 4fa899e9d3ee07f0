//! Our effects beside the crates that games have. `tools/check-neighbours` runs these, and
//! `docs/neighbours.md` says what they show.

mod avian;
mod floating_origin;
mod hanabi;
mod inspector;
mod scene;
mod vrm;
mod water;
