//! Events in stored histories.

use crate::fields::Fields;
use crate::fitted::{Stored, Trait, TraitFields};
use crate::output::{counts, integers, node_numbers, numbers_of};
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::error::intact;
use jointasr_core::events::{
    Classifier, ClusterCounts, NO_STATE, Rules, TipCall, Tracer, View, call_tips, introductions,
    transition_counts,
};
use jointasr_core::histories::HistorySet;
use jointasr_core::random::Seed;
use jointasr_core::tree::Tree;
use jointasr_core::{Job, Result};

/// The `view` field that `event_view()` makes in R.
pub fn read_view(input: &Fields) -> Result<View> {
    let fit = input.optional("histories", Fields::list)?.as_ref().unwrap_or(input).list("fit")?;
    let view = input.list("view")?;
    let n_groups = view.length("labels");
    let of_state =
        view.indices("of_state", n_groups)?.into_iter().map(|group| group as u16).collect();
    View::new(of_state, n_groups, fit.list("evidence")?.numbers("support")?)
}

/// Keeps alive the lists of an input with the fields `histories` and `view`.
pub struct TracedFields {
    histories: Fields,
    fit: TraitFields,
    view: View,
}

pub struct Traced<'a> {
    data: Trait<'a>,
    stored: Stored<'a>,
    view: &'a View,
    pub weights: &'a [f64],
}

impl TracedFields {
    pub fn new(input: &Fields) -> Result<Self> {
        let histories = input.list("histories")?;
        let fit = TraitFields::new(&histories)?;
        Ok(Self { view: read_view(input)?, histories, fit })
    }

    pub fn read(&self) -> Result<Traced<'_>> {
        let weights = self.histories.numbers("weight")?;
        intact(
            weights.len() == self.histories.length("ends") && !weights.is_empty(),
            "list of weights",
        )?;
        Ok(Traced {
            data: self.fit.read()?,
            stored: Stored::read(&self.histories)?,
            view: &self.view,
            weights,
        })
    }
}

impl Traced<'_> {
    pub fn with_tracer<T>(
        &self,
        job: &Job,
        seed: Seed,
        work: impl FnOnce(&Tracer, &HistorySet) -> Result<T>,
    ) -> Result<T> {
        self.data.with_process(job, |process, evidence, _| {
            work(
                &Tracer::new(process, &evidence, self.view, seed)?,
                &self.stored.set(process.layout.tree, self.data.n_states)?,
            )
        })
    }
}

fn trace<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Traced, &Tracer, &HistorySet) -> Result<T> + Send,
) -> Result<T> {
    let fields = TracedFields::new(input)?;
    let (traced, seed) = (fields.read()?, input.seed()?);
    session.run(|job| traced.with_tracer(job, seed, |tracer, set| work(&traced, tracer, set)))
}

fn group_number(group: u16) -> i32 {
    if group == NO_STATE { i32::na() } else { i32::from(group) + 1 }
}

/// A column for each history: see `transition_counts`.
#[extendr]
fn rs_transitions(input: Robj) -> Robj {
    respond(input, |input, session| {
        let table = trace(input, session, |traced, tracer, set| {
            let n_groups = traced.view.n_groups;
            tracer
                .job()
                .reserve(32.0 * (set.len() * n_groups * n_groups) as f64, "The table of changes")?;
            Ok(tracer
                .map(set, || (), |(), groups| transition_counts(tracer.tree(), groups, n_groups))?
                .concat())
        })?;
        Ok(integers(&table))
    })
}

/// The groups of all nodes in the first history, in ape's order.
#[extendr]
fn rs_node_groups(input: Robj) -> Robj {
    respond(input, |input, session| {
        let groups = trace(input, session, |_, tracer, set| {
            let (tree, mut out) = (tracer.tree(), Vec::new());
            let nodes = tree.by_number().iter();
            tracer.each(set, 0..1, |_, groups| {
                out.extend(nodes.clone().map(|&node| group_number(groups[node])))
            })?;
            Ok(out)
        })?;
        Ok(integers(&groups))
    })
}

