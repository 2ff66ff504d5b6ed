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

thread_local! {
    /// Grows with each spin that was in vain, and shrinks with each that was not.
    static PENALTY: Cell<u32> = const { Cell::new(0) };
    static TO_SKIP: Cell<u32> = const { Cell::new(0) };
}

/// Never resolves. Raced with a request, it keeps the runtime polling for a moment.
pub async fn keep_awake<T>() -> T {
    if let Some(left) = TO_SKIP.get().checked_sub(1) {
        TO_SKIP.set(left);
        return pending().await;
    }
    let penalty = PENALTY.replace(PENALTY.get() / 2);
    let started = Instant::now();
    loop {
        // The server may be waiting for this very core.
        std::thread::yield_now();
        if started.elapsed() > LIMIT {
            break;
        }
        tokio::task::yield_now().await;
    }
    TO_SKIP.set(penalty);
    PENALTY.set((penalty * 4 + 3).min(MOST_SKIPPED));
    pending().await
}
