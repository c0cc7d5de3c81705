//! Transitions in closed form, O(k) an edge, where a rate depends only on the state it leads to.
//!
//! That covers ER, F81 and every model of two states. With `a[j]` the rate into j, `s = Σ a` and
//! `π = a / s`: P = e I + (1 − e) 1 πᵀ, where e = exp(−st).

use super::kernel::{Cursor, Kernel, Width, dot, larger, sum};
use super::layout::RUN;
use crate::tree::Node;
use std::ops::Range;
use std::sync::OnceLock;

pub struct Closed<'a> {
    length: &'a [f64],
    pub total_rate: f64,
    pub frequency: Vec<f64>,
    decays: OnceLock<Vec<(f64, f64)>>,
}

/// Whether each column of a k × k table, given by row and column, is constant off the diagonal.
pub fn has_closed_form<T: PartialEq>(k: usize, cell: impl Fn(usize, usize) -> T) -> bool {
    (0..k).all(|i| (0..k).all(|j| i == j || cell(i, j) == cell((j + 1) % k, j)))
}

/// `exp(−x)` and `1 − exp(−x)` for x ≥ 0, each to full relative precision, without branches.
#[inline(always)]
fn decay(x: f64) -> (f64, f64) {
    const LN2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    // Adding 1.5 × 2^52 rounds to an integer and leaves it in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0;
    const INVERSE_FACTORIALS: [f64; 13] = {
        let mut values = [1.0; 13];
        let mut n = 1;
        while n < 13 {
            values[n] = values[n - 1] / (n + 1) as f64;
            n += 1;
        }
        values
    };
    // The floor of 1e-200 keeps the chance of staying in a state that is never re-entered above
    // zero.
    let y = larger(-x, -460.0);
    let shifted = y * std::f64::consts::LOG2_E + ROUND;
    let halvings = shifted - ROUND;
    let r = y - halvings * LN2_HIGH - halvings * LN2_LOW;
    let expm1 = r * INVERSE_FACTORIALS.iter().rev().fold(0.0, |total, c| total * r + c);
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (scale + scale * expm1, (1.0 - scale) - scale * expm1)
}

impl<'a> Closed<'a> {
    pub fn new(q: &[f64], k: usize, length: &'a [f64]) -> Self {
        let into = |j: usize| if k == 1 { 0.0 } else { q[(j + 1) % k * k + j] };
        let total_rate: f64 = (0..k).map(into).sum();
        let share = |j| if total_rate > 0.0 { into(j) / total_rate } else { 0.0 };
        Self { length, total_rate, frequency: (0..k).map(share).collect(), decays: OnceLock::new() }
    }

    /// e and 1 − e of every edge, for work that takes them one at a time. Passes need no such
    /// table.
    pub fn decays(&self) -> &[(f64, f64)] {
        self.decays.get_or_init(|| {
            self.length.iter().map(|length| decay(self.total_rate * length)).collect()
        })
    }

    /// The derivative by each `a[j]`, put in one off-diagonal cell of column j.
    pub fn rate_gradient(&self, adjoint: &[f64]) -> Vec<f64> {
        let k = self.frequency.len();
        let mut gradient = vec![0.0; k * k];
        if self.total_rate > 0.0 {
            for j in 0..k {
                gradient[(j + 1) % k * k + j] = adjoint[k] + adjoint[j] / self.total_rate;
            }
        }
        gradient
    }
}

impl Kernel for Closed<'_> {
    type Cursor<'a, W: Width>
        = ClosedCursor<'a, W>
    where
        Self: 'a;

    #[inline(always)]
    fn cursor<W: Width>(&self, width: W) -> ClosedCursor<'_, W> {
        let mut frequency = width.row();
        frequency.as_mut().copy_from_slice(&self.frequency);
        ClosedCursor {
            kernel: self,
            frequency,
            mean_wait: if self.total_rate > 0.0 { self.total_rate.recip() } else { 0.0 },
            stay: [0.0; RUN],
            mix: [0.0; RUN],
            run_start: 0,
            edge: Node::ROOT,
            mean: 0.0,
            by_target: width.row(),
            by_total: 0.0,
        }
    }
}

pub struct ClosedCursor<'a, W: Width> {
    kernel: &'a Closed<'a>,
    frequency: W::Row,
    mean_wait: f64,
    stay: [f64; RUN],
    mix: [f64; RUN],
    run_start: usize,
    edge: Node,
    /// π · v of the last pull.
    mean: f64,
    by_target: W::Row,
    by_total: f64,
}

impl<W: Width> ClosedCursor<'_, W> {
    #[inline(always)]
    fn decay(&self, edge: Node) -> (f64, f64) {
        let slot = (edge.index() - self.run_start) % RUN;
        (self.stay[slot], self.mix[slot])
    }
}

impl<W: Width> Cursor for ClosedCursor<'_, W> {
    #[inline(always)]
    fn prepare(&mut self, run: Range<usize>) {
        self.run_start = run.start;
        let (rate, lengths) = (self.kernel.total_rate, &self.kernel.length[run]);
        for ((stay, mix), length) in self.stay.iter_mut().zip(&mut self.mix).zip(lengths) {
            (*stay, *mix) = decay(rate * length);
        }
    }

    #[inline(always)]
    fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        let (stay, mix) = self.decay(edge);
        (self.edge, self.mean) = (edge, dot(self.frequency.as_ref(), v));
        let arriving = mix * self.mean;
        out.iter_mut().zip(v).for_each(|(out, v)| *out = stay * v + arriving);
    }

    #[inline(always)]
    fn pull_max(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        let (stay, mix) = self.decay(edge);
        let frequency = self.frequency.as_ref();
        // The best move may end where it starts, since staying is then better still.
        let moving = mix * frequency.iter().zip(v).fold(0.0, |best, (p, v)| larger(best, p * v));
        for ((out, v), p) in out.iter_mut().zip(v).zip(frequency) {
            *out = larger((stay + mix * p) * v, moving);
        }
    }

    #[inline(always)]
    fn push<const LEARN: bool>(&mut self, u: &[f64], v: &[f64], out: &mut [f64]) {
        let (stay, mix) = self.decay(self.edge);
        let total = sum(u);
        let leaving = mix * total;
        for ((out, u), p) in out.iter_mut().zip(u).zip(self.frequency.as_ref()) {
            *out = stay * u + leaving * p;
        }
        if LEARN {
            let slope = self.kernel.length[self.edge] * stay;
            self.by_total += (slope - mix * self.mean_wait) * self.mean * total - slope * dot(u, v);
            self.by_target.as_mut().iter_mut().zip(v).for_each(|(sum, v)| *sum += leaving * v);
        }
    }

    fn into_adjoint(self) -> Vec<f64> {
        [self.by_target.as_ref(), &[self.by_total]].concat()
    }
}
