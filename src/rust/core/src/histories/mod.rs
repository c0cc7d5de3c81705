//! Histories: the best one, draws, complete lists, and their probabilities.

mod best;
mod chain;
mod credible;
mod enumerate;
mod jump;
mod min_tree;
mod mixture;
mod pupko;
mod sample;
mod score;
mod set;
mod tips;
mod walk;

pub use best::{Best, best_history, with_maximising};
pub use chain::Chain;
pub use credible::credible_levels;
pub use enumerate::{Wanted, enumerate};
pub use mixture::Mixture;
pub use sample::{Sampler, sample};
pub use score::{Scored, score};
pub use set::{Difference, HistorySet, Unpacker, first_equal};
pub use tips::TipStates;
