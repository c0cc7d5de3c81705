//! A list that can be changed, and searched for its next small value, in logarithmic time.

pub struct MinTree {
    /// A binary heap layout: each entry is the least of its two children, and the list is the
    /// leaves.
    least: Vec<f64>,
    first_leaf: usize,
}

impl MinTree {
    pub fn new(values: &[f64]) -> Self {
        // One spare leaf lets a search start just past the end.
        let first_leaf = (values.len() + 1).next_power_of_two();
        let mut least = vec![f64::INFINITY; 2 * first_leaf];
        least[first_leaf..][..values.len()].copy_from_slice(values);
        for at in (1..first_leaf).rev() {
            least[at] = least[2 * at].min(least[2 * at + 1]);
        }
        Self { least, first_leaf }
    }

    /// Returns the former value.
    #[inline]
    pub fn replace(&mut self, index: usize, mut value: f64) -> f64 {
        let mut at = self.first_leaf + index;
        let former = self.least[at];
        while at > 0 && self.least[at] != value {
            self.least[at] = value;
            value = if self.least[at ^ 1] < value { self.least[at ^ 1] } else { value };
            at /= 2;
        }
        former
    }

    /// The first index from `start` on whose value is at most `limit`, which must be finite.
    #[inline]
    pub fn first_at_most(&self, start: usize, limit: f64) -> Option<usize> {
        if self.least[1] > limit {
            return None;
        }
        let mut at = self.first_leaf + start;
        while self.least[at] > limit {
            at += 1;
            if at.is_power_of_two() {
                return None;
            }
            at >>= at.trailing_zeros();
        }
        while at < self.first_leaf {
            at = 2 * at + usize::from(self.least[2 * at] > limit);
        }
        Some(at - self.first_leaf)
    }
}
