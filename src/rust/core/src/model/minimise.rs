//! Limited-memory BFGS, for objectives whose curvature is near one in every coordinate.

use super::kernel::dot;
use crate::Result;
use std::collections::VecDeque;

const MEMORY: usize = 32;
/// A search has stalled if this many steps together gain less than the tolerance, ten times over.
const PATIENCE: usize = 8;

#[derive(Clone, Debug)]
pub struct Point {
    pub x: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
}

/// The objective returns infinity where it is undefined.
pub trait Objective {
    fn at(&mut self, x: Vec<f64>) -> Result<Point>;

    /// The furthest that one step may move a coordinate.
    fn reach(&self, coordinate: usize) -> f64;
}

/// A descent that can be resumed with a tighter tolerance.
#[derive(Clone)]
pub struct Descent {
    pub point: Point,
    pub converged: bool,
    pub steps: usize,
    /// Recent changes in position and in gradient, with the inverse of their product.
    history: VecDeque<(Vec<f64>, Vec<f64>, f64)>,
}

impl Descent {
    pub fn new(point: Point) -> Self {
        Self { point, converged: false, steps: 0, history: VecDeque::new() }
    }

    /// Descends until a further step would gain less than `tolerance`, or `max_steps` in all are
    /// spent.
    pub fn run(
        &mut self,
        objective: &mut impl Objective,
        tolerance: f64,
        max_steps: usize,
    ) -> Result<()> {
        let mut values = vec![self.point.value];
        self.converged = false;
        while !self.converged && self.steps < max_steps {
            let tolerance = tolerance + 4.0 * f64::EPSILON * self.point.value.abs();
            let direction = self.direction();
            let slope = dot(&direction, &self.point.gradient);
            if -slope <= tolerance {
                self.converged = true;
                break;
            }
            self.steps += 1;
            match self.search_line(objective, &direction, slope)? {
                Some(next) => self.move_to(next),
                // Rounding hides whatever gain is left.
                None if -slope < 1e-6 => self.converged = true,
                None if self.history.is_empty() => break,
                None => self.history.clear(),
            }
            values.push(self.point.value);
            if let Some(before) = values.len().checked_sub(PATIENCE + 1) {
                self.converged |= values[before] - self.point.value < 10.0 * tolerance.max(1e-9);
            }
        }
        Ok(())
    }

    fn direction(&self) -> Vec<f64> {
        let add = |target: &mut [f64], factor: f64, source: &[f64]| {
            target.iter_mut().zip(source).for_each(|(t, s)| *t += factor * s);
        };
        let mut direction: Vec<f64> = self.point.gradient.iter().map(|g| -g).collect();
        let mut shares = Vec::with_capacity(self.history.len());
        for (moved, turned, inverse) in self.history.iter().rev() {
            let share = inverse * dot(moved, &direction);
            add(&mut direction, -share, turned);
            shares.push(share);
        }
        if let Some((_, turned, inverse)) = self.history.back() {
            let scale = 1.0 / (inverse * dot(turned, turned));
            direction.iter_mut().for_each(|value| *value *= scale);
        }
        for ((moved, turned, inverse), share) in self.history.iter().zip(shares.iter().rev()) {
            let correction = share - inverse * dot(turned, &direction);
            add(&mut direction, correction, moved);
        }
        direction
    }

    /// A point that meets the weak Wolfe conditions, or failing that any that gains enough.
    fn search_line(
        &self,
        objective: &mut impl Objective,
        direction: &[f64],
        slope: f64,
    ) -> Result<Option<Point>> {
        let limits = direction.iter().enumerate().map(|(i, d)| objective.reach(i) / d.abs());
        let longest = limits.fold(f64::INFINITY, f64::min);
        let (mut step, mut found) = (longest.min(1.0), None::<Point>);
        let mut overshot = false;
        for _ in 0..20 {
            let x = self.point.x.iter().zip(direction).map(|(x, d)| x + step * d).collect();
            let trial = objective.at(x)?;
            let gain = trial.value - self.point.value;
            if gain <= 1e-4 * step * slope && found.as_ref().is_none_or(|f| trial.value < f.value) {
                let flatter = dot(&trial.gradient, direction) >= 0.9 * slope;
                found = Some(trial);
                if flatter || overshot || step >= longest {
                    break;
                }
                step = longest.min(4.0 * step);
            } else if found.is_some() || -slope * step < 1e-14 * self.point.value.abs() {
                break;
            } else {
                // The minimum of the parabola through both values and the first slope.
                let shrink = -slope * step / (2.0 * (gain - slope * step));
                step *= if shrink.is_finite() { shrink.clamp(0.1, 0.5) } else { 0.1 };
                overshot = true;
            }
        }
        Ok(found)
    }

    fn move_to(&mut self, next: Point) {
        let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        let (moved, turned) =
            (minus(&next.x, &self.point.x), minus(&next.gradient, &self.point.gradient));
        let curvature = dot(&moved, &turned);
        if curvature > 1e-10 * (dot(&moved, &moved) * dot(&turned, &turned)).sqrt() {
            if self.history.len() == MEMORY {
                self.history.pop_front();
            }
            self.history.push_back((moved, turned, curvature.recip()));
        }
        self.point = next;
    }
}
