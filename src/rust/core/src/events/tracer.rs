//! A history as a group for every node, tips included.

use super::View;
use crate::histories::{HistorySet, TipStates};
use crate::model::{Evidence, Process, State};
use crate::random::{Seed, draw_index};
use crate::tree::{Node, Tree};
use crate::{Job, Result};
use rayon::prelude::*;
use std::ops::Range;

/// The group of a tip whose edge does not count.
pub const NO_STATE: u16 = u16::MAX;

pub struct Tracer<'a> {
    process: &'a Process<'a>,
    evidence: &'a Evidence<'a>,
    view: &'a View,
    /// Groups of the tips, where the data settle them.
    tips: Vec<u16>,
    /// Tips that may have been misreported. Their true states are drawn for each history.
    drawn: Vec<Node>,
    seed: Seed,
}

impl<'a> Tracer<'a> {
    pub fn new(
        process: &'a Process,
        evidence: &'a Evidence,
        view: &'a View,
        seed: Seed,
    ) -> Result<Self> {
        view.check(evidence)?;
        let tree = process.layout.tree;
        let only: Vec<_> = evidence
            .patterns
            .chunks_exact(evidence.n_states)
            .map(|row| view.only_group(row))
            .collect();
        let mut drawn = Vec::new();
        let group = |tip: Node| match only[evidence.pattern_of(tip) as usize] {
            _ if !view.counts(tree, evidence, tip) => NO_STATE,
            Some(group) => group,
            None => {
                drawn.push(tip);
                NO_STATE
            }
        };
        Ok(Self { process, evidence, view, tips: tree.tips().map(group).collect(), drawn, seed })
    }

    pub fn tree(&self) -> &'a Tree {
        self.process.layout.tree
    }

    pub fn job(&self) -> &'a Job {
        self.process.job
    }

    /// Calls `visit` with the number and the groups of some histories in turn. O(nodes) in all,
    /// and then the differences of each.
    pub fn each(
        &self,
        set: &HistorySet,
        histories: Range<usize>,
        mut visit: impl FnMut(usize, &[u16]),
    ) -> Result<()> {
        let group = |state: &State| self.view.of_state[state.index()];
        let mut groups: Vec<u16> =
            set.reference.iter().map(group).chain(self.tips.iter().copied()).collect();
        let (mut history, mut tips) = (set.unpacker(), TipStates::new(self.process, self.evidence));
        for index in histories {
            history
                .differences
                .iter()
                .for_each(|&(node, _)| groups[node] = group(&set.reference[node.index()]));
            history.load(index)?;
            history.differences.iter().for_each(|(node, state)| groups[*node] = group(state));
            let mut rng = self.seed.stream(index);
            for &tip in &self.drawn {
                let weights = tips.distribution(tip, &history.states).iter().copied();
                groups[tip] = self.view.of_state[draw_index(weights, &mut rng)];
            }
            visit(index, &groups);
            self.job().advance(1)?;
        }
        Ok(())
    }

    /// Folds the histories in a fixed number of parallel stretches, and returns each one's result.
    pub fn fold<S: Send>(
        &self,
        set: &HistorySet,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, usize, &[u16]) + Sync,
    ) -> Result<Vec<S>> {
        self.job().begin(set.len());
        let stretch = set.len().div_ceil(16).max(1);
        let fold = |first: usize| {
            let mut state = init();
            self.each(set, first..set.len().min(first + stretch), |index, groups| {
                visit(&mut state, index, groups)
            })?;
            Ok(state)
        };
        (0..set.len()).into_par_iter().step_by(stretch).map(fold).collect()
    }

    /// One result for each history, with scratch space made by `init`.
    pub fn map<S: Send, T: Send>(
        &self,
        set: &HistorySet,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &[u16]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let stretches = self.fold(
            set,
            || (init(), Vec::new()),
            |(scratch, out), _, groups| out.push(visit(scratch, groups)),
        )?;
        Ok(stretches.into_iter().flat_map(|stretch| stretch.1).collect())
    }
}
