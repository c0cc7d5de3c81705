//! The states of tips that go with a history.

use super::best::best_state;
use crate::model::{Evidence, Process, Reader, State};
use crate::tree::Node;

pub struct TipStates<'a> {
    process: &'a Process<'a>,
    evidence: &'a Evidence<'a>,
    reader: Reader<'a>,
    /// For each pattern, its state if it allows only one.
    only: Vec<Option<State>>,
    row: Vec<f64>,
}

impl<'a> TipStates<'a> {
    pub fn new(process: &'a Process, evidence: &'a Evidence) -> Self {
        let only_state = |row: &[f64]| {
            let mut allowed = row.iter().enumerate().filter(|&(_, &value)| value > 0.0);
            allowed.next().filter(|_| allowed.next().is_none()).map(|(state, _)| State::at(state))
        };
        let only = evidence.patterns.chunks_exact(evidence.n_states).map(only_state).collect();
        Self {
            process,
            evidence,
            reader: Reader::new(process),
            only,
            row: vec![0.0; evidence.n_states],
        }
    }

    /// The distribution of a tip's state, given the states of the internal nodes.
    pub fn distribution(&mut self, tip: Node, history: &[State]) -> &[f64] {
        let from = history[self.process.layout.tree.parent[tip]].index();
        self.reader.conditional(tip, from, self.evidence.tip(tip), &mut self.row);
        &self.row
    }

    #[inline]
    pub fn most_probable(&mut self, tip: Node, history: &[State]) -> State {
        match self.only[self.evidence.pattern_of(tip) as usize] {
            Some(state) => state,
            None => best_state(self.distribution(tip, history)),
        }
    }
}
