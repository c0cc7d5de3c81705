//! Events: changes of observed state between the two ends of an edge.

mod clusters;
mod count_law;
mod edges;
mod expected;
mod maps;
mod overlap;
mod pairs;
mod polynomial;
mod reports;
mod screen;
mod tracer;
mod transitions;
mod view;

pub use clusters::{Call, Classifier, ClusterCounts, Rules, TipCall, call_tips};
pub use count_law::{Event, count_law};
pub use edges::{edge_probabilities, expected_transitions};
pub use expected::expected_changes;
pub use maps::{Map, Mapper};
pub use pairs::{Changes, PairKind, PairTally, any_gains, tally_pairs};
pub use polynomial::CountLaw;
pub use screen::{Cell, Outcome, Screen, Screened};
pub use tracer::{NO_STATE, Tracer};
pub use transitions::{Introduction, introductions, transition_counts};
pub use view::View;
