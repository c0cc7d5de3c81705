//! The prior on the root's state.

use super::kernel::{dot, normalise};
use super::process::{Process, Transitions};
use crate::{ErrorKind, Result};

#[derive(Clone, Debug)]
pub enum RootPrior {
    Given(Vec<f64>),
    Stationary,
    /// The root's own likelihoods, scaled to sum to one.
    FitzJohn,
}

/// The stationary distribution of Q, by state reduction (Grassmann, Taksar and Heyman), which never
/// subtracts.
pub struct Stationary {
    pub probability: Vec<f64>,
    /// In order of removal: a state, its total rate to those that remain, and those rates out and
    /// in.
    removed: Vec<(usize, f64, Vec<f64>, Vec<f64>)>,
    /// Set in place of `removed` where Q has a closed form.
    total_rate: Option<f64>,
}

impl Stationary {
    pub fn new(process: &Process) -> Result<Self> {
        let k = process.n_states;
        if let Transitions::Closed(kernel) = &process.transitions
            && kernel.total_rate > 0.0
        {
            let (probability, total_rate) = (kernel.frequency.clone(), Some(kernel.total_rate));
            return Ok(Self { probability, removed: Vec::new(), total_rate });
        }
        let mut rates = process.q.clone();
        (0..k).for_each(|i| rates[i * k + i] = 0.0);
        let mut probability = vec![1.0; k];
        let mut removed = Vec::with_capacity(k);
        for _ in 1..k {
            process.job.check()?;
            let totals = rates.chunks_exact(k).map(|row| row.iter().sum::<f64>()).enumerate();
            let (state, total) = totals.max_by(|a, b| a.1.total_cmp(&b.1)).expect("k is above one");
            if total == 0.0 {
                return Err(ErrorKind::Root.error(
                    "`root = \"stationary\"` is undefined: the model has several sets of states \
                     that it never leaves. Use `root = \"flat\"`, or give the probabilities.",
                ));
            }
            let out = rates[state * k..][..k].to_vec();
            let into: Vec<f64> = (0..k).map(|i| rates[i * k + state]).collect();
            for (i, row) in rates.chunks_exact_mut(k).enumerate() {
                let share = into[i] / total;
                row.iter_mut().zip(&out).for_each(|(rate, out)| *rate += share * out);
                (row[state], row[i]) = (0.0, 0.0);
            }
            rates[state * k..][..k].fill(0.0);
            probability[state] = 0.0;
            removed.push((state, total, out, into));
        }
        for (state, total, _, into) in removed.iter().rev() {
            probability[*state] = dot(&probability, into) / total;
            normalise(&mut probability);
        }
        Ok(Self { probability, removed, total_rate: None })
    }

    /// Adds to the derivatives by the entries of Q those that pass through the prior. With y
    /// solving Q y = g − (π · g) 1, the derivative of g · π by Q[i, j] is −π[i] y[j].
    pub fn add_gradient(&self, by_prior: &[f64], by_rate: &mut [f64]) {
        let k = by_prior.len();
        let mean = dot(&self.probability, by_prior);
        let mut right: Vec<f64> = by_prior.iter().map(|g| g - mean).collect();
        let mut y = match self.total_rate {
            Some(rate) => right.iter().map(|b| -b / rate).collect(),
            None => vec![0.0; k],
        };
        for (state, total, _, into) in &self.removed {
            let share = right[*state] / total;
            right.iter_mut().zip(into).for_each(|(b, into)| *b += share * into);
        }
        for (state, total, out, _) in self.removed.iter().rev() {
            y[*state] = (dot(out, &y) - right[*state]) / total;
        }
        for (row, p) in by_rate.chunks_exact_mut(k).zip(&self.probability) {
            row.iter_mut().zip(&y).for_each(|(cell, y)| *cell -= p * y);
        }
    }
}

/// The prior times the root's likelihoods, summed: an error that names the cause if it is zero.
pub fn root_total(prior: &[f64], likelihoods: &[f64]) -> Result<f64> {
    let total = dot(prior, likelihoods);
    if total > 0.0 {
        Ok(total)
    } else if likelihoods.iter().any(|&value| value > 0.0) {
        Err(ErrorKind::Root.error(
            "The data are impossible under this `root`: it gives no probability to any state that \
             can lead to them, as the stationary prior of an irreversible model does. \
             Use `root = \"flat\"`, or give other probabilities.",
        ))
    } else {
        Err(ErrorKind::Impossible.error(
            "The data are impossible under the model: no history joins the observed states with \
             the changes that it allows. Check the zeros of `Q` or `model`, and any fixed nodes.",
        ))
    }
}
