use crate::cases::{Case, random_q};
use crate::naive::{for_small_cases, transition};
use crate::{assert_close, assert_fits};
use jointasr_core::Job;
use jointasr_core::model::{
    Bounds, Evidence, Layout, Likelihood, Model, Posterior, Process, Reader, RootPrior, Search,
    Workspace, fit, simulate,
};
use jointasr_core::random::Seed;
use jointasr_core::tree::{Edges, Node, Tree};
use rand::RngExt;

#[test]
fn likelihood_marginals_entropy_and_claims_match_brute_force() {
    for_small_cases(300, |seed, case, naive, posterior| {
        assert_close(posterior.log_total, naive.likelihood.ln(), 1e-11, seed);
        let marginals = posterior.marginals().unwrap();
        for (cell, &found) in marginals.iter().enumerate() {
            assert_close(
                found,
                naive.probability(|h| h[cell / case.k].index() == cell % case.k),
                1e-11,
                seed,
            );
        }
        let entropy = naive.ranked().iter().map(|p| -p * p.ln()).sum();
        assert_close(posterior.entropy(&marginals).unwrap(), entropy, 1e-10, seed);

        let last = Node::at(case.tree.n_inner() - 1);
        let given = posterior.given(|evidence| {
            evidence.restrict(Node::ROOT, |state| state == 0);
            evidence.restrict(last, |state| state != 0);
        });
        let found =
            given.unwrap().map_or(0.0, |given| (given.log_total - posterior.log_total).exp());
        assert_close(found, naive.probability(|h| h[0].0 == 0 && h[last].0 != 0), 1e-11, seed);
    });
}

fn star(lengths: &[f64]) -> Tree {
    let n_tips = lengths.len();
    let child: Vec<i32> = (1..=n_tips as i32).collect();
    Tree::new(Edges {
        parent: &vec![n_tips as i32 + 1; n_tips],
        child: &child,
        length: lengths,
        n_tips,
    })
    .unwrap()
}

#[test]
fn transitions_are_right_in_relative_terms() {
    let tree = star(&[1e-12, 1e-6, 0.003, 0.4, 3.0, 9.0]);
    for (seed, k) in [2, 3, 4, 7, 12, 26].into_iter().flat_map(|k| [k; 6]).enumerate() {
        let q: Vec<f64> = random_q(&mut Seed(2).stream(seed), k, seed)
            .iter()
            .map(|q| q * 3.0 / k as f64)
            .collect();
        let evidence = Evidence::new(&tree, k, vec![1.0; k], |_| 0).unwrap();
        let (layout, job) = (Layout::new(&tree, &evidence, None), Job::default());
        let process = Process::new(&layout, q.clone(), k, &job).unwrap();
        let (mut reader, mut row) = (Reader::new(&process), vec![0.0; k]);
        for tip in tree.tips() {
            for (from, expected) in transition(&q, k, tree.length[tip]).chunks(k).enumerate() {
                reader.row(tip, from, &mut row);
                for (found, expected) in row.iter().zip(expected) {
                    assert!(
                        *found >= 0.0 && (found - expected).abs() <= 1e-11 * expected + 1e-190,
                        "{seed}: {found} {expected}"
                    );
                }
            }
        }
    }
}

/// One parameter for each distinct rate of the case, and their values.
pub fn model_of(case: &Case, root: RootPrior) -> (Model, Vec<f64>) {
    let mut rates: Vec<f64> = case.q.iter().copied().filter(|&rate| rate > 0.0).collect();
    rates.sort_by(f64::total_cmp);
    rates.dedup();
    let index = case
        .q
        .iter()
        .map(|q| rates.iter().position(|rate| rate == q).map_or(0, |p| p as u32 + 1))
        .collect();
    let (error_slopes, constant_patterns) = (Vec::new(), Vec::new());
    (
        Model {
            n_states: case.k,
            index,
            n_rates: rates.len(),
            root,
            error_slopes,
            constant_patterns,
        },
        rates,
    )
}

fn check_gradient(case: &Case, variant: usize) -> bool {
    let roots = [RootPrior::Given(case.prior.clone()), RootPrior::FitzJohn, RootPrior::Stationary];
    let (mut model, mut parameters) = model_of(case, roots[variant % 3].clone());
    let patterns = &case.evidence.patterns;
    if variant % 4 == 1 {
        model
            .error_slopes
            .push(patterns[..case.k * (case.k + 3)].iter().map(|value| 0.5 - value).collect());
        parameters.push(0.07);
    }
    if variant % 7 < 2 {
        let constant =
            |state| (0..patterns.len()).map(|cell| f64::from(cell % case.k == state)).collect();
        model.constant_patterns = (0..case.k).map(constant).collect();
    }
    let (layout, job, work) = (case.layout(), Job::default(), &mut Workspace::default());
    let likelihood = Likelihood::new(&model, &layout, &case.evidence, &job).unwrap();
    let mut gradient = vec![0.0; parameters.len()];
    let Ok(value) = likelihood.evaluate(&parameters, Some(&mut gradient), work) else {
        return false;
    };
    for p in (0..parameters.len()).step_by(1 + parameters.len() / 12) {
        let mut at = |factor: f64| {
            let mut moved = parameters.clone();
            moved[p] *= factor;
            likelihood.evaluate(&moved, None, work).unwrap()
        };
        let slope = (at(1.0 + 1e-5) - at(1.0 - 1e-5)) / 2e-5;
        assert_close(gradient[p] * parameters[p], slope, 1e-6 + 1e-10 * value.abs(), (variant, p));
    }
    true
}

