//! Simulated states as the data that they would give.

use super::View;
use crate::model::{Evidence, Posterior, State};
use crate::random::{Rng, draw_index};
use crate::tree::Node;

/// Turns true states into tip data like the phenotype's: the same tips unknown, and the same
/// errors.
pub struct Reports<'a> {
    evidence: &'a Evidence<'a>,
    /// Each known tip, by its place among the tips.
    known: Vec<(usize, Node)>,
    /// For each true state, the patterns of known tips that allow it, with their likelihoods.
    reports: Vec<Vec<(u32, f64)>>,
}

impl<'a> Reports<'a> {
    pub fn new(phenotype: &'a Posterior, view: &View) -> Self {
        let (tree, evidence) = (phenotype.tree(), &phenotype.evidence);
        let known: Vec<_> =
            tree.tips().enumerate().filter(|&(_, tip)| view.counts(tree, evidence, tip)).collect();
        let mut seen: Vec<u32> = known.iter().map(|&(_, tip)| evidence.pattern_of(tip)).collect();
        seen.sort_unstable();
        seen.dedup();
        let reports_of = |state: usize| {
            let all = seen.iter().map(|&pattern| (pattern, evidence.pattern(pattern)[state]));
            let possible: Vec<_> = all.clone().filter(|report| report.1 > 0.0).collect();
            if !possible.is_empty() {
                return possible;
            }
            // A state that no tip shows is reported as one that is as absent or present.
            let group = |pattern: u32| view.only_group(evidence.pattern(pattern));
            let alike = all.min_by_key(|report| group(report.0) != Some(view.of_state[state]));
            alike.into_iter().collect()
        };
        Self { evidence, known, reports: (0..evidence.n_states).map(reports_of).collect() }
    }

    pub fn of(&self, states: &[State], rng: &mut Rng) -> Evidence<'a> {
        let mut evidence = self.evidence.borrowed();
        evidence.fixed.clear();
        let patterns = evidence.tip_pattern.to_mut();
        for &(place, tip) in &self.known {
            let reports = &self.reports[states[tip].index()];
            patterns[place] = reports[draw_index(reports.iter().map(|report| report.1), rng)].0;
        }
        evidence
    }
}
