use crate::cases::{Case, random_tree};
use crate::naive::{Naive, for_small_cases};
use crate::{assert_close, assert_fits};
use jointasr_core::events::{
    Changes, Classifier, ClusterCounts, Event, Mapper, NO_STATE, PairKind, PairTally, Rules,
    Tracer, View, count_law, edge_probabilities, expected_changes, expected_transitions,
    introductions, tally_pairs, transition_counts,
};
use jointasr_core::histories::{Sampler, best_history, sample};
use jointasr_core::model::State;
use jointasr_core::random::Seed;
use jointasr_core::tree::{Node, Tree};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};

/// Odd states are present. The uncertain pattern counts as reported in the first state, with error.
fn binary_view(case: &Case) -> View {
    let (k, mut reported) = (case.k, case.evidence.patterns.clone());
    reported[k * (k + 2) + 1..k * (k + 3)].fill(0.0);
    View::new((0..k as u16).map(|state| state % 2).collect(), 2, &reported).unwrap()
}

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

/// The rules as they are stated, one tip at a time.
fn naive_clusters(tree: &Tree, states: &[u16], hosts: &[u32]) -> ClusterCounts {
    let changes = |node: Node| states[node] != states[tree.parent[node]];
    let mut groups: BTreeMap<(Node, u16), Vec<u32>> = BTreeMap::new();
    for (tip, &host) in tree.tips().zip(hosts).filter(|(tip, _)| states[*tip] != NO_STATE) {
        let mut key = if changes(tip) && changes(tree.parent[tip]) {
            tree.parent[tree.parent[tip]]
        } else {
            tip
        };
        while key != Node::ROOT && !changes(key) {
            key = tree.parent[key];
        }
        if states[tip] == 1 || key != Node::ROOT || changes(tip) {
            groups.entry((key, states[tip])).or_default().push(host);
        }
    }
    let (mut counts, mut sizes) = (ClusterCounts::default(), Vec::new());
    for ((key, state), hosts) in groups {
        let size = hosts.len() as u32;
        if state == 1 && hosts.iter().any(|&host| host != hosts[0]) {
            sizes.extend([size; 2]);
            (counts.clusters, counts.cluster_isolates) =
                (counts.clusters + 1, counts.cluster_isolates + size);
        } else if state == 1 {
            (counts.singletons, counts.singleton_isolates) =
                (counts.singletons + 1, counts.singleton_isolates + size);
        } else if size > 1 || tree.is_tip(key) {
            counts.revertant_isolates += size;
            counts.revertant_clusters += u32::from(size > 1);
        }
    }
    // With each size twice, the median lies between the two halves.
    sizes.sort_unstable();
    let (low, high) = sizes.split_at(sizes.len() / 2);
    counts.median_size = f64::from(low.last().unwrap_or(&0) + high.first().unwrap_or(&0)) / 2.0;
    counts
}

#[test]
fn clusters_and_introductions_follow_their_rules() {
    for seed in 0..200 {
        let rng = &mut Seed(11).stream(seed);
        let tree = random_tree(rng, 1 + seed % 25, 0.0);
        let hosts: Vec<u32> = tree.tips().map(|_| rng.random_range(0..3)).collect();
        let mut classifier = Classifier::new(&tree, &hosts, Rules::Paper);
        for _ in 0..3 {
            let mut states = vec![rng.random_range(0..2u16)];
            for node in tree.edges() {
                let unknown = tree.is_tip(node) && rng.random_bool(0.1);
                states.push(if unknown {
                    NO_STATE
                } else {
                    states[tree.parent[node]] ^ u16::from(rng.random_bool(0.3))
                });
            }
            assert_eq!(
                classifier.classify(&states),
                naive_clusters(&tree, &states, &hosts),
                "{seed}"
            );
            for found in introductions(&tree, &states, &mut Vec::new()) {
                let unchanged_up_to = |mut node: Node| {
                    while node > found.node && states[node] == states[tree.parent[node]] {
                        node = tree.parent[node];
                    }
                    node == found.node
                };
                assert_eq!(
                    found.size as usize,
                    tree.tips().filter(|&tip| unchanged_up_to(tip)).count(),
                    "{seed}"
                );
            }
        }
    }
}

