//! What long work shares with the thread that watches it: progress, cancellation and a memory
//! limit.

use crate::{ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Debug)]
pub struct Job {
    done: AtomicUsize,
    total: AtomicUsize,
    cancelled: Arc<AtomicBool>,
    memory_limit: f64,
}

impl Job {
    pub fn new(memory_limit: f64) -> Self {
        Self { done: 0.into(), total: 0.into(), cancelled: Arc::default(), memory_limit }
    }

    /// A job for one of many small parts: it stops with this one, and its progress is not shown.
    pub fn part(&self) -> Self {
        Self {
            done: 0.into(),
            total: 0.into(),
            cancelled: self.cancelled.clone(),
            memory_limit: self.memory_limit,
        }
    }

    /// Starts a stage of `total` steps; zero means that their number is unknown.
    pub fn begin(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.check()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(ErrorKind::Interrupted.error("Interrupted."));
        }
        Ok(())
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Steps done, and steps in all.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// How many tasks of this size may run at once: at least one.
    pub fn room_for(&self, bytes: f64) -> usize {
        ((self.memory_limit / bytes) as usize).max(1)
    }

    /// Call before any allocation that outgrows the input: a failed allocation aborts the process.
    pub fn reserve(&self, bytes: f64, what: &str) -> Result<()> {
        if bytes <= self.memory_limit {
            return Ok(());
        }
        Err(ErrorKind::Limit.error(format!(
            "{what} would take about {:.2} GB, and the limit is {:.2} GB. \
             Ask for less, or raise options(jointasr.max_memory = ), in bytes.",
            bytes / 1e9,
            self.memory_limit / 1e9
        )))
    }
}

impl Default for Job {
    fn default() -> Self {
        Self::new(8e9)
    }
}
