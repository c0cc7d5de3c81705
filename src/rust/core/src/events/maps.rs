//! Stochastic maps: full paths along the branches, drawn by uniformisation.
//!
//! With μ the fastest rate of leaving a state and R = I + Q / μ, a path is a Poisson number of
//! steps of R, some of which stay put. Given both ends a and b, there are n steps with probability
//! Poisson(n; μt) Rⁿ[a, b] / P(t)[a, b].

use super::View;
use crate::Result;
use crate::histories::Chain;
use crate::model::{Posterior, Reader, State, dot, greatest};
use crate::random::{Rng, Seed, draw_index};
use crate::tree::{Node, Tree};
use rand::RngExt;
use rayon::prelude::*;

pub struct Map {
    /// For every node, tips included.
    pub states: Vec<State>,
    /// The stretches of each edge on which something changes, from the top down.
    pub stretches: Vec<(Node, State, f64)>,
}

impl Map {
    /// Calls `visit` with each edge, the groups that it passes through, and the time in each.
    pub fn each_path(
        &self,
        tree: &Tree,
        view: &View,
        mut visit: impl FnMut(Node, &[usize], &[f64]),
    ) {
        let group = |state: State| usize::from(view.of_state[state.index()]);
        let mut stretches = self.stretches.iter().peekable();
        let (mut groups, mut times) = (Vec::new(), Vec::new());
        for edge in tree.edges() {
            groups.clear();
            times.clear();
            while let Some(&(_, state, time)) = stretches.next_if(|stretch| stretch.0 == edge) {
                match times.last_mut() {
                    Some(last) if groups.last() == Some(&group(state)) => *last += time,
                    _ => {
                        groups.push(group(state));
                        times.push(time);
                    }
                }
            }
            match groups.len() {
                0 | 1 => visit(edge, &[group(self.states[edge])], &[tree.length[edge]]),
                _ => visit(edge, &groups, &times),
            }
        }
    }
}

pub struct Mapper<'a> {
    posterior: &'a Posterior<'a>,
    rate: f64,
    /// R, by row.
    step: Vec<f64>,
    /// For each end state b, the column b of R⁰, R¹, and so on.
    columns: Vec<Vec<f64>>,
}

impl<'a> Mapper<'a> {
    pub fn new(posterior: &'a Posterior, n_maps: usize) -> Result<Self> {
        let (process, k, job) = (posterior.process, posterior.n_states(), posterior.job());
        let rate = (0..k).map(|i| -process.q[i * k + i]).fold(f64::MIN_POSITIVE, f64::max);
        let steps = rate * process.layout.length.iter().sum::<f64>();
        job.reserve(
            n_maps as f64
                * (100.0 * steps + (8 * k + 24) as f64 * posterior.shape().n_nodes() as f64),
            "The maps",
        )?;
        let step: Vec<f64> = (0..k * k)
            .map(|cell| f64::from(cell / k == cell % k) + process.q[cell] / rate)
            .collect();
        // Enough for the Poisson tail, and for the longest chain of changes that two ends can need.
        let most = rate * greatest(&process.layout.length);
        let longest_path = if step.iter().all(|&p| p > 0.0) { 2 } else { k };
        let n_powers = (most + 10.0 * most.sqrt()) as usize + 20 + longest_path;
        job.reserve(8.0 * n_powers as f64 * (k * k) as f64, "The tables for maps")?;
        let powers = |end: usize| {
            let mut column: Vec<f64> = (0..k).map(|state| f64::from(state == end)).collect();
            for n in 1..n_powers {
                job.check()?;
                let next: Vec<f64> =
                    step.chunks_exact(k).map(|row| dot(row, &column[(n - 1) * k..])).collect();
                column.extend(next);
            }
            Ok(column)
        };
        let columns = (0..k).into_par_iter().map(powers).collect::<Result<_>>()?;
        Ok(Self { posterior, rate, step, columns })
    }

    /// `history` gives the internal states of each map, or `None` to draw them from the posterior.
    pub fn draw(
        &self,
        n: usize,
        seed: Seed,
        history: impl Fn(usize) -> Result<Option<Vec<State>>> + Sync,
    ) -> Result<Vec<Map>> {
        let (posterior, tree) = (self.posterior, self.posterior.tree());
        let chain = Chain::for_histories(posterior, n)?;
        posterior.job().begin(n);
        let one = |index: usize| {
            let (rng, mut reader, mut rows) =
                (&mut seed.stream(index), posterior.reader(), chain.rows());
            let (mut states, mut row) =
                (history(index)?.unwrap_or_default(), vec![0.0; posterior.n_states()]);
            for node in Node::range(states.len()..tree.n_nodes()) {
                let from = states.get(tree.parent[node].index()).copied().unwrap_or_default();
                let weights = if tree.is_tip(node) {
                    posterior.conditional(&mut reader, node, from.index(), &mut row);
                    &row
                } else {
                    rows.get(node, from)
                };
                states.push(State::at(draw_index(weights.iter().copied(), rng)));
            }
            let mut map = Map { states, stretches: Vec::new() };
            for edge in tree.edges() {
                posterior.job().check()?;
                self.draw_path(edge, &mut map, &mut reader, &mut row, rng);
            }
            posterior.job().advance(1).map(|()| map)
        };
        (0..n).into_par_iter().map(one).collect()
    }

    fn draw_path(
        &self,
        edge: Node,
        map: &mut Map,
        reader: &mut Reader,
        row: &mut [f64],
        rng: &mut Rng,
    ) {
        let (k, length) = (row.len(), self.posterior.process.layout.length[edge]);
        let (start, end) =
            (map.states[self.posterior.tree().parent[edge]].index(), map.states[edge].index());
        let (mean, column, uniform) = (self.rate * length, &self.columns[end], rng.random::<f64>());
        // No step at all has a probability of at least exp(−mean), which is above this.
        if start == end && uniform < 1.0 - mean {
            return;
        }
        reader.row(edge, start, row);
        let (mut left, mut log_poisson, mut n_steps) = (uniform * row[end], -mean, 0);
        for (n, reach) in column[start..].iter().step_by(k).enumerate() {
            n_steps = if *reach > 0.0 { n } else { n_steps };
            left -= log_poisson.exp() * reach;
            if left < 0.0 {
                break;
            }
            log_poisson += (mean / (n + 1) as f64).ln();
        }
        let mut times: Vec<f64> = (0..n_steps).map(|_| length * rng.random::<f64>()).collect();
        times.sort_unstable_by(f64::total_cmp);
        let (mut state, mut since, n_before) = (start, 0.0, map.stretches.len());
        for (time, remaining) in times.into_iter().zip((0..n_steps).rev()) {
            let weights = self.step[state * k..][..k]
                .iter()
                .zip(&column[remaining * k..])
                .map(|(r, onward)| r * onward);
            let next = draw_index(weights, rng);
            if next != state {
                map.stretches.push((edge, State::at(state), time - since));
                (state, since) = (next, time);
            }
        }
        if map.stretches.len() > n_before {
            map.stretches.push((edge, State::at(state), length - since));
        }
    }
}
