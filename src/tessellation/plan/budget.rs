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
    /// Lowers the budget to what fits in `max_bytes`, if the triangles above the floor take `bytes`.
    pub fn within_memory(self, bytes: u64, max_bytes: u64) -> Self {
        let added = u128::from(self.triangles.saturating_sub(self.floor));
        let room = (added * u128::from(max_bytes)).checked_div(bytes.into());
        let room = room
            .and_then(|room| u64::try_from(room).ok())
            .unwrap_or(u64::MAX);
        Self {
            budget: self.budget.min(self.floor.saturating_add(room)),
            ..self
        }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    /// Plans a scene that wants `wanted` triangles above its floor, as the planner does.
    fn settle(coarsening: &mut Coarsening, floor: u64, wanted: u64, budget: u64) -> Tally {
        let mut has_tightened = false;
        for _ in 0..200 {
            let factor = coarsening.factor();
            let triangles = floor + (wanted as f64 / f64::from(factor)) as u64;
            let tally = Tally {
                triangles,
                floor,
                budget,
            };
            if !coarsening.fit(tally, has_tightened) {
                return tally;
            }
            has_tightened |= coarsening.factor() > factor;
        }
        panic!("{wanted} over {floor} never settles in {budget}");
    }

    #[test]
    fn any_scene_settles_within_the_budget_uses_it_and_stays_settled() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut size = |max_bits: f64| (max_bits * random.f64()).exp2() as u64;
        let mut coarsening = Coarsening::default();
        let floor = 500;
        for _ in 0..5000 {
            let (wanted, budget) = (size(34.0), size(26.0));
            let tally = settle(&mut coarsening, floor, wanted, budget);
            let case = format!("{} for {wanted} in {budget}", tally.triangles);
            assert!(tally.triangles <= budget.max(floor), "{case}");

            // A step is √2, and relaxing waits until a fifth more has become free.
            let possible = wanted.min(budget.saturating_sub(floor));
            assert!(2 * (tally.triangles - floor) + 2 >= possible, "{case}");
            assert!(
                settle(&mut coarsening, floor, wanted, budget) == tally,
                "{case}"
            );
        }
    }

    #[test]
    fn memory_lowers_the_budget_in_proportion() {
        let tally = Tally {
            triangles: 1100,
            floor: 100,
            budget: 5000,
        };
        let budgets = [0, 10, 50, 400].map(|bytes| tally.within_memory(bytes, 100).budget);
        assert_eq!(budgets, [5000, 5000, 2100, 350]);
    }
}
