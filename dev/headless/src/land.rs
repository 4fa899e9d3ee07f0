//! Mountains from a formula, so that tests, examples and benchmarks have rough terrain without a file.

use bevy::prelude::*;

/// From about 0 to 1. The largest mountains are one unit apart, and each octave adds detail of half the size.
///
/// Detail is damped on steep ground, which gives the ridges and smooth valleys of erosion (Quilez, "Value
/// noise derivatives", 2008).
pub fn mountains(mut at: Vec2, octaves: u32) -> f32 {
    const TURN: Mat2 = Mat2::from_cols_array(&[1.6, -1.2, 1.2, 1.6]);
    let (mut height, mut weight, mut slope) = (0.0, 0.62, Vec2::ZERO);
    for _ in 0..octaves {
        let (value, gradient) = value_noise(at);
        slope += gradient;
        height += weight * value / (1.0 + slope.length_squared());
        (weight, at) = (0.5 * weight, TURN * at);
    }
    height
}

/// From 0 to 1, with its gradient.
pub fn value_noise(at: Vec2) -> (f32, Vec2) {
    let (cell, t) = (at.floor().as_ivec2(), at - at.floor());
    let (a, b, c, d) = (
        hash(cell),
        hash(cell + IVec2::X),
        hash(cell + IVec2::Y),
        hash(cell + 1),
    );
    let (eased, rate) = (t * t * (3.0 - 2.0 * t), 6.0 * t * (1.0 - t));
    let (steps, twist) = (vec2(b - a, c - a), a - b - c + d);
    (
        a + steps.dot(eased) + twist * eased.x * eased.y,
        rate * (steps + twist * eased.yx()),
    )
}

fn hash(cell: IVec2) -> f32 {
    let mixed =
        (cell.x as u32).wrapping_mul(0x9e37_79b1) ^ (cell.y as u32).wrapping_mul(0x85eb_ca77);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d);
    ((mixed ^ mixed >> 13).wrapping_mul(0x297a_2d39) >> 8) as f32 / (1 << 24) as f32
}
