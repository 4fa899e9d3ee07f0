//! Frame times against other line crates. `tools/bench` runs these.

mod ink;
mod outlines;

use outlines::Selection::{Hundred, One};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    headless::bench::main(&[
        ("outline_thin", |report| {
            outlines::compare(report, "outline_thin", Hundred, 4.0)
        }),
        ("outline_wide", |report| {
            outlines::compare(report, "outline_wide", Hundred, 32.0)
        }),
        ("outline_one", |report| {
            outlines::compare(report, "outline_one", One, 4.0)
        }),
        ("outline_many", outlines::many),
        ("ink", ink::compare),
    ])
}
