//! What is known about nodes: a likelihood for each state.

use crate::Result;
use crate::error::intact;
use crate::tree::{Node, Tree};
use std::borrow::Cow;

/// Tips share rows of likelihoods, called patterns.
#[derive(Clone, Debug)]
pub struct Evidence<'a> {
    pub n_states: usize,
    /// One row of `n_states` after another.
    pub patterns: Vec<f64>,
    /// The pattern of each tip, in traversal order.
    pub tip_pattern: Cow<'a, [u32]>,
    /// Internal nodes whose likelihoods are multiplied by a pattern.
    pub fixed: Vec<(Node, u32)>,
    n_inner: usize,
}

impl Evidence<'_> {
    /// `pattern_of` gives a pattern for each tip, by ape's number less one.
    pub fn new(
        tree: &Tree,
        n_states: usize,
        patterns: Vec<f64>,
        pattern_of: impl Fn(usize) -> u32,
    ) -> Result<Self> {
        intact((1..=super::MAX_STATES).contains(&n_states), "number of states")?;
        let usable = patterns.iter().all(|value| (0.0..f64::INFINITY).contains(value));
        intact(usable && patterns.len().is_multiple_of(n_states), "table of tip likelihoods")?;
        let tip_pattern: Vec<u32> = tree.tips().map(|t| pattern_of(tree.ape[t].index())).collect();
        let n_patterns = patterns.len() / n_states;
        intact(tip_pattern.iter().all(|&p| (p as usize) < n_patterns), "list of tip states")?;
        let (tip_pattern, n_inner) = (tip_pattern.into(), tree.n_inner());
        Ok(Self { n_states, patterns, tip_pattern, fixed: Vec::new(), n_inner })
    }

    /// The same tips and fixed nodes with other likelihoods.
    pub fn with_patterns(&self, patterns: Vec<f64>) -> Evidence<'_> {
        let tip_pattern = Cow::Borrowed(&*self.tip_pattern);
        Evidence { patterns, tip_pattern, fixed: self.fixed.clone(), ..*self }
    }

    /// A copy that shares the list of tips.
    pub fn borrowed(&self) -> Evidence<'_> {
        self.with_patterns(self.patterns.clone())
    }

    #[inline(always)]
    pub fn pattern(&self, pattern: u32) -> &[f64] {
        &self.patterns[pattern as usize * self.n_states..][..self.n_states]
    }

    #[inline(always)]
    pub fn pattern_of(&self, tip: Node) -> u32 {
        self.tip_pattern[tip.index() - self.n_inner]
    }

    #[inline(always)]
    pub fn tip(&self, tip: Node) -> &[f64] {
        self.pattern(self.pattern_of(tip))
    }

    pub fn n_patterns(&self) -> usize {
        self.patterns.len() / self.n_states
    }

    /// Adds the knowledge that a node, internal or not, is in one of the `allowed` states.
    pub fn restrict(&mut self, node: Node, allowed: impl Fn(usize) -> bool) {
        let pattern = self.n_patterns() as u32;
        let mut row: Vec<f64> = (0..self.n_states).map(|state| allowed(state).into()).collect();
        match node.index().checked_sub(self.n_inner) {
            Some(tip) => {
                row.iter_mut().zip(self.tip(node)).for_each(|(keep, known)| *keep *= known);
                self.tip_pattern.to_mut()[tip] = pattern;
            }
            None => self.fixed.push((node, pattern)),
        }
        self.patterns.extend(row);
    }
}
