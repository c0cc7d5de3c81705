//! The credible level of a history: the probability of all histories that are more probable.

use super::enumerate::least_regrets;
use super::jump::Jumps;
use super::score::Scorer;
use super::walk::Walk;
use super::{Best, Chain, HistorySet, TIE};
use crate::Result;
use crate::model::Posterior;
use crate::random::Seed;
use rayon::prelude::*;

#[derive(Clone, Copy, Debug)]
pub struct CredibleLevel {
    pub level: f64,
    /// Zero where the level is exact.
    pub standard_error: f64,
}

impl CredibleLevel {
    /// From `n_better` of `n` draws, given that the level is at least `floor`.
    pub fn estimate(n_better: usize, n: usize, floor: f64) -> Self {
        // Half a draw on each side keeps the error from claiming exactness at 0 or 1.
        let smoothed = (n_better as f64 + 0.5) / (n as f64 + 1.0);
        let standard_error = (smoothed * (1.0 - smoothed) / n as f64).sqrt();
        Self { level: (n_better as f64 / n as f64).max(floor), standard_error }
    }
}

/// Exact for histories among the best `n_exact`, and from `n_draws` draws for the others.
pub fn credible_levels(
    posterior: &Posterior,
    log_probabilities: &[f64],
    (n_exact, n_draws): (usize, usize),
    seed: Seed,
) -> Result<Vec<CredibleLevel>> {
    let maximising = posterior.maximising()?;
    let chain = Chain::cached(&maximising)?;
    let best = Best::follow(&chain, maximising.log_total - posterior.log_total)?;
    let regret_of = |log_probability: f64| best.log_probability - log_probability - TIE;
    let finite = log_probabilities.iter().copied().filter(|value| value.is_finite());
    let budget = finite.map(regret_of).fold(0.0, f64::max);
    let regrets =
        least_regrets(&mut Walk::new(&chain, &best.states), n_exact.max(1), budget, |_| false)?;
    let exact_up_to = if regrets.len() < n_exact { budget } else { regrets[regrets.len() - 1] };
    let mut held = vec![0.0];
    for regret in &regrets {
        held.push(held[held.len() - 1] + (best.log_probability - regret).exp());
    }

    let mut drawn = Vec::new();
    if budget > exact_up_to {
        drawn = draw_log_probabilities(posterior, &best, n_draws, seed)?;
        drawn.sort_unstable_by(|a, b| b.total_cmp(a));
    }
    let level = |&log_probability: &f64| {
        let regret = regret_of(log_probability);
        let known = held[regrets.partition_point(|&other| other < regret)].min(1.0);
        if regret.is_infinite() {
            CredibleLevel { level: 1.0, standard_error: 0.0 }
        } else if regret <= exact_up_to {
            CredibleLevel { level: known, standard_error: 0.0 }
        } else {
            CredibleLevel::estimate(
                drawn.partition_point(|&other| other > log_probability + TIE),
                n_draws,
                known,
            )
        }
    };
    Ok(log_probabilities.iter().map(level).collect())
}

fn draw_log_probabilities(
    posterior: &Posterior,
    best: &Best,
    n: usize,
    seed: Seed,
) -> Result<Vec<f64>> {
    let chain = Chain::cached(posterior)?;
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
