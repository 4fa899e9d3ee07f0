//! Frame times against bevy_edge_detection_outline. `tools/bench` runs this.

mod ink;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    headless::bench::main(&[("ink", |report| report.with_each_msaa(ink::compare))])
}
