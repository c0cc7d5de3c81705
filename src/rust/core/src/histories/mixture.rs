//! Histories over a sample of parameters: the equal mixture of their posteriors.

use super::sample::Tally;
use super::{Best, Chain, HistorySet, Sampler, Scored, sample, score};
use crate::Result;
use crate::model::{Likelihood, Posterior, State};
use crate::random::Seed;
use rayon::prelude::*;

/// Members are combined in groups of this many, in order, so that sums do not depend on the
/// threads.
const GROUP: usize = 32;

pub struct Mixture<'a> {
    pub likelihood: &'a Likelihood<'a>,
    /// The parameters and the root prior of each member.
    pub members: Vec<(&'a [f64], &'a [f64])>,
}

impl Mixture<'_> {
    fn each<T: Send>(
        &self,
        work: impl Fn(usize, &Posterior) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let one = |member: usize| {
            let (parameters, prior) = self.members[member];
            let (job, likelihood) = (self.likelihood.job.part(), self.likelihood);
            likelihood.job.advance(1)?;
            let process = Likelihood { job: &job, ..*likelihood }.process(parameters)?;
            work(member, &Posterior::new(&process, self.likelihood.evidence_at(parameters), prior)?)
        };
        self.likelihood.job.begin(self.members.len());
        for first in (0..self.members.len()).step_by(GROUP) {
            let results: Vec<T> = (first..self.members.len().min(first + GROUP))
                .into_par_iter()
                .map(one)
                .collect::<Result<_>>()?;
            results.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    pub fn marginals(&self) -> Result<Vec<f64>> {
        let mut mean =
            vec![0.0; self.likelihood.layout.tree.n_inner() * self.likelihood.model.n_states];
        self.each(
            |_, posterior| posterior.marginals(),
            |own| {
                mean.iter_mut()
                    .zip(own)
                    .for_each(|(mean, own)| *mean += own / self.members.len() as f64);
                Ok(())
            },
        )?;
        Ok(mean)
    }

    /// The log of each history's mean probability. The set's reference must be possible under every
    /// member.
    pub fn score(&self, set: &HistorySet) -> Result<Vec<f64>> {
        // Each sum is kept as its greatest log, and the sum relative to that.
        let mut sums = vec![(f64::MIN, 0.0); set.len()];
        let own_scores = |_, posterior: &Posterior| {
            let chain = Chain::for_histories(posterior, set.len())?;
            score(&chain, &Best::stand_in(&chain, &set.reference), set)
        };
        self.each(own_scores, |logs| {
            for ((top, sum), log) in sums.iter_mut().zip(logs) {
                (*top, *sum) = if log > *top {
                    (log, *sum * (*top - log).exp() + 1.0)
                } else {
                    (*top, *sum + (log - *top).exp())
                };
            }
            Ok(())
        })?;
        Ok(sums
            .into_iter()
            .map(|(top, sum): (f64, f64)| top + (sum / self.members.len() as f64).ln())
            .collect())
    }

    /// `n` draws, spread evenly over the members, as differences from `reference`.
    pub fn sample(&self, reference: &[State], n: usize, seed: Seed) -> Result<Scored> {
        let mut tally =
            Tally::new(HistorySet::new(reference.to_vec(), self.likelihood.model.n_states), n);
        let draw = |member: usize, posterior: &Posterior| {
            let share = (member + 1) * n / self.members.len() - member * n / self.members.len();
            sample(
                posterior,
                &Best::stand_in(&Chain::live(posterior), reference),
                Sampler::Posterior,
                share,
                seed.part(member),
            )
        };
        self.each(draw, |own| {
            own.count
                .iter()
                .enumerate()
                .for_each(|(history, &times)| tally.add(own.set.encoded(history), 0.0, times));
            self.likelihood.job.reserve(2.0 * tally.scored.set.bytes.len() as f64, "The histories")
        })?;
        Ok(Scored { log_probability: self.score(&tally.scored.set)?, ..tally.scored })
    }
}
