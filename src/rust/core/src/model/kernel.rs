//! The operations on one edge that every pass is built from.

use super::square::LANES;
use crate::tree::Node;
use std::ops::Range;

/// The number of states, known at compile time where that lets loops unroll.
pub trait Width: Copy + Send + Sync {
    type Row: AsRef<[f64]> + AsMut<[f64]>;

    /// The number of vector lanes that a row fills, if that is known and small; else zero.
    const FEW_LANES: usize;

    fn get(self) -> usize;

    fn row(self) -> Self::Row;
}

/// A number of states that fills `H` lanes.
#[derive(Clone, Copy)]
pub struct InLanes<const H: usize>(pub usize);

impl<const H: usize> Width for InLanes<H> {
    type Row = Vec<f64>;
    const FEW_LANES: usize = H;

    #[inline(always)]
    fn get(self) -> usize {
        self.0.clamp(LANES * (H - 1) + 1, LANES * H)
    }

    fn row(self) -> Vec<f64> {
        vec![0.0; self.0]
    }
}

#[derive(Clone, Copy)]
pub struct Fixed<const K: usize>;

impl<const K: usize> Width for Fixed<K> {
    type Row = [f64; K];
    const FEW_LANES: usize = K.div_ceil(LANES);

    #[inline(always)]
    fn get(self) -> usize {
        K
    }

    #[inline(always)]
    fn row(self) -> [f64; K] {
        [0.0; K]
    }
}

impl Width for usize {
    type Row = Vec<f64>;
    const FEW_LANES: usize = 0;

    #[inline(always)]
    fn get(self) -> usize {
        self
    }

    fn row(self) -> Vec<f64> {
        vec![0.0; self]
    }
}

/// Multiplies by P = exp(Qt) of one edge at a time. Rows of P are the parent's state. A cursor
/// belongs to one thread, and remembers its last `pull`.
pub trait Cursor {
    /// Comes before `pull` or `pull_max` on the edges of a run.
    fn prepare(&mut self, run: Range<usize>);

    /// `out = P v`.
    fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]);

    /// `out[i] = max over j of P[i, j] v[j]`.
    fn pull_max(&mut self, edge: Node, v: &[f64], out: &mut [f64]);

    /// `out = Pᵀ u` for the edge and the `v` of the last `pull`. Entries where `v` is zero are
    /// finite, and otherwise unspecified. If `LEARN`, adds the derivatives of `uᵀ P v` to the
    /// adjoint.
    fn push<const LEARN: bool>(&mut self, u: &[f64], v: &[f64], out: &mut [f64]);

    /// The sums that `push` has gathered, in the kernel's own coordinates. They add over cursors.
    fn into_adjoint(self) -> Vec<f64>;
}

pub trait Kernel: Sync {
    type Cursor<'a, W: Width>: Cursor
    where
        Self: 'a;

    fn cursor<W: Width>(&self, width: W) -> Self::Cursor<'_, W>;
}

/// Compiles `$body` once more for two states, the common case, so that its short loops unroll.
macro_rules! unrolled {
    ($k:ident = $n_states:expr, $body:block) => {
        match $n_states {
            2 => {
                let $k = 2;
                $body
            }
            $k => $body,
        }
    };
}

pub(crate) use unrolled;

/// Eight partial sums let the compiler use vector lanes without changing the result.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    fold_lanes(a, b, |x, y| x * y, |x, y| x + y)
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    fold_lanes(values, values, |x, _| x, |x, y| x + y)
}

/// The greatest of values that are not negative.
#[inline(always)]
pub fn greatest(values: &[f64]) -> f64 {
    fold_lanes(values, values, |x, _| x, larger)
}

#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn fold_lanes(
    a: &[f64],
    b: &[f64],
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest = a_rest.iter().zip(b_rest).map(|(&x, &y)| term(x, y)).reduce(&join).unwrap_or(0.0);
    if a_chunks.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; 8];
    for (x, y) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..8 {
            lanes[lane] = join(lanes[lane], term(x[lane], y[lane]));
        }
    }
    let half: [f64; 4] = std::array::from_fn(|lane| join(lanes[lane], lanes[lane + 4]));
    join(rest, join(join(half[0], half[2]), join(half[1], half[3])))
}

/// Scales values to sum to one, unless all are zero, and returns their former sum.
#[inline(always)]
pub fn normalise(values: &mut [f64]) -> f64 {
    let total = sum(values);
    if total > 0.0 {
        values.iter_mut().for_each(|value| *value /= total);
    }
    total
}

/// Replaces an edge's message by the weights u for which `uᵀ P v` is the edge's share of the
/// objective.
#[inline(always)]
pub fn divide_out(message: &mut [f64], parent_posterior: &[f64]) {
    for (value, posterior) in message.iter_mut().zip(parent_posterior) {
        *value = if *value > 1e-300 { posterior / *value } else { 0.0 };
    }
}
