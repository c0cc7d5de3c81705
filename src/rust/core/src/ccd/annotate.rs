//! What a sample says about each node of a given tree: support, heights and annotations.

use super::{Outline, Sample, StoredTree};
use crate::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Where a node of the target lies in one sampled tree: the slot of its taxa's last common
/// ancestor, and whether that has no other taxa.
#[derive(Clone, Copy, Default)]
pub struct Match(u32);

impl Match {
    pub fn slot(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_exact(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Finds the nodes of a target in sampled trees, in O(n log n) a tree.
pub struct Locator<'a> {
    sample: &'a Sample<'a>,
    target: &'a Outline,
    /// For each power of two and each gap, the size and place of the largest clade among that many gaps.
    largest: Vec<u64>,
    place: Vec<u32>,
    /// For each node of the target: its first and last place, and its number of taxa.
    spans: Vec<(u32, u32, u32)>,
}

impl<'a> Locator<'a> {
    pub fn new(sample: &'a Sample, target: &'a Outline) -> Self {
        let largest = vec![0; sample.n_taxa * (sample.n_taxa.ilog2() as usize + 1)];
        Self { sample, target, largest, place: vec![0; sample.n_taxa], spans: Vec::new() }
    }

    pub fn locate(&mut self, tree: &StoredTree, matches: &mut [Match]) {
        let (n, target) = (self.sample.n_taxa, self.target);
        (0..).zip(tree.order).for_each(|(at, &taxon)| self.place[taxon as usize] = at);
        for ((gap, entry), &clade) in (0..).zip(&mut self.largest).zip(tree.clade) {
            *entry = (self.sample.size[clade as usize] as u64) << 32 | gap;
        }
        for level in 1..=n.ilog2() as usize {
            let (narrow, wide) = self.largest[(level - 1) * n..].split_at_mut(n);
            let pairs = narrow.iter().zip(&narrow[1 << (level - 1)..]);
            wide.iter_mut().zip(pairs).for_each(|(wide, (a, b))| *wide = *a.max(b));
        }
        let own_span = |&taxon: &u32| {
            self.place.get(taxon as usize).map_or((u32::MAX, 0, 0), |&at| (at, at, 1))
        };
        self.spans.clear();
        self.spans.extend(target.taxon.iter().map(own_span));
        for node in (0..target.n_nodes()).rev() {
            let (first, last, size) = self.spans[node];
            matches[node] = if first == last {
                Match((tree.tip_slot(first as usize) as u32) << 1 | 1)
            } else {
                let level = (last - first).ilog2();
                let row = &self.largest[level as usize * n..];
                let top = row[first as usize].max(row[(last - (1 << level)) as usize]);
                Match((top as u32) << 1 | u32::from((top >> 32) as u32 == size))
            };
            let parent = &mut self.spans[target.parent[node] as usize];
            *parent = (parent.0.min(first), parent.1.max(last), parent.2 + size);
        }
    }
}

/// NaN throughout where there are no values.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub mean: f64,
    pub median: f64,
    /// The shortest interval that holds the given share of the values.
    pub lower: f64,
    pub upper: f64,
}

impl Spread {
    fn of(values: &mut Vec<f64>, level: f64) -> Self {
        values.retain(|value| !value.is_nan());
        let n = values.len();
        if n == 0 {
            return Self { mean: f64::NAN, median: f64::NAN, lower: f64::NAN, upper: f64::NAN };
        }
        let mean = values.iter().sum::<f64>() / n as f64;
        let n_inside = ((level * n as f64).round() as usize).clamp(1, n);
        // Only the two tails and the middle need to be in order.
        let tail = n - n_inside + 1;
        if 2 * tail + 2 < n {
            let (low, _, high) = values.select_nth_unstable_by(n / 2, f64::total_cmp);
            let (n_low, n_high) = (low.len(), high.len());
            low.select_nth_unstable_by(n_low - 1, f64::total_cmp)
                .0
                .select_nth_unstable_by(tail - 1, f64::total_cmp)
                .0
                .sort_unstable_by(f64::total_cmp);
            high.select_nth_unstable_by(n_high - tail, f64::total_cmp)
                .2
                .sort_unstable_by(f64::total_cmp);
        } else {
            values.sort_unstable_by(f64::total_cmp);
        }
        let width = |start: &usize| values[start + n_inside - 1] - values[*start];
        let start = (0..tail).min_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(0);
        Self {
            mean,
            median: 0.5 * (values[(n - 1) / 2] + values[n / 2]),
            lower: values[start],
            upper: values[start + n_inside - 1],
        }
    }
}

#[derive(Clone)]
pub enum ColumnSummary {
    Numbers(Spread),
    /// The share of each level that occurs.
    Levels(Vec<(usize, f64)>),
}

#[derive(Clone)]
pub struct NodeSummary {
    pub support: f64,
    /// Over the trees that have the clade, or if none has or `by_ancestor` is set, over all trees.
    pub height: Spread,
    pub columns: Vec<ColumnSummary>,
}

pub struct Annotated {
    /// For each node of the target, its summary and the height of its parent.
    pub nodes: Vec<(NodeSummary, Spread)>,
    pub log_clade_credibility: f64,
    pub is_resolved: bool,
}

/// The tips of `target` must be the sample's taxa. If the sample is unrooted, a node stands for the
/// split at its edge.
pub fn annotate(
    sample: &Sample,
    rooted: bool,
    target: &Outline,
    is_text: &[bool],
    by_ancestor: bool,
    level: f64,
) -> Result<Annotated> {
    let (turned, origin) = if rooted {
        (target.clone(), (0..target.n_nodes() as u32).collect())
    } else {
        target.rooted_at(0)
    };
    let summaries = summarise_nodes(sample, &turned, is_text, by_ancestor, level)?;
    let (mut place, mut n_children) = (vec![0; target.n_nodes()], vec![0; turned.n_nodes()]);
    for node in 1..turned.n_nodes() {
        n_children[turned.parent[node] as usize] += 1;
        place.get_mut(origin[node] as usize).into_iter().for_each(|place| *place = node);
    }
    let forks = summaries.iter().zip(&n_children).filter(|node| *node.1 > 1);
    Ok(Annotated {
        nodes: place
            .iter()
            .map(|&node| (summaries[node].clone(), summaries[turned.parent[node] as usize].height))
            .collect(),
        log_clade_credibility: forks.map(|node| node.0.support.ln()).sum(),
        is_resolved: n_children.iter().all(|&n| n <= 2),
    })
}

fn summarise_nodes(
    sample: &Sample,
    target: &Outline,
    is_text: &[bool],
    by_ancestor: bool,
    level: f64,
) -> Result<Vec<NodeSummary>> {
    const BLOCK: usize = 16;
    let (n_nodes, job) = (target.n_nodes(), sample.job);
    let mut matches = vec![Match::default(); n_nodes * sample.trees.len()];
    matches.par_chunks_mut(n_nodes).zip(&sample.trees).try_for_each_init(
        || Locator::new(sample, target),
        |locator, (matches, tree)| job.check().map(|()| locator.locate(tree, matches)),
    )?;
    let summarise = |found: &[(Match, f64)]| {
        let with_clade = || found.iter().zip(&sample.trees).filter(|(found, _)| found.0.is_exact());
        let n_exact = with_clade().count();
        let mut heights = found
            .iter()
            .filter(|found| by_ancestor || n_exact == 0 || found.0.is_exact())
            .map(|found| found.1)
            .collect();
        let column = |(column, &is_text): (usize, &bool)| {
            let mut values: Vec<f64> = with_clade()
                .map(|(found, tree)| tree.value(column, found.0.slot()))
                .filter(|v| !v.is_nan())
                .collect();
            if !is_text {
                return ColumnSummary::Numbers(Spread::of(&mut values, level));
            }
            let mut counts = BTreeMap::new();
            values.iter().for_each(|&value| *counts.entry(value as usize).or_insert(0.0) += 1.0);
            ColumnSummary::Levels(
                counts.into_iter().map(|(own, count)| (own, count / values.len() as f64)).collect(),
            )
        };
        let (support, height) =
            (n_exact as f64 / found.len() as f64, Spread::of(&mut heights, level));
        NodeSummary { support, height, columns: is_text.iter().enumerate().map(column).collect() }
    };
    // Neighbouring nodes lie close together in each tree, so they are gathered together.
    let block = |first: usize| {
        let mut found = vec![Vec::with_capacity(sample.trees.len()); BLOCK.min(n_nodes - first)];
        for (matches, tree) in matches.chunks_exact(n_nodes).zip(&sample.trees) {
            found
                .iter_mut()
                .zip(&matches[first..])
                .for_each(|(found, &own)| found.push((own, tree.height[own.slot()])));
        }
        job.check().map(|()| found.iter().map(|found| summarise(found)).collect::<Vec<_>>())
    };
    let blocks: Vec<_> =
        (0..n_nodes).into_par_iter().step_by(BLOCK).map(block).collect::<Result<_>>()?;
    Ok(blocks.into_iter().flatten().collect())
}
