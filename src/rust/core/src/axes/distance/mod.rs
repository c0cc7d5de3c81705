//! The distance of Boyko et al. (2025): over all pairs of nodes at which two histories differ, the
//! sum of exp(1 / the number of edges between them).
//!
//! Let b mark where history B differs from the reference, and b + δ where it differs from history
//! A. Then δ is zero wherever A follows the reference, and with W the weights of pairs,
//! d = ½ bᵀWb + δᵀWb + ½ δᵀWδ. So a distance costs the square of A's differences, and runs in vector
//! lanes across the Bs. It is no metric, so neighbours are found by a scan.

use crate::histories::HistorySet;
use crate::model::State;
use crate::tree::{Node, Tree};
use crate::{ErrorKind, Job, Result};
use multiversion::multiversion;
use rayon::prelude::*;

const LANES: usize = 32;
/// About a quarter of an hour on one core.
const MOST_OPERATIONS: f64 = 1e13;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub history: u32,
    pub distance: f64,
}

/// The nodes at which some history differs, in preorder. Hop counts follow from two numbers each.
struct Varying {
    usual: Vec<State>,
    level: Vec<u32>,
    /// The level of the last common ancestor with the node before.
    join: Vec<u32>,
    weight_by_hops: Vec<f64>,
}

impl Varying {
    /// Also returns each internal node's place in the list.
    fn new(tree: &Tree, reference: &[State], varies: &[bool]) -> (Self, Vec<u32>) {
        let mut varying =
            Self { usual: vec![], level: vec![], join: vec![], weight_by_hops: vec![] };
        let (mut level, mut place) = (vec![0; tree.n_inner()], vec![0; tree.n_inner()]);
        let mut join = 0;
        for node in tree.inner() {
            join = join.min(level[tree.parent[node]]);
            level[node] = level[tree.parent[node]] + u32::from(node != Node::ROOT);
            if varies[node] {
                place[node] = varying.usual.len() as u32;
                varying.usual.push(reference[node]);
                varying.level.push(level[node]);
                varying.join.push(std::mem::replace(&mut join, u32::MAX));
            }
        }
        let longest = 2 * varying.level.iter().max().unwrap_or(&0);
        varying.weight_by_hops = (0..=longest).map(|hops| f64::from(hops).recip().exp()).collect();
        (varying, place)
    }

    #[inline(always)]
    fn weight(&self, a: usize, b: usize, join: u32) -> f64 {
        self.weight_by_hops[(self.level[a] + self.level[b] - 2 * join) as usize]
    }

    /// Adds the weight between `from` and each other node.
    fn add_weights(&self, from: usize, totals: &mut [f64]) {
        let mut join = u32::MAX;
        for (to, total) in totals.iter_mut().enumerate().skip(from + 1) {
            join = join.min(self.join[to]);
            *total += self.weight(from, to, join);
        }
        join = u32::MAX;
        for (to, total) in totals[..from].iter_mut().enumerate().rev() {
            join = join.min(self.join[to + 1]);
            *total += self.weight(from, to, join);
        }
    }

    /// For each member in turn, its weights with the earlier ones, nearest first.
    fn pair_weights(&self, members: &[(usize, State)]) -> Vec<f64> {
        let between =
            |pair: &[(usize, State)]| self.join[pair[0].0 + 1..=pair[1].0].iter().copied().min();
        let joins: Vec<u32> = members.windows(2).filter_map(between).collect();
        let mut weights = Vec::with_capacity(members.len() * members.len() / 2);
        for (later, &(to, _)) in members.iter().enumerate() {
            let mut join = u32::MAX;
            for earlier in (0..later).rev() {
                join = join.min(joins[earlier]);
                weights.push(self.weight(members[earlier].0, to, join));
            }
        }
        weights
    }
}

/// The same quantities for `LANES` histories, by varying node.
struct Block {
    own: [f64; LANES],
    field: Vec<[f64; LANES]>,
    state: Vec<[u16; LANES]>,
}

pub struct Distances<'a> {
    varying: Varying,
    differences: Vec<Vec<(usize, State)>>,
    blocks: Vec<Block>,
    job: &'a Job,
}

impl<'a> Distances<'a> {
    pub fn new(tree: &Tree, set: &HistorySet, job: &'a Job) -> Result<Self> {
        let sizes = set.map(job, || (), |(), _, history| history.differences.len() as f64)?;
        let n = set.len() as f64;
        let refuse_over = |operations: f64| match operations > MOST_OPERATIONS {
            true => Err(ErrorKind::Limit.error(format!(
                "The distances among these {n} histories would take about {operations:.0e} \
                 operations, and the limit is {MOST_OPERATIONS:.0e}. Use fewer histories, or \
                 find_axes(method = \"exact\"), which needs no distances."
            ))),
            false => Ok(()),
        };
        refuse_over(n * sizes.iter().map(|size| (size + 8.0).powi(2) / 2.0).sum::<f64>())?;
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        job.reserve(24.0 * sizes.iter().sum::<f64>() + 8.0 * largest * largest, "The differences")?;

        let by_node = set.map(job, || (), |(), _, history| history.differences.clone())?;
        let mut varies = vec![false; tree.n_inner()];
        by_node.iter().flatten().for_each(|&(node, _)| varies[node] = true);
        let (varying, place) = Varying::new(tree, &set.reference, &varies);
        let width = varying.usual.len() as f64;
        refuse_over(16.0 * width * sizes.iter().sum::<f64>())?;
        job.reserve(10.0 * width * (n + LANES as f64), "The tables for distances")?;
        let by_place =
            |list: Vec<(Node, State)>| list.iter().map(|d| (place[d.0] as usize, d.1)).collect();
        let differences: Vec<Vec<_>> = by_node.into_iter().map(by_place).collect();
        let blocks = differences.par_chunks(LANES).map(|lists| Block::new(&varying, lists, job));
        Ok(Self { blocks: blocks.collect::<Result<_>>()?, varying, differences, job })
    }

