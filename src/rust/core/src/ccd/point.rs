//! Summary trees that maximise the product of clade frequencies among observed splits or trees.

use super::inside::unfold;
use super::{Graph, Kind, Outline, Sample};
use crate::Result;
use rayon::prelude::*;

/// HIPSTR (Baele et al. 2024). With `keep_majority`, MrHIPSTR: first keeps every clade in over half
/// the trees.
pub fn hipstr(sample: &Sample, keep_majority: bool) -> Result<Outline> {
    let (graph, logs) = (Graph::new(sample, Kind::Ccd1)?, sample.log_frequencies());
    // The number of majority clades below each node, and the sum of log frequencies.
    let mut scores = vec![((0u32, 0.0), [0; 2]); sample.n_taxa];
    for node in sample.n_taxa..graph.clade.len() {
        let score = |&split: &[u32; 2]| {
            let [a, b] = split.map(|side| scores[side as usize].0);
            ((a.0 + b.0, a.1 + b.1), split)
        };
        let better = |best: ((u32, f64), _), next: ((u32, f64), _)| {
            if next.0 > best.0 { next } else { best }
        };
        let ((kept, below), split) = graph.splits[graph.splits_of(node)]
            .iter()
            .map(score)
            .fold(((0, f64::NEG_INFINITY), [0; 2]), better);
        let count = sample.count[graph.clade[node] as usize] as usize;
        scores.push((
            (
                kept + u32::from(keep_majority && 2 * count > sample.trees.len()),
                below + logs[count],
            ),
            split,
        ));
    }
    Ok(unfold(sample.n_taxa, graph.root() as u32, |node| scores[node as usize].1))
}

/// The place of the first tree with the highest product of clade frequencies: the MCC tree.
pub fn most_credible(sample: &Sample) -> usize {
    let logs = sample.log_frequencies();
    let score = |tree: &super::StoredTree| {
        tree.clade.iter().map(|&clade| logs[sample.count[clade as usize] as usize]).sum()
    };
    let scores: Vec<f64> = sample.trees.par_iter().map(score).collect();
    let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter().position(|&score| score >= best - crate::credible::TIE).unwrap_or(0)
}
