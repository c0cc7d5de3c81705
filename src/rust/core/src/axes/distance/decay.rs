//! Distances at a cost that is linear in the differences: the way where they are thousands.
//!
//! exp(1 / h) = 1 + ∫ exp(−hs) ρ(s) ds, with ρ(s) = Σ sᵐ / (m! (m + 1)!). The trapezoid rule makes
//! that a sum of a few dozen decays λʰ, right to 1e-11. A decay factors along a path, so one pass
//! sums it over all pairs, each at its last common ancestor. Vector lanes run across the decays.

use super::varying::{Members, Varying};
use crate::{Job, Result};
use multiversion::multiversion;
use std::cmp::Ordering;

const LANES: usize = 8;
type Lane = [f64; LANES];

/// Powers are tabulated for each number of hops under this, and for its multiples.
const RADIX: usize = 256;
/// Keeps products clear of the subnormal numbers, on which processors are slow.
const FLOOR: f64 = 1e-100;

pub struct Decays {
    varying: Varying,
    weights: Vec<Lane>,
    near: Vec<Lane>,
    far: Vec<Lane>,
}

/// The rate s and the weight of each decay, in whole lanes, for paths of up to `longest` hops.
fn quadrature(longest: u32) -> Vec<(f64, f64)> {
    // With s = exp(t − exp(−t)) / longest, the integrand vanishes quickly at both ends.
    let longest = f64::from(longest.max(16));
    let (first, last) = (-3.3, (45.0 * longest).ln());
    let n = (((last - first) / 0.31) as usize).next_multiple_of(LANES);
    let step = (last - first) / (n - 1) as f64;
    let point = |i: usize| {
        let t = first + i as f64 * step;
        let s = (t - (-t).exp()).exp() / longest;
        let density = (1..40).rev().fold(1.0, |sum, m| 1.0 + sum * s / f64::from(m * (m + 1)));
        (s, step * s * (1.0 + (-t).exp()) * density)
    };
    (0..n).map(point).collect()
}

impl Decays {
    /// The operations for all distances among histories with these numbers of differences, when
    /// `width` nodes vary.
    pub fn cost(sizes: &[f64], width: f64) -> f64 {
        sizes.len() as f64 * sizes.iter().map(|size| 1000.0 * size + width / 2.0).sum::<f64>()
    }

    pub fn new(varying: Varying) -> Self {
        let deepest = varying.deepest_level();
        let points = quadrature(2 * deepest);
        let lanes = |values: Vec<f64>| values.as_chunks().0.to_vec();
        let powers = |hops: usize| points.iter().map(move |p| (-p.0 * hops as f64).exp() + FLOOR);
        Self {
            weights: lanes(points.iter().map(|point| point.1).collect()),
            near: lanes((0..RADIX).flat_map(powers).collect()),
            far: lanes((0..=deepest as usize).step_by(RADIX).flat_map(powers).collect()),
            varying,
        }
    }

    /// The distances from one history to each of `others`.
    pub fn row(&self, own: &Members, others: &[Members], out: &mut [f64], job: &Job) -> Result<()> {
        let (mut places, mut path) = (Vec::new(), Path::default());
        for (other, out) in others.iter().zip(out) {
            job.check()?;
            differing(own, other, &mut places);
            *out = sum_over_pairs(self, &places, &mut path);
        }
        Ok(())
    }
}

fn differing(a: &Members, b: &Members, places: &mut Vec<usize>) {
    places.clear();
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        let order = a[i].0.cmp(&b[j].0);
        if a[i] != b[j] {
            places.push(a[i].0.min(b[j].0));
        }
        i += usize::from(order != Ordering::Greater);
        j += usize::from(order != Ordering::Less);
    }
    places.extend(a[i..].iter().chain(&b[j..]).map(|member| member.0));
}

/// Ancestors of the last node met, from the root down. Each has its level, and for each decay the
/// sum over the nodes that have joined it so far.
#[derive(Default)]
struct Path {
    levels: Vec<u32>,
    sums: Vec<Lane>,
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn sum_over_pairs(decays: &Decays, places: &[usize], path: &mut Path) -> f64 {
    let (width, varying) = (decays.weights.len(), &decays.varying);
    let Path { levels, sums } = path;
    levels.clear();
    levels.push(0);
    sums.resize(sums.len().max(width), [0.0; LANES]);
    sums[..width].fill([0.0; LANES]);
    let mut total = [0.0; LANES];
    for (at, &place) in places.iter().enumerate() {
        levels.push(varying.level[place]);
        sums.resize(sums.len().max(levels.len() * width), [0.0; LANES]);
        sums[(levels.len() - 1) * width..][..width].fill([1.0; LANES]);
        // Climb to the ancestor that the next node hangs from.
        let join = places.get(at + 1).map_or(0, |&next| varying.join_between(place, next));
        while let [.., above, own] = levels[..]
            && own > join
        {
            let (upper, lower) = sums.split_at_mut((levels.len() - 1) * width);
            let (hops, lower) = ((own - above.max(join)) as usize, &mut lower[..width]);
            let near = &decays.near[hops % RADIX * width..][..width];
            let far = &decays.far[hops / RADIX * width..][..width];
            for ((sum, near), far) in lower.iter_mut().zip(near).zip(far) {
                *sum = std::array::from_fn(|lane| sum[lane] * near[lane] * far[lane] + FLOOR);
            }
            levels.pop();
            if above < join {
                levels.push(join);
                break;
            }
            let upper = &mut upper[(levels.len() - 1) * width..];
            for ((sum, joining), weight) in upper.iter_mut().zip(&*lower).zip(&decays.weights) {
                for lane in 0..LANES {
                    total[lane] += weight[lane] * sum[lane] * joining[lane];
                    sum[lane] += joining[lane];
                }
            }
        }
    }
    let n = places.len() as f64;
    if n < 2.0 { 0.0 } else { n * (n - 1.0) / 2.0 + total.iter().sum::<f64>() }
}

#[cfg(test)]
mod tests {
    use super::quadrature;

    #[test]
    fn the_decays_sum_to_the_weight_of_a_pair() {
        for longest in (0..200).chain((8..23).map(|bits| 1 << bits)) {
            let points = quadrature(longest);
            for hops in (1..=longest).filter(|hops| *hops < 100 || hops % (longest / 50) == 0) {
                let hops = f64::from(hops);
                let sum: f64 = points.iter().map(|(s, weight)| weight * (-s * hops).exp()).sum();
                let error = (1.0 + sum) / hops.recip().exp() - 1.0;
                assert!(error.abs() < 1e-11, "{hops} of {longest}: {error}");
            }
        }
    }
}
