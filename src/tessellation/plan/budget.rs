//! Coarsens everything alike until it fits, and relaxes again when there is room.

/// Each step is √2 times fewer triangles. The last one leaves every patch whole.
const LAST_STEP: u32 = 96;
/// Relaxing is tried when the total has fallen to this fraction of what it last settled at.
const RETRY_FRACTION: f32 = 0.8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub triangles: u64,
    /// With every patch whole; no coarsening gets below that.
    pub floor: u64,
    pub budget: u64,
}

#[derive(Default)]
pub(super) struct Coarsening {
    step: u32,
    settled: Tally,
}

impl Tally {
    /// The factor by which the triangles that coarsening can remove exceed the room for them.
    fn excess(&self) -> f32 {
        self.triangles.saturating_sub(self.floor) as f32
            / self.budget.saturating_sub(self.floor).max(1) as f32
    }
}

impl Coarsening {
    /// About how many times fewer triangles are made than are asked for.
    pub fn factor(&self) -> f32 {
        (self.step as f32 / 2.0).exp2()
    }

    /// Returns false if there is nothing left to take away.
    pub fn tighten(&mut self, excess: f32) -> bool {
        let previous = self.step;
        // Rounding down errs on the fine side, and the caller asks again.
        self.step = (self.step + ((2.0 * excess.log2()) as u32).clamp(1, LAST_STEP)).min(LAST_STEP);
        self.step != previous
    }

    /// Returns whether the factor changed, in which case everything must be planned again.
    pub fn fit(&mut self, tally: Tally, has_tightened: bool) -> bool {
        if tally.triangles > tally.budget.max(tally.floor) && self.tighten(tally.excess()) {
            return true;
        }
        let has_room = (tally.triangles as f32) < RETRY_FRACTION * self.settled.triangles as f32
            || tally.budget > self.settled.budget
            || tally.floor < self.settled.floor;
        if has_tightened || has_room {
            self.settled = tally;
        }
        let spare_steps = (-2.0 * tally.excess().log2()) as u32;
        let relaxes = !has_tightened && has_room && self.step > 0 && spare_steps > 0;
        if relaxes {
            self.step = self.step.saturating_sub(spare_steps);
            // More room may show once these steps are undone.
            self.settled.triangles = u64::MAX;
        }
        relaxes
    }

    /// An estimate of the triangles that there would be with no coarsening.
    pub fn demand(&self, tally: Tally) -> u64 {
        tally.floor.min(tally.triangles)
            + (tally.triangles.saturating_sub(tally.floor) as f64 * f64::from(self.factor())) as u64
    }
}
