//! How other threads watch and stop a query.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use skep_codegen::Step;
use skep_types::{Error, Result};

/// Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<State>);

#[derive(Debug, Default)]
struct State {
    cancelled: AtomicBool,
    done: AtomicU64,
    expected: AtomicU64,
}

impl Control {
    /// Stops the query after the batches under way.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Relaxed)
    }

    /// Makes ready for the next statement.
    pub fn reset(&self) {
        self.0.cancelled.store(false, Relaxed);
        self.0.done.store(0, Relaxed);
        self.0.expected.store(0, Relaxed);
    }

    /// The rows read so far, and the rows in the pipelines begun so far.
    pub fn progress(&self) -> (u64, u64) {
        (self.0.done.load(Relaxed), self.0.expected.load(Relaxed))
    }

    /// A step that drops every row once the query is cancelled.
    pub(crate) fn watch(&self) -> Step {
        Step::Watch(self.0.cancelled.as_ptr() as usize)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub(crate) fn expect(&self, rows: u64) {
        self.0.expected.fetch_add(rows, Relaxed);
    }

    pub(crate) fn advance(&self, rows: u64) {
        self.0.done.fetch_add(rows, Relaxed);
    }
}
