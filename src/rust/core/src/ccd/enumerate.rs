//! The most probable trees of a distribution in order, and the credible levels that follow.

use super::draw_trees;
use super::inside::unfold;
use super::{Graph, Outline};
use crate::credible::{CredibleLevel, least_possible, levels};
use crate::random::Seed;
use crate::{Job, Result};
use hashbrown::HashMap;

/// A tree as its departures from the best splits: each is a place in preorder, and the rank of the
/// split there.
#[derive(Clone)]
struct Candidate {
    regret: f64,
    /// The tree that it adds one departure to.
    base: usize,
    departure: (usize, usize),
}

/// The `n` most probable trees in order, or those down to a log probability of `floor`.
///
/// The successors of a tree take the next split at its last departure, or depart once more further
/// on.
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
