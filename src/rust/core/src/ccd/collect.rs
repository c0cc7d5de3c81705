//! Builds a sample tree by tree, in the form that `docs/formats.md` specifies.
//!
//! A tree is its taxa from left to right, and for each gap between two neighbours the clade of their
//! last common ancestor. Nodes with one child have no gap, and so vanish.

use super::annotations::{Annotations, Column};
use super::keys::{Key, KeyIndex};
use super::{NONE, Outline, Sample};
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

/// One tree, ready to be added. This much can be done in parallel.
pub struct Flattened {
    order: Vec<i32>,
    gaps: Vec<(Key, u32)>,
    height: Vec<f64>,
    is_resolved: bool,
    pub annotations: Annotations,
}

/// Why a tree does not belong to a sample.
pub enum Misfit {
    Repeats(u32),
    Lacks(u32),
    SomeLengthsMissing,
}

impl Misfit {
    pub fn describe(&self, taxa: &[String]) -> String {
        match *self {
            Self::Repeats(taxon) => format!("it has the taxon {:?} twice", taxa[taxon as usize]),
            Self::Lacks(taxon) => format!(
                "its taxa differ from the first tree's: it lacks {:?}",
                taxa[taxon as usize]
            ),
            Self::SomeLengthsMissing => "only some of its branches have lengths".into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    key: Key,
    size: u32,
    start: u32,
    next: u32,
    depth: f64,
}

impl Flattened {
    /// Also gives the slot of each of the outline's nodes, or [`NONE`].
    pub fn new(
        outline: &Outline,
        n_taxa: usize,
        rooted: bool,
    ) -> std::result::Result<(Self, Vec<u32>), Misfit> {
        let mut seen = vec![false; n_taxa];
        let mut taxa = outline.taxon.iter().copied().filter(|&taxon| taxon != NONE);
        if let Some(taxon) = taxa.find(|&taxon| std::mem::replace(&mut seen[taxon as usize], true))
        {
            return Err(Misfit::Repeats(taxon));
        }
        if let Some(taxon) = seen.iter().position(|&seen| !seen) {
            return Err(Misfit::Lacks(taxon as u32));
        }
        let has_lengths = !outline.length[1..].iter().any(|length| length.is_nan());
        if !has_lengths && outline.length[1..].iter().any(|&length| length > 0.0) {
            return Err(Misfit::SomeLengthsMissing);
        }
        let (mut flat, slots) = if rooted {
            Self::of(outline, n_taxa)
        } else {
            let (turned, origin) = outline.rooted_at(0);
            let (flat, turned_slots) = Self::of(&turned, n_taxa);
            let mut slots = vec![NONE; outline.n_nodes()];
            origin
                .iter()
                .zip(turned_slots)
                .filter(|pair| *pair.0 != NONE)
                .for_each(|(&node, slot)| slots[node as usize] = slot);
            (flat, slots)
        };
        if !has_lengths {
            flat.height.fill(f64::NAN);
        }
        Ok((flat, slots))
    }

    fn of(outline: &Outline, n_taxa: usize) -> (Self, Vec<u32>) {
        let n_nodes = outline.n_nodes();
        let mut spans = vec![Span::default(); n_nodes];
        for node in (1..n_nodes).rev() {
            if outline.taxon[node] != NONE {
                (spans[node].key, spans[node].size) =
                    (Key::of_taxon(outline.taxon[node] as usize), 1);
            }
            let (own, parent) = (spans[node], &mut spans[outline.parent[node] as usize]);
            (parent.key, parent.size) = (parent.key.plus(own.key), parent.size + own.size);
        }
        let (order, gaps, height) =
            (vec![0; n_taxa], vec![Default::default(); n_taxa - 1], vec![0.0; 2 * n_taxa - 1]);
        let mut flat =
            Self { order, gaps, height, is_resolved: true, annotations: Annotations::default() };
        let (mut slots, mut deepest) = (vec![NONE; n_nodes], f64::NEG_INFINITY);
        for node in 1..n_nodes {
            let above = outline.parent[node] as usize;
            let (parent, size) = (spans[above], spans[node].size);
            let (start, depth) = (parent.next, parent.depth + outline.length[node]);
            spans[above].next += size;
            spans[node] = Span { start, next: start, depth, ..spans[node] };
            if start > parent.start && size > 0 {
                flat.is_resolved &= std::mem::replace(&mut slots[above], start - 1) == NONE;
                flat.gaps[start as usize - 1] = (parent.key, parent.size);
                flat.height[start as usize - 1] = parent.depth;
            }
            if outline.taxon[node] != NONE {
                slots[node] = n_taxa as u32 - 1 + start;
                flat.order[start as usize] = outline.taxon[node] as i32;
                flat.height[slots[node] as usize] = depth;
                deepest = deepest.max(depth);
            }
        }
        flat.height.iter_mut().for_each(|value| *value = deepest - *value);
        (flat, slots)
    }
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
