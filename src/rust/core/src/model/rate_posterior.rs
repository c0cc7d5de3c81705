//! Draws of a model's parameters from their posterior, by Hamiltonian Monte Carlo on the analytic
//! gradient.
//!
//! A rate moves by its log, and a tip error by the logit of its place between its bounds.

use super::fit::or_impossible;
use super::kernel::dot;
use super::parsimony::guess_rates;
use super::{Bounds, Likelihood, Workspace};
use crate::Result;
use crate::random::{Rng, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

const TARGET_ACCEPTANCE: f64 = 0.85;
/// The length of a path, in standard deviations of the posterior; and the most steps that it may
/// take.
const PATH: f64 = 3.0;
const MOST_STEPS: f64 = 64.0;

/// Each rate is log-normal, and each tip error uniform between its bounds.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    pub log_median: f64,
    pub log_sd: f64,
}

pub struct ParameterChain {
    /// All the parameters of each draw, and its log-likelihood and root prior.
    pub parameters: Vec<Vec<f64>>,
    pub log_likelihoods: Vec<f64>,
    pub root_priors: Vec<Vec<f64>>,
    pub acceptance: f64,
}

#[derive(Clone)]
struct Place {
    x: Vec<f64>,
    parameters: Vec<f64>,
    root_prior: Vec<f64>,
    log_likelihood: f64,
    log_density: f64,
    gradient: Vec<f64>,
}

struct Walker<'a> {
    likelihood: &'a Likelihood<'a>,
    bounds: &'a [Bounds],
    free: &'a [usize],
    prior: Prior,
    work: Workspace,
    /// The posterior's spread in each coordinate, as far as it is known.
    scale: Vec<f64>,
    step: f64,
}

impl Walker<'_> {
    fn at(&mut self, x: Vec<f64>) -> Result<Place> {
        let mut parameters: Vec<f64> = self.bounds.iter().map(|bounds| bounds.lower).collect();
        let (mut log_prior, mut slopes) = (0.0, Vec::with_capacity(x.len()));
        for (&p, &x) in self.free.iter().zip(&x) {
            if p < self.likelihood.model.n_rates {
                let z = (x - self.prior.log_median) / self.prior.log_sd;
                (parameters[p], log_prior) = (x.exp(), log_prior - 0.5 * z * z);
                slopes.push((parameters[p], -z / self.prior.log_sd));
            } else {
                let (share, width) =
                    (1.0 / (1.0 + (-x).exp()), self.bounds[p].upper - self.bounds[p].lower);
                (parameters[p], log_prior) =
                    (parameters[p] + width * share, log_prior + (share * (1.0 - share)).ln());
                slopes.push((width * share * (1.0 - share), 1.0 - 2.0 * share));
            }
        }
        let mut by_parameter = vec![0.0; parameters.len()];
        // A path that has flown off is not worth a pass over the tree.
        let log_likelihood = match log_prior > -500.0 - 10.0 * x.len() as f64 {
            true => or_impossible(self.likelihood.evaluate(
                &parameters,
                Some(&mut by_parameter),
                &mut self.work,
            ))?,
            false => f64::NEG_INFINITY,
        };
        let gradient = self
            .free
            .iter()
            .zip(slopes)
            .map(|(&p, (slope, own))| by_parameter[p] * slope + own)
            .collect();
        let root_prior = self.work.prior.clone();
        Ok(Place {
            x,
            parameters,
            root_prior,
            log_likelihood,
            log_density: log_likelihood + log_prior,
            gradient,
        })
    }

    /// One transition. Returns the probability with which its proposal was accepted.
    fn advance(&mut self, place: &mut Place, rng: &mut Rng) -> Result<f64> {
        let mut momentum: Vec<f64> = self.free.iter().map(|_| rng.sample(StandardNormal)).collect();
        let before = place.log_density - 0.5 * dot(&momentum, &momentum);
        let step = self.step * rng.random_range(0.8..1.2);
        let mut proposal = place.clone();
        for _ in 0..(rng.random::<f64>() * (PATH / step).min(MOST_STEPS)).ceil() as usize {
            let kick = |momentum: &mut [f64], scale: &[f64], at: &Place| {
                momentum
                    .iter_mut()
                    .zip(scale)
                    .zip(&at.gradient)
                    .for_each(|((m, scale), slope)| *m += 0.5 * step * scale * slope);
            };
            kick(&mut momentum, &self.scale, &proposal);
            proposal = self.at(proposal
                .x
                .iter()
                .zip(&momentum)
                .zip(&self.scale)
                .map(|((x, m), scale)| x + step * scale * m)
                .collect())?;
            if !proposal.log_density.is_finite() {
                return Ok(0.0);
            }
            kick(&mut momentum, &self.scale, &proposal);
        }
        let gain = proposal.log_density - 0.5 * dot(&momentum, &momentum) - before;
        let acceptance = if gain.is_nan() { 0.0 } else { gain.exp().min(1.0) };
        if rng.random::<f64>() < acceptance {
            *place = proposal;
        }
        Ok(acceptance)
    }

    /// Tunes the step throughout, and learns the scales after each of the first three quarters.
    fn warm_up(&mut self, place: &mut Place, n: usize, rng: &mut Rng) -> Result<()> {
        for quarter in 0..4 {
            let (mut visited, mut log_steps) = (Vec::new(), Vec::new());
            for turn in 0..n / 4 {
                let acceptance = self.advance(place, rng)?;
                self.step *=
                    (3.0 * (acceptance - TARGET_ACCEPTANCE) / (4.0 + turn as f64).sqrt()).exp();
                self.step = self.step.min(2.0);
                visited.push(place.x.clone());
                log_steps.push(self.step.ln());
                self.likelihood.job.advance(1)?;
            }
            let late = visited.len() / 4..visited.len();
            let mean = |value: &dyn Fn(usize) -> f64| {
                late.clone().map(value).sum::<f64>() / late.len() as f64
            };
            self.step = mean(&|turn| log_steps[turn]).exp();
            for (i, scale) in self.scale.iter_mut().enumerate().filter(|_| quarter < 3) {
                let centre = mean(&|turn| visited[turn][i]);
                *scale = (mean(&|turn| (visited[turn][i] - centre).powi(2)) + 0.01 * scale.powi(2))
                    .sqrt();
            }
        }
        Ok(())
    }
}

