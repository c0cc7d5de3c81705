//! Samples of trees, and conditional clade distributions over them (Berling et al. 2025).

mod annotate;
mod annotations;
mod clades;
mod collect;
mod compare;
mod consensus;
mod draw;
mod enumerate;
mod expand;
mod flatten;
mod graph;
mod held_out;
mod inside;
mod keys;
mod locate;
mod observed;
mod outline;
mod point;
mod read;
mod rogues;
mod sample;
mod spread;

pub use annotate::{ColumnSummary, NodeSummary, annotate};
pub use annotations::Column;
pub use clades::{Listed, clade_probabilities, compare_frequencies};
pub use collect::{Chunk, Collected, Collector};
pub use compare::{Matcher, tree_log_probabilities};
pub use consensus::{greedy_consensus, majority_consensus};
pub use draw::{draw_trees, with_drawn_heights};
pub use enumerate::{best_trees, tree_levels};
pub use graph::{Graph, Kind, Overview, overview};
pub use held_out::{HeldOut, held_out};
pub use locate::{Locator, Match};
pub use outline::Outline;
pub use point::{hipstr, most_credible};
pub use read::{FileReport, Reading, read_files};
pub use rogues::{entropy_without, observed_savings};
pub use sample::{Sample, StoredTree};
pub use spread::Spread;

/// No node, taxon or clade.
pub const NONE: u32 = u32::MAX;
