//! Algorithm I of Boyko et al. (2025): Pupko's recursion, with each maximum replaced by a draw.
//!
//! The root still takes its best state. The draws do not follow the posterior. O(nodes × k²) a draw.

use super::Difference;
use super::best::best_state;
use crate::Result;
use crate::model::{Posterior, Reader, Scaling, State};
use crate::random::{Rng, draw_index};
use crate::tree::Node;

pub struct Pupko<'a> {
    posterior: &'a Posterior<'a>,
    best: &'a [State],
    /// For each internal node, the likelihood of the tips that hang from it.
    from_tips: Vec<f64>,
    /// P of each internal edge, if they are few enough to keep.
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
        let kept =
            Some(shape.n_inner() * k * k).filter(|&size| size <= super::chain::MOST_TABULATED);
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
            for (from, message) in message.iter_mut().enumerate() {
                let row = self
                    .matrices
                    .get((at * k + from) * k..(at * k + from + 1) * k)
                    .unwrap_or_else(|| {
                        reader.row(node, from, &mut weights);
                        &weights
                    });
                let below = &table[at * k..][..k];
                let drawn = draw_index(row.iter().zip(below).map(|(p, below)| p * below), rng);
                (choices[at * k + from], *message) = (State::at(drawn), row[drawn] * below[drawn]);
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
