//! Joint ancestral state reconstruction with exact probabilities.
//!
//! This crate knows nothing of R. `docs/architecture.md` maps its modules.

pub mod across;
pub mod axes;
pub mod ccd;
pub mod credible;
pub mod error;
pub mod events;
pub mod histories;
pub mod job;
pub mod model;
pub mod random;
pub mod tree;
pub mod treefile;

pub use error::{Error, ErrorKind, Result};
pub use job::Job;
