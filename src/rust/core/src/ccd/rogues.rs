//! The entropy that is saved by removing one taxon from every tree.

use super::keys::{Key, KeyFilter, KeyIndex};
use super::{Collector, Graph, Kind, NONE, Sample, overview};
use crate::Result;
use rayon::prelude::*;

/// The entropy of the model of the same trees without `taxon`. It costs as much as the model
/// itself.
pub fn entropy_without(sample: &Sample, kind: Kind, rooted: bool, taxon: u32) -> Result<f64> {
    let mut collector = Collector::new(vec![String::new(); sample.n_taxa - 1], rooted);
    let pruned = |number: usize| {
        let mut outline = sample.outline(&sample.trees[number]).0;
        for own in outline.taxon.iter_mut().filter(|own| (taxon..NONE).contains(own)) {
            *own = if *own == taxon { NONE } else { *own - 1 };
        }
        Ok(outline)
    };
    collector.add_outlines(
        sample.trees.len(),
        pruned,
        |number| format!("tree {}", number + 1),
        sample.job,
    )?;
    Ok(overview(&collector.collected.sample(sample.job)?, kind)?.entropy)
}

/// For each node of a graph of clades, the taxa whose removal gives another node, with that node.
fn smaller_by_one(sample: &Sample, graph: &Graph) -> Result<Vec<Vec<(u32, u32)>>> {
    let (keys, examples) = (sample.keys()?, sample.examples()?);
    let index = KeyIndex::new(graph.clade.iter().map(|&clade| keys[clade as usize]).collect());
    let filter = KeyFilter::new(&index.keys);
    // A smaller node has lost the least taxon or shares it. On a ladder the few that share it are
    // far quicker to try than every taxon.
    let least = sample.by_clade(NONE, |taxon| taxon as u32, u32::min)?;
    let family = |clade: u32| (least[clade as usize], sample.size[clade as usize]);
    let mut families: Vec<_> = graph.clade.iter().map(|&clade| family(clade)).zip(0u32..).collect();
    families.par_sort_unstable();
    let of_node = |(&clade, key): (&u32, &Key)| {
        let without = |&taxon: &i32| {
            let rest = key.minus(index.keys[taxon as usize]);
            Some((taxon as u32, filter.may_hold(rest.1).then(|| index.find(rest))??))
        };
        sample.job.check()?;
        let (first, size) = family(clade);
        let kin = &families[families.partition_point(|own| own.0 < (first, size - 1))..];
        let kin = &kin[..kin.partition_point(|own| own.0 == (first, size - 1))];
        if kin.len() >= size as usize {
            let members = sample.members(clade as usize, examples[clade as usize]);
            return Ok(members.iter().filter_map(without).collect());
        }
        let lacking = |&(_, rest): &(_, u32)| {
            let taxon = index.find(key.minus(index.keys[rest as usize]))?;
            ((taxon as usize) < sample.n_taxa).then_some((taxon, rest))
        };
        Ok(kin.iter().filter_map(lacking).chain(without(&(first as i32))).collect())
    };
    graph.clade.par_iter().zip(&index.keys).map(of_node).collect()
}

/// The savings of all taxa under CCD1, at once. With φ(n) = n ln n, N trees have an entropy of
/// (Σ φ(clade counts) − Σ φ(split counts)) / N. Removing t changes a term only by merging it with
/// another, and that takes two observed clades that differ by t alone.
pub fn observed_savings(sample: &Sample) -> Result<Vec<f64>> {
    let graph = Graph::new(sample, Kind::Ccd1)?;
    let smaller = smaller_by_one(sample, &graph)?;
    let phi = |n: u32| if n > 0 { f64::from(n) * f64::from(n).ln() } else { 0.0 };
    let count = |node: usize| sample.count[graph.clade[node] as usize];
    let split_count = |node: usize, side: u32| {
        graph
            .splits_of(node)
            .find(|&split| graph.splits[split].contains(&side))
            .map_or(0, |split| graph.count[split])
    };
    let (mut savings, mut reduced) = (vec![0.0; sample.n_taxa], Vec::new());
    for (node, own_smaller) in smaller.iter().enumerate() {
        sample.job.check()?;
        for &(taxon, rest) in own_smaller {
            // Where the taxon is one side of the split, the clade vanishes.
            let (vanishing, other) = (split_count(node, taxon), count(rest as usize));
            savings[taxon as usize] += phi(count(node)) + phi(other)
                - phi(other + count(node) - vanishing)
                - phi(vanishing);
        }
        // What each split becomes without a taxon, named by its lesser side.
        reduced.clear();
        for split in graph.splits_of(node) {
            let [a, b] = graph.splits[split];
            for (side, other) in [(a, b), (b, a)] {
                reduced.extend(
                    smaller[side as usize]
                        .iter()
                        .map(|&(taxon, rest)| (taxon, rest.min(other), graph.count[split])),
                );
            }
        }
        reduced.sort_unstable();
        for same in reduced.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (taxon, side, _) = same[0];
            let already = own_smaller
                .iter()
                .find(|own| own.0 == taxon)
                .map_or(0, |own| split_count(own.1 as usize, side));
            let counts = same.iter().map(|split| split.2).chain([already]);
            savings[taxon as usize] += phi(counts.clone().sum()) - counts.map(phi).sum::<f64>();
        }
    }
    Ok(savings.into_iter().map(|saved| saved / sample.trees.len() as f64).collect())
}
