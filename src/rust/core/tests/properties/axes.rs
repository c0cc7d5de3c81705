use crate::assert_close;
use crate::cases::random_tree;
use crate::naive::{Naive, for_small_cases};
use jointasr_core::Job;
use jointasr_core::axes::{Condition, Distances, Method, Stopping, exact_axes, uncertain_regions};
use jointasr_core::histories::HistorySet;
use jointasr_core::model::State;
use jointasr_core::random::Seed;
use jointasr_core::tree::{Node, Tree};
use rand::RngExt;
use std::collections::HashMap;
use std::ops::Range;

fn naive_distance(tree: &Tree, a: &[State], b: &[State]) -> f64 {
    let hops = |mut u: Node, mut v: Node| {
        let mut hops = 0.0f64;
        while u != v {
            (u, v, hops) = (u.min(v), tree.parent[u.max(v)], hops + 1.0);
        }
        hops
    };
    let differing: Vec<Node> = tree.inner().filter(|&node| a[node] != b[node]).collect();
    let pairs = differing
        .iter()
        .flat_map(|&u| differing.iter().filter(move |&&v| u < v).map(move |&v| (u, v)));
    pairs.map(|(u, v)| hops(u, v).recip().exp()).sum()
}

#[test]
fn distances_neighbours_and_medoids_match_the_definition() {
    for seed in 0..80 {
        let rng = &mut Seed(10).stream(seed);
        let (n_inner, n, k, share) =
            (rng.random_range(1..30), rng.random_range(4..70), 2 + seed % 4, [0.03, 0.3][seed % 2]);
        // A few trees are deep, with long gaps between the nodes that differ.
        let (n_inner, n, share) = if seed < 40 { (n_inner, n, share) } else { (2000, 4, 0.003) };
        let tree = random_tree(rng, n_inner, 0.0);
        let mut draw = || {
            (0..n_inner)
                .map(|_| State::at(if rng.random_bool(share) { rng.random_range(0..k) } else { 1 }))
                .collect()
        };
        let histories: Vec<Vec<State>> = (0..n).map(|_| draw()).collect();
        let mut set = HistorySet::new(draw(), k);
        histories.iter().for_each(|history| set.push_states(history.iter().copied()));
        let expected: Vec<Vec<f64>> = histories
            .iter()
            .map(|a| histories.iter().map(|b| naive_distance(&tree, a, b)).collect())
            .collect();

        let job = Job::default();
        let method = [Method::Expansion, Method::Decays][seed / 4 % 2];
        let distances = Distances::by_method(method, &tree, &set, &job).unwrap();
        let mut found = vec![f64::NAN; n * (n - 1) / 2];
        distances.all_pairs(&mut found).unwrap();
        for (&found, &expected) in found.iter().zip((0..n).flat_map(|i| &expected[i][i + 1..])) {
            assert_close(found, expected, if expected == 0.0 { 0.0 } else { 1e-11 }, seed);
        }
        for (row, nearest) in expected.iter().zip(distances.neighbours(3).unwrap()) {
            let mut sorted = row.clone();
            sorted.sort_by(f64::total_cmp);
            assert_close(
                nearest.iter().map(|n| row[n.history as usize]).sum(),
                sorted[1..4].iter().sum(),
                1e-11,
                seed,
            );
        }
        let totals: Vec<f64> = expected.iter().map(|row| row.iter().sum()).collect();
        assert_close(
            totals[distances.medoid(&vec![1.0; n]).unwrap()],
            totals.iter().copied().fold(f64::MAX, f64::min),
            1e-11,
            seed,
        );
    }
}

/// The probability of a rule, times the expected Hamming distance in `clade` between histories that
/// follow it.
fn within(naive: &Naive, rule: &[Condition], clade: &Range<usize>, k: usize) -> f64 {
    let follows = |history: &[State]| rule.iter().all(|c| c.allows(history[c.node]));
    let mass = naive.probability(follows);
    let matching = |node: usize| {
        (0..k)
            .map(|s| naive.probability(|h| follows(h) && h[node].index() == s).powi(2))
            .sum::<f64>()
    };
    if mass > 0.0 { clade.clone().map(|node| mass - matching(node) / mass).sum() } else { 0.0 }
}

#[test]
fn each_split_of_exact_axes_is_the_best_by_brute_force() {
    for_small_cases(80, |seed, case, naive, posterior| {
        let clade = case.tree.clade(Node::at(seed % 2 % case.tree.n_inner()));
        let grow = |most_axes| {
            exact_axes(posterior, clade.clone(), Stopping { most_axes, least_share: 0.0 }).unwrap()
        };
        let (before, after) = (grow(1 + seed % 3), grow(2 + seed % 3));
        let mut best_gain = 0.0f64;
        for axis in &before.axes {
            let whole = within(naive, &axis.rule, &clade, case.k);
            for (node, state) in Node::range(clade.clone())
                .flat_map(|node| (0..case.k).map(move |s| (node, State::at(s))))
            {
                let half = |holds| {
                    within(
                        naive,
                        &[&axis.rule[..], &[Condition { node, state, holds }]].concat(),
                        &clade,
                        case.k,
                    )
                };
                best_gain = best_gain.max(whole - half(true) - half(false));
            }
        }
        assert_close(before.within - after.within, best_gain, 1e-6, seed);
        assert_close(after.variation, within(naive, &[], &clade, case.k), 1e-10, seed);
        assert_close(after.axes.iter().map(|axis| axis.probability).sum(), 1.0, 1e-12, seed);
        for axis in &after.axes {
            let follows = |history: &[State]| axis.rule.iter().all(|c| c.allows(history[c.node]));
            assert_close(axis.probability, naive.probability(follows), 1e-11, seed);
            assert_close(
                axis.marginals[0] * axis.probability,
                naive.probability(|h| follows(h) && h[0].0 == 0),
                1e-11,
                seed,
            );
            let best =
                naive.histories.iter().filter(|h| follows(&h.0)).map(|h| h.1).fold(0.0, f64::max);
            assert_close(
                naive.probability(|h| h == axis.best.states && follows(h)),
                best,
                1e-11,
                seed,
            );
        }
    });
}

#[test]
fn regions_hold_the_doubtful_nodes_and_their_best_scenarios() {
    for_small_cases(150, |seed, case, naive, posterior| {
        let regions = uncertain_regions(posterior, 0.2, 4).unwrap();
        let region_of = |node: Node| regions.iter().position(|region| region.nodes.contains(&node));
        for node in case.tree.inner() {
            let sure = (0..case.k).any(|s| naive.probability(|h| h[node].index() == s) > 0.8);
            assert_eq!(region_of(node).is_none(), sure, "{seed}");
            assert!(
                sure || region_of(case.tree.parent[node])
                    .is_none_or(|above| Some(above) == region_of(node))
            );
        }
        for region in &regions {
            let mut law: HashMap<Vec<State>, f64> = HashMap::new();
            for (history, p) in naive.histories.iter().filter(|history| history.1 > 0.0) {
                *law.entry(region.nodes.iter().map(|&node| history[node]).collect())
                    .or_default() += p;
            }
            let mut ranked: Vec<f64> = law.values().copied().collect();
            ranked.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(region.scenarios.len(), ranked.len().min(4), "{seed}");
            for ((states, log), expected) in region.scenarios.iter().zip(ranked) {
                assert_close(log.exp(), expected, 1e-9, seed);
                assert_close(law[states], expected, 1e-9, seed);
            }
        }
    });
}
