use super::topologies::{
    Clades, KINDS, clades_of, collect, for_samples, naive_law, outline_of, parent_of,
    random_outline, sides_of,
};
use crate::{assert_close, assert_fits};
use jointasr_core::Job;
use jointasr_core::ccd::{
    Graph, Kind, Outline, best_trees, draw_trees, held_out, overview, tree_levels,
    tree_log_probabilities, with_drawn_heights,
};
use jointasr_core::random::Seed;
use std::collections::{BTreeMap, BTreeSet};

#[test]
fn distributions_match_brute_force_over_all_topologies() {
    for_samples(25, |seed, sample, trees, _, all| {
        let rng = &mut Seed(14).stream(seed);
        let queries = collect(
            &all.iter().map(|tree| outline_of(tree, rng)).collect::<Vec<_>>(),
            sample.n_taxa,
            true,
        );
        for kind in KINDS {
            let (law, found, graph) = (
                naive_law(kind, trees, all),
                overview(sample, kind).unwrap(),
                Graph::new(sample, kind).unwrap(),
            );
            let logs = tree_log_probabilities(
                sample,
                kind,
                found.log_z,
                &queries.sample(sample.job).unwrap(),
            )
            .unwrap();
            logs.iter()
                .zip(&law)
                .for_each(|(&log, p)| assert_close(log, p.ln(), 1e-12, (seed, kind)));
            let law: BTreeMap<&Clades, f64> =
                all.iter().zip(law).filter(|tree| tree.1 > 0.0).collect();
            assert_close(
                found.entropy,
                law.values().map(|p| -p * p.ln()).sum(),
                1e-12,
                (seed, kind),
            );

            let mut ranked: Vec<f64> = law.values().copied().collect();
            ranked.sort_by(|a, b| b.total_cmp(a));
            let (best, log) = found.best.unwrap();
            [law[&clades_of(&best)], log.exp()]
                .into_iter()
                .for_each(|p| assert_close(p, ranked[0], 1e-12, (seed, kind)));
            for n in [7, 100_000] {
                let top = best_trees(&graph, n, f64::NEG_INFINITY, sample.job, |tree, log| {
                    (clades_of(&tree), log)
                })
                .unwrap();
                assert_eq!(
                    top.iter().map(|tree| &tree.0).collect::<BTreeSet<_>>().len(),
                    n.min(ranked.len()),
                    "{seed}"
                );
                for ((tree, log), &expected) in top.iter().zip(&ranked) {
                    [law[tree], log.exp()]
                        .into_iter()
                        .for_each(|p| assert_close(p, expected, 1e-12, (seed, kind)));
                }
            }
            let levels = tree_levels(
                &graph,
                &ranked.iter().map(|p| p.ln()).collect::<Vec<_>>(),
                (5, 2000),
                Seed(1),
                sample.job,
            )
            .unwrap();
            for (level, p) in levels.iter().zip(&ranked) {
                let expected: f64 = ranked.iter().filter(|&&other| other > p * (1.0 + 1e-9)).sum();
                assert!(
                    (level.level - expected).abs() <= 1e-9 + 6.0 * level.standard_error,
                    "{seed}"
                );
            }

            const N: usize = 4000;
            let drawn = draw_trees(&graph, N, Seed(2), sample.job, |tree, _, rng| {
                with_drawn_heights(sample, tree, rng)
            })
            .unwrap();
            assert!(
                drawn.iter().all(|tree| tree.length[1..].iter().all(|&length| length > 0.0)),
                "{seed}"
            );
            let mut counts = BTreeMap::new();
            drawn.iter().for_each(|tree| *counts.entry(clades_of(tree)).or_insert(0.0) += 1.0);
            assert_fits(
                law.iter().map(|(tree, &p)| (counts.get(*tree).copied().unwrap_or(0.0), p)),
                N,
                (seed, kind),
            );

            let bits = sample.by_clade(0, |taxon| 1u32 << taxon, |a, b| a | b).unwrap();
            for (p, clade) in
                graph.clade_probabilities(bits.len()).into_iter().zip(bits).skip(sample.n_taxa)
            {
                assert_close(
                    p,
                    law.iter().filter(|tree| tree.0.contains(&clade)).map(|tree| tree.1).sum(),
                    1e-12,
                    seed,
                );
            }
        }
    });
}

