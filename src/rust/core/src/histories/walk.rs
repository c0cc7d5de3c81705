//! Visits every history within a budget of the best, each once, and no other.
//!
//! The regret of a choice is the log probability lost by it, if all that follows is chosen best.
//! A history is the list of its choices that are not the best, in node order, and it loses the sum
//! of their regrets. So a depth-first search over such lists never enters a dead end.

use super::best::best_state;
use super::chain::Rows;
use super::min_tree::MinTree;
use super::{Chain, Difference};
use crate::model::{State, greatest};
use crate::tree::Node;
use crate::{Job, Result};

pub struct Walk<'a> {
    chain: &'a Chain<'a>,
    rows: Rows<'a>,
    best: &'a [State],
    states: Vec<State>,
    /// For each node, the least regret of another choice, given its parent's present state.
    regrets: MinTree,
    former_states: Vec<(Node, State)>,
    former_regrets: Vec<(Node, f64)>,
}

/// A history on the search's path, and how far its successors have been tried.
struct Frame {
    regret: f64,
    node: usize,
    state: usize,
    /// The lengths of the two undo lists before this history's last choice.
    marks: (usize, usize),
}

/// The best choice, and the least regret of another.
#[inline(always)]
fn best_and_regret(row: &[f64]) -> (State, f64) {
    let best = best_state(row);
    let second = greatest(&row[..best.index()]).max(greatest(&row[best.index() + 1..]));
    (best, regret_of(second, row[best.index()]))
}

#[inline(always)]
fn regret_of(weight: f64, best_weight: f64) -> f64 {
    if weight > 0.0 { (best_weight / weight).ln().max(0.0) } else { f64::INFINITY }
}

impl<'a> Walk<'a> {
    /// `maximising` weighs choices by their best continuation, and `best` follows it.
    pub fn new(maximising: &'a Chain, best: &'a [State]) -> Self {
        let (shape, mut rows) = (maximising.shape, maximising.rows());
        let least = |node| best_and_regret(rows.get(node, best[shape.parent[node]])).1;
        let regrets = MinTree::new(&shape.inner().map(least).collect::<Vec<_>>());
        let (former_states, former_regrets) = (Vec::new(), Vec::new());
        Self {
            chain: maximising,
            rows,
            best,
            states: best.to_vec(),
            regrets,
            former_states,
            former_regrets,
        }
    }

    pub fn job(&self) -> &Job {
        self.chain.job
    }

    /// `visit` gets each history's regret, and may lower the finite `budget`; a negative one ends
    /// the walk.
    pub fn run(
        &mut self,
        mut budget: f64,
        mut visit: impl FnMut(&Self, f64, &mut f64) -> Result<()>,
    ) -> Result<()> {
        visit(self, 0.0, &mut budget)?;
        let mut path = vec![Frame { regret: 0.0, node: 0, state: 0, marks: (0, 0) }];
        while let Some(frame) = path.last_mut() {
            self.chain.job.check()?;
            if let Some((node, state, regret)) = self.next_choice(frame, budget) {
                let marks = (self.former_states.len(), self.former_regrets.len());
                self.choose(node, state);
                visit(self, regret, &mut budget)?;
                path.push(Frame { regret, node: node.index() + 1, state: 0, marks });
            } else {
                self.undo(frame.marks);
                path.pop();
            }
        }
        Ok(())
    }

    /// Replaces `out` by the present history's differences from the best, in node order.
    pub fn differences(&self, out: &mut Vec<Difference>) {
        out.clear();
        out.extend(self.former_states.iter().map(|&(node, _)| (node, self.states[node])));
        out.retain(|&(node, state)| state != self.best[node]);
        out.sort_unstable();
        out.dedup();
    }

    fn next_choice(&mut self, frame: &mut Frame, budget: f64) -> Option<(Node, State, f64)> {
        let left = budget - frame.regret;
        loop {
            let node = Node::at(self.regrets.first_at_most(frame.node, left)?);
            let first = if node.index() == frame.node { frame.state } else { 0 };
            let row = self.rows.get(node, self.states[self.chain.shape.parent[node]]);
            let present = self.states[node].index();
            for state in (first..row.len()).filter(|&state| state != present) {
                let regret = regret_of(row[state], row[present]);
                if regret <= left {
                    (frame.node, frame.state) = (node.index(), state + 1);
                    return Some((node, State::at(state), frame.regret + regret));
                }
            }
            (frame.node, frame.state) = (node.index() + 1, 0);
        }
    }

    /// Sets a node, and lets its descendants choose best again.
    fn choose(&mut self, node: Node, state: State) {
        let mut next = self.former_states.len();
        self.former_states.push((node, std::mem::replace(&mut self.states[node], state)));
        while let Some(&(changed, _)) = self.former_states.get(next) {
            for child in self.chain.shape.inner_children(changed) {
                let (state, regret) = best_and_regret(self.rows.get(child, self.states[changed]));
                self.former_regrets.push((child, self.regrets.replace(child.index(), regret)));
                if state != self.states[child] {
                    self.former_states
                        .push((child, std::mem::replace(&mut self.states[child], state)));
                }
            }
            next += 1;
        }
    }

    fn undo(&mut self, (states, regrets): (usize, usize)) {
        self.former_states.drain(states..).for_each(|(node, state)| self.states[node] = state);
        for (node, regret) in self.former_regrets.drain(regrets..) {
            self.regrets.replace(node.index(), regret);
        }
    }
}
