//! Where locks are kept. A store grants, renews, releases and wakes; the rules are in `lock`.

mod dsn;
mod error;
mod net;
mod pool;
mod redis;
mod url;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;

pub use dsn::{Defaults, Dsn, timeout};
pub use error::{Fault, StoreError, StoreResult};
pub use pool::{Pool, Recent};

/// One thread's client of a store.
///
/// Every operation may be sent twice, overtaken by a later one or dropped halfway.
#[async_trait(?Send)]
pub trait Store {
    /// Grants the key if it is free or already this claim's; otherwise takes or keeps `place`.
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer>;

    /// Changes an existing grant, and says whether there is one. Never creates it.
    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<bool>;

    /// Ends the claim's grant or its place in the queue, and says whether it had the grant.
    /// A copy sent within the claim's lease gives the same answer.
    async fn release(&self, claim: &Claim) -> StoreResult<bool>;

    /// Resolves to true when asking again is worthwhile, or at once to false if it cannot tell.
    async fn woken(&self, claim: &Claim) -> bool;

    /// Stops using connections that have owed a reply for this long.
    fn reconnect(&self, silent_for: Duration);
}

/// A key on a store. Two spellings of one DSN give equal names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub key: Arc<[u8]>,
    pub dsn: Arc<Dsn>,
}

/// One bid for a key, from the first request to the release.
pub struct Claim {
    pub name: Name,
    /// The owner and a serial number, so that no request about one claim can affect another.
    pub token: String,
    /// The pid and the host, for people to read.
    pub process: Arc<str>,
    pub lease: Duration,
    in_doubt: AtomicBool,
}

impl Claim {
    pub fn new(name: Name, token: String, process: Arc<str>, lease: Duration) -> Self {
        Self {
            name,
            token,
            process,
            lease,
            in_doubt: AtomicBool::new(false),
        }
    }

    /// Notes that an unanswered `acquire` may still arrive, which `release` must then make void.
    pub fn doubt(&self) {
        self.in_doubt.store(true, Ordering::Relaxed);
    }

    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Relaxed)
    }
}

/// A waiter's place in a key's queue.
#[derive(Clone, Copy)]
pub struct Place {
    /// From the last `Answer::Busy`, or 0 on arrival. It wins back a place that expired.
    pub ticket: u64,
    /// How long the place lasts unless it is asked for again.
    pub life: Duration,
}

pub enum Answer {
    Granted { fence: u64 },
    Busy(Busy),
}

pub struct Busy {
    pub holder: Option<Holder>,
    pub expires_in: Option<Duration>,
    pub ticket: u64,
}

pub struct Holder {
    pub token: String,
    pub process: String,
}

#[derive(Clone, Copy)]
pub struct Renewal {
    /// The grant must last at least this long from now. It is never shortened, so that a late
    /// renewal cannot undo a longer one.
    pub lease: Duration,
    /// The new re-entry count: a value and not a step, so that a copy does not count twice.
    pub depth: Option<u64>,
}
