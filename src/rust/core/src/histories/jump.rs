//! Exact draws from a chain, at a cost that follows the departures from the best history.
//!
//! While its parent has its best state, a node leaves its own with a fixed probability. Those
//! hazards are summed along the preorder, and one exponential draw jumps to the next departure.
//! The children of a node that departs are drawn directly.

use super::chain::Rows;
use super::{Chain, Difference};
use crate::model::State;
use crate::random::{Rng, draw_index};
use crate::tree::Node;
use rand::RngExt;
use rand_distr::Exp1;

pub struct Jumps<'a> {
    pub chain: &'a Chain<'a>,
    best: &'a [State],
    /// The hazard of all nodes before each, and of all.
    hazard: Vec<f64>,
    /// For equal steps of hazard, the node at which each step begins.
    guide: Vec<Node>,
    steps_per_hazard: f64,
}

#[inline(always)]
fn except(row: &[f64], state: State) -> impl Iterator<Item = f64> + Clone {
    row.iter().enumerate().map(move |(s, &p)| if s == state.index() { 0.0 } else { p })
}

impl<'a> Jumps<'a> {
    pub fn new(chain: &'a Chain, best: &'a [State]) -> Self {
        let (mut rows, mut total) = (chain.rows(), 0.0);
        let mut hazard = vec![0.0];
        hazard.extend(chain.shape.inner().map(|node| {
            let row = rows.get(node, best[chain.shape.parent[node]]);
            let odds = except(row, best[node]).sum::<f64>() / row[best[node].index()];
            total += odds.ln_1p().min(50.0);
            total
        }));
        let steps_per_hazard = best.len() as f64 / total.max(1e-100);
        let mut guide = Vec::with_capacity(best.len() + 1);
        for node in chain.shape.inner() {
            guide.resize((hazard[node.index() + 1] * steps_per_hazard) as usize + 1, node);
        }
        Self { chain, best, hazard, guide, steps_per_hazard }
    }

    /// The first node from `start` on that would depart if its parent had its best state.
    #[inline(always)]
    fn next_departure(&self, start: usize, rng: &mut Rng) -> Option<Node> {
        let target = self.hazard[start] + rng.sample::<f64, _>(Exp1);
        if target >= self.hazard[self.best.len()] {
            return None;
        }
        let mut node = self.guide[(target * self.steps_per_hazard) as usize];
        while self.hazard[node.index() + 1] <= target {
            node.0 += 1;
        }
        Some(node)
    }

    /// Appends one draw's differences from the best history, in node order. `waiting` is scratch
    /// space.
    pub fn draw(
        &self,
        rows: &mut Rows,
        waiting: &mut Vec<Difference>,
        rng: &mut Rng,
        out: &mut Vec<Difference>,
    ) {
        let shape = self.chain.shape;
        let mut departure = self.next_departure(0, rng);
        loop {
            let direct = waiting.pop_if(|(child, _)| departure.is_none_or(|next| *child <= next));
            let (node, state) = match (direct, departure) {
                (Some((node, from)), _) => {
                    (node, draw_index(rows.get(node, from).iter().copied(), rng))
                }
                (None, Some(node)) if self.chain.n_states == 2 => {
                    (node, 1 - self.best[node].index())
                }
                (None, Some(node)) => {
                    let row = rows.get(node, self.best[shape.parent[node]]);
                    (node, draw_index(except(row, self.best[node]), rng))
                }
                (None, None) => return,
            };
            if departure == Some(node) {
                departure = self.next_departure(node.index() + 1, rng);
            }
            let state = State::at(state);
            if state != self.best[node] {
                out.push((node, state));
                let held = waiting.len();
                waiting.extend(shape.inner_children(node).map(|child| (child, state)));
                waiting[held..].reverse();
            }
        }
    }
}