    fn n_histories(&self) -> usize {
        self.differences.len()
    }

    /// The distances from one history to those from `first` on.
    fn row(&self, history: usize, first: usize, out: &mut [f64]) -> Result<()> {
        let members = &self.differences[history];
        scan(self, members, &self.varying.pair_weights(members), first, out)?;
        self.job.advance(1)
    }

    /// Fills the lower triangle by column, as R's `dist` holds it.
    pub fn all_pairs(&self, mut out: &mut [f64]) -> Result<()> {
        let n = self.n_histories();
        self.job.begin(n);
        let columns: Vec<&mut [f64]> =
            (1..n).filter_map(|first| out.split_off_mut(..n - first)).collect();
        let columns = columns.into_par_iter().enumerate().with_max_len(64);
        columns.try_for_each(|(history, column)| self.row(history, history + 1, column))
    }

    fn map_rows<T: Send>(&self, summarise: impl Fn(usize, &[f64]) -> T + Sync) -> Result<Vec<T>> {
        let n = self.n_histories();
        self.job.begin(n);
        let one = |row: &mut Vec<f64>, history| {
            self.row(history, 0, row).map(|()| summarise(history, row))
        };
        (0..n).into_par_iter().map_init(|| vec![0.0; n], one).collect()
    }

    /// The `count` nearest others of each history, in no order. Ties go to the earlier.
    pub fn neighbours(&self, count: usize) -> Result<Vec<Vec<Neighbour>>> {
        self.job.reserve(64.0 * (count * self.n_histories()) as f64, "The neighbours")?;
        self.map_rows(|own, row| {
            let (mut nearest, mut bound) = (Vec::with_capacity(3 * count), f64::INFINITY);
            let trim = |nearest: &mut Vec<Neighbour>| {
                let order = |a: &Neighbour, b: &Neighbour| {
                    a.distance.total_cmp(&b.distance).then(a.history.cmp(&b.history))
                };
                let last = nearest.select_nth_unstable_by(count - 1, order).1.distance;
                nearest.truncate(count);
                last
            };
            for (history, &distance) in row.iter().enumerate() {
                if distance < bound && history != own {
                    nearest.push(Neighbour { history: history as u32, distance });
                    if nearest.len() == 3 * count {
                        bound = trim(&mut nearest);
                    }
                }
            }
            trim(&mut nearest);
            nearest
        })
    }

    /// The history with the least weighted distance to all.
    pub fn medoid(&self, weights: &[f64]) -> Result<usize> {
        let totals = self.map_rows(|_, row| crate::model::dot(row, weights))?;
        let least = totals.iter().copied().fold(f64::INFINITY, f64::min) * (1.0 + 1e-12);
        Ok(totals.iter().position(|&total| total <= least).unwrap_or(0))
    }
}

impl Block {
    fn new(varying: &Varying, histories: &[Vec<(usize, State)>], job: &Job) -> Result<Self> {
        let state = varying.usual.iter().map(|state| [state.0; LANES]).collect();
        let mut block =
            Self { own: [0.0; LANES], field: vec![[0.0; LANES]; varying.usual.len()], state };
        for (lane, members) in histories.iter().enumerate() {
            let mut field = vec![0.0; varying.usual.len()];
            for &(place, state) in members {
                job.check()?;
                varying.add_weights(place, &mut field);
                block.state[place][lane] = state.0;
            }
            block.own[lane] = 0.5 * members.iter().map(|member| field[member.0]).sum::<f64>();
            block.field.iter_mut().zip(field).for_each(|(lanes, value)| lanes[lane] = value);
        }
        Ok(block)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
fn scan(
    distances: &Distances,
    members: &[(usize, State)],
    weights: &[f64],
    first: usize,
    mut out: &mut [f64],
) -> Result<()> {
    let mut shifts = vec![[0.0; LANES]; members.len()];
    let mut skipped = first % LANES;
    for block in &distances.blocks[first / LANES..] {
        distances.job.check()?;
        let (mut total, mut weights) = (block.own, weights);
        for (later, &(place, state)) in members.iter().enumerate() {
            let (usual, theirs) = (distances.varying.usual[place].0, &block.state[place]);
            let mut pull = block.field[place];
            for (weight, shift) in weights.iter().zip(shifts[..later].iter().rev()) {
                for lane in 0..LANES {
                    pull[lane] += weight * shift[lane];
                }
            }
            weights = &weights[later..];
            let shift = &mut shifts[later];
            for lane in 0..LANES {
                shift[lane] = f64::from(
                    i32::from(theirs[lane] == usual) - i32::from(theirs[lane] == state.0),
                );
                total[lane] += shift[lane] * pull[lane];
            }
        }
        let (written, rest) = out.split_at_mut((LANES - skipped).min(out.len()));
        // Every pair weighs over one, so anything less is rounding where there is no pair.
        written
            .iter_mut()
            .zip(&total[skipped..])
            .for_each(|(out, &d)| *out = if d < 0.5 { 0.0 } else { d });
        (out, skipped) = (rest, 0);
    }
    Ok(())
}
