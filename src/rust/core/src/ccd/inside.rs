//! Sums and maxima over all the trees below each node of a graph of splits, from the tips up.
//!
//! A tree weighs the product of its splits' weights, and Z is the total weight below a node.

use super::{NONE, Outline};

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub log_z: f64,
    /// The log weight of the best tree, and the mean log weight of a tree.
    pub best: f64,
    pub mean: f64,
    pub best_split: [u32; 2],
}

pub struct Inside {
    pub totals: Vec<Totals>,
    n_taxa: usize,
    terms: Vec<(f64, f64)>,
}

impl Inside {
    pub fn new(n_taxa: usize, n_nodes: usize) -> Self {
        let mut totals = Vec::with_capacity(n_nodes);
        totals.resize(n_taxa, Totals::default());
        Self { totals, n_taxa, terms: Vec::new() }
    }

    /// Adds the next node. One with no possible tree has minus infinity.
    #[inline]
    pub fn add(&mut self, splits: &[[u32; 2]], log_weight: impl Fn(usize) -> f64) {
        let (mut best, mut best_split, mut top) = (f64::NEG_INFINITY, [NONE; 2], f64::NEG_INFINITY);
        self.terms.clear();
        for (at, &split) in splits.iter().enumerate() {
            let ([a, b], weight) = (split.map(|side| &self.totals[side as usize]), log_weight(at));
            if weight + a.best + b.best > best {
                (best, best_split) = (weight + a.best + b.best, split);
            }
            top = top.max(weight + a.log_z + b.log_z);
            self.terms.push((weight + a.log_z + b.log_z, weight + a.mean + b.mean));
        }
        let (mut total, mut mean) = (0.0, 0.0);
        // A term this far below the greatest cannot change the sum.
        for &(log, own_mean) in self.terms.iter().filter(|term| term.0 > top - 45.0) {
            let share = if log == top { 1.0 } else { (log - top).exp() };
            (total, mean) = (total + share, mean + share * own_mean);
        }
        let log_z = top + if total == 1.0 { 0.0 } else { total.ln() };
        self.totals.push(Totals {
            log_z,
            best,
            mean: if total > 0.0 { mean / total } else { 0.0 },
            best_split,
        });
    }

    pub fn root(&self) -> Totals {
        self.totals[self.totals.len() - 1]
    }

    pub fn best_tree(&self) -> Option<Outline> {
        let root = self.totals.len() as u32 - 1;
        self.root()
            .best
            .is_finite()
            .then(|| unfold(self.n_taxa, root, |node| self.totals[node as usize].best_split))
    }
}

/// The tree that `choose` spells out from `root` down. It is asked about nodes in preorder.
pub fn unfold(n_taxa: usize, root: u32, mut choose: impl FnMut(u32) -> [u32; 2]) -> Outline {
    let (mut outline, mut waiting) = (Outline::default(), vec![(root, 0)]);
    while let Some((node, parent)) = waiting.pop() {
        let is_taxon = (node as usize) < n_taxa;
        let own = outline.add(parent, if is_taxon { node } else { NONE }, f64::NAN);
        if !is_taxon {
            waiting.extend(choose(node).map(|side| (side, own)));
        }
    }
    outline
}
