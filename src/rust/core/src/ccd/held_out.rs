//! How well each model predicts trees that it has not seen.

use super::compare::follow;
use super::{Graph, Kind, NONE, Sample};
use crate::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;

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
