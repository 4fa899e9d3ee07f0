//! What players' GPUs refuse or get wrong, and software drivers let pass.

mod far_away;
mod sample_mask;
mod slots;
