//! A Markov chain down a tree, as the samplers and the enumeration read it.

use crate::model::{Posterior, Reader, State};
use crate::tree::{Node, Shape};
use crate::{Job, Result};
use rayon::prelude::*;

/// Rows are tabulated up to this many entries in all, and formed on demand past it.
pub const MOST_TABULATED: usize = 1 << 24;

pub struct Chain<'a> {
    pub shape: &'a Shape,
    pub n_states: usize,
    pub job: &'a Job,
    source: Source<'a>,
}

enum Source<'a> {
    /// By node, then the parent's state, then the node's.
    Table(Vec<f64>),
    /// By node, then the node's state.
    Independent(Vec<f64>),
    Live(&'a Posterior<'a>),
}

impl<'a> Chain<'a> {
    /// For work that reads each row about once.
    pub fn live(posterior: &'a Posterior) -> Self {
        Self::of(posterior, Source::Live(posterior))
    }

    /// For drawing or scoring `n` histories. A table has k rows a node, which a few do not repay.
    pub fn for_histories(posterior: &'a Posterior, n: usize) -> Result<Self> {
        if n < 4 * posterior.n_states() {
            Ok(Self::live(posterior))
        } else {
            Self::cached(posterior)
        }
    }

    /// For work that reads rows many times.
    pub fn cached(posterior: &'a Posterior) -> Result<Self> {
        const CHUNK: usize = 2048;
        let (k, n_inner) = (posterior.n_states(), posterior.shape().n_inner());
        if n_inner * k * k > MOST_TABULATED {
            return Ok(Self::live(posterior));
        }
        let mut table = vec![0.0; n_inner * k * k];
        table.par_chunks_mut(CHUNK * k * k).enumerate().try_for_each(|(chunk, matrices)| {
            let mut reader = posterior.reader();
            for (offset, matrix) in matrices.chunks_exact_mut(k * k).enumerate() {
                for (from, row) in matrix.chunks_exact_mut(k).enumerate() {
                    posterior.conditional(&mut reader, Node::at(chunk * CHUNK + offset), from, row);
                }
            }
            posterior.job().check()
        })?;
        Ok(Self::of(posterior, Source::Table(table)))
    }

    /// Each node follows its marginal, whatever its parent's state.
    pub fn independent(posterior: &'a Posterior) -> Result<Self> {
        Ok(Self::of(posterior, Source::Independent(posterior.marginals()?)))
    }

    /// `table` runs by node, then the parent's state, then the node's. The root reads its first
    /// row.
    pub fn from_table(shape: &'a Shape, n_states: usize, table: Vec<f64>, job: &'a Job) -> Self {
        Self { shape, n_states, job, source: Source::Table(table) }
    }

    fn of(posterior: &'a Posterior, source: Source<'a>) -> Self {
        let (shape, n_states, job) = (posterior.shape(), posterior.n_states(), posterior.job());
        Self { shape, n_states, job, source }
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows { chain: self, reader: None, row: vec![0.0; self.n_states] }
    }
}

/// One thread's access to a chain.
pub struct Rows<'a> {
    chain: &'a Chain<'a>,
    reader: Option<Reader<'a>>,
    row: Vec<f64>,
}

impl Rows<'_> {
    /// The probability of each state of `node`, given its parent's.
    #[inline(always)]
    pub fn get(&mut self, node: Node, from: State) -> &[f64] {
        let k = self.chain.n_states;
        let from = if node == Node::ROOT { 0 } else { from.index() };
        match &self.chain.source {
            Source::Table(table) => &table[(node.index() * k + from) * k..][..k],
            Source::Independent(table) => &table[node.index() * k..][..k],
            Source::Live(posterior) => {
                let reader = self.reader.get_or_insert_with(|| posterior.reader());
                posterior.conditional(reader, node, from, &mut self.row);
                &self.row
            }
        }
    }
}
