//! The distribution of histories given the data: a Markov chain down the tree.

use super::kernel::{dot, sum};
use super::passes::{Combine, Learn};
use super::root::root_total;
use super::{ClosedEdge, Evidence, Process, Reader};
use crate::error::intact;
use crate::tree::{Node, Shape, Tree};
use crate::{ErrorKind, Job, Result};
use rayon::prelude::*;

pub struct Posterior<'a> {
    pub process: &'a Process<'a>,
    pub evidence: Evidence<'a>,
    pub prior: &'a [f64],
    /// The log of the probability of the data; after a maximising pass, of the data and the best
    /// history.
    pub log_total: f64,
    pub root: Vec<f64>,
    table: Vec<f64>,
}

impl<'a> Posterior<'a> {
    pub fn new(process: &'a Process, evidence: Evidence<'a>, prior: &'a [f64]) -> Result<Self> {
        Self::combining(process, evidence, prior, Combine::Sum)
    }

    /// The same chain with each choice weighed by its best continuation, not by all of them.
    pub fn maximising(&self) -> Result<Posterior<'_>> {
        Posterior::combining(self.process, self.evidence.borrowed(), self.prior, Combine::Max)
    }

    fn combining(
        process: &'a Process,
        evidence: Evidence<'a>,
        prior: &'a [f64],
        combine: Combine,
    ) -> Result<Self> {
        let k = process.n_states;
        let usable = prior.iter().all(|p| (0.0..=1.0).contains(p));
        intact(prior.len() == k && evidence.n_states == k && usable, "root prior")?;
        let mut table = Vec::new();
        let log_scale = process.up(&evidence, combine, &mut table)?;
        let total = root_total(prior, &table[..k])?;
        let root: Vec<f64> = prior.iter().zip(&table).map(|(p, l)| p * l / total).collect();
        let kept = if combine == Combine::Max { super::greatest(&root) } else { 1.0 };
        Ok(Self {
            process,
            evidence,
            prior,
            log_total: log_scale + (total * kept).ln(),
            root,
            table,
        })
    }

    /// The posterior given more evidence, or `None` if that has probability zero.
    pub fn given(&self, restrict: impl FnOnce(&mut Evidence)) -> Result<Option<Posterior<'_>>> {
        let mut evidence = self.evidence.borrowed();
        restrict(&mut evidence);
        match Posterior::new(self.process, evidence, self.prior) {
            Err(e) if matches!(e.kind, ErrorKind::Impossible | ErrorKind::Root) => Ok(None),
            other => other.map(Some),
        }
    }

    #[inline(always)]
    pub fn n_states(&self) -> usize {
        self.process.n_states
    }

    pub fn tree(&self) -> &'a Tree {
        self.process.layout.tree
    }

    /// The shape along which the chain runs: see [`super::Layout::shape`].
    #[inline(always)]
    pub fn shape(&self) -> &'a Shape {
        &self.process.layout.shape
    }

    pub fn job(&self) -> &'a Job {
        self.process.job
    }

    pub fn reader(&self) -> Reader<'a> {
        Reader::new(self.process)
    }

    /// The scaled likelihood of the data below a node, given each of its states.
    #[inline(always)]
    pub fn below(&self, node: Node) -> &[f64] {
        let k = self.n_states();
        if self.shape().is_tip(node) {
            self.evidence.tip(node)
        } else {
            &self.table[node.index() * k..][..k]
        }
    }

    /// The distribution of a node's state given its parent's. The root ignores `from`.
    #[inline(always)]
    pub fn conditional(&self, reader: &mut Reader, node: Node, from: usize, out: &mut [f64]) {
        if node == Node::ROOT {
            out.copy_from_slice(&self.root);
        } else {
            reader.conditional(node, from, self.below(node), out);
        }
    }

    /// A row for each internal node, in traversal order.
    pub fn marginals(&self) -> Result<Vec<f64>> {
        Ok(self.descend(Learn::Nothing)?.0)
    }

    /// A row for each tip, in traversal order, from the `marginals` of the internal nodes.
    pub fn tip_marginals(&self, marginals: &[f64]) -> Result<Vec<f64>> {
        let (k, mut reader) = (self.n_states(), self.reader());
        let mut table = vec![0.0; self.shape().n_tips() * k];
        for (tip, out) in self.shape().tips().zip(table.chunks_exact_mut(k)) {
            self.job().check()?;
            let above = &marginals[self.shape().parent[tip].index() * k..][..k];
            reader.marginal(tip, above, self.below(tip), out);
        }
        Ok(table)
    }

    fn descend(&self, learn: Learn) -> Result<(Vec<f64>, super::passes::Adjoint)> {
        let mut table = self.table.clone();
        table[..self.n_states()].copy_from_slice(&self.root);
        let adjoint = self.process.down(&self.evidence, learn, &mut table)?;
        Ok((table, adjoint))
    }

    /// The derivatives of the log-likelihood by the entries of Q, by row, with the root prior held.
    pub fn rate_gradient(&self) -> Result<Vec<f64>> {
        Ok(self.process.rate_gradient(&self.descend(Learn::Rates)?.1))
    }

    /// The entropy of the history, in nats: that of the root, plus that of each node given its
    /// parent.
    pub fn entropy(&self, marginals: &[f64]) -> Result<f64> {
        const CHUNK: usize = 2048;
        let (k, n_inner) = (self.n_states(), self.shape().n_inner());
        let chunks: Result<Vec<f64>> = ((1..n_inner).into_par_iter().step_by(CHUNK))
            .map(|start| {
                let (mut reader, mut row) = (self.reader(), vec![0.0; k]);
                (Node::range(start..n_inner.min(start + CHUNK)))
                    .map(|node| {
                        self.job().check()?;
                        let above = &marginals[self.shape().parent[node].index() * k..][..k];
                        Ok(self.conditional_entropy(&mut reader, node, above, &mut row))
                    })
                    .sum()
            })
            .collect();
        Ok((entropy_of(&self.root) + sum(&chunks?)).max(0.0))
    }

    fn conditional_entropy(
        &self,
        reader: &mut Reader,
        node: Node,
        above: &[f64],
        row: &mut [f64],
    ) -> f64 {
        let possible = above.iter().enumerate().filter(|&(_, &p)| p > 1e-18);
        let Some(ClosedEdge { stay, mix, frequency }) = reader.closed_form(node) else {
            let given = |(from, p): (usize, &f64)| {
                self.conditional(reader, node, from, row);
                p * entropy_of(row)
            };
            return possible.map(given).sum();
        };
        // The rows of a closed form differ in one entry, so their entropies take O(k) in all.
        let below = self.below(node);
        let moving = |j: usize| mix * frequency[j] * below[j];
        row.iter_mut().enumerate().for_each(|(j, term)| *term = surprise(moving(j)));
        let (all_terms, all_moving) = (sum(row), mix * dot(frequency, below));
        let given = |(i, p): (usize, &f64)| {
            let total = all_moving + stay * below[i];
            let terms = all_terms - row[i] + surprise(moving(i) + stay * below[i]);
            p * (terms / total + total.ln())
        };
        possible.map(given).sum()
    }
}

/// −p ln p.
fn surprise(p: f64) -> f64 {
    if p > 0.0 { -p * p.ln() } else { 0.0 }
}

fn entropy_of(probabilities: &[f64]) -> f64 {
    probabilities.iter().copied().map(surprise).sum()
}
