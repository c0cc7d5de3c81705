//! The splits that the trees of a sample have. The trees must have no polytomy.

use super::{NONE, Sample};
use crate::Result;
use hashbrown::HashMap;

#[derive(Clone, Copy)]
pub struct Split {
    pub parent: u32,
    /// The lesser first.
    pub sides: [u32; 2],
    pub count: u32,
}

/// Counts splits by their parent and lesser side. Most parents have one, which needs no hashing.
struct Counter {
    splits: Vec<Split>,
    first: Vec<(u32, u32)>,
    others: HashMap<(u32, u32), u32>,
}

impl Counter {
    fn new(n_parents: usize) -> Self {
        Self { splits: Vec::new(), first: vec![(NONE, NONE); n_parents], others: HashMap::new() }
    }

    /// Returns the split's number. `label` tells it from the parent's other splits.
    #[inline(always)]
    fn count(&mut self, parent: u32, label: u32, sides: [u32; 2]) -> u32 {
        let (fresh, first) = (self.splits.len() as u32, &mut self.first[parent as usize]);
        let number = match *first {
            (NONE, _) => std::mem::replace(first, (label, fresh)).1.min(fresh),
            (own, number) if own == label => number,
            _ => *self.others.entry((parent, label)).or_insert(fresh),
        };
        if number == fresh {
            self.splits.push(Split { parent, sides, count: 0 });
        }
        self.splits[number as usize].count += 1;
        number
    }
}

/// The splits of clades. `link` gets each split's number with those of its two sides, or [`NONE`]
/// for a taxon.
fn count_splits(sample: &Sample, mut link: impl FnMut(u32, [u32; 2])) -> Result<Vec<Split>> {
    let mut counter = Counter::new(sample.size.len());
    for tree in &sample.trees {
        sample.job.check()?;
        sample.fold(
            tree,
            |place| (tree.order[place] as u32, NONE),
            |gap, left, right| {
                let (parent, a, b) = (tree.clade[gap] as u32, left.min(right), left.max(right));
                let number = counter.count(parent, a.0, [a.0, b.0]);
                link(number, [a.1, b.1]);
                (parent, number)
            },
        );
    }
    Ok(counter.splits)
}

/// CCD1: a node is a clade. Gives each node's clade, and the splits.
pub fn by_clade(sample: &Sample) -> Result<(Vec<u32>, Vec<Split>)> {
    Ok(((0..sample.size.len() as u32).collect(), count_splits(sample, |_, _| ())?))
}

/// CCD2: a node is a taxon, the root, or one side of a split of clades: a clade with its sibling.
pub fn by_clade_and_sibling(sample: &Sample) -> Result<(Vec<u32>, Vec<Split>)> {
    let n_taxa = sample.n_taxa as u32;
    let side_node = |split: u32, side: usize| n_taxa + 1 + 2 * split + side as u32;
    let mut counter = Counter::new(0);
    let plain = count_splits(sample, |number, below| {
        counter
            .first
            .resize(counter.first.len().max(side_node(number + 1, 0) as usize), (NONE, NONE));
        for (side, own) in below.into_iter().enumerate().filter(|side| side.1 != NONE) {
            counter.count(side_node(number, side), own, [own; 2]);
        }
    })?;
    let at_root =
        (0..).zip(&plain).filter(|(_, split)| sample.size[split.parent as usize] == n_taxa as i32);
    let at_root: Vec<_> = at_root
        .map(|(number, split)| Split { parent: n_taxa, sides: [number; 2], count: split.count })
        .collect();
    crate::error::intact(!at_root.is_empty(), "store of trees")?;
    let mut clade: Vec<u32> =
        (0..n_taxa).chain([plain[at_root[0].sides[0] as usize].parent]).collect();
    clade.extend(plain.iter().flat_map(|split| split.sides));
    let mut splits = [at_root, counter.splits].concat();
    for split in &mut splits {
        let number = split.sides[0];
        let node = |side: usize| {
            Some(plain[number as usize].sides[side])
                .filter(|&clade| clade < n_taxa)
                .unwrap_or(side_node(number, side))
        };
        split.sides = [node(0), node(1)];
    }
    Ok((clade, splits))
}
