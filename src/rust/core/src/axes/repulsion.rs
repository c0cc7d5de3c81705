//! t-SNE's repulsion by Barnes and Hut's approximation, on a balanced k-d tree.
//!
//! The points of a leaf share one list of what repels them, and go through it in vector lanes.

use multiversion::multiversion;
use rayon::prelude::*;
use std::ops::Range;

pub type Point = [f32; 2];

const LANES: usize = 16;
/// A cell acts as one point where its size is under this share of its distance.
const THETA: f32 = 0.5;

#[derive(Clone, Copy, Default)]
struct Cell {
    low: Point,
    high: Point,
    centre: Point,
}

pub struct Repulsion {
    /// Points with their numbers. Each cell holds a range of them.
    sorted: Vec<(Point, u32)>,
    /// In heap order from one: the children of cell c are 2c and 2c + 1.
    cells: Vec<Cell>,
}

impl Repulsion {
    pub fn new(n: usize) -> Self {
        let cells = vec![Cell::default(); 2 * n.div_ceil(LANES).next_power_of_two()];
        Self { sorted: (0..n as u32).map(|number| ([0.0; 2], number)).collect(), cells }
    }

    #[inline(always)]
    fn range(&self, cell: usize) -> Range<usize> {
        let level = cell.ilog2();
        let bound = |place: usize| (place * self.sorted.len()) >> level;
        bound(cell - (1 << level))..bound(cell + 1 - (1 << level))
    }

    fn build(&mut self, points: &[Point]) {
        self.sorted.iter_mut().for_each(|(point, number)| *point = points[*number as usize]);
        for cell in 1..self.cells.len() {
            let range = self.range(cell);
            let (mut low, mut high, mut total) = ([f32::MAX; 2], [f32::MIN; 2], [0.0; 2]);
            for (point, _) in &self.sorted[range.clone()] {
                for axis in 0..2 {
                    low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
                    high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
                    total[axis] += point[axis];
                }
            }
            self.cells[cell] =
                Cell { low, high, centre: total.map(|sum| sum / range.len() as f32) };
            if 2 * cell < self.cells.len() {
                let (axis, half) =
                    (usize::from(high[1] - low[1] > high[0] - low[0]), self.range(2 * cell).len());
                self.sorted[range]
                    .select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            }
        }
    }

    /// For each point, Σ q² (own − other) / Σ q over all pairs, where q = 1 / (1 + distance²).
    pub fn forces(&mut self, points: &[Point]) -> Vec<Point> {
        self.build(points);
        let leaves = self.cells.len() / 2..self.cells.len();
        let sums: Vec<_> = leaves
            .clone()
            .into_par_iter()
            .with_min_len(16)
            .map(|leaf| repel_leaf(self, leaf))
            .collect();
        // Each point has counted itself once.
        let mut total = -(points.len() as f64);
        let mut forces = vec![[0.0; 2]; points.len()];
        for (leaf, [x, y, q]) in leaves.zip(sums) {
            for (lane, (_, number)) in self.sorted[self.range(leaf)].iter().enumerate() {
                forces[*number as usize] = [x[lane], y[lane]];
                total += f64::from(q[lane]);
            }
        }
        forces.iter().map(|force| force.map(|value| value / total.max(1e-9) as f32)).collect()
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn repel_leaf(tree: &Repulsion, leaf: usize) -> [[f32; LANES]; 3] {
    let own = tree.cells[leaf];
    let mut sources: Vec<(Point, f32)> = Vec::with_capacity(512);
    let mut cell = 1;
    loop {
        let Cell { low, high, centre } = tree.cells[cell];
        let gap = [0, 1]
            .map(|axis| (own.low[axis] - centre[axis]).max(centre[axis] - own.high[axis]).max(0.0));
        let size = (high[0] - low[0]).max(high[1] - low[1]);
        if size * size <= THETA * THETA * (gap[0] * gap[0] + gap[1] * gap[1]) {
            sources.push((centre, tree.range(cell).len() as f32));
        } else if 2 * cell < tree.cells.len() {
            cell *= 2;
            continue;
        } else {
            sources.extend(tree.sorted[tree.range(cell)].iter().map(|&(point, _)| (point, 1.0)));
        }
        // On to the next sibling of this cell, or of an ancestor.
        cell += 1;
        cell >>= cell.trailing_zeros();
        if cell == 1 {
            break;
        }
    }
    let (mut x, mut y) = ([0.0; LANES], [0.0; LANES]);
    for (lane, (point, _)) in tree.sorted[tree.range(leaf)].iter().enumerate() {
        [x[lane], y[lane]] = *point;
    }
    let [mut push_x, mut push_y, mut total] = [[0.0; LANES]; 3];
    for (point, mass) in sources {
        for lane in 0..LANES {
            let (dx, dy) = (x[lane] - point[0], y[lane] - point[1]);
            let q = 1.0 / (1.0 + dx * dx + dy * dy);
            total[lane] += mass * q;
            push_x[lane] += mass * q * q * dx;
            push_y[lane] += mass * q * q * dy;
        }
    }
    [push_x, push_y, total]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;
    use rand::RngExt;

    #[test]
    fn forces_are_near_the_exact_ones() {
        for (n, spread) in [(5, 1.0), (40, 3.0), (700, 0.01), (700, 30.0)] {
            let mut rng = Seed(1).stream(n);
            let points: Vec<Point> =
                (0..n).map(|_| [0; 2].map(|_| spread * rng.random::<f32>().powi(2))).collect();
            let q =
                |a: &Point, b: &Point| 1.0 / (1.0 + (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2));
            let total = points
                .iter()
                .flat_map(|a| points.iter().map(move |b| f64::from(q(a, b))))
                .sum::<f64>() as f32
                - n as f32;
            let (mut error, mut size) = (0.0, 0.0);
            for (a, found) in points.iter().zip(Repulsion::new(n).forces(&points)) {
                let exact =
                    points.iter().map(|b| q(a, b).powi(2) * (a[0] - b[0])).sum::<f32>() / total;
                (error, size) = (error + (found[0] - exact).abs(), size + exact.abs());
            }
            assert!(error < 0.03 * size, "{n} points: {error} of {size}");
        }
    }
}
