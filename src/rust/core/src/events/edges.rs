//! The exact distribution of the two ends of each edge.

use super::View;
use crate::Result;
use crate::model::{Posterior, Reader, unrolled};
use crate::tree::Node;

pub struct EdgeLaw<'a> {
    posterior: &'a Posterior<'a>,
    view: &'a View,
    marginals: &'a [f64],
    reader: Reader<'a>,
    row: Vec<f64>,
    joint: Vec<f64>,
}

impl<'a> EdgeLaw<'a> {
    pub fn new(posterior: &'a Posterior, view: &'a View, marginals: &'a [f64]) -> Self {
        let (row, joint) = (vec![0.0; posterior.n_states()], vec![0.0; view.n_groups.pow(2)]);
        Self { posterior, view, marginals, reader: posterior.reader(), row, joint }
    }

    /// By the group above and then the group below. All zero if the edge does not count.
    #[inline]
    pub fn of(&mut self, edge: Node) -> Result<&[f64]> {
        let (posterior, view) = (self.posterior, self.view);
        posterior.job().check()?;
        unrolled!(n_groups = view.n_groups, { self.joint[..n_groups * n_groups].fill(0.0) });
        if !view.counts(posterior.shape(), &posterior.evidence, edge) {
            return Ok(&self.joint);
        }
        let (below, parent) = (posterior.below(edge), posterior.shape().parent[edge].index());
        unrolled!(k = self.row.len(), {
            let (row, of_state) = (&mut self.row[..k], &view.of_state[..k]);
            for (from, &weight) in self.marginals[parent * k..][..k].iter().enumerate() {
                if weight > 0.0 {
                    self.reader.conditional(edge, from, below, row);
                    let joint = &mut self.joint[usize::from(of_state[from]) * view.n_groups..];
                    row.iter()
                        .zip(of_state)
                        .for_each(|(p, &to)| joint[usize::from(to)] += weight * p);
                }
            }
        });
        Ok(&self.joint)
    }
}
