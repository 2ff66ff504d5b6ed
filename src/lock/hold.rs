//! A granted key and its lease, judged by this process's monotonic clock.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::retry::{Answered, Budget, persist};
use super::terms::Terms;
use crate::store::{Claim, Fence, KeptUntil, Renewal, Renewed, Store, StoreError, StoreResult};
use crate::telemetry::{Event, Kind};

const SUSPICIOUS_LEASES: u32 = 30;

/// A little under a third, so that drift and a retry still fit after an outage of two thirds.
const RENEW_AFTER: f64 = 0.3;

/// How long a lease can be relied on: less 2% and 2 ms for the store's clock running faster.
pub fn reliable_part(lease: Duration) -> Duration {
    lease.saturating_sub(lease / 50 + Duration::from_millis(2))
}

#[derive(Clone, Debug)]
pub enum Loss {
    NotRenewed(Option<StoreError>),
    FixedLeaseEnded,
    MaxHoldReached,
    Vanished,
    Reset,
}

#[derive(Clone, Copy)]
pub struct Grant {
    pub fence: Fence,
    /// From before the request that won.
    pub sent: Instant,
    pub kept_until: KeptUntil,
}

/// Shared by the owner and the watchdog.
pub struct Hold {
    pub claim: Arc<Claim>,
    pub fence: u64,
    granted: Instant,
    state: Mutex<State>,
}

struct State {
    renews: bool,
    ends_at: Option<Instant>,
    /// The end of the longest lease that the store has accepted.
    leased_until: Instant,
    session_until: KeptUntil,
    last_failure: Option<StoreError>,
    /// Final: a hold that was seen as lost never comes back.
    loss: Option<Loss>,
    released: bool,
    fence_needs_write_back: bool,
    /// Whether an `acquire()` is among its entries.
    is_manual: bool,
    has_reported_loss: bool,
    has_reported_age: bool,
}

impl State {
    fn within_max_hold(&self, lease: Duration, from: Instant) -> Duration {
        self.ends_at
            .map_or(lease, |end| lease.min(end.saturating_duration_since(from)))
    }

    fn valid_until(&self) -> Instant {
        self.session_until
            .map_or(self.leased_until, |until| until.min(self.leased_until))
    }
}

fn reliable_until(kept_until: KeptUntil, sent: Instant) -> KeptUntil {
    kept_until.map(|until| sent + reliable_part(until - sent))
}

impl Hold {
    pub fn new(claim: Arc<Claim>, terms: &Terms, grant: &Grant) -> Self {
        Self {
            fence: grant.fence.number,
            granted: Instant::now(),
            state: Mutex::new(State {
                renews: terms.renew,
                ends_at: terms.max_hold.map(|max_hold| grant.sent + max_hold),
                session_until: reliable_until(grant.kept_until, grant.sent),
                leased_until: grant.sent + reliable_part(claim.lease),
                last_failure: None,
                loss: None,
                released: false,
                fence_needs_write_back: grant.fence.needs_write_back,
                is_manual: false,
                has_reported_loss: false,
                has_reported_age: false,
            }),
            claim,
        }
    }

    /// Applies the terms' fixed lease and maxHold as if the grant had come at that time.
    pub fn limit(&self, terms: &Terms, granted: Instant) {
        let mut state = self.state.lock();
        state.renews = terms.renew;
        state.ends_at = terms.max_hold.map(|max_hold| granted + max_hold);
    }

    pub fn valid_until(&self) -> Result<Instant, Loss> {
        let state = self.judged();
        state.loss.clone().map_or(Ok(state.valid_until()), Err)
    }

    pub fn remaining(&self) -> Duration {
        self.valid_until()
            .map_or(Duration::ZERO, |until| until - Instant::now())
    }

    /// The loss of a hold that its owner has yet to release.
    pub fn loss_in_use(&self) -> Option<Loss> {
        let state = self.judged();
        state.loss.clone().filter(|_| !state.released)
    }

    pub fn lose(&self, loss: Loss) {
        self.judged().loss.get_or_insert(loss);
    }

    pub fn set_manual(&self, is_manual: bool) {
        self.state.lock().is_manual = is_manual;
    }

    pub fn event(&self, kind: Kind) -> Event {
        Event {
            // Until it is written back, the number is not yet a fence.
            fence: (!self.state.lock().fence_needs_write_back).then_some(self.fence),
            held: (kind != Kind::Acquired).then(|| self.granted.elapsed()),
            ..Event::new(kind, &self.claim)
        }
    }

    /// The first time only.
    pub fn loss_event(&self, loss: &Loss) -> Option<Event> {
        let is_known = mem::replace(&mut self.state.lock().has_reported_loss, true);
        (!is_known).then(|| self.event(Kind::Lost).because(loss))
    }

