//! Maximum likelihood, from several starts where the likelihood may have several peaks.

use super::coordinates::{Bounds, Coordinate};
use super::likelihood::{Likelihood, Workspace};
use super::minimise::{Descent, Objective, Point};
use super::parsimony::guess_rates;
use crate::random::Seed;
use crate::{ErrorKind, Result};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

/// Starts are compared at this tolerance in log-likelihood, and the best is refined to the next.
const ROUGH: f64 = 1e-4;
const FINE: f64 = 1e-10;
/// Starts that end this close in log-likelihood found the same peak.
const SAME_PEAK: f64 = 0.01;
const TYPICAL_ERROR: f64 = 0.02;

#[derive(Clone, Debug)]
pub struct Search {
    /// One for each parameter. Equal bounds fix it.
    pub bounds: Vec<Bounds>,
    /// Starts of the caller's, tried before the search's own.
    pub starts: Vec<Vec<f64>>,
    /// How many starts of its own; by default, as many as the peaks found call for.
    pub n_starts: Option<usize>,
    pub max_steps: usize,
}

impl Search {
    pub fn within(bounds: Vec<Bounds>) -> Self {
        Self { bounds, starts: Vec::new(), n_starts: None, max_steps: 5000 }
    }
}

#[derive(Clone, Debug)]
pub struct Fit {
    pub parameters: Vec<f64>,
    pub log_likelihood: f64,
    pub root_prior: Vec<f64>,
    pub converged: bool,
    pub steps: usize,
    pub n_starts: usize,
    pub coordinates: Vec<Coordinate>,
}

/// Minus the log-likelihood, in the coordinates of the search.
struct Surface<'a> {
    likelihood: &'a Likelihood<'a>,
    coordinates: &'a [Coordinate],
    parameters: Vec<f64>,
    work: Workspace,
}

/// Rates under which the data are impossible are a place to avoid, not a failure.
pub fn or_impossible(log_likelihood: Result<f64>) -> Result<f64> {
    match log_likelihood {
        Err(e) if matches!(e.kind, ErrorKind::Impossible | ErrorKind::Root) => {
            Ok(f64::NEG_INFINITY)
        }
        other => other,
    }
}

impl Surface<'_> {
    fn place(&mut self, x: &[f64]) -> Vec<f64> {
        let slope = |(coordinate, &x): (&Coordinate, &f64)| {
            let (value, slope) = coordinate.value(x);
            self.parameters[coordinate.parameter] = value;
            slope
        };
        self.coordinates.iter().zip(x).map(slope).collect()
    }

    fn locate(&self, parameters: &[f64], rate_factor: f64) -> Vec<f64> {
        let factor = |p: usize| if p < self.likelihood.model.n_rates { rate_factor } else { 1.0 };
        self.coordinates
            .iter()
            .map(|c| c.start(parameters[c.parameter] * factor(c.parameter)))
            .collect()
    }

    fn log_likelihood(&mut self, x: &[f64]) -> Result<f64> {
        self.place(x);
        self.likelihood.evaluate(&self.parameters, None, &mut self.work)
    }

    fn descend(&mut self, start: &[f64], max_steps: usize) -> Result<Descent> {
        // Slow rates can make a long path of changes underflow.
        let mut point = self.at(self.locate(start, 1.0))?;
        for factor in [1e2, 1e4] {
            if point.value.is_infinite() {
                let faster = self.at(self.locate(start, factor))?;
                point = if faster.value.is_finite() { faster } else { point };
            }
        }
        let mut descent = Descent::new(point);
        if descent.point.value.is_finite() {
            descent.run(self, ROUGH, max_steps)?;
        }
        Ok(descent)
    }

    /// All rates at a multiple of those at `descent`, if that is better: a valley can lie between
    /// a slow explanation of the data and a fast one.
    fn faster_start(&mut self, descent: &Descent) -> Result<Option<Vec<f64>>> {
        self.place(&descent.point.x);
        let found = self.parameters.clone();
        let mut best = (SAME_PEAK - descent.point.value, None);
        for factor in [5.0, 30.0, 300.0, 1e6] {
            let value = or_impossible(self.log_likelihood(&self.locate(&found, factor)))?;
            if value > best.0 {
                best = (value, Some(self.parameters.clone()));
            }
        }
        Ok(best.1)
    }
}

impl Objective for Surface<'_> {
    fn at(&mut self, x: Vec<f64>) -> Result<Point> {
        self.likelihood.job.advance(1)?;
        let mut gradient = self.place(&x);
        let mut by_parameter = vec![0.0; self.parameters.len()];
        let value =
            self.likelihood.evaluate(&self.parameters, Some(&mut by_parameter), &mut self.work);
        let mut value = -or_impossible(value)?;
        for (slope, coordinate) in gradient.iter_mut().zip(self.coordinates) {
            *slope *= -by_parameter[coordinate.parameter];
        }
        if !gradient.iter().all(|slope| slope.is_finite()) {
            value = f64::INFINITY;
        }
        Ok(Point { x, value, gradient })
    }

    fn reach(&self, coordinate: usize) -> f64 {
        self.coordinates[coordinate].reach()
    }
}

