//! Making sets of histories, and reading them back.

use crate::fields::Fields;
use crate::fitted::{Stored, TraitFields, states_by_position, with_posterior};
use crate::output::{
    counts, credible_levels_to_r, history_numbers, integers, node_matrix, numbers, numbers_of,
};
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::error::intact;
use jointasr_core::histories::{
    Best, Chain, HistorySet, Sampler, Scored, Wanted, best_history, credible_levels, enumerate,
    sample, score, with_maximising,
};
use jointasr_core::model::Posterior;
use jointasr_core::tree::Tree;
use jointasr_core::{Job, Result};

pub fn store(set: &HistorySet) -> (Raw, Robj) {
    (Raw::from_bytes(&set.bytes), numbers_of(set.ends.iter().map(|&end| end as f64)))
}

/// Runs `make` on the fit's posterior, and returns the fields that `new_histories()` takes in R.
pub fn make_histories(
    input: &Fields,
    session: &Session,
    make: impl FnOnce(&Posterior) -> Result<(Best, Scored)> + Send,
) -> Result<List> {
    let (states, best, scored, log_total) = with_posterior(input, session, |posterior| {
        let (best, scored) = make(posterior)?;
        Ok((history_numbers(posterior.tree(), &best.states), best, scored, posterior.log_total))
    })?;
    let (bytes, ends) = store(&scored.set);
    Ok(list!(
        best = integers(&states),
        best_log_probability = best.log_probability,
        n_tied = best.n_tied,
        log_total = log_total,
        store = bytes,
        ends = ends,
        log_probability = numbers(&scored.log_probability),
        count = counts(scored.count.iter().map(|&count| count as usize))
    ))
}

#[extendr]
fn rs_best(input: Robj) -> Robj {
    respond(input, |input, session| {
        make_histories(input, session, |posterior| {
            let best = best_history(posterior)?;
            let mut set = HistorySet::new(best.states.clone(), posterior.n_states());
            set.push(&[]);
            let log_probability = vec![best.log_probability];
            Ok((best, Scored { set, log_probability, count: Vec::new() }))
        })
    })
}

#[extendr]
fn rs_sample(input: Robj) -> Robj {
    respond(input, |input, session| {
        let sampler = match input.text("sampler")? {
            "pupko" => Sampler::Pupko,
            "marginal" => Sampler::Marginal,
            _ => Sampler::Posterior,
        };
        let (n, seed) = (input.count("n")?, input.seed()?);
        make_histories(input, session, |posterior| {
            let best = best_history(posterior)?;
            let scored = sample(posterior, &best, sampler, n, seed)?;
            Ok((best, scored))
        })
    })
}

#[extendr]
fn rs_enumerate(input: Robj) -> Robj {
    respond(input, |input, session| {
        let wanted =
            match (input.optional("n", Fields::count)?, input.optional("mass", Fields::number)?) {
                (Some(n), _) => Wanted::Top(n),
                (_, Some(mass)) => Wanted::Mass(mass),
                _ => Wanted::Within(input.number("delta")?),
            };
        let limit = input.count("limit")?;
        make_histories(input, session, |posterior| {
            with_maximising(posterior, |chain, best| {
                enumerate(chain, &best, wanted, limit).map(|scored| (best, scored))
            })
        })
    })
}

/// The `n` rows of a matrix of state numbers, as differences from the best history.
pub fn set_of_rows(
    posterior: &Posterior,
    best: &Best,
    matrix: &[i32],
    n: usize,
) -> Result<HistorySet<'static>> {
    intact(matrix.len() == n * posterior.tree().n_inner(), "matrix of states")?;
    let mut set = HistorySet::new(best.states.clone(), posterior.n_states());
    for row in 0..n {
        posterior.job().check()?;
        set.push_states(states_by_position(posterior.tree(), |column| matrix[column * n + row]));
    }
    Ok(set)
}

/// Scores the rows of a matrix of state numbers.
#[extendr]
fn rs_score(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (matrix, n) = (input.integers("states")?, input.count("n")?);
        make_histories(input, session, |posterior| {
            let best = best_history(posterior)?;
            let set = set_of_rows(posterior, &best, matrix, n)?;
            let log_probability = score(&Chain::for_histories(posterior, n)?, &best, &set)?;
            Ok((best, Scored { set, log_probability, count: Vec::new() }))
        })
    })
}

#[extendr]
fn rs_credible_level(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (scores, seed) = (input.numbers("log_probability")?, input.seed()?);
        let effort = (input.count("n_exact")?, input.count("n_draws")?);
        let levels = with_posterior(input, session, |p| credible_levels(p, scores, effort, seed))?;
        Ok(credible_levels_to_r(&levels))
    })
}

/// Runs `work` on the tree and the set of the `histories` field.
pub fn with_set<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Tree, &HistorySet, &Job) -> Result<T> + Send,
) -> Result<T> {
    let histories = input.list("histories")?;
    let fields = TraitFields::new(&histories)?;
    let (data, stored) = (fields.read()?, Stored::read(&histories)?);
    session.run(|job| {
        let tree = Tree::new(data.edges)?;
        work(&tree, &stored.set(&tree, data.n_states)?, job)
    })
}

/// Internal nodes × states: the share of `weight` that has each state.
#[extendr]
fn rs_frequencies(input: Robj) -> Robj {
    respond(input, |input, session| {
        let weights = input.numbers("weight")?;
        let table = with_set(input, session, |tree, set, _| {
            Ok(node_matrix(tree, &set.frequencies(weights)?))
        })?;
        Ok(numbers(&table))
    })
}

#[extendr]
fn rs_subset(input: Robj) -> Robj {
    respond(input, |input, session| {
        let rows = input.indices("rows", input.list("histories")?.length("ends"))?;
        let (bytes, ends) = store(&with_set(input, session, |_, set, job| {
            let bytes: usize = rows.iter().map(|&row| set.encoded(row).len()).sum();
            job.reserve(2.0 * bytes as f64, "The histories").map(|()| set.subset(rows))
        })?);
        Ok(list!(store = bytes, ends = ends))
    })
}

/// For each history, the first that equals it.
#[extendr]
fn rs_first_equal(input: Robj) -> Robj {
    respond(input, |input, session| {
        let firsts = with_set(input, session, |_, set, _| Ok(set.first_equal()))?;
        Ok(counts(firsts.into_iter().map(|history| history + 1)))
    })
}

extendr_module! {
    mod histories;
    fn rs_best;
    fn rs_sample;
    fn rs_enumerate;
    fn rs_score;
    fn rs_credible_level;
    fn rs_frequencies;
    fn rs_subset;
    fn rs_first_equal;
}
