//! Algorithm I of Boyko et al. (2025): Pupko's recursion, with each maximum replaced by a draw.
//!
//! The root still takes its best state. The draws do not follow the posterior. A draw costs
//! O(nodes × k²), or in closed form O(nodes × k log k).

use super::Difference;
use super::best::best_state;
use crate::Result;
use crate::model::{ClosedEdge, Posterior, Reader, Scaling, State};
use crate::random::{Rng, draw_index};
use crate::tree::Node;
use rand::RngExt;

pub struct Pupko<'a> {
    posterior: &'a Posterior<'a>,
    best: &'a [State],
    /// For each internal node, the likelihood of the tips that hang from it.
    from_tips: Vec<f64>,
    /// P of each internal edge, if it has no closed form and they are few enough to keep.
    matrices: Vec<f64>,
}

pub struct PupkoScratch<'a> {
    reader: Reader<'a>,
    table: Vec<f64>,
    /// Each node's state, for each state of its parent.
    choices: Vec<State>,
}

impl<'a> Pupko<'a> {
    pub fn new(posterior: &'a Posterior, best: &'a [State]) -> Result<Self> {
        let (shape, k, evidence) = (posterior.shape(), posterior.n_states(), &posterior.evidence);
        let (mut reader, mut scaling) = (posterior.reader(), Scaling::default());
        let mut from_tips = vec![1.0; shape.n_inner() * k];
        let mut message = vec![0.0; k];
        for tip in shape.tips() {
            posterior.job().check()?;
            reader.pull(tip, evidence.tip(tip), &mut message);
            let parent = shape.parent[tip].index();
            scaling.absorb(parent, &mut from_tips[parent * k..][..k], &message);
        }
        for &(node, pattern) in &evidence.fixed {
            let holder = posterior.process.layout.holder(node).index();
            scaling.absorb(holder, &mut from_tips[holder * k..][..k], evidence.pattern(pattern));
        }
        from_tips.chunks_exact_mut(k).enumerate().for_each(|(node, row)| scaling.finish(node, row));
        let kept = Some(shape.n_inner() * k * k).filter(|&size| {
            size <= super::chain::MOST_TABULATED && reader.closed_form(Node::ROOT).is_none()
        });
        let mut matrices = vec![0.0; kept.unwrap_or(0)];
        for (at, row) in matrices.chunks_exact_mut(k).enumerate() {
            reader.row(Node::at(at / k), at % k, row);
        }
        Ok(Self { posterior, best, from_tips, matrices })
    }

    pub fn scratch(&self) -> PupkoScratch<'a> {
        let choices = vec![State(0); self.from_tips.len()];
        PupkoScratch { reader: self.posterior.reader(), table: self.from_tips.clone(), choices }
    }

    /// Appends one draw's differences from the best history, in node order.
    pub fn draw(
        &self,
        scratch: &mut PupkoScratch,
        rng: &mut Rng,
        out: &mut Vec<Difference>,
    ) -> Result<()> {
        let (shape, k) = (self.posterior.shape(), self.posterior.n_states());
        let PupkoScratch { reader, table, choices } = scratch;
        let (mut weights, mut message) = (vec![0.0; k], vec![0.0; k]);
        let mut scaling = Scaling::default();
        table.copy_from_slice(&self.from_tips);
        for node in Node::range(1..shape.n_inner()).rev() {
            self.posterior.job().check()?;
            let (at, parent) = (node.index(), shape.parent[node].index());
            scaling.finish(at, &mut table[at * k..][..k]);
            let (below, closed) = (&table[at * k..][..k], reader.closed_form(node));
            if let Some(edge) = closed {
                accumulate_moves(edge, below, &mut weights);
            }
            for (from, message) in message.iter_mut().enumerate() {
                let (drawn, p) = match closed {
                    Some(edge) => draw_closed(edge, from, below, &weights, rng),
                    None => {
                        let kept = self.matrices.get((at * k + from) * k..(at * k + from + 1) * k);
                        let row = kept.unwrap_or_else(|| {
                            reader.row(node, from, &mut weights);
                            &weights
                        });
                        let drawn = draw_index(row.iter().zip(below).map(|(p, l)| p * l), rng);
                        (drawn, row[drawn])
                    }
                };
                (choices[at * k + from], *message) = (State::at(drawn), p * below[drawn]);
            }
            scaling.absorb(parent, &mut table[parent * k..][..k], &message);
        }
        scaling.absorb(0, &mut table[..k], self.posterior.prior);
        scaling.finish(0, &mut table[..k]);
        choices[0] = best_state(&table[..k]);
        // Going down, the first choice of each node is replaced by its state.
        for node in shape.inner() {
            if node != Node::ROOT {
                choices[node.index() * k] =
                    choices[node.index() * k + choices[shape.parent[node].index() * k].index()];
            }
            if choices[node.index() * k] != self.best[node] {
                out.push((node, choices[node.index() * k]));
            }
        }
        Ok(())
    }
}

/// The running sums of the weights of a move to each state, which are the same from every state.
#[inline(always)]
fn accumulate_moves(edge: ClosedEdge, below: &[f64], running: &mut [f64]) {
    let mut total = 0.0;
    for ((running, p), below) in running.iter_mut().zip(edge.frequency).zip(below) {
        total += edge.mix * p * below;
        *running = total;
    }
}

/// A state below the edge, and its entry of P.
#[inline(always)]
fn draw_closed(
    edge: ClosedEdge,
    from: usize,
    below: &[f64],
    running: &[f64],
    rng: &mut Rng,
) -> (usize, f64) {
    let moving = running[running.len() - 1];
    let target = rng.random::<f64>() * (moving + edge.stay * below[from]);
    let drawn = if target < moving { running.partition_point(|&sum| sum <= target) } else { from };
    (drawn, edge.mix * edge.frequency[drawn] + if drawn == from { edge.stay } else { 0.0 })
}
