//! Waits for a very near server without sleeping.
//!
//! Putting a core to sleep and waking it takes as long as a whole request to a Redis on the same
//! host. So while answers keep coming that fast, the thread polls for them. Across a network, or
//! on a machine with no core to spare, they do not, and it sleeps as usual.

use std::cell::Cell;
use std::future::pending;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_micros(100);
const MOST_SKIPPED: u32 = 255;

#[derive(Default)]
pub struct Spin {
    /// Grows with each spin that was in vain, and shrinks with each that was not.
    penalty: Cell<u32>,
    to_skip: Cell<u32>,
}

impl Spin {
    /// Never resolves. Raced with a request, it keeps the runtime polling for a moment.
    pub async fn keep_awake<T>(&self) -> T {
        if let Some(left) = self.to_skip.get().checked_sub(1) {
            self.to_skip.set(left);
            return pending().await;
        }
        let penalty = self.penalty.replace(self.penalty.get() / 2);
        let started = Instant::now();
        loop {
            // The server may be waiting for this very core.
            std::thread::yield_now();
            if started.elapsed() > LIMIT {
                break;
            }
            tokio::task::yield_now().await;
        }
        self.to_skip.set(penalty);
        self.penalty.set((penalty * 4 + 3).min(MOST_SKIPPED));
        pending().await
    }
}
