//! One phenotype against many binary genotypes.
//!
//! The score is the expected number of edges on which both are gained or both are lost. Under the
//! null, the phenotype evolves on the tree at its fitted rates whatever the genotype does. Null
//! phenotypes are drawn once for all genotypes, and a genotype leaves as soon as enough of them
//! have matched its score (Besag and Clifford 1991).

use super::edges::EdgeLaw;
use super::reports::Reports;
use super::transitions::counted_edges;
use super::{NO_STATE, View};
use crate::histories::best_history;
use crate::model::{
    Bounds, Evidence, Layout, Likelihood, Model, Posterior, Search, State, evolve, fit,
};
use crate::random::Seed;
use crate::{ErrorKind, Result};
use multiversion::multiversion;
use rayon::prelude::*;

/// A genotype leaves after this many matches, when its p-value is known to about a seventh.
const ENOUGH_MATCHES: u32 = 50;
/// Changes that are less probable than this are left out of a genotype's score.
const FAINT: f32 = 1e-4;
const LANES: usize = 32;
const PATTERNS: [f64; 6] = [1.0, 0.0, 0.0, 1.0, 1.0, 1.0];

/// A genotype at one tip. The values are the numbers of [`PATTERNS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Absent,
    Present,
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Invariant,
    Failed(String),
    Tested(Screened),
}

#[derive(Clone, Debug, Default)]
pub struct Screened {
    /// Of gain, and of loss.
    pub rates: [f64; 2],
    pub log_likelihood: f64,
    /// The expected gains and losses, and those shared with the phenotype.
    pub changes: [f64; 2],
    pub synchronous: [f64; 2],
    pub n_nulls: usize,
    pub n_matches: u32,
    /// Probabilities of changes, by their places in a profile.
    profile: Vec<(u32, f32)>,
}

impl Screened {
    pub fn p_value(&self) -> f64 {
        f64::from(self.n_matches + 1) / (self.n_nulls + 1) as f64
    }
}

pub struct Screen<'a> {
    pub phenotype: &'a Posterior<'a>,
    /// Absent and present, for the phenotype's states.
    pub view: &'a View,
    /// A model of two states, absent and present, for each genotype.
    pub model: &'a Model,
    /// Score the best history of each trait, and ignore the doubt about it.
    pub best_only: bool,
    pub most_nulls: usize,
    pub seed: Seed,
}

