//! Frame times against other line crates. `tools/bench` runs these.

mod ink;
mod outlines;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    headless::bench::main(&[
        ("outline_thin", |report| {
            outlines::compare(report, "outline_thin", 100, 100, 4.0)
        }),
        ("outline_wide", |report| {
            outlines::compare(report, "outline_wide", 100, 100, 32.0)
        }),
        ("outline_one", |report| {
            outlines::compare(report, "outline_one", 100, 1, 4.0)
        }),
        ("outline_many", outlines::many),
        ("ink", ink::compare),
    ])
}
