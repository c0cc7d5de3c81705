use crate::assert_close;
use crate::cases::Case;
use crate::naive::{Naive, for_small_cases, transition};
use jointasr_core::events::{Mapper, expected_changes};
use jointasr_core::model::Posterior;
use jointasr_core::random::Seed;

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

/// By Simpson's rule along each edge, given each pair of states at its ends.
fn naive_changes(case: &Case, naive: &Naive) -> Vec<f64> {
    const STEPS: usize = 200;
    let (k, tree, lengths) = (case.k, &case.tree, case.layout().length.to_vec());
    let mut table = vec![0.0; k * k];
    for edge in tree.edges().filter(|&edge| lengths[edge] > 0.0) {
        let step = lengths[edge] / STEPS as f64;
        let along: Vec<_> = (0..=STEPS).map(|n| transition(&case.q, k, n as f64 * step)).collect();
        for (a, b) in
            (0..k * k).map(|c| (c / k, c % k)).filter(|e| along[STEPS][e.0 * k + e.1] > 0.0)
        {
            let (row, parent) = (&along[STEPS][a * k..][..k], tree.parent[edge]);
            let ends = if tree.is_tip(edge) {
                let weight = |state: usize| row[state] * case.evidence.tip(edge)[state];
                let total = (0..k).map(weight).sum::<f64>().max(f64::MIN_POSITIVE);
                naive.probability(|states| states[parent].index() == a) * weight(b) / total
            } else {
                naive.probability(|states| [parent, edge].map(|n| states[n].index()) == [a, b])
            };
            for (cell, sum) in table.iter_mut().enumerate() {
                let (i, j) = (cell / k, cell % k);
                let weight =
                    |n: usize| if n.is_multiple_of(STEPS) { 1.0 } else { [2.0, 4.0][n % 2] };
                let at = |n: usize| weight(n) * along[n][a * k + i] * along[STEPS - n][j * k + b];
                let rate = if i == j { 1.0 } else { case.q[cell] };
                *sum += ends / row[b] * rate * (0..=STEPS).map(at).sum::<f64>() * step / 3.0;
            }
        }
    }
    table
}

#[test]
fn expected_changes_are_integrals_along_the_edges() {
    for seed in 0..90 {
        let mut case = Case::small(seed);
        case.q.iter_mut().for_each(|rate| *rate *= [1.0, 1e-3, 1e-9][seed / 30]);
        let naive = Naive::new(&case);
        let work = |posterior: &Posterior| {
            (expected_changes(posterior).unwrap(), posterior.process.closed_rate().is_some())
        };
        let Ok((found, is_closed)) = case.with_posterior(work) else {
            assert_eq!(naive.likelihood, 0.0);
            continue;
        };
        // The series leaves out the time on paths that are too improbable to change P.
        let floor = if is_closed { 1e-25 } else { 1e-8 };
        for (found, expected) in found.into_iter().zip(naive_changes(&case, &naive)) {
            assert!(
                (found - expected).abs() <= 1e-5 * expected + floor,
                "{seed}: {found} for {expected}"
            );
        }
    }
}
