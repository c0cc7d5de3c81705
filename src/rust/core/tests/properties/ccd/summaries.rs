use super::topologies::{
    Clades, bits_of, clades_of, collect, credibility, for_samples, frequency, naive_law,
    random_outline,
};
use crate::assert_close;
use jointasr_core::Job;
use jointasr_core::ccd::{
    Kind, Outline, Sample, annotate, entropy_without, greedy_consensus, hipstr, majority_consensus,
    most_credible, observed_savings, overview,
};
use jointasr_core::random::Seed;
use rand::RngExt;

/// Gives the majority clades and the greedy tree.
fn check_consensus(sample: &Sample, trees: &[Clades], seed: usize) -> (Clades, Outline) {
    let support = |clade: &u32| frequency(trees, |tree| tree.contains(clade));
    let majority: Clades =
        trees.iter().flatten().copied().filter(|clade| support(clade) > 0.5).collect();
    assert_eq!(clades_of(&majority_consensus(sample).unwrap()), majority, "{seed}");
    let greedy = greedy_consensus(sample).unwrap();
    let kept = clades_of(&greedy);
    for clade in trees.iter().flatten().filter(|clade| !kept.contains(clade)) {
        assert!(
            kept.iter().any(|other| ![0, *other, *clade].contains(&(other & clade))
                && support(other) >= support(clade)),
            "{seed}"
        );
    }
    let fits = |a: &u32| kept.iter().all(|b| [0, *a, *b].contains(&(a & b)));
    assert!(
        kept.is_superset(&majority) && kept.iter().all(|a| fits(a) && support(a) > 0.0),
        "{seed}"
    );
    (majority, greedy)
}

#[test]
fn summary_trees_and_rogues_match_brute_force() {
    for_samples(50, |seed, sample, trees, outlines, all| {
        let best_of = |candidates: Vec<&Clades>| {
            candidates.iter().map(|tree| credibility(trees, tree)).fold(0.0, f64::max)
        };
        assert_close(
            credibility(trees, &trees[most_credible(sample)]),
            best_of(trees.iter().collect()),
            1e-12,
            seed,
        );
        let observed = || {
            all.iter()
                .zip(naive_law(Kind::Ccd1, trees, all))
                .filter(|tree| tree.1 > 0.0)
                .map(|tree| tree.0)
        };
        assert_close(
            credibility(trees, &clades_of(&hipstr(sample, false).unwrap())),
            best_of(observed().collect()),
            1e-12,
            seed,
        );

        let (majority, greedy) = check_consensus(sample, trees, seed);
        let keeping = best_of(observed().filter(|tree| tree.is_superset(&majority)).collect());
        assert_close(
            credibility(trees, &clades_of(&hipstr(sample, true).unwrap())),
            keeping,
            1e-12,
            seed,
        );

        let heights_of = |outline: &Outline, clade: u32| {
            let mut depth = vec![0.0; outline.n_nodes()];
            (1..depth.len()).for_each(|node| {
                depth[node] = depth[outline.parent[node] as usize] + outline.length[node]
            });
            depth.iter().copied().fold(0.0, f64::max)
                - depth[bits_of(outline).iter().rposition(|bits| bits & clade == clade).unwrap()]
        };
        for ((found, _), clade) in annotate(sample, true, &greedy, &[], true, 0.8)
            .unwrap()
            .nodes
            .iter()
            .zip(bits_of(&greedy))
        {
            let mut heights: Vec<f64> =
                outlines.iter().map(|outline| heights_of(outline, clade)).collect();
            heights.sort_by(f64::total_cmp);
            let (n, inside) = (heights.len(), (0.8 * heights.len() as f64).round() as usize);
            assert_close(
                found.support,
                if clade.count_ones() > 1 {
                    frequency(trees, |tree| tree.contains(&clade))
                } else {
                    1.0
                },
                1e-12,
                seed,
            );
            assert_close(found.height.mean, heights.iter().sum::<f64>() / n as f64, 1e-12, seed);
            assert_close(
                found.height.median,
                (heights[n / 2] + heights[(n - 1) / 2]) / 2.0,
                1e-12,
                seed,
            );
            let narrowest =
                heights.windows(inside).map(|w| w[inside - 1] - w[0]).fold(f64::MAX, f64::min);
            assert_close(found.height.upper - found.height.lower, narrowest, 1e-12, seed);
        }

        let entropy = overview(sample, Kind::Ccd1).unwrap().entropy;
        for (taxon, saved) in (0..).zip(observed_savings(sample).unwrap()) {
            assert_close(
                saved,
                entropy - entropy_without(sample, Kind::Ccd1, true, taxon).unwrap(),
                1e-11,
                seed,
            );
        }
    });
}

#[test]
fn consensus_trees_of_polytomies_keep_the_right_clades() {
    for seed in 0..300 {
        let (rng, n_taxa) = (&mut Seed(17).stream(seed), 4 + seed % 12);
        let pool: Vec<Outline> = (0..4).map(|_| random_outline(rng, n_taxa)).collect();
        let outlines: Vec<_> =
            (0..1 + seed % 7).map(|_| pool[rng.random_range(0..4)].clone()).collect();
        let trees: Vec<Clades> = outlines.iter().map(clades_of).collect();
        let (collected, job) = (collect(&outlines, n_taxa, true), Job::default());
        check_consensus(&collected.sample(&job).unwrap(), &trees, seed);
    }
}
