use crate::cases::Case;
use crate::naive::{Naive, for_small_cases};
use crate::{assert_close, assert_fits};
use jointasr_core::histories::{
    Chain, HistorySet, Sampler, Scored, Wanted, best_history, credible_levels, enumerate, sample,
    score,
};
use jointasr_core::model::{Posterior, State};
use jointasr_core::random::Seed;
use jointasr_core::tree::Node;
use jointasr_core::{ErrorKind, Job, Result};
use rand::RngExt;
use std::collections::HashMap;

pub fn unpack(set: &HistorySet) -> Vec<Vec<State>> {
    set.map(&Job::default(), || (), |(), _, history| history.states.clone()).unwrap()
}

/// The histories are distinct, and have their true probabilities.
fn assert_scored(scored: &Scored, naive: &Naive, seed: usize) {
    assert!(scored.set.first_equal().into_iter().eq(0..scored.set.len()), "{seed}");
    let truth: HashMap<_, _> = naive.histories.iter().cloned().collect();
    for (history, &found) in unpack(&scored.set).iter().zip(&scored.log_probability) {
        assert_close(found, truth[history].ln(), 1e-10, seed);
    }
}

#[test]
fn the_best_history_its_ties_and_all_scores_match_brute_force() {
    let n_with_ties = std::cell::Cell::new(0);
    for_small_cases(600, |seed, case, naive, posterior| {
        let (best, ranked) = (best_history(posterior).unwrap(), naive.ranked());
        assert_close(best.log_probability, ranked[0].ln(), 1e-11, seed);
        assert_close(naive.probability(|h| h == best.states), ranked[0], 1e-11, seed);
        assert_eq!(
            best.n_tied,
            ranked.iter().filter(|&&p| p > ranked[0] * (1.0 - 1e-11)).count() as f64,
            "{seed}"
        );
        n_with_ties.set(n_with_ties.get() + usize::from(best.n_tied > 1.0));

        let mut set = HistorySet::new(best.states.clone(), case.k);
        naive.histories.iter().for_each(|history| set.push_states(history.0.iter().copied()));
        let log_probability = score(&Chain::live(posterior), &best, &set).unwrap();
        assert_scored(&Scored { set, log_probability, count: Vec::new() }, naive, seed);
    });
    assert!(n_with_ties.get() >= 3);
}

fn list(posterior: &Posterior, wanted: Wanted, limit: usize) -> Result<Scored> {
    enumerate(&Chain::cached(&posterior.maximising()?)?, &best_history(posterior)?, wanted, limit)
}

#[test]
fn enumerations_are_complete_and_in_order() {
    for_small_cases(200, |seed, _, naive, posterior| {
        let ranked = naive.ranked();
        let down_to = |floor: f64| ranked.iter().filter(|&&p| p.ln() >= floor.ln() - 1e-9).count();
        let for_mass = |mass: f64| {
            (0..ranked.len()).find(|&n| ranked[..=n].iter().sum::<f64>() >= mass).unwrap()
        };
        let n = 1 + seed % 17;
        for (wanted, expected) in [
            (Wanted::Within(0.0), down_to(ranked[0])),
            (Wanted::Within(4.0), down_to(ranked[0] * f64::exp(-4.0))),
            (Wanted::Within(f64::INFINITY), ranked.len()),
            (Wanted::Top(n), down_to(ranked[n.min(ranked.len()) - 1])),
            (Wanted::First(n), n.min(ranked.len())),
            (Wanted::Mass(0.95), down_to(ranked[for_mass(0.95)])),
        ] {
            let found = list(posterior, wanted, 5000).unwrap();
            assert_eq!(found.set.len(), expected, "{seed} {wanted:?}");
            assert_scored(&found, naive, seed);
            found
                .log_probability
                .iter()
                .zip(&ranked)
                .for_each(|(&l, p)| assert_close(l, p.ln(), 1e-9, seed));
            if expected > 1 && !matches!(wanted, Wanted::First(_)) {
                assert_eq!(
                    list(posterior, wanted, expected - 1).err().map(|e| e.kind),
                    Some(ErrorKind::Limit)
                );
                assert!(list(posterior, wanted, expected).is_ok());
            }
        }
    });
}

#[test]
fn credible_levels_match_brute_force() {
    for_small_cases(60, |seed, _, naive, posterior| {
        let ranked = naive.ranked();
        let logs: Vec<f64> = ranked.iter().map(|p| p.ln()).collect();
        for n_exact in [3, 5000] {
            for (level, p) in credible_levels(posterior, &logs, (n_exact, 2000), Seed(1))
                .unwrap()
                .iter()
                .zip(&ranked)
            {
                let expected: f64 = ranked.iter().filter(|&&other| other > p * (1.0 + 1e-9)).sum();
                assert!(
                    (level.level - expected).abs() <= 1e-9 + 6.0 * level.standard_error,
                    "{seed}"
                );
                assert!(n_exact == 3 || level.standard_error == 0.0);
            }
        }
    });
}