/// Each statistic of one pair, as a count and what it is a share of.
fn naive_pair(
    kind: PairKind,
    tree: &Tree,
    phenotype: &[u16],
    genotype: &Changes,
) -> Vec<(usize, usize)> {
    let own = Changes::of(tree, phenotype);
    let shared = |a: &[Node], b: &[Node]| a.iter().filter(|edge| b.contains(edge)).count();
    if kind == PairKind::Synchronous {
        let (gains, losses) =
            (shared(&own.gains, &genotype.gains), shared(&own.losses, &genotype.losses));
        let discordant =
            shared(&own.gains, &genotype.losses) + shared(&own.losses, &genotype.gains);
        return vec![
            (gains, 1),
            (losses, 1),
            (discordant, 1),
            (gains, genotype.gains.len()),
            (gains, own.gains.len()),
        ];
    }
    let carries = |edge: Node| {
        edge != Node::ROOT && phenotype[edge] == 1 && phenotype[tree.parent[edge]] == 1
    };
    let carrying: Vec<Node> = tree.edges().filter(|&edge| carries(edge)).collect();
    let top = |edge: &Node| {
        std::iter::successors(Some(*edge), |&e| carries(e).then(|| tree.parent[e])).last()
    };
    let stretches = |edges: &[Node]| {
        edges.iter().filter(|&&edge| carries(edge)).map(top).collect::<BTreeSet<_>>().len()
    };
    let (all, either) = (stretches(&carrying), [&genotype.gains[..], &genotype.losses].concat());
    let inside = |edges: &[Node]| (shared(&carrying, edges), 1);
    vec![
        inside(&genotype.gains),
        inside(&genotype.losses),
        (stretches(&genotype.gains), all),
        (stretches(&either), all),
    ]
}

#[test]
fn pair_distributions_match_a_loop_over_all_pairs() {
    for seed in 0..12 {
        let case = Case::new(&mut Seed(12).stream(seed), 25, 2, 2);
        let check = |posterior: &jointasr_core::model::Posterior| {
            let (tree, view) = (&case.tree, binary_view(&case));
            let set = sample(
                posterior,
                &best_history(posterior).unwrap(),
                Sampler::Posterior,
                300,
                Seed(1),
            )
            .unwrap()
            .set;
            let tracer =
                Tracer::new(posterior.process, &posterior.evidence, &view, Seed(2)).unwrap();
            let states = tracer.map(&set, || (), |(), groups| groups.to_vec()).unwrap();
            let weighted: Vec<_> =
                (0..set.len()).map(|i| (i as u32 % 3, 1.0 / (1 + i) as f64)).collect();
            let genotype: Vec<_> = states
                .iter()
                .take(9)
                .zip(1..)
                .map(|(states, w)| (Changes::of(tree, states), f64::from(w)))
                .collect();
            for kind in [PairKind::Synchronous, PairKind::Downstream] {
                let mut expected = PairTally::new();
                for ((phenotype, (axis, weight)), (changes, other)) in
                    states.iter().zip(&weighted).flat_map(|p| genotype.iter().map(move |g| (p, g)))
                {
                    for (statistic, (count, over)) in
                        (0..).zip(naive_pair(kind, tree, phenotype, changes))
                    {
                        *expected
                            .entry([0, *axis, statistic, count as u32, over as u32])
                            .or_default() += weight * other;
                    }
                }
                let found =
                    tally_pairs(kind, (&tracer, &set), &weighted, vec![genotype.clone()]).unwrap();
                assert!(found.keys().eq(expected.keys()), "{seed} {kind:?}");
                found
                    .values()
                    .zip(expected.values())
                    .for_each(|(&a, &b)| assert_close(a, b, 1e-12, seed));
            }
        };
        case.with_posterior(check).unwrap();
    }
}

#[test]
fn maps_average_to_the_exact_expectations() {
    const N: usize = 3000;
    for_small_cases(60, |seed, case, _, posterior| {
        let (k, tree, lengths) = (case.k, &case.tree, &posterior.process.layout.length);
        let (mut sums, mut squares) = (vec![0.0; k * k], vec![0.0; k * k]);
        for map in Mapper::new(posterior, N).unwrap().draw(N, Seed(3), |_| Ok(None)).unwrap() {
            let mut table = vec![0.0; k * k];
            for edge in tree.edges() {
                let mut path: Vec<_> =
                    map.stretches.iter().filter(|s| s.0 == edge).map(|s| (s.1, s.2)).collect();
                if path.is_empty() {
                    path.push((map.states[edge], lengths[edge]));
                }
                assert_eq!(
                    (path[0].0, path[path.len() - 1].0),
                    (map.states[tree.parent[edge]], map.states[edge])
                );
                assert_close(
                    path.iter().map(|stretch| stretch.1).sum(),
                    lengths[edge],
                    1e-12,
                    seed,
                );
                path.iter().for_each(|(state, time)| table[state.index() * (k + 1)] += time);
                path.windows(2)
                    .for_each(|pair| table[pair[0].0.index() * k + pair[1].0.index()] += 1.0);
            }
            for (cell, value) in table.iter().enumerate() {
                (sums[cell], squares[cell]) =
                    (sums[cell] + value / N as f64, squares[cell] + value * value / N as f64);
            }
        }
        for (cell, expected) in expected_changes(posterior).unwrap().into_iter().enumerate() {
            let error = ((squares[cell] - sums[cell].powi(2) + 0.01) / N as f64).sqrt();
            assert!(
                (sums[cell] - expected).abs() < 5.0 * error,
                "{seed}: {} for {expected}",
                sums[cell]
            );
        }
    });
}
