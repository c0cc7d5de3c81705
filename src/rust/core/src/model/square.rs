//! Square matrices stored by column, each column padded to whole vector lanes.

use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, linalg::general_mat_mul};

pub const LANES: usize = 4;
pub type Lane = [f64; LANES];

/// From this size on, a blocked product beats plain loops.
const BLOCKED_FROM: usize = 24;

#[inline(always)]
pub fn padded(k: usize) -> usize {
    k.next_multiple_of(LANES)
}

/// `target += factor × source`.
#[inline(always)]
pub fn add_scaled(target: &mut Lane, factor: f64, source: &Lane) {
    *target = std::array::from_fn(|lane| target[lane] + factor * source[lane]);
}

#[derive(Clone, Debug)]
pub struct Square {
    pub k: usize,
    pub cells: Vec<f64>,
}

impl Square {
    pub fn zeros(k: usize) -> Self {
        Self { k, cells: vec![0.0; k * padded(k)] }
    }

    pub fn from_fn(k: usize, cell: impl Fn(usize, usize) -> f64) -> Self {
        let mut square = Self::zeros(k);
        for (j, column) in square.cells.chunks_exact_mut(padded(k)).enumerate() {
            column[..k].iter_mut().enumerate().for_each(|(i, value)| *value = cell(i, j));
        }
        square
    }

    pub fn get(&self, i: usize, j: usize) -> f64 {
        self.cells[j * padded(self.k) + i]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.k, |i, j| self.get(j, i))
    }

    pub fn add(&mut self, other: &Self) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell += other);
    }

    /// `self += factor × a b`.
    pub fn add_product(&mut self, factor: f64, a: &Self, b: &Self) {
        let (k, height) = (self.k, padded(self.k));
        if k >= BLOCKED_FROM {
            let shape = || (k, k).strides((1, height));
            let view = |m| ArrayView2::from_shape(shape(), m).expect("cells fill the shape");
            let mut out = ArrayViewMut2::from_shape(shape(), &mut self.cells).expect("as above");
            return general_mat_mul(factor, &view(&a.cells), &view(&b.cells), 1.0, &mut out);
        }
        let a_lanes = a.cells.as_chunks::<LANES>().0;
        for (out, weights) in self.cells.chunks_exact_mut(height).zip(b.cells.chunks_exact(height))
        {
            for (at, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let mut total = [0.0; LANES];
                for (l, &weight) in weights[..k].iter().enumerate() {
                    add_scaled(&mut total, weight, &a_lanes[l * (height / LANES) + at]);
                }
                add_scaled(out, factor, &total);
            }
        }
    }

    pub fn product(factor: f64, a: &Self, b: &Self) -> Self {
        let mut out = Self::zeros(a.k);
        out.add_product(factor, a, b);
        out
    }

    pub fn normalise_rows(&mut self) {
        let height = padded(self.k);
        for i in 0..self.k {
            let total: f64 = self.cells[i..].iter().step_by(height).sum();
            self.cells[i..].iter_mut().step_by(height).for_each(|cell| *cell /= total);
        }
    }
}