#[test]
fn gradients_match_finite_differences() {
    let n_checked = (0..420).filter(|&seed| check_gradient(&Case::small(seed), seed / 2)).count();
    assert!(n_checked > 250);
}

/// Pruning in logs, on the tree as it is.
fn log_pruning(case: &Case) -> f64 {
    let (tree, k, layout) = (&case.tree, case.k, case.layout());
    let log_sum = |logs: Vec<f64>| {
        let top = logs.iter().copied().fold(-1e300, f64::max);
        top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln()
    };
    let logs_of = |row: &[f64]| row.iter().map(|value| value.ln()).collect::<Vec<_>>();
    let mut logs = vec![vec![0.0; k]; tree.n_inner()];
    case.evidence
        .fixed
        .iter()
        .for_each(|&(node, p)| logs[node] = logs_of(case.evidence.pattern(p)));
    logs.extend(tree.tips().map(|tip| logs_of(case.evidence.tip(tip))));
    for node in tree.edges().rev() {
        for (from, row) in transition(&case.q, k, layout.length[node]).chunks(k).enumerate() {
            logs[tree.parent[node]][from] +=
                log_sum(row.iter().zip(&logs[node]).map(|(p, l)| p.ln() + l).collect());
        }
    }
    log_sum(case.prior.iter().zip(&logs[0]).map(|(p, l)| p.ln() + l).collect())
}

#[test]
fn trees_split_into_blocks_match_plain_pruning() {
    let mut n_split = 0;
    for (seed, (n_inner, k)) in [(9000, 2), (6000, 3), (4500, 4), (3000, 6)].into_iter().enumerate()
    {
        let case = Case::new(&mut Seed(3).stream(seed), n_inner, k, seed);
        n_split += usize::from(case.layout().blocks.len() > 1);
        assert_close(
            case.with_posterior(|p| p.log_total).unwrap(),
            log_pruning(&case),
            1e-12,
            seed,
        );
        assert!(check_gradient(&case, 2 + seed));
    }
    assert!(n_split >= 2);
}

#[test]
fn a_state_can_fall_far_behind_in_a_polytomy_and_still_win() {
    let (n_first, n_second) = (2000, 2001);
    let tree = star(&vec![0.001; n_first + n_second]);
    let evidence =
        Evidence::new(&tree, 2, vec![1.0, 0.0, 0.0, 1.0], |tip| (tip >= n_first).into()).unwrap();
    let (layout, job, q) =
        (Layout::new(&tree, &evidence, None), Job::default(), vec![0.0, 1.0, 1.0, 0.0]);
    let stay = transition(&q, 2, 0.001)[0];
    let process = Process::new(&layout, q, 2, &job).unwrap();
    assert_close(
        Posterior::new(&process, evidence, &[0.5, 0.5]).unwrap().root[1],
        stay,
        1e-11,
        "root",
    );
}

#[test]
fn no_random_rates_beat_the_fit() {
    for seed in 0..24 {
        let rng = &mut Seed(4).stream(seed);
        let mut case = Case::new(rng, 60, 2 + seed % 2, seed / 2 % 4);
        case.q.iter_mut().for_each(|rate| *rate *= 0.3);
        let draw = |p: &Posterior| simulate(p.process, p.prior, 1, Seed(seed as u64)).unwrap();
        let truth = case.with_posterior(draw).unwrap();
        let state_of = |tip: usize| truth[case.tree.tips_by_number()[tip]].0.into();
        case.evidence =
            Evidence::new(&case.tree, case.k, case.evidence.patterns.clone(), state_of).unwrap();
        let (model, _) = model_of(&case, RootPrior::Given(case.prior.clone()));
        let (layout, job) = (case.layout(), Job::default());
        let likelihood = Likelihood::new(&model, &layout, &case.evidence, &job).unwrap();
        let found =
            fit(&likelihood, &Search::within(vec![Bounds::of_rates(&case.tree); model.n_rates]))
                .unwrap();
        assert!(found.converged, "{seed}");
        for spread in [0.001, 0.1, 3.0].repeat(30) {
            let moved: Vec<f64> = found
                .parameters
                .iter()
                .map(|p| p * f64::exp(rng.random_range(-spread..spread)))
                .collect();
            let other = likelihood.evaluate(&moved, None, &mut Workspace::default()).unwrap();
            assert!(
                other < found.log_likelihood + 1e-3 * spread,
                "{seed}: {other} beats {found:?}"
            );
        }
    }
}

#[test]
fn simulated_states_follow_the_model() {
    const N: usize = 20_000;
    for_small_cases(20, |seed, case, naive, posterior| {
        let (k, tip) = (case.k, case.tree.tips_by_number()[0]);
        let mut path = vec![tip];
        while path[0] != Node::ROOT {
            path.insert(0, case.tree.parent[path[0]]);
        }
        let states = simulate(posterior.process, &case.prior, N, Seed(5)).unwrap();
        let cell = |cell: usize| {
            let (root, end) = (cell / k, cell % k);
            let start: Vec<f64> = (0..k).map(|state| f64::from(state == root)).collect();
            let step = |p: Vec<f64>, &node: &Node| {
                (0..k)
                    .map(|j| (0..k).map(|i| p[i] * naive.transitions[node][i * k + j]).sum())
                    .collect()
            };
            let seen = states
                .chunks(case.tree.n_nodes())
                .filter(|s| (s[0].index(), s[tip].index()) == (root, end));
            (seen.count() as f64, case.prior[root] * path[1..].iter().fold(start, step)[end])
        };
        assert_fits((0..k * k).map(cell), N, seed);
    });
}
