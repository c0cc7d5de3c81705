//! The bindings of `jointasr-core`: they convert, start the work and report errors.

mod across;
mod association;
mod axes;
mod ccd;
mod events;
mod fields;
mod fitted;
mod histories;
mod maps;
mod memory;
mod model;
mod output;
mod rates;
mod samples;
mod session;
mod trees;

use extendr_api::prelude::*;

extendr_module! {
    mod jointasr;
    use across;
    use association;
    use axes;
    use ccd;
    use events;
    use histories;
    use maps;
    use model;
    use rates;
    use samples;
    use session;
    use trees;
}
