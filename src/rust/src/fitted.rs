//! R's trees, fits and sets of histories as the core's types.
//!
//! Reading happens on R's thread and only borrows; building happens in the job.

use crate::fields::Fields;
use crate::output::by_column;
use crate::session::Session;
use jointasr_core::error::intact;
use jointasr_core::histories::HistorySet;
use jointasr_core::model::{Evidence, Layout, Posterior, Process, State};
use jointasr_core::tree::{Edges, Node, Tree};
use jointasr_core::{Job, Result};

pub fn edges(phy: &Fields) -> Result<Edges<'_>> {
    let edge = phy.integers("edge")?;
    let (parent, child) = edge.split_at(edge.len() / 2);
    Ok(Edges {
        parent,
        child,
        length: phy.numbers("edge.length")?,
        n_tips: phy.length("tip.label"),
    })
}

/// A square matrix of R's, by row.
pub fn by_row<T: Copy + Default>(matrix: &[T], k: usize) -> Result<Vec<T>> {
    intact(matrix.len() == k * k, "rate matrix")?;
    Ok(by_column(matrix, k, 0..k))
}

/// A tree with the data of one trait, and for a fit, its rates and root prior.
pub struct Trait<'a> {
    pub edges: Edges<'a>,
    pub n_states: usize,
    patterns: &'a [f64],
    tip_pattern: &'a [i32],
    fixed_nodes: &'a [i32],
    fixed_patterns: &'a [i32],
    pub raised_length: Option<f64>,
    q: &'a [f64],
    prior: &'a [f64],
}

/// Keeps alive the lists that a [`Trait`] borrows from.
pub struct TraitFields {
    pub fit: Fields,
    phy: Fields,
    evidence: Fields,
}

impl TraitFields {
    pub fn new(parent: &Fields) -> Result<Self> {
        let fit = parent.list("fit")?;
        Ok(Self { phy: fit.list("phy")?, evidence: fit.list("evidence")?, fit })
    }

    pub fn read(&self) -> Result<Trait<'_>> {
        Ok(Trait {
            edges: edges(&self.phy)?,
            n_states: self.fit.length("states"),
            patterns: self.evidence.numbers("likelihood")?,
            tip_pattern: self.evidence.integers("tip_pattern")?,
            fixed_nodes: self.evidence.integers("fixed_node")?,
            fixed_patterns: self.evidence.integers("fixed_pattern")?,
            raised_length: self.fit.optional("min_branch_length", Fields::number)?,
            q: self.fit.optional("Q", Fields::numbers)?.unwrap_or_default(),
            prior: self.fit.optional("root_prior", Fields::numbers)?.unwrap_or_default(),
        })
    }
}

impl Trait<'_> {
    pub fn evidence(&self, tree: &Tree) -> Result<Evidence<'static>> {
        intact(self.tip_pattern.len() == tree.n_tips(), "list of tip states")?;
        let pattern_of = |tip: usize| (self.tip_pattern[tip] as u32).wrapping_sub(1);
        let mut evidence = Evidence::new(tree, self.n_states, self.patterns.to_vec(), pattern_of)?;
        for (&number, &pattern) in self.fixed_nodes.iter().zip(self.fixed_patterns) {
            let (node, pattern) = (tree.find(number)?, (pattern as u32).wrapping_sub(1));
            intact(
                !tree.is_tip(node) && (pattern as usize) < evidence.n_patterns(),
                "list of fixed nodes",
            )?;
            evidence.fixed.push((node, pattern));
        }
        Ok(evidence)
    }

    pub fn with_layout<T>(&self, work: impl FnOnce(&Layout, Evidence) -> Result<T>) -> Result<T> {
        let tree = Tree::new(self.edges)?;
        let evidence = self.evidence(&tree)?;
        work(&Layout::new(&tree, &evidence, self.raised_length), evidence)
    }

    pub fn with_process<T>(
        &self,
        job: &Job,
        work: impl FnOnce(&Process, Evidence, &[f64]) -> Result<T>,
    ) -> Result<T> {
        self.with_layout(|layout, evidence| {
            intact(self.prior.len() == self.n_states, "root prior")?;
            let process = Process::new(layout, by_row(self.q, self.n_states)?, self.n_states, job)?;
            work(&process, evidence, self.prior)
        })
    }

    pub fn with_posterior<T>(
        &self,
        job: &Job,
        work: impl FnOnce(&Posterior) -> Result<T>,
    ) -> Result<T> {
        self.with_process(job, |process, evidence, prior| {
            work(&Posterior::new(process, evidence, prior)?)
        })
    }
}

/// The stored form of a `histories` object.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    best: &'a [i32],
    bytes: &'a [u8],
    ends: &'a [f64],
}

impl<'a> Stored<'a> {
    pub fn read(histories: &'a Fields) -> Result<Self> {
        Ok(Self {
            best: histories.integers("best")?,
            bytes: histories.bytes("store")?,
            ends: histories.numbers("ends")?,
        })
    }

    pub fn set(self, tree: &Tree, n_states: usize) -> Result<HistorySet<'a>> {
        intact(self.best.len() == tree.n_inner(), "best history")?;
        let reference = states_by_position(tree, |column| self.best[column]).collect();
        HistorySet::stored(
            reference,
            n_states,
            self.bytes,
            self.ends.iter().map(|&end| end as usize).collect(),
        )
    }
}

/// A history in traversal order, from R's state numbers by column.
pub fn states_by_position(
    tree: &Tree,
    number: impl Fn(usize) -> i32,
) -> impl Iterator<Item = State> {
    let state = move |node: Node| number(tree.ape[node].index() - tree.n_tips()).saturating_sub(1);
    tree.inner().map(move |node| State(state(node).try_into().unwrap_or(u16::MAX)))
}

/// Runs `work` on the posterior of the `fit` field.
pub fn with_posterior<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Posterior) -> Result<T> + Send,
) -> Result<T> {
    let fields = TraitFields::new(input)?;
    let data = fields.read()?;
    session.run(|job| data.with_posterior(job, work))
}
