//! The law of a count, as a polynomial with its tails trimmed.

/// Tails of less probability than this are trimmed.
pub const NEGLIGIBLE: f64 = 1e-30;

/// The probabilities of consecutive counts from `first` on.
#[derive(Clone, Debug, Default)]
pub struct CountLaw {
    pub first: usize,
    pub probability: Vec<f64>,
}

impl CountLaw {
    pub(super) fn certainly_zero() -> Self {
        Self { first: 0, probability: vec![1.0] }
    }

    /// Leaves no probability, and keeps the memory.
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.probability.clear();
    }

    /// Makes the count zero for certain, and keeps the memory.
    pub(super) fn reset(&mut self) {
        self.first = 0;
        self.probability.clear();
        self.probability.push(1.0);
    }

    /// Adds `weight` times the law of `other`'s count plus `shift`.
    #[inline(always)]
    pub(super) fn add(&mut self, weight: f64, other: &Self, shift: usize) {
        if weight < NEGLIGIBLE || other.probability.is_empty() {
            return;
        }
        let start = other.first + shift;
        if self.probability.is_empty() {
            self.first = start;
            return self.probability.extend(other.probability.iter().map(|p| weight * p));
        }
        if start < self.first {
            self.probability.splice(0..0, std::iter::repeat_n(0.0, self.first - start));
            self.first = start;
        }
        let offset = start - self.first;
        self.probability.resize(self.probability.len().max(offset + other.probability.len()), 0.0);
        add_scaled(&mut self.probability[offset..], weight, &other.probability);
    }

    /// Becomes the law of its own count plus an independent one. `sums` is scratch space.
    #[inline(always)]
    pub(super) fn add_count(&mut self, other: &Self, sums: &mut Vec<f64>) {
        let (own, others) = (&self.probability, &other.probability);
        let (short, long) = if own.len() < others.len() { (own, others) } else { (others, own) };
        sums.clear();
        sums.resize(short.len() + long.len(), 0.0);
        short.iter().enumerate().for_each(|(n, &p)| add_scaled(&mut sums[n..], p, long));
        let kept = |p: &f64| *p >= NEGLIGIBLE;
        let end = sums.iter().rposition(kept).map_or(0, |last| last + 1);
        let leading = sums[..end].iter().position(kept).unwrap_or(0);
        self.first += other.first + leading;
        self.probability.clear();
        self.probability.extend_from_slice(&sums[leading..end]);
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f64], weight: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}
