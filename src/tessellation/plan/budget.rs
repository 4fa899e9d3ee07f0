//! Finds the least coarsening with which everything fits. It is one factor for all entities, from a ladder.

/// The factor doubles over this many rungs. Rough ground then loses a sixth of its triangles from one to the next.
const RUNGS_PER_OCTAVE: u32 = 8;
/// This rung leaves every patch whole.
pub(super) const LAST_RUNG: u32 = 40 * RUNGS_PER_OCTAVE;

/// Why planning was given up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Excess {
    Triangles,
    /// A buffer of one tile is larger than the device allows.
    Bytes,
}

/// The triangles that may yet be planned before the attempt is given up.
#[derive(Clone, Copy)]
pub(super) struct Room(pub u64);

impl Room {
    pub fn take(&mut self, triangles: u64) -> Result<(), Excess> {
        self.0 = self.0.checked_sub(triangles).ok_or(Excess::Triangles)?;
        Ok(())
    }
}

/// Returns about how many times fewer triangles a rung gives than were asked for.
pub(super) fn coarsening(rung: u32) -> f32 {
    (rung as f32 / RUNGS_PER_OCTAVE as f32).exp2()
}

/// Returns the first rung that fits, or else the last. Starting from the last frame's, it mostly tries only
/// that and the one before.
pub(super) fn first_fit(start: u32, mut fits: impl FnMut(u32) -> bool) -> u32 {
    let mut fits = |rung: u32| fits(rung) || rung == LAST_RUNG;
    // All rungs below `low` are too fine, and `high` fits.
    let (mut low, mut high, mut step) = (0, start, 1);
    if fits(start) {
        while let Some(finer) = (high > 0).then(|| high.saturating_sub(step)) {
            if !fits(finer) {
                low = finer + 1;
                break;
            }
            (high, step) = (finer, 4 * step);
        }
    } else {
        loop {
            (low, high) = (high + 1, (high + step).min(LAST_RUNG));
            if fits(high) {
                break;
            }
            step *= 4;
        }
    }
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if fits(middle) {
            (low, middle)
        } else {
            (middle + 1, high)
        };
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rung_does_not_depend_on_the_last_one_and_takes_two_tries_to_confirm() {
        for answer in 0..=LAST_RUNG + 1 {
            for start in 0..=LAST_RUNG {
                let mut tries = 0;
                let found = first_fit(start, |rung| {
                    tries += 1;
                    rung >= answer
                });
                assert_eq!(found, answer.min(LAST_RUNG));
                assert!(tries <= if start == found { 2 } else { 15 }, "{tries}");
            }
        }
    }
}
