//! What follows from a sample of trees.

use crate::fields::Fields;
use crate::output::{counts, credible_levels_to_r, integers, numbers};
use crate::samples::{Labelled, SampleFields, kind_named, outline_to_r, with_sample};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::ccd::{
    ColumnSummary, Graph, Kind, Matcher, NodeSummary, Outline, Sample, Spread, annotate,
    best_trees, consensus, draw_trees, entropy_without, held_out, hipstr, most_credible,
    observed_savings, overview, tree_levels, tree_log_probabilities, with_drawn_heights,
};
use jointasr_core::error::intact;

fn kind(input: &Fields) -> Result<Kind> {
    input.text("model").map(kind_named)
}

#[extendr]
fn rs_ccd(input: Robj) -> Robj {
    respond(input, |input, session| {
        let kind = kind(input)?;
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

/// The topology of a summary tree, and for the MCC tree its place in the sample.
#[extendr]
fn rs_summary_topology(input: Robj) -> Robj {
    respond(input, |input, session| {
        let method = input.text("method")?;
        let (tree, place) = with_sample(input, session, |sample| match method {
            "mcc" => Ok(most_credible(sample))
                .map(|place| (sample.outline(&sample.trees[place]).0, place + 1)),
            "hipstr" | "mrhipstr" => Ok((hipstr(sample, method == "mrhipstr")?, 0)),
            _ => Ok((consensus(sample, if method == "majority" { 0.5 } else { 0.0 })?, 0)),
        })?;
        Ok(list!(tree = outline_to_r(&tree), place = place as i32))
    })
}

fn spreads_to_r<'a>(spreads: impl Iterator<Item = &'a Spread> + Clone) -> List {
    let column = |part: fn(&Spread) -> f64| numbers(&spreads.clone().map(part).collect::<Vec<_>>());
    list!(
        mean = column(|s| s.mean),
        median = column(|s| s.median),
        lower = column(|s| s.lower),
        upper = column(|s| s.upper)
    )
}

fn column_to_r(nodes: &[&NodeSummary], column: usize) -> List {
    let (mut spreads, mut shares) = (Vec::new(), Vec::new());
    for (node, summary) in nodes.iter().enumerate() {
        match &summary.columns[column] {
            ColumnSummary::Numbers(spread) => spreads.push(*spread),
            ColumnSummary::Levels(levels) => {
                shares.extend(levels.iter().map(|&(level, share)| (node + 1, level + 1, share)))
            }
        }
    }
    if !spreads.is_empty() {
        return spreads_to_r(spreads.iter());
    }
    let share = numbers(&shares.iter().map(|own| own.2).collect::<Vec<_>>());
    list!(
        node = counts(shares.iter().map(|own| own.0)),
        level = counts(shares.iter().map(|own| own.1)),
        share = share
    )
}

/// Every node of `target`, in ape's order.
#[extendr]
fn rs_annotate(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (target, columns) = (input.list("target")?, input.list("sample")?.lists("columns")?);
        let is_text: Vec<bool> = columns.iter().map(|column| column.length("levels") > 0).collect();
        let (target, by_ancestor, level) =
            (Labelled::read(&target)?, input.flag("by_ancestor")?, input.number("level")?);
        let rooted = input.list("sample")?.flag("rooted")?;
        let (tree, found) = with_sample(input, session, |sample| {
            let (tree, outline) = target.outline(sample.n_taxa)?;
            Ok((tree, annotate(sample, rooted, &outline, &is_text, by_ancestor, level)?))
        })?;
        let by_number = || tree.by_number().iter().map(|&node| &found.nodes[node]);
        let nodes: Vec<_> = by_number().map(|node| &node.0).collect();
        Ok(list!(
            support = numbers(&nodes.iter().map(|node| node.support).collect::<Vec<_>>()),
            log_clade_credibility = found.log_clade_credibility,
            is_resolved = found.is_resolved,
            above = spreads_to_r(by_number().map(|node| &node.1)),
            height = spreads_to_r(nodes.iter().map(|node| &node.height)),
            columns =
                List::from_values((0..is_text.len()).map(|column| column_to_r(&nodes, column)))
        ))
    })
}

/// Runs `work` on the fields `sample` and `other`, which must have the same taxa.
fn with_samples<T: Send>(
    input: &Fields,
    session: &crate::session::Session,
    work: impl FnOnce(&Sample, &Sample) -> Result<T> + Send,
) -> Result<T> {
    let fields = SampleFields::new(input, "other")?;
    let other = fields.read()?;
    with_sample(input, session, |sample| {
        let other = other.sample(sample.job)?;
        intact(other.n_taxa == sample.n_taxa, "list of taxa")?;
        work(sample, &other)
    })
}

#[extendr]
fn rs_tree_probability(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, log_z) = (kind(input)?, input.number("log_z")?);
        Ok(numbers(&with_samples(input, session, |sample, queries| {
            tree_log_probabilities(sample, kind, log_z, queries)
        })?))
    })
}

/// `n` trees: drawn if there is a `seed`, and else the best.
#[extendr]
fn rs_ccd_trees(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, n, seed) =
            (kind(input)?, input.count("n")?, input.optional("seed", |input, _| input.seed())?);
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
        let logs = numbers(&trees.iter().map(|tree| tree.1).collect::<Vec<_>>());
        Ok(list!(
            trees = List::from_values(trees.iter().map(|tree| outline_to_r(&tree.0))),
            log_probability = logs
        ))
    })
}

