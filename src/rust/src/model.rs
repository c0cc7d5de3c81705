//! Models, their fits, and new data from them.

use crate::fields::Fields;
use crate::fitted::{TraitFields, by_row};
use crate::output::{integers, node_numbers, numbers, state_number};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::model::{Bounds, Likelihood, Model, RootPrior, Search, diagnose, fit, simulate};
use jointasr_core::tree::Tree;

/// The fields that `model_input()` makes in R.
pub fn read_model(model: &Fields, n_states: usize) -> Result<Model> {
    let root = match model.text("root") {
        Ok("stationary") => RootPrior::Stationary,
        Ok("fitzjohn") => RootPrior::FitzJohn,
        _ => RootPrior::Given(model.numbers("root")?.to_vec()),
    };
    Ok(Model {
        n_states,
        index: by_row(model.integers("index")?, n_states)?
            .into_iter()
            .map(|rate| rate as u32)
            .collect(),
        n_rates: model.count("n_rates")?,
        root,
        error_slopes: model.number_lists("error_slopes")?,
        constant_patterns: model.number_lists("constant_patterns")?,
    })
}

/// A search whose missing bounds await the tree.
pub struct OpenSearch(Search);

impl OpenSearch {
    pub fn read(search: &Fields) -> Result<Self> {
        let pairs = search.numbers("lower")?.iter().zip(search.numbers("upper")?);
        Ok(Self(Search {
            bounds: pairs.map(|(&lower, &upper)| Bounds { lower, upper }).collect(),
            starts: search.number_lists("starts")?,
            n_starts: search.optional("n_starts", Fields::count)?,
            max_steps: search.count("max_steps")?,
        }))
    }

    pub fn on(&self, tree: &Tree) -> Search {
        let usual = Bounds::of_rates(tree);
        Search {
            bounds: self.0.bounds.iter().map(|bounds| bounds.or(usual)).collect(),
            ..self.0.clone()
        }
    }
}

#[extendr]
fn rs_fit(input: Robj) -> Robj {
    respond(input, |input, session| {
        let fields = TraitFields::new(input)?;
        let data = fields.read()?;
        let model = read_model(&input.list("model")?, data.n_states)?;
        let (search, examine) =
            (OpenSearch::read(&input.list("search")?)?, input.flag("diagnose")?);
        let (found, diagnosis, conflicts, raised_length) = session.run(|job| {
            data.with_layout(|layout, evidence| {
                let likelihood = Likelihood::new(&model, layout, &evidence, job)?;
                let found = fit(&likelihood, &search.on(layout.tree))?;
                let diagnosis =
                    if examine { diagnose(&likelihood, &found)? } else { Default::default() };
                let conflicts = node_numbers(layout.tree, layout.conflicts.iter().copied());
                Ok((found, diagnosis, conflicts, layout.raised_length))
            })
        })?;
        Ok(list!(
            parameters = numbers(&found.parameters),
            loglik = found.log_likelihood,
            root_prior = numbers(&found.root_prior),
            converged = found.converged,
            steps = found.steps as i32,
            n_starts = found.n_starts as i32,
            covariance = numbers(&diagnosis.covariance),
            status = diagnosis.statuses.iter().map(|status| status.name()).collect::<Vec<_>>(),
            conflicts = integers(&conflicts),
            raised_length = raised_length
        ))
    })
}

/// Nodes × characters, in ape's order.
#[extendr]
fn rs_simulate(input: Robj) -> Robj {
    respond(input, |input, session| {
        let fields = TraitFields::new(input)?;
        let (data, n, seed) = (fields.read()?, input.count("n")?, input.seed()?);
        let states: Vec<i32> = session.run(|job| {
            data.with_process(job, |process, _, prior| {
                let tree = process.layout.tree;
                let order = tree.by_number();
                let states = simulate(process, prior, n, seed)?;
                let characters = states.chunks_exact(tree.n_nodes());
                Ok(characters
                    .flat_map(|states| order.iter().map(|&node| state_number(states[node])))
                    .collect())
            })
        })?;
        Ok(integers(&states))
    })
}

extendr_module! {
    mod model;
    fn rs_fit;
    fn rs_simulate;
}
