//! Transitions for any Q, with every entry right in relative terms and never negative.
//!
//! Take a step h so short that the fastest state leaves it with probability 1/16, and write
//! t = (whole + fraction) h. Then P(t) = D₂ D₁ D₀ T, with one tabulated matrix D for each digit of
//! `whole`, and T the Taylor polynomial in `fraction`. Within a step the polynomial hardly
//! cancels, and the products have no negative term, so defective and stiff Q need no special
//! case. An edge costs O(k²), and the gradient is the same computation in reverse.

use super::kernel::{Cursor, Kernel, Width, greatest, larger};
use super::square::{LANES, Lane, Square, add_scaled, padded};
use crate::tree::Node;
use crate::{Job, Result};
use std::ops::Range;

const STEPS_PER_CHANGE: f64 = 16.0;
/// No edge counts for more steps than this, by which any chain has long been stationary.
const MOST_STEPS: f64 = 1e18;
/// The polynomial leaves out paths that are less probable than this within one step.
const NEGLIGIBLE: f64 = 1e-200;

pub struct Series<'a> {
    k: usize,
    length: &'a [f64],
    steps_per_unit: f64,
    /// (Qh)ⁿ / n!, from n = 0.
    terms: Vec<Square>,
    /// The same, by column, then lane, then term.
    interleaved: Vec<Lane>,
    digit_bits: u32,
    /// P(d × radixˡ × h) for each level l and each digit d from 1, as far as the longest edge needs.
    powers: Vec<Square>,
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
        let lanes = k * padded(k) / LANES;
        let interleaved = (0..lanes)
            .flat_map(|at| terms.iter().map(move |term| term.cells.as_chunks().0[at]))
            .collect();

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
    fn split(&self, length: f64) -> (u64, f64) {
        let steps = (length * self.steps_per_unit).min(MOST_STEPS);
        let whole = steps as i64;
        (whole as u64, steps - whole as f64)
    }

    /// The places in `powers` whose product is P(whole × h).
    #[inline(always)]
    fn digits(&self, mut whole: u64) -> impl Iterator<Item = usize> + use<> {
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
        let (by_term, by_power) = adjoint.split_at(self.interleaved.len() * LANES);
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
            let lanes = by_term.as_chunks::<LANES>().0[n..].iter().step_by(n_terms);
            carried.add(&Square { k, cells: lanes.flatten().copied().collect() });
            carried.add(&by_power[0]);
            by_step.add_product(1.0 / n as f64, &self.terms[n - 1].transposed(), &carried);
            carried = Square::product(1.0 / n as f64, &carried, &step_transposed);
        }
        (0..k * k).map(|cell| by_step.get(cell / k, cell % k) / self.steps_per_unit).collect()
    }
}

impl Kernel for Series<'_> {
    type Cursor<'a, W: Width>
        = SeriesCursor<'a, W>
    where
        Self: 'a;

    fn cursor<W: Width>(&self, width: W) -> SeriesCursor<'_, W> {
        let lanes = |n: usize| vec![[0.0; LANES]; n * padded(self.k) / LANES];
        SeriesCursor {
            kernel: self,
            width,
            whole: 0,
            fraction_powers: vec![1.0; self.terms.len()],
            taylor: lanes(self.k),
            stages: lanes(33),
            used: [0; 32],
            n_used: 0,
            left: lanes(2),
            adjoint: Vec::new(),
        }
    }
}

pub struct SeriesCursor<'a, W> {
    kernel: &'a Series<'a>,
    width: W,
    whole: u64,
    fraction_powers: Vec<f64>,
    /// The columns of T that the last pull needed.
    taylor: Vec<Lane>,
    /// T v, D₀ T v, and so on.
    stages: Vec<Lane>,
    used: [usize; 32],
    n_used: usize,
    left: Vec<Lane>,
    /// Laid out as `interleaved`, then as `powers`.
    adjoint: Vec<Lane>,
}

/// `out = matrix × v`.
#[inline(always)]
fn multiply(matrix: &[Lane], v: &[f64], out: &mut [Lane]) {
    let height = out.len();
    out.fill([0.0; LANES]);
    for (column, &weight) in matrix[..v.len() * height].chunks_exact(height).zip(v) {
        out.iter_mut().zip(column).for_each(|(out, lane)| add_scaled(out, weight, lane));
    }
}

/// `out = matrixᵀ × u`.
#[inline(always)]
fn multiply_transposed(matrix: &[Lane], u: &[Lane], out: &mut [f64]) {
    for (column, out) in matrix[..out.len() * u.len()].chunks_exact(u.len()).zip(out) {
        let mut total = [0.0; LANES];
        for (a, b) in column.iter().zip(u) {
            total = std::array::from_fn(|lane| total[lane] + a[lane] * b[lane]);
        }
        *out = (total[0] + total[2]) + (total[1] + total[3]);
    }
}

