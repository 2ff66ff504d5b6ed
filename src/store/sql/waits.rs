//! What a client remembers of its waits: whether they are listed in the waiters' table, and how
//! near the front. That decides whether a waiter stays connected, and how often it asks.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::Instant;

/// A shorter wait is not worth two writes.
const LISTED_AFTER: Duration = Duration::from_millis(100);
/// How many of a key's listed waiters stay connected.
const CONNECTED: u64 = 8;
/// For each waiter ahead: the longest that a connected waiter trusts the line...
const PATIENCE: Duration = Duration::from_millis(125);
/// ...and the pause of one that has to connect again.
const PAUSE: Duration = Duration::from_millis(25);
/// Waits nest only through signal handlers. Any more are those that another thread ended.
const MOST_WAITS: usize = 16;

#[derive(Default)]
pub struct Waits(RefCell<Vec<Wait>>);

struct Wait {
    token: String,
    since: Instant,
    /// From when the listing is sent, since it may run even if it is never answered.
    is_listed: bool,
    refreshed: Option<Instant>,
    ahead: u64,
}

#[derive(Clone, Copy)]
pub struct Listing {
    pub waited: Duration,
    pub life: Duration,
}

#[derive(Default)]
pub struct Standing {
    waited: Duration,
    ahead: u32,
}

impl Waits {
    /// False if the wait has begun already.
    pub fn begin(&self, token: &str) -> bool {
        let is_new = self.with(token, |_| ()).is_none();
        if is_new {
            let mut waits = self.0.borrow_mut();
            waits.truncate(MOST_WAITS - 1);
            let wait = Wait {
                token: token.into(),
                since: Instant::now(),
                is_listed: false,
                refreshed: None,
                ahead: 0,
            };
            waits.insert(0, wait);
        }
        is_new
    }

    pub fn end(&self, token: &str) {
        self.0.borrow_mut().retain(|wait| wait.token != token);
    }

    pub fn is_listed(&self, token: &str) -> bool {
        self.with(token, |wait| wait.is_listed) == Some(true)
    }

    /// What to write to the waiters' table now, if anything.
    pub fn due_listing(&self, token: &str, life: Duration) -> Option<Listing> {
        self.with(token, |wait| {
            let waited = wait.since.elapsed();
            wait.is_listed |= waited >= LISTED_AFTER;
            let is_fresh = wait.refreshed.is_some_and(|at| at.elapsed() < life / 4);
            (wait.is_listed && !is_fresh).then_some(Listing { waited, life })
        })?
    }

    pub fn note_answer(&self, token: &str, ahead: u64, is_refreshed: bool) {
        self.with(token, |wait| {
            wait.ahead = ahead;
            wait.refreshed = is_refreshed.then(Instant::now).or(wait.refreshed);
        });
    }

    pub fn standing(&self, token: &str) -> Standing {
        let standing = |wait: &mut Wait| Standing {
            waited: wait.since.elapsed(),
            ahead: u16::try_from(wait.ahead).unwrap_or(u16::MAX).into(),
        };
        self.with(token, standing).unwrap_or_default()
    }

    fn with<T>(&self, token: &str, action: impl FnOnce(&mut Wait) -> T) -> Option<T> {
        let mut waits = self.0.borrow_mut();
        waits.iter_mut().find(|it| it.token == token).map(action)
    }
}

/// Both times double with the wait, up to a limit that is longer the further back the waiter is.
impl Standing {
    pub fn is_far_back(&self) -> bool {
        u64::from(self.ahead) >= CONNECTED
    }

    pub fn patience(&self) -> Duration {
        self.waited.clamp(LISTED_AFTER, PATIENCE * (self.ahead + 1))
    }

    pub fn pause_while_disconnected(&self) -> Duration {
        self.waited.clamp(PAUSE, PAUSE * (self.ahead + 1))
    }
}
