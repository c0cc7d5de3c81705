//! The expected changes along the branches, and the expected time in each state.
//!
//! Both follow from the derivatives of the log-likelihood by Q. With u and v as in `edges.rs`, an
//! edge of length t adds ∫ (uᵀP(s))[i] (P(t − s) v)[j] ds to that by Q[i, j].

use super::edges::sum_over_edges;
use crate::Result;
use crate::model::{ClosedEdge, Posterior, Reader, divide_out, dot};
use crate::tree::Node;

/// By row: the expected number of each change given the data, and on the diagonal the expected time
/// in each state.
pub fn expected_changes(posterior: &Posterior) -> Result<Vec<f64>> {
    let (q, k) = (&posterior.process.q, posterior.n_states());
    let gradient = match posterior.process.closed_rate() {
        Some(rate) => closed_gradient(posterior, rate)?,
        None => posterior.rate_gradient()?,
    };
    let expected = |(cell, slope): (usize, f64)| {
        (if cell / k == cell % k { slope } else { q[cell] * slope }).max(0.0)
    };
    Ok(gradient.into_iter().enumerate().map(expected).collect())
}

/// With P = e I + (1 − e) 1 πᵀ and x = rate × t: the means over an edge of e(s) (1 − e(t − s)), and
/// of (1 − e(s)) (1 − e(t − s)).
fn mixed_shares(x: f64, ClosedEdge { stay, mix, .. }: ClosedEdge) -> (f64, f64) {
    if x > 0.5 {
        return (mix / x - stay, 1.0 + stay - 2.0 * mix / x);
    }
    // Those differences cancel on a short edge, and their series in xⁿ / (n + 1)! do not.
    let (mut term, mut one_side, mut both_sides, mut n) = (stay * x / 2.0, 0.0, 0.0, 1.0);
    while term > 1e-17 * both_sides {
        (one_side, both_sides) = (one_side + term, both_sides + (n - 1.0) * term);
        (term, n) = (term * x / (n + 2.0), n + 1.0);
    }
    (one_side, both_sides)
}

/// One outer product for each edge, and O(k) for a tip in a known state.
fn closed_gradient(posterior: &Posterior, rate: f64) -> Result<Vec<f64>> {
    let (k, marginals) = (posterior.n_states(), posterior.marginals()?);
    let add = |(reader, u): &mut (Reader, Vec<f64>), edge: Node, sums: &mut [f64]| {
        let (t, v) = (posterior.process.layout.length[edge], posterior.below(edge));
        let Some(closed) = reader.closed_form(edge).filter(|_| t > 0.0) else { return };
        reader.pull(edge, v, u);
        divide_out(u, &marginals[posterior.shape().parent[edge].index() * k..][..k]);
        let (one_side, both_sides) = mixed_shares(rate * t, closed);
        let (total, mean) = (u.iter().sum::<f64>(), dot(closed.frequency, v));
        let (in_every_column, columns) = sums.split_at_mut(k);
        for ((u, p), sum) in u.iter_mut().zip(closed.frequency).zip(in_every_column) {
            *sum += t * (one_side * *u + both_sides * total * p) * mean;
            *u = t * (closed.stay * *u + one_side * total * p);
        }
        for (column, &v) in columns.chunks_exact_mut(k).zip(v).filter(|pair| *pair.1 > 0.0) {
            column.iter_mut().zip(&*u).for_each(|(sum, u)| *sum += u * v);
        }
    };
    let sums = sum_over_edges(posterior, k + k * k, || (posterior.reader(), vec![0.0; k]), add)?;
    Ok((0..k * k).map(|cell| sums[cell / k] + sums[k + cell % k * k + cell / k]).collect())
}
