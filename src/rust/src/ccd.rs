//! Conditional clade distributions.

use crate::fields::Fields;
use crate::lists::Pieces;
use crate::output::{counts, credible_levels_to_r, numbers, numbers_of};
use crate::samples::{outline_to_r, with_sample, with_samples};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::ccd::{
    Graph, Kind, Listed, Outline, best_trees, clade_probabilities, compare_frequencies, draw_trees,
    entropy_without, held_out, observed_savings, overview, tree_levels, tree_log_probabilities,
    with_drawn_heights,
};

fn read_kind(input: &Fields) -> Result<Kind> {
    Ok(match input.text("model")? {
        "CCD1" => Kind::Ccd1,
        "CCD2" => Kind::Ccd2,
        _ => Kind::Ccd0,
    })
}

#[extendr]
fn rs_ccd(input: Robj) -> Robj {
    respond(input, |input, session| {
        let kind = read_kind(input)?;
        let found = with_sample(input, session, |sample| overview(sample, kind))?;
        let best = found
            .best
            .as_ref()
            .map(|(tree, log)| list!(tree = outline_to_r(tree), log_probability = *log));
        Ok(list!(
            n_clades = found.n_nodes as f64,
            n_splits = found.n_splits as f64,
            entropy = found.entropy,
            log_z = found.log_z,
            best = best.map_or(r!(NULL), Robj::from)
        ))
    })
}

#[extendr]
fn rs_tree_probability(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, log_z) = (read_kind(input)?, input.number("log_z")?);
        Ok(numbers(&with_samples(input, session, |sample, queries| {
            tree_log_probabilities(sample, kind, log_z, queries)
        })?))
    })
}

/// `n` trees: drawn if there is a `seed`, and else the best.
#[extendr]
fn rs_ccd_trees(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, n, seed) = (
            read_kind(input)?,
            input.count("n")?,
            input.optional("seed", |input, _| input.seed())?,
        );
        let trees: Vec<(Outline, f64)> = with_sample(input, session, |sample| {
            sample.job.reserve(100.0 * n as f64 * sample.n_taxa as f64, "The trees")?;
            let graph = Graph::new(sample, kind)?;
            match seed {
                Some(seed) => draw_trees(&graph, n, seed, sample.job, |tree, log, rng| {
                    (with_drawn_heights(sample, tree, rng), log)
                }),
                None => {
                    best_trees(&graph, n, f64::NEG_INFINITY, sample.job, |tree, log| (tree, log))
                }
            }
        })?;
        let logs = numbers_of(trees.iter().map(|tree| tree.1));
        Ok(list!(
            trees = List::from_values(trees.iter().map(|tree| outline_to_r(&tree.0))),
            log_probability = logs
        ))
    })
}

#[extendr]
fn rs_tree_levels(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, logs, seed) =
            (read_kind(input)?, input.numbers("log_probability")?, input.seed()?);
        let effort = (input.count("n_exact")?, input.count("n_draws")?);
        let levels = with_sample(input, session, |sample| {
            tree_levels(&Graph::new(sample, kind)?, logs, effort, seed, sample.job)
        })?;
        Ok(credible_levels_to_r(&levels))
    })
}

/// The columns `size` and `taxa`, the `first` and `second` figure, and each clade's `least` taxon.
fn clades_to_r(input: &Fields, clades: &[Listed]) -> Result<List> {
    let (names, mut taxa) = (input.list("sample")?.labels("taxa")?, Pieces::new(clades.len()));
    for (at, clade) in clades.iter().enumerate() {
        taxa.put_labels(at, &names, clade.taxa.iter().map(|&taxon| taxon as usize));
    }
    Ok(list!(
        size = counts(clades.iter().map(|clade| clade.taxa.len())),
        first = numbers_of(clades.iter().map(|clade| clade.figures[0])),
        second = numbers_of(clades.iter().map(|clade| clade.figures[1])),
        least = counts(clades.iter().map(|clade| clade.taxa[0] as usize)),
        taxa = Robj::from(taxa)
    ))
}

/// The given `clades`, or else all whose probability is at least `least`.
#[extendr]
fn rs_clades(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, least) = (read_kind(input)?, input.number("least")?);
        let from_zero = |taxa: &Robj| {
            taxa.as_integer_slice().unwrap_or_default().iter().map(|taxon| taxon - 1).collect()
        };
        let given = input
            .optional("clades", Fields::items)?
            .map(|items| items.iter().map(from_zero).collect());
        clades_to_r(
            input,
            &with_sample(input, session, |sample| clade_probabilities(sample, kind, given, least))?,
        )
    })
}

/// The clades whose frequency is at least `least` in either sample.
#[extendr]
fn rs_compare_runs(input: Robj) -> Robj {
    respond(input, |input, session| {
        let least = input.number("least")?;
        clades_to_r(input, &with_samples(input, session, |a, b| compare_frequencies(a, b, least))?)
    })
}

/// For each fold, a result for each of the three models.
#[extendr]
fn rs_held_out(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_folds = input.count("n_folds")?;
        let results = with_sample(input, session, |sample| {
            held_out(sample, &[Kind::Ccd0, Kind::Ccd1, Kind::Ccd2], n_folds)
        })?;
        Ok(List::from_values(results.iter().map(|own| {
            list!(
                squared_error = own.squared_error,
                pattern_error = own.pattern_error,
                log_probability = numbers(&own.log_probabilities)
            )
        })))
    })
}

#[extendr]
fn rs_observed_savings(input: Robj) -> Robj {
    respond(input, |input, session| Ok(numbers(&with_sample(input, session, observed_savings)?)))
}

#[extendr]
fn rs_entropy_without(input: Robj) -> Robj {
    respond(input, |input, session| {
        let own = input.list("sample")?;
        let (kind, rooted, taxa) =
            (read_kind(input)?, own.flag("rooted")?, input.indices("taxa", own.length("taxa"))?);
        let entropies: Vec<f64> = with_sample(input, session, |sample| {
            taxa.iter().map(|&taxon| entropy_without(sample, kind, rooted, taxon as u32)).collect()
        })?;
        Ok(numbers(&entropies))
    })
}

extendr_module! {
    mod ccd;
    fn rs_ccd;
    fn rs_tree_probability;
    fn rs_ccd_trees;
    fn rs_tree_levels;
    fn rs_clades;
    fn rs_compare_runs;
    fn rs_held_out;
    fn rs_observed_savings;
    fn rs_entropy_without;
}
