//! The exact distribution of a number of events: the upward pass, over polynomials in the count.

use super::View;
use super::polynomial::{CountLaw, NEGLIGIBLE};
use crate::Result;
use crate::model::{ClosedEdge, Posterior, Reader, dot};
use crate::tree::Node;

/// Under this many states, a sum for each row costs less than sharing one.
const SHARED_FROM: usize = 5;

/// Which groups of a view an event is from, and which it is to.
#[derive(Clone, Debug)]
pub struct Event {
    pub from: Vec<bool>,
    pub to: Vec<bool>,
}

/// The law of the events on an edge and below it, for each state above it.
struct EdgeCounts<'a> {
    posterior: &'a Posterior<'a>,
    view: &'a View,
    event: &'a Event,
    reader: Reader<'a>,
    row: Vec<f64>,
    /// In closed form, by group: the part of a move's law that ends in it, and the whole law of a
    /// move that starts from it.
    ending: Vec<CountLaw>,
    starting: Vec<CountLaw>,
    law: CountLaw,
}

impl EdgeCounts<'_> {
    /// Calls `visit` with each state above that is `wanted`. `below` has a law for each state
    /// below.
    fn each(
        &mut self,
        edge: Node,
        below: &[CountLaw],
        wanted: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, &CountLaw),
    ) {
        let (of_state, likelihoods) = (&self.view.of_state, self.posterior.below(edge));
        let closed = self.reader.closed_form(edge).filter(|_| below.len() >= SHARED_FROM);
        let Some(ClosedEdge { stay, mix, frequency }) = closed else {
            for state in wanted {
                self.posterior.conditional(&mut self.reader, edge, state, &mut self.row);
                self.law.clear();
                let from = usize::from(of_state[state]);
                for ((&p, rest), &to) in self.row.iter().zip(below).zip(of_state) {
                    let to = usize::from(to);
                    let is_event = self.event.from[from] && self.event.to[to] && from != to;
                    self.law.add(p, rest, is_event.into());
                }
                visit(state, &self.law);
            }
            return;
        };
        let arriving = dot(frequency, likelihoods);
        self.ending.iter_mut().for_each(CountLaw::clear);
        for (state, rest) in below.iter().enumerate().filter(|_| arriving > 0.0) {
            let share = frequency[state] * likelihoods[state] / arriving;
            self.ending[usize::from(of_state[state])].add(share, rest, 0);
        }
        self.sum_moves();
        for state in wanted {
            let (staying, moving) = (stay * likelihoods[state], mix * arriving);
            let total = (staying + moving).max(f64::MIN_POSITIVE);
            self.law.clear();
            self.law.add(moving / total, &self.starting[usize::from(of_state[state])], 0);
            self.law.add(staying / total, &below[state], 0);
            visit(state, &self.law);
        }
    }

    /// Fills `starting`. A move within a group is no event, and taking it back out of one shared
    /// sum would spoil the tails, so the groups before each and those after it are summed apart.
    fn sum_moves(&mut self) {
        let Self { event, ending, starting, law: running, .. } = self;
        running.clear();
        ending.iter().for_each(|part| running.add(1.0, part, 0));
        for (group, law) in starting.iter_mut().enumerate() {
            law.clear();
            law.add(1.0, if event.from[group] { &ending[group] } else { running }, 0);
        }
        let mut add_passed = |groups: &mut dyn Iterator<Item = usize>| {
            running.clear();
            for group in groups {
                starting[group].add(event.from[group].into(), running, 0);
                running.add(1.0, &ending[group], event.to[group].into());
            }
        };
        add_passed(&mut (0..ending.len()));
        add_passed(&mut (0..ending.len()).rev());
    }
}

/// The laws of the number of events, and of that number plus one if the root is in a group that
/// they lead to.
pub fn count_law(posterior: &Posterior, view: &View, event: &Event) -> Result<[CountLaw; 2]> {
    view.check(&posterior.evidence)?;
    let (tree, k, marginals) = (posterior.tree(), posterior.n_states(), posterior.marginals()?);
    let mut edges = EdgeCounts {
        posterior,
        view,
        event,
        reader: posterior.reader(),
        row: vec![0.0; k],
        ending: vec![CountLaw::default(); view.n_groups],
        starting: vec![CountLaw::default(); view.n_groups],
        law: CountLaw::default(),
    };
    let none = vec![CountLaw::certainly_zero(); k];
    // For each state of a node, the law of the events below it; empty once its parent has it.
    let mut below: Vec<Vec<CountLaw>> = vec![Vec::new(); tree.n_inner()];
    let (mut spare, mut sum): (Vec<Vec<CountLaw>>, _) = Default::default();
    posterior.job().begin(tree.n_inner());
    for parent in tree.inner().rev() {
        let mut laws = spare.pop().unwrap_or_else(|| none.clone());
        laws.iter_mut().for_each(CountLaw::reset);
        let possible = (0..k).filter(|state| marginals[parent.index() * k + state] >= NEGLIGIBLE);
        for child in tree.inner_children(parent).chain(tree.tip_children(parent)) {
            posterior.job().check()?;
            let own = below.get_mut(child.index()).map(std::mem::take);
            if view.counts(tree, &posterior.evidence, child) {
                edges.each(child, own.as_ref().unwrap_or(&none), possible.clone(), |state, law| {
                    laws[state].add_count(law, &mut sum)
                });
            }
            spare.extend(own);
        }
        below[parent] = laws;
        posterior.job().advance(1)?;
    }
    let mut totals = [CountLaw::default(), CountLaw::default()];
    for ((&p, law), &group) in posterior.root.iter().zip(&below[0]).zip(&view.of_state) {
        totals[0].add(p, law, 0);
        totals[1].add(p, law, event.to[usize::from(group)].into());
    }
    Ok(totals)
}
