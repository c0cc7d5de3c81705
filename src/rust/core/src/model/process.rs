//! A rate matrix on a tree: chooses the kernel, and runs passes with it.

use super::closed::{Closed, has_closed_form};
use super::kernel::{Fixed, InLanes};
use super::passes::{Adjoint, Combine, Learn, Pass};
use super::series::Series;
use super::{Evidence, Layout};
use crate::error::intact;
use crate::{Job, Result};

pub enum Transitions<'a> {
    Closed(Closed<'a>),
    Series(Series<'a>),
}

pub struct Process<'a> {
    pub layout: &'a Layout<'a>,
    pub job: &'a Job,
    pub n_states: usize,
    /// By row, and rows are "from".
    pub q: Vec<f64>,
    pub transitions: Transitions<'a>,
}

/// Runs `$call` with the kernel and the most specific width that is compiled for it.
macro_rules! with_kernel {
    ($process:expr, |$kernel:ident, $width:ident| $call:expr) => {
        match (&$process.transitions, $process.n_states) {
            (Transitions::Closed($kernel), 2) => with_kernel!($width = Fixed::<2>, $call),
            (Transitions::Closed($kernel), 3) => with_kernel!($width = Fixed::<3>, $call),
            (Transitions::Closed($kernel), 4) => with_kernel!($width = Fixed::<4>, $call),
            (Transitions::Closed($kernel), k) => with_kernel!($width = k, $call),
            (Transitions::Series($kernel), 3) => with_kernel!($width = Fixed::<3>, $call),
            (Transitions::Series($kernel), 4) => with_kernel!($width = Fixed::<4>, $call),
            (Transitions::Series($kernel), k @ 5..=8) => {
                with_kernel!($width = InLanes::<2>(k), $call)
            }
            (Transitions::Series($kernel), k @ 9..=12) => {
                with_kernel!($width = InLanes::<3>(k), $call)
            }
            (Transitions::Series($kernel), k @ 13..=16) => {
                with_kernel!($width = InLanes::<4>(k), $call)
            }
            (Transitions::Series($kernel), k) => with_kernel!($width = k, $call),
        }
    };
    ($width:ident = $value:expr, $call:expr) => {{
        let $width = $value;
        $call
    }};
}

impl<'a> Process<'a> {
    /// `q` is given by row; its diagonal is ignored.
    pub fn new(layout: &'a Layout, q: Vec<f64>, k: usize, job: &'a Job) -> Result<Self> {
        intact(q.len() == k * k, "rate matrix")?;
        let closed = has_closed_form(k, |i, j| q[i * k + j]);
        Self::with_form(layout, q, k, closed, job)
    }

    pub fn with_form(
        layout: &'a Layout,
        mut q: Vec<f64>,
        k: usize,
        closed: bool,
        job: &'a Job,
    ) -> Result<Self> {
        for (i, row) in q.chunks_exact_mut(k).enumerate() {
            row[i] = 0.0;
            let leaving: f64 = row.iter().sum();
            intact(leaving < 1e300 && row.iter().all(|&rate| rate >= 0.0), "rate matrix")?;
            row[i] = -leaving;
        }
        job.reserve((layout.tree.n_inner() * k * 8) as f64, "The likelihoods of all nodes")?;
        let transitions = if closed {
            Transitions::Closed(Closed::new(&q, k, &layout.length))
        } else {
            Transitions::Series(Series::new(&q, k, &layout.length, job)?)
        };
        Ok(Self { layout, job, n_states: k, q, transitions })
    }

    /// The rate at which a process in closed form forgets its state.
    pub fn closed_rate(&self) -> Option<f64> {
        let Transitions::Closed(kernel) = &self.transitions else { return None };
        Some(kernel.total_rate)
    }

    /// See [`Pass::up`]. Returns the natural log of the root's scale.
    pub fn up(&self, evidence: &Evidence, combine: Combine, table: &mut Vec<f64>) -> Result<f64> {
        table.resize(self.layout.tree.n_inner() * self.n_states, 0.0);
        let pass = Pass { layout: self.layout, evidence, job: self.job };
        let exponent = with_kernel!(self, |kernel, width| pass.up(kernel, width, combine, table))?;
        Ok(exponent as f64 * std::f64::consts::LN_2)
    }

    /// See [`Pass::down`].
    pub fn down(&self, evidence: &Evidence, learn: Learn, table: &mut [f64]) -> Result<Adjoint> {
        let pass = Pass { layout: self.layout, evidence, job: self.job };
        with_kernel!(self, |kernel, width| pass.down(kernel, width, learn, table))
    }

    /// The derivative by each entry of Q, by row. Raising one rate changes the objective by its
    /// entry less the diagonal entry of its row. In closed form, only sums over columns are
    /// meaningful.
    pub fn rate_gradient(&self, adjoint: &Adjoint) -> Vec<f64> {
        match &self.transitions {
            Transitions::Closed(kernel) => kernel.rate_gradient(&adjoint.kernel),
            Transitions::Series(kernel) => kernel.rate_gradient(&adjoint.kernel),
        }
    }
}
