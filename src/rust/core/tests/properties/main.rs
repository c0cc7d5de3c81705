//! Seeded property tests: each fast algorithm against a naive twin.

mod axes;
mod cases;
mod ccd;
mod events;
mod histories;
mod likelihood;
mod naive;
mod treefile;

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64, context: impl std::fmt::Debug) {
    let close = found == expected || (found - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(close, "found {found}, expected {expected}: {context:?}");
}

/// Pearson's test, with rare outcomes pooled. It fails by chance about once in a million.
#[track_caller]
pub fn assert_fits(
    counts_and_probabilities: impl Iterator<Item = (f64, f64)>,
    n: usize,
    context: impl std::fmt::Debug,
) {
    let (mut cells, mut pooled) = (Vec::new(), (0.0, 0.0));
    for (count, probability) in counts_and_probabilities {
        assert!(probability > 0.0 || count == 0.0, "an impossible outcome was drawn: {context:?}");
        let expected = probability * n as f64;
        if expected >= 10.0 {
            cells.push((count, expected))
        } else {
            pooled = (pooled.0 + count, pooled.1 + expected)
        }
    }
    cells.push((pooled.0 + 10.0, pooled.1 + 10.0));
    let statistic: f64 =
        cells.iter().map(|(count, expected)| (count - expected).powi(2) / expected).sum();
    let freedom = cells.len() as f64;
    assert!(
        statistic < freedom + 5.0 * (2.0 * freedom).sqrt() + 12.0,
        "chi-squared {statistic} on {freedom}: {context:?}"
    );
}
