//! Many histories as a few competing stories.

mod distance;
mod exact;
mod moments;
mod regions;
mod repulsion;
mod tally;
mod tsne;

pub use distance::{Distances, Method, Neighbour};
pub use exact::{Axis, Condition, ExactAxes, Stopping, assign, exact_axes};
pub use regions::{Region, uncertain_regions};
pub use tally::{disagreement, tally_states};
pub use tsne::Affinities;
