//! Transitions for any Q, with every entry right in relative terms and never negative.
//!
//! Take a step h so short that the fastest state leaves it with probability 1/16, and write
//! t = (whole + fraction) h. Then P(t) = D₂ D₁ D₀ T, with one tabulated matrix D for each digit of
//! `whole`, and T the Taylor polynomial in `fraction`. Within a step the polynomial hardly
//! cancels, and the products have no negative term, so defective and stiff Q need no special
//! case. An edge costs O(k²), and the gradient is the same computation in reverse.

use super::kernel::{greatest, larger};
use super::square::{Square, padded};
use crate::{Job, Result};

const STEPS_PER_CHANGE: f64 = 16.0;
/// No edge counts for more steps than this, by which any chain has long been stationary.
const MOST_STEPS: f64 = 1e18;
/// The polynomial leaves out paths that are less probable than this within one step.
const NEGLIGIBLE: f64 = 1e-200;

pub struct Series<'a> {
    k: usize,
    pub length: &'a [f64],
    steps_per_unit: f64,
    /// (Qh)ⁿ / n!, from n = 0.
    pub terms: Vec<Square>,
    /// The same, by column and then term.
    pub interleaved: Vec<f64>,
    digit_bits: u32,
    /// P(d × radixˡ × h) for each level l and each digit d from 1, as far as the longest edge
    /// needs.
    pub powers: Vec<Square>,
}

impl<'a> Series<'a> {
    /// `q` is given by row.
    pub fn new(q: &[f64], k: usize, length: &'a [f64], job: &Job) -> Result<Self> {
        let longest = greatest(length);
        let fastest = (0..k).map(|i| -q[i * k + i]).fold(0.0, larger);
        let at_least = if longest > 0.0 { 0.5 / longest } else { 1.0 };
        let steps_per_unit = larger(fastest * STEPS_PER_CHANGE, at_least);
        let keep = |matrices: usize| {
            job.check()?;
            job.reserve((matrices * k * k * 8) as f64, "The transition tables")
        };

        let step = Square::from_fn(k, |i, j| q[i * k + j] / steps_per_unit);
        let mut one_step = Square::from_fn(k, |i, j| (i == j).into());
        let mut terms = vec![one_step.clone()];
        loop {
            keep(4 * terms.len())?;
            let term = Square::product(1.0 / terms.len() as f64, &terms[terms.len() - 1], &step);
            let matters = |(term, total): (&f64, &f64)| term.abs() > NEGLIGIBLE + 1e-15 * total;
            if terms.len() > 1 && !term.cells.iter().zip(&one_step.cells).any(matters) {
                break;
            }
            one_step.add(&term);
            terms.push(term);
        }
        let mut interleaved = Vec::with_capacity(terms.len() * k * padded(k));
        for j in 0..k {
            terms.iter().for_each(|term| {
                interleaved.extend_from_slice(&term.cells[j * padded(k)..][..padded(k)])
            });
        }

        // Wide digits save products on each edge, and cost products here.
        let digit_bits = if length.len() >= 128 * k { 4 } else { 2 };
        let mut series =
            Self { k, length, steps_per_unit, terms, interleaved, digit_bits, powers: Vec::new() };
        let last = series.digits(series.split(longest).0).last();
        series.powers.push(one_step);
        for at in 1..=last.unwrap_or(0) {
            keep(4 * series.terms.len() + 2 * at)?;
            let (previous, base) = series.factors(at);
            let mut power = Square::product(1.0, &series.powers[previous], &series.powers[base]);
            // Repeated squaring would otherwise double the error in the row sums each time.
            power.normalise_rows();
            series.powers.push(power);
        }
        Ok(series)
    }

    #[inline(always)]
    pub fn split(&self, length: f64) -> (u64, f64) {
        let steps = (length * self.steps_per_unit).min(MOST_STEPS);
        let whole = steps as i64;
        (whole as u64, steps - whole as f64)
    }

    /// The places in `powers` whose product is P(whole × h).
    #[inline(always)]
    pub fn digits(&self, mut whole: u64) -> impl Iterator<Item = usize> + use<> {
        let (bits, mask) = (self.digit_bits, (1u64 << self.digit_bits) - 1);
        std::iter::from_fn(move || {
            if whole == 0 {
                return None;
            }
            let level = whole.trailing_zeros() >> bits.trailing_zeros();
            let digit = (whole >> (level * bits)) & mask;
            whole -= digit << (level * bits);
            Some((u64::from(level) * mask + digit - 1) as usize)
        })
    }

    /// The two earlier powers whose product is the one at `at`.
    fn factors(&self, at: usize) -> (usize, usize) {
        let per_level = (1 << self.digit_bits) - 1;
        (at - 1, (at - 1) / per_level * per_level)
    }

    /// The derivative by each entry of Q, by row, with the diagonal as free as the rest.
    pub fn rate_gradient(&self, adjoint: &[f64]) -> Vec<f64> {
        let (k, n_terms) = (self.k, self.terms.len());
        let (by_term, by_power) = adjoint.split_at(self.interleaved.len());
        let mut by_power: Vec<Square> = (by_power.chunks_exact(k * padded(k)))
            .map(|cells| Square { k, cells: cells.to_vec() })
            .collect();
        for at in (1..by_power.len()).rev() {
            let (previous, base) = self.factors(at);
            let (earlier, this) = by_power.split_at_mut(at);
            earlier[previous].add_product(1.0, &this[0], &self.powers[base].transposed());
            earlier[base].add_product(1.0, &self.powers[previous].transposed(), &this[0]);
        }
        let step_transposed = self.terms[1].transposed();
        let (mut by_step, mut carried) = (Square::zeros(k), Square::zeros(k));
        for n in (1..n_terms).rev() {
            let columns = by_term.chunks_exact(padded(k)).skip(n).step_by(n_terms);
            carried.cells.iter_mut().zip(columns.flatten()).for_each(|(cell, sum)| *cell += sum);
            carried.add(&by_power[0]);
            by_step.add_product(1.0 / n as f64, &self.terms[n - 1].transposed(), &carried);
            carried = Square::product(1.0 / n as f64, &carried, &step_transposed);
        }
        (0..k * k).map(|cell| by_step.get(cell / k, cell % k) / self.steps_per_unit).collect()
    }
}
