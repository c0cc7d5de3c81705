//! The posterior of the rates, and histories over it.

use crate::fields::Fields;
use crate::fitted::{TraitFields, with_posterior};
use crate::histories::{make_histories, set_of_rows};
use crate::model::{OpenSearch, read_model};
use crate::output::{credible_levels_to_r, node_matrix, numbers, numbers_of};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::credible::levels;
use jointasr_core::error::intact;
use jointasr_core::histories::{Mixture, Scored, best_history};
use jointasr_core::model::{Evidence, Likelihood, Model, Posterior, Prior, sample_parameters};

#[extendr]
fn rs_sample_rates(input: Robj) -> Robj {
    respond(input, |input, session| {
        let fields = TraitFields::new(input)?;
        let (data, search, fitted) = (
            fields.read()?,
            OpenSearch::read(&input.list("search")?)?,
            fields.fit.numbers("parameters")?,
        );
        let (model, seed) = (read_model(&input.list("model")?, data.n_states)?, input.seed()?);
        let prior =
            Prior { log_median: input.number("median")?.ln(), log_sd: input.number("log_sd")? };
        let effort = [input.count("n_chains")?, input.count("n_warm_up")?, input.count("n_draws")?];
        let chains = session.run(|job| {
            data.with_layout(|layout, evidence| {
                let likelihood = Likelihood::new(&model, layout, &evidence, job)?;
                sample_parameters(
                    &likelihood,
                    (&search.on(layout.tree).bounds, fitted),
                    prior,
                    effort,
                    seed,
                )
            })
        })?;
        Ok(list!(
            parameters = numbers_of(chains.iter().flat_map(|chain| chain.parameters.concat())),
            root_priors = numbers_of(chains.iter().flat_map(|chain| chain.root_priors.concat())),
            loglik = numbers_of(chains.iter().flat_map(|chain| chain.log_likelihoods.clone())),
            acceptance = numbers_of(chains.iter().map(|chain| chain.acceptance))
        ))
    })
}

/// The fields that `mixture_input()` makes in R. The matrices have a column for each member.
struct Members<'a> {
    model: Model,
    reported: &'a [f64],
    parameters: &'a [f64],
    root_priors: &'a [f64],
}

impl<'a> Members<'a> {
    fn read(input: &'a Fields) -> Result<Self> {
        let model = read_model(&input.list("model")?, input.list("fit")?.length("states"))?;
        let (parameters, root_priors) =
            (input.numbers("parameters")?, input.numbers("root_priors")?);
        let n = root_priors.len() / model.n_states.max(1);
        intact(
            n > 0 && model.n_parameters() > 0 && parameters.len() == n * model.n_parameters(),
            "sample of rates",
        )?;
        Ok(Self { model, reported: input.numbers("reported")?, parameters, root_priors })
    }

    /// `fitted` is the posterior at the fitted rates.
    fn with_mixture<T>(
        &self,
        fitted: &Posterior,
        work: impl FnOnce(&Mixture) -> Result<T>,
    ) -> Result<T> {
        intact(self.reported.len() == fitted.evidence.patterns.len(), "table of tip likelihoods")?;
        let evidence: Evidence = fitted.evidence.with_patterns(self.reported.to_vec());
        let likelihood =
            Likelihood::new(&self.model, fitted.process.layout, &evidence, fitted.job())?;
        let members = self
            .parameters
            .chunks(self.model.n_parameters())
            .zip(self.root_priors.chunks(self.model.n_states));
        work(&Mixture { likelihood: &likelihood, members: members.collect() })
    }
}

/// Scores the rows of `states` if there are any, and else draws.
#[extendr]
fn rs_mixture_histories(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (members, n, seed) = (Members::read(input)?, input.count("n")?, input.seed()?);
        let matrix = input.optional("states", Fields::integers)?;
        make_histories(input, session, |fitted| {
            let best = best_history(fitted)?;
            let scored = members.with_mixture(fitted, |mixture| {
                let Some(matrix) = matrix else { return mixture.sample(&best.states, n, seed) };
                let set = set_of_rows(fitted, &best, matrix, n)?;
                Ok(Scored { log_probability: mixture.score(&set)?, set, count: Vec::new() })
            })?;
            Ok((best, scored))
        })
    })
}

#[extendr]
fn rs_mixture_marginals(input: Robj) -> Robj {
    respond(input, |input, session| {
        let members = Members::read(input)?;
        let marginals = |fitted: &Posterior| {
            Ok(node_matrix(
                fitted.tree(),
                &members.with_mixture(fitted, |mixture| mixture.marginals())?,
            ))
        };
        Ok(numbers(&with_posterior(input, session, marginals)?))
    })
}

/// Credible levels from the log probabilities of `drawn` histories alone.
#[extendr]
fn rs_levels_of_draws(input: Robj) -> Robj {
    respond(input, |input, _| {
        let (own, drawn) = (input.numbers("log_probability")?, input.numbers("drawn")?);
        Ok(credible_levels_to_r(&levels(own, &[], false, || Ok(drawn.to_vec()))?))
    })
}

extendr_module! {
    mod rates;
    fn rs_sample_rates;
    fn rs_mixture_histories;
    fn rs_mixture_marginals;
    fn rs_levels_of_draws;
}
