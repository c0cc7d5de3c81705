//! The distance of Boyko et al. (2025): over all pairs of nodes at which two histories differ, the
//! sum of exp(1 / the number of edges between them).
//!
//! It is no metric, so neighbours are found by a scan.

mod decay;
mod expansion;
mod varying;

use crate::histories::{Difference, HistorySet};
use crate::tree::Tree;
use crate::{ErrorKind, Job, Result};
use decay::Decays;
use expansion::Expansion;
use rayon::prelude::*;
use varying::{Members, Varying};

/// About a quarter of an hour on one core.
const MOST_OPERATIONS: f64 = 1e13;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub history: u32,
    pub distance: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Expansion,
    Decays,
}

enum Tables {
    Expansion(Expansion),
    Decays(Decays),
}

pub struct Distances<'a> {
    histories: Vec<Members>,
    tables: Tables,
    job: &'a Job,
}

impl<'a> Distances<'a> {
    /// By the method that costs less.
    pub fn new(tree: &Tree, set: &HistorySet, job: &'a Job) -> Result<Self> {
        let sizes = set.map(job, || (), |(), _, history| history.differences.len() as f64)?;
        let most_varying = sizes.iter().sum::<f64>().min(tree.n_inner() as f64);
        let costs = [Expansion::cost, Decays::cost].map(|cost| cost(&sizes, most_varying));
        let operations = costs[0].min(costs[1]);
        if operations > MOST_OPERATIONS {
            return Err(ErrorKind::Limit.error(format!(
                "The distances among these {} histories would take about {operations:.0e} \
                 operations, and the limit is {MOST_OPERATIONS:.0e}. Use fewer histories, or \
                 find_axes(method = \"exact\"), which needs no distances.",
                set.len()
            )));
        }
        job.reserve(24.0 * sizes.iter().sum::<f64>(), "The differences")?;
        let method = if costs[0] <= costs[1] { Method::Expansion } else { Method::Decays };
        Self::by_method(method, tree, set, job)
    }

    pub fn by_method(method: Method, tree: &Tree, set: &HistorySet, job: &'a Job) -> Result<Self> {
        let by_node = set.map(job, || (), |(), _, history| history.differences.clone())?;
        let mut varies = vec![false; tree.n_inner()];
        by_node.iter().flatten().for_each(|&(node, _)| varies[node] = true);
        let (varying, place) = Varying::new(tree, &set.reference, &varies);
        let by_place =
            |list: Vec<Difference>| list.iter().map(|d| (place[d.0] as usize, d.1)).collect();
        let histories: Vec<Members> = by_node.into_iter().map(by_place).collect();
        let tables = match method {
            Method::Expansion => Tables::Expansion(Expansion::new(varying, &histories, job)?),
            Method::Decays => Tables::Decays(Decays::new(varying)),
        };
        Ok(Self { histories, tables, job })
    }

    fn n_histories(&self) -> usize {
        self.histories.len()
    }

    /// The distances from one history to those from `first` on.
    fn row(&self, history: usize, first: usize, out: &mut [f64]) -> Result<()> {
        let own = &self.histories[history];
        match &self.tables {
            Tables::Expansion(tables) => tables.row(own, first, out, self.job)?,
            Tables::Decays(tables) => tables.row(own, &self.histories[first..], out, self.job)?,
        }
        self.job.advance(1)
    }

    /// Fills the lower triangle by column, as R's `dist` holds it.
    pub fn all_pairs(&self, mut out: &mut [f64]) -> Result<()> {
        let n = self.n_histories();
        self.job.begin(n);
        let columns: Vec<&mut [f64]> =
            (1..n).filter_map(|first| out.split_off_mut(..n - first)).collect();
        let columns = columns.into_par_iter().enumerate().with_max_len(n.div_ceil(64).min(64));
        columns.try_for_each(|(history, column)| self.row(history, history + 1, column))
    }

    fn map_rows<T: Send>(&self, summarise: impl Fn(usize, &[f64]) -> T + Sync) -> Result<Vec<T>> {
        let n = self.n_histories();
        // By decays a pair costs far more than keeping it, so each is computed once.
        if matches!(self.tables, Tables::Decays(_)) {
            self.job.reserve(4.0 * (n * n) as f64, "The distances")?;
            let mut pairs = vec![0.0; n * (n - 1) / 2];
            self.all_pairs(&mut pairs)?;
            let between = |a: usize, b: usize| match (a.min(b), a.max(b)) {
                (a, b) if a == b => 0.0,
                (a, b) => pairs[a * n - a * (a + 1) / 2 + b - a - 1],
            };
            let row = |own| (0..n).map(|other| between(own, other)).collect::<Vec<_>>();
            return Ok((0..n).map(|own| summarise(own, &row(own))).collect());
        }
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
