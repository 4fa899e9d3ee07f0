//! What a scene's frames cost.

#[derive(Clone, Default)]
pub struct Cost {
    /// For each round.
    pub milliseconds: Vec<f64>,
    /// Render and compute passes in one drawn frame.
    pub passes: i64,
    /// Of all buffers and textures on the GPU.
    pub bytes: i64,
}

impl Cost {
    fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.milliseconds.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) * percent / 100]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// Half the distance between the quartiles.
    pub(super) fn spread(&self) -> f64 {
        (self.percentile(75) - self.percentile(25)) / 2.0
    }

    /// What this scene takes beyond `base`, round by round.
    pub fn added_to(&self, base: &Self) -> Self {
        let rounds = self.milliseconds.iter().zip(&base.milliseconds);
        Self {
            milliseconds: rounds.map(|(with, without)| with - without).collect(),
            passes: self.passes - base.passes,
            bytes: self.bytes - base.bytes,
        }
    }
}