impl<W: Width> SeriesCursor<'_, W> {
    #[inline(always)]
    fn size(&self) -> (usize, usize) {
        (self.width.get(), padded(self.width.get()) / LANES)
    }

    #[inline(always)]
    fn load(&mut self, edge: Node) {
        let (whole, fraction) = self.kernel.split(self.kernel.length[edge]);
        self.whole = whole;
        let mut power = 1.0;
        for slot in &mut self.fraction_powers {
            *slot = power;
            power *= fraction;
        }
    }

    /// P v, for the v whose non-zero entries are given.
    #[inline(always)]
    fn apply(&mut self, entries: impl Iterator<Item = (usize, f64)>) -> &[f64] {
        let ((k, height), n_terms) = (self.size(), self.fraction_powers.len());
        self.stages[..height].fill([0.0; LANES]);
        for (j, weight) in entries {
            for at in 0..height {
                let terms = &self.kernel.interleaved[(j * height + at) * n_terms..][..n_terms];
                let mut total = [0.0; LANES];
                for (term, &power) in terms.iter().zip(&self.fraction_powers) {
                    add_scaled(&mut total, power, term);
                }
                self.taylor[j * height + at] = total;
                add_scaled(&mut self.stages[at], weight, &total);
            }
        }
        self.n_used = 0;
        for power in self.kernel.digits(self.whole) {
            let (before, after) = self.stages[self.n_used * height..].split_at_mut(height);
            let matrix = self.kernel.powers[power].cells.as_chunks().0;
            multiply(matrix, &before.as_flattened()[..k], &mut after[..height]);
            self.used[self.n_used] = power;
            self.n_used += 1;
        }
        &self.stages[self.n_used * height..].as_flattened()[..k]
    }
}

#[inline(always)]
fn non_zero(v: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    v.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0)
}

impl<W: Width> Cursor for SeriesCursor<'_, W> {
    #[inline(always)]
    fn prepare(&mut self, _: Range<usize>) {}

    #[inline(always)]
    fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        self.load(edge);
        out.copy_from_slice(self.apply(non_zero(v)));
    }

    #[inline(always)]
    fn pull_max(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        self.load(edge);
        out.fill(0.0);
        let mut weakest = 0.0;
        for entry in non_zero(v) {
            // No entry of P exceeds one, so a small enough v[j] wins nowhere.
            if entry.1 > weakest {
                let column = self.apply(std::iter::once(entry));
                out.iter_mut().zip(column).for_each(|(out, &value)| *out = larger(*out, value));
                weakest = out.iter().copied().fold(f64::INFINITY, f64::min);
            }
        }
    }

    #[inline(always)]
    fn push<const LEARN: bool>(&mut self, u: &[f64], v: &[f64], out: &mut [f64]) {
        let ((k, height), n_terms) = (self.size(), self.fraction_powers.len());
        let first_power = self.kernel.interleaved.len();
        if LEARN && self.adjoint.is_empty() {
            self.adjoint = vec![[0.0; LANES]; first_power + self.kernel.powers.len() * k * height];
        }
        let (left, next) = self.left[..2 * height].split_at_mut(height);
        left.as_flattened_mut()[..k].copy_from_slice(u);
        for stage in (0..self.n_used).rev() {
            let power = self.used[stage];
            if LEARN {
                let sums = &mut self.adjoint[first_power + power * k * height..][..k * height];
                let input = &self.stages[stage * height..].as_flattened()[..k];
                for (column, &weight) in sums.chunks_exact_mut(height).zip(input) {
                    column.iter_mut().zip(&*left).for_each(|(sum, u)| add_scaled(sum, weight, u));
                }
            }
            let matrix = self.kernel.powers[power].cells.as_chunks().0;
            multiply_transposed(matrix, left, &mut next.as_flattened_mut()[..k]);
            left.copy_from_slice(next);
        }
        multiply_transposed(&self.taylor, left, out);
        if LEARN {
            for (j, weight) in non_zero(v) {
                for (at, u) in left.iter().enumerate() {
                    let scaled = u.map(|u| u * weight);
                    let sums = &mut self.adjoint[(j * height + at) * n_terms..][..n_terms];
                    for (sum, &power) in sums.iter_mut().zip(&self.fraction_powers) {
                        add_scaled(sum, power, &scaled);
                    }
                }
            }
        }
    }

    fn into_adjoint(self) -> Vec<f64> {
        self.adjoint.into_flattened()
    }
}
