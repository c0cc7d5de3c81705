//! A conditional clade distribution as a graph: each node has splits into two earlier nodes.

use super::expand::Expansion;
use super::inside::Inside;
use super::observed::{self, Split};
use super::{NONE, Outline, Sample};
use crate::error::intact;
use crate::{ErrorKind, Result};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A tree weighs the product of its clades' frequencies.
    Ccd0,
    /// A split is as frequent as it is among the trees with its clade.
    Ccd1,
    /// The same among the trees with its clade and that clade's sibling.
    Ccd2,
}

/// The first nodes are the taxa, and the last is the root.
pub struct Graph {
    pub n_taxa: usize,
    /// The sample's clade for each node.
    pub clade: Vec<u32>,
    pub splits: Vec<[u32; 2]>,
    /// For each split, how many trees have it. Empty for CCD0.
    pub count: Vec<u32>,
    ends: Vec<usize>,
    /// A split's log weight is this, by node, plus the log of its count.
    node_weight: Vec<f64>,
    pub(super) inside: Inside,
}

/// What is known of a distribution without keeping its splits.
pub struct Overview {
    pub n_nodes: usize,
    pub n_splits: usize,
    pub entropy: f64,
    pub log_z: f64,
    /// The most probable tree and its log probability. With polytomies there may be none.
    pub best: Option<(Outline, f64)>,
}

impl Overview {
    fn new(inside: &Inside, n_splits: usize) -> Self {
        let root = inside.root();
        let best = inside.best_tree().map(|tree| (tree, (root.best - root.log_z).min(0.0)));
        let entropy = if best.is_some() { (root.log_z - root.mean).max(0.0) } else { f64::NAN };
        Self { n_nodes: inside.totals.len(), n_splits, entropy, log_z: root.log_z, best }
    }
}

/// Sums over CCD0, and shows each node's log weight and splits to `keep`.
fn sum_expansion(
    sample: &Sample,
    mut keep: impl FnMut(f64, &[[u32; 2]]) -> Result<()> + Send,
) -> Result<(Vec<u32>, Inside)> {
    let (expansion, logs) = (Expansion::new(sample)?, sample.log_frequencies());
    let mut inside = Inside::new(sample.n_taxa, expansion.clade.len());
    expansion.each(|splits| {
        let n_done = inside.totals.len();
        intact(splits.iter().flatten().all(|&side| (side as usize) < n_done), "table of clades")?;
        let log_frequency = logs[sample.count[expansion.clade[n_done] as usize] as usize];
        inside.add(splits, |_| log_frequency);
        keep(log_frequency, splits)
    })?;
    Ok((expansion.clade, inside))
}

pub fn overview(sample: &Sample, kind: Kind) -> Result<Overview> {
    if kind != Kind::Ccd0 {
        let graph = Graph::new(sample, kind)?;
        return Ok(Overview::new(&graph.inside, graph.splits.len()));
    }
    let mut n_splits = 0;
    let count = |_, splits: &[[u32; 2]]| {
        n_splits += splits.len();
        Ok(())
    };
    let (_, inside) = sum_expansion(sample, count)?;
    Ok(Overview::new(&inside, n_splits))
}

impl Graph {
    /// CCD1 and CCD2 need trees without polytomies.
    pub fn new(sample: &Sample, kind: Kind) -> Result<Self> {
        let graph = match kind {
            Kind::Ccd0 => Self::expanded(sample),
            Kind::Ccd1 => Self::observed(sample, observed::by_clade(sample)?),
            Kind::Ccd2 => Self::observed(sample, observed::by_clade_and_sibling(sample)?),
        }?;
        match graph.inside.root().best.is_finite() {
            true => Ok(graph),
            false => Err(ErrorKind::Tree.error(
                "The sample's clades make no fully resolved tree, because of its polytomies.",
            )),
        }
    }

    fn expanded(sample: &Sample) -> Result<Self> {
        let n_taxa = sample.n_taxa;
        let (mut splits, mut ends, mut node_weight) =
            (Vec::new(), vec![0; n_taxa], vec![0.0; n_taxa]);
        let (clade, inside) = sum_expansion(sample, |log_frequency, own| {
            splits.extend_from_slice(own);
            ends.push(splits.len());
            node_weight.push(log_frequency);
            sample.job.reserve(16.0 * splits.len() as f64, "The splits of CCD0")
        })?;
        Ok(Self { n_taxa, clade, splits, count: Vec::new(), ends, node_weight, inside })
    }

