//! Consensus trees: clades by falling count, each kept if it is compatible with those before it.

use super::keys::Key;
use super::{NONE, Outline, Sample};
use crate::Result;
use std::cmp::Reverse;

struct Kept {
    key: Key,
    size: i32,
    /// Any one of its taxa.
    taxon: usize,
    parent: usize,
    children: Vec<usize>,
}

/// Takes the clades that more than `share` of the trees have: a half for the majority, zero for greedy.
pub fn consensus(sample: &Sample, share: f64) -> Result<Outline> {
    let (n_taxa, keys, examples) = (sample.n_taxa, sample.keys()?, sample.examples()?);
    let is_candidate =
        |&clade: &usize| sample.frequency(clade) > share && (sample.size[clade] as usize) < n_taxa;
    let mut clades: Vec<usize> = (n_taxa..keys.len()).filter(is_candidate).collect();
    clades.sort_by_key(|&clade| Reverse((sample.count[clade], sample.size[clade])));

    let tip =
        |taxon| Kept { key: keys[taxon], size: 1, taxon, parent: n_taxa, children: Vec::new() };
    let mut kept: Vec<Kept> = (0..n_taxa).map(tip).collect();
    kept.push(Kept { size: i32::MAX, children: (0..n_taxa).collect(), ..tip(0) });
    // Where each taxon stands in each tree that has been needed.
    let mut places = vec![Vec::new(); sample.trees.len()];
    for clade in clades {
        sample.job.check()?;
        let ((tree, start), size) = (examples[clade], sample.size[clade]);
        let (order, place) = (sample.trees[tree as usize].order, &mut places[tree as usize]);
        if place.is_empty() {
            place.resize(n_taxa, 0);
            (0u32..).zip(order).for_each(|(at, &taxon)| place[taxon as usize] = at);
        }
        // A compatible clade is a union of children of the lowest larger node above any of its taxa.
        let taxon = order[start as usize] as usize;
        let mut parent = taxon;
        while kept[parent].size <= size {
            parent = kept[parent].parent;
        }
        let is_inside = |child: &usize| place[kept[*child].taxon].wrapping_sub(start) < size as u32;
        let key = kept[parent]
            .children
            .iter()
            .copied()
            .filter(is_inside)
            .fold(Key::default(), |key, child| key.plus(kept[child].key));
        if key == keys[clade] {
            let (children, mut others): (Vec<_>, Vec<_>) =
                kept[parent].children.iter().copied().partition(is_inside);
            let own = kept.len();
            children.iter().for_each(|&child| kept[child].parent = own);
            others.push(own);
            kept[parent].children = others;
            kept.push(Kept { key, size, taxon, parent, children });
        }
        if kept.len() == 2 * n_taxa - 1 {
            break;
        }
    }
    let (mut outline, mut waiting) = (Outline::default(), vec![(n_taxa, 0)]);
    while let Some((node, parent)) = waiting.pop() {
        let own = outline.add(parent, if node < n_taxa { node as u32 } else { NONE }, f64::NAN);
        waiting.extend(kept[node].children.iter().map(|&child| (child, own)));
    }
    Ok(outline)
}
