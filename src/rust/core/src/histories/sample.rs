//! Draws histories in parallel, scores them, and counts the repeats.

use super::jump::Jumps;
use super::pupko::Pupko;
use super::score::Scorer;
use super::{Best, Chain, Difference, HistorySet, Scored};
use crate::Result;
use crate::model::Posterior;
use crate::random::{Rng, Seed};
use hashbrown::hash_table::{Entry, HashTable};
use rayon::prelude::*;
use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampler {
    /// Exact draws from the posterior.
    Posterior,
    /// The paper's Algorithm I.
    Pupko,
    /// Each node from its marginal, independently. Impossible histories are left out.
    Marginal,
}

/// The distinct histories of `n` draws, in order of first appearance.
pub fn sample(
    posterior: &Posterior,
    best: &Best,
    sampler: Sampler,
    n: usize,
    seed: Seed,
) -> Result<Scored> {
    let chain = Chain::for_histories(posterior, n)?;
    let draws = Draws { scorer: Scorer::new(&chain, best), best, n, seed };
    match sampler {
        Sampler::Posterior => draws.by_jumps(&chain),
        Sampler::Marginal => draws.by_jumps(&Chain::independent(posterior)?),
        Sampler::Pupko => {
            let pupko = Pupko::new(posterior, &best.states)?;
            draws.collect(|| pupko.scratch(), |scratch, rng, out| pupko.draw(scratch, rng, out))
        }
    }
}

struct Draws<'a> {
    scorer: Scorer<'a>,
    best: &'a Best,
    n: usize,
    seed: Seed,
}

impl Draws<'_> {
    fn by_jumps(&self, chain: &Chain) -> Result<Scored> {
        let jumps = Jumps::new(chain, &self.best.states);
        self.collect(
            || (chain.rows(), Vec::new()),
            |(rows, waiting), rng, out| {
                jumps.draw(rows, waiting, rng, out);
                Ok(())
            },
        )
    }

    fn collect<S>(
        &self,
        init: impl Fn() -> S + Sync,
        draw: impl Fn(&mut S, &mut Rng, &mut Vec<Difference>) -> Result<()> + Sync,
    ) -> Result<Scored> {
        let (chain, reference) = (self.scorer.chain, &self.best.states[..]);
        let empty = HistorySet::new(reference, chain.n_states);
        let per_task = ((1 << 24) / reference.len()).clamp(1, 1024);
        let task = |start: usize| {
            let (mut scratch, mut rows, mut history) = (init(), chain.rows(), empty.unpacker());
            let (mut set, mut scores) = (empty.clone(), Vec::with_capacity(per_task));
            for index in start..self.n.min(start + per_task) {
                chain.job.check()?;
                history.replace(|_, out| draw(&mut scratch, &mut self.seed.stream(index), out))?;
                set.push(&history.differences);
                scores.push(self.scorer.log_probability(&mut rows, &history));
            }
            chain.job.advance(scores.len())?;
            Ok((set, scores))
        };

        chain.job.begin(self.n);
        let mut tally = Tally::new(HistorySet::new(reference.to_vec(), chain.n_states), self.n);
        let per_wave = per_task * 8 * rayon::current_num_threads();
        for start in (0..self.n).step_by(per_wave) {
            let end = self.n.min(start + per_wave);
            let tasks: Result<Vec<_>> =
                (start..end).into_par_iter().step_by(per_task).map(task).collect();
            for (set, scores) in tasks? {
                scores
                    .into_iter()
                    .enumerate()
                    .for_each(|(i, score)| tally.add(set.encoded(i), score, 1));
            }
            // Where nothing repeats, the final size is known early.
            let set = &tally.scored.set;
            let growth = if set.len() == end { self.n as f64 / end as f64 } else { 1.0 };
            chain
                .job
                .reserve(growth * (2 * set.bytes.len() + 64 * set.len()) as f64, "The histories")?;
        }
        Ok(tally.scored)
    }
}

/// Counts the repeats among histories.
pub struct Tally {
    pub scored: Scored,
    seen: HashTable<usize>,
    hasher: hashbrown::DefaultHashBuilder,
}

impl Tally {
    pub fn new(set: HistorySet<'static>, n: usize) -> Self {
        let scored = Scored { set, log_probability: Vec::new(), count: Vec::new() };
        Self { scored, seen: HashTable::with_capacity(n.min(1 << 20)), hasher: Default::default() }
    }

    pub fn add(&mut self, encoded: &[u8], log_probability: f64, times: u32) {
        if log_probability == f64::NEG_INFINITY {
            return;
        }
        let Scored { set, log_probability: scores, count } = &mut self.scored;
        let same = |&history: &usize| set.encoded(history) == encoded;
        let rehash = |&history: &usize| self.hasher.hash_one(set.encoded(history));
        match self.seen.entry(self.hasher.hash_one(encoded), same, rehash) {
            Entry::Occupied(entry) => count[*entry.get()] += times,
            Entry::Vacant(entry) => {
                entry.insert(set.len());
                set.push_encoded(encoded);
                scores.push(log_probability);
                count.push(times);
            }
        }
    }
}
