//! The bindings of `jointasr-core`: they convert, start the work and report errors.

mod association;
mod axes;
mod events;
mod fields;
mod fitted;
mod histories;
mod maps;
mod model;
mod output;
mod session;
mod trees;

use extendr_api::prelude::*;

extendr_module! {
    mod jointasr;
    use association;
    use axes;
    use events;
    use histories;
    use maps;
    use model;
    use session;
    use trees;
}
