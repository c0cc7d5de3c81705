//! The centre and the shortest interval of some values.

/// NaN throughout where there are no values.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub mean: f64,
    pub median: f64,
    /// The shortest interval that holds the given share of the values.
    pub lower: f64,
    pub upper: f64,
}

impl Spread {
    pub(super) fn of(values: &mut Vec<f64>, level: f64) -> Self {
        values.retain(|value| !value.is_nan());
        let n = values.len();
        if n == 0 {
            return Self { mean: f64::NAN, median: f64::NAN, lower: f64::NAN, upper: f64::NAN };
        }
        let mean = values.iter().sum::<f64>() / n as f64;
        let n_inside = ((level * n as f64).round() as usize).clamp(1, n);
        // Only the two tails and the middle need to be in order.
        let tail = n - n_inside + 1;
        if 2 * tail + 2 < n {
            let (low, _, high) = values.select_nth_unstable_by(n / 2, f64::total_cmp);
            let (n_low, n_high) = (low.len(), high.len());
            low.select_nth_unstable_by(n_low - 1, f64::total_cmp)
                .0
                .select_nth_unstable_by(tail - 1, f64::total_cmp)
                .0
                .sort_unstable_by(f64::total_cmp);
            high.select_nth_unstable_by(n_high - tail, f64::total_cmp)
                .2
                .sort_unstable_by(f64::total_cmp);
        } else {
            values.sort_unstable_by(f64::total_cmp);
        }
        let width = |start: &usize| values[start + n_inside - 1] - values[*start];
        let start = (0..tail).min_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(0);
        Self {
            mean,
            median: 0.5 * (values[(n - 1) / 2] + values[n / 2]),
            lower: values[start],
            upper: values[start + n_inside - 1],
        }
    }
}
