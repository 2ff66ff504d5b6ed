//! Where locks are kept. A store grants, renews, releases and wakes; the rules are in `lock`.

mod claim;
mod dsn;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod file;
mod net;
mod notice;
mod pool;
mod quorum;
mod race;
mod redis;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod sql;
mod survey;
mod tls;
mod url;
#[cfg(feature = "zookeeper")]
mod zookeeper;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

pub use claim::{Claim, Mode, Name};
pub use dsn::{BUILT_IN, Defaults, Dsn, timeout};
pub use error::{Fault, StoreError, StoreResult};
pub use notice::take_notices;
pub use pool::{Pool, Recent};
pub use survey::{Cursor, Page, not_checked};

/// One thread's client of a store.
///
/// Every operation may be sent twice, overtaken by a later one or dropped halfway.
#[async_trait(?Send)]
pub trait Store {
    /// Grants the key if it is free or already this claim's; otherwise takes or keeps `place`.
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer>;

    /// Changes an existing grant. Never creates it.
    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed>;

    /// Ends the claim's grant or its place in the queue, and says whether it had the grant.
    /// A copy that this client sends within the claim's lease gives the same answer. After another
    /// process has released the claim, the answer is no: to its holder that is a loss.
    async fn release(&self, claim: &Claim) -> StoreResult<bool>;

    /// Waits for news about a claim whose last answer was `busy`.
    async fn woken(&self, claim: &Claim, busy: &Busy) -> Wake;

    /// Who holds the key, as of now, and how many wait for it.
    async fn inspect(&self, name: &Name) -> StoreResult<Inspection>;

    /// A page of keys, among which is each that stays held throughout the listing. Of `name`,
    /// only the DSN counts.
    async fn keys(&self, name: &Name, from: &Cursor) -> StoreResult<Page>;

    /// A sentence for each thing about the servers that is unsafe, or that they will not tell.
    async fn diagnose(&self, name: &Name) -> StoreResult<Vec<String>>;

    /// The stores that this one is made of, each of which has keys and risks of its own.
    fn members(&self) -> &[Rc<dyn Store>] {
        &[]
    }

    /// Makes a detached claim's grant `heir`'s, in one step and with the same fence. It then lasts
    /// for `heir.lease`, be that longer or shorter than before. The heir has another token, and
    /// may be detached or not. A copy of this request finds the grant the heir's, and answers as
    /// `renew` would.
    ///
    /// An heir in another mode gets a new fence, and `Gone` if other holders rule that mode out.
    async fn transfer(&self, _claim: &Claim, _heir: &Claim) -> StoreResult<Renewed> {
        Ok(Renewed::Gone)
    }

    /// The way to serve all these claims in one request, where there is one.
    fn batch(&self, _claims: &[Arc<Claim>]) -> Option<&dyn Batch> {
        None
    }

    /// Whether a request on an open connection is written when its future is first polled, and
    /// later requests are served behind it even if that future is left alone.
    fn pipelines(&self) -> bool {
        false
    }

    /// Stops using connections that have owed a reply for this long.
    fn reconnect(&self, silent_for: Duration);

    /// For an error's message: the claim's server, where the DSN does not name it.
    fn primary(&self, _claim: &Claim) -> Option<String> {
        None
    }

    /// Differs between keys whose servers can be down independently.
    fn shard(&self, _claim: &Claim) -> u64 {
        0
    }
}

#[async_trait(?Send)]
pub trait Batch {
    /// Grants every key, or none: then it gives the index of one that is held or waited for.
    async fn acquire_all(&self, claims: &[Arc<Claim>]) -> StoreResult<Result<Vec<u64>, usize>>;

    /// As `release`, and true only if every claim had its grant.
    async fn release_all(&self, claims: &[Arc<Claim>]) -> StoreResult<bool>;
}

/// A waiter's place in a key's queue.
#[derive(Clone, Copy)]
pub struct Place {
    /// From the last `Answer::Busy`, or 0 on arrival. It wins back a place that expired.
    pub ticket: u64,
    /// How long the place lasts unless it is asked for again.
    pub life: Duration,
}

/// None where the store keeps a grant for as long as was asked, and no longer. Where a grant hangs
/// on a session instead, this is how long that is sure to last; `renew` moves it on, and only
/// `release` ends such a grant.
pub type KeptUntil = Option<Instant>;

#[derive(Clone, Copy)]
pub enum Renewed {
    Gone,
    Kept { until: KeptUntil },
}

pub enum Answer {
    Granted {
        fence: Fence,
        /// Identifies the server, so that a quorum does not count one twice.
        server: Option<Rc<str>>,
        kept_until: KeptUntil,
    },
    Busy(Busy),
}

#[derive(Clone, Copy)]
pub struct Fence {
    pub number: u64,
    /// Later grants are sure to be higher only after a `Renewal` has stored this number.
    pub needs_write_back: bool,
}

impl From<u64> for Fence {
    fn from(number: u64) -> Self {
        Self {
            number,
            needs_write_back: false,
        }
    }
}

#[derive(Default)]
pub struct Busy {
    /// The holder's token.
    pub holder: Option<String>,
    pub expires_in: Option<Duration>,
    pub ticket: u64,
    /// The claim may have part of a quorum, and must be withdrawn so that another can win.
    pub is_split: bool,
}

pub enum Wake {
    AskAgain,
    /// The store cannot wake this client, which has to poll.
    Never,
}

#[derive(Clone, Copy)]
pub struct Renewal {
    /// The grant must last at least this long from now. It is never shortened, so that a late
    /// renewal cannot undo a longer one.
    pub lease: Duration,
    /// The new re-entry count: a value and not a step, so that a copy does not count twice.
    pub depth: Option<u64>,
    /// Later grants must have a higher fence than this.
    pub fence: Option<u64>,
}

impl Renewal {
    pub fn lasting(lease: Duration) -> Self {
        Self {
            lease,
            depth: None,
            fence: None,
        }
    }
}

#[derive(Default)]
pub struct Inspection {
    pub holders: Vec<Holder>,
    pub waiters: u64,
}

#[derive(Clone)]
pub struct Holder {
    pub token: String,
    /// The re-entry count.
    pub depth: u64,
    /// None where the store does not tell.
    pub time_left: Option<Duration>,
    /// Known at least for a detached claim.
    pub fence: Option<u64>,
    pub mode: Mode,
}
