//! Everything that one PHP thread has to do with locks. It outlives requests, but not a fork.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::time::Instant;

use super::driver::{Driver, Pause, Signals};
use super::error::LockError;
use super::hold::{Hold, Loss};
use super::ledger::{Entry, FiberId, Ledger, Purpose};
use super::retry::{Budget, persist};
use super::terms::Terms;
use super::waiter::Waiter;
use super::watchdog::Watchdog;
use crate::process;
use crate::store::{Claim, Fault, Name, Pool, Renewal, StoreError, StoreResult};

/// How long an exiting process stays for releases that are being retried.
const EXIT_GRACE: Duration = Duration::from_millis(250);

thread_local! {
    // Never dropped: see `Generation`.
    static SESSION: Cell<Option<&'static Session>> = const { Cell::new(None) };
}

pub struct Session {
    driver: Driver,
    pool: Pool,
    watchdog: Arc<Watchdog>,
    ledger: RefCell<Ledger>,
    process: Arc<str>,
}

impl Session {
    /// None until this process and thread first ask for a lock.
    pub fn current() -> Option<&'static Self> {
        SESSION.get().filter(|session| !session.is_inherited())
    }

    /// Takes or re-enters the lock. Returns the session that the hold belongs to.
    pub fn acquire(
        terms: &Terms,
        whole_wait: Duration,
        fiber: FiberId,
        purpose: Purpose,
        mut signals: impl Signals,
    ) -> Result<(&'static Self, Arc<Hold>), LockError> {
        let started = Instant::now();
        let mut wait = whole_wait;
        loop {
            let session = Self::current().map_or_else(Self::start, Ok)?;
            session.ledger.borrow().check_nesting(fiber, purpose)?;
            let hold = match session.hold(fiber, &terms.name) {
                Some((hold, depth)) => Some(session.reenter(fiber, hold, depth, purpose)?),
                None => session.win(terms, wait, fiber, purpose, &mut signals)?,
            };
            if let Some(hold) = hold {
                return Ok((session, hold));
            }
            wait = whole_wait.saturating_sub(started.elapsed());
        }
    }

    /// The owner's hold on `name`, lost or not, and its depth.
    pub fn hold(&self, fiber: FiberId, name: &Name) -> Option<(Arc<Hold>, u64)> {
        let ledger = self.ledger.borrow();
        ledger
            .entry(fiber, name)
            .map(|entry| (Arc::clone(&entry.hold), entry.depth))
    }

    pub fn extend(&self, hold: &Hold, lease: Duration) -> Result<(), LockError> {
        let outcome = self.renew(hold, Renewal { lease, depth: None });
        hold.valid_until().map_err(LockError::Lost)?;
        Ok(outcome?)
    }

    pub fn release(&self, fiber: FiberId, name: &Name, purpose: Purpose) -> Result<(), LockError> {
        let entry = self.ledger.borrow_mut().exit(fiber, name, purpose)?;
        match entry.depth {
            0 => self.driver.run(self.end_hold(&entry)),
            depth => self.count(&entry.hold, depth),
        }
        .map_err(LockError::Lost)
    }

    /// Ends a section. A child that was forked inside it leaves the hold to its parent.
    #[inline(never)]
    pub fn leave_section(&self, fiber: FiberId, hold: &Arc<Hold>) -> Result<(), LockError> {
        if self.is_inherited() {
            return Ok(());
        }
        match self.hold(fiber, &hold.claim.name) {
            Some((current, _)) if Arc::ptr_eq(&current, hold) => {
                self.release(fiber, &hold.claim.name, Purpose::Section)
            }
            _ => Err(LockError::Lost(Loss::Reset)),
        }
    }

    pub fn end_fiber(&self, fiber: FiberId) {
        let entries = self.ledger.borrow_mut().end_fiber(fiber);
        self.end_holds(&entries);
    }

    pub fn end_request(&self) {
        let entries = self.ledger.borrow_mut().end_request();
        self.end_holds(&entries);
    }

    pub fn end_process(&self) {
        self.watchdog.finish_releases(EXIT_GRACE);
    }

    fn start() -> StoreResult<&'static Self> {
        let failed = |cause| StoreError::new(Fault::Unreachable, "starting the watchdog", cause);
        let session = Box::leak(Box::new(Self {
            driver: Driver::new().map_err(failed)?,
            pool: Pool::default(),
            watchdog: Watchdog::start().map_err(failed)?,
            ledger: RefCell::default(),
            process: format!("{} {}", std::process::id(), process::host_name()).into(),
        }));
        SESSION.set(Some(session));
        Ok(session)
    }

    fn is_inherited(&self) -> bool {
        self.driver.generation.is_inherited()
    }

    /// None if a signal handler forked, reset the owner or took the key: the wait must start over.
    fn win(
        &self,
        terms: &Terms,
        wait: Duration,
        fiber: FiberId,
        purpose: Purpose,
        signals: &mut impl Signals,
    ) -> Result<Option<Arc<Hold>>, LockError> {
        if self.ledger.borrow().is_held_by_any_fiber(&terms.name) {
            return Err(LockError::HeldByAnotherFiber);
        }
        let token = self.ledger.borrow_mut().new_token(fiber);
        let request = self.ledger.borrow().request();
        let lease = terms
            .max_hold
            .map_or(terms.lease, |limit| limit.min(terms.lease));
        let claim = Arc::new(Claim::new(
            terms.name.clone(),
            token,
            Arc::clone(&self.process),
            lease,
        ));
        let store = self.pool.get(&terms.name.dsn);
        let waiter = Waiter::new(&*store, &claim, wait);

        let mut pause = Pause::NothingRan;
        let winning = waiter.win(|holder| self.ledger.borrow().holds_token(&holder.token));
        let outcome = self.driver.run_while(winning, || {
            pause = signals();
            let is_same_wait = || {
                self.ledger.borrow().request() == request && self.hold(fiber, &terms.name).is_none()
            };
            pause == Pause::NothingRan || (pause == Pause::HandlersRan && is_same_wait())
        });

        if let Some(Ok(grant)) = &outcome {
            let hold = Arc::new(Hold::new(Arc::clone(&claim), terms, grant));
            let appointment = self.watchdog.watch(&hold, grant.sent);
            self.ledger
                .borrow_mut()
                .enter(fiber, &hold, purpose, appointment);
            return Ok(Some(hold));
        }
        if self.is_inherited() {
            std::mem::forget(store);
        } else if waiter.left_a_trace() {
            self.withdraw(&claim, matches!(outcome, Some(Err(LockError::Store(_)))));
        }
        match outcome {
            Some(Err(error)) => Err(error),
            _ if pause == Pause::Stop => Err(LockError::Abandoned),
            _ => Ok(None),
        }
    }

    fn withdraw(&self, claim: &Arc<Claim>, store_is_failing: bool) {
        let until = Instant::now() + claim.lease;
        if store_is_failing {
            // Written behind the request that got no answer, for a server that is only stalled.
            claim.doubt();
            let store = self.pool.get(&claim.name.dsn);
            self.driver
                .run(async { store.release(claim).now_or_never() });
            self.watchdog.release(Arc::clone(claim), until);
        } else {
            self.driver.run(self.give_back(claim, until));
        }
    }

    fn reenter(
        &self,
        fiber: FiberId,
        hold: Arc<Hold>,
        depth: u64,
        purpose: Purpose,
    ) -> Result<Arc<Hold>, LockError> {
        self.count(&hold, depth + 1).map_err(LockError::Lost)?;
        self.ledger.borrow_mut().enter(fiber, &hold, purpose, None);
        Ok(hold)
    }

    /// The ledger's count decides when to release, so an outage here is only a stale number.
    fn count(&self, hold: &Hold, depth: u64) -> Result<(), Loss> {
        let _ = self.renew(
            hold,
            Renewal {
                lease: Duration::ZERO,
                depth: Some(depth),
            },
        );
        hold.valid_until().map(drop)
    }

    fn renew(&self, hold: &Hold, renewal: Renewal) -> StoreResult<()> {
        if hold.valid_until().is_ok() {
            let store = self.pool.get(&hold.claim.name.dsn);
            self.driver
                .run(hold.renew(&*store, renewal, Budget::foreground(&hold.claim)))?;
        }
        Ok(())
    }

    fn end_holds(&self, entries: &[Entry]) {
        if !entries.is_empty() {
            self.driver
                .run(join_all(entries.iter().map(|entry| self.end_hold(entry))));
            entries
                .iter()
                .for_each(|entry| entry.hold.lose(Loss::Reset));
        }
    }

    async fn end_hold(&self, entry: &Entry) -> Result<(), Loss> {
        let Entry {
            hold, appointment, ..
        } = entry;
        appointment.inspect(|appointment| self.watchdog.cancel(*appointment));
        let lease_from_now = Instant::now() + hold.claim.lease;
        let valid_until = hold.end().inspect_err(|_| {
            // A renewal may have got through unanswered.
            self.watchdog
                .release(Arc::clone(&hold.claim), lease_from_now);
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
        let store = self.pool.get(&claim.name.dsn);
        let budget = Budget::foreground(claim);
        let outcome = persist(&*store, claim, budget, || (), || store.release(claim)).await;
        if outcome.is_err() {
            claim.doubt();
            self.watchdog.release(Arc::clone(claim), until);
        }
        outcome.ok().map(|answered| answered.answer)
    }
}
