//! Runs work on the thread pool while R's own thread watches it, and turns failures into values.

use crate::fields::Fields;
use extendr_api::prelude::*;
use jointasr_core::{ErrorKind, Job, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);

/// The pool, with the process that made it: a fork inherits a pool but not its threads.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

fn pool(threads: usize) -> Result<Arc<ThreadPool>> {
    let mut slot = POOL.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let process = std::process::id();
    match slot.take() {
        Some((owner, inherited)) if owner != process => std::mem::forget(inherited),
        Some(kept) if kept.1.current_num_threads() == threads => {
            return Ok(slot.insert(kept).1.clone());
        }
        _ => {}
    }
    let built = ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| {
        ErrorKind::Limit.error(format!(
            "Cannot start {threads} threads ({error}). Lower options(jointasr.threads = )."
        ))
    })?;
    Ok(slot.insert((process, Arc::new(built))).1.clone())
}

pub struct Session {
    threads: usize,
    memory_limit: f64,
    /// An R function of the steps done and in all, which returns `TRUE` to go on.
    tick: Robj,
}

impl Session {
    /// Only this thread calls R. `work` may borrow R's vectors, since it ends before this returns.
    pub fn run<T: Send>(&self, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
        let job = &Job::new(self.memory_limit);
        let (sender, receiver) = channel();
        pool(self.threads)?.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(job))));
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(result) => return job.check().and(result),
                    // The work panicked, and the scope is about to say so.
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(ErrorKind::Interrupted.error(""));
                    }
                    Err(RecvTimeoutError::Timeout) if job.check().is_ok() && !self.goes_on(job) => {
                        job.cancel()
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                }
            }
        })
    }

    /// [`Job::reserve`], for a vector of R's that is made before the work starts.
    pub fn reserve(&self, bytes: f64, what: &str) -> Result<()> {
        Job::new(self.memory_limit).reserve(bytes, what)
    }

    fn goes_on(&self, job: &Job) -> bool {
        let (done, total) = job.progress();
        let answer = self.tick.call(pairlist!(done as f64, total as f64));
        answer.is_ok_and(|answer| answer.as_bool() == Some(true))
    }
}

/// The body of every binding. A failure goes back as a list, never as an R error: extendr would
/// use its text, which may be the user's, as a format string.
pub fn respond<T: Into<Robj>>(
    input: Robj,
    body: impl FnOnce(&Fields, &Session) -> Result<T>,
) -> Robj {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let input = Fields::new(&input, "input")?;
        let settings = input.list("session")?;
        let session = Session {
            threads: settings.count("threads")?,
            memory_limit: settings.number("max_memory")?,
            tick: settings.get("tick"),
        };
        body(&input, &session)
    }));
    let (kind, message) = match outcome {
        Ok(Ok(value)) => return value.into(),
        Ok(Err(error)) => (error.kind.name(), error.message),
        Err(panic) => {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            (
                "internal",
                format!("jointasr has a bug; please report it: {}", cause.unwrap_or("a panic")),
            )
        }
    };
    let mut failure: Robj = list!(kind = kind, message = message.replace('\0', "")).into();
    failure.set_class(["failure"]).expect("a list takes a class");
    failure
}

/// The number of threads that this process may use.
#[extendr]
fn rs_available_threads() -> i32 {
    // extendr allocates its table of protected values on first use, which can collect the very
    // value that it is about to protect. This is the one binding with no argument to come first.
    drop(Robj::from(()));
    std::thread::available_parallelism().map_or(1, |n| n.get() as i32)
}

extendr_module! {
    mod session;
    fn rs_available_threads;
}
