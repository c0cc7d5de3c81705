//! t-SNE (van der Maaten 2014) from nearest neighbours, with the defaults of Rtsne.
//!
//! The descent is chaotic, so every sum is taken in one fixed order: a seed then gives the same
//! picture on any number of threads.

use super::Neighbour;
use super::repulsion::{Point, Repulsion};
use crate::random::Seed;
use crate::{Job, Result};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

const EARLY_STEPS: usize = 250;
const EXAGGERATION: f32 = 12.0;

/// For each history, the others that attract it and how strongly. Symmetric, and sums to one.
pub struct Affinities(Vec<Vec<(u32, f32)>>);

/// Gaussian weights of the neighbours, with the width that gives them this perplexity.
fn calibrated(neighbours: &[Neighbour], perplexity: f64) -> Vec<f64> {
    let least = neighbours.iter().map(|n| n.distance.powi(2)).fold(f64::INFINITY, f64::min);
    let excess: Vec<f64> = neighbours.iter().map(|n| n.distance.powi(2) - least).collect();
    let unit = excess.iter().sum::<f64>() / excess.len() as f64 + 1e-9;
    let (mut low, mut high, mut weights) = (-20.0, 20.0, Vec::new());
    for _ in 0..24 {
        let middle: f64 = 0.5 * (low + high);
        let precision = middle.exp() / unit;
        weights = excess.iter().map(|excess| (-precision * excess).exp()).collect();
        let total = crate::model::normalise(&mut weights);
        let entropy = total.ln() + precision * crate::model::dot(&weights, &excess);
        if entropy > perplexity.ln() { low = middle } else { high = middle }
    }
    weights
}

impl Affinities {
    pub const N_STEPS: usize = 1000;

    pub fn new(neighbours: &[Vec<Neighbour>], perplexity: f64) -> Self {
        let weights: Vec<_> =
            neighbours.par_iter().map(|row| calibrated(row, perplexity)).collect();
        let mut rows = vec![Vec::new(); neighbours.len()];
        for (own, (row, weights)) in neighbours.iter().zip(weights).enumerate() {
            for (other, weight) in row.iter().zip(weights).filter(|pair| pair.1 > 1e-12) {
                let half = (0.5 * weight / neighbours.len() as f64) as f32;
                rows[own].push((other.history, half));
                rows[other.history as usize].push((own as u32, half));
            }
        }
        rows.par_iter_mut().for_each(|row: &mut Vec<(u32, f32)>| {
            row.sort_by_key(|link| link.0);
            let merge = |links: &[(u32, f32)]| (links[0].0, links.iter().map(|link| link.1).sum());
            *row = row.chunk_by(|a, b| a.0 == b.0).map(merge).collect();
        });
        Self(rows)
    }

    fn attraction(&self, own: usize, points: &[Point]) -> Point {
        let mut force = [0.0; 2];
        for &(other, affinity) in &self.0[own] {
            let apart = [0, 1].map(|axis| points[own][axis] - points[other as usize][axis]);
            let pull = affinity / (1.0 + apart[0] * apart[0] + apart[1] * apart[1]);
            force = [0, 1].map(|axis| force[axis] + pull * apart[axis]);
        }
        force
    }

    /// Advances the job by [`Self::N_STEPS`].
    pub fn embed(&self, seed: Seed, job: &Job) -> Result<Vec<Point>> {
        let n = self.0.len();
        let start = |index| {
            let mut rng = seed.stream(index);
            [0; 2].map(|_| 1e-4 * rng.sample::<f32, _>(StandardNormal))
        };
        let mut points: Vec<Point> = (0..n).map(start).collect();
        let (mut velocity, mut gains) = (vec![[0.0f32; 2]; n], vec![[1.0f32; 2]; n]);
        let (mut repulsion, mut pulls) = (Repulsion::new(n), Vec::new());
        // Rtsne's 200 makes a few dozen points overshoot, and leaves many thousands unfinished.
        let learning_rate = (n as f32 / EXAGGERATION).max(200.0).min(n as f32 / 2.0);
        for step in 0..Self::N_STEPS {
            let (exaggeration, momentum) =
                if step < EARLY_STEPS { (EXAGGERATION, 0.5) } else { (1.0, 0.8) };
            let attraction =
                (0..n).into_par_iter().with_min_len(256).map(|own| self.attraction(own, &points));
            let (pushes, ()) = rayon::join(
                || repulsion.forces(&points),
                || attraction.collect_into_vec(&mut pulls),
            );
            for own in 0..n {
                for axis in 0..2 {
                    let slope = exaggeration * pulls[own][axis] - pushes[own][axis];
                    let (speed, gain) = (&mut velocity[own][axis], &mut gains[own][axis]);
                    *gain = if (slope > 0.0) == (*speed > 0.0) {
                        (*gain * 0.8).max(0.01)
                    } else {
                        *gain + 0.2
                    };
                    *speed = momentum * *speed - learning_rate * *gain * slope;
                    points[own][axis] += *speed;
                }
            }
            job.advance(1)?;
        }
        Ok(points)
    }
}
