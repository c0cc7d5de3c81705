//! Transition probabilities of single edges, in any order.

use super::kernel::{Cursor, Kernel, divide_out, dot, normalise, sum, unrolled};
use super::process::{Process, Transitions};
use super::series_cursor::SeriesCursor;
use crate::tree::Node;

/// One thread's access to the edges of a process.
pub struct Reader<'a>(Source<'a>);

/// P = `stay` I + `mix` 1 `frequency`ᵀ.
#[derive(Clone, Copy)]
pub struct ClosedEdge<'a> {
    pub stay: f64,
    pub mix: f64,
    pub frequency: &'a [f64],
}

enum Source<'a> {
    /// The frequencies, and the decay of each edge.
    Closed(&'a [f64], &'a [(f64, f64)]),
    Series(Box<SeriesReader<'a>>),
}

struct SeriesReader<'a> {
    cursor: SeriesCursor<'a, usize>,
    /// The edge whose columns the cursor holds.
    loaded: Option<Node>,
    ones: Vec<f64>,
    scratch: Vec<f64>,
}

impl SeriesReader<'_> {
    #[inline(never)]
    fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        self.loaded = None;
        self.cursor.pull(edge, v, out);
    }

    #[inline(never)]
    fn row(&mut self, edge: Node, from: usize, out: &mut [f64]) {
        if self.loaded.replace(edge) != Some(edge) {
            self.cursor.pull(edge, &self.ones, &mut self.scratch);
        }
        self.scratch.fill(0.0);
        self.scratch[from] = 1.0;
        self.cursor.push::<false>(&self.scratch, &self.ones, out);
    }
}

impl<'a> Reader<'a> {
    pub fn new(process: &'a Process) -> Self {
        let k = process.n_states;
        Self(match &process.transitions {
            Transitions::Closed(kernel) => Source::Closed(&kernel.frequency, kernel.decays()),
            Transitions::Series(kernel) => {
                let (cursor, ones, scratch) = (kernel.cursor(k), vec![1.0; k], vec![0.0; k]);
                Source::Series(Box::new(SeriesReader { cursor, loaded: None, ones, scratch }))
            }
        })
    }

    /// The edge's P, if it has a closed form: work on all its rows can then share one sum.
    #[inline(always)]
    pub fn closed_form(&self, edge: Node) -> Option<ClosedEdge<'a>> {
        let Source::Closed(frequency, decays) = self.0 else { return None };
        let (stay, mix) = decays[edge];
        Some(ClosedEdge { stay, mix, frequency })
    }

    /// Row `from` of the edge's P.
    #[inline(always)]
    pub fn row(&mut self, edge: Node, from: usize, out: &mut [f64]) {
        match &mut self.0 {
            Source::Closed(frequency, decays) => {
                let ((stay, mix), frequency) = (decays[edge], &frequency[..out.len()]);
                for (to, (out, p)) in out.iter_mut().zip(frequency).enumerate() {
                    *out = mix * p + if to == from { stay } else { 0.0 };
                }
            }
            Source::Series(reader) => reader.row(edge, from, out),
        }
    }

    /// The distribution of the state below an edge, given the state above it and the likelihoods
    /// `below`. All zero if the state above is impossible.
    #[inline(always)]
    pub fn conditional(&mut self, edge: Node, from: usize, below: &[f64], out: &mut [f64]) {
        unrolled!(k = out.len(), {
            let out = &mut out[..k];
            self.row(edge, from, out);
            out.iter_mut().zip(&below[..k]).for_each(|(out, below)| *out *= below);
            normalise(out);
        })
    }

    /// `out = P v`.
    #[inline(always)]
    pub fn pull(&mut self, edge: Node, v: &[f64], out: &mut [f64]) {
        match &mut self.0 {
            Source::Closed(frequency, decays) => {
                let (stay, mix) = decays[edge];
                let arriving = mix * dot(&frequency[..v.len()], v);
                out.iter_mut().zip(v).for_each(|(out, v)| *out = stay * v + arriving);
            }
            Source::Series(reader) => reader.pull(edge, v, out),
        }
    }

    /// The distribution of the state below an edge, from that of the state `above` it and the
    /// likelihoods `below`.
    pub fn marginal(&mut self, edge: Node, above: &[f64], below: &[f64], out: &mut [f64]) {
        self.pull(edge, below, out);
        divide_out(out, above);
        match &mut self.0 {
            Source::Closed(frequency, decays) => {
                let (stay, mix) = decays[edge];
                let leaving = mix * sum(out);
                out.iter_mut().zip(*frequency).for_each(|(u, p)| *u = stay * *u + leaving * p);
            }
            Source::Series(reader) => {
                reader.scratch.copy_from_slice(out);
                reader.cursor.push::<false>(&reader.scratch, below, out);
            }
        }
        out.iter_mut().zip(below).for_each(|(out, below)| *out *= below);
    }
}
