//! New characters from a process.

use super::{Process, Reader, State, unrolled};
use crate::Result;
use crate::random::{Rng, Seed, draw_index};
use crate::tree::Node;
use rayon::prelude::*;

/// Fills in a state for every node, in traversal order.
pub fn evolve(
    process: &Process,
    reader: &mut Reader,
    prior: &[f64],
    rng: &mut Rng,
    states: &mut [State],
) {
    let shape = &process.layout.shape;
    let mut row = vec![0.0; process.n_states];
    states[Node::ROOT] = State::at(draw_index(prior.iter().copied(), rng));
    unrolled!(k = row.len(), {
        for node in shape.edges() {
            reader.row(node, states[shape.parent[node]].index(), &mut row[..k]);
            states[node] = State::at(draw_index(row[..k].iter().copied(), rng));
        }
    })
}

/// `n` characters, one after another.
pub fn simulate(process: &Process, prior: &[f64], n: usize, seed: Seed) -> Result<Vec<State>> {
    let n_nodes = process.layout.shape.n_nodes();
    process.job.reserve(n as f64 * n_nodes as f64 * 16.0, "The simulated states")?;
    process.job.begin(n);
    let mut states = vec![State(0); n * n_nodes];
    states.par_chunks_mut(n_nodes).enumerate().try_for_each_init(
        || Reader::new(process),
        |reader, (draw, states)| {
            evolve(process, reader, prior, &mut seed.stream(draw), states);
            process.job.advance(1)
        },
    )?;
    Ok(states)
}
