//! The exact distribution of a number of events: the upward pass, over polynomials in the count.

use super::View;
use crate::Result;
use crate::model::Posterior;
use crate::tree::Node;

/// Tails of less probability than this are trimmed.
const NEGLIGIBLE: f64 = 1e-30;

/// The probabilities of consecutive counts from `first` on.
#[derive(Clone, Debug, Default)]
pub struct CountLaw {
    pub first: usize,
    pub probability: Vec<f64>,
}

impl CountLaw {
    fn certainly_zero() -> Self {
        Self { first: 0, probability: vec![1.0] }
    }

    /// Adds `weight` times the law of `other`'s count plus `shift`.
    fn add(&mut self, weight: f64, other: &Self, shift: usize) {
        if weight < NEGLIGIBLE || other.probability.is_empty() {
            return;
        }
        let start = other.first + shift;
        if self.probability.is_empty() {
            self.first = start;
        } else if start < self.first {
            self.probability.splice(0..0, std::iter::repeat_n(0.0, self.first - start));
            self.first = start;
        }
        let offset = start - self.first;
        self.probability.resize(self.probability.len().max(offset + other.probability.len()), 0.0);
        self.probability[offset..]
            .iter_mut()
            .zip(&other.probability)
            .for_each(|(sum, p)| *sum += weight * p);
    }

    /// The law of the sum of two independent counts.
    fn plus(&self, other: &Self) -> Self {
        let (short, long) = if self.probability.len() < other.probability.len() {
            (self, other)
        } else {
            (other, self)
        };
        let probability = Vec::with_capacity(short.probability.len() + long.probability.len());
        let mut sum = Self { first: 0, probability };
        short.probability.iter().enumerate().for_each(|(n, &p)| sum.add(p, long, short.first + n));
        let kept = |p: &f64| *p >= NEGLIGIBLE;
        sum.probability.truncate(sum.probability.iter().rposition(kept).map_or(0, |last| last + 1));
        let leading = sum.probability.iter().position(kept).unwrap_or(0);
        sum.probability.drain(..leading);
        sum.first += leading;
        sum
    }
}

/// The laws of the number of changes from a group in `from` to another in `to`, and of that number
/// plus one if the root is in `to`.
pub fn count_law(
    posterior: &Posterior,
    view: &View,
    from: &[bool],
    to: &[bool],
) -> Result<[CountLaw; 2]> {
    view.check(&posterior.evidence)?;
    let (tree, k, marginals) = (posterior.tree(), posterior.n_states(), posterior.marginals()?);
    let group = |state: usize| usize::from(view.of_state[state]);
    let is_event = |i: usize, j: usize| from[group(i)] && to[group(j)] && group(i) != group(j);
    let (mut reader, mut row) = (posterior.reader(), vec![0.0; k]);
    let none = vec![CountLaw::certainly_zero(); k];
    // For each state of a node, the law of the events below it; empty until a child is done.
    let mut below: Vec<Vec<CountLaw>> = vec![Vec::new(); tree.n_inner()];
    posterior.job().begin(tree.n_inner());
    for parent in tree.inner().rev() {
        let tips = Node::range(tree.tips_of(parent.index()..parent.index() + 1));
        let mut laws = none.clone();
        for child in tree.inner_children(parent).chain(tips) {
            posterior.job().check()?;
            let own = below.get_mut(child.index()).map(std::mem::take);
            if !view.counts(tree, &posterior.evidence, child) {
                continue;
            }
            for (i, law) in laws
                .iter_mut()
                .enumerate()
                .filter(|(i, _)| marginals[parent.index() * k + i] >= NEGLIGIBLE)
            {
                posterior.conditional(&mut reader, child, i, &mut row);
                let mut edge = CountLaw::default();
                for (j, (&p, rest)) in row.iter().zip(own.as_ref().unwrap_or(&none)).enumerate() {
                    edge.add(p, rest, is_event(i, j).into());
                }
                *law = law.plus(&edge);
            }
        }
        below[parent] = laws;
        posterior.job().advance(1)?;
    }
    let mut totals = [CountLaw::default(), CountLaw::default()];
    for (state, (&p, law)) in posterior.root.iter().zip(&below[0]).enumerate() {
        totals[0].add(p, law, 0);
        totals[1].add(p, law, to[group(state)].into());
    }
    Ok(totals)
}