fn assert_draws(
    posterior: &Posterior,
    naive: &Naive,
    sampler: Sampler,
    seed: usize,
    law: impl Fn(&[State], f64) -> f64,
) {
    const N: usize = 20_000;
    let drawn = sample(posterior, &best_history(posterior).unwrap(), sampler, N, Seed(seed as u64))
        .unwrap();
    assert_scored(&drawn, naive, seed);
    let counts: HashMap<_, _> = unpack(&drawn.set).into_iter().zip(drawn.count).collect();
    let possible = naive.histories.iter().filter(|history| history.1 > 0.0);
    assert_fits(
        possible.map(|(h, p)| (counts.get(h).map_or(0.0, |&n| n.into()), law(h, *p))),
        N,
        (sampler, seed),
    );
}

#[test]
fn posterior_and_marginal_draws_follow_their_laws() {
    for_small_cases(90, |seed, case, naive, posterior| {
        assert_draws(posterior, naive, Sampler::Posterior, seed, |_, probability| probability);
        let marginals = posterior.marginals().unwrap();
        let product = |history: &[State], _| {
            history.iter().zip(marginals.chunks(case.k)).map(|(s, p)| p[s.index()]).product()
        };
        assert_draws(posterior, naive, Sampler::Marginal, seed, product);
    });
}

/// The exact law of Algorithm I: a sum over every table of choices, one for each node and parent
/// state.
fn pupko_law(case: &Case, naive: &Naive) -> HashMap<Vec<State>, f64> {
    let (tree, k) = (&case.tree, case.k);
    let mut from_tips = vec![vec![1.0; k]; tree.n_inner()];
    case.evidence
        .fixed
        .iter()
        .for_each(|&(node, p)| from_tips[node] = case.evidence.pattern(p).to_vec());
    for tip in tree.tips() {
        for (value, row) in
            from_tips[tree.parent[tip]].iter_mut().zip(naive.transitions[tip].chunks(k))
        {
            *value *= row.iter().zip(case.evidence.tip(tip)).map(|(p, l)| p * l).sum::<f64>();
        }
    }
    let mut law = HashMap::new();
    for code in 0..k.pow((k * (tree.n_inner() - 1)) as u32) {
        let choice =
            |node: Node, from: usize| code / k.pow(((node.index() - 1) * k + from) as u32) % k;
        let (mut below, mut probability) = (from_tips.clone(), 1.0);
        for node in Node::range(1..tree.n_inner()).rev() {
            for (from, row) in naive.transitions[node].chunks(k).enumerate() {
                let weights: Vec<f64> = row.iter().zip(&below[node]).map(|(p, l)| p * l).collect();
                let (chosen, total) = (weights[choice(node, from)], weights.iter().sum::<f64>());
                probability *= if total > 0.0 { chosen / total } else { 1.0 / k as f64 };
                below[tree.parent[node]][from] *= chosen;
            }
        }
        let at_root = |state: usize| case.prior[state] * below[0][state];
        let root = (0..k)
            .find(|&s| (0..k).all(|other| at_root(s) >= at_root(other) * (1.0 - 1e-11)))
            .unwrap();
        let mut history = vec![State::at(root)];
        for node in Node::range(1..tree.n_inner()) {
            history.push(State::at(choice(node, history[tree.parent[node]].index())));
        }
        *law.entry(history).or_insert(0.0) += probability;
    }
    law
}

#[test]
fn algorithm_one_follows_its_own_law() {
    for_small_cases(120, |seed, case, naive, posterior| {
        if (case.k as f64).powi((case.k * (case.tree.n_inner() - 1)) as i32) <= 20_000.0 {
            let law = pupko_law(case, naive);
            assert_draws(posterior, naive, Sampler::Pupko, seed, |history, _| {
                law.get(history).copied().unwrap_or(0.0)
            });
        }
    });
}

#[test]
fn draws_do_not_depend_on_the_threads() {
    let case = Case::new(&mut Seed(6).stream(0), 20_000, 2, 2);
    let draw = |threads: usize, sampler, n| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let work =
            |p: &Posterior| sample(p, &best_history(p).unwrap(), sampler, n, Seed(7)).unwrap();
        let drawn = pool.install(|| case.with_posterior(work)).unwrap();
        (drawn.set.bytes, drawn.log_probability)
    };
    assert!(draw(1, Sampler::Posterior, 1000) == draw(2, Sampler::Posterior, 1000));
    assert!(draw(1, Sampler::Pupko, 20) == draw(2, Sampler::Pupko, 20));
}

#[test]
fn stored_histories_come_back_and_damaged_ones_never_panic() {
    for seed in 0..200 {
        let rng = &mut Seed(8).stream(seed);
        let (k, n, share) =
            ([2, 3, 9, 300, 1024][seed % 5], rng.random_range(1..400), rng.random::<f64>().powi(3));
        let reference: Vec<State> = (0..n).map(|_| State::at(rng.random_range(0..k))).collect();
        let history: Vec<State> = reference
            .iter()
            .map(|&s| if rng.random_bool(share) { State::at(rng.random_range(0..k)) } else { s })
            .collect();
        let mut set = HistorySet::new(reference, k);
        set.push_states(history.iter().copied());
        assert_eq!(unpack(&set), [history]);
        assert!(set.bytes.len() <= 2 + n * k.next_power_of_two().ilog2() as usize / 8);
        set.bytes.to_mut().iter_mut().skip(seed % 2).for_each(|byte| *byte = rng.random());
        let mut unpacker = set.unpacker();
        assert!(unpacker.load(0).is_err() || unpacker.states.iter().all(|state| state.index() < k));
    }
}
