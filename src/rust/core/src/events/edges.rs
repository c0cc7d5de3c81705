//! The exact distribution of the two ends of each edge.
//!
//! With m the parent's marginal, v the likelihoods below and u = m / Pv, the ends are i and j with
//! probability u[i] P[i, j] v[j]. So all that ends in one group takes one product with P, and in
//! closed form O(k) serves every group.

use super::View;
use crate::Result;
use crate::model::{ClosedEdge, Posterior, Reader, divide_out, unrolled};
use crate::tree::Node;
use rayon::prelude::*;

/// One thread's access to the edges.
pub struct EdgeLaw<'a> {
    posterior: &'a Posterior<'a>,
    view: &'a View,
    marginals: &'a [f64],
    reader: Reader<'a>,
    edge: Node,
    /// u, by state.
    weights: Vec<f64>,
    /// In closed form, by group: the two factors of a move out of it and into it, and the chance of
    /// staying put in it.
    leaving: Vec<f64>,
    arriving: Vec<f64>,
    staying: Vec<f64>,
    masked: Vec<f64>,
    column: Vec<f64>,
}

impl<'a> EdgeLaw<'a> {
    pub fn new(posterior: &'a Posterior, view: &'a View, marginals: &'a [f64]) -> Self {
        let (by_state, by_group) =
            (|| vec![0.0; posterior.n_states()], || vec![0.0; view.n_groups]);
        Self {
            posterior,
            view,
            marginals,
            reader: posterior.reader(),
            edge: Node::ROOT,
            weights: by_state(),
            leaving: by_group(),
            arriving: by_group(),
            staying: by_group(),
            masked: by_state(),
            column: by_state(),
        }
    }

    /// Moves to an edge. Returns whether it counts; if not, it has no law to read.
    #[inline(always)]
    pub fn load(&mut self, edge: Node) -> bool {
        let (posterior, view) = (self.posterior, self.view);
        if !view.counts(posterior.shape(), &posterior.evidence, edge) {
            return false;
        }
        self.edge = edge;
        unrolled!(k = self.weights.len(), {
            let (below, weights) = (&posterior.below(edge)[..k], &mut self.weights[..k]);
            self.reader.pull(edge, below, weights);
            divide_out(weights, &self.marginals[posterior.shape().parent[edge].index() * k..][..k]);
            if let Some(ClosedEdge { stay, mix, frequency }) = self.reader.closed_form(edge) {
                unrolled!(n_groups = view.n_groups, {
                    for sums in [&mut self.leaving, &mut self.arriving, &mut self.staying] {
                        sums[..n_groups].fill(0.0);
                    }
                });
                for (state, &group) in view.of_state[..k].iter().enumerate() {
                    let group = usize::from(group);
                    self.leaving[group] += mix * weights[state];
                    self.arriving[group] += frequency[state] * below[state];
                    self.staying[group] += stay * weights[state] * below[state];
                }
            }
        });
        true
    }

    /// For each group, adds the probability that the edge goes from it to the group `to`.
    #[inline(always)]
    pub fn add_column(&mut self, to: usize, out: &mut [f64]) {
        if self.reader.closed_form(self.edge).is_none() {
            return self.add_column_by_product(to, out);
        }
        let arriving = self.arriving[to];
        if arriving > 0.0 {
            out.iter_mut().zip(&self.leaving).for_each(|(out, leaving)| *out += leaving * arriving);
        }
        out[to] += self.staying[to];
    }

    fn add_column_by_product(&mut self, to: usize, out: &mut [f64]) {
        let groups = || self.view.of_state.iter().map(|&group| usize::from(group));
        let below = self.posterior.below(self.edge).iter().zip(groups());
        for (masked, (&below, group)) in self.masked.iter_mut().zip(below) {
            *masked = if group == to { below } else { 0.0 };
        }
        if self.masked.iter().any(|&value| value > 0.0) {
            self.reader.pull(self.edge, &self.masked, &mut self.column);
            for ((weight, reach), from) in self.weights.iter().zip(&self.column).zip(groups()) {
                out[from] += weight * reach;
            }
        }
    }
}

/// Edges between two checks for an interrupt.
const BATCH: usize = 512;

/// For each edge, in the order of ape's numbers below them, the probability of each of `changes`:
/// a group above and a group below. They are zero for an edge that does not count.
pub fn edge_probabilities(
    posterior: &Posterior,
    view: &View,
    changes: &[(usize, usize)],
) -> Result<Vec<f64>> {
    view.check(&posterior.evidence)?;
    let (tree, marginals) = (posterior.tree(), posterior.marginals()?);
    let edges = [tree.tips_by_number(), &tree.inner_by_number()[1..]].concat();
    let mut places: Vec<usize> = (0..changes.len()).collect();
    places.sort_by_key(|&place| changes[place].1);
    let width = changes.len().max(1);
    let mut table = vec![0.0; edges.len() * changes.len()];
    table.par_chunks_mut(BATCH * width).zip(edges.par_chunks(BATCH)).try_for_each_init(
        || (EdgeLaw::new(posterior, view, &marginals), vec![0.0; view.n_groups]),
        |(law, column), (rows, edges)| {
            for (row, &edge) in rows.chunks_exact_mut(width).zip(edges) {
                if !law.load(edge) {
                    continue;
                }
                for alike in places.chunk_by(|&a, &b| changes[a].1 == changes[b].1) {
                    column.fill(0.0);
                    law.add_column(changes[alike[0]].1, column);
                    alike.iter().for_each(|&place| row[place] = column[changes[place].0]);
                }
            }
            posterior.job().check()
        },
    )?;
    Ok(table)
}

/// The `n_sums` totals that `add` gathers from all edges. Each thread has a `scratch` of its own.
pub fn sum_over_edges<S>(
    posterior: &Posterior,
    n_sums: usize,
    scratch: impl Fn() -> S + Sync,
    add: impl Fn(&mut S, Node, &mut [f64]) + Sync,
) -> Result<Vec<f64>> {
    let n_nodes = posterior.tree().n_nodes();
    let stretch = n_nodes.div_ceil(16).max(BATCH);
    let sum_from = |first: usize| {
        let (mut scratch, mut sums) = (scratch(), vec![0.0; n_sums]);
        for edge in Node::range(first..n_nodes.min(first + stretch)) {
            posterior.job().check()?;
            add(&mut scratch, edge, &mut sums);
        }
        Ok(sums)
    };
    let parts: Vec<_> =
        (1..n_nodes).into_par_iter().step_by(stretch).map(sum_from).collect::<Result<_>>()?;
    Ok((0..n_sums).map(|cell| parts.iter().map(|sums| sums[cell]).sum()).collect())
}

/// The expected number of edges from each group to each, by the group that they go to.
pub fn expected_transitions(posterior: &Posterior, view: &View) -> Result<Vec<f64>> {
    view.check(&posterior.evidence)?;
    let marginals = posterior.marginals()?;
    let add = |law: &mut EdgeLaw, edge: Node, sums: &mut [f64]| {
        if law.load(edge) {
            let columns = sums.chunks_exact_mut(view.n_groups).enumerate();
            columns.for_each(|(to, column)| law.add_column(to, column));
        }
    };
    sum_over_edges(
        posterior,
        view.n_groups.pow(2),
        || EdgeLaw::new(posterior, view, &marginals),
        add,
    )
}
