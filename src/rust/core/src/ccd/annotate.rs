//! What a sample says about each node of a given tree: support, heights and annotations.

use super::{Locator, Match, Spread};
use super::{Outline, Sample};
use crate::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;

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
