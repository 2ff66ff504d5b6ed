//! Everything that one PHP thread has to do with locks. It outlives requests, but not a fork.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::caller::Caller;
use super::driver::{Pause, Signals};
use super::error::LockError;
use super::hold::{Hold, Loss};
use super::ledger::{Entry, FiberId, Ledger, Purpose};

use super::terms::{self, Terms};
use super::waiter::{Wait, Waiter};
use super::watchdog::Watchdog;
use crate::process;
use crate::store::{Claim, Fault, Name, Renewal, StoreError, StoreResult};

/// How long an exiting process stays for releases that are being retried.
const EXIT_GRACE: Duration = Duration::from_millis(250);

thread_local! {
    // Never dropped: see `Generation`.
    static SESSION: Cell<Option<&'static Session>> = const { Cell::new(None) };
}

pub struct Session {
    caller: Caller,
    ledger: RefCell<Ledger>,
    /// The pid and the host.
    process: String,
}

impl Session {
    /// None until this process and thread first ask for a lock.
    pub fn current() -> Option<&'static Self> {
        SESSION.get().filter(|session| !session.is_inherited())
    }

    /// Takes or re-enters the lock. Returns the session that the hold belongs to.
    pub fn acquire(
        terms: &Terms,
        wait: Duration,
        fiber: FiberId,
        purpose: Purpose,
        mut signals: impl Signals,
    ) -> Result<(&'static Self, Arc<Hold>), LockError> {
        let wait = &Wait::new(wait, terms.renew);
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
        terms::check_lease(&hold.claim.name.dsn, lease)?;
        self.renew(hold, Renewal::lasting(lease))
    }

    pub fn fence(&self, hold: &Hold) -> Result<u64, LockError> {
        hold.write_back()
            .map_or(Ok(()), |renewal| self.renew(hold, renewal))?;
        Ok(hold.fence)
    }

    /// Confirms a fresh hand-off first, whose one second says nothing about the lease.
    pub fn remaining(&self, hold: &Hold) -> Duration {
        let _ = hold.confirmation().map(|renewal| self.renew(hold, renewal));
        hold.valid_until()
            .map_or(Duration::ZERO, |until| until - Instant::now())
    }

    pub fn release(&self, fiber: FiberId, name: &Name, purpose: Purpose) -> Result<(), LockError> {
        let entry = self.ledger.borrow_mut().exit(fiber, name, purpose)?;
        match entry.depth {
            0 => self.caller.driver.run(self.end_hold(&entry)),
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

    pub fn watchdog(&self) -> &Watchdog {
        &self.caller.watchdog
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
        self.caller.watchdog.finish_releases(EXIT_GRACE);
    }

    fn start() -> StoreResult<&'static Self> {
        let failed = |cause| StoreError::new(Fault::Unreachable, "starting the watchdog", cause);
        let session = Box::leak(Box::new(Self {
            caller: Caller::start().map_err(failed)?,
            ledger: RefCell::default(),
            process: format!("{} {}", std::process::id(), process::host_name()),
        }));
        SESSION.set(Some(session));
        Ok(session)
    }

    fn is_inherited(&self) -> bool {
        self.caller.driver.generation.is_inherited()
    }

    /// None if the wait must start over with a new claim: after a split vote, or because a signal
    /// handler forked, reset the owner or took the key.
    fn win(
        &self,
        terms: &Terms,
        wait: &Wait,
        fiber: FiberId,
        purpose: Purpose,
        signals: &mut impl Signals,
    ) -> Result<Option<Arc<Hold>>, LockError> {
        if self.ledger.borrow().is_held_by_any_fiber(&terms.name) {
            return Err(LockError::HeldByAnotherFiber);
        }
        let token = self.ledger.borrow_mut().new_token(fiber, &self.process);
        let request = self.ledger.borrow().request();
        let claim = Arc::new(Claim::new(terms.name.clone(), token, terms.first_lease()));
        let (store, started) = (self.caller.store(&claim)?, Instant::now());
        let waiter = Waiter::new(&*store, &claim, wait);

        let mut pause = Pause::NothingRan;
        let winning = waiter.win(|holder| self.ledger.borrow().holds_token(holder));
        let outcome = self.caller.driver.run_while(winning, || {
            pause = signals();
            let is_same_wait = || {
                self.ledger.borrow().request() == request && self.hold(fiber, &terms.name).is_none()
            };
            pause == Pause::NothingRan || (pause == Pause::HandlersRan && is_same_wait())
        });

        let mut store_is_failing = false;
        match &outcome {
            Some(Ok(Some(grant))) => {
                let hold = Arc::new(Hold::new(Arc::clone(&claim), terms, grant));
                let appointment = self.caller.watchdog.watch(&hold, grant.sent);
                self.ledger
                    .borrow_mut()
                    .enter(fiber, &hold, purpose, appointment);
                return Ok(Some(hold));
            }
            Some(Err(LockError::Store(error))) => {
                self.caller.note_failure(&claim, error, started);
                store_is_failing = true;
            }
            _ => {}
        }
        if self.is_inherited() {
            std::mem::forget(store);
        } else if waiter.left_a_trace() {
            self.caller.withdraw(&claim, store_is_failing);
        }
        match outcome {
            Some(Err(error)) => Err(error),
            _ if pause == Pause::Stop => Err(LockError::Abandoned),
            _ => Ok(None),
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
        let _ = self.caller.renew(
            hold,
            Renewal {
                depth: Some(depth),
                ..Renewal::lasting(Duration::ZERO)
            },
        );
        hold.valid_until().map(drop)
    }

    fn renew(&self, hold: &Hold, renewal: Renewal) -> Result<(), LockError> {
        let outcome = self.caller.renew(hold, renewal);
        hold.valid_until().map_err(LockError::Lost)?;
        Ok(outcome?)
    }

    fn end_holds(&self, entries: &[Entry]) {
        if !entries.is_empty() {
            self.caller
                .driver
                .run(join_all(entries.iter().map(|entry| self.end_hold(entry))));
            entries
                .iter()
                .for_each(|entry| entry.hold.lose(Loss::Reset));
        }
    }

    async fn end_hold(&self, entry: &Entry) -> Result<(), Loss> {
        entry
            .appointment
            .inspect(|appointment| self.caller.watchdog.cancel(*appointment));
        self.caller.release(&entry.hold).await
    }
}
