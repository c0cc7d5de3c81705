//! Small samples of trees, and brute force over all their topologies.

use jointasr_core::Job;
use jointasr_core::ccd::{Collected, Collector, Kind, NONE, Outline, Sample};
use jointasr_core::random::{Rng, Seed};
use rand::RngExt;
use std::collections::BTreeSet;

pub const KINDS: [Kind; 3] = [Kind::Ccd0, Kind::Ccd1, Kind::Ccd2];

/// A tree as its clades of two taxa or more, each a set of bits.
pub type Clades = BTreeSet<u32>;

pub fn all_topologies(taxa: u32) -> Vec<Clades> {
    if taxa.count_ones() == 1 {
        return vec![Clades::new()];
    }
    let sides =
        (1..taxa).filter(|side| side & !taxa == 0 && side >> taxa.trailing_zeros() & 1 == 1);
    let join = |side: u32| {
        let others = all_topologies(taxa ^ side);
        let with = move |own: Clades| {
            others
                .iter()
                .map(|other| own.iter().chain(other).copied().chain([taxa]).collect())
                .collect::<Vec<_>>()
        };
        all_topologies(side).into_iter().flat_map(with)
    };
    sides.flat_map(join).collect()
}

pub fn parent_of(tree: &Clades, clade: u32) -> Option<u32> {
    tree.iter()
        .copied()
        .filter(|&other| other != clade && other & clade == clade)
        .min_by_key(|other| other.count_ones())
}

pub fn sides_of(tree: &Clades, clade: u32) -> Vec<u32> {
    let nodes = tree.iter().copied().chain((0..8).map(|taxon| 1 << taxon));
    nodes.filter(|&node| parent_of(tree, node) == Some(clade)).collect()
}

pub fn outline_of(tree: &Clades, rng: &mut Rng) -> Outline {
    let (mut outline, mut waiting) = (Outline::default(), vec![(*tree.last().unwrap(), 0)]);
    while let Some((clade, parent)) = waiting.pop() {
        let own = outline.add(
            parent,
            if clade.count_ones() == 1 { clade.ilog2() } else { NONE },
            rng.random(),
        );
        let mut sides = sides_of(tree, clade);
        sides.sort_by_cached_key(|_| rng.random::<u8>());
        waiting.extend(sides.into_iter().map(|side| (side, own)));
    }
    outline
}

pub fn bits_of(outline: &Outline) -> Vec<u32> {
    let mut bits: Vec<u32> =
        outline.taxon.iter().map(|&taxon| if taxon == NONE { 0 } else { 1 << taxon }).collect();
    (1..bits.len()).rev().for_each(|node| bits[outline.parent[node] as usize] |= bits[node]);
    bits
}

pub fn clades_of(outline: &Outline) -> Clades {
    bits_of(outline).into_iter().filter(|bits| bits.count_ones() > 1).collect()
}

pub fn collect(outlines: &[Outline], n_taxa: usize, rooted: bool) -> Collected {
    let mut collector = Collector::new(vec![String::new(); n_taxa], rooted);
    collector
        .add_outlines(
            outlines.len(),
            |i| Ok(outlines[i].clone()),
            |i| i.to_string(),
            &Job::default(),
        )
        .unwrap();
    collector.collected
}

pub fn frequency(trees: &[Clades], holds: impl Fn(&Clades) -> bool) -> f64 {
    trees.iter().filter(|tree| holds(tree)).count() as f64 / trees.len() as f64
}

pub fn credibility(trees: &[Clades], tree: &Clades) -> f64 {
    tree.iter().map(|clade| frequency(trees, |other| other.contains(clade))).product()
}

/// The probability of every topology, from the definitions.
pub fn naive_law(kind: Kind, trees: &[Clades], all: &[Clades]) -> Vec<f64> {
    let weight = |tree: &Clades| {
        let conditional = |&clade: &u32| {
            let given = |other: &Clades| {
                other.contains(&clade)
                    && (kind == Kind::Ccd1 || parent_of(other, clade) == parent_of(tree, clade))
            };
            frequency(trees, |other| {
                given(other) && sides_of(other, clade) == sides_of(tree, clade)
            }) / frequency(trees, given).max(1e-9)
        };
        let product = credibility(trees, tree);
        if kind == Kind::Ccd0 || product == 0.0 {
            product
        } else {
            tree.iter().map(conditional).product()
        }
    };
    let weights: Vec<f64> = all.iter().map(weight).collect();
    let total: f64 = weights.iter().sum();
    assert!(kind == Kind::Ccd0 || (total - 1.0).abs() < 1e-12);
    weights.iter().map(|weight| weight / total).collect()
}

/// Samples of 3 to 7 taxa, with repeats, and every topology.
pub fn for_samples(n: usize, check: impl Fn(usize, &Sample, &[Clades], &[Outline], &[Clades])) {
    let topologies: Vec<_> = (3..=7).map(|n_taxa| all_topologies((1 << n_taxa) - 1)).collect();
    for seed in 0..n {
        let (rng, all) = (&mut Seed(13).stream(seed), &topologies[seed % 5]);
        let pool: Vec<usize> =
            (0..rng.random_range(1..25)).map(|_| rng.random_range(0..all.len())).collect();
        let trees: Vec<Clades> = (0..rng.random_range(1..40))
            .map(|_| all[pool[rng.random_range(0..pool.len())]].clone())
            .collect();
        let outlines: Vec<Outline> = trees.iter().map(|tree| outline_of(tree, rng)).collect();
        let (collected, job) = (collect(&outlines, 3 + seed % 5, true), Job::default());
        check(seed, &collected.sample(&job).unwrap(), &trees, &outlines, all);
    }
}

/// Joins near neighbours, now and then three at once, so that trees share many clades.
pub fn random_outline(rng: &mut Rng, n_taxa: usize) -> Outline {
    let (mut groups, mut joins): (Vec<usize>, _) = ((0..n_taxa).collect(), Vec::new());
    while groups.len() > 1 {
        let width = groups.len().min(2 + usize::from(rng.random_bool(0.05)));
        let at = rng.random_range(0..=groups.len() - width);
        joins.push(groups.splice(at..at + width, [n_taxa + joins.len()]).collect::<Vec<_>>());
    }
    let (mut outline, mut waiting) = (Outline::default(), vec![(groups[0], 0)]);
    while let Some((node, parent)) = waiting.pop() {
        let own = outline.add(parent, if node < n_taxa { node as u32 } else { NONE }, 1.0);
        waiting.extend(
            node.checked_sub(n_taxa)
                .into_iter()
                .flat_map(|join| &joins[join])
                .map(|&side| (side, own)),
        );
    }
    outline
}
