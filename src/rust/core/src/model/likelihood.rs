//! The log-likelihood as a function of a model's parameters, with its gradient.

use super::closed::has_closed_form;
use super::kernel::{dot, normalise, sum};
use super::passes::{Adjoint, Combine, Learn};
use super::root::{RootPrior, Stationary, root_total};
use super::{Evidence, Layout, Process};
use crate::error::intact;
use crate::{ErrorKind, Job, Result};

/// The parameters are the rates, then the tip errors.
#[derive(Clone, Debug)]
pub struct Model {
    pub n_states: usize,
    /// By row: which rate fills each cell of Q, from 1; zero where there is none.
    pub index: Vec<u32>,
    pub n_rates: usize,
    pub root: RootPrior,
    /// For each tip error, how much every entry of the patterns grows with it.
    pub error_slopes: Vec<Vec<f64>>,
    /// If only characters that vary were sampled: for each observed state, the patterns that the
    /// tips would have if all showed it.
    pub constant_patterns: Vec<Vec<f64>>,
}

impl Model {
    pub fn n_parameters(&self) -> usize {
        self.n_rates + self.error_slopes.len()
    }

    /// The cells of Q that have a rate, as (from, to, rate).
    pub fn cells(&self) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        let rows = self.index.chunks_exact(self.n_states).enumerate();
        rows.flat_map(|(i, row)| row.iter().enumerate().map(move |(j, &rate)| (i, j, rate)))
            .filter(|&(i, j, rate)| rate > 0 && i != j)
            .map(|(i, j, rate)| (i, j, rate as usize - 1))
    }
}

pub struct Likelihood<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout<'a>,
    pub evidence: &'a Evidence<'a>,
    pub job: &'a Job,
    pub closed: bool,
}

/// Memory that one thread reuses from one evaluation to the next.
#[derive(Default)]
pub struct Workspace {
    data: Vec<f64>,
    constant: Vec<f64>,
    /// The root prior at the last evaluation.
    pub prior: Vec<f64>,
}

impl<'a> Likelihood<'a> {
    pub fn new(
        model: &'a Model,
        layout: &'a Layout,
        evidence: &'a Evidence,
        job: &'a Job,
    ) -> Result<Self> {
        let k = evidence.n_states;
        let numbered = model.index.iter().all(|&rate| rate as usize <= model.n_rates);
        intact(model.n_states == k && model.index.len() == k * k && numbered, "index matrix")?;
        if let RootPrior::Given(prior) = &model.root {
            intact(prior.len() == k, "root prior")?;
        }
        let mut tables = model.error_slopes.iter().chain(&model.constant_patterns);
        intact(tables.all(|table| table.len() <= evidence.patterns.len()), "tip error")?;
        let closed = has_closed_form(k, |i, j| model.index[i * k + j]);
        Ok(Self { model, layout, evidence, job, closed })
    }

    pub fn process(&self, parameters: &[f64]) -> Result<Process<'a>> {
        let rate = |&number: &u32| if number == 0 { 0.0 } else { parameters[number as usize - 1] };
        let q = self.model.index.iter().map(rate).collect();
        Process::with_form(self.layout, q, self.model.n_states, self.closed, self.job)
    }

    /// The evidence with the tip errors applied.
    pub fn evidence_at(&self, parameters: &[f64]) -> Evidence<'a> {
        let mut patterns = self.evidence.patterns.clone();
        for (error, slopes) in parameters[self.model.n_rates..].iter().zip(&self.model.error_slopes)
        {
            for (value, slope) in patterns.iter_mut().zip(slopes) {
                *value = (*value + error * slope).max(0.0);
            }
        }
        self.evidence.with_patterns(patterns)
    }

    /// One upward pass; with a gradient, one downward pass too, whatever the number of parameters.
    pub fn evaluate(
        &self,
        parameters: &[f64],
        gradient: Option<&mut [f64]>,
        work: &mut Workspace,
    ) -> Result<f64> {
        let (model, k) = (self.model, self.model.n_states);
        let process = self.process(parameters)?;
        let evidence = self.evidence_at(parameters);
        let log_scale = process.up(&evidence, Combine::Sum, &mut work.data)?;
        let root = work.data[..k].to_vec();
        let mut stationary = None;
        work.prior = match &model.root {
            RootPrior::Given(prior) => prior.clone(),
            RootPrior::FitzJohn => root.clone(),
            RootPrior::Stationary => {
                stationary.insert(Stationary::new(&process)?).probability.clone()
            }
        };
        normalise(&mut work.prior);
        let total = root_total(&work.prior, &root)?;
        let mut by_prior: Vec<f64> = root.iter().map(|value| value / total).collect();

        let (variable, mut adjoint) =
            self.variable_share(&process, gradient.is_some(), &mut by_prior, work)?;
        let log_likelihood = log_scale + total.ln() - variable.ln();
        let Some(gradient) = gradient else { return Ok(log_likelihood) };

        let mean = dot(&work.prior, &by_prior);
        for (i, seed) in work.data[..k].iter_mut().enumerate() {
            *seed *= work.prior[i] / total;
            if matches!(model.root, RootPrior::FitzJohn) {
                *seed += work.prior[i] * (by_prior[i] - mean);
            }
        }
        let learn =
            if model.error_slopes.is_empty() { Learn::Rates } else { Learn::RatesAndPatterns };
        adjoint.add(&process.down(&evidence, learn, &mut work.data)?);
        let mut by_cell = process.rate_gradient(&adjoint);
        if let Some(stationary) = stationary {
            stationary.add_gradient(&by_prior, &mut by_cell);
        }
        gradient.fill(0.0);
        for (i, j, rate) in model.cells() {
            gradient[rate] += by_cell[i * k + j] - by_cell[i * k + i];
        }
        for (out, slopes) in gradient[model.n_rates..].iter_mut().zip(&model.error_slopes) {
            *out = dot(slopes, &adjoint.patterns[..slopes.len()]);
        }
        Ok(log_likelihood)
    }

    /// The probability that a character varies (Lewis 2001), or one without that correction. With
    /// `learn`, also the derivatives of minus its log: those by the prior are added to `by_prior`.
    fn variable_share(
        &self,
        process: &Process,
        learn: bool,
        by_prior: &mut [f64],
        work: &mut Workspace,
    ) -> Result<(f64, Adjoint)> {
        let k = self.model.n_states;
        let mut constant_given_root = vec![0.0; k];
        let mut adjoint = Adjoint::default();
        for patterns in &self.model.constant_patterns {
            let mut evidence = self.evidence.with_patterns(patterns.clone());
            evidence.fixed.clear();
            let scale = process.up(&evidence, Combine::Sum, &mut work.constant)?.exp();
            for (i, seed) in work.constant[..k].iter_mut().enumerate() {
                constant_given_root[i] += scale * *seed;
                *seed *= scale * work.prior[i];
            }
            if learn && sum(&work.constant[..k]) > 0.0 {
                adjoint.add(&process.down(&evidence, Learn::Rates, &mut work.constant)?);
            }
        }
        let variable = 1.0 - dot(&work.prior, &constant_given_root);
        // Below this, rounding decides the share, and would pass for a gain in likelihood.
        if variable < 1e-7 {
            return Err(ErrorKind::Impossible.error(
                "Under these rates a character almost never varies, so `variable_only` cannot apply.",
            ));
        }
        adjoint.kernel.iter_mut().for_each(|value| *value /= variable);
        by_prior.iter_mut().zip(&constant_given_root).for_each(|(sum, c)| *sum += c / variable);
        Ok((variable, adjoint))
    }
}
