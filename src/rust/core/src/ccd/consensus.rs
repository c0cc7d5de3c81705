//! Consensus trees: clades by falling count, each kept if it is compatible with those before it.

use super::keys::Key;
use super::{NONE, Outline, Sample};
use crate::Result;
use std::cmp::Reverse;

/// A tree whose nodes are some of the sample's clades.
struct Consensus<'a> {
    sample: &'a Sample<'a>,
    root: usize,
    /// By clade. A clade that is not in the tree has [`NONE`].
    parent: Vec<u32>,
    children: Vec<Vec<u32>>,
    n_nodes: usize,
}

impl<'a> Consensus<'a> {
    /// The clades in over half the trees. Any two of them share a tree, so each one's parent is the
    /// smallest that stands next above it in some tree. O(taxa) a tree.
    fn majority(sample: &'a Sample) -> Result<Self> {
        let (mut parent, mut waiting, mut root) = (vec![NONE; sample.size.len()], Vec::new(), 0);
        let size = |clade: u32| sample.size.get(clade as usize).copied().unwrap_or(i32::MAX);
        for tree in &sample.trees {
            sample.job.check()?;
            // The majority clades that have met no parent yet, with the places where they start.
            waiting.clear();
            let join = |gap: usize, left: (usize, u32), right: (usize, u32)| {
                let clade = tree.clade[gap] as u32;
                waiting.extend([left, right].into_iter().filter(|side| side.1 != NONE));
                if 2 * sample.count[clade as usize] as usize <= sample.trees.len() {
                    return (left.0, NONE);
                }
                while let Some((_, child)) = waiting.pop_if(|child| child.0 >= left.0) {
                    let above = &mut parent[child as usize];
                    if size(child) < size(clade) && size(clade) < size(*above) {
                        *above = clade;
                    }
                }
                (left.0, clade)
            };
            root = sample.fold(tree, |place| (place, tree.order[place] as u32), join).1 as usize;
        }
        crate::error::intact(size(root as u32) as usize == sample.n_taxa, "store of trees")?;
        let (mut children, mut n_nodes) = (vec![Vec::new(); parent.len()], 1);
        for (clade, &above) in (0..).zip(&parent).filter(|clade| *clade.1 != NONE) {
            children[above as usize].push(clade);
            n_nodes += 1;
        }
        Ok(Self { sample, root, parent, children, n_nodes })
    }

    fn is_resolved(&self) -> bool {
        self.n_nodes == 2 * self.sample.n_taxa - 1
    }

    /// Adds the other clades that fit, the most frequent first.
    fn add_compatible(&mut self) -> Result<()> {
        let sample = self.sample;
        let (keys, examples) = (sample.keys()?, sample.examples()?);
        // Climbing from a taxon that lies near a clade's top is short even on a ladder.
        let nearest = |a: (u32, u32), b: (u32, u32)| (a.min(b).0 + 1, a.min(b).1);
        let nearest = sample.by_clade((0, 0), |taxon| (0, taxon as u32), nearest)?;
        let is_left = |&clade: &usize| {
            self.parent[clade] == NONE && clade != self.root && sample.count[clade] > 0
        };
        let mut clades: Vec<usize> = (sample.n_taxa..keys.len()).filter(is_left).collect();
        clades.sort_by_key(|&clade| Reverse((sample.count[clade], sample.size[clade])));
        // Where each taxon stands in each tree that has been needed.
        let mut places = vec![Vec::new(); sample.trees.len()];
        for clade in clades {
            sample.job.check()?;
            if self.is_resolved() {
                break;
            }
            let ((tree, start), size) = (examples[clade], sample.size[clade]);
            let (order, place) = (sample.trees[tree as usize].order, &mut places[tree as usize]);
            if place.is_empty() {
                place.resize(sample.n_taxa, 0);
                (0u32..).zip(order).for_each(|(at, &taxon)| place[taxon as usize] = at);
            }
            // A compatible clade is a union of children of the lowest larger node above any of its
            // taxa.
            let mut above = nearest[clade].1 as usize;
            while sample.size[above] <= size && self.parent[above] != NONE {
                above = self.parent[above] as usize;
            }
            let is_inside = |child: &u32| {
                place[nearest[*child as usize].1 as usize].wrapping_sub(start) < size as u32
            };
            let inside = self.children[above].iter().copied().filter(is_inside);
            let key = inside.fold(Key::default(), |key, child| key.plus(keys[child as usize]));
            if key == keys[clade] {
                self.insert(clade, above, is_inside);
            }
        }
        Ok(())
    }

    fn insert(&mut self, clade: usize, above: usize, is_inside: impl Fn(&u32) -> bool) {
        let (inside, mut others): (Vec<u32>, Vec<u32>) =
            self.children[above].iter().copied().partition(is_inside);
        inside.iter().for_each(|&child| self.parent[child as usize] = clade as u32);
        others.push(clade as u32);
        (self.children[clade], self.children[above]) = (inside, others);
        self.parent[clade] = above as u32;
        self.n_nodes += 1;
    }

    fn outline(&self) -> Outline {
        let (mut outline, mut waiting) = (Outline::default(), vec![(self.root as u32, 0)]);
        while let Some((clade, parent)) = waiting.pop() {
            let taxon = if (clade as usize) < self.sample.n_taxa { clade } else { NONE };
            let own = outline.add(parent, taxon, f64::NAN);
            waiting.extend(self.children[clade as usize].iter().map(|&child| (child, own)));
        }
        outline
    }
}

/// The clades that more than half the trees have.
pub fn majority_consensus(sample: &Sample) -> Result<Outline> {
    Ok(Consensus::majority(sample)?.outline())
}

pub fn greedy_consensus(sample: &Sample) -> Result<Outline> {
    let mut consensus = Consensus::majority(sample)?;
    if !consensus.is_resolved() {
        consensus.add_compatible()?;
    }
    Ok(consensus.outline())
}
