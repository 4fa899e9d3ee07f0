//! Coarsens everything alike until it fits, and relaxes again when there is room.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use bevy::{platform::collections::HashMap, prelude::*};

use super::Limits;
use crate::tessellation::Id;

/// It leaves every patch whole.
const LAST_FACTOR: f32 = 1e12;
/// The share of the room that a change of the factor aims to fill, and the share below which it relaxes.
const TARGET: f32 = 0.92;
const LEAST_USED: f32 = 0.82;

/// Something passed its limit by at least this factor.
pub(super) struct Excess(pub f32);

/// The triangles that a task may yet list before it is given up.
pub(super) struct Room(AtomicI64);

/// About how many times fewer triangles are made than are asked for, and the number of that setting.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Coarsening {
    pub factor: f32,
    step: u32,
}

/// What one entity takes.
#[derive(Clone, Copy)]
pub(super) struct Share {
    /// With every patch whole; no coarsening gets below that.
    pub floor: u64,
    pub added: u64,
    pub coarsening: Coarsening,
    /// Entities that share a result share its memory.
    pub morph_bytes: Option<(Id, u64)>,
}

#[derive(Clone, Default)]
struct Tally {
    floor: u64,
    added: u64,
    /// An estimate of `added` with no coarsening.
    demand: u128,
    entities: usize,
    /// How many of the entities were planned with the current coarsening.
    current: usize,
    /// The users and the bytes of each result.
    morphs: HashMap<Id, (i32, u64)>,
}

pub(super) struct Budget {
    pub coarsening: Coarsening,
    tally: Tally,
    /// The largest factor that is known not to fit this scene.
    too_fine: f32,
    /// The added triangles and the room for them when today's coarsening had first reached all entities.
    settled: Option<(u64, u64)>,
}

impl Excess {
    /// For work that was given up.
    pub const UNKNOWN: Self = Self(2.5);

    pub fn check(used: u64, limit: u64) -> Result<(), Self> {
        if used > limit {
            Err(Self(used as f32 / limit as f32))
        } else {
            Ok(())
        }
    }
}

impl Room {
    pub fn new(triangles: u64) -> Self {
        Self((triangles as i64).into())
    }

    pub fn left(&self) -> Result<u64, Excess> {
        self.0.load(Relaxed).try_into().map_err(|_| Excess::UNKNOWN)
    }

    pub fn take(&self, triangles: u64) -> Result<(), Excess> {
        self.0.fetch_sub(triangles as i64, Relaxed);
        self.left().map(drop)
    }
}

impl Coarsening {
    /// Whether there is nothing left to take away.
    pub fn is_exhausted(self) -> bool {
        self.factor >= LAST_FACTOR
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            coarsening: Coarsening {
                factor: 1.0,
                step: 0,
            },
            tally: default(),
            too_fine: 0.0,
            settled: None,
        }
    }
}

impl Tally {
    /// `sign` is 1 to add a share and -1 to take it away.
    fn count(&mut self, share: &Share, sign: i32, today: Coarsening) {
        let demand = (share.added as f64 * f64::from(share.coarsening.factor)) as i128;
        self.floor = self
            .floor
            .strict_add_signed(share.floor as i64 * i64::from(sign));
        self.added = self
            .added
            .strict_add_signed(share.added as i64 * i64::from(sign));
        self.demand = self.demand.strict_add_signed(demand * i128::from(sign));
        self.entities = self.entities.strict_add_signed(sign as isize);
        self.current = self
            .current
            .strict_add_signed(sign as isize * isize::from(share.coarsening == today));
        if let Some((id, bytes)) = share.morph_bytes {
            let (users, _) = self.morphs.entry(id).or_insert((0, bytes));
            *users += sign;
            if *users == 0 {
                self.morphs.remove(&id);
            }
        }
    }

    /// The triangles that coarsening may leave above the floor.
    fn room(&self, limits: Limits) -> u64 {
        let bytes: u64 = self.morphs.values().map(|(_, bytes)| bytes).sum();
        let within_memory =
            (u128::from(self.added) * u128::from(limits.output_bytes)).checked_div(bytes.into());
        u128::from(limits.triangles.saturating_sub(self.floor))
            .min(within_memory.unwrap_or(u128::MAX)) as u64
    }

    /// The share of that room which will be used once all entities have this factor.
    fn usage(&self, factor: f32, limits: Limits) -> f32 {
        let added = if self.current == self.entities {
            self.added as f64
        } else {
            self.demand as f64 / f64::from(factor)
        };
        (added / (self.room(limits) as f64).max(0.5)) as f32
    }
}

impl Budget {
    pub fn triangles(&self) -> u64 {
        self.tally.floor + self.tally.added
    }

    /// An estimate of the triangles that there would be with no coarsening.
    pub fn demand(&self) -> u64 {
        (u128::from(self.tally.floor) + self.tally.demand).min(u64::MAX.into()) as u64
    }

