//! Runs a store's futures on PHP's own thread, which saves two thread switches a request.

use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::process::Generation;

/// How long a signal handler can be kept waiting.
const SLICE: Duration = Duration::from_millis(25);

/// What happened when a wait gave PHP the chance to run its signal handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    NothingRan,
    HandlersRan,
    /// A handler threw, or the request is ending.
    Stop,
}

pub trait Signals: FnMut() -> Pause {}

impl<T: FnMut() -> Pause> Signals for T {}

pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread()
        .enable_all()
        .max_io_events_per_tick(64)
        .build()
}

pub struct Driver {
    runtime: Runtime,
    pub generation: Generation,
}

impl Driver {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            runtime: runtime()?,
            generation: Generation::current(),
        })
    }

    pub fn run<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        loop {
            // Sliced like a wait: tokio makes a system call for a timer earlier than its last.
            if let Some(output) = self.run_slice(future.as_mut()) {
                return output;
            }
        }
    }

    /// Calls `go_on` between slices, outside the runtime, where it may run PHP code.
    pub fn run_while<F: Future>(
        &self,
        future: F,
        mut go_on: impl FnMut() -> bool,
    ) -> Option<F::Output> {
        let mut future = Box::pin(future);
        loop {
            if let Some(output) = self.run_slice(future.as_mut()) {
                return Some(output);
            }
            let goes_on = go_on();
            if self.generation.is_inherited() {
                std::mem::forget(future);
                return None;
            }
            if !goes_on {
                let _context = self.runtime.enter();
                drop(future);
                return None;
            }
        }
    }

    fn run_slice<F: Future>(&self, future: Pin<&mut F>) -> Option<F::Output> {
        self.runtime
            .block_on(async { timeout(SLICE, future).await.ok() })
    }
}
