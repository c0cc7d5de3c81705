//! For every node and state, how much knowing it would lower the expected Hamming distance.
//!
//! With C the matrix of P(state of v | state of u), let M(u) = Σ C Cᵀ over the nodes v that count.
//! Learning whether u is in state s, of probability p[s], explains (e − p)ᵀ M (e − p) p[s] / (1 −
//! p[s]), where e marks s. The posterior is a Markov chain in every direction, so M = I + Σ C M Cᵀ
//! over neighbours, which takes one pass up and one down.

use crate::Result;
use crate::model::{Posterior, State};
use crate::tree::Node;
use multiversion::multiversion;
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
#[inline(always)]
fn add_sandwich(c: &[f64], m: &[f64], n: usize, sign: f64, out: &mut [f64]) {
    match n.max(c.len() / n) {
        2 if c.len() == 4 => sandwich_in::<2>(&c[..4], &m[..4], 2, sign, &mut out[..4]),
        0..=4 => sandwich_in::<4>(c, m, n, sign, out),
        _ => add_wide_sandwich(c, m, n, sign, out),
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_wide_sandwich(c: &[f64], m: &[f64], n: usize, sign: f64, out: &mut [f64]) {
    match n.max(c.len() / n) {
        0..=8 => sandwich_in::<8>(c, m, n, sign, out),
        _ => sandwich_in::<MOST_STATES>(c, m, n, sign, out),
    }
}

/// Rows are padded to `W` values, so that they stay in vector registers.
#[inline(always)]
fn sandwich_in<const W: usize>(c: &[f64], m: &[f64], n: usize, sign: f64, out: &mut [f64]) {
    let combine = |weights: &[f64], rows: &[[f64; W]; W]| {
        let terms = weights.iter().zip(rows);
        terms.fold([0.0; W], |sum, (w, row)| std::array::from_fn(|at| sum[at] + w * row[at]))
    };
    let (mut transposed, mut product) = ([[0.0; W]; W], [[0.0; W]; W]);
    for (i, row) in c.chunks_exact(n).enumerate() {
        transposed.iter_mut().zip(row).for_each(|(column, value)| column[i] = sign * value);
    }
    product.iter_mut().zip(m.chunks_exact(n)).for_each(|(out, m)| *out = combine(m, &transposed));
    for (row, out) in c.chunks_exact(n).zip(out.chunks_exact_mut(c.len() / n)) {
        out.iter_mut().zip(combine(row, &product)).for_each(|(out, more)| *out += more);
    }
}

/// What learning each of a node's states would explain, in O(k²).
fn gains<'a>(own: &'a [(State, f64)], m: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    let n = own.len();
    let weigh = move |row: &[f64], v: &[f64]| row.iter().zip(v).map(|(a, b)| a * b).sum::<f64>();
    let form =
        move |v: &[f64]| m.chunks_exact(n).zip(v).map(|(row, x)| x * weigh(row, v)).sum::<f64>();
    let p: [f64; MOST_STATES] = std::array::from_fn(|at| own.get(at).map_or(0.0, |state| state.1));
    let (total, overall) = (p.iter().sum::<f64>(), if n > 0 { form(&p) } else { 0.0 });
    (0..n).map(move |s| {
        if p[s] <= 0.5 * total {
            let expanded =
                total * (total * m[s * n + s] - 2.0 * weigh(&m[s * n..][..n], &p)) + overall;
            return expanded * p[s] / (total - p[s]);
        }
        // For a state that is nearly certain, those terms would cancel.
        let mut apart = p.map(|p| -p);
        apart[s] = 0.0;
        apart[s] = -apart.iter().sum::<f64>();
        form(&apart) * p[s] / apart[s]
    })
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
        for (&(state, _), gain) in own.iter().zip(gains(own, moments.get(node))) {
            if gain > best.map_or(0.0, |best| best.gain) * (1.0 + 1e-7) {
                best = Some(Split { node, state, gain });
            }
        }
    }
    Ok(best)
}
