//! Counts each event, and keeps it for PHP's thread if that will log it or pass it on.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Event, Kind, metrics};

/// The watchdog goes on reporting store errors while PHP is blocked.
const MOST_KEPT: usize = 16_384;

thread_local! {
    static IS_LISTENED: Cell<bool> = const { Cell::new(false) };
}

pub fn set_listened(is_listened: bool) {
    IS_LISTENED.set(is_listened);
}

/// Shared by a PHP thread and its watchdog.
#[derive(Default)]
pub struct Journal {
    events: Mutex<Vec<Event>>,
    has_events: AtomicBool,
}

impl Journal {
    pub fn record(&self, event: Event) {
        metrics::count(&event);
        // The watchdog cannot tell whether anyone listens.
        let is_wanted = event.kind == Kind::StoreError || IS_LISTENED.get();
        if is_wanted || event.kind.is_logged() {
            let mut events = self.events.lock();
            if events.len() < MOST_KEPT || event.kind.is_logged() {
                events.push(event);
                self.has_events.store(true, Relaxed);
            }
        }
    }

    pub fn take(&self) -> Vec<Event> {
        if !self.has_events.load(Relaxed) {
            return Vec::new();
        }
        let mut events = self.events.lock();
        self.has_events.store(false, Relaxed);
        std::mem::take(&mut events)
    }
}
