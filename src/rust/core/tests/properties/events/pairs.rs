use super::binary_view;
use crate::assert_close;
use crate::cases::Case;
use jointasr_core::events::{Changes, PairKind, PairTally, Tracer, tally_pairs};
use jointasr_core::histories::{Sampler, best_history, sample};
use jointasr_core::random::Seed;
use jointasr_core::tree::{Node, Tree};
use std::collections::BTreeSet;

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
