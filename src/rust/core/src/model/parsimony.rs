//! First guesses at the rates, from a most parsimonious history.

use super::kernel::{greatest, larger};
use super::likelihood::Likelihood;

pub struct Guess {
    /// The rate that would give the changes seen if all rates were equal.
    pub typical: f64,
    pub rates: Vec<f64>,
    /// For each rate, the branch length spent in states that it leads out of.
    pub exposure: Vec<f64>,
}

/// Hartigan's algorithm, O(nodes × states).
pub fn guess_rates(likelihood: &Likelihood) -> Guess {
    let (layout, evidence, model) = (likelihood.layout, likelihood.evidence, likelihood.model);
    let (shape, k) = (&*layout.shape, model.n_states);
    let mut votes = vec![0.0; shape.n_inner() * k];
    for node in shape.edges().rev() {
        let (above, rest) = votes.split_at_mut(node.index().min(shape.n_inner()) * k);
        let own = if shape.is_tip(node) { evidence.tip(node) } else { &rest[..k] };
        let top = greatest(own);
        for (vote, &value) in above[shape.parent[node].index() * k..][..k].iter_mut().zip(own) {
            *vote += f64::from(value == top);
        }
    }

    let choose = |own: &[f64], above: usize| {
        let top = greatest(own);
        if own[above] == top { above } else { own.iter().position(|&v| v == top).unwrap_or(0) }
    };
    let mut state = vec![choose(&votes[..k], 0) as u16; shape.n_inner()];
    let (mut time, mut counts) = (vec![0.0; k], vec![0.0; model.n_rates + 1]);
    let mut changes = 0.0;
    for node in shape.edges() {
        let from = usize::from(state[shape.parent[node]]);
        let own =
            if shape.is_tip(node) { evidence.tip(node) } else { &votes[node.index() * k..][..k] };
        let to = choose(own, from);
        if !shape.is_tip(node) {
            state[node] = to as u16;
        }
        time[from] += 0.5 * layout.length[node];
        time[to] += 0.5 * layout.length[node];
        if from != to {
            changes += 1.0;
            counts[model.index[from * k + to] as usize] += 1.0;
        }
    }

    let mut exposure = vec![0.0; model.n_rates];
    let mut n_cells = 0.0;
    for (from, _, rate) in model.cells() {
        exposure[rate] += time[from];
        n_cells += 1.0;
    }
    let total_time: f64 = time.iter().sum();
    let typical = larger(changes, 0.5) / (total_time * larger(n_cells / k as f64, 0.5));
    // Half a change at the typical rate keeps every guess away from zero.
    exposure.iter_mut().for_each(|time| *time += 0.5 / typical);
    let rates = counts[1..].iter().zip(&exposure).map(|(n, time)| (n + 0.5) / time).collect();
    Guess { typical, rates, exposure }
}