#[test]
fn held_out_errors_match_brute_force() {
    let patterns = |tree: &Clades| -> Vec<Vec<u32>> {
        tree.iter()
            .filter_map(|&clade| {
                Some([vec![parent_of(tree, clade)?], sides_of(tree, clade)].concat())
            })
            .collect()
    };
    let clades = |tree: &Clades| tree.iter().map(|&clade| vec![clade]).collect();
    for_samples(14, |seed, sample, trees, _, all| {
        let (test, training) = trees.split_at(trees.len() / 2);
        for (kind, found) in KINDS.into_iter().zip(if test.is_empty() {
            Vec::new()
        } else {
            held_out(sample, &KINDS, 2).unwrap()
        }) {
            let law = naive_law(kind, training, all);
            let error = |features: &dyn Fn(&Clades) -> Vec<Vec<u32>>| {
                let mut excess: BTreeMap<Vec<u32>, f64> = BTreeMap::new();
                let weighted = all
                    .iter()
                    .zip(law.iter().copied())
                    .chain(test.iter().map(|tree| (tree, -1.0 / test.len() as f64)));
                for (tree, weight) in weighted.filter(|tree| tree.1 != 0.0) {
                    features(tree)
                        .into_iter()
                        .for_each(|feature| *excess.entry(feature).or_default() += weight);
                }
                excess.values().map(|excess| excess * excess).sum()
            };
            assert_close(found.squared_error, error(&clades), 1e-11, (seed, kind));
            assert_close(found.pattern_error, error(&patterns), 1e-11, (seed, kind));
        }
    });
}

#[test]
fn the_expansion_equals_a_naive_one() {
    for seed in 0..6 {
        let (rng, n_taxa) = (&mut Seed(15).stream(seed), [12, 70, 120][seed % 3]);
        let (collected, job) = (
            collect(
                &(0..40).map(|_| random_outline(rng, n_taxa)).collect::<Vec<_>>(),
                n_taxa,
                true,
            ),
            Job::default(),
        );
        let sample = collected.sample(&job).unwrap();
        let bits = sample.by_clade(0, |taxon| 1u128 << taxon, |a, b| a | b).unwrap();
        let known: BTreeSet<u128> = bits.iter().copied().collect();
        let pairs = bits.iter().flat_map(|&a| bits.iter().map(move |&b| (a, b)));
        let expected: BTreeSet<_> =
            pairs.filter(|&(a, b)| a < b && a & b == 0 && known.contains(&(a | b))).collect();
        let graph = Graph::new(&sample, Kind::Ccd0).unwrap();
        let sides = graph
            .splits
            .iter()
            .map(|split| split.map(|node| bits[graph.clade[node as usize] as usize]));
        assert_eq!(graph.splits.len(), expected.len());
        assert_eq!(sides.map(|[a, b]| (a.min(b), a.max(b))).collect::<BTreeSet<_>>(), expected);
    }
}

#[test]
fn unrooted_samples_do_not_depend_on_where_they_were_written_from() {
    for_samples(25, |seed, sample, _, outlines, _| {
        let turned: Vec<Outline> = outlines
            .iter()
            .zip(0..)
            .map(|(tree, i)| tree.rooted_at(i % sample.n_taxa as u32).0)
            .collect();
        let figures = |outlines: &[Outline]| {
            let collected = collect(outlines, sample.n_taxa, false);
            let sample = collected.sample(sample.job).unwrap();
            let lengths: f64 =
                sample.trees.iter().flat_map(|tree| sample.outline(tree).0.length).sum();
            KINDS
                .map(|kind| overview(&sample, kind).unwrap().entropy)
                .into_iter()
                .chain([lengths])
                .collect::<Vec<_>>()
        };
        figures(outlines)
            .into_iter()
            .zip(figures(&turned))
            .for_each(|(a, b)| assert_close(a, b, 1e-12, seed));
    });
}
