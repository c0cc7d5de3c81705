//! The states between which changes count.

use crate::Result;
use crate::error::intact;
use crate::model::Evidence;
use crate::tree::{Node, Shape};

/// Groups the model's states: by observed state, by one trait of several, or as absent and present.
#[derive(Clone, Debug)]
pub struct View {
    pub of_state: Vec<u16>,
    pub n_groups: usize,
    /// For each pattern, whether a tip was reported in one group only.
    known: Vec<bool>,
}

impl View {
    pub const ABSENT: u16 = 0;
    pub const PRESENT: u16 = 1;

    /// `reported` holds the patterns before any tip error.
    pub fn new(of_state: Vec<u16>, n_groups: usize, reported: &[f64]) -> Result<Self> {
        intact(
            !of_state.is_empty() && of_state.iter().all(|&group| usize::from(group) < n_groups),
            "view",
        )?;
        let mut view = Self { of_state, n_groups, known: Vec::new() };
        view.known = reported
            .chunks_exact(view.of_state.len())
            .map(|row| view.only_group(row).is_some())
            .collect();
        Ok(view)
    }

    pub fn check(&self, evidence: &Evidence) -> Result<()> {
        intact(
            self.of_state.len() == evidence.n_states && self.known.len() == evidence.n_patterns(),
            "view",
        )
    }

    /// The group of all the states that `weights` allows, if they share one.
    pub fn only_group(&self, weights: &[f64]) -> Option<u16> {
        let mut groups =
            weights.iter().zip(&self.of_state).filter(|pair| *pair.0 > 0.0).map(|pair| *pair.1);
        groups.next().filter(|&first| groups.all(|group| group == first))
    }

    /// An edge to a tip that is unknown or ambiguous holds no event.
    #[inline]
    pub fn counts(&self, shape: &Shape, evidence: &Evidence, edge: Node) -> bool {
        !shape.is_tip(edge) || self.known[evidence.pattern_of(edge) as usize]
    }
}
