//! How well the data determine each fitted parameter.

use super::fit::{Fit, or_impossible};
use super::likelihood::{Likelihood, Workspace};
use crate::Result;
use rayon::prelude::*;

/// The standard error of θ (see `coordinates`) past which a parameter is not identified. For a
/// large rate, one such error is a factor of twenty thousand.
const VAGUE: f64 = 5.0;
/// Curvature takes a gradient for each parameter, so past this number only bounds are examined.
const MOST_EXAMINED: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Fixed,
    Estimated,
    AtLowerBound,
    AtUpperBound,
    NotIdentified,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::Estimated => "estimated",
            Self::AtLowerBound => "at lower bound",
            Self::AtUpperBound => "at upper bound",
            Self::NotIdentified => "not identified",
        }
    }
}

/// Minus the second derivatives of the log-likelihood by θ of the free parameters, by row.
fn curvature(likelihood: &Likelihood, fit: &Fit) -> Result<Vec<f64>> {
    const STEP: f64 = 1e-4;
    let free = &fit.coordinates;
    let thetas: Vec<f64> = free.iter().map(|c| c.theta(fit.parameters[c.parameter])).collect();
    let gradient = |work: &mut Workspace, moved: usize| -> Result<Vec<f64>> {
        let theta = |i: usize| thetas[i] + if i == moved { STEP } else { 0.0 };
        let mut parameters = fit.parameters.clone();
        for (i, c) in free.iter().enumerate() {
            parameters[c.parameter] = c.bounds.lower + c.typical * theta(i).sinh().powi(2);
        }
        let mut by_parameter = vec![0.0; parameters.len()];
        or_impossible(likelihood.evaluate(&parameters, Some(&mut by_parameter), work))?;
        let slope = |i: usize| free[i].typical * (2.0 * theta(i)).sinh();
        Ok((0..free.len()).map(|i| by_parameter[free[i].parameter] * slope(i)).collect())
    };
    let n = free.len();
    let gradients: Vec<_> =
        (0..n + 1).into_par_iter().map_init(Workspace::default, gradient).collect::<Result<_>>()?;
    let change = |i: usize, j: usize| (gradients[n][j] - gradients[i][j]) / STEP;
    Ok((0..n * n)
        .map(|cell| 0.5 * (change(cell / n, cell % n) + change(cell % n, cell / n)))
        .collect())
}

/// The inverse of a curvature matrix, by Gauss–Jordan sweeps. Flat directions get a huge variance.
fn covariance(mut matrix: Vec<f64>, n: usize) -> Vec<f64> {
    const FLAT: f64 = 1e-6;
    for pivot in 0..n {
        let inverse = 1.0 / matrix[pivot * n + pivot].max(FLAT);
        let column: Vec<f64> = (0..n).map(|i| matrix[i * n + pivot]).collect();
        for i in 0..n {
            for j in 0..n {
                matrix[i * n + j] = match (i == pivot, j == pivot) {
                    (true, true) => -inverse,
                    (true, false) => column[j] * inverse,
                    (false, true) => column[i] * inverse,
                    // Rounding in a flat direction must not make later pivots negative.
                    (false, false) if inverse >= 1.0 / FLAT && i.max(j) > pivot => {
                        matrix[i * n + j]
                    }
                    (false, false) => matrix[i * n + j] - column[i] * column[j] * inverse,
                };
            }
        }
    }
    matrix.iter_mut().for_each(|value| *value = -*value);
    matrix
}

#[derive(Default)]
pub struct Diagnosis {
    pub statuses: Vec<Status>,
    /// Of the free parameters, from the curvature at the peak. Empty if that was not examined.
    pub covariance: Vec<f64>,
}

pub fn diagnose(likelihood: &Likelihood, fit: &Fit) -> Result<Diagnosis> {
    let n = fit.coordinates.len();
    let examined = fit.converged && (1..=MOST_EXAMINED).contains(&n);
    let variances = if examined { covariance(curvature(likelihood, fit)?, n) } else { Vec::new() };
    let mut statuses = vec![Status::Fixed; fit.parameters.len()];
    for (i, c) in fit.coordinates.iter().enumerate() {
        let value = fit.parameters[c.parameter];
        statuses[c.parameter] = if value > c.bounds.lower + 0.99 * (c.bounds.upper - c.bounds.lower)
        {
            Status::AtUpperBound
        } else if examined && variances[i * n + i] > VAGUE * VAGUE {
            Status::NotIdentified
        } else if c.theta(value) * c.scale < 0.01 {
            Status::AtLowerBound
        } else {
            Status::Estimated
        };
    }
    let slope = |i: usize| {
        let c = fit.coordinates[i];
        c.typical * (2.0 * c.theta(fit.parameters[c.parameter])).sinh()
    };
    let covariance = variances
        .iter()
        .enumerate()
        .map(|(cell, v)| v * slope(cell / n) * slope(cell % n))
        .collect();
    Ok(Diagnosis { statuses, covariance })
}
