//! The bindings of `jointasr-core`: they convert, start the work and report errors.

mod axes;
mod fields;
mod fitted;
mod histories;
mod model;
mod output;
mod session;
mod trees;

use extendr_api::prelude::*;

extendr_module! {
    mod jointasr;
    use axes;
    use histories;
    use model;
    use session;
    use trees;
}
