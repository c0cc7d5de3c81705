//! Random trees from a distribution.

use super::inside::unfold;
use super::{Graph, Outline, Sample};
use super::{Locator, Match};
use crate::random::{Rng, Seed};
use crate::{Job, Result};
use rand::RngExt;
use rayon::prelude::*;

fn draw_tree(graph: &Graph, rng: &mut Rng) -> (Outline, f64) {
    let mut log_probability = 0.0;
    let outline = unfold(graph.n_taxa, graph.root() as u32, |node| {
        let (mut left, mut drawn) = (rng.random::<f64>(), (0, 0.0));
        for split in graph.splits_of(node as usize) {
            let log = graph.log_probability(node as usize, split);
            drawn = if log.is_finite() { (split, log) } else { drawn };
            left -= log.exp();
            if left < 0.0 {
                break;
            }
        }
        log_probability += drawn.1;
        graph.splits[drawn.0]
    });
    (outline, log_probability.min(0.0))
}

/// `finish` turns each topology and its log probability into a result.
pub fn draw_trees<T: Send>(
    graph: &Graph,
    n: usize,
    seed: Seed,
    job: &Job,
    finish: impl Fn(Outline, f64, &mut Rng) -> T + Sync,
) -> Result<Vec<T>> {
    job.begin(n);
    let one = |index| {
        let rng = &mut seed.stream(index);
        let (outline, log_probability) = draw_tree(graph, rng);
        job.advance(1).map(|()| finish(outline, log_probability, rng))
    };
    (0..n).into_par_iter().map(one).collect()
}

/// Gives a topology the heights of one sampled tree, drawn at random. A node whose clade that tree
/// lacks falls uniformly between its parent and the highest node below it that the tree has.
pub fn with_drawn_heights(sample: &Sample, mut outline: Outline, rng: &mut Rng) -> Outline {
    let (tree, n) = (&sample.trees[rng.random_range(0..sample.trees.len())], outline.n_nodes());
    let mut matches = vec![Match::default(); n];
    Locator::new(sample, &outline).locate(tree, &mut matches);
    let mut height: Vec<f64> = matches
        .iter()
        .map(|own| if own.is_exact() { tree.height[own.slot()] } else { f64::NAN })
        .collect();
    for node in (1..n).rev() {
        let parent = outline.parent[node] as usize;
        if !matches[parent].is_exact() {
            height[parent] = height[parent].max(height[node]);
        }
    }
    for node in 1..n {
        let above = height[outline.parent[node] as usize];
        if !matches[node].is_exact() {
            height[node] +=
                rng.random::<f64>() * (above.min(tree.height[matches[node].slot()]) - height[node]);
        }
        outline.length[node] = above - height[node];
    }
    outline
}
