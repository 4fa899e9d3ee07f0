//! How far each part of a height map departs from straight lines of each length.

use bevy::prelude::*;

use super::{HeightMap, Wrap};
use crate::tessellation::slices;

/// Class `c` is a line of `2 << c` texels.
const CLASSES: usize = 15;
/// The entry after the classes is the spline's largest second derivative, per square texel.
const CURVATURE: usize = CLASSES;
/// The finest cells are `1 << FINEST` texels wide.
const FINEST: usize = 2;

/// For each class, the largest gap between the map and the middle of a line that is centred here.
type Gaps = [f32; CLASSES + 1];

/// A pyramid of cells. A cell knows the classes up to four times its width.
pub(super) struct Roughness {
    levels: Vec<Level>,
}

struct Level {
    size: IVec2,
    cells: Vec<Gaps>,
}

/// What a stretch of the map asks of the edge that crosses it.
pub(in crate::tessellation) struct Stretch {
    gaps: Gaps,
    known_classes: usize,
    length: f32,
    range: f32,
}

impl Roughness {
    pub async fn new(map: &HeightMap) -> Self {
        let mut levels: Vec<Level> = Vec::new();
        for shift in FINEST.. {
            let width = 1 << shift;
            let size = (map.size + width - 1) / width;
            let cell = |index: i32| {
                let at = ivec2(index % size.x, index / size.x);
                let (mut gaps, first_new_class) = match levels.last() {
                    Some(finer) => (finer.largest(at * 2..at * 2 + 2), shift + 1),
                    None => (largest_curvature(map, at * width, width), 0),
                };
                for class in first_new_class..shift + 2 {
                    // A longer line also misses whatever a shorter one does.
                    gaps[class] = largest_gap(map, at * width, width, class)
                        .max(gaps[class.saturating_sub(1)]);
                }
                gaps
            };
            let cells = slices::collect((0..size.element_product()).map(cell)).await;
            levels.push(Level { size, cells });
            if size == IVec2::ONE {
                break;
            }
        }
        Self { levels }
    }

    /// The neighbourhood of the line between two points in texels: the circle that has it as its
    /// diameter. The circles of a triangle's edges cover the triangle.
    pub fn stretch(&self, map: &HeightMap, start: Vec2, end: Vec2) -> Stretch {
        let length = start.distance(end);
        let level = ((length / 4.0).log2().ceil().max(0.0) as usize)
            .saturating_sub(FINEST)
            .min(self.levels.len() - 1);
        // The spline reaches a texel further than the line does.
        let (middle, radius) = (start.midpoint(end), 0.5 * length + 1.0);
        let [columns, rows] = [0, 1].map(|axis| {
            let (low, high) = (
                (middle[axis] - radius) as i32,
                (middle[axis] + radius) as i32,
            );
            covered(map.wrap[axis], low, high, map.size[axis])
        });
        let mut gaps = Gaps::default();
        for (x, y) in columns
            .into_iter()
            .flatten()
            .flat_map(|x| rows.into_iter().flatten().map(move |y| (x, y)))
        {
            let [low, high] = [0, 1].map(|end| ivec2(x[end], y[end]) >> (level + FINEST) as i32);
            gaps = max_each(gaps, &self.levels[level].largest(low..high + 1));
        }
        Stretch {
            gaps,
            known_classes: level + FINEST + 2,
            length,
            range: map.high - map.low,
        }
    }
}

impl Level {
    fn largest(&self, cells: std::ops::Range<IVec2>) -> Gaps {
        let end = cells.end.min(self.size);
        (cells.start.y..end.y)
            .flat_map(|y| {
                &self.cells
                    [(y * self.size.x + cells.start.x) as usize..(y * self.size.x + end.x) as usize]
            })
            .fold(Gaps::default(), max_each)
    }
}

fn max_each(a: Gaps, b: &Gaps) -> Gaps {
    std::array::from_fn(|class| {
        if a[class] > b[class] {
            a[class]
        } else {
            b[class]
        }
    })
}