    /// Once, when a hold from `acquire()` has lasted suspiciously long.
    pub fn age_event(&self) -> Option<Event> {
        let mut state = self.state.lock();
        let is_old = self.granted.elapsed() >= self.claim.lease * SUSPICIOUS_LEASES;
        let is_due = state.is_manual && state.renews && is_old && !state.has_reported_age;
        state.has_reported_age |= is_due;
        drop(state);
        is_due.then(|| self.event(Kind::HeldLong))
    }

    /// Stops renewal, and gives the verdict as of this moment.
    pub fn end(&self) -> Result<Instant, Loss> {
        self.state.lock().released = true;
        self.valid_until()
    }

    /// When the watchdog should next look, given when the store last heard of this hold.
    pub fn next_check(&self, last_sent: Instant) -> Option<Instant> {
        let state = self.judged();
        let is_active = !state.released && state.loss.is_none();
        let session = state.session_until.map(|until| until - last_sent);
        let lease = session.map_or(self.claim.lease, |session| session.min(self.claim.lease));
        let renewal = last_sent + lease.mul_f64(RENEW_AFTER);
        is_active.then(|| renewal.min(state.valid_until()))
    }

    /// When the store would have ended this hold, if it is one that only a release ends.
    pub fn overdue_at(&self) -> Option<Instant> {
        let state = self.state.lock();
        let drift = self.claim.lease - reliable_part(self.claim.lease);
        state
            .session_until
            .filter(|_| !state.released)
            .map(|_| state.leased_until + drift)
    }

    /// What the watchdog asks for. A fixed lease is only checked, so that it learns of a flush.
    pub fn renewal(&self) -> Renewal {
        Renewal::lasting(if self.state.lock().renews {
            self.claim.lease
        } else {
            Duration::ZERO
        })
    }

    /// What must be sent before the fence may be used.
    pub fn write_back(&self) -> Option<Renewal> {
        let renewal = Renewal {
            fence: Some(self.fence),
            ..self.renewal()
        };
        self.state.lock().fence_needs_write_back.then_some(renewal)
    }

    /// Sends a renewal and records its outcome. Returns when the answered request was sent.
    pub async fn renew(
        &self,
        store: &dyn Store,
        renewal: Renewal,
        budget: Budget,
    ) -> StoreResult<Instant> {
        let send = || {
            let state = self.state.lock();
            if state.released {
                return Box::pin(async { Ok(Renewed::Gone) }) as _;
            }
            let lease = state.within_max_hold(renewal.lease, Instant::now());
            store.renew(&self.claim, Renewal { lease, ..renewal })
        };
        let outcome = persist(store, &self.claim, budget, || (), send).await;
        self.record(renewal, outcome)
    }

    fn record(
        &self,
        renewal: Renewal,
        outcome: StoreResult<Answered<Renewed>>,
    ) -> StoreResult<Instant> {
        self.state.lock().last_failure = outcome.as_ref().err().cloned();
        let Answered { answer, sent } = outcome?;
        let mut state = self.judged();
        if let Renewed::Kept { until } = answer {
            state.fence_needs_write_back &= renewal.fence.is_none();
            let leased_until = sent + reliable_part(state.within_max_hold(renewal.lease, sent));
            // A quorum's next majority may hang on a session where the last did not, or the reverse.
            // Neither takes back what the other vouched for.
            let vouched = state.valid_until();
            state.leased_until = leased_until.max(until.map_or(vouched, |_| state.leased_until));
            state.session_until = reliable_until(until, sent).map(|until| until.max(vouched));
        } else if !state.released {
            state.loss.get_or_insert(Loss::Vanished);
        }
        Ok(sent)
    }

    fn judged(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.loss.is_none() && Instant::now() >= state.valid_until() {
            let near_end = |end| state.valid_until() + self.claim.lease.mul_f64(RENEW_AFTER) >= end;
            state.loss = Some(if state.ends_at.is_some_and(near_end) {
                Loss::MaxHoldReached
            } else if state.renews || state.valid_until() < state.leased_until {
                Loss::NotRenewed(state.last_failure.take())
            } else {
                Loss::FixedLeaseEnded
            });
        }
        state
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotRenewed(_) => "its lease ran out before it could be renewed",
            Self::FixedLeaseEnded => "its fixed lease ran out",
            Self::MaxHoldReached => "it reached its maxHold",
            Self::Vanished => "the store no longer has it (flushed, evicted, restarted or forced)",
            Self::Reset => "DistLock::reset() released it",
        })?;
        match self {
            Self::NotRenewed(Some(failure)) => write!(formatter, " ({failure})"),
            _ => Ok(()),
        }
    }
}
