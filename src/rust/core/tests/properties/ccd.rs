use crate::treefile::mangle;
use crate::{assert_close, assert_fits};
use jointasr_core::ccd::{
    Collected, Collector, Graph, Kind, NONE, Outline, Reading, Sample, annotate, best_trees,
    draw_trees, entropy_without, greedy_consensus, held_out, hipstr, majority_consensus,
    most_credible, observed_savings, overview, read_files, tree_levels, tree_log_probabilities,
    with_drawn_heights,
};
use jointasr_core::random::{Rng, Seed};
use jointasr_core::treefile::TreeFile;
use jointasr_core::{Job, Result};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};

const KINDS: [Kind; 3] = [Kind::Ccd0, Kind::Ccd1, Kind::Ccd2];

/// A tree as its clades of two taxa or more, each a set of bits.
type Clades = BTreeSet<u32>;

fn all_topologies(taxa: u32) -> Vec<Clades> {
    if taxa.count_ones() == 1 {
        return vec![Clades::new()];
    }
    let sides =
        (1..taxa).filter(|side| side & !taxa == 0 && side >> taxa.trailing_zeros() & 1 == 1);
    let join = |side: u32| {
        let others = all_topologies(taxa ^ side);
        let with = move |own: Clades| {
            others
                .iter()
                .map(|other| own.iter().chain(other).copied().chain([taxa]).collect())
                .collect::<Vec<_>>()
        };
        all_topologies(side).into_iter().flat_map(with)
    };
    sides.flat_map(join).collect()
}

fn parent_of(tree: &Clades, clade: u32) -> Option<u32> {
    tree.iter()
        .copied()
        .filter(|&other| other != clade && other & clade == clade)
        .min_by_key(|other| other.count_ones())
}

fn sides_of(tree: &Clades, clade: u32) -> Vec<u32> {
    let nodes = tree.iter().copied().chain((0..8).map(|taxon| 1 << taxon));
    nodes.filter(|&node| parent_of(tree, node) == Some(clade)).collect()
}

fn outline_of(tree: &Clades, rng: &mut Rng) -> Outline {
    let (mut outline, mut waiting) = (Outline::default(), vec![(*tree.last().unwrap(), 0)]);
    while let Some((clade, parent)) = waiting.pop() {
        let own = outline.add(
            parent,
            if clade.count_ones() == 1 { clade.ilog2() } else { NONE },
            rng.random(),
        );
        let mut sides = sides_of(tree, clade);
        sides.sort_by_cached_key(|_| rng.random::<u8>());
        waiting.extend(sides.into_iter().map(|side| (side, own)));
    }
    outline
}

fn bits_of(outline: &Outline) -> Vec<u32> {
    let mut bits: Vec<u32> =
        outline.taxon.iter().map(|&taxon| if taxon == NONE { 0 } else { 1 << taxon }).collect();
    (1..bits.len()).rev().for_each(|node| bits[outline.parent[node] as usize] |= bits[node]);
    bits
}

fn clades_of(outline: &Outline) -> Clades {
    bits_of(outline).into_iter().filter(|bits| bits.count_ones() > 1).collect()
}

fn collect(outlines: &[Outline], n_taxa: usize, rooted: bool) -> Collected {
    let mut collector = Collector::new(vec![String::new(); n_taxa], rooted);
    collector
        .add_outlines(
            outlines.len(),
            |i| Ok(outlines[i].clone()),
            |i| i.to_string(),
            &Job::default(),
        )
        .unwrap();
    collector.collected
}

fn frequency(trees: &[Clades], holds: impl Fn(&Clades) -> bool) -> f64 {
    trees.iter().filter(|tree| holds(tree)).count() as f64 / trees.len() as f64
}

fn credibility(trees: &[Clades], tree: &Clades) -> f64 {
    tree.iter().map(|clade| frequency(trees, |other| other.contains(clade))).product()
}

/// The probability of every topology, from the definitions.
fn naive_law(kind: Kind, trees: &[Clades], all: &[Clades]) -> Vec<f64> {
    let weight = |tree: &Clades| {
        let conditional = |&clade: &u32| {
            let given = |other: &Clades| {
                other.contains(&clade)
                    && (kind == Kind::Ccd1 || parent_of(other, clade) == parent_of(tree, clade))
            };
            frequency(trees, |other| {
                given(other) && sides_of(other, clade) == sides_of(tree, clade)
            }) / frequency(trees, given).max(1e-9)
        };
        let product = credibility(trees, tree);
        if kind == Kind::Ccd0 || product == 0.0 {
            product
        } else {
            tree.iter().map(conditional).product()
        }
    };
    let weights: Vec<f64> = all.iter().map(weight).collect();
    let total: f64 = weights.iter().sum();
    assert!(kind == Kind::Ccd0 || (total - 1.0).abs() < 1e-12);
    weights.iter().map(|weight| weight / total).collect()
}

