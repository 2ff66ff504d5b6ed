//! Turns calls away from a server that is known to be down, so that it does not tie up workers.
//!
//! The knowledge is shared by all processes forked from one, such as an FPM master's workers. The
//! one that found the server down probes it from its watchdog. Renewals never come through here.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::retry::{Budget, persist};
use crate::process;
use crate::store::{Claim, Fault, Renewal, Store, StoreError, StoreResult};

const SLOTS: usize = 128;
const CAUSE_WORDS: usize = 30;
const TIME_BITS: u32 = 40;
/// An open breaker lapses after this long, should its prober die.
const OPEN_FOR: Duration = Duration::from_millis(600);
/// A probe is a renewal of a claim that was never made. Its lease sets the pace of the retries.
const PROBE_LEASE: Duration = Duration::from_secs(2);
const PROBE_WHILE_WANTED_WITHIN: Duration = Duration::from_secs(30);
/// A server that fails faster than this ties up nobody.
const SLOW_FAILURE: Duration = Duration::from_millis(1);

struct Table {
    epoch: Instant,
    slots: &'static [[AtomicU64; 3 + CAUSE_WORDS]],
}

static TABLE: OnceLock<Table> = OnceLock::new();

/// Must run before the workers are forked.
pub fn share_breakers() -> std::io::Result<()> {
    let (slots, _) = process::shared_words(SLOTS * (3 + CAUSE_WORDS))?.as_chunks();
    TABLE.get_or_init(|| Table {
        epoch: Instant::now(),
        slots,
    });
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Breaker {
    epoch: Instant,
    tag: u64,
    /// The server's tag, and until when it is down.
    state: &'static AtomicU64,
    down_since: &'static AtomicU64,
    last_wanted: &'static AtomicU64,
    cause: &'static [AtomicU64; CAUSE_WORDS],
}

impl Breaker {
    pub fn of(store: &dyn Store, claim: &Claim) -> Option<Self> {
        let table = TABLE.get()?;
        let server = claim.name.dsn.fingerprint() ^ store.shard(claim);
        let [state, down_since, last_wanted, cause @ ..] = &table.slots[server as usize % SLOTS];
        Some(Self {
            epoch: table.epoch,
            tag: server >> TIME_BITS,
            state,
            down_since,
            last_wanted,
            cause,
        })
    }

    pub fn is_tripped(self) -> bool {
        self.is_open(self.state.load(Relaxed))
    }

    /// A call that would wait `patience` for a failover gets in until the outage is that old.
    pub fn admit(self, claim: &Claim, patience: Duration) -> StoreResult<()> {
        if !self.is_tripped() {
            return Ok(());
        }
        let now = self.time(Duration::ZERO);
        self.last_wanted.store(now, Relaxed);
        if Duration::from_millis(now.saturating_sub(self.down_since.load(Relaxed))) < patience {
            return Ok(());
        }
        let cause: Vec<_> = self
            .cause
            .iter()
            .flat_map(|word| word.load(Relaxed).to_ne_bytes())
            .collect();
        let cause = format!(
            "known to be down ({})",
            String::from_utf8_lossy(&cause).replace('\0', "")
        );
        Err(StoreError::new(Fault::Unreachable, &claim.name.dsn, cause))
    }

    /// True if the failure opened the breaker, which the caller must then `probe`.
    pub fn trip(self, error: &StoreError) -> bool {
        let is_down = matches!(
            error.fault,
            Fault::Unreachable | Fault::Broken | Fault::Unavailable
        );
        if !is_down || error.lasted < SLOW_FAILURE {
            return false;
        }
        if !self.is_tripped() {
            self.down_since.store(u64::MAX, Relaxed);
        }
        let began = self.epoch.elapsed().saturating_sub(error.lasted);
        self.down_since.fetch_min(began.as_millis() as u64, Relaxed);
        let mut cause = error.to_string().into_bytes();
        cause.resize(CAUSE_WORDS * 8, 0);
        for (word, bytes) in self.cause.iter().zip(cause.as_chunks().0) {
            word.store(u64::from_ne_bytes(*bytes), Relaxed);
        }
        !self.is_open(self.hold_open())
    }

    /// Keeps the breaker open until the server answers, or nobody asks for it any more.
    pub async fn probe(self, store: &dyn Store, failed: &Claim) {
        let claim = Claim::new(failed.name.clone(), "probe".into(), PROBE_LEASE);
        let renewal = Renewal::lasting(Duration::ZERO);
        let answered = async {
            let budget = Budget::background(&claim, Instant::now() + Duration::from_secs(86_400));
            persist(
                store,
                &claim,
                budget,
                || (),
                || store.renew(&claim, renewal),
            )
            .await
        };
        let unwanted = async {
            self.last_wanted.store(self.time(Duration::ZERO), Relaxed);
            let patience = PROBE_WHILE_WANTED_WITHIN.as_millis() as u64;
            while self.time(Duration::ZERO) < self.last_wanted.load(Relaxed) + patience {
                sleep(OPEN_FOR / 3).await;
                self.hold_open();
            }
        };
        tokio::select! {
            _ = answered => {}
            () = unwanted => {}
        }
        self.state.store(0, Relaxed);
    }

    fn is_open(self, state: u64) -> bool {
        let until = state & ((1 << TIME_BITS) - 1);
        state >> TIME_BITS == self.tag && self.time(Duration::ZERO) < until
    }

    /// Returns the state before.
    fn hold_open(self) -> u64 {
        self.state
            .swap(self.tag << TIME_BITS | self.time(OPEN_FOR), Relaxed)
    }

    /// In milliseconds, the same in every process.
    fn time(self, from_now: Duration) -> u64 {
        (self.epoch.elapsed() + from_now).as_millis() as u64
    }
}
