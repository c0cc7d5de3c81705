//! The most probable history (Pupko et al. 2000), and how many tie with it.

use super::Chain;
use crate::Result;
use crate::model::{Posterior, State, greatest};
use crate::tree::Node;
use hashbrown::HashMap;

/// Choices at one node tie if their ratio is above this.
const TIED_RATIO: f64 = 1.0 - 1e-11;

#[derive(Clone, Debug)]
pub struct Best {
    /// For each internal node, in traversal order.
    pub states: Vec<State>,
    pub log_probability: f64,
    /// The number of histories that are as probable, itself included. Zero for a stand-in.
    pub n_tied: f64,
}

/// The states that tie for the greatest weight, in order.
#[inline(always)]
pub fn best_states(weights: &[f64]) -> impl Iterator<Item = State> {
    let floor = greatest(weights) * TIED_RATIO;
    weights
        .iter()
        .enumerate()
        .filter(move |&(_, &weight)| weight >= floor)
        .map(|(s, _)| State::at(s))
}

/// Ties go to the first state.
#[inline(always)]
pub fn best_state(weights: &[f64]) -> State {
    best_states(weights).next().unwrap_or_default()
}

pub fn best_history(posterior: &Posterior) -> Result<Best> {
    let maximising = posterior.maximising()?;
    Best::follow(&Chain::live(&maximising), maximising.log_total - posterior.log_total)
}

/// For searches: `work` gets the chain that weighs choices by their best continuation, and its best
/// history.
pub fn with_maximising<T>(
    posterior: &Posterior,
    work: impl FnOnce(&Chain, Best) -> Result<T>,
) -> Result<T> {
    let maximising = posterior.maximising()?;
    let chain = Chain::cached(&maximising)?;
    work(&chain, Best::follow(&chain, maximising.log_total - posterior.log_total)?)
}

impl Best {
    /// Any possible history, in the place of the best: draws and scores stay exact.
    pub fn stand_in(chain: &Chain, states: &[State]) -> Self {
        let mut rows = chain.rows();
        let log = |node: Node| {
            rows.get(node, states[chain.shape.parent[node]])[states[node].index()].ln()
        };
        Self {
            states: states.to_vec(),
            log_probability: chain.shape.inner().map(log).sum(),
            n_tied: 0.0,
        }
    }

    /// Takes the best choice at each node of a chain that weighs choices by their best
    /// continuation.
    pub fn follow(maximising: &Chain, log_probability: f64) -> Result<Self> {
        let (shape, mut rows) = (maximising.shape, maximising.rows());
        let mut states = vec![State(0); shape.n_inner()];
        let mut tied = false;
        for node in shape.inner() {
            maximising.job.check()?;
            let mut choices = best_states(rows.get(node, states[shape.parent[node]]));
            states[node] = choices.next().unwrap_or_default();
            tied |= choices.next().is_some();
        }
        let n_tied = if tied { count_ties(maximising, &states)? } else { 1.0 };
        Ok(Self { states, log_probability: log_probability.min(0.0), n_tied })
    }
}

/// Counts the ways to make a best choice at every node, visiting only states that some best history
/// has.
fn count_ties(chain: &Chain, first: &[State]) -> Result<f64> {
    let (shape, mut rows) = (chain.shape, chain.rows());
    // The number of best ways to go on below a node: for its state in `first`, and for the others.
    let mut ways = vec![1.0; first.len()];
    let mut other_ways: HashMap<Node, Vec<(State, f64)>> = HashMap::new();
    let states_of =
        |others: &HashMap<Node, Vec<(State, f64)>>, node: Node, out: &mut Vec<State>| {
            out.clear();
            out.push(first[node]);
            out.extend(others.get(&node).into_iter().flatten().map(|other| other.0));
        };
    let mut above = Vec::new();
    for node in shape.inner() {
        chain.job.check()?;
        states_of(&other_ways, shape.parent[node], &mut above);
        for &from in &above {
            for state in best_states(rows.get(node, from)).filter(|&state| state != first[node]) {
                let others = other_ways.entry(node).or_default();
                if others.iter().all(|other| other.0 != state) {
                    others.push((state, 1.0));
                }
            }
        }
    }
    for node in shape.inner().rev() {
        let parent = shape.parent[node];
        states_of(&other_ways, parent, &mut above);
        for (place, &from) in above.iter().enumerate() {
            let below = |state: State| match state == first[node] {
                true => ways[node],
                false => {
                    other_ways[&node].iter().find(|other| other.0 == state).map_or(0.0, |o| o.1)
                }
            };
            let total: f64 = best_states(rows.get(node, from)).map(below).sum();
            match (node, place) {
                (Node::ROOT, _) => return Ok(total),
                (_, 0) => ways[parent] *= total,
                _ => other_ways.entry(parent).or_default()[place - 1].1 *= total,
            }
        }
    }
    unreachable!("the root returns")
}