    /// Numbers the nodes that have splits by size, and sorts the splits by node.
    fn observed(sample: &Sample, (clade_of, seen): (Vec<u32>, Vec<Split>)) -> Result<Self> {
        let n_taxa = sample.n_taxa;
        let mut n_splits = vec![0u32; clade_of.len()];
        seen.iter().for_each(|split| n_splits[split.parent as usize] += 1);
        let mut by_size = vec![Vec::new(); n_taxa + 1];
        for node in (0..clade_of.len()).filter(|&node| node < n_taxa || n_splits[node] > 0) {
            by_size[if node < n_taxa { 0 } else { sample.size[clade_of[node] as usize] as usize }]
                .push(node as u32);
        }
        let (mut number, mut clade, mut ends, mut start) =
            (vec![NONE; clade_of.len()], Vec::new(), Vec::new(), 0);
        for node in by_size.into_iter().flatten().map(|node| node as usize) {
            number[node] = clade.len() as u32;
            clade.push(clade_of[node]);
            ends.push(start);
            start += n_splits[node] as usize;
        }
        let (mut splits, mut count) = (vec![[0; 2]; seen.len()], vec![0; seen.len()]);
        for split in seen {
            let (node, sides) =
                (number[split.parent as usize], split.sides.map(|side| number[side as usize]));
            intact(sides.iter().all(|&side| side < node), "store of trees")?;
            let place = &mut ends[node as usize];
            (splits[*place], count[*place]) = (sides, split.count);
            *place += 1;
        }
        let (inside, node_weight) = (Inside::new(n_taxa, clade.len()), vec![0.0; n_taxa]);
        let mut graph = Self { n_taxa, clade, splits, count, ends, node_weight, inside };
        let logs = sample.log_frequencies();
        for node in n_taxa..graph.clade.len() {
            let range = graph.splits_of(node);
            let (counts, splits) = (&graph.count[range.clone()], &graph.splits[range]);
            let total = counts.iter().sum::<u32>() as usize;
            intact(total < logs.len(), "store of trees")?;
            graph.inside.add(splits, |at| logs[counts[at] as usize] - logs[total]);
            graph.node_weight.push(-logs[total] - (sample.trees.len() as f64).ln());
        }
        Ok(graph)
    }

    pub fn root(&self) -> usize {
        self.clade.len() - 1
    }

    #[inline]
    pub fn splits_of(&self, node: usize) -> Range<usize> {
        node.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[node]
    }

    /// The split of a node that has a clade on one side, and which side that is.
    pub fn split_with(&self, node: usize, clade: u32) -> Option<(usize, usize)> {
        let side_of = |split: usize| {
            self.splits[split].iter().position(|&side| self.clade[side as usize] == clade)
        };
        self.splits_of(node).find_map(|split| Some((split, side_of(split)?)))
    }

    #[inline]
    pub(super) fn log_weight(&self, node: usize, split: usize) -> f64 {
        self.node_weight[node] + self.count.get(split).map_or(0.0, |&count| f64::from(count).ln())
    }

    /// Of a split, given its node.
    #[inline]
    pub fn log_probability(&self, node: usize, split: usize) -> f64 {
        let log_z = |node: usize| self.inside.totals[node].log_z;
        let [a, b] = self.splits[split];
        self.log_weight(node, split) + log_z(a as usize) + log_z(b as usize) - log_z(node)
    }

    /// The probability that a tree has each of a sample's `n_clades` clades.
    pub fn clade_probabilities(&self, n_clades: usize) -> Vec<f64> {
        let (mut reached, mut by_clade) = (vec![0.0; self.clade.len()], vec![0.0; n_clades]);
        reached[self.root()] = 1.0;
        for node in (0..self.clade.len()).rev() {
            let own = reached[node];
            by_clade[self.clade[node] as usize] += own;
            for split in self.splits_of(node).filter(|_| own > 0.0) {
                let share = own * self.log_probability(node, split).exp();
                self.splits[split].iter().for_each(|&side| reached[side as usize] += share);
            }
        }
        by_clade
    }
}
