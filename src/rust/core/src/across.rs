//! A trait reconstructed on every tree of a sample, and summed by the nodes of a target tree.

use crate::ccd::{Locator, Match, Outline, Sample, StoredTree};
use crate::events::{CountLaw, Event, View, count_law};
use crate::model::{Evidence, Layout, Likelihood, Model, Posterior, Search, Workspace, dot, fit};
use crate::tree::{ApeNode, Edges, Node, Tree};
use crate::{ErrorKind, Result};
use rayon::prelude::*;

/// Trees are computed this many at a time, and added in order.
const GROUP: usize = 16;

pub struct Across<'a> {
    pub sample: &'a Sample<'a>,
    pub model: &'a Model,
    /// The evidence and the search for a tree whose tip i is taxon i − 1.
    pub evidence: &'a (dyn Fn(&Tree) -> Result<Evidence<'static>> + Sync),
    pub search: &'a (dyn Fn(&Tree) -> Search + Sync),
    pub raised_length: Option<f64>,
    /// The number of the sample's first tree among all, from one.
    pub first_number: usize,
}

pub struct Questions<'a> {
    /// Trees over some of the taxa. Each of their nodes stands for the ancestor of its taxa.
    pub targets: &'a [Outline],
    pub view: &'a View,
    pub events: &'a [Event],
    pub by_likelihood: bool,
}

pub struct OneTree {
    pub log_likelihood: f64,
    pub parameters: Vec<f64>,
    pub converged: bool,
    pub has_conflicts: bool,
    pub laws: Vec<CountLaw>,
}

/// Weighted sums over trees, for each node of each target in turn. A tree weighs exp(its log weight
/// − `log_scale`).
#[derive(Default)]
pub struct Sums {
    pub log_scale: f64,
    /// Over the trees that have the clade: their weight, then the probability of each group.
    pub with_clade: Vec<f64>,
    /// Over all trees, at the common ancestor: the sum of squared probabilities, then each
    /// probability.
    pub at_ancestor: Vec<f64>,
    pub trees: Vec<OneTree>,
}

