//! Samples of trees, and conditional clade distributions over them (Berling et al. 2025).

mod annotate;
mod annotations;
mod clades;
mod collect;
mod compare;
mod consensus;
mod draw;
mod expand;
mod graph;
mod inside;
mod keys;
mod observed;
mod outline;
mod point;
mod read;
mod rogues;
mod sample;

pub use annotate::{ColumnSummary, Locator, Match, NodeSummary, Spread, annotate};
pub use annotations::Column;
pub use clades::{Listed, clade_probabilities, compare_frequencies};
pub use collect::{Chunk, Collected, Collector};
pub use compare::{HeldOut, Matcher, held_out, tree_log_probabilities};
pub use consensus::{greedy_consensus, majority_consensus};
pub use draw::{best_trees, draw_trees, tree_levels, with_drawn_heights};
pub use graph::{Graph, Kind, Overview, overview};
pub use outline::Outline;
pub use point::{hipstr, most_credible};
pub use read::{FileReport, Reading, read_files};
pub use rogues::{entropy_without, observed_savings};
pub use sample::{Sample, StoredTree};

/// No node, taxon or clade.
pub const NONE: u32 = u32::MAX;
