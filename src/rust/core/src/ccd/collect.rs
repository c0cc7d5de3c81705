//! Builds a sample tree by tree, in the form that `docs/formats.md` specifies.

use super::annotations::Column;
use super::flatten::{Flattened, Misfit};
use super::keys::{Key, KeyIndex};
use super::{Outline, Sample};
use crate::{ErrorKind, Job, Result};
use rayon::prelude::*;
use std::borrow::Cow;

/// Consecutive trees. Each has a slot for each gap and then for each tip, from left to right.
#[derive(Clone, Debug, Default)]
pub struct Chunk<'a> {
    pub order: Cow<'a, [i32]>,
    pub clade: Cow<'a, [i32]>,
    /// By slot.
    pub height: Cow<'a, [f64]>,
    /// By column, then slot. Values past the end of a column are missing.
    pub values: Vec<Cow<'a, [f64]>>,
}

#[derive(Default)]
pub struct Collected {
    pub taxa: Vec<String>,
    pub rooted: bool,
    /// The number of taxa in each clade. The first clades are the taxa themselves.
    pub size: Vec<i32>,
    pub chunks: Vec<Chunk<'static>>,
    pub columns: Vec<Column>,
    pub n_trees: usize,
    /// The first tree that has a polytomy, in words.
    pub polytomy: Option<String>,
}

impl Collected {
    pub fn sample<'a>(&'a self, job: &'a Job) -> Result<Sample<'a>> {
        Sample::new(self.taxa.len(), &self.size, &self.chunks, job)
    }
}

pub struct Collector {
    pub collected: Collected,
    index: KeyIndex,
    bytes: usize,
}

impl Collector {
    pub fn new(taxa: Vec<String>, rooted: bool) -> Self {
        let index = KeyIndex::new((0..taxa.len()).map(Key::of_taxon).collect());
        Self {
            collected: Collected {
                size: vec![1; taxa.len()],
                taxa,
                rooted,
                ..Collected::default()
            },
            index,
            bytes: 0,
        }
    }

    /// Adds a chunk. `describe` names a tree by its place in it.
    pub fn add(
        &mut self,
        trees: Vec<Flattened>,
        describe: impl Fn(usize) -> String,
        job: &Job,
    ) -> Result<()> {
        let collected = &mut self.collected;
        let n_slots = trees.len() * (2 * collected.taxa.len() - 1);
        let (mut order, mut clade) =
            (Vec::with_capacity(n_slots / 2 + trees.len()), Vec::with_capacity(n_slots / 2));
        let (mut height, mut values) = (Vec::with_capacity(n_slots), Vec::new());
        collected.n_trees += trees.len();
        for (place, tree) in trees.into_iter().enumerate() {
            if !tree.is_resolved {
                collected.polytomy.get_or_insert_with(|| describe(place));
            }
            for &(key, size) in &tree.gaps {
                let number = self.index.add(key);
                if number as usize == collected.size.len() {
                    collected.size.push(size as i32);
                }
                clade.push(number as i32);
            }
            tree.annotations.append_to(&mut collected.columns, &mut values, height.len());
            order.extend(tree.order);
            height.extend(tree.height);
        }
        self.bytes += 12 * n_slots + 8 * values.iter().map(Vec::len).sum::<usize>();
        let values = values.into_iter().map(Cow::Owned).collect();
        collected.chunks.push(Chunk {
            order: order.into(),
            clade: clade.into(),
            height: height.into(),
            values,
        });
        job.reserve((self.bytes + 120 * collected.size.len()) as f64, "The sample of trees")
    }

    /// Adds `n` trees that `outline` makes, in parallel. `describe` names one by its number.
    pub fn add_outlines(
        &mut self,
        n: usize,
        outline: impl Fn(usize) -> Result<Outline> + Sync,
        describe: impl Fn(usize) -> String + Sync,
        job: &Job,
    ) -> Result<()> {
        let per_chunk = (1 << 17) / self.collected.taxa.len() + 1;
        for first in (0..n).step_by(per_chunk) {
            let Collected { taxa, rooted, .. } = &self.collected;
            let flatten = |number: usize| {
                job.check()?;
                let misfit = |misfit: Misfit| {
                    ErrorKind::Tree.error(format!(
                        "Cannot use {}: {}.",
                        describe(number),
                        misfit.describe(taxa)
                    ))
                };
                Ok(Flattened::new(&outline(number)?, taxa.len(), *rooted).map_err(misfit)?.0)
            };
            let trees = (first..n.min(first + per_chunk))
                .into_par_iter()
                .map(flatten)
                .collect::<Result<_>>()?;
            self.add(trees, |place| describe(first + place), job)?;
        }
        Ok(())
    }
}
