//! The coordinates in which a fit searches.
//!
//! A parameter is `lower + typical × sinh²(θ)`. That is like a square root for small values, where
//! a rate of zero becomes an ordinary optimum and no plateau traps the search, and like a logarithm
//! for large ones. With `θ = top × sin(x / (top × scale))`, the upper bound is an ordinary optimum
//! too, so the search needs no constraints.

use crate::tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub lower: f64,
    pub upper: f64,
}

impl Bounds {
    /// From a billionth of a change on the whole tree to a thousand on an ordinary branch.
    pub fn of_rates(tree: &Tree) -> Self {
        let spaced = tree.length.iter().step_by(tree.n_nodes() / 1024 + 1);
        let mut lengths: Vec<f64> = spaced.copied().filter(|&length| length > 0.0).collect();
        let mut ordinary = tree.mean_length();
        if !lengths.is_empty() {
            let middle = lengths.len() / 2;
            ordinary = ordinary.min(*lengths.select_nth_unstable_by(middle, f64::total_cmp).1);
        }
        Self { lower: 1e-9 / tree.total_length(), upper: 1e3 / ordinary }
    }

    /// Takes each bound that is NaN from `usual`, as far as the other bound allows.
    pub fn or(self, usual: Self) -> Self {
        let lower = if self.lower.is_nan() { usual.lower.min(self.upper) } else { self.lower };
        Self { lower, upper: if self.upper.is_nan() { usual.upper.max(lower) } else { self.upper } }
    }

    pub fn is_free(self) -> bool {
        self.lower < self.upper
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Coordinate {
    /// The place of its parameter among all, free or not.
    pub parameter: usize,
    pub bounds: Bounds,
    pub typical: f64,
    /// The root of the expected curvature in θ, which makes that in x about one.
    pub scale: f64,
    top: f64,
}

impl Coordinate {
    pub fn new(parameter: usize, bounds: Bounds, typical: f64, scale: f64) -> Self {
        let top = ((bounds.upper - bounds.lower) / typical).sqrt().asinh();
        Self { parameter, bounds, typical, scale, top }
    }

    /// The parameter at `x`, and its derivative.
    pub fn value(&self, x: f64) -> (f64, f64) {
        let (sin, cos) = (x / (self.top * self.scale)).sin_cos();
        let sinh = (self.top * sin).sinh();
        let slope = 2.0 * self.typical * sinh * (1.0 + sinh * sinh).sqrt() * cos / self.scale;
        (self.bounds.lower + self.typical * sinh * sinh, slope)
    }

    pub fn theta(&self, value: f64) -> f64 {
        ((value - self.bounds.lower).max(0.0) / self.typical).sqrt().asinh()
    }

    /// Where to start for a parameter near `value`: never on a bound, where the slope is zero.
    pub fn start(&self, value: f64) -> f64 {
        self.top * self.scale * (self.theta(value) / self.top).clamp(1e-3, 0.99).asin()
    }

    /// The distance in x over which θ changes by at most two.
    pub fn reach(&self) -> f64 {
        self.scale * self.top.min(2.0)
    }
}
