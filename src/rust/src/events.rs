//! Events in histories, and their exact distributions.

use crate::fields::Fields;
use crate::fitted::{Stored, Trait, TraitFields, with_posterior};
use crate::output::{by_column, counts, integers, node_numbers, numbers};
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::error::intact;
use jointasr_core::events::{
    Call, Classifier, CountLaw, EdgeLaw, NO_STATE, Rules, Tracer, View, count_law, introductions,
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
            tracer.map(
                set,
                || Classifier::new(tracer.tree(), &hosts, rules),
                |classifier, states| {
                    let found = classifier.classify(states);
                    let sizes = &found.cluster_sizes;
                    let middle = |at: usize| sizes.get(at / 2).copied().unwrap_or(0);
                    let twice_median = middle(sizes.len().saturating_sub(1)) + middle(sizes.len());
                    let (n, isolates) = (sizes.len() as u32, sizes.iter().sum());
                    [
                        found.singletons,
                        found.singleton_isolates,
                        n,
                        isolates,
                        twice_median,
                        found.revertant_isolates,
                        found.revertant_clusters,
                    ]
                },
            )
        })?;
        let column = |at: usize| counts(rows.iter().map(|row| row[at] as usize));
        Ok(list!(
            singletons = column(0),
            singleton_isolates = column(1),
            clusters = column(2),
            cluster_isolates = column(3),
            twice_median = column(4),
            revertant_isolates = column(5),
            revertant_clusters = column(6)
        ))
    })
}

/// Each tip's call and group in one history, and tips × (revertant, singleton, cluster) over all.
#[extendr]
fn rs_classify_tips(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (hosts, rules) = (input.integers("hosts")?, read_rules(input)?);
        let shown = input.indices("history", input.list("histories")?.length("ends"))?[0];
        let (calls, keys, shares) = trace(input, session, |traced, tracer, set| {
            let tree = tracer.tree();
            let hosts = hosts_by_position(tree, hosts)?;
            let init = || (Classifier::new(tree, &hosts, rules), vec![0.0; 3 * tree.n_tips()]);
            let parts = tracer.fold(set, init, |(classifier, shares), history, states| {
                classifier.classify(states);
                for &(tip, _, call) in
                    classifier.members.iter().filter(|member| member.2 != Call::Absent)
                {
                    shares[3 * tree.ape[tip].index() + call as usize - Call::Revertant as usize] +=
                        traced.weights[history];
                }
            })?;
            let (mut classifier, mut shares) = init();
            parts.iter().for_each(|part| {
                shares.iter_mut().zip(&part.1).for_each(|(sum, share)| *sum += share)
            });
            let (mut calls, mut keys) = (Vec::new(), vec![i32::na(); tree.n_tips()]);
            tracer.each(set, shown..shown + 1, |_, states| {
                let plain =
                    |&tip| if states[tip] == NO_STATE { Call::Unknown } else { Call::Absent };
                calls = tree.tips_by_number().iter().map(plain).collect();
                classifier.classify(states);
            })?;
            for &(tip, key, call) in
                classifier.members.iter().filter(|member| member.2 != Call::Absent)
            {
                (calls[tree.ape[tip].index()], keys[tree.ape[tip].index()]) =
                    (call, tree.ape[key].0 as i32);
            }
            Ok((calls, keys, by_column(&shares, 3, 0..tree.n_tips())))
        })?;
        Ok(list!(
            call = counts(calls.iter().map(|&call| call as usize + 1)),
            group = integers(&keys),
            shares = numbers(&shares)
        ))
    })
}

/// The `cells` of each edge's table of groups, with edges in the order of their lower nodes.
#[extendr]
fn rs_edge_probabilities(input: Robj) -> Robj {
    respond(input, |input, session| {
        let view = read_view(input)?;
        let (cells, summed) =
            (input.indices("cells", view.n_groups.pow(2))?, input.flag("summed")?);
        let table = with_posterior(input, session, |posterior| {
            view.check(&posterior.evidence)?;
            let (tree, marginals) = (posterior.tree(), posterior.marginals()?);
            let mut law = EdgeLaw::new(posterior, &view, &marginals);
            let mut table = vec![0.0; cells.len() * if summed { 1 } else { tree.n_nodes() - 1 }];
            for edge in tree.edges() {
                let row = tree.ape[edge].index() - usize::from(!tree.is_tip(edge));
                let (joint, out) =
                    (law.of(edge)?, &mut table[if summed { 0 } else { row * cells.len() }..]);
                out.iter_mut().zip(&cells).for_each(|(out, &cell)| *out += joint[cell]);
            }
            Ok(table)
        })?;
        Ok(numbers(&table))
    })
}

/// Which groups an event is `from` and `to`.
pub fn read_event(event: &Fields, view: &View) -> Result<(Vec<bool>, Vec<bool>)> {
    let chosen = |name| -> Result<Vec<bool>> {
        let groups = event.indices(name, view.n_groups)?;
        Ok((0..view.n_groups).map(|group| groups.contains(&group)).collect())
    };
    Ok((chosen("from")?, chosen("to")?))
}

pub fn law_to_r(law: &CountLaw) -> List {
    list!(first = law.first as i32, probability = numbers(&law.probability))
}

#[extendr]
fn rs_count_law(input: Robj) -> Robj {
    respond(input, |input, session| {
        let view = read_view(input)?;
        let (from, to) = read_event(input, &view)?;
        let laws =
            with_posterior(input, session, |posterior| count_law(posterior, &view, &from, &to))?;
        Ok(List::from_values(laws.iter().map(law_to_r)))
    })
}

extendr_module! {
    mod events;
    fn rs_transitions;
    fn rs_node_groups;
    fn rs_introductions;
    fn rs_clusters;
    fn rs_classify_tips;
    fn rs_edge_probabilities;
    fn rs_count_law;
}
