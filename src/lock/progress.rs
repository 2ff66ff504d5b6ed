//! Tells a request that stands in a long queue from one that was lost.
//!
//! Copies of renewals that only wait their turn would lengthen the queue until no hold is renewed.

use std::cell::Cell;
use std::ptr;

use tokio::time::Instant;

use crate::store::Store;

#[derive(Clone, Copy)]
struct Answer {
    store: *const (),
    sent: Instant,
    received: Instant,
}

thread_local! {
    static LAST: Cell<Option<Answer>> = const { Cell::new(None) };
}

pub fn note_answer(store: &dyn Store, sent: Instant) {
    LAST.set(Some(Answer {
        store: ptr::from_ref(store).cast(),
        sent,
        received: Instant::now(),
    }));
}

/// When this thread's last answer came, if that was to a request ahead of the one sent then.
pub fn last_answer_ahead_of(store: &dyn Store, sent: Instant) -> Option<Instant> {
    let is_ahead = |it: &Answer| ptr::addr_eq(it.store, store) && it.sent <= sent;
    LAST.get().filter(is_ahead).map(|it| it.received)
}
