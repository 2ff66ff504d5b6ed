//! The requests that PHP's thread makes about a claim it has, and waits for.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::Instant;

use super::breaker::Breaker;
use super::driver::Driver;
use super::hold::{Hold, Loss};
use super::retry::{Budget, persist};
use super::watchdog::{Errand, Watchdog};
use crate::store::{Claim, Pool, Renewal, Store, StoreError, StoreResult};

pub struct Caller {
    pub driver: Driver,
    pub watchdog: Arc<Watchdog>,
    pool: Pool,
}

impl Caller {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            driver: Driver::new()?,
            watchdog: Watchdog::start()?,
            pool: Pool::default(),
        })
    }

    /// The claim's store, unless that is known to be down.
    pub fn store(&self, claim: &Claim) -> StoreResult<Rc<dyn Store>> {
        let store = self.pool.get(&claim.name.dsn);
        Breaker::of(&*store, claim).map_or(Ok(()), |breaker| breaker.admit(claim))?;
        Ok(store)
    }

    pub fn note_failure(&self, claim: &Arc<Claim>, error: &StoreError, started: Instant) {
        if let Some(breaker) = Breaker::of(&*self.pool.get(&claim.name.dsn), claim)
            && breaker.trip(error, started.elapsed())
        {
            self.watchdog
                .send(Arc::clone(claim), Errand::Probe(breaker));
        }
    }

    /// Does nothing for a hold that is lost. The hold records the outcome.
    pub fn renew(&self, hold: &Hold, renewal: Renewal) -> StoreResult<()> {
        if hold.valid_until().is_ok() {
            let (store, started) = (self.store(&hold.claim)?, Instant::now());
            let renewed =
                self.driver
                    .run(hold.renew(&*store, renewal, Budget::foreground(&hold.claim)));
            renewed.inspect_err(|error| self.note_failure(&hold.claim, error, started))?;
        }
        Ok(())
    }

    /// Clears up after a claim that did not become a hold.
    pub fn withdraw(&self, claim: &Arc<Claim>, store_is_failing: bool) {
        let until = Instant::now() + claim.lease;
        if store_is_failing {
            // Written behind the request that got no answer, for a server that is only stalled.
            claim.doubt();
            let store = self.pool.get(&claim.name.dsn);
            self.driver
                .run(async { store.release(claim).now_or_never() });
            self.watchdog
                .send(Arc::clone(claim), Errand::Release { until });
        } else {
            self.driver.run(self.give_back(claim, until));
        }
    }

    pub async fn release(&self, hold: &Hold) -> Result<(), Loss> {
        let lease_from_now = Instant::now() + hold.claim.lease;
        let valid_until = hold.end().inspect_err(|_| {
            // A renewal may have got through unanswered.
            let errand = Errand::Release {
                until: lease_from_now,
            };
            self.watchdog.send(Arc::clone(&hold.claim), errand);
        })?;
        let had_grant = self
            .give_back(&hold.claim, valid_until.max(lease_from_now))
            .await;
        // A later "no" proves nothing: the lease or the receipt may have run out since the
        // section ended.
        if had_grant == Some(false) && Instant::now() < valid_until.min(lease_from_now) {
            return Err(Loss::Vanished);
        }
        Ok(())
    }

    /// Says whether the claim had the grant, or leaves the release to the watchdog.
    async fn give_back(&self, claim: &Arc<Claim>, until: Instant) -> Option<bool> {
        if let Ok(store) = self.store(claim) {
            let (started, budget) = (Instant::now(), Budget::foreground(claim));
            match persist(&*store, claim, budget, || (), || store.release(claim)).await {
                Ok(answered) => return Some(answered.answer),
                Err(error) => self.note_failure(claim, &error, started),
            }
        }
        claim.doubt();
        self.watchdog
            .send(Arc::clone(claim), Errand::Release { until });
        None
    }
}
