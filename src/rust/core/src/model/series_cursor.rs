//! Applies the tables of a [`Series`] to vectors, one edge at a time.

use super::kernel::{Cursor, Kernel, Width, larger};
use super::series::Series;
use super::square::{LANES, Lane, add_scaled, padded};
use crate::tree::Node;
use std::ops::Range;

/// No number of steps has more digits.
const MOST_DIGITS: usize = 32;
/// Rows of up to this many lanes stay in registers.
const IN_REGISTERS: usize = 4;

impl Kernel for Series<'_> {
    type Cursor<'a, W: Width>
        = SeriesCursor<'a, W>
    where
        Self: 'a;

    fn cursor<W: Width>(&self, width: W) -> SeriesCursor<'_, W> {
        let rows = |n: usize| vec![[0.0; LANES]; n * padded(width.get()) / LANES];
        SeriesCursor {
            kernel: self,
            width,
            fraction_powers: vec![1.0; self.terms.len()],
            digits: [0; MOST_DIGITS],
            n_digits: 0,
            taylor: rows(width.get()),
            stages: rows(MOST_DIGITS + 1),
            left: rows(2),
            adjoint: Vec::new(),
        }
    }
}

pub struct SeriesCursor<'a, W> {
    kernel: &'a Series<'a>,
    width: W,
    fraction_powers: Vec<f64>,
    /// The places in the kernel's `powers` of the present edge's digits.
    digits: [usize; MOST_DIGITS],
    n_digits: usize,
    /// The columns of T that the last pull needed.
    taylor: Vec<Lane>,
    /// T v, D₀ T v, and so on.
    stages: Vec<Lane>,
    left: Vec<Lane>,
    /// Laid out as the kernel's `interleaved`, then as its `powers`.
    adjoint: Vec<Lane>,
}

#[inline(always)]
fn add_row(target: &mut [Lane], factor: f64, source: &[Lane]) {
    target.iter_mut().zip(source).for_each(|(target, source)| add_scaled(target, factor, source));
}

/// `out` = the sum of `columns`, each times its weight.
#[inline(always)]
fn combine<W: Width>(columns: &[Lane], weights: &[f64], out: &mut [Lane]) {
    let height = out.len();
    let pairs = columns.chunks_exact(height).zip(weights);
    if W::FEW_LANES == 0 {
        out.fill([0.0; LANES]);
        return pairs.for_each(|(column, &weight)| add_row(out, weight, column));
    }
    let mut total = [[0.0; LANES]; IN_REGISTERS];
    for (column, &weight) in pairs {
        add_row(&mut total[..height], weight, column);
    }
    out.copy_from_slice(&total[..height]);
}

/// Adds `u`, times `factor` and its weight, to each of `columns`.
#[inline(always)]
fn add_outer<W: Width>(columns: &mut [Lane], factor: f64, u: &[Lane], weights: &[f64]) {
    let mut held = [[0.0; LANES]; IN_REGISTERS];
    held[..W::FEW_LANES].copy_from_slice(&u[..W::FEW_LANES]);
    let u = if W::FEW_LANES == 0 { u } else { &held[..W::FEW_LANES] };
    for (column, weight) in columns.chunks_exact_mut(u.len()).zip(weights) {
        add_row(column, factor * weight, u);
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

#[inline(always)]
fn non_zero(v: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    v.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0)
}

impl<W: Width> SeriesCursor<'_, W> {
    /// The number of states, and of lanes in a column.
    #[inline(always)]
    fn size(&self) -> (usize, usize) {
        let k = self.width.get();
        (k, if W::FEW_LANES > 0 { W::FEW_LANES } else { k.div_ceil(LANES) })
    }

    #[inline(always)]
    fn load(&mut self, edge: Node) {
        let (whole, fraction) = self.kernel.split(self.kernel.length[edge]);
        let mut power = 1.0;
        for slot in &mut self.fraction_powers {
            *slot = power;
            power *= fraction;
        }
        self.n_digits = 0;
        for digit in self.kernel.digits(whole) {
            self.digits[self.n_digits] = digit;
            self.n_digits += 1;
        }
    }

    /// P v, for the v whose non-zero entries are given.
    #[inline(always)]
    fn apply(&mut self, entries: impl Iterator<Item = (usize, f64)>) -> &[f64] {
        let (k, height) = self.size();
        let per_column = self.fraction_powers.len() * height;
        let (terms, first) = (self.kernel.interleaved.as_chunks().0, &mut self.stages[..height]);
        first.fill([0.0; LANES]);
        for (j, weight) in entries {
            let column = &mut self.taylor[j * height..][..height];
            combine::<W>(&terms[j * per_column..][..per_column], &self.fraction_powers, column);
            add_row(first, weight, column);
        }
        for (stage, &digit) in self.digits[..self.n_digits].iter().enumerate() {
            let (before, after) = self.stages[stage * height..].split_at_mut(height);
            let matrix = &self.kernel.powers[digit].cells.as_chunks().0[..k * height];
            combine::<W>(matrix, &before.as_flattened()[..k], &mut after[..height]);
        }
        &self.stages[self.n_digits * height..].as_flattened()[..k]
    }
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
        let (k, height) = self.size();
        let per_column = self.fraction_powers.len() * height;
        if LEARN && self.adjoint.is_empty() {
            self.adjoint = vec![[0.0; LANES]; k * (per_column + self.kernel.powers.len() * height)];
        }
        let (left, next) = self.left[..2 * height].split_at_mut(height);
        left.as_flattened_mut()[..k].copy_from_slice(u);
        for (stage, &digit) in self.digits[..self.n_digits].iter().enumerate().rev() {
            if LEARN {
                let sums = &mut self.adjoint[k * (per_column + digit * height)..][..k * height];
                add_outer::<W>(sums, 1.0, left, &self.stages[stage * height..].as_flattened()[..k]);
            }
            let matrix = self.kernel.powers[digit].cells.as_chunks().0;
            multiply_transposed(matrix, left, &mut next.as_flattened_mut()[..k]);
            left.copy_from_slice(next);
        }
        multiply_transposed(&self.taylor, left, out);
        for (j, weight) in non_zero(v).filter(|_| LEARN) {
            let sums = &mut self.adjoint[j * per_column..][..per_column];
            add_outer::<W>(sums, weight, left, &self.fraction_powers);
        }
    }

    fn into_adjoint(self) -> Vec<f64> {
        self.adjoint.into_flattened()
    }
}
