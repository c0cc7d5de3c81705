//! Axes as rules on a few nodes: a decision tree over the posterior, grown greedily.

use super::moments::{Split, best_split};
use crate::histories::{Best, HistorySet, best_history};
use crate::model::{Posterior, State, dot};
use crate::tree::Node;
use crate::{Error, Job, Result};
use rayon::prelude::*;
use std::ops::Range;

/// That a node is, or is not, in a state.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub node: Node,
    pub state: State,
    pub holds: bool,
}

pub struct Axis {
    pub rule: Vec<Condition>,
    pub probability: f64,
    /// Given the rule, by internal node and then state.
    pub marginals: Vec<f64>,
    /// The best history that follows the rule, with its probability given the rule.
    pub best: Best,
    /// The expected Hamming distance between two histories that follow the rule.
    variation: f64,
    split: Option<Split>,
}

#[derive(Clone, Copy)]
pub struct Stopping {
    pub most_axes: usize,
    /// A split must explain more than this share of all variation.
    pub least_share: f64,
}

pub struct ExactAxes {
    /// The most probable first.
    pub axes: Vec<Axis>,
    /// The expected Hamming distance between two histories, and the part of it that lies within
    /// axes.
    pub variation: f64,
    pub within: f64,
}

impl Condition {
    pub fn allows(&self, state: State) -> bool {
        (state == self.state) == self.holds
    }
}

fn describe(
    posterior: &Posterior,
    rule: Vec<Condition>,
    clade: &Range<usize>,
    may_split: bool,
) -> Result<Axis> {
    let given = posterior.given(|evidence| {
        rule.iter().for_each(|c| evidence.restrict(c.node, |state| c.allows(State::at(state))));
    })?;
    let given = given.ok_or_else(|| Error::damaged("rule of an axis"))?;
    let (marginals, k) = (given.marginals()?, given.n_states());
    let rows = marginals[clade.start * k..clade.end * k].chunks_exact(k);
    let axis = Axis {
        probability: (given.log_total - posterior.log_total).exp(),
        variation: rows.map(|row| (1.0 - dot(row, row)).max(0.0)).sum(),
        split: if may_split { best_split(&given, &marginals, clade)? } else { None },
        best: best_history(&given)?,
        marginals,
        rule,
    };
    posterior.job().advance(1)?;
    Ok(axis)
}

/// Only the internal nodes in `clade` count, and only they are split on. O(nodes) for each axis.
pub fn exact_axes(
    posterior: &Posterior,
    clade: Range<usize>,
    stopping: Stopping,
) -> Result<ExactAxes> {
    let cells = (posterior.shape().n_inner() * posterior.n_states()) as f64;
    posterior
        .job()
        .reserve(24.0 * cells * stopping.most_axes as f64, "The marginals of all axes")?;
    let mut axes = vec![describe(posterior, Vec::new(), &clade, stopping.most_axes > 1)?];
    let variation = axes[0].variation;
    while axes.len() < stopping.most_axes {
        let gain = |axis: &Axis| axis.split.map_or(0.0, |split| split.gain * axis.probability);
        let chosen =
            (0..axes.len()).max_by(|&a, &b| gain(&axes[a]).total_cmp(&gain(&axes[b]))).unwrap_or(0);
        let worthwhile = gain(&axes[chosen]) > stopping.least_share * variation + 1e-12;
        let Some(Split { node, state, .. }) = axes[chosen].split.filter(|_| worthwhile) else {
            break;
        };
        let rule = axes.swap_remove(chosen).rule;
        let may_split = axes.len() + 2 < stopping.most_axes;
        let half = |holds| {
            let rule = [&rule[..], &[Condition { node, state, holds }]].concat();
            describe(posterior, rule, &clade, may_split)
        };
        axes.extend([true, false].into_par_iter().map(half).collect::<Result<Vec<_>>>()?);
    }
    axes.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let within = axes.iter().map(|axis| axis.probability * axis.variation).sum();
    Ok(ExactAxes { axes, variation, within })
}

/// The axis whose rule each history follows. Only an impossible history can follow none.
pub fn assign(axes: &[Axis], set: &HistorySet, job: &Job) -> Result<Vec<Option<usize>>> {
    let follows =
        |axis: &Axis, states: &[State]| axis.rule.iter().all(|c| c.allows(states[c.node]));
    set.map(
        job,
        || (),
        |(), _, history| axes.iter().position(|axis| follows(axis, &history.states)),
    )
}
