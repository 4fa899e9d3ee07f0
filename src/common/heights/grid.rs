//! The values of a height map, and the smooth surface through them.
//!
//! Positions are in texels, with whole numbers at their centres. An `IRect` includes its last row and column.

use bevy::prelude::*;

use super::Wrap;

#[derive(Clone)]
pub(crate) struct Grid {
    pub size: IVec2,
    pub wrap: [Wrap; 2],
    /// The texels, row by row.
    pub values: Vec<f32>,
}

impl Grid {
    #[inline]
    pub(super) fn index(&self, texel: IVec2) -> usize {
        (texel.y * self.size.x + texel.x) as usize
    }

    /// Returns any texel, also one beyond the map.
    #[inline]
    pub(super) fn at(&self, texel: IVec2) -> f32 {
        let x = self.wrap[0].apply(texel.x, self.size.x);
        self.values[self.index(ivec2(x, self.wrap[1].apply(texel.y, self.size.y)))]
    }

    /// Whether an area lies wholly within the map.
    #[inline]
    pub(super) fn holds(&self, area: IRect) -> bool {
        area.min.x >= 0 && area.min.y >= 0 && area.max.x < self.size.x && area.max.y < self.size.y
    }

    /// Returns the up to four parts of the map that an area covers once it is wrapped.
    #[inline]
    pub(super) fn covered(&self, area: IRect) -> impl Iterator<Item = IRect> + use<> {
        let columns = self.wrap[0].covered(area.min.x, area.max.x, self.size.x);
        let rows = self.wrap[1].covered(area.min.y, area.max.y, self.size.y);
        (0..4).filter_map(move |part| {
            let ([left, right], [top, bottom]) = (columns[part % 2], rows[part / 2]);
            (left <= right && top <= bottom).then(|| IRect::new(left, top, right, bottom))
        })
    }

    /// Returns the Catmull-Rom spline through the texels, within the range of the 16 that it reads, as `heights.wgsl` does.
    ///
    /// A bilinear surface has a crease along every texel, which shows up close and needs many more
    /// triangles for the same error.
    #[inline]
    pub fn sample(&self, at: Vec2) -> f32 {
        // Beside a step the spline overshoots, which would give a mesa a moat and horns.
        let (value, range) = self.spline(at);
        value.clamp(range.x, range.y)
    }

    /// Returns the spline as it is, and the range of the texels that it reads.
    #[inline]
    fn spline(&self, at: Vec2) -> (f32, Vec2) {
        let x = self.wrap[0].fold(at.x, self.size.x as f32);
        let y = self.wrap[1].fold(at.y, self.size.y as f32);
        // Casting rounds toward zero, and both are at least -1.
        let first = ivec2((x + 1.0) as i32 - 2, (y + 1.0) as i32 - 2);
        let is_inside = self.holds(IRect {
            min: first,
            max: first + 3,
        });
        let row = |y: i32| match is_inside {
            true => Vec4::from_slice(&self.values[self.index(first + ivec2(0, y))..]),
            false => Vec4::from([0, 1, 2, 3].map(|x| self.at(first + ivec2(x, y)))),
        };
        let rows = [row(0), row(1), row(2), row(3)];
        // Blending differences keeps a level area exactly level.
        let (base, down) = (rows[1].y, catmull_rom(y - (first.y + 1) as f32));
        let blended = (rows[0] - base) * down.x
            + (rows[1] - base) * down.y
            + (rows[2] - base) * down.z
            + (rows[3] - base) * down.w;
        let (low, high) = (
            rows[0].min(rows[1]).min(rows[2].min(rows[3])),
            rows[0].max(rows[1]).max(rows[2].max(rows[3])),
        );
        (
            base + blended.dot(catmull_rom(x - (first.x + 1) as f32)),
            vec2(low.min_element(), high.max_element()),
        )
    }

    /// Returns the change for each texel, averaged over `radius` texels either way.
    pub fn slope(&self, at: Vec2, radius: f32) -> Vec2 {
        let along = |axis: usize| {
            let (mut before, mut after) = (at, at);
            (before[axis], after[axis]) = (at[axis] - radius, at[axis] + radius);
            // A clamped map is level beyond its edge, which must not flatten the slope beside it.
            let last = self.size[axis] as f32 - 1.0;
            if self.wrap[axis] == Wrap::Clamp && (at[axis] - 0.5 * last).abs() <= 0.5 * last + 0.501
            {
                before[axis] = before[axis].min(last - 1.0).max(0.0);
                after[axis] = after[axis].min(last).max(1.0);
            }
            (self.spline(after).0 - self.spline(before).0) / (after[axis] - before[axis]).max(1e-3)
        };
        vec2(along(0), along(1))
    }
}

/// Returns the weights of four texels in a row, at `t` between the middle two.
#[inline]
fn catmull_rom(t: f32) -> Vec4 {
    const CUBIC: Vec4 = vec4(-0.5, 1.5, -1.5, 0.5);
    const SQUARE: Vec4 = vec4(1.0, -2.5, 2.0, -0.5);
    const LINEAR: Vec4 = vec4(-0.5, 0.0, 0.5, 0.0);
    ((CUBIC * t + SQUARE) * t + LINEAR) * t + Vec4::Y
}

/// Returns the texels that the points of an area follow on.
#[inline]
pub(super) fn texels_under(area: Rect) -> IRect {
    // This is quicker than `floor`, which is a call on processors without SSE 4.
    let floor = |at: f32| {
        let whole = at.clamp(-1e9, 1e9) as i32;
        whole - i32::from(at < whole as f32)
    };
    IRect {
        min: ivec2(floor(area.min.x), floor(area.min.y)),
        max: ivec2(floor(area.max.x), floor(area.max.y)),
    }
}

/// Returns the points of an area, row by row.
#[inline]
pub(super) fn points_of(area: IRect) -> impl Iterator<Item = IVec2> {
    (area.min.y..area.max.y + 1)
        .flat_map(move |y| (area.min.x..area.max.x + 1).map(move |x| ivec2(x, y)))
}

/// Returns the cells of `1 << shift` texels a side that hold the texels of an area.
#[inline]
pub(super) fn cells_under(area: IRect, shift: u32) -> IRect {
    IRect {
        min: area.min >> shift,
        max: area.max >> shift,
    }
}