impl Screen<'_> {
    /// For each edge in turn, the probability of a gain and of a loss.
    fn profile(&self, posterior: &Posterior, view: &View) -> Result<Vec<f32>> {
        let tree = posterior.tree();
        let mut profile = vec![0.0; 2 * tree.n_nodes()];
        if self.best_only {
            let mut groups: Vec<u16> =
                best_history(posterior)?.states.iter().map(|s| view.of_state[s.index()]).collect();
            groups.extend(
                tree.tips()
                    .map(|tip| view.only_group(posterior.evidence.tip(tip)).unwrap_or(NO_STATE)),
            );
            for (edge, from, _) in counted_edges(tree, &groups).filter(|edge| edge.1 != edge.2) {
                profile[2 * edge.index() + usize::from(from)] = 1.0;
            }
            return Ok(profile);
        }
        let marginals = posterior.marginals()?;
        let mut law = EdgeLaw::new(posterior, view, &marginals);
        for edge in tree.edges() {
            posterior.job().check()?;
            if law.load(edge) {
                let (mut to_absent, mut to_present) = ([0.0; 2], [0.0; 2]);
                law.add_column(View::ABSENT.into(), &mut to_absent);
                law.add_column(View::PRESENT.into(), &mut to_present);
                (profile[2 * edge.index()], profile[2 * edge.index() + 1]) =
                    (to_present[0] as f32, to_absent[1] as f32);
            }
        }
        Ok(profile)
    }

    fn fit_genotype(&self, cells: &[Cell], search: &Search, observed: &[f32]) -> Result<Screened> {
        let (tree, job) = (self.phenotype.tree(), &self.phenotype.job().part());
        self.phenotype.job().advance(1)?;
        let evidence = Evidence::new(tree, 2, PATTERNS.to_vec(), |tip| cells[tip] as u32)?;
        let layout = Layout::new(tree, &evidence, None);
        let likelihood = Likelihood::new(self.model, &layout, &evidence, job)?;
        let found = fit(&likelihood, search)?;
        let process = likelihood.process(&found.parameters)?;
        let posterior = Posterior::new(&process, evidence.borrowed(), &found.root_prior)?;
        let profile = self.profile(&posterior, &View::new(vec![0, 1], 2, &PATTERNS)?)?;
        let mut screened = Screened {
            rates: [process.q[1], process.q[2]],
            log_likelihood: found.log_likelihood,
            ..Screened::default()
        };
        for (place, (&own, &other)) in profile.iter().zip(observed).enumerate() {
            screened.changes[place % 2] += f64::from(own);
            screened.synchronous[place % 2] += f64::from(own) * f64::from(other);
            screened.profile.extend((own > FAINT).then_some((place as u32, own)));
        }
        Ok(screened)
    }

    /// Each column has a cell for each tip, in ape's order.
    pub fn run(&self, columns: &[&[Cell]]) -> Result<Vec<Outcome>> {
        let (tree, job) = (self.phenotype.tree(), self.phenotype.job());
        self.view.check(&self.phenotype.evidence)?;
        job.reserve(2.0 * (columns.len() * tree.n_nodes()) as f64, "The genotypes' changes")?;

        job.begin(columns.len());
        let observed = self.profile(self.phenotype, self.view)?;
        let search = Search::within(vec![Bounds::of_rates(tree); self.model.n_rates]);
        let outcome = |cells: &[Cell]| {
            if !cells.contains(&Cell::Absent) || !cells.contains(&Cell::Present) {
                return Ok(Outcome::Invariant);
            }
            match self.fit_genotype(cells, &search, &observed) {
                Err(error) if error.kind != ErrorKind::Interrupted => {
                    Ok(Outcome::Failed(error.message))
                }
                other => other.map(Outcome::Tested),
            }
        };
        let mut outcomes: Vec<Outcome> =
            columns.par_iter().copied().map(outcome).collect::<Result<_>>()?;
        let tested = outcomes.iter_mut().filter_map(|outcome| match outcome {
            Outcome::Tested(screened) => Some(screened),
            _ => None,
        });
        self.count_matches(tested.collect(), &observed)?;
        Ok(outcomes)
    }

    fn count_matches(&self, mut live: Vec<&mut Screened>, observed: &[f32]) -> Result<()> {
        let score = |screened: &Screened| {
            screened.profile.iter().map(|&(at, p)| p * observed[at as usize]).sum::<f32>()
        };
        self.phenotype.job().begin(self.most_nulls);
        let batch_bytes = 2 * self.phenotype.tree().n_nodes() * size_of::<[f32; LANES]>();
        let at_once = self.phenotype.job().room_for(batch_bytes as f64).min(self.most_nulls);
        let mut drawn = 0;
        while drawn < self.most_nulls && !live.is_empty() {
            // Rounds do not depend on the genotypes, so neither does any one's p-value on the
            // others.
            let end = self
                .most_nulls
                .min(drawn + (drawn / 2).next_multiple_of(LANES).clamp(4 * LANES, 512 * LANES));
            let targets: Vec<_> = live
                .iter()
                .map(|screened| (&screened.profile[..], score(screened) * (1.0 - 1e-5)))
                .collect();
            let batch = |first: usize| {
                Ok(match_nulls(&self.null_profiles(first..end.min(first + LANES))?, &targets))
            };
            let add = |a: Vec<u32>, b: Vec<u32>| Ok(a.iter().zip(b).map(|(a, b)| a + b).collect());
            let matches = (drawn..end)
                .into_par_iter()
                .step_by(LANES)
                .with_min_len((end - drawn).div_ceil(LANES * at_once))
                .map(batch)
                .try_reduce(|| vec![0; targets.len()], add)?;
            for (screened, matches) in live.iter_mut().zip(matches) {
                (screened.n_nulls, screened.n_matches) = (end, screened.n_matches + matches);
            }
            live.extract_if(.., |screened| screened.n_matches >= ENOUGH_MATCHES)
                .for_each(|done| done.profile = Vec::new());
            drawn = end;
        }
        Ok(())
    }

    /// Profiles of some null phenotypes, one in each lane. Spare lanes are NaN, and match nothing.
    fn null_profiles(&self, nulls: std::ops::Range<usize>) -> Result<Vec<[f32; LANES]>> {
        let (phenotype, tree) = (self.phenotype, self.phenotype.tree());
        let mut profiles = vec![[f32::NAN; LANES]; 2 * tree.n_nodes()];
        let (mut reader, mut states) = (phenotype.reader(), vec![State(0); tree.n_nodes()]);
        let reports = Reports::new(phenotype, self.view);
        for (lane, null) in nulls.enumerate() {
            // The root keeps its posterior: a trait that starts absent is mostly gained, not lost.
            let rng = &mut self.seed.stream(null);
            evolve(phenotype.process, &mut reader, &phenotype.root, rng, &mut states);
            let posterior =
                Posterior::new(phenotype.process, reports.of(&states, rng), phenotype.prior)?;
            profiles
                .iter_mut()
                .zip(self.profile(&posterior, self.view)?)
                .for_each(|(lanes, p)| lanes[lane] = p);
            phenotype.job().advance(1)?;
        }
        Ok(profiles)
    }
}

/// For each genotype's profile, how many lanes reach its target score.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn match_nulls(nulls: &[[f32; LANES]], targets: &[(&[(u32, f32)], f32)]) -> Vec<u32> {
    let mut matches = Vec::with_capacity(targets.len());
    for &(profile, target) in targets {
        let mut scores = nulls[0];
        for &(place, p) in profile {
            scores
                .iter_mut()
                .zip(&nulls[place as usize])
                .for_each(|(score, null)| *score += p * null);
        }
        matches.push(scores.iter().filter(|&&score| score >= target).count() as u32);
    }
    matches
}
