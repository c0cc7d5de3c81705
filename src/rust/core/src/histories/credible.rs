//! The credible level of a history: the probability of all histories that are more probable.

use super::enumerate::least_regrets;
use super::jump::Jumps;
use super::score::Scorer;
use super::walk::Walk;
use super::{Best, Chain, HistorySet, with_maximising};
use crate::Result;
use crate::credible::{CredibleLevel, least_possible, levels};
use crate::model::Posterior;
use crate::random::Seed;
use rayon::prelude::*;

/// Exact for histories among the best `n_exact`, and from `n_draws` draws for the others.
pub fn credible_levels(
    posterior: &Posterior,
    log_probabilities: &[f64],
    (n_exact, n_draws): (usize, usize),
    seed: Seed,
) -> Result<Vec<CredibleLevel>> {
    let (top, best) = with_maximising(posterior, |chain, best| {
        let budget = (best.log_probability - least_possible(log_probabilities)).max(0.0);
        let walk = &mut Walk::new(chain, &best.states);
        let regrets = least_regrets(walk, n_exact.max(1), budget, |_| false)?;
        Ok((regrets.iter().map(|regret| best.log_probability - regret).collect::<Vec<_>>(), best))
    })?;
    levels(log_probabilities, &top, top.len() < n_exact, || {
        draw_log_probabilities(posterior, &best, n_draws, seed)
    })
}

fn draw_log_probabilities(
    posterior: &Posterior,
    best: &Best,
    n: usize,
    seed: Seed,
) -> Result<Vec<f64>> {
    let chain = Chain::for_histories(posterior, n)?;
    let (jumps, scorer) = (Jumps::new(&chain, &best.states), Scorer::new(&chain, best));
    let empty = HistorySet::new(&best.states[..], chain.n_states);
    chain.job.reserve(8.0 * n as f64, "The draws")?;
    chain.job.begin(n);
    ((0..n).into_par_iter().with_min_len(64))
        .map_init(
            || (chain.rows(), Vec::new(), empty.unpacker()),
            |(rows, waiting, history), index| {
                history.replace(|_, out| {
                    jumps.draw(rows, waiting, &mut seed.stream(index), out);
                    chain.job.advance(1)
                })?;
                Ok(scorer.log_probability(rows, history))
            },
        )
        .collect()
}
