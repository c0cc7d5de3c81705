//! The exact probability of any history, at a cost that follows its differences from the best.

use super::chain::Rows;
use super::{Best, Chain, HistorySet, Unpacker};
use crate::Result;
use crate::tree::Node;

/// Distinct histories, unless a caller supplied them.
pub struct Scored {
    pub set: HistorySet<'static>,
    pub log_probability: Vec<f64>,
    /// How often each was drawn; empty if they were not drawn.
    pub count: Vec<u32>,
}

pub struct Scorer<'a> {
    pub chain: &'a Chain<'a>,
    best: &'a Best,
    /// One over the probability of each node's best state, given its parent's.
    inverse_usual: Vec<f64>,
    /// No history is more probable, whatever rounding says.
    ceiling: f64,
}

impl<'a> Scorer<'a> {
    pub fn new(chain: &'a Chain, best: &'a Best) -> Self {
        let mut rows = chain.rows();
        let usual = |node: Node| {
            rows.get(node, best.states[chain.shape.parent[node]])[best.states[node].index()].recip()
        };
        let ceiling = if best.n_tied > 0.0 { best.log_probability } else { 0.0 };
        Self { chain, best, inverse_usual: chain.shape.inner().map(usual).collect(), ceiling }
    }

    /// The reference of the history's set must be the best history.
    pub fn log_probability(&self, rows: &mut Rows, history: &Unpacker) -> f64 {
        let (shape, states) = (self.chain.shape, &history.states);
        let (mut log_ratio, mut ratio) = (0.0, 1.0f64);
        let mut rescore = |node: Node, from| {
            let factor = rows.get(node, from)[states[node].index()] * self.inverse_usual[node];
            if (1e-200..1e200).contains(&(ratio * factor)) {
                ratio *= factor;
            } else {
                log_ratio += ratio.ln() + factor.ln();
                ratio = 1.0;
            }
        };
        for &(node, state) in &history.differences {
            let parent = shape.parent[node];
            if node == Node::ROOT || states[parent] == self.best.states[parent] {
                rescore(node, states[parent]);
            }
            shape.inner_children(node).for_each(|child| rescore(child, state));
        }
        (self.best.log_probability + log_ratio + ratio.ln()).min(self.ceiling)
    }
}

/// Log probabilities of a set whose reference is the best history; minus infinity if impossible.
pub fn score(chain: &Chain, best: &Best, set: &HistorySet) -> Result<Vec<f64>> {
    let scorer = Scorer::new(chain, best);
    set.map(chain.job, || chain.rows(), |rows, _, history| scorer.log_probability(rows, history))
}