#[extendr]
fn rs_tree_levels(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, logs, seed) = (kind(input)?, input.numbers("log_probability")?, input.seed()?);
        let effort = (input.count("n_exact")?, input.count("n_draws")?);
        let levels = with_sample(input, session, |sample| {
            tree_levels(&Graph::new(sample, kind)?, logs, effort, seed, sample.job)
        })?;
        Ok(credible_levels_to_r(&levels))
    })
}

fn members_to_r(members: &[Vec<i32>]) -> List {
    List::from_values(members.iter().map(|taxa| integers(taxa)))
}

/// The taxa of clades, counted from one and in order.
fn members(sample: &Sample, clades: &[usize]) -> Result<Vec<Vec<i32>>> {
    sample.job.reserve(
        clades.iter().map(|&clade| 16.0 * f64::from(sample.size[clade])).sum(),
        "The lists of taxa",
    )?;
    let examples = sample.examples()?;
    let sorted = |&clade: &usize| {
        let mut taxa: Vec<i32> =
            sample.members(clade, examples[clade]).iter().map(|taxon| taxon + 1).collect();
        taxa.sort_unstable();
        taxa
    };
    Ok(clades.iter().map(sorted).collect())
}

fn inner_clades<'a>(sample: &'a Sample) -> impl Iterator<Item = usize> + 'a {
    (sample.n_taxa..sample.size.len())
        .filter(|&clade| (sample.size[clade] as usize) < sample.n_taxa)
}

/// The given `clades`, or else all whose probability is at least `least`.
#[extendr]
fn rs_clades(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (kind, least) = (kind(input)?, input.number("least")?);
        let given: Option<Vec<Vec<i32>>> = input
            .optional("clades", Fields::items)?
            .map(|items| items.iter().filter_map(|taxa| taxa.as_integer_vector()).collect());
        let (taxa, figures) = with_sample(input, session, |sample| {
            let probability = Graph::new(sample, kind)?.clade_probabilities(sample.size.len());
            let figures = |clade: usize| (sample.frequency(clade), probability[clade].min(1.0));
            let Some(given) = given else {
                let clades: Vec<usize> =
                    inner_clades(sample).filter(|&clade| probability[clade] >= least).collect();
                return Ok((
                    members(sample, &clades)?,
                    clades.into_iter().map(figures).collect::<Vec<_>>(),
                ));
            };
            let matcher = Matcher::new(sample)?;
            let find =
                |taxa: &Vec<i32>| matcher.of_taxa(taxa.iter().map(|&taxon| taxon as usize - 1));
            let found = given
                .iter()
                .map(|taxa| find(taxa).map_or((0.0, 0.0), |clade| figures(clade as usize)))
                .collect();
            Ok((given, found))
        })?;
        let (frequency, probability): (Vec<_>, Vec<_>) = figures.into_iter().unzip();
        Ok(list!(
            taxa = members_to_r(&taxa),
            frequency = numbers(&frequency),
            probability = numbers(&probability)
        ))
    })
}

/// The clades whose frequency is at least `least` in either sample.
#[extendr]
fn rs_compare_runs(input: Robj) -> Robj {
    respond(input, |input, session| {
        let least = input.number("least")?;
        let (taxa, first, second) = with_samples(input, session, |a, b| {
            let (mut taxa, mut pairs) = (Vec::new(), Vec::new());
            for (own, other, is_second) in [(a, b, false), (b, a, true)] {
                let matched = Matcher::new(other)?.of_sample(own)?;
                let there = |clade: usize| {
                    other
                        .count
                        .get(matched[clade] as usize)
                        .map_or(0.0, |_| other.frequency(matched[clade] as usize))
                };
                let is_new = |&clade: &usize| {
                    own.frequency(clade) >= least && !(is_second && there(clade) >= least)
                };
                let clades: Vec<usize> = inner_clades(own).filter(is_new).collect();
                pairs.extend(clades.iter().map(|&clade| {
                    if is_second {
                        (there(clade), own.frequency(clade))
                    } else {
                        (own.frequency(clade), there(clade))
                    }
                }));
                taxa.extend(members(own, &clades)?);
            }
            let (first, second): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            Ok((taxa, first, second))
        })?;
        Ok(list!(taxa = members_to_r(&taxa), first = numbers(&first), second = numbers(&second)))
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
            (kind(input)?, own.flag("rooted")?, input.indices("taxa", own.length("taxa"))?);
        let entropies: Vec<f64> = with_sample(input, session, |sample| {
            taxa.iter().map(|&taxon| entropy_without(sample, kind, rooted, taxon as u32)).collect()
        })?;
        Ok(numbers(&entropies))
    })
}

extendr_module! {
    mod ccd;
    fn rs_ccd;
    fn rs_summary_topology;
    fn rs_annotate;
    fn rs_tree_probability;
    fn rs_ccd_trees;
    fn rs_tree_levels;
    fn rs_clades;
    fn rs_compare_runs;
    fn rs_held_out;
    fn rs_observed_savings;
    fn rs_entropy_without;
}
