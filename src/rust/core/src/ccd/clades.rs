//! Lists of a sample's clades, with their taxa.

use super::{Graph, Kind, Matcher, Sample};
use crate::Result;
use rayon::prelude::*;

/// A clade, and two figures about it.
pub struct Listed {
    /// In order.
    pub taxa: Vec<i32>,
    pub figures: [f64; 2],
}

/// Neither a taxon nor all of them.
fn inner_clades<'a>(sample: &'a Sample) -> impl Iterator<Item = usize> + 'a {
    (sample.n_taxa..sample.size.len())
        .filter(|&clade| (sample.size[clade] as usize) < sample.n_taxa)
}

fn list(sample: &Sample, clades: Vec<(usize, [f64; 2])>) -> Result<Vec<Listed>> {
    let n_members: f64 = clades.iter().map(|clade| f64::from(sample.size[clade.0])).sum();
    sample.job.reserve(16.0 * n_members, "The lists of taxa")?;
    let examples = sample.examples()?;
    let with_taxa = |(clade, figures): (usize, [f64; 2])| {
        let mut taxa = sample.members(clade, examples[clade]).to_vec();
        taxa.sort_unstable();
        sample.job.check().map(|()| Listed { taxa, figures })
    };
    clades.into_par_iter().map(with_taxa).collect()
}

/// The frequency and the probability of each of `given`; or else of every clade whose probability
/// is at least `least`.
pub fn clade_probabilities(
    sample: &Sample,
    kind: Kind,
    given: Option<Vec<Vec<i32>>>,
    least: f64,
) -> Result<Vec<Listed>> {
    let probability = Graph::new(sample, kind)?.clade_probabilities(sample.size.len());
    let figures = |clade: usize| [sample.frequency(clade), probability[clade].min(1.0)];
    let Some(given) = given else {
        let probable = inner_clades(sample).filter(|&clade| probability[clade] >= least);
        return list(sample, probable.map(|clade| (clade, figures(clade))).collect());
    };
    let matcher = Matcher::new(sample)?;
    let look_up = |taxa: Vec<i32>| {
        let found = matcher.of_taxa(taxa.iter().map(|&taxon| taxon as usize));
        Listed { taxa, figures: found.map_or([0.0; 2], |clade| figures(clade as usize)) }
    };
    Ok(given.into_iter().map(look_up).collect())
}

/// The frequencies in two samples of the same taxa, of the clades that reach `least` in either.
pub fn compare_frequencies(first: &Sample, second: &Sample, least: f64) -> Result<Vec<Listed>> {
    let frequent = |own: &Sample, other: &Sample| -> Result<Vec<_>> {
        let matched = Matcher::new(other)?.of_sample(own)?;
        let both = |clade: usize| {
            let there = Some(matched[clade] as usize).filter(|&there| there < other.size.len());
            (clade, [own.frequency(clade), there.map_or(0.0, |there| other.frequency(there))])
        };
        Ok(inner_clades(own).map(both).filter(|clade| clade.1[0] >= least).collect())
    };
    let only_second = frequent(second, first)?.into_iter().filter(|clade| clade.1[1] < least);
    let only_second = only_second.map(|(clade, [own, other])| (clade, [other, own])).collect();
    let mut listed = list(first, frequent(first, second)?)?;
    listed.extend(list(second, only_second)?);
    Ok(listed)
}
