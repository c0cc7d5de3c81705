//! Transition probabilities of single edges, in any order.

use super::closed::Closed;
use super::kernel::{Cursor, Kernel, normalise};
use super::process::{Process, Transitions};
use super::series_cursor::SeriesCursor;
use crate::tree::Node;

/// One thread's access to the edges of a process.
pub struct Reader<'a> {
    source: Source<'a>,
    ones: Vec<f64>,
    scratch: Vec<f64>,
}

enum Source<'a> {
    Closed(&'a Closed<'a>),
    /// The cursor, and the edge whose columns it holds.
    Series(Box<SeriesCursor<'a, usize>>, Option<Node>),
}

impl<'a> Reader<'a> {
    pub fn new(process: &'a Process) -> Self {
        let k = process.n_states;
        let source = match &process.transitions {
            Transitions::Closed(kernel) => Source::Closed(kernel),
            Transitions::Series(kernel) => Source::Series(Box::new(kernel.cursor(k)), None),
        };
        Self { source, ones: vec![1.0; k], scratch: vec![0.0; k] }
    }

    /// Row `from` of the edge's P.
    #[inline]
    pub fn row(&mut self, edge: Node, from: usize, out: &mut [f64]) {
        match &mut self.source {
            Source::Closed(kernel) => {
                let (stay, mix) = kernel.decay(edge);
                out.iter_mut().zip(&kernel.frequency).for_each(|(out, p)| *out = mix * p);
                out[from] += stay;
            }
            Source::Series(cursor, loaded) => {
                if loaded.replace(edge) != Some(edge) {
                    cursor.pull(edge, &self.ones, &mut self.scratch);
                }
                self.scratch.fill(0.0);
                self.scratch[from] = 1.0;
                cursor.push::<false>(&self.scratch, &self.ones, out);
            }
        }
    }

    /// The distribution of the state below an edge, given the state above it and the likelihoods
    /// `below`. All zero if the state above is impossible.
    #[inline]
    pub fn conditional(&mut self, edge: Node, from: usize, below: &[f64], out: &mut [f64]) {
        self.row(edge, from, out);
        out.iter_mut().zip(below).for_each(|(out, below)| *out *= below);
        normalise(out);
    }

    /// `out = P v`.
    pub fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        match &mut self.source {
            Source::Closed(kernel) => {
                let (stay, mix) = kernel.decay(edge);
                let arriving = mix * super::kernel::dot(&kernel.frequency, v);
                out.iter_mut().zip(v).for_each(|(out, v)| *out = stay * v + arriving);
            }
            Source::Series(cursor, loaded) => {
                *loaded = None;
                cursor.pull(edge, v, out);
            }
        }
    }
}
