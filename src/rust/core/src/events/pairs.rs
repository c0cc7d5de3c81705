//! Phenotype against genotype, over every pair of their histories. Only distributions are kept.

use super::overlap::{ChangeIndex, Overlap};
use super::transitions::counted_edges;
use super::{Tracer, View};
use crate::Result;
use crate::histories::HistorySet;
use crate::random::Seed;
use crate::tree::{Node, Tree};
use hashbrown::HashMap;
use rand::RngExt;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// The edges on which one history gains and loses a trait, in node order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Changes {
    pub gains: Vec<Node>,
    pub losses: Vec<Node>,
}

impl Changes {
    pub fn of(tree: &Tree, states: &[u16]) -> Self {
        let mut changes = Self::default();
        for (node, _, to) in counted_edges(tree, states).filter(|edge| edge.1 != edge.2) {
            if to == View::PRESENT { changes.gains.push(node) } else { changes.losses.push(node) }
        }
        changes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairKind {
    /// Counts gains with gains, losses with losses, and one with the other; then the first as a
    /// share of the genotype's gains, and of the phenotype's.
    Synchronous,
    /// Counts the genotype's gains and losses on edges that carry the phenotype at both ends; then
    /// the share of connected stretches of such edges that hold a gain, and that hold either.
    Downstream,
}

/// The weight of each (genotype, axis, statistic, numerator, denominator). A count is over one.
pub type PairTally = BTreeMap<[u32; 5], f64>;

/// Weights by a small count.
#[derive(Clone, Default)]
struct Histogram(Vec<f64>);

impl Histogram {
    #[inline(always)]
    fn add(&mut self, count: usize, weight: f64) {
        if count >= self.0.len() {
            self.0.resize(count + 1, 0.0);
        }
        self.0[count] += weight;
    }

    fn entries(&self) -> impl Iterator<Item = (u32, f64)> {
        (0..).zip(self.0.iter().copied()).filter(|entry| entry.1 > 0.0)
    }
}

/// What one phenotype history adds to the tally, before its own weight.
fn compare_all(
    kind: PairKind,
    overlap: &Overlap,
    genotypes: &[Vec<(Changes, f64)>],
) -> Vec<([u32; 4], f64)> {
    let (mut entries, mut shared) = (Vec::new(), overlap.counts.iter());
    let (mut counts, mut by_gains) = (vec![Histogram::default(); 4], Histogram::default());
    for (genotype, histories) in (0..).zip(genotypes) {
        let mut emit = |statistic, histogram: &Histogram, over| {
            entries.extend(
                histogram
                    .entries()
                    .map(|(count, weight)| ([genotype, statistic, count, over], weight)),
            );
        };
        counts.iter_mut().for_each(|histogram| histogram.0.clear());
        for alike in histories.chunk_by(|a, b| a.0.gains.len() == b.0.gains.len()) {
            by_gains.0.clear();
            for ((_, weight), own) in alike.iter().zip(&mut shared) {
                let [first, second, third, fourth] = own.map(|count| count as usize);
                by_gains.add(first, *weight);
                counts[1].add(second, *weight);
                counts[2].add(third, *weight);
                if kind == PairKind::Downstream {
                    counts[3].add(fourth, *weight);
                }
            }
            by_gains.entries().for_each(|(count, weight)| counts[0].add(count as usize, weight));
            if kind == PairKind::Synchronous {
                emit(3, &by_gains, alike[0].0.gains.len() as u32);
            }
        }
        let statistics: &[(u32, usize, u32)] = match kind {
            PairKind::Synchronous => &[(0, 0, 1), (1, 1, 1), (2, 2, 1), (4, 0, overlap.total)],
            PairKind::Downstream => {
                &[(0, 0, 1), (1, 1, 1), (2, 2, overlap.total), (3, 3, overlap.total)]
            }
        };
        statistics
            .iter()
            .for_each(|&(statistic, count, over)| emit(statistic, &counts[count], over));
    }
    entries
}

/// The phenotype's histories each have an axis and a weight, and the genotypes' a weight.
pub fn tally_pairs(
    kind: PairKind,
    (phenotype, set): (&Tracer, &HistorySet),
    axes_and_weights: &[(u32, f64)],
    mut genotypes: Vec<Vec<(Changes, f64)>>,
) -> Result<PairTally> {
    let chunk = set.len().div_ceil(8).clamp(1, 256);
    genotypes
        .iter_mut()
        .for_each(|histories| histories.sort_by_key(|history| history.0.gains.len()));
    let tree = phenotype.tree();
    let index = ChangeIndex::new(tree.n_nodes(), genotypes.iter().flatten().map(|own| &own.0));
    let mut tally = PairTally::new();
    phenotype.job().begin(set.len());
    for start in (0..set.len()).step_by(64 * chunk) {
        let chunks = (start..set.len().min(start + 64 * chunk)).into_par_iter().step_by(chunk).map(
            |first| {
                let (mut overlap, mut sums) = (Overlap::new(&index), HashMap::new());
                phenotype.each(set, first..set.len().min(first + chunk), |history, states| {
                    overlap.count(kind, tree, states);
                    let (axis, own) = axes_and_weights[history];
                    for ([genotype, statistic, count, over], weight) in
                        compare_all(kind, &overlap, &genotypes)
                    {
                        *sums.entry([genotype, axis, statistic, count, over]).or_insert(0.0) +=
                            own * weight;
                    }
                })?;
                Ok(sums)
            },
        );
        for (key, weight) in chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            *tally.entry(key).or_insert(0.0) += weight;
        }
    }
    Ok(tally)
}

/// `n` draws of the edges on which any genotype is gained, each genotype's history drawn by weight.
pub fn any_gains(genotypes: &[Vec<(Changes, f64)>], n: usize, seed: Seed) -> Vec<(Changes, f64)> {
    let running = |histories: &Vec<(Changes, f64)>| -> Vec<f64> {
        let add = |total: &mut f64, history: &(Changes, f64)| {
            *total += history.1;
            Some(*total)
        };
        histories.iter().scan(0.0, add).collect()
    };
    let running: Vec<_> = genotypes.iter().map(running).collect();
    let draw = |index| {
        let (mut rng, mut gains) = (seed.stream(index), Vec::new());
        for (histories, running) in genotypes.iter().zip(&running) {
            let target = rng.random::<f64>() * running[running.len() - 1];
            gains.extend_from_slice(
                &histories[running.partition_point(|&total| total < target)].0.gains,
            );
        }
        gains.sort_unstable();
        gains.dedup();
        (Changes { gains, losses: Vec::new() }, 1.0 / n as f64)
    };
    (0..n).into_par_iter().map(draw).collect()
}
