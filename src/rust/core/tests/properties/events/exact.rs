use super::binary_view;
use crate::cases::Case;
use crate::naive::{Naive, for_small_cases};
use crate::{assert_close, assert_fits};
use jointasr_core::events::{
    Event, Tracer, View, count_law, edge_probabilities, expected_transitions, transition_counts,
};
use jointasr_core::histories::{Sampler, best_history, sample};
use jointasr_core::model::State;
use jointasr_core::random::Seed;
use jointasr_core::tree::Node;
use rand::RngExt;

/// The distribution of the state below an edge, given a history.
fn state_below(case: &Case, naive: &Naive, history: &[State], edge: Node) -> Vec<f64> {
    if let Some(own) = history.get(edge.index()) {
        return (0..case.k).map(|state| f64::from(state == own.index())).collect();
    }
    let row = &naive.transitions[edge][history[case.tree.parent[edge]].index() * case.k..];
    let weights = row.iter().zip(case.evidence.tip(edge)).map(|(p, l)| p * l);
    weights.clone().map(|weight| weight / weights.clone().sum::<f64>()).collect()
}

/// The law of a count, after one more event that has this `chance`.
fn with_one_more(law: &[f64], chance: f64) -> Vec<f64> {
    let (same, more) = (law.iter().chain(&[0.0]), [0.0].iter().chain(law));
    same.zip(more).map(|(same, more)| same * (1.0 - chance) + more * chance).collect()
}

#[test]
fn exact_and_sampled_events_match_brute_force() {
    for_small_cases(120, |seed, case, naive, posterior| {
        let view = binary_view(case);
        let n_nodes = case.tree.n_nodes();
        let (mut by_edge, mut gains, mut origins) =
            (vec![0.0; n_nodes], vec![0.0; n_nodes + 1], vec![0.0; n_nodes + 1]);
        for (history, weight) in naive.histories.iter().filter(|history| history.1 > 0.0) {
            let mut law = vec![*weight];
            for edge in case.tree.edges() {
                let may_gain = history[case.tree.parent[edge]].0 % 2 == 0
                    && view.counts(&case.tree, &case.evidence, edge);
                let present =
                    state_below(case, naive, history, edge).into_iter().skip(1).step_by(2);
                let p = if may_gain { present.sum() } else { 0.0 };
                by_edge[edge] += weight * p;
                law = with_one_more(&law, p);
            }
            for (n, p) in law.iter().enumerate() {
                gains[n] += p;
                origins[n + history[0].index() % 2] += p;
            }
        }
        let edges = case.tree.by_number().iter().filter(|&&edge| edge != Node::ROOT);
        for (found, &edge) in
            edge_probabilities(posterior, &view, &[(0, 1)]).unwrap().iter().zip(edges)
        {
            assert_close(*found, by_edge[edge], 1e-11, seed);
        }
        let event = Event { from: vec![true, false], to: vec![false, true] };
        for (found, expected) in
            count_law(posterior, &view, &event).unwrap().iter().zip([&gains, &origins])
        {
            let at = |n: usize| {
                n.checked_sub(found.first)
                    .and_then(|n| found.probability.get(n))
                    .copied()
                    .unwrap_or(0.0)
            };
            expected.iter().enumerate().for_each(|(n, &p)| assert_close(at(n), p, 1e-11, seed));
        }

        const N: usize = 3000;
        let drawn =
            sample(posterior, &best_history(posterior).unwrap(), Sampler::Posterior, N, Seed(1))
                .unwrap();
        let set = drawn.set.subset(
            drawn.count.iter().enumerate().flat_map(|(i, &n)| std::iter::repeat_n(i, n as usize)),
        );
        let tracer = Tracer::new(posterior.process, &posterior.evidence, &view, Seed(2)).unwrap();
        let counted = tracer
            .map(&set, || (), |(), groups| transition_counts(&case.tree, groups, 2)[1] as usize)
            .unwrap();
        assert_fits(
            gains
                .iter()
                .enumerate()
                .map(|(n, &p)| (counted.iter().filter(|&&c| c == n).count() as f64, p)),
            N,
            seed,
        );
    });
}

#[test]
fn events_among_many_groups_and_tip_marginals_match_brute_force() {
    for_small_cases(150, |seed, case, naive, posterior| {
        let (rng, k, tree) = (&mut Seed(16).stream(seed), case.k, &case.tree);
        let n_groups = rng.random_range(2..=k);
        let of_state = (0..k).map(|_| rng.random_range(0..n_groups) as u16).collect();
        let view = View::new(of_state, n_groups, &case.evidence.patterns).unwrap();
        let group = |state: usize| usize::from(view.of_state[state]);
        let mut some = || (0..n_groups).map(|_| rng.random_bool(0.7)).collect();
        let event = Event { from: some(), to: some() };
        let (mut table, mut law) = (vec![0.0; n_groups * n_groups], vec![0.0; tree.n_nodes()]);
        let mut marginals = vec![0.0; tree.n_nodes() * k];
        for (history, weight) in naive.histories.iter().filter(|history| history.1 > 0.0) {
            let mut own = vec![*weight];
            for edge in tree.edges() {
                let (from, mut chance) = (group(history[tree.parent[edge]].index()), 0.0);
                for (state, p) in state_below(case, naive, history, edge).into_iter().enumerate() {
                    marginals[edge.index() * k + state] += weight * p;
                    let to = group(state);
                    if view.counts(tree, &case.evidence, edge) {
                        table[to * n_groups + from] += weight * p;
                        chance += p * f64::from(event.from[from] && event.to[to] && from != to);
                    }
                }
                own = with_one_more(&own, chance);
            }
            law.iter_mut().zip(own).for_each(|(sum, p)| *sum += p);
        }
        let tips = posterior.tip_marginals(&posterior.marginals().unwrap()).unwrap();
        let [counted, _] = count_law(posterior, &view, &event).unwrap();
        let counted =
            [vec![0.0; counted.first], counted.probability, vec![0.0; law.len()]].concat();
        for (found, expected) in [
            (expected_transitions(posterior, &view).unwrap(), &table[..]),
            (tips, &marginals[tree.n_inner() * k..]),
            (counted, &law),
        ] {
            assert!(found.len() >= expected.len());
            found.iter().zip(expected).for_each(|(&a, &b)| assert_close(a, b, 1e-11, seed));
        }
    });
}