/// The texels from `low` to `high` as up to two inclusive ranges inside the map.
fn covered(wrap: Wrap, low: i32, high: i32, size: i32) -> [Option<[i32; 2]>; 2] {
    let (first, last) = (wrap.apply(low, size), wrap.apply(high, size));
    let (first_tile, last_tile) = (low.div_euclid(size), high.div_euclid(size));
    let (least, most) = (first.min(last), first.max(last));
    match wrap {
        _ if wrap == Wrap::Clamp || first_tile == last_tile => [Some([least, most]), None],
        _ if high.saturating_sub(low) >= size => [Some([0, size - 1]), None],
        Wrap::Mirror if last_tile % 2 == 0 => [Some([0, most]), None],
        Wrap::Mirror => [Some([least, size - 1]), None],
        _ => [Some([first, size - 1]), Some([0, last])],
    }
}

fn largest_curvature(map: &HeightMap, corner: IVec2, width: i32) -> Gaps {
    let mut gaps = Gaps::default();
    for at in (0..width * width).map(|index| corner + ivec2(index % width, index / width)) {
        // Along an axis it is linear between two texels, and these are its ends.
        let [x, y] = IVec2::AXES.map(|axis| {
            let [a, b, c, d] = [-1, 0, 1, 2].map(|step| map.texel(at + axis * step));
            (2.0 * a - 5.0 * b + 4.0 * c - d)
                .abs()
                .max((2.0 * d - 5.0 * c + 4.0 * b - a).abs())
        });
        let twist =
            map.texel(at + 1) - map.texel(at + IVec2::X) - map.texel(at + IVec2::Y) + map.texel(at);
        gaps[CURVATURE] = gaps[CURVATURE].max(x.max(y) + twist.abs());
    }
    gaps
}

fn largest_gap(map: &HeightMap, corner: IVec2, width: i32, class: usize) -> f32 {
    let reach = 1 << class;
    let diagonal = (reach as f32 * std::f32::consts::FRAC_1_SQRT_2).round() as i32;
    let directions = [
        ivec2(reach, 0),
        ivec2(0, reach),
        ivec2(diagonal, diagonal),
        ivec2(diagonal, -diagonal),
    ];
    // What falls between these samples is narrow, and the shorter classes have seen it.
    let stride = (reach as usize / 4).max(1);
    let end = (corner + width).min(map.size);
    let mut largest = 0.0_f32;
    for y in (corner.y..end.y).step_by(stride) {
        for x in (corner.x..end.x).step_by(stride) {
            let (at, middle) = (ivec2(x, y), map.texel(ivec2(x, y)));
            for direction in directions {
                largest = largest.max(
                    (0.5 * (map.texel(at - direction) + map.texel(at + direction)) - middle).abs(),
                );
            }
        }
    }
    largest
}

impl Stretch {
    /// The most that the map leaves the straight line between the two ends.
    pub fn sag(&self) -> f32 {
        let class = (self.length.log2().ceil().max(1.0) as usize) - 1;
        let gap = if class < self.known_classes {
            self.gaps[class]
        } else {
            self.range
        };
        gap.min(self.gaps[CURVATURE] * self.length * self.length / 8.0)
    }

    /// In how many pieces the line stays within `tolerance` of the map.
    pub fn segments(&self, tolerance: f32) -> f32 {
        let gaps = &self.gaps[..self.known_classes];
        let spacing = match gaps.iter().position(|&gap| gap > tolerance) {
            None => return 0.0,
            Some(0) => 0.0,
            Some(class) => {
                let (passing, failing) = (gaps[class - 1], gaps[class]);
                (1 << class) as f32
                    * (1.0 + (tolerance - passing) / (failing - passing))
                        .min((tolerance / passing).sqrt())
            }
        };
        self.length / spacing.max((8.0 * tolerance / self.gaps[CURVATURE]).sqrt())
    }

    pub fn length(&self) -> f32 {
        self.length
    }
}
