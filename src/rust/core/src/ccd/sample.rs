//! Read access to the stored trees of a sample.

use super::keys::Key;
use super::{Chunk, NONE, Outline};
use crate::error::intact;
use crate::{Job, Result};

#[derive(Clone, Copy)]
pub struct StoredTree<'a> {
    pub order: &'a [i32],
    pub clade: &'a [i32],
    pub height: &'a [f64],
    chunk: &'a Chunk<'a>,
    first_slot: usize,
}

impl StoredTree<'_> {
    pub fn tip_slot(&self, place: usize) -> usize {
        self.clade.len() + place
    }

    /// NaN if the slot has no such annotation.
    pub fn value(&self, column: usize, slot: usize) -> f64 {
        self.chunk
            .values
            .get(column)
            .and_then(|values| values.get(self.first_slot + slot))
            .copied()
            .unwrap_or(f64::NAN)
    }
}

#[derive(Clone)]
pub struct Sample<'a> {
    pub n_taxa: usize,
    pub size: &'a [i32],
    pub trees: Vec<StoredTree<'a>>,
    /// How many of the trees have each clade. In a subset it can be zero.
    pub count: Vec<u32>,
    pub job: &'a Job,
}

impl<'a> Sample<'a> {
    pub fn new(
        n_taxa: usize,
        size: &'a [i32],
        chunks: &'a [Chunk<'a>],
        job: &'a Job,
    ) -> Result<Self> {
        let within = |values: &[i32], low: usize, end: usize| {
            values.iter().fold(true, |all, &v| all & (low..end).contains(&(v as usize)))
        };
        intact(
            n_taxa > 1 && size.len() > n_taxa && within(&size[n_taxa..], 2, n_taxa + 1),
            "table of clades",
        )?;
        let (mut trees, n_slots) = (Vec::new(), 2 * n_taxa - 1);
        for chunk in chunks {
            let n = chunk.order.len() / n_taxa;
            let sized = (chunk.order.len(), chunk.clade.len(), chunk.height.len())
                == (n * n_taxa, n * (n_taxa - 1), n * n_slots);
            intact(
                sized
                    && within(&chunk.order, 0, n_taxa)
                    && within(&chunk.clade, n_taxa, size.len()),
                "store of trees",
            )?;
            trees.extend((0..n).map(|tree| StoredTree {
                order: &chunk.order[tree * n_taxa..][..n_taxa],
                clade: &chunk.clade[tree * (n_taxa - 1)..][..n_taxa - 1],
                height: &chunk.height[tree * n_slots..][..n_slots],
                chunk,
                first_slot: tree * n_slots,
            }));
        }
        intact(!trees.is_empty(), "store of trees")?;
        Ok(Self { n_taxa, size, trees: Vec::new(), count: Vec::new(), job }.with_trees(trees))
    }

    pub fn with_trees(&self, trees: Vec<StoredTree<'a>>) -> Self {
        // A polytomy's clade is in several gaps of one tree, so note the last tree that was
        // counted.
        let mut tally = vec![(0, NONE); self.size.len()];
        for (number, tree) in (0..).zip(&trees) {
            for &clade in tree.clade {
                let (count, last) = &mut tally[clade as usize];
                *count += u32::from(std::mem::replace(last, number) != number);
            }
        }
        let mut count: Vec<u32> = tally.into_iter().map(|tally| tally.0).collect();
        count[..self.n_taxa].fill(trees.len() as u32);
        Self { trees, count, ..*self }
    }

    pub fn frequency(&self, clade: usize) -> f64 {
        f64::from(self.count[clade]) / self.trees.len() as f64
    }

    /// The log frequency of a clade, by its count.
    pub fn log_frequencies(&self) -> Vec<f64> {
        (0..=self.trees.len()).map(|count| (count as f64 / self.trees.len() as f64).ln()).collect()
    }

    /// Folds a tree from its tips up. `leaf` takes a tip's place, and `join` a gap and what lies on
    /// its two sides. A polytomy is joined from left to right, so its last join is the whole clade.
    #[inline(always)]
    pub fn fold<T>(
        &self,
        tree: &StoredTree,
        mut leaf: impl FnMut(usize) -> T,
        mut join: impl FnMut(usize, T, T) -> T,
    ) -> T {
        let sizes: Vec<i32> =
            tree.clade.iter().map(|&clade| self.size[clade as usize]).chain([i32::MAX]).collect();
        let mut open: Vec<(usize, T)> = Vec::new();
        for (gap, &size) in sizes.iter().enumerate() {
            let mut done = leaf(gap);
            while let Some((earlier, left)) = open.pop_if(|(earlier, _)| sizes[*earlier] <= size) {
                done = join(earlier, left, done);
            }
            open.push((gap, done));
        }
        open.pop().expect("the last gap closes all").1
    }

    /// For each clade that some tree has, the first such tree and where the clade starts in it.
    pub fn examples(&self) -> Result<Vec<(u32, u32)>> {
        let mut examples = vec![(NONE, 0); self.size.len()];
        (0..)
            .zip(self.trees[0].order)
            .for_each(|(place, &taxon)| examples[taxon as usize] = (0, place));
        for (number, tree) in (0..).zip(&self.trees) {
            self.job.check()?;
            self.fold(
                tree,
                |place| place as u32,
                |gap, start, _| {
                    let example = &mut examples[tree.clade[gap] as usize];
                    *example = if example.0 == NONE { (number, start) } else { *example };
                    start
                },
            );
        }
        let fits = |(example, &size): (&(u32, u32), &i32)| {
            example.1 as usize + size as usize <= self.n_taxa
        };
        intact(examples.iter().zip(self.size).all(fits), "table of clades").map(|()| examples)
    }

    pub fn members(&self, clade: usize, (tree, start): (u32, u32)) -> &'a [i32] {
        &self.trees[tree as usize].order[start as usize..][..self.size[clade] as usize]
    }

    /// For each clade that some tree has, its taxa's values joined. The others keep `absent`.
    pub fn by_clade<T: Copy>(
        &self,
        absent: T,
        of_taxon: impl Fn(usize) -> T,
        join: impl Fn(T, T) -> T,
    ) -> Result<Vec<T>> {
        let mut values: Vec<T> = (0..self.n_taxa).map(of_taxon).collect();
        values.resize(self.size.len(), absent);
        let (taxa, clades) = values.split_at_mut(self.n_taxa);
        for tree in &self.trees {
            self.job.check()?;
            self.fold(
                tree,
                |place| taxa[tree.order[place] as usize],
                |gap, left, right| {
                    let joined = join(left, right);
                    clades[tree.clade[gap] as usize - self.n_taxa] = joined;
                    joined
                },
            );
        }
        Ok(values)
    }

    pub(super) fn keys(&self) -> Result<Vec<Key>> {
        self.by_clade(Key::default(), Key::of_taxon, Key::plus)
    }

    /// A stored tree in preorder with its lengths, and the slot of each of its nodes.
    pub fn outline(&self, tree: &StoredTree) -> (Outline, Vec<usize>) {
        let mut sides = vec![[0; 2]; tree.clade.len()];
        let root = self.fold(
            tree,
            |place| tree.tip_slot(place),
            |gap, left, right| {
                sides[gap] = [right, left];
                gap
            },
        );
        let (mut outline, mut slots, mut waiting) =
            (Outline::default(), Vec::new(), vec![(root, 0, None)]);
        while let Some((slot, parent, above)) = waiting.pop() {
            let same_node =
                above.is_some_and(|above: usize| tree.clade.get(slot) == Some(&tree.clade[above]));
            let mut node = parent;
            if !same_node {
                let taxon =
                    slot.checked_sub(sides.len()).map_or(NONE, |place| tree.order[place] as u32);
                node = outline.add(
                    parent,
                    taxon,
                    tree.height[above.unwrap_or(slot)] - tree.height[slot],
                );
                slots.push(slot);
            }
            waiting.extend(
                sides.get(slot).into_iter().flatten().map(|&side| (side, node, Some(slot))),
            );
        }
        (outline, slots)
    }
}
