//! Trees from a distribution: at random, and best first.

use super::annotate::{Locator, Match};
use super::inside::unfold;
use super::{Graph, Outline, Sample};
use crate::credible::{CredibleLevel, least_possible, levels};
use crate::random::{Rng, Seed};
use crate::{Job, Result};
use hashbrown::HashMap;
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

/// A tree as its departures from the best splits: each is a place in preorder, and the rank of the split there.
#[derive(Clone)]
struct Candidate {
    regret: f64,
    /// The tree that it adds one departure to.
    base: usize,
    departure: (usize, usize),
}

/// The `n` most probable trees in order, or those down to a log probability of `floor`.
///
/// The successors of a tree take the next split at its last departure, or depart once more further on.
pub fn best_trees<T>(
    graph: &Graph,
    n: usize,
    floor: f64,
    job: &Job,
    finish: impl Fn(Outline, f64) -> T,
) -> Result<Vec<T>> {
    let totals = &graph.inside.totals;
    let log_best = (totals[graph.root()].best - totals[graph.root()].log_z).min(0.0);
    let rank_splits = |node: usize| {
        let value = |split: usize| {
            graph.log_weight(node, split)
                + graph.splits[split].iter().map(|&side| totals[side as usize].best).sum::<f64>()
        };
        let mut ranked: Vec<_> = graph
            .splits_of(node)
            .map(|split| (value(split), split))
            .filter(|own| own.0.is_finite())
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    };
    let mut ranked: HashMap<u32, Vec<(f64, usize)>> = HashMap::new();
    let (mut lists, mut found): (Vec<Vec<(usize, usize)>>, _) = (vec![Vec::new()], Vec::new());
    let mut waiting = std::collections::BTreeMap::from([(
        (0, 0),
        Candidate { regret: 0.0, base: 0, departure: (0, 0) },
    )]);
    let mut n_offered = 0;
    job.begin(n);
    while let Some((_, own)) =
        waiting.pop_first().filter(|own| found.len() < n && log_best - own.1.regret >= floor)
    {
        lists.push([&lists[own.base][..], &[own.departure]].concat());
        let (departures, room, mut place) = (&lists[lists.len() - 1], n - found.len(), 0);
        let outline = unfold(graph.n_taxa, graph.root() as u32, |node| {
            let splits = ranked.entry(node).or_insert_with(|| rank_splits(node as usize));
            let rank = departures
                .iter()
                .find(|departure| departure.0 == place)
                .map_or(0, |departure| departure.1);
            if let Some(next) = splits.get(rank + 1).filter(|_| place >= own.departure.0) {
                let base = if place == own.departure.0 { own.base } else { lists.len() - 1 };
                let regret = own.regret + (splits[rank].0 - next.0);
                if waiting.len() < room
                    || waiting.last_key_value().is_some_and(|last| regret < last.1.regret)
                {
                    n_offered += 1;
                    // Floats that are not negative sort as their bits do.
                    waiting.insert(
                        (regret.to_bits(), n_offered),
                        Candidate { regret, base, departure: (place, rank + 1) },
                    );
                    (waiting.len() > room).then(|| waiting.pop_last());
                }
            }
            place += 1;
            graph.splits[splits[rank].1]
        });
        found.push(finish(outline, log_best - own.regret));
        job.advance(1)?;
    }
    Ok(found)
}

/// Exact for trees among the best `n_exact`, and from `n_draws` draws for the others.
pub fn tree_levels(
    graph: &Graph,
    log_probabilities: &[f64],
    (n_exact, n_draws): (usize, usize),
    seed: Seed,
    job: &Job,
) -> Result<Vec<CredibleLevel>> {
    let top = best_trees(graph, n_exact, least_possible(log_probabilities), job, |_, log| log)?;
    levels(log_probabilities, &top, top.len() < n_exact, || {
        draw_trees(graph, n_draws, seed, job, |_, log, _| log)
    })
}
