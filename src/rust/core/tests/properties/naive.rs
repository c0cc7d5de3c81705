//! Brute force over all histories, sharing no arithmetic with the crate.

use crate::cases::Case;
use jointasr_core::model::{Posterior, State};
use jointasr_core::tree::Node;

/// exp(Qt) by plain uniformisation. The diagonal of `q` is ignored.
pub fn transition(q: &[f64], k: usize, t: f64) -> Vec<f64> {
    let leaving: Vec<f64> =
        (0..k).map(|i| (0..k).filter(|&j| j != i).map(|j| q[i * k + j]).sum()).collect();
    let rate = leaving.iter().copied().fold(1e-9, f64::max);
    let jump =
        |i: usize, j: usize| if i == j { 1.0 - leaving[i] / rate } else { q[i * k + j] / rate };
    let mut term: Vec<f64> =
        (0..k * k).map(|c| if c / k == c % k { (-rate * t).exp() } else { 0.0 }).collect();
    let mut total = term.clone();
    for n in 1..30 + k + (3.0 * rate * t) as usize {
        let cell = |c: usize| (0..k).map(|l| term[c / k * k + l] * jump(l, c % k)).sum::<f64>();
        term = (0..k * k).map(|c| cell(c) * rate * t / n as f64).collect();
        total.iter_mut().zip(&term).for_each(|(total, term)| *total += term);
    }
    total
}

pub struct Naive {
    /// P of the edge above each node.
    pub transitions: Vec<Vec<f64>>,
    /// Every history with its probability given the data.
    pub histories: Vec<(Vec<State>, f64)>,
    pub likelihood: f64,
}

impl Naive {
    pub fn new(case: &Case) -> Self {
        let (tree, k) = (&case.tree, case.k);
        let transitions: Vec<_> =
            case.layout().length.iter().map(|&t| transition(&case.q, k, t)).collect();
        let joint = |states: &[State]| {
            let edge = |node: Node| {
                let row = &transitions[node][states[tree.parent[node]].index() * k..][..k];
                match states.get(node.index()) {
                    Some(state) => row[state.index()],
                    None => row.iter().zip(case.evidence.tip(node)).map(|(p, l)| p * l).sum(),
                }
            };
            let fixed = case
                .evidence
                .fixed
                .iter()
                .map(|&(node, p)| case.evidence.pattern(p)[states[node].index()]);
            case.prior[states[0].index()] * tree.edges().map(edge).chain(fixed).product::<f64>()
        };
        let history = |code: usize| {
            tree.inner().map(|node| State::at(code / k.pow(node.0) % k)).collect::<Vec<_>>()
        };
        let mut histories: Vec<_> = (0..k.pow(tree.n_inner() as u32))
            .map(|code| (history(code), joint(&history(code))))
            .collect();
        let likelihood: f64 = histories.iter().map(|history| history.1).sum();
        histories.iter_mut().for_each(|history| history.1 /= likelihood);
        Self { transitions, histories, likelihood }
    }

    pub fn probability(&self, holds: impl Fn(&[State]) -> bool) -> f64 {
        self.histories.iter().filter(|history| holds(&history.0)).map(|history| history.1).sum()
    }

    /// The probabilities of the possible histories, from the greatest.
    pub fn ranked(&self) -> Vec<f64> {
        let mut ranked: Vec<f64> =
            self.histories.iter().map(|h| h.1).filter(|&p| p > 0.0).collect();
        ranked.sort_by(|a, b| b.total_cmp(a));
        ranked
    }
}

/// Runs `check` on `n` small cases. Data must be refused exactly when they are impossible.
pub fn for_small_cases(n: usize, check: impl Fn(usize, &Case, &Naive, &Posterior)) {
    let mut n_checked = 0;
    for seed in 0..n {
        let case = Case::small(seed);
        let naive = Naive::new(&case);
        let outcome = case.with_posterior(|posterior| check(seed, &case, &naive, posterior));
        assert_eq!(outcome.is_ok(), naive.likelihood > 0.0, "case {seed}");
        n_checked += usize::from(outcome.is_ok());
    }
    assert!(n_checked > n * 3 / 4);
}
