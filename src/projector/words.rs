//! The buffer that shaders read, as the CPU keeps it. `bindings.wgsl` has the same layout.

use super::{record::RECORD_WORDS, targets::MAX_TARGETS};
use crate::common::view_fog::MAX_GLOWING_BEAMS;

/// Where the parts start, in words. The grid follows the beams, and has the first words for its settings.
pub(super) const GLOWING: usize = 4;
pub(super) const PARENTS: usize = GLOWING + MAX_GLOWING_BEAMS;
const RECORDS: usize = PARENTS + MAX_TARGETS + 1;

/// Changes are uploaded in pages of so many words.
pub(super) const PAGE: usize = 64;

/// Returns where the record of a beam starts.
pub(super) fn record_start(index: u32) -> usize {
    RECORDS + index as usize * RECORD_WORDS
}

#[derive(Default)]
pub(super) struct Words {
    /// Its length is a whole number of pages.
    pub list: Vec<u32>,
    /// The pages that have changed in this frame. One may come twice.
    pub changed: Vec<usize>,
}

impl Words {
    /// Grows the list if it is too short.
    pub fn set(&mut self, start: usize, values: &[u32]) {
        let end = start + values.len();
        if self.list.len() < end {
            self.changed
                .extend(self.list.len() / PAGE..end.div_ceil(PAGE));
            self.list.resize(end.next_multiple_of(PAGE), 0);
        }
        if self.list[start..end] != *values {
            self.list[start..end].copy_from_slice(values);
            self.changed.extend(start / PAGE..end.div_ceil(PAGE));
        }
    }
}