impl Across<'_> {
    /// Runs `work` on the likelihood of one tree, with the node at each slot.
    fn on_tree<T>(
        &self,
        place: usize,
        work: impl FnOnce(&Likelihood, &[Node]) -> Result<T>,
    ) -> Result<T> {
        let stored = &self.sample.trees[place];
        let attempt = || {
            let (outline, slots) = self.sample.outline(stored);
            let (parent, child, length) = outline.ape_edges();
            let tree = Tree::new(Edges {
                parent: &parent,
                child: &child,
                length: &length,
                n_tips: self.sample.n_taxa,
            })?;
            if tree.total_length() == 0.0 {
                return Err(ErrorKind::Tree.error("All its branch lengths are zero."));
            }
            let mut nodes = vec![Node::ROOT; stored.height.len()];
            slots[1..]
                .iter()
                .zip(child)
                .for_each(|(&slot, number)| nodes[slot] = tree.node(ApeNode(number as u32)));
            // The gaps of a polytomy share a clade, and the outline names only its last.
            let mut last_gap = hashbrown::HashMap::new();
            for (gap, clade) in stored
                .clade
                .iter()
                .enumerate()
                .rev()
                .filter(|_| tree.n_inner() < stored.clade.len())
            {
                nodes[gap] = nodes[*last_gap.entry(clade).or_insert(gap)];
            }
            let evidence = (self.evidence)(&tree)?;
            let layout = Layout::new(&tree, &evidence, self.raised_length);
            let result = work(
                &Likelihood::new(self.model, &layout, &evidence, &self.sample.job.part())?,
                &nodes,
            )?;
            self.sample.job.advance(1).map(|()| result)
        };
        attempt().map_err(|error| {
            error.kind.error(format!(
                "In tree {} after the burn-in: {}",
                self.first_number + place,
                error.message
            ))
        })
    }

    /// The log-likelihood of each tree at given parameters, followed by its gradient.
    pub fn gradients(&self, parameters: &[f64]) -> Result<Vec<Vec<f64>>> {
        let one = |place| {
            self.on_tree(place, |likelihood, _| {
                let mut row = vec![0.0; 1 + parameters.len()];
                row[0] = likelihood.evaluate(
                    parameters,
                    Some(&mut row[1..]),
                    &mut Workspace::default(),
                )?;
                Ok(row)
            })
        };
        (0..self.sample.trees.len()).into_par_iter().map(one).collect()
    }

    /// For each target node, whether the tree has its clade and the probability of each group
    /// there.
    fn at_targets(
        &self,
        questions: &Questions,
        stored: &StoredTree,
        posterior: &Posterior,
        nodes: &[Node],
    ) -> Result<Vec<f64>> {
        let (k, view) = (posterior.n_states(), questions.view);
        let inner = posterior.marginals()?;
        let tips = posterior.tip_marginals(&inner)?;
        let marginal = |node: Node| match node.index().checked_sub(posterior.shape().n_inner()) {
            Some(tip) => &tips[tip * k..][..k],
            None => &inner[node.index() * k..][..k],
        };
        let mut rows = Vec::new();
        for target in questions.targets {
            let mut matches = vec![Match::default(); target.n_nodes()];
            Locator::new(self.sample, target).locate(stored, &mut matches);
            for found in matches {
                rows.push(f64::from(found.is_exact()));
                let start = rows.len();
                rows.resize(start + view.n_groups, 0.0);
                marginal(nodes[found.slot()])
                    .iter()
                    .zip(&view.of_state)
                    .for_each(|(p, &group)| rows[start + usize::from(group)] += p);
            }
        }
        Ok(rows)
    }

    fn reconstruct_one(&self, questions: &Questions, place: usize) -> Result<(OneTree, Vec<f64>)> {
        self.on_tree(place, |likelihood, nodes| {
            let found = fit(likelihood, &(self.search)(likelihood.layout.tree))?;
            let process = likelihood.process(&found.parameters)?;
            let posterior = Posterior::new(
                &process,
                likelihood.evidence_at(&found.parameters),
                &found.root_prior,
            )?;
            let law =
                |event| count_law(&posterior, questions.view, event).map(|[events, _]| events);
            let laws = questions.events.iter().map(law).collect::<Result<_>>()?;
            let rows = self.at_targets(questions, &self.sample.trees[place], &posterior, nodes)?;
            let has_conflicts = !likelihood.layout.conflicts.is_empty();
            Ok((
                OneTree {
                    log_likelihood: found.log_likelihood,
                    parameters: found.parameters.clone(),
                    converged: found.converged,
                    has_conflicts,
                    laws,
                },
                rows,
            ))
        })
    }

    pub fn reconstruct(&self, questions: &Questions) -> Result<Sums> {
        let (n_trees, width) = (self.sample.trees.len(), 1 + questions.view.n_groups);
        let n_cells = width * questions.targets.iter().map(Outline::n_nodes).sum::<usize>();
        self.sample.job.reserve((8 * n_cells * (GROUP + 4)) as f64, "The states of all clades")?;
        let mut sums = Sums {
            log_scale: f64::MIN,
            with_clade: vec![0.0; n_cells],
            at_ancestor: vec![0.0; n_cells],
            trees: Vec::new(),
        };
        self.sample.job.begin(n_trees);
        for first in (0..n_trees).step_by(GROUP) {
            let group = (first..n_trees.min(first + GROUP))
                .into_par_iter()
                .map(|place| self.reconstruct_one(questions, place));
            for (tree, rows) in group.collect::<Result<Vec<_>>>()? {
                sums.add(
                    if questions.by_likelihood { tree.log_likelihood } else { 0.0 },
                    &rows,
                    width,
                );
                sums.trees.push(tree);
            }
        }
        Ok(sums)
    }
}

impl Sums {
    fn add(&mut self, log_weight: f64, rows: &[f64], width: usize) {
        if log_weight > self.log_scale {
            let shrink = (std::mem::replace(&mut self.log_scale, log_weight) - log_weight).exp();
            self.with_clade.iter_mut().chain(&mut self.at_ancestor).for_each(|sum| *sum *= shrink);
        }
        let weight = (log_weight - self.log_scale).exp();
        let sums =
            self.with_clade.chunks_exact_mut(width).zip(self.at_ancestor.chunks_exact_mut(width));
        for ((with_clade, at_ancestor), row) in sums.zip(rows.chunks_exact(width)) {
            with_clade[0] += weight * row[0];
            at_ancestor[0] += weight * dot(&row[1..], &row[1..]);
            for group in 1..width {
                with_clade[group] += weight * row[0] * row[group];
                at_ancestor[group] += weight * row[group];
            }
        }
    }
}
