use crate::assert_close;
use crate::naive::for_small_cases;
use jointasr_core::events::{Mapper, expected_changes};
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
