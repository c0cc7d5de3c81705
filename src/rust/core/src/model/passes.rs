//! The upward and the downward pass: the one place where the likelihood is computed.

use super::Evidence;
use super::kernel::{Cursor, Kernel, Width, divide_out};
use super::layout::{Layout, Part};
use super::scaling::Scaling;
use crate::tree::Node;
use crate::{Job, Result};
use multiversion::multiversion;
use rayon::prelude::*;

/// How a pass treats the states of internal nodes. Tips are always summed over.
#[derive(Clone, Copy, PartialEq)]
pub enum Combine {
    Sum,
    Max,
}

/// What a downward pass computes besides the marginals.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Learn {
    Nothing,
    Rates,
    RatesAndPatterns,
}

/// Derivatives of the log-likelihood, in the kernel's coordinates and by each entry of the
/// patterns.
#[derive(Default)]
pub struct Adjoint {
    pub kernel: Vec<f64>,
    pub patterns: Vec<f64>,
}

impl Adjoint {
    pub fn add(&mut self, other: &Self) {
        for (sums, more) in
            [(&mut self.kernel, &other.kernel), (&mut self.patterns, &other.patterns)]
        {
            sums.resize(sums.len().max(more.len()), 0.0);
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub layout: &'a Layout<'a>,
    pub evidence: &'a Evidence<'a>,
    pub job: &'a Job,
}

impl Pass<'_> {
    /// Fills `table` with the likelihood of what lies below each internal node given its state,
    /// each row on a scale of its own. Returns the binary exponent of the root's scale.
    pub fn up<K: Kernel, W: Width>(
        self,
        kernel: &K,
        width: W,
        combine: Combine,
        table: &mut [f64],
    ) -> Result<i64> {
        let k = width.get();
        table.fill(1.0);
        for &(node, pattern) in &self.evidence.fixed {
            let row = &mut table[self.layout.holder(node).index() * k..][..k];
            row.iter_mut().zip(self.evidence.pattern(pattern)).for_each(|(value, by)| *value *= by);
        }
        let mut below = 0;
        if !self.layout.blocks.is_empty() {
            below = (self.layout.split_rows(table, k).into_par_iter())
                .map(|(block, rows)| up_part(self, kernel, width, combine, block, rows))
                .sum::<Result<i64>>()?;
        }
        Ok(below + up_part(self, kernel, width, combine, &self.layout.trunk, table)?)
    }

    /// Turns the table of a summing upward pass into marginals, in place. The caller first replaces
    /// the root's row by the derivatives of its objective by the logs of that row: for the plain
    /// likelihood, the root's posterior.
    pub fn down<K: Kernel, W: Width>(
        self,
        kernel: &K,
        width: W,
        learn: Learn,
        table: &mut [f64],
    ) -> Result<Adjoint> {
        let walk = |part: &Part, rows: &mut [f64]| match learn {
            Learn::Nothing => down_part::<K, W, false>(self, kernel, width, learn, part, rows),
            _ => down_part::<K, W, true>(self, kernel, width, learn, part, rows),
        };
        let mut adjoint = walk(&self.layout.trunk, table)?;
        // Each block's adjoint is held until its turn to be added, so wide ones go a few at a time.
        let at_once = (1 << 16) / width.get().pow(2) + 8;
        for blocks in self.layout.split_rows(table, width.get()).chunks_mut(at_once) {
            let sums: Result<Vec<_>> =
                blocks.par_iter_mut().map(|(b, rows)| walk(b, rows)).collect();
            sums?.iter().for_each(|more| adjoint.add(more));
        }
        Ok(adjoint)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn up_part<K: Kernel, W: Width>(
    pass: Pass,
    kernel: &K,
    width: W,
    combine: Combine,
    part: &Part,
    rows: &mut [f64],
) -> Result<i64> {
    let (k, first) = (width.get(), part.nodes.start);
    let parents = &pass.layout.shape.parent[..];
    let (mut cursor, mut scaling) = (kernel.cursor(width), Scaling::default());
    let mut message = width.row();
    let message = &mut message.as_mut()[..k];
    for run in &part.tip_runs {
        pass.job.check()?;
        cursor.prepare(run.clone());
        for tip in Node::range(run.clone()) {
            cursor.pull(tip, &pass.evidence.tip(tip)[..k], message);
            let parent = parents[tip].index() - first;
            scaling.absorb(parent, &mut rows[parent * k..][..k], message);
        }
    }
    for run in part.inner_runs.iter().rev() {
        pass.job.check()?;
        cursor.prepare(run.clone());
        for node in Node::range(run.clone()).rev() {
            let (own, parent) = (node.index() - first, parents[node].index() - first);
            let row = &mut rows[own * k..][..k];
            scaling.finish(own, row);
            match combine {
                Combine::Sum => cursor.pull(node, row, message),
                Combine::Max => cursor.pull_max(node, row, message),
            }
            scaling.absorb(parent, &mut rows[parent * k..][..k], message);
        }
    }
    scaling.finish(0, &mut rows[..k]);
    Ok(scaling.exponent)
}

#[multiversion(targets("x86_64+avx2"))]
fn down_part<K: Kernel, W: Width, const LEARN: bool>(
    pass: Pass,
    kernel: &K,
    width: W,
    learn: Learn,
    part: &Part,
    rows: &mut [f64],
) -> Result<Adjoint> {
    let (k, first) = (width.get(), part.nodes.start);
    let parents = &pass.layout.shape.parent[..];
    let mut cursor = kernel.cursor(width);
    let (mut weights, mut outside) = (width.row(), width.row());
    let (weights, outside) = (&mut weights.as_mut()[..k], &mut outside.as_mut()[..k]);
    for run in &part.inner_runs {
        pass.job.check()?;
        cursor.prepare(run.clone());
        for node in Node::range(run.clone()) {
            let (above, row) = rows.split_at_mut((node.index() - first) * k);
            let row = &mut row[..k];
            cursor.pull(node, row, weights);
            divide_out(weights, &above[(parents[node].index() - first) * k..][..k]);
            cursor.push::<LEARN>(weights, row, outside);
            row.iter_mut().zip(&*outside).for_each(|(value, outside)| *value *= outside);
        }
    }
    let by_pattern = learn == Learn::RatesAndPatterns;
    let mut patterns = vec![0.0; if by_pattern { pass.evidence.patterns.len() } else { 0 }];
    for run in part.tip_runs.iter().filter(|_| LEARN) {
        pass.job.check()?;
        cursor.prepare(run.clone());
        for tip in Node::range(run.clone()) {
            let row = &pass.evidence.tip(tip)[..k];
            cursor.pull(tip, row, weights);
            divide_out(weights, &rows[(parents[tip].index() - first) * k..][..k]);
            cursor.push::<LEARN>(weights, row, outside);
            if by_pattern {
                let sums = &mut patterns[pass.evidence.pattern_of(tip) as usize * k..][..k];
                sums.iter_mut().zip(&*outside).for_each(|(sum, outside)| *sum += outside);
            }
        }
    }
    Ok(Adjoint { kernel: cursor.into_adjoint(), patterns })
}