/// The coordinates of the free parameters, and a first value for every parameter.
fn prepare(likelihood: &Likelihood, bounds: &[Bounds]) -> (Vec<Coordinate>, Vec<f64>) {
    if !bounds.iter().any(|bounds| bounds.is_free()) {
        return (Vec::new(), bounds.iter().map(|bounds| bounds.lower).collect());
    }
    let guess = guess_rates(likelihood);
    let n_tips = likelihood.layout.tree.n_tips() as f64;
    let (mut coordinates, mut first) = (Vec::new(), Vec::new());
    for (p, &bounds) in bounds.iter().enumerate() {
        let (typical, value, exposure) = match guess.rates.get(p) {
            Some(&rate) => (guess.typical, rate, guess.exposure[p]),
            None => (TYPICAL_ERROR, TYPICAL_ERROR, n_tips),
        };
        first.push(value.clamp(bounds.lower, bounds.upper));
        if bounds.is_free() {
            // The curvature in θ if every change were seen.
            let curvature = 4.0 * (typical + value) * exposure;
            coordinates.push(Coordinate::new(p, bounds, typical, curvature.sqrt()));
        }
    }
    (coordinates, first)
}

/// Start number `index` of the search's own: the first guess, scattered ever more widely.
fn scattered(first: &[f64], n_rates: usize, index: usize) -> Vec<f64> {
    let mut rng = Seed(0).stream(index);
    let (factor, spread) = [(1.0, 2.0), (4.0, 1.0), (3.0, 2.5), (15.0, 2.0)][index % 4];
    let mut start = first.to_vec();
    if index > 0 {
        for rate in &mut start[..n_rates] {
            *rate *= factor * f64::exp(spread * rng.sample::<f64, _>(StandardNormal));
        }
    }
    start
}

/// How many starts to make at least, and at most. They depend on the problem alone.
fn effort(likelihood: &Likelihood, n_free: usize) -> (usize, usize) {
    let (evidence, k) = (likelihood.evidence, likelihood.model.n_states);
    let single = |row: &[f64]| row.iter().filter(|&&value| value > 0.0).count() == 1;
    let hidden = !evidence.patterns.chunks_exact(k).any(single) && !likelihood.closed;
    let per_edge = if likelihood.closed { k } else { 4 * k * k };
    let cost = (likelihood.layout.tree.n_nodes() * per_edge) as f64 * (10.0 + n_free as f64);
    let affordable = ((2e9 / cost) as usize).max(if hidden { 4 } else { 1 });
    let (least, most) = match n_free {
        1 => (1, 1),
        _ if hidden => (16, 48),
        _ if likelihood.closed => (2, 6),
        _ => (4, 24),
    };
    (least.min(affordable), most.min(affordable))
}

pub fn fit(likelihood: &Likelihood, search: &Search) -> Result<Fit> {
    let n_parameters = likelihood.model.n_parameters();
    let ordered =
        search.bounds.iter().all(|b| 0.0 <= b.lower && b.lower <= b.upper && b.upper.is_finite());
    let sized = search.starts.iter().all(|start| start.len() == n_parameters);
    crate::error::intact(search.bounds.len() == n_parameters && ordered && sized, "list of rates")?;
    let (coordinates, first) = prepare(likelihood, &search.bounds);
    let new_surface = || Surface {
        likelihood,
        coordinates: &coordinates,
        parameters: first.clone(),
        work: Workspace::default(),
    };
    let mut surface = new_surface();
    let (mut x, mut converged, mut steps, mut n_starts) = (Vec::new(), true, 0, 0);
    if !coordinates.is_empty() {
        let mut descents = explore(search, &first, &mut surface, new_surface)?;
        n_starts = descents.len();
        descents.sort_by(|a, b| a.point.value.total_cmp(&b.point.value));
        let mut best = descents.swap_remove(0);
        if best.point.value.is_finite() {
            if search.n_starts != Some(0)
                && let Some(start) = surface.faster_start(&best)?
            {
                let other = surface.descend(&start, search.max_steps)?;
                best = if other.point.value < best.point.value { other } else { best };
            }
            best.run(&mut surface, FINE, search.max_steps)?;
        }
        (x, converged, steps) = (best.point.x, best.converged, best.steps);
    }
    let log_likelihood = surface.log_likelihood(&x)?;
    let (parameters, root_prior) = (surface.parameters, surface.work.prior);
    Ok(Fit { parameters, log_likelihood, root_prior, converged, steps, n_starts, coordinates })
}

/// Descends from starts, in waves, until most of them agree on the best peak or the effort is
/// spent.
fn explore<'a>(
    search: &Search,
    first: &[f64],
    surface: &mut Surface<'a>,
    new_surface: impl Fn() -> Surface<'a> + Sync + Send,
) -> Result<Vec<Descent>> {
    let likelihood = surface.likelihood;
    let (least, most) = match search.n_starts {
        Some(n) => (n.max(search.starts.is_empty().into()), n),
        None => effort(likelihood, surface.coordinates.len()),
    };
    let own = |index| scattered(first, likelihood.model.n_rates, index);
    let mut wave: Vec<_> = search.starts.iter().cloned().chain((0..least).map(own)).collect();
    let (mut descents, mut made) = (Vec::new(), least);
    while !wave.is_empty() {
        if let [start] = &wave[..] {
            descents.push(surface.descend(start, search.max_steps)?);
        } else {
            let descend =
                |surface: &mut Surface, start: &Vec<f64>| surface.descend(start, search.max_steps);
            descents.extend(
                wave.par_iter().map_init(&new_surface, descend).collect::<Result<Vec<_>>>()?,
            );
        }
        let best = descents.iter().map(|d| d.point.value).fold(f64::INFINITY, f64::min);
        let agreeing = descents.iter().filter(|d| d.point.value < best + SAME_PEAK).count();
        let settled = 4 * agreeing >= 3 * descents.len() || agreeing >= 10;
        let next = if settled || best.is_infinite() { made } else { most.max(made).min(2 * made) };
        wave = (made..next).map(own).collect();
        made = next;
    }
    Ok(descents)
}
