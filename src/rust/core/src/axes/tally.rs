//! Counts over clusters of histories.

use crate::Result;
use crate::error::intact;
use rayon::prelude::*;

/// The weight of the rows in each cluster and state, by column, then cluster, then state. States
/// and clusters count from one, and cluster zero is left out.
pub fn tally_states(
    columns: &[&[i32]],
    clusters: &[i32],
    weights: &[f64],
    (n_clusters, k): (usize, usize),
) -> Result<Vec<f64>> {
    intact(clusters.iter().all(|&cluster| cluster as usize <= n_clusters), "list of clusters")?;
    let mut totals = vec![0.0; columns.len() * n_clusters * k];
    totals.par_chunks_mut(n_clusters * k).zip(columns).try_for_each(|(totals, column)| {
        for ((&state, &cluster), weight) in column.iter().zip(clusters).zip(weights) {
            intact((1..=k).contains(&(state as usize)), "table of states")?;
            if cluster > 0 {
                totals[(cluster as usize - 1) * k + state as usize - 1] += weight;
            }
        }
        Ok(())
    })?;
    Ok(totals)
}

/// For each pair of histories, as R's `dist` holds them, the share of `n_runs` clusterings that do
/// not put them together. `labels` has a run after run for each history; zero is noise.
pub fn disagreement(labels: &[i32], n_runs: usize, mut out: &mut [f64]) {
    let n = labels.len() / n_runs;
    let columns: Vec<&mut [f64]> =
        (1..n).filter_map(|first| out.split_off_mut(..n - first)).collect();
    columns.into_par_iter().enumerate().for_each(|(history, column)| {
        let (own, later) = labels[history * n_runs..].split_at(n_runs);
        for (share, other) in column.iter_mut().zip(later.chunks_exact(n_runs)) {
            let apart = own.iter().zip(other).map(|(a, b)| u32::from(a != b || *a == 0));
            *share = f64::from(apart.sum::<u32>()) / n_runs as f64;
        }
    });
}
