//! The clades and trees of one sample, in another or in its distribution.

use super::keys::{Key, KeyIndex};
use super::{Graph, Kind, NONE, Sample, StoredTree};
use crate::Result;
use rayon::prelude::*;

/// Finds a sample's clades by their taxa.
pub struct Matcher(KeyIndex);

impl Matcher {
    pub fn new(sample: &Sample) -> Result<Self> {
        Ok(Self(KeyIndex::new(sample.keys()?)))
    }

    pub fn of_taxa(&self, taxa: impl Iterator<Item = usize>) -> Option<u32> {
        self.0.find(taxa.map(Key::of_taxon).fold(Key::default(), Key::plus))
    }

    /// For each clade of another sample of the same taxa, this one's, or [`NONE`].
    pub fn of_sample(&self, other: &Sample) -> Result<Vec<u32>> {
        Ok(other.keys()?.into_iter().map(|key| self.0.find(key).unwrap_or(NONE)).collect())
    }
}

/// Follows a tree of `queries` down the graph. `own_clade` turns its clades into the graph's.
pub(super) fn follow(
    graph: &Graph,
    queries: &Sample,
    tree: &StoredTree,
    own_clade: impl Fn(i32) -> u32,
) -> f64 {
    let mut sides = vec![[(0, 0); 2]; tree.clade.len()];
    let root = queries.fold(
        tree,
        |place| (tree.order[place] as u32, usize::MAX),
        |gap, left, right| {
            sides[gap] = [left, right];
            (own_clade(tree.clade[gap]), gap)
        },
    );
    let (mut waiting, mut total) = (vec![(graph.root(), root.1)], 0.0);
    while let Some((node, gap)) = waiting.pop() {
        let Some(&[left, right]) = sides.get(gap) else { continue };
        let Some((split, at)) = graph.split_with(node, left.0) else { return f64::NEG_INFINITY };
        total += graph.log_probability(node, split);
        waiting.extend([
            (graph.splits[split][at] as usize, left.1),
            (graph.splits[split][1 - at] as usize, right.1),
        ]);
    }
    total.min(0.0)
}

/// Of each tree of `queries`, which must have no polytomy. CCD0 needs only its `log_z`, and no
/// graph.
pub fn tree_log_probabilities(
    sample: &Sample,
    kind: Kind,
    log_z: f64,
    queries: &Sample,
) -> Result<Vec<f64>> {
    let (own, logs) = (Matcher::new(sample)?.of_sample(queries)?, sample.log_frequencies());
    let graph = (kind != Kind::Ccd0).then(|| Graph::new(sample, kind)).transpose()?;
    let log_frequency = |&clade: &i32| {
        logs[sample.count.get(own[clade as usize] as usize).map_or(0, |&count| count as usize)]
    };
    let score = |tree: &StoredTree| match &graph {
        Some(graph) => follow(graph, queries, tree, |clade| own[clade as usize]),
        None => (tree.clade.iter().map(log_frequency).sum::<f64>() - log_z).min(0.0),
    };
    queries.trees.par_iter().map(|tree| sample.job.check().map(|()| score(tree))).collect()
}
