//! The connected parts of the tree that are in doubt, each with its most probable scenarios.

use crate::Result;
use crate::histories::{Best, Chain, Wanted, enumerate};
use crate::model::{Posterior, State, greatest};
use crate::tree::{Node, Shape};
use rayon::prelude::*;

pub struct Region {
    /// In preorder.
    pub nodes: Vec<Node>,
    /// A state for each of `nodes`, and its log probability whatever happened elsewhere. Best
    /// first.
    pub scenarios: Vec<(Vec<State>, f64)>,
    /// The expected number of `nodes` that are not in their most probable state.
    pub doubt: f64,
}

/// A node is in doubt if no state has more than `1 − doubt`. The most doubtful region comes first.
pub fn uncertain_regions(
    posterior: &Posterior,
    doubt: f64,
    n_scenarios: usize,
) -> Result<Vec<Region>> {
    let (shape, k, marginals) = (posterior.shape(), posterior.n_states(), posterior.marginals()?);
    let row = |node: Node| &marginals[node.index() * k..][..k];
    // Each region's nodes, with the places of their parents among them.
    let mut members: Vec<(Vec<Node>, Vec<Node>)> = Vec::new();
    let mut home: Vec<Option<(usize, Node)>> = vec![None; shape.n_inner()];
    for node in shape.inner().filter(|&node| greatest(row(node)) <= 1.0 - doubt) {
        let (region, parent) = home[shape.parent[node]].unwrap_or((members.len(), Node::ROOT));
        members.resize_with(members.len().max(region + 1), Default::default);
        home[node] = Some((region, Node::at(members[region].0.len())));
        members[region].0.push(node);
        members[region].1.push(parent);
    }
    let cells = |size: f64| (size + 2.0) * (k as f64).powf(size).min(n_scenarios as f64);
    let n_cells: f64 = members.iter().map(|region| cells(region.0.len() as f64)).sum();
    posterior.job().reserve(48.0 * n_cells, "The scenarios")?;
    posterior.job().begin(members.len());
    let solve = |(nodes, parents): (Vec<Node>, Vec<Node>)| {
        let scenarios = best_scenarios(
            posterior,
            &nodes,
            &Shape::new(parents, nodes.len()),
            row(nodes[0]),
            n_scenarios,
        )?;
        let doubt = nodes.iter().map(|&node| 1.0 - greatest(row(node))).sum();
        posterior.job().advance(1)?;
        Ok(Region { nodes, scenarios, doubt })
    };
    let mut regions = members.into_par_iter().map(solve).collect::<Result<Vec<_>>>()?;
    regions.sort_by(|a, b| b.doubt.total_cmp(&a.doubt));
    Ok(regions)
}

/// A connected part of a Markov chain is a chain too, started from the marginal of its top node.
fn best_scenarios(
    posterior: &Posterior,
    nodes: &[Node],
    shape: &Shape,
    top: &[f64],
    n: usize,
) -> Result<Vec<(Vec<State>, f64)>> {
    let (k, job) = (posterior.n_states(), posterior.job());
    job.reserve((nodes.len() * 8 * k * k) as f64, "The transitions of a region")?;
    let mut table = vec![0.0; nodes.len() * k * k];
    // The log probability of the best way to go on below each node, for each of its states.
    let mut onward = vec![0.0; nodes.len() * k];
    let (mut reader, mut log_best) = (posterior.reader(), 0.0);
    for place in shape.inner().rev() {
        job.check()?;
        let logs = &onward[place.index() * k..][..k];
        let scale = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let below: Vec<f64> = logs.iter().map(|log| (log - scale).exp()).collect();
        for (from, row) in table[place.index() * k * k..][..k * k].chunks_exact_mut(k).enumerate() {
            match place {
                Node::ROOT => row.copy_from_slice(top),
                _ => posterior.conditional(&mut reader, nodes[place], from, row),
            }
            row.iter_mut().zip(&below).for_each(|(weight, below)| *weight *= below);
            log_best = scale + greatest(row).ln();
            onward[shape.parent[place].index() * k + from] += log_best;
        }
    }
    let chain = Chain::from_table(shape, k, table, job);
    let listed = enumerate(&chain, &Best::follow(&chain, log_best)?, Wanted::First(n), n)?;
    let mut history = listed.set.unpacker();
    let scenario = |(index, &log)| history.load(index).map(|()| (history.states.clone(), log));
    listed.log_probability.iter().enumerate().map(scenario).collect()
}