/// Samples of 3 to 7 taxa, with repeats, and every topology.
fn for_samples(n: usize, check: impl Fn(usize, &Sample, &[Clades], &[Outline], &[Clades])) {
    let topologies: Vec<_> = (3..=7).map(|n_taxa| all_topologies((1 << n_taxa) - 1)).collect();
    for seed in 0..n {
        let (rng, all) = (&mut Seed(13).stream(seed), &topologies[seed % 5]);
        let pool: Vec<usize> =
            (0..rng.random_range(1..25)).map(|_| rng.random_range(0..all.len())).collect();
        let trees: Vec<Clades> = (0..rng.random_range(1..40))
            .map(|_| all[pool[rng.random_range(0..pool.len())]].clone())
            .collect();
        let outlines: Vec<Outline> = trees.iter().map(|tree| outline_of(tree, rng)).collect();
        let (collected, job) = (collect(&outlines, 3 + seed % 5, true), Job::default());
        check(seed, &collected.sample(&job).unwrap(), &trees, &outlines, all);
    }
}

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

        let support = |clade: &u32| frequency(trees, |tree| tree.contains(clade));
        let majority: Clades =
            trees.iter().flatten().copied().filter(|clade| support(clade) > 0.5).collect();
        assert_eq!(clades_of(&majority_consensus(sample).unwrap()), majority, "{seed}");
        let keeping = best_of(observed().filter(|tree| tree.is_superset(&majority)).collect());
        assert_close(
            credibility(trees, &clades_of(&hipstr(sample, true).unwrap())),
            keeping,
            1e-12,
            seed,
        );
        let greedy = greedy_consensus(sample).unwrap();
        let kept = clades_of(&greedy);
        for clade in trees.iter().flatten().filter(|clade| !kept.contains(clade)) {
            assert!(
                kept.iter().any(|other| ![0, *other, *clade].contains(&(other & clade))
                    && support(other) >= support(clade)),
                "{seed}"
            );
        }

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
                if clade.count_ones() > 1 { support(&clade) } else { 1.0 },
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
        // Joins near neighbours, now and then three at once, so that trees share many clades.
        let mut random_outline = || {
            let (mut groups, mut joins): (Vec<usize>, _) = ((0..n_taxa).collect(), Vec::new());
            while groups.len() > 1 {
                let width = groups.len().min(2 + usize::from(rng.random_bool(0.05)));
                let at = rng.random_range(0..=groups.len() - width);
                joins.push(
                    groups.splice(at..at + width, [n_taxa + joins.len()]).collect::<Vec<_>>(),
                );
            }
            let (mut outline, mut waiting) = (Outline::default(), vec![(groups[0], 0)]);
            while let Some((node, parent)) = waiting.pop() {
                let own = outline.add(parent, if node < n_taxa { node as u32 } else { NONE }, 1.0);
                waiting.extend(
                    node.checked_sub(n_taxa)
                        .into_iter()
                        .flat_map(|join| &joins[join])
                        .map(|&side| (side, own)),
                );
            }
            outline
        };
        let (collected, job) = (
            collect(&(0..40).map(|_| random_outline()).collect::<Vec<_>>(), n_taxa, true),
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

fn read(text: &[u8], skip_damaged: bool) -> Result<Collected> {
    let open = |_| TreeFile::from_reader("test", std::io::Cursor::new(text.to_vec()));
    let reading = Reading { burnin: vec![0.1], skip_damaged, ..Reading::default() };
    Ok(read_files(open, &reading, &Job::default())?.0)
}

/// Set `JOINTASR_FUZZ` to the number of files for a long run.
#[test]
fn mangled_samples_give_a_distribution_or_an_error() {
    const FILES: [&str; 3] = [
        "#NEXUS\nbegin trees;\ntranslate 1 a,2 'b c',3 d,4 e;\ntree x = [&R] ((1[&r={1,2}]:1,2:1)[&h=\"x\"]:1,(3:1)4:1);\n\
         tree y = ((1:1,3:[&r={3,4},h=y]1):1,(2:1,4:1):1);\ntree z = (1:1,(3:1,(2:1,4:1):1):1);\nend;",
        "n\ttree\n0\t((a:1,b:1)[&index=1]:1,(c:1)d:1);\n1\t((a:1,c:1):1,(b:1,d:0):1);\n2\t((a:1,c:1):1,(b:1,d:0):1);\n",
        "(a,b,(c,(d,e)));\n((a,c),b,(d,e));\n(a,(b,c,d),e);\n",
    ];
    let n: usize = std::env::var("JOINTASR_FUZZ").map_or(6000, |n| n.parse().unwrap());
    let use_sample = |collected: Collected| {
        let job = Job::default();
        let sample = collected.sample(&job).unwrap();
        overview(&sample, Kind::Ccd0).unwrap();
        let is_text: Vec<bool> =
            collected.columns.iter().map(|column| !column.levels.is_empty()).collect();
        annotate(
            &sample,
            collected.rooted,
            &greedy_consensus(&sample).unwrap(),
            &is_text,
            true,
            0.95,
        )
        .unwrap();
    };
    assert!(FILES.iter().all(|file| read(file.as_bytes(), false).unwrap().n_trees == 3));
    let n_read = (0..n)
        .filter_map(|seed| read(&mangle(FILES[seed % 3], seed), seed % 2 == 0).ok())
        .map(use_sample)
        .count();
    assert!(n_read > n / 5);
}