    pub fn remove(&mut self, share: &Share) {
        self.tally.count(share, -1, self.coarsening);
        // What a search that is under way has learnt may have been this entity's doing.
        if self.settled.is_none() {
            self.too_fine = 0.0;
        }
    }

    /// Takes `new` in place of `old`, unless that would pass the limits. It may then coarsen.
    pub fn offer(&mut self, old: &[Share], new: &[Share], limits: Limits) -> bool {
        let mut tally = self.tally.clone();
        old.iter()
            .for_each(|share| tally.count(share, -1, self.coarsening));
        new.iter()
            .for_each(|share| tally.count(share, 1, self.coarsening));
        let usage = tally.usage(self.coarsening.factor, limits);
        let fits = usage <= 1.0 || self.coarsening.is_exhausted();
        match new.first() {
            _ if fits => self.tally = tally,
            Some(share) => self.tighten(share.coarsening, Excess(usage)),
            None => {}
        }
        fits
    }

    /// Does nothing if the coarsening has changed since `tried`.
    pub fn tighten(&mut self, tried: Coarsening, Excess(excess): Excess) {
        if tried == self.coarsening && !self.coarsening.is_exhausted() {
            self.too_fine = tried.factor;
            self.set_factor(tried.factor * excess / TARGET);
        }
    }

    /// Follows a change of the limits, and takes up room that has become free.
    pub fn refit(&mut self, limits: Limits) {
        if self.tally.current < self.tally.entities {
            return;
        }
        let (factor, room) = (self.coarsening.factor, self.tally.room(limits));
        let usage = self.tally.usage(factor, limits);
        let (added_then, room_then) = *self.settled.get_or_insert((self.tally.added, room));
        if (self.tally.added as f32) < 0.85 * added_then as f32
            || room as f32 > 1.15 * room_then as f32
        {
            (self.too_fine, self.settled) = (0.0, None);
        }
        if usage > 1.0 {
            self.tighten(self.coarsening, Excess(usage));
        } else if usage < LEAST_USED && room > 0 && factor > (1.02 * self.too_fine).max(1.0) {
            // Triangles do not fall in exact proportion, so the search goes on between what has been tried.
            let guess = (factor * usage / TARGET).max(1.0);
            self.set_factor(if guess > self.too_fine {
                guess
            } else {
                (factor * self.too_fine).sqrt()
            });
        }
    }

    fn set_factor(&mut self, factor: f32) {
        self.coarsening = Coarsening {
            factor: factor.min(LAST_FACTOR),
            step: self.coarsening.step + 1,
        };
        (self.tally.current, self.settled) = (0, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(triangles: u64) -> Limits {
        Limits {
            triangles,
            input_bytes: 0,
            output_bytes: 100,
            has_compute: true,
        }
    }

    #[test]
    fn any_scene_settles_within_the_budget_and_uses_four_fifths_of_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut budget, mut shown, floor) = (Budget::default(), Vec::new(), 500);
        for _ in 0..5000 {
            let (wanted, limit) = (
                (30.0 * random.f64()).exp2(),
                (26.0 * random.f64()).exp2() as u64,
            );
            // Smooth surfaces lose triangles in proportion, and rough ones faster.
            let exponent = 0.8 + random.f64();
            let is_settled = |_: &i32| {
                let coarsening = budget.coarsening;
                let added = (wanted / f64::from(coarsening.factor).powf(exponent)) as u64;
                let new = vec![Share {
                    floor,
                    added,
                    coarsening,
                    morph_bytes: None,
                }];
                if budget.offer(&shown, &new, limits(limit)) {
                    shown = new;
                }
                budget.refit(limits(limit));
                budget.coarsening == coarsening
            };
            let tries = (0..40).find(is_settled);
            let case = format!(
                "{} for {wanted} in {limit} after {tries:?}",
                budget.triangles()
            );
            assert!(
                tries.is_some() && budget.triangles() <= limit.max(floor),
                "{case}"
            );
            let possible = wanted.min(limit.saturating_sub(floor) as f64);
            assert!(
                (budget.triangles() - floor + 2) as f64 >= 0.8 * possible,
                "{case}"
            );
        }
    }

    #[test]
    fn memory_lowers_the_room_in_proportion_and_a_shared_result_counts_once() {
        let coarsening = Budget::default().coarsening;
        let rooms = [0, 10, 50, 400].map(|bytes| {
            let share = Share {
                floor: 50,
                added: 500,
                coarsening,
                morph_bytes: Some((Id::new(), bytes)),
            };
            let mut tally = Tally::default();
            (0..2).for_each(|_| tally.count(&share, 1, coarsening));
            tally.room(limits(5000))
        });
        assert_eq!(rooms, [4900, 4900, 2000, 250]);
    }
}
