//! Distances at the cost of the square of a history's differences: the fastest way where they are
//! few.
//!
//! Let b mark where history B differs from the reference, and b + δ where it differs from history
//! A. Then δ is zero wherever A follows the reference, and with W the weights of pairs,
//! d = ½ bᵀWb + δᵀWb + ½ δᵀWδ. That runs in vector lanes across the Bs.

use super::varying::{Members, Varying};
use crate::model::State;
use crate::{Job, Result};
use multiversion::multiversion;
use rayon::prelude::*;

const LANES: usize = 32;

struct Weights {
    varying: Varying,
    by_hops: Vec<f64>,
}

impl Weights {
    #[inline(always)]
    fn weight(&self, a: usize, b: usize, join: u32) -> f64 {
        self.by_hops[(self.varying.level[a] + self.varying.level[b] - 2 * join) as usize]
    }

    /// Adds the weight between `from` and each other node.
    fn add_weights(&self, from: usize, totals: &mut [f64]) {
        let mut join = u32::MAX;
        for (to, total) in totals.iter_mut().enumerate().skip(from + 1) {
            join = join.min(self.varying.join[to]);
            *total += self.weight(from, to, join);
        }
        join = u32::MAX;
        for (to, total) in totals[..from].iter_mut().enumerate().rev() {
            join = join.min(self.varying.join[to + 1]);
            *total += self.weight(from, to, join);
        }
    }

    /// For each member in turn, its weights with the earlier ones, nearest first.
    fn pair_weights(&self, members: &[(usize, State)]) -> Vec<f64> {
        let between = |pair: &[(usize, State)]| self.varying.join_between(pair[0].0, pair[1].0);
        let joins: Vec<u32> = members.windows(2).map(between).collect();
        let mut weights = Vec::with_capacity(members.len() * members.len() / 2);
        for (later, &(to, _)) in members.iter().enumerate() {
            let mut join = u32::MAX;
            for earlier in (0..later).rev() {
                join = join.min(joins[earlier]);
                weights.push(self.weight(members[earlier].0, to, join));
            }
        }
        weights
    }
}

/// The same quantities for `LANES` histories, by varying node.
struct Block {
    own: [f64; LANES],
    field: Vec<[f64; LANES]>,
    state: Vec<[u16; LANES]>,
}

pub struct Expansion {
    weights: Weights,
    blocks: Vec<Block>,
}

impl Expansion {
    /// The operations for all distances among histories with these numbers of differences, when
    /// `width` nodes vary.
    pub fn cost(sizes: &[f64], width: f64) -> f64 {
        let n = sizes.len().next_multiple_of(LANES) as f64;
        sizes.iter().map(|size| n * (size + 8.0).powi(2) / 2.0 + 16.0 * width * size).sum()
    }

    pub fn new(varying: Varying, histories: &[Members], job: &Job) -> Result<Self> {
        let largest = histories.iter().map(Vec::len).max().unwrap_or(0) as f64;
        let cells = (varying.usual.len() * (histories.len() + LANES)) as f64;
        job.reserve(10.0 * cells + 8.0 * largest * largest, "The tables for distances")?;
        let hops = 0..=2 * varying.deepest_level();
        let by_hops = hops.map(|hops| f64::from(hops).recip().exp()).collect();
        let weights = Weights { varying, by_hops };
        let blocks = histories.par_chunks(LANES).map(|lists| Block::new(&weights, lists, job));
        Ok(Self { blocks: blocks.collect::<Result<_>>()?, weights })
    }

    /// The distances from one history to those from `first` on.
    pub fn row(&self, own: &Members, first: usize, out: &mut [f64], job: &Job) -> Result<()> {
        scan(self, own, &self.weights.pair_weights(own), first, out, job)
    }
}

impl Block {
    fn new(weights: &Weights, histories: &[Members], job: &Job) -> Result<Self> {
        let varying = &weights.varying;
        let state = varying.usual.iter().map(|state| [state.0; LANES]).collect();
        let mut block =
            Self { own: [0.0; LANES], field: vec![[0.0; LANES]; varying.usual.len()], state };
        for (lane, members) in histories.iter().enumerate() {
            let mut field = vec![0.0; varying.usual.len()];
            for &(place, state) in members {
                job.check()?;
                weights.add_weights(place, &mut field);
                block.state[place][lane] = state.0;
            }
            block.own[lane] = 0.5 * members.iter().map(|member| field[member.0]).sum::<f64>();
            block.field.iter_mut().zip(field).for_each(|(lanes, value)| lanes[lane] = value);
        }
        Ok(block)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
fn scan(
    expansion: &Expansion,
    members: &[(usize, State)],
    weights: &[f64],
    first: usize,
    mut out: &mut [f64],
    job: &Job,
) -> Result<()> {
    let mut shifts = vec![[0.0; LANES]; members.len()];
    let mut skipped = first % LANES;
    for block in &expansion.blocks[first / LANES..] {
        job.check()?;
        let (mut total, mut weights) = (block.own, weights);
        for (later, &(place, state)) in members.iter().enumerate() {
            let (usual, theirs) = (expansion.weights.varying.usual[place].0, &block.state[place]);
            let mut pull = block.field[place];
            for (weight, shift) in weights.iter().zip(shifts[..later].iter().rev()) {
                for lane in 0..LANES {
                    pull[lane] += weight * shift[lane];
                }
            }
            weights = &weights[later..];
            let shift = &mut shifts[later];
            for lane in 0..LANES {
                shift[lane] = f64::from(
                    i32::from(theirs[lane] == usual) - i32::from(theirs[lane] == state.0),
                );
                total[lane] += shift[lane] * pull[lane];
            }
        }
        let (written, rest) = out.split_at_mut((LANES - skipped).min(out.len()));
        // Every pair weighs over one, so anything less is rounding where there is no pair.
        written
            .iter_mut()
            .zip(&total[skipped..])
            .for_each(|(out, &d)| *out = if d < 0.5 { 0.0 } else { d });
        (out, skipped) = (rest, 0);
    }
    Ok(())
}
