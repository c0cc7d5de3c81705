//! Phenotype against genotypes.

use crate::events::{TracedFields, read_view};
use crate::fitted::with_posterior;
use crate::model::read_model;
use crate::output::{counts, numbers_of, texts};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::error::intact;
use jointasr_core::events::{
    Cell, Changes, Outcome, PairKind, Screen, Screened, any_gains, tally_pairs,
};
use jointasr_core::histories::first_equal;

/// With `n_any` draws, one more genotype stands for all together.
#[extendr]
fn rs_pairs(input: Robj) -> Robj {
    respond(input, |input, session| {
        let kind =
            if input.flag("downstream")? { PairKind::Downstream } else { PairKind::Synchronous };
        let fields = TracedFields::new(input)?;
        let (phenotype, axes, seed, n_any) =
            (fields.read()?, input.integers("axis")?, input.seed()?, input.count("n_any")?);
        intact(axes.len() == phenotype.weights.len(), "list of axes")?;
        let axes_and_weights: Vec<_> =
            axes.iter().map(|&axis| axis as u32).zip(phenotype.weights.iter().copied()).collect();
        let fields: Vec<_> =
            input.lists("genotypes")?.iter().map(TracedFields::new).collect::<Result<_>>()?;
        let traced: Vec<_> = fields.iter().map(TracedFields::read).collect::<Result<_>>()?;
        let tally = session.run(|job| {
            let mut genotypes: Vec<Vec<_>> = Vec::new();
            for (index, genotype) in traced.iter().enumerate() {
                let changes = genotype.with_tracer(job, seed.part(index + 2), |tracer, set| {
                    tracer.map(set, || (), |(), states| Changes::of(tracer.tree(), states))
                })?;
                genotypes.push(changes.into_iter().zip(genotype.weights.iter().copied()).collect());
            }
            if n_any > 0 {
                genotypes.push(any_gains(&genotypes, n_any, seed.part(1)));
            }
            phenotype.with_tracer(job, seed.part(0), |tracer, set| {
                tally_pairs(kind, (tracer, set), &axes_and_weights, genotypes)
            })
        })?;
        let key =
            |at: usize, first: usize| counts(tally.keys().map(|key| key[at] as usize + first));
        Ok(list!(
            genotype = key(0, 1),
            axis = key(1, 0),
            statistic = key(2, 1),
            count = key(3, 0),
            over = key(4, 0),
            weight = numbers_of(tally.values().copied())
        ))
    })
}

/// `cells` is tips × genotypes: 1 for absent, 2 for present, and else unknown.
#[extendr]
fn rs_screen(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (view, model) = (read_view(input)?, read_model(&input.list("model")?, 2)?);
        let (codes, best_only, most_nulls, seed) = (
            input.integers("cells")?,
            input.flag("best_only")?,
            input.count("n_nulls")?,
            input.seed()?,
        );
        let outcomes = with_posterior(input, session, |phenotype| {
            let cell = |&code: &i32| {
                [Cell::Unknown, Cell::Absent, Cell::Present]
                    .get(code as usize)
                    .copied()
                    .unwrap_or(Cell::Unknown)
            };
            let cells: Vec<Cell> = codes.iter().map(cell).collect();
            let columns: Vec<&[Cell]> = cells.chunks_exact(phenotype.tree().n_tips()).collect();
            Screen { phenotype, view: &view, model: &model, best_only, most_nulls, seed }
                .run(&columns)
        })?;
        let column = |value: fn(&Screened) -> f64| {
            let of = |outcome: &Outcome| {
                if let Outcome::Tested(screened) = outcome { value(screened) } else { f64::na() }
            };
            numbers_of(outcomes.iter().map(of))
        };
        let status = |outcome: &Outcome| match outcome {
            Outcome::Invariant => "invariant".to_string(),
            Outcome::Failed(cause) => cause.clone(),
            Outcome::Tested(_) => "tested".to_string(),
        };
        Ok(list!(
            status = texts(outcomes.iter().map(status).collect::<Vec<_>>().iter()),
            gain_rate = column(|screened| screened.rates[0]),
            loss_rate = column(|screened| screened.rates[1]),
            loglik = column(|screened| screened.log_likelihood),
            gains = column(|screened| screened.changes[0]),
            losses = column(|screened| screened.changes[1]),
            synchronous_gains = column(|screened| screened.synchronous[0]),
            synchronous_losses = column(|screened| screened.synchronous[1]),
            n_nulls = column(|screened| screened.n_nulls as f64),
            p_value = column(Screened::p_value)
        ))
    })
}

#[extendr]
fn rs_first_equal_column(input: Robj) -> Robj {
    respond(input, |input, _| {
        let columns = input.integers("cells")?.chunks_exact(input.count("n_rows")?);
        Ok(counts(first_equal(columns).into_iter().map(|column| column + 1)))
    })
}

extendr_module! {
    mod association;
    fn rs_pairs;
    fn rs_screen;
    fn rs_first_equal_column;
}