#[extendr]
fn rs_introductions(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (found, nodes) = trace(input, session, |_, tracer, set| {
            let tree = tracer.tree();
            let mut in_first = 0;
            tracer.each(set, 0..1, |_, groups| {
                in_first = introductions(tree, groups, &mut Vec::new()).len()
            })?;
            tracer
                .job()
                .reserve(80.0 * (in_first * set.len()) as f64, "The list of introductions")?;
            let found =
                tracer.map(set, Vec::new, |origin, groups| introductions(tree, groups, origin))?;
            let nodes = node_numbers(tree, found.iter().flatten().map(|one| one.node));
            Ok((found, nodes))
        })?;
        let all = || found.iter().flatten();
        Ok(list!(
            n = counts(found.iter().map(Vec::len)),
            node = integers(&nodes),
            from = integers(&all().map(|one| group_number(one.from)).collect::<Vec<_>>()),
            to = counts(all().map(|one| usize::from(one.to) + 1)),
            size = counts(all().map(|one| one.size as usize))
        ))
    })
}

fn read_rules(input: &Fields) -> Result<Rules> {
    intact(input.list("view")?.length("labels") == 2, "view")?;
    Ok(if input.text("rules")? == "phyloAMR" { Rules::PhyloAmr } else { Rules::Paper })
}

fn hosts_by_position(tree: &Tree, hosts: &[i32]) -> Result<Vec<u32>> {
    intact(hosts.len() == tree.n_tips(), "list of hosts")?;
    Ok(tree.tips().map(|tip| hosts[tree.ape[tip].index()] as u32).collect())
}

#[extendr]
fn rs_clusters(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (hosts, rules) = (input.integers("hosts")?, read_rules(input)?);
        let rows = trace(input, session, |_, tracer, set| {
            let hosts = hosts_by_position(tracer.tree(), hosts)?;
            let classifier = || Classifier::new(tracer.tree(), &hosts, rules);
            tracer.map(set, classifier, Classifier::classify)
        })?;
        let column =
            |of: fn(&ClusterCounts) -> u32| counts(rows.iter().map(|row| of(row) as usize));
        Ok(list!(
            singletons = column(|row| row.singletons),
            singleton_isolates = column(|row| row.singleton_isolates),
            clusters = column(|row| row.clusters),
            cluster_isolates = column(|row| row.cluster_isolates),
            median_size = numbers_of(rows.iter().map(|row| row.median_size)),
            revertant_isolates = column(|row| row.revertant_isolates),
            revertant_clusters = column(|row| row.revertant_clusters)
        ))
    })
}

/// Each tip's call and group in one history, and tips × (revertant, singleton, cluster) over all.
#[extendr]
fn rs_classify_tips(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (hosts, rules) = (input.integers("hosts")?, read_rules(input)?);
        let shown = input.indices("history", input.list("histories")?.length("ends"))?[0];
        let tips = trace(input, session, |traced, tracer, set| {
            let hosts = hosts_by_position(tracer.tree(), hosts)?;
            call_tips((tracer, set), traced.weights, (&hosts, rules), shown)
        })?;
        let group = |tip: &TipCall| tip.group.map_or(i32::na(), |node| node.0 as i32);
        let shares = (0..3).flat_map(|call| tips.iter().map(move |tip| tip.shares[call]));
        Ok(list!(
            call = counts(tips.iter().map(|tip| tip.call as usize + 1)),
            group = integers(&tips.iter().map(group).collect::<Vec<_>>()),
            shares = numbers_of(shares)
        ))
    })
}

extendr_module! {
    mod events;
    fn rs_transitions;
    fn rs_node_groups;
    fn rs_introductions;
    fn rs_clusters;
    fn rs_classify_tips;
}
