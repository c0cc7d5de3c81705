//! For every node and state, how much knowing it would lower the expected Hamming distance.
//!
//! With C the matrix of P(state of v | state of u), let M(u) = Σ C Cᵀ over the nodes v that count.
//! Learning whether u is in state s, of probability p[s], explains (e − p)ᵀ M (e − p) p[s] / (1 − p[s]),
//! where e marks s. The posterior is a Markov chain in every direction, so M = I + Σ C M Cᵀ over
//! neighbours, which takes one pass up and one down.

use crate::Result;
use crate::model::{Posterior, State};
use crate::tree::Node;
use std::ops::Range;

/// A node keeps its most probable states: at most this many, and none less probable than that.
const MOST_STATES: usize = 16;
const NEGLIGIBLE: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub node: Node,
    pub state: State,
    pub gain: f64,
}

/// Lists of different lengths, end to end.
struct Ragged<T> {
    values: Vec<T>,
    starts: Vec<usize>,
}

impl<T> Ragged<T> {
    /// Room that is never used is never paged in, and growing would copy everything.
    fn with_room(n_lists: usize, n_values: usize) -> Self {
        let mut starts = Vec::with_capacity(n_lists + 1);
        starts.push(0);
        Self { values: Vec::with_capacity(n_values), starts }
    }

    fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.values.extend(list);
        self.starts.push(self.values.len());
    }

    fn range(&self, node: Node) -> Range<usize> {
        self.starts[node.index()]..self.starts[node.index() + 1]
    }

    fn get(&self, node: Node) -> &[T] {
        &self.values[self.range(node)]
    }
}

/// Adds `sign × C M Cᵀ` to `out`, where `c` has `n` columns and a row for each of `out`'s.
fn add_sandwich(c: &[f64], m: &[f64], n: usize, sign: f64, out: &mut [f64]) {
    let height = c.len() / n;
    let mut left = [0.0; MOST_STATES];
    for (row, out) in c.chunks_exact(n).zip(out.chunks_exact_mut(height)) {
        for (left, column) in left.iter_mut().zip(m.chunks_exact(n)) {
            *left = row.iter().zip(column).map(|(a, b)| a * b).sum();
        }
        for (out, other) in out.iter_mut().zip(c.chunks_exact(n)) {
            *out += sign * other.iter().zip(&left).map(|(a, b)| a * b).sum::<f64>();
        }
    }
}

/// The best split on a node of `clade`, counting the nodes of `clade` alone.
pub fn best_split(
    posterior: &Posterior,
    marginals: &[f64],
    clade: &Range<usize>,
) -> Result<Option<Split>> {
    let (shape, k) = (posterior.shape(), posterior.n_states());
    let mut kept: Ragged<(State, f64)> =
        Ragged::with_room(shape.n_inner(), shape.n_inner() * k.min(MOST_STATES));
    let mut likely = Vec::new();
    for row in marginals.chunks_exact(k) {
        likely.extend(
            row.iter().enumerate().filter(|s| *s.1 > NEGLIGIBLE).map(|(s, &p)| (State::at(s), p)),
        );
        if likely.len() > MOST_STATES {
            likely.select_nth_unstable_by(MOST_STATES, |a, b| b.1.total_cmp(&a.1));
        }
        // A node that is certain tells nothing, and cuts the tree in two.
        let n_kept = if likely.len() > 1 { MOST_STATES } else { 0 };
        kept.push(likely.drain(..).take(n_kept));
    }
    let n_cells: usize = shape.inner().map(|node| kept.get(node).len().pow(2)).sum();
    posterior.job().reserve(48.0 * n_cells as f64, "The search for axes")?;

    let (mut moments, mut downward) =
        (Ragged::with_room(shape.n_inner(), n_cells), Ragged::with_room(shape.n_inner(), n_cells));
    let (mut reader, mut row) = (posterior.reader(), vec![0.0; k]);
    for node in shape.inner() {
        posterior.job().check()?;
        let (own, counts) = (kept.get(node), clade.contains(&node.index()));
        moments.push(
            (0..own.len()).flat_map(|i| (0..own.len()).map(move |j| f64::from(counts && i == j))),
        );
        for &(from, _) in
            kept.get(shape.parent[node]).iter().filter(|_| node != Node::ROOT && !own.is_empty())
        {
            posterior.conditional(&mut reader, node, from.index(), &mut row);
            downward.values.extend(own.iter().map(|(state, _)| row[state.index()]));
        }
        downward.push([]);
    }

    let linked = || shape.inner().filter(|&node| !downward.get(node).is_empty());
    for node in linked().rev() {
        let (own, above) = (moments.range(node), moments.range(shape.parent[node]));
        let (earlier, later) = moments.values.split_at_mut(own.start);
        add_sandwich(
            downward.get(node),
            &later[..own.len()],
            kept.get(node).len(),
            1.0,
            &mut earlier[above],
        );
    }
    let (mut outside, mut upward) = (Vec::new(), Vec::new());
    for node in linked() {
        posterior.job().check()?;
        let (own, above, down) = (kept.get(node), kept.get(shape.parent[node]), downward.get(node));
        outside.clear();
        outside.extend_from_slice(moments.get(shape.parent[node]));
        add_sandwich(down, moments.get(node), own.len(), -1.0, &mut outside);
        upward.clear();
        for (j, (_, p)) in own.iter().enumerate() {
            upward.extend(
                above.iter().enumerate().map(|(i, from)| from.1 * down[i * own.len() + j] / p),
            );
        }
        let range = moments.range(node);
        add_sandwich(&upward, &outside, above.len(), 1.0, &mut moments.values[range]);
    }

    let mut best: Option<Split> = None;
    for node in Node::range(clade.clone()) {
        let own = kept.get(node);
        for &(state, p) in own {
            let rest: f64 = own.iter().filter(|other| other.0 != state).map(|other| other.1).sum();
            upward.clear();
            upward.extend(own.iter().map(|other| if other.0 == state { rest } else { -other.1 }));
            let mut gain = [0.0];
            add_sandwich(&upward, moments.get(node), own.len(), p / rest, &mut gain);
            if gain[0] > best.map_or(0.0, |best| best.gain) * (1.0 + 1e-7) {
                best = Some(Split { node, state, gain: gain[0] });
            }
        }
    }
    Ok(best)
}