/// Runs `n_chains` chains from around `fitted`, each for `n_warm_up` (at least four) and then
/// `n_draws` transitions.
pub fn sample_parameters(
    likelihood: &Likelihood,
    (bounds, fitted): (&[Bounds], &[f64]),
    prior: Prior,
    [n_chains, n_warm_up, n_draws]: [usize; 3],
    seed: Seed,
) -> Result<Vec<ParameterChain>> {
    let (n, job) = (likelihood.model.n_parameters(), likelihood.job);
    crate::error::intact(bounds.len() == n && fitted.len() == n, "list of rates")?;
    job.reserve(
        (n_chains * (n_warm_up + n_draws)) as f64
            * (100 + 16 * (n + likelihood.model.n_states)) as f64,
        "The draws of rates",
    )?;
    job.begin(n_chains * (n_warm_up + n_draws));
    let free: Vec<usize> = (0..n).filter(|&p| bounds[p].is_free()).collect();
    // A rate behind m changes is known to about 1 / √m, and a large tree would spend its whole
    // warm-up on learning that.
    let exposure = guess_rates(likelihood).exposure;
    let spread = |&p: &usize| exposure.get(p).map_or(0.5, |time| 4.0 / (fitted[p] * time).sqrt());
    let scale: Vec<f64> = free.iter().map(|p| spread(p).min(0.5)).collect();
    let run = |chain: usize| {
        let rng = &mut seed.stream(chain);
        let mut walker = Walker {
            likelihood,
            bounds,
            free: &free,
            prior,
            work: Workspace::default(),
            scale: scale.clone(),
            step: 0.3,
        };
        let start = |&p: &usize| match p < likelihood.model.n_rates {
            true => fitted[p].ln().clamp(
                prior.log_median - 3.0 * prior.log_sd,
                prior.log_median + 3.0 * prior.log_sd,
            ),
            false => -2.0,
        };
        let scattered = |(p, &scale): (_, &f64)| start(p) + rng.random_range(-scale..=scale);
        let mut place = walker.at(free.iter().zip(&scale).map(scattered).collect())?;
        walker.warm_up(&mut place, n_warm_up, rng)?;
        let mut chain = ParameterChain {
            parameters: Vec::new(),
            log_likelihoods: Vec::new(),
            root_priors: Vec::new(),
            acceptance: 0.0,
        };
        for _ in 0..n_draws {
            chain.acceptance += walker.advance(&mut place, rng)? / n_draws as f64;
            chain.parameters.push(place.parameters.clone());
            chain.log_likelihoods.push(place.log_likelihood);
            chain.root_priors.push(place.root_prior.clone());
            job.advance(1)?;
        }
        Ok(chain)
    };
    (0..n_chains).into_par_iter().map(run).collect()
}
