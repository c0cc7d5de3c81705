//! One sample against another, or against a distribution.

use super::keys::{Key, KeyIndex};
use super::{Graph, Kind, NONE, Sample, StoredTree};
use crate::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;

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
fn follow(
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

/// Of each tree of `queries`, which must have no polytomy. CCD0 needs only its `log_z`, and no graph.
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

/// How well a model of the other trees predicts one held-out block.
pub struct HeldOut {
    /// Over all clades, between the model's probabilities and the block's frequencies.
    pub squared_error: f64,
    /// The same over all patterns of two splits, one within the other. CCD1 and CCD2 both give each
    /// clade its frequency, so only this tells them apart.
    pub pattern_error: f64,
    pub log_probabilities: Vec<f64>,
}

/// The frequency of each clade, side of it, and lesser side of that.
fn patterns(sample: &Sample) -> BTreeMap<[u32; 3], f64> {
    let mut seen = Vec::new();
    for tree in &sample.trees {
        sample.fold(
            tree,
            |place| (tree.order[place] as u32, NONE),
            |gap, left, right| {
                let clade = tree.clade[gap] as u32;
                seen.extend(
                    [left, right]
                        .into_iter()
                        .filter(|side| side.1 != NONE)
                        .map(|side| [clade, side.0, side.1]),
                );
                (clade, left.0.min(right.0))
            },
        );
    }
    seen.par_sort_unstable();
    seen.chunk_by(|a, b| a == b)
        .map(|same| (same[0], same.len() as f64 / sample.trees.len() as f64))
        .collect()
}

/// Σ (predicted − seen)², given Σ predicted² over all patterns.
fn pattern_error(
    seen: &BTreeMap<[u32; 3], f64>,
    all_squares: f64,
    predict: impl Fn([u32; 3]) -> f64,
) -> f64 {
    (all_squares + seen.iter().map(|(&pattern, f)| f * (f - 2.0 * predict(pattern))).sum::<f64>())
        .max(0.0)
}

/// For a graph whose nodes are clades, and which has them with the probabilities `by_clade`.
fn graph_pattern_error(graph: &Graph, by_clade: &[f64], seen: &BTreeMap<[u32; 3], f64>) -> f64 {
    let (mut node_of, mut squares, mut all_squares) =
        (vec![0; by_clade.len()], vec![0.0; graph.clade.len()], 0.0);
    let reached = |node: usize| by_clade[graph.clade[node] as usize];
    for node in (0..graph.clade.len()).filter(|&node| reached(node) > 0.0) {
        node_of[graph.clade[node] as usize] = node;
        for split in graph.splits_of(node) {
            let square = (2.0 * graph.log_probability(node, split)).exp();
            squares[node] += square;
            all_squares += reached(node).powi(2)
                * square
                * graph.splits[split].iter().map(|&side| squares[side as usize]).sum::<f64>();
        }
    }
    let conditional = |clade: u32, side: u32| {
        let node = node_of[clade as usize];
        graph
            .split_with(node, side)
            .map_or(0.0, |(split, _)| graph.log_probability(node, split).exp())
    };
    pattern_error(seen, all_squares, |[clade, side, inner]| {
        by_clade[clade as usize] * conditional(clade, side) * conditional(side, inner)
    })
}

/// For each of `n_folds` blocks of consecutive trees, one result for each of `kinds`.
pub fn held_out(sample: &Sample, kinds: &[Kind], n_folds: usize) -> Result<Vec<HeldOut>> {
    let mut results = Vec::new();
    for fold in 0..n_folds {
        let mut others = sample.trees.clone();
        let n = others.len();
        let test =
            sample.with_trees(others.drain(fold * n / n_folds..(fold + 1) * n / n_folds).collect());
        let training = sample.with_trees(others);
        let (seen, known) = (patterns(&test), patterns(&training));
        for &kind in kinds {
            let graph = Graph::new(&training, kind)?;
            let predicted = graph.clade_probabilities(sample.size.len());
            results.push(HeldOut {
                squared_error: predicted
                    .iter()
                    .enumerate()
                    .map(|(clade, p)| (p - test.frequency(clade)).powi(2))
                    .sum(),
                pattern_error: match kind {
                    Kind::Ccd2 => {
                        pattern_error(&seen, known.values().map(|f| f * f).sum(), |own| {
                            known.get(&own).copied().unwrap_or(0.0)
                        })
                    }
                    _ => graph_pattern_error(&graph, &predicted, &seen),
                },
                log_probabilities: test
                    .trees
                    .par_iter()
                    .map(|tree| follow(&graph, &test, tree, |clade| clade as u32))
                    .collect(),
            });
        }
    }
    Ok(results)
}
