//! Markov models of a trait on a tree: likelihood, fit and posterior.

mod closed;
mod coordinates;
mod diagnosis;
mod evidence;
mod fit;
mod kernel;
mod layout;
mod likelihood;
mod minimise;
mod parsimony;
mod passes;
mod posterior;
mod process;
mod rate_posterior;
mod reader;
mod root;
mod scaling;
mod series;
mod series_cursor;
mod simulate;
mod square;

pub use coordinates::Bounds;
pub use diagnosis::{Diagnosis, Status, diagnose};
pub use evidence::Evidence;
pub use fit::{Fit, Search, fit};
pub(crate) use kernel::{divide_out, dot, greatest, normalise, unrolled};
pub use layout::Layout;
pub use likelihood::{Likelihood, Model, Workspace};
pub use posterior::Posterior;
pub use process::Process;
pub use rate_posterior::{ParameterChain, Prior, sample_parameters};
pub use reader::{ClosedEdge, Reader};
pub use root::RootPrior;
pub(crate) use scaling::Scaling;
pub use simulate::{evolve, simulate};

pub const MAX_STATES: usize = 1024;

/// A state of the model, from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State(pub u16);

impl State {
    #[inline(always)]
    pub fn at(index: usize) -> Self {
        Self(index as u16)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}
