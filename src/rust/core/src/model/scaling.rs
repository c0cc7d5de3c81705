//! Products of likelihoods that never underflow, by rescaling with exact powers of two.

use super::kernel::greatest;
use hashbrown::HashMap;

const LIFT: i64 = 300;

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Keeps the scale of the rows of one table while messages from children multiply into them.
///
/// Each state of an unfinished row has its own exponent: in a large polytomy, a state can fall
/// hundreds of orders of magnitude behind and still end ahead.
#[derive(Default)]
pub struct Scaling {
    /// The true likelihoods are the stored ones times two to this power.
    pub exponent: i64,
    lifted: HashMap<usize, Vec<i64>>,
}

impl Scaling {
    #[inline(always)]
    pub fn absorb(&mut self, id: usize, row: &mut [f64], message: &[f64]) {
        let mut tiny = false;
        for (value, factor) in row.iter_mut().zip(message) {
            *value *= factor;
            tiny |= (*value < power_of_two(-LIFT)) & (*value > 0.0);
        }
        if tiny {
            self.lift(id, row);
        }
    }

    #[cold]
    fn lift(&mut self, id: usize, row: &mut [f64]) {
        let exponents = self.lifted.entry(id).or_insert_with(|| vec![0; row.len()]);
        for (value, exponent) in row.iter_mut().zip(exponents) {
            while *value > 0.0 && *value < power_of_two(-LIFT) {
                *value *= power_of_two(LIFT);
                *exponent -= LIFT;
            }
        }
    }

    /// Brings a row that has absorbed all its children to one scale, with a maximum not far below
    /// one.
    #[inline(always)]
    pub fn finish(&mut self, id: usize, row: &mut [f64]) {
        if !self.lifted.is_empty() || greatest(row) < power_of_two(-32) {
            self.rescale(id, row);
        }
    }

    #[inline(never)]
    fn rescale(&mut self, id: usize, row: &mut [f64]) {
        let lifted = self.lifted.remove(&id);
        let lift = |state: usize| lifted.as_ref().map_or(0, |exponents| exponents[state]);
        let magnitudes = (row.iter().enumerate())
            .filter(|&(_, &value)| value > 0.0)
            .map(|(state, value)| (value.to_bits() >> 52) as i64 - 1022 + lift(state));
        let Some(top) = magnitudes.max() else { return };
        for (state, value) in row.iter_mut().enumerate() {
            let shift = lift(state) - top;
            *value *= if shift < -1022 { 0.0 } else { power_of_two(shift.min(1023)) };
        }
        self.exponent += top;
    }
}
