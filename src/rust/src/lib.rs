//! The bindings of `jointasr-core`: they convert, start the work and report errors.

mod across;
mod association;
mod axes;
mod ccd;
mod events;
mod exact_events;
mod fields;
mod fitted;
mod histories;
mod lists;
mod maps;
mod memory;
mod model;
mod new_samples;
mod output;
mod posterior;
mod rates;
mod samples;
mod session;
mod state_tables;
mod summary_trees;
mod trees;

use extendr_api::prelude::*;

extendr_module! {
    mod jointasr;
    use across;
    use association;
    use axes;
    use ccd;
    use events;
    use exact_events;
    use histories;
    use maps;
    use model;
    use new_samples;
    use posterior;
    use rates;
    use session;
    use state_tables;
    use summary_trees;
    use trees;
}
