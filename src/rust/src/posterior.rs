//! What follows from the posterior of a fit alone.

use crate::fitted::with_posterior;
use crate::output::{by_column, history_numbers, integers, node_matrix, numbers};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::error::intact;
use jointasr_core::histories::best_history;

#[extendr]
fn rs_marginals(input: Robj) -> Robj {
    respond(input, |input, session| {
        let table = with_posterior(input, session, |p| Ok(node_matrix(p.tree(), &p.marginals()?)))?;
        Ok(numbers(&table))
    })
}

/// For corHMM's fields: each tip's marginal, and the scaled likelihoods below each internal node.
#[extendr]
fn rs_tips_and_below(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_states = input.list("fit")?.length("states");
        let (tips, below) = with_posterior(input, session, |posterior| {
            let tree = posterior.tree();
            let by_number = tree.tips_by_number().iter().map(|tip| tip.index() - tree.n_inner());
            let below: Vec<f64> =
                tree.inner().flat_map(|node| posterior.below(node)).copied().collect();
            Ok((
                by_column(&posterior.tip_marginals(&posterior.marginals()?)?, n_states, by_number),
                node_matrix(tree, &below),
            ))
        })?;
        Ok(list!(tips = numbers(&tips), below = numbers(&below)))
    })
}

/// All that a summary needs, from one posterior.
#[extendr]
fn rs_certainty(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (marginals, entropy, states, best) = with_posterior(input, session, |posterior| {
            let (tree, marginals, best) =
                (posterior.tree(), posterior.marginals()?, best_history(posterior)?);
            let entropy = posterior.entropy(&marginals)?;
            Ok((node_matrix(tree, &marginals), entropy, history_numbers(tree, &best.states), best))
        })?;
        Ok(list!(
            marginals = numbers(&marginals),
            entropy = entropy,
            best = integers(&states),
            log_probability = best.log_probability,
            n_tied = best.n_tied
        ))
    })
}

/// The log probability that each of `nodes` is in a state that its column of `allowed` permits.
#[extendr]
fn rs_claim(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_states = input.list("fit")?.length("states");
        let (nodes, allowed) = (input.integers("nodes")?, input.integers("allowed")?);
        intact(allowed.len() == nodes.len() * n_states, "claim")?;
        with_posterior(input, session, |posterior| {
            let nodes: Vec<_> =
                nodes.iter().map(|&n| posterior.tree().find(n)).collect::<Result<_>>()?;
            let given = posterior.given(|evidence| {
                for (&node, allowed) in nodes.iter().zip(allowed.chunks_exact(n_states)) {
                    evidence.restrict(node, |state| allowed[state] != 0);
                }
            })?;
            Ok(given.map_or(f64::NEG_INFINITY, |given| {
                (given.log_total - posterior.log_total).min(0.0)
            }))
        })
    })
}

extendr_module! {
    mod posterior;
    fn rs_marginals;
    fn rs_tips_and_below;
    fn rs_certainty;
    fn rs_claim;
}
