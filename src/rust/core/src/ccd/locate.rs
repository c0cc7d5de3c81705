//! Finds the nodes of a target tree in the trees of a sample.

use super::{Outline, Sample, StoredTree};

/// Where a node of the target lies in one sampled tree: the slot of its taxa's last common
/// ancestor, and whether that has no other taxa.
#[derive(Clone, Copy, Default)]
pub struct Match(u32);

impl Match {
    pub fn slot(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_exact(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Finds the nodes of a target in sampled trees, in O(n log n) a tree.
pub struct Locator<'a> {
    sample: &'a Sample<'a>,
    target: &'a Outline,
    /// For each power of two and each gap, the size and place of the largest clade among that many
    /// gaps.
    largest: Vec<u64>,
    place: Vec<u32>,
    /// For each node of the target: its first and last place, and its number of taxa.
    spans: Vec<(u32, u32, u32)>,
}

impl<'a> Locator<'a> {
    pub fn new(sample: &'a Sample, target: &'a Outline) -> Self {
        let largest = vec![0; sample.n_taxa * (sample.n_taxa.ilog2() as usize + 1)];
        Self { sample, target, largest, place: vec![0; sample.n_taxa], spans: Vec::new() }
    }

    pub fn locate(&mut self, tree: &StoredTree, matches: &mut [Match]) {
        let (n, target) = (self.sample.n_taxa, self.target);
        (0..).zip(tree.order).for_each(|(at, &taxon)| self.place[taxon as usize] = at);
        for ((gap, entry), &clade) in (0..).zip(&mut self.largest).zip(tree.clade) {
            *entry = (self.sample.size[clade as usize] as u64) << 32 | gap;
        }
        for level in 1..=n.ilog2() as usize {
            let (narrow, wide) = self.largest[(level - 1) * n..].split_at_mut(n);
            let pairs = narrow.iter().zip(&narrow[1 << (level - 1)..]);
            wide.iter_mut().zip(pairs).for_each(|(wide, (a, b))| *wide = *a.max(b));
        }
        let own_span = |&taxon: &u32| {
            self.place.get(taxon as usize).map_or((u32::MAX, 0, 0), |&at| (at, at, 1))
        };
        self.spans.clear();
        self.spans.extend(target.taxon.iter().map(own_span));
        for node in (0..target.n_nodes()).rev() {
            let (first, last, size) = self.spans[node];
            matches[node] = if first == last {
                Match((tree.tip_slot(first as usize) as u32) << 1 | 1)
            } else {
                let level = (last - first).ilog2();
                let row = &self.largest[level as usize * n..];
                let top = row[first as usize].max(row[(last - (1 << level)) as usize]);
                Match((top as u32) << 1 | u32::from((top >> 32) as u32 == size))
            };
            let parent = &mut self.spans[target.parent[node] as usize];
            *parent = (parent.0.min(first), parent.1.max(last), parent.2 + size);
        }
    }
}
