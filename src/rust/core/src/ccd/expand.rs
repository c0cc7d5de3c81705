//! Every way to split an observed clade into two observed clades: the splits of CCD0.
//!
//! Taxa are ranked by how many clades hold them, rarest first, and a clade's pivot is its first
//! taxon. One side of any split of P has P's pivot, so only the smaller clades with that pivot are
//! tried, and the other side is looked up by subtracting keys. Clades go by falling pivot and then
//! by size, so both sides of a split come before it.

use super::Sample;
use super::keys::{Key, KeyFilter, KeyIndex};
use crate::Result;
use multiversion::multiversion;
use rayon::prelude::*;
use std::ops::Range;

const PER_TASK: usize = 128;
const PER_WAVE: usize = 64 * PER_TASK;

/// Clades that some tree has, numbered as nodes: the taxa, then the others in the order above.
pub struct Expansion<'a> {
    sample: &'a Sample<'a>,
    pub clade: Vec<u32>,
    index: KeyIndex,
    filter: KeyFilter,
    /// The second half of each key, and bits that only a superset has all of.
    half: Vec<u64>,
    signature: Vec<u64>,
    pivot: Vec<u32>,
    /// By taxon, the first node that has it as pivot.
    first: Vec<u32>,
}

/// The splits of some consecutive nodes.
struct Found {
    splits: Vec<[u32; 2]>,
    starts: Vec<usize>,
}

fn ranked_taxa(sample: &Sample) -> Result<Vec<u32>> {
    let (mut holding, mut seen) = (vec![0i64; sample.n_taxa], vec![false; sample.size.len()]);
    for tree in &sample.trees {
        sample.job.check()?;
        let mut steps = vec![0; sample.n_taxa + 1];
        sample.fold(
            tree,
            |place| (place, place + 1),
            |gap, (start, _), (_, end)| {
                let is_new = !std::mem::replace(&mut seen[tree.clade[gap] as usize], true);
                (steps[start], steps[end]) =
                    (steps[start] + i64::from(is_new), steps[end] - i64::from(is_new));
                (start, end)
            },
        );
        let mut open = 0;
        for (&taxon, step) in tree.order.iter().zip(steps) {
            open += step;
            holding[taxon as usize] += open;
        }
    }
    let mut taxa: Vec<u32> = (0..sample.n_taxa as u32).collect();
    taxa.sort_by_key(|&taxon| holding[taxon as usize]);
    Ok(taxa)
}

impl<'a> Expansion<'a> {
    pub fn new(sample: &'a Sample) -> Result<Self> {
        let (n_taxa, ranked) = (sample.n_taxa, ranked_taxa(sample)?);
        let mut rank = vec![0; n_taxa];
        (0u32..).zip(&ranked).for_each(|(own, &taxon)| rank[taxon as usize] = own);
        let of_taxon =
            |taxon: usize| (Key::of_taxon(taxon), 1u64 << (rank[taxon] % 64), rank[taxon]);
        let features = sample.by_clade(Default::default(), of_taxon, |a, b| {
            (a.0.plus(b.0), a.1 | b.1, a.2.min(b.2))
        })?;

        let present = (n_taxa..features.len()).filter(|&clade| sample.count[clade] > 0);
        let mut sorted: Vec<_> = present
            .map(|clade| {
                (u64::from(!features[clade].2) << 32 | sample.size[clade] as u64, clade as u32)
            })
            .collect();
        sorted.par_sort_unstable();
        let clade: Vec<u32> =
            (0..n_taxa as u32).chain(sorted.into_iter().map(|entry| entry.1)).collect();
        let features = || clade.iter().map(|&clade| features[clade as usize]);
        let (keys, signature): (Vec<Key>, _) = features().map(|own| (own.0, own.1)).unzip();
        let pivot: Vec<u32> = features().map(|own| ranked[own.2 as usize]).collect();
        let mut first = vec![0; n_taxa];
        (n_taxa..clade.len()).rev().for_each(|node| first[pivot[node] as usize] = node as u32);
        let (half, filter) = (keys.iter().map(|key| key.1).collect(), KeyFilter::new(&keys));
        Ok(Self {
            sample,
            clade,
            index: KeyIndex::new(keys),
            filter,
            half,
            signature,
            pivot,
            first,
        })
    }

    /// Gives `take` the splits of every node after the taxa, in order. The next wave is found
    /// meanwhile.
    pub fn each(&self, mut take: impl FnMut(&[[u32; 2]]) -> Result<()> + Send) -> Result<()> {
        let (job, n_nodes) = (self.sample.job, self.clade.len());
        job.begin(n_nodes);
        let mut ready: Vec<Found> = Vec::new();
        for start in (self.sample.n_taxa..n_nodes + PER_WAVE).step_by(PER_WAVE) {
            let end = n_nodes.min(start + PER_WAVE);
            let task = |first: usize| {
                job.advance(PER_TASK).map(|()| find_splits(self, first..end.min(first + PER_TASK)))
            };
            let pass_on = || {
                ready.iter().try_for_each(|found| {
                    found
                        .starts
                        .windows(2)
                        .try_for_each(|ends| take(&found.splits[ends[0]..ends[1]]))
                })
            };
            let (passed, next) = rayon::join(pass_on, || {
                (start..end).into_par_iter().step_by(PER_TASK).map(task).collect::<Result<Vec<_>>>()
            });
            ready = passed.and(next)?;
        }
        Ok(())
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+avx512dq+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2"
))]
fn find_splits(expansion: &Expansion, parents: Range<usize>) -> Found {
    let (mut found, mut likely) = (Found { splits: Vec::new(), starts: vec![0] }, Vec::new());
    for parent in parents {
        let pivot = expansion.pivot[parent];
        let first = expansion.first[pivot as usize] as usize;
        let (key, outside) = (expansion.index.keys[parent], !expansion.signature[parent]);
        likely.resize(likely.len().max(parent - first + 2), 0);
        likely[0] = pivot;
        let mut n_likely = 1;
        for (block, signatures) in expansion.signature[first..parent].chunks(64).enumerate() {
            let mut inside = 0u64;
            for (bit, signature) in signatures.iter().enumerate() {
                inside |= u64::from(signature & outside == 0) << bit;
            }
            while inside != 0 {
                let node = first + 64 * block + inside.trailing_zeros() as usize;
                likely[n_likely] = node as u32;
                n_likely += usize::from(
                    expansion.filter.may_hold(key.1.wrapping_sub(expansion.half[node])),
                );
                inside &= inside - 1;
            }
        }
        for &side in &likely[..n_likely] {
            if let Some(other) =
                expansion.index.find(key.minus(expansion.index.keys[side as usize]))
            {
                found.splits.push([side, other]);
            }
        }
        found.starts.push(found.splits.len());
    }
    found
}
