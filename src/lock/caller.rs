//! The requests that PHP's thread makes about a claim it has, and waits for.

use std::io;
use std::rc::Rc;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use smallvec::SmallVec;
use tokio::time::Instant;

use super::breaker::Breaker;
use super::driver::Driver;
use super::hold::{Hold, Loss};
use super::retry::{Answered, Budget, persist, time_for_failover};
use super::unconfirmed::Unconfirmed;
use super::watchdog::{Errand, Watchdog};
use crate::store::{Claim, Pool, Renewal, Store, StoreError, StoreResult};
use crate::telemetry::{Event, Kind};

/// How long to keep withdrawing a claim whose lease is longer, or has no end.
const LONGEST_ERRAND: Duration = Duration::from_secs(86_400);

pub struct Caller {
    pub driver: Driver,
    pub watchdog: Arc<Watchdog>,
    pub unconfirmed: Unconfirmed,
    pool: Pool,
}

impl Caller {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            driver: Driver::new()?,
            watchdog: Watchdog::start()?,
            unconfirmed: Unconfirmed::default(),
            pool: Pool::default(),
        })
    }

    /// The claim's store, unless that is known to be down.
    pub fn store(&self, claim: &Arc<Claim>) -> StoreResult<Rc<dyn Store>> {
        self.store_within(claim, Duration::ZERO)
    }

    /// As `store`, for an acquire that has `wait` left, which a failover may fit into.
    pub fn store_within(&self, claim: &Arc<Claim>, wait: Duration) -> StoreResult<Rc<dyn Store>> {
        let store = self.pool.get(&claim.name.dsn);
        if let Some(breaker) = Breaker::of(&*store, claim) {
            let admitted = breaker.admit(claim, time_for_failover(claim, wait));
            admitted
                .inspect_err(|it| self.record(Event::new(Kind::StoreError, claim).because(it)))?;
        }
        Ok(store)
    }

    pub fn note_failure(&self, claim: &Arc<Claim>, error: &StoreError) {
        self.record(Event::new(Kind::StoreError, claim).because(error));
        if let Some(breaker) = Breaker::of(&*self.pool.get(&claim.name.dsn), claim)
            && breaker.trip(error)
        {
            self.watchdog
                .send(Arc::clone(claim), Errand::Probe(breaker));
        }
    }

    /// Does nothing for a hold that is lost. The hold records the outcome.
    pub fn renew(&self, hold: &Hold, renewal: Renewal) -> StoreResult<()> {
        if hold.valid_until().is_ok() {
            let store = self.store(&hold.claim)?;
            let renewed =
                self.driver
                    .run(hold.renew(&*store, renewal, Budget::foreground(&hold.claim)));
            renewed.inspect_err(|error| self.note_failure(&hold.claim, error))?;
        }
        Ok(())
    }

    /// Sends a request until it is answered, or the time for that is up.
    pub async fn ask<'a, T>(
        &self,
        store: &dyn Store,
        claim: &Arc<Claim>,
        on_doubt: impl Fn(),
        send: impl Fn() -> LocalBoxFuture<'a, StoreResult<T>>,
    ) -> StoreResult<Answered<T>> {
        let outcome = persist(store, claim, Budget::foreground(claim), on_doubt, send).await;
        outcome.inspect_err(|error| self.note_failure(claim, error))
    }

    /// As `ask`, for a request that leaves nothing to clear up.
    pub fn request<'a, T>(
        &self,
        store: &dyn Store,
        claim: &Arc<Claim>,
        send: impl Fn() -> LocalBoxFuture<'a, StoreResult<T>>,
    ) -> StoreResult<T> {
        Ok(self.driver.run(self.ask(store, claim, || (), send))?.answer)
    }

    /// Clears up after a claim that did not become a hold.
    pub fn withdraw(&self, claim: &Arc<Claim>, store_is_failing: bool) {
        claim.withdraw();
        let until = Instant::now() + claim.lease.min(LONGEST_ERRAND);
        if store_is_failing {
            // Written behind the request that got no answer, for a server that is only stalled.
            claim.doubt();
            let store = self.pool.get(&claim.name.dsn);
            self.driver
                .run(async { store.release(claim).now_or_never() });
            if Breaker::of(&*store, claim).is_some_and(Breaker::is_tripped) {
                // The first call after the outage would wait on that connection, which may be dead.
                store.reconnect(Duration::ZERO);
            }
            self.release_later(claim, until);
        } else {
            let _ = self
                .driver
                .run(self.give_back(slice::from_ref(claim), until, true));
        }
    }

    /// The holds are on one store. Each is judged as of this call.
    pub async fn release(&self, holds: &[Arc<Hold>], confirm: bool) -> Result<(), Loss> {
        let now = Instant::now();
        let (mut outcome, mut good) = (Ok(()), SmallVec::<_, 1>::new());
        let (mut first_end, mut last_end) = (now + LONGEST_ERRAND, now);
        for hold in holds {
            let lease_from_now = now + hold.claim.lease;
            match hold.end() {
                Ok(valid_until) => {
                    first_end = first_end.min(valid_until).min(lease_from_now);
                    last_end = last_end.max(valid_until).max(lease_from_now);
                    good.push(hold);
                }
                Err(loss) => {
                    // A renewal may have got through unanswered.
                    self.release_later(&hold.claim, lease_from_now);
                    self.watchdog.report_loss(hold, &loss);
                    outcome = Err(loss);
                }
            }
        }
        let claims: SmallVec<_, 1> = good.iter().map(|it| Arc::clone(&it.claim)).collect();
        let is_batch =
            claims.len() > 1 && self.pool.get(&claims[0].name.dsn).batch(&claims).is_some();
        let size = if is_batch { claims.len() } else { 1 };
        for (holds, claims) in good.chunks(size).zip(claims.chunks(size)) {
            let answer = self.give_back(claims, last_end, confirm).await;
            // A later "no" proves nothing: the lease or the receipt may have run out since the
            // section ended.
            let has_vanished = matches!(answer, Ok(false)) && Instant::now() < first_end;
            for hold in holds {
                if let Err(error) = &answer {
                    self.record(hold.event(Kind::ReleaseFailed).because(error));
                }
                if has_vanished {
                    self.watchdog.report_loss(hold, &Loss::Vanished);
                    outcome = outcome.and(Err(Loss::Vanished));
                } else {
                    self.record(hold.event(Kind::Released));
                }
            }
        }
        outcome
    }

    pub fn record(&self, event: Event) {
        self.watchdog.journal.record(event);
    }

    /// Says whether the claims had their grants. A failure leaves the release to the watchdog.
    async fn give_back(
        &self,
        claims: &[Arc<Claim>],
        until: Instant,
        confirm: bool,
    ) -> StoreResult<bool> {
        let answer = match self.store(&claims[0]) {
            Ok(store) if !confirm && store.pipelines() => {
                self.unconfirmed.write(store, claims, until, &self.watchdog);
                return Ok(true);
            }
            Ok(store) => {
                self.ask(&*store, &claims[0], || (), || release(&*store, claims))
                    .await
            }
            Err(error) => Err(error),
        };
        for claim in claims.iter().filter(|_| answer.is_err()) {
            claim.doubt();
            self.release_later(claim, until);
        }
        Ok(answer?.answer)
    }

    fn release_later(&self, claim: &Arc<Claim>, until: Instant) {
        self.watchdog
            .send(Arc::clone(claim), Errand::Release { until });
    }
}

/// One claim, or several that make a batch.
pub(super) fn release<'a>(
    store: &'a dyn Store,
    claims: &'a [Arc<Claim>],
) -> LocalBoxFuture<'a, StoreResult<bool>> {
    match claims.get(1).and_then(|_| store.batch(claims)) {
        Some(batch) => batch.release_all(claims),
        None => store.release(&claims[0]),
    }
}
