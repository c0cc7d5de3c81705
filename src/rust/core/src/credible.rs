//! The credible level of an outcome: the probability of all outcomes that are more probable.

use crate::Result;

/// Log probabilities this close are tied: rounding alone can part them.
pub const TIE: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct CredibleLevel {
    pub level: f64,
    /// Zero where the level is exact.
    pub standard_error: f64,
}

/// The least of the log probabilities that are finite, or zero.
pub fn least_possible(log_probabilities: &[f64]) -> f64 {
    log_probabilities.iter().copied().filter(|value| value.is_finite()).fold(0.0, f64::min)
}

/// `top` holds the greatest log probabilities in order, and is `complete` if it reaches past all
/// those asked about. `draw` gives those of random outcomes, and is called only if they are needed.
pub fn levels(
    log_probabilities: &[f64],
    top: &[f64],
    complete: bool,
    draw: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<Vec<CredibleLevel>> {
    let mut held = vec![0.0];
    top.iter().for_each(|log| held.push(held[held.len() - 1] + log.exp()));
    let is_exact = |log: f64| complete || top.last().is_some_and(|&last| last <= log + TIE);
    let mut drawn = if is_exact(least_possible(log_probabilities)) { Vec::new() } else { draw()? };
    drawn.sort_unstable_by(|a, b| b.total_cmp(a));
    let level = |&log: &f64| {
        let n_better = |logs: &[f64]| logs.partition_point(|&other| other > log + TIE);
        let known = held[n_better(top)].min(1.0);
        if log.is_infinite() || is_exact(log) {
            return CredibleLevel {
                level: if log.is_finite() { known } else { 1.0 },
                standard_error: 0.0,
            };
        }
        let (better, n) = (n_better(&drawn) as f64, drawn.len() as f64);
        // Half a draw on each side keeps the error from claiming exactness at 0 or 1.
        let smoothed = (better + 0.5) / (n + 1.0);
        CredibleLevel {
            level: (better / n).max(known),
            standard_error: (smoothed * (1.0 - smoothed) / n).sqrt(),
        }
    };
    Ok(log_probabilities.iter().map(level).collect())
}
