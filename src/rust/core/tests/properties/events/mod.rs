mod clusters;
mod exact;
mod maps;
mod pairs;

use crate::cases::Case;
use jointasr_core::events::View;

/// Odd states are present. The uncertain pattern counts as reported in the first state, with error.
fn binary_view(case: &Case) -> View {
    let (k, mut reported) = (case.k, case.evidence.patterns.clone());
    reported[k * (k + 2) + 1..k * (k + 3)].fill(0.0);
    View::new((0..k as u16).map(|state| state % 2).collect(), 2, &reported).unwrap()
}
