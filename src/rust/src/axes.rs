//! Distances, axes and regions.

use crate::fields::Fields;
use crate::fitted::{Stored, with_posterior};
use crate::histories::with_set;
use crate::output::{
    counts, dist, history_numbers, integers, node_matrix, node_numbers, numbers, numbers_of,
    state_number,
};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::axes::{
    Affinities, Condition, Distances, Stopping, assign, disagreement, exact_axes, tally_states,
    uncertain_regions,
};
use jointasr_core::error::intact;
use jointasr_core::tree::Node;
use jointasr_core::{Error, Result};
use rayon::prelude::*;

#[extendr]
fn rs_distances(input: Robj) -> Robj {
    respond(input, |input, session| {
        dist(input.list("histories")?.length("ends"), |out| {
            with_set(input, session, |tree, set, job| {
                Distances::new(tree, set, job)?.all_pairs(out)
            })
        })
    })
}

#[extendr]
fn rs_medoid(input: Robj) -> Robj {
    respond(input, |input, session| {
        let weights = input.numbers("weight")?;
        with_set(input, session, |tree, set, job| {
            Ok(Distances::new(tree, set, job)?.medoid(weights)? as i32 + 1)
        })
    })
}

/// A 2 × histories matrix for each of `n_runs` seeds.
#[extendr]
fn rs_embed(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (perplexity, n_runs, seed) =
            (input.number("perplexity")?, input.count("n_runs")?, input.seed()?);
        let runs: Vec<Vec<f64>> = with_set(input, session, |tree, set, job| {
            intact(set.len() > 1, "store of histories")?;
            let count = ((3.0 * perplexity) as usize).clamp(1, set.len() - 1);
            let affinities =
                Affinities::new(&Distances::new(tree, set, job)?.neighbours(count)?, perplexity);
            job.begin(n_runs * Affinities::N_STEPS);
            let embed = |run| {
                Ok(affinities
                    .embed(seed.part(run), job)?
                    .into_iter()
                    .flatten()
                    .map(f64::from)
                    .collect())
            };
            (0..n_runs).into_par_iter().map(embed).collect()
        })?;
        Ok(List::from_values(runs.iter().map(|run| numbers(run))))
    })
}

/// `labels` is runs × histories.
#[extendr]
fn rs_disagreement(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (labels, n_runs) = (input.integers("labels")?, input.count("n_runs")?);
        dist(labels.len() / n_runs, |out| {
            session.run(|_| {
                disagreement(labels, n_runs, out);
                Ok(())
            })
        })
    })
}

#[extendr]
fn rs_tally_states(input: Robj) -> Robj {
    respond(input, |input, session| {
        let columns = input.items("columns")?;
        let columns: Option<Vec<&[i32]>> =
            columns.iter().map(|column| column.as_integer_slice()).collect();
        let columns = columns.ok_or_else(|| Error::damaged("table of states"))?;
        let (clusters, weights) = (input.integers("clusters")?, input.numbers("weights")?);
        let sizes = (input.count("n_clusters")?, input.count("n_states")?);
        Ok(numbers(&session.run(|_| tally_states(&columns, clusters, weights, sizes))?))
    })
}

#[extendr]
fn rs_exact_axes(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_states = input.list("fit")?.length("states");
        let histories = input.optional("histories", Fields::list)?;
        let stored = histories.as_ref().map(Stored::read).transpose()?;
        let clade = input.optional("clade", Fields::count)?;
        let stopping = Stopping {
            most_axes: input.count("most_axes")?,
            least_share: input.number("least_share")?,
        };
        let (found, shaped, clusters) = with_posterior(input, session, |posterior| {
            let tree = posterior.tree();
            let top = clade.map_or(Ok(Node::ROOT), |number| tree.find(number as i32))?;
            let mut found = exact_axes(posterior, tree.clade(top), stopping)?;
            let clusters = match stored {
                Some(stored) => assign(&found.axes, &stored.set(tree, n_states)?, posterior.job())?,
                None => Vec::new(),
            };
            let mut shaped = Vec::new();
            for axis in &mut found.axes {
                axis.marginals = node_matrix(tree, &axis.marginals);
                shaped.push((
                    node_numbers(tree, axis.rule.iter().map(|c| c.node)),
                    history_numbers(tree, &axis.best.states),
                ));
            }
            Ok((found, shaped, clusters))
        })?;
        let axes = found.axes.iter().zip(shaped).map(|(axis, (nodes, best))| {
            let rule = |part: fn(&Condition) -> i32| {
                integers(&axis.rule.iter().map(part).collect::<Vec<_>>())
            };
            list!(
                node = integers(&nodes),
                state = rule(|condition| state_number(condition.state)),
                holds = rule(|condition| condition.holds.into()),
                probability = axis.probability,
                marginals = numbers(&axis.marginals),
                best = integers(&best)
            )
        });
        Ok(list!(
            axes = List::from_values(axes),
            cluster = counts(clusters.iter().map(|axis| axis.map_or(0, |axis| axis + 1))),
            variation = found.variation,
            within = found.within
        ))
    })
}

/// The regions' nodes, and their scenarios' states, each end to end.
#[extendr]
fn rs_regions(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (doubt, n) = (input.number("doubt")?, input.count("n_scenarios")?);
        let (regions, nodes) = with_posterior(input, session, |posterior| -> Result<_> {
            let regions = uncertain_regions(posterior, doubt, n)?;
            let nodes = node_numbers(
                posterior.tree(),
                regions.iter().flat_map(|region| region.nodes.iter().copied()),
            );
            Ok((regions, nodes))
        })?;
        let scenarios = || regions.iter().flat_map(|region| &region.scenarios);
        Ok(list!(
            nodes = integers(&nodes),
            n_nodes = counts(regions.iter().map(|region| region.nodes.len())),
            n_scenarios = counts(regions.iter().map(|region| region.scenarios.len())),
            doubt = numbers_of(regions.iter().map(|region| region.doubt)),
            log_probability = numbers_of(scenarios().map(|scenario| scenario.1)),
            states = counts(
                scenarios().flat_map(|scenario| scenario.0.iter().map(|state| state.index() + 1))
            )
        ))
    })
}

extendr_module! {
    mod axes;
    fn rs_distances;
    fn rs_medoid;
    fn rs_embed;
    fn rs_disagreement;
    fn rs_tally_states;
    fn rs_exact_axes;
    fn rs_regions;
}
