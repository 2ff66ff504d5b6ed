//! Takes one key for an owner: re-enters its hold, or wins a new one.

use std::sync::Arc;

use super::driver::{Pause, Signals};
use super::error::LockError;
use super::hold::{Grant, Hold};
use super::ledger::{FiberId, Purpose};
use super::session::Session;
use super::terms::Terms;
use super::waiter::{Wait, Waiter};
use crate::store::{Claim, Mode, Name};
use crate::telemetry::{Event, Kind};

#[derive(Clone, Copy)]
pub struct Bid<'a> {
    pub session: &'a Session,
    pub terms: &'a Terms,
    pub wait: &'a Wait,
    pub fiber: FiberId,
    pub purpose: Purpose,
}

impl Bid<'_> {
    /// None if the wait must start over with a new claim: after a split vote, or because a signal
    /// handler forked, reset the owner or took the key.
    pub fn take(
        &self,
        name: &Name,
        signals: &mut impl Signals,
    ) -> Result<Option<Arc<Hold>>, LockError> {
        let Self { session, fiber, .. } = *self;
        if let Some((hold, depth)) = self.reentry(name) {
            session.count(&hold, depth + 1).map_err(LockError::Lost)?;
            let mut ledger = session.ledger.borrow_mut();
            ledger.enter(fiber, &hold, self.purpose, None);
            return Ok(Some(hold));
        }
        let claim = self.claim(name)?;
        let request = session.ledger.borrow().request();
        let is_wanted =
            || session.ledger.borrow().request() == request && self.reentry(name).is_none();
        let grant = session.contend(&claim, self.wait, signals, is_wanted)?;
        Ok(grant.map(|grant| self.keep(claim, &grant)))
    }

    /// The owner's hold that this bid would re-enter, lost or not, and its depth.
    pub fn reentry(&self, name: &Name) -> Option<(Arc<Hold>, u64)> {
        if let Mode::Permit(_) = self.terms.mode {
            return None;
        }
        let ledger = self.session.ledger.borrow();
        let entry = ledger.entries(self.fiber, name, self.terms.mode).next()?;
        Some((Arc::clone(&entry.hold), entry.depth))
    }

    pub fn claim(&self, name: &Name) -> Result<Arc<Claim>, LockError> {
        let mut ledger = self.session.ledger.borrow_mut();
        ledger.check_deadlock(self.fiber, name, self.terms.mode)?;
        let token = ledger.new_token(self.fiber, &self.session.signature);
        let claim = Claim::new(name.clone(), token, self.terms.first_lease());
        Ok(Arc::new(claim.of_kind(self.terms.mode, false)))
    }

    pub fn keep(&self, claim: Arc<Claim>, grant: &Grant) -> Arc<Hold> {
        let hold = self
            .session
            .keep(claim, grant, self.terms, self.fiber, self.purpose);
        self.session
            .caller
            .record(hold.event(Kind::Acquired).after(self.wait.elapsed()));
        hold
    }
}

impl Session {
    /// Waits for the claim's grant, and otherwise clears up after it. None means start over.
    pub(super) fn contend(
        &self,
        claim: &Arc<Claim>,
        wait: &Wait,
        signals: &mut impl Signals,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<Grant>, LockError> {
        let store = self.caller.store_within(claim, wait.left())?;
        let waiter = Waiter::new(&*store, claim, wait, &self.caller.watchdog.journal);
        let check_holder = |holder: &str| self.ledger.borrow().check_refusal(claim, holder);

        let mut pause = Pause::NothingRan;
        let winning = waiter.win(check_holder);
        let outcome = self.caller.driver.run_while(winning, || {
            pause = signals();
            pause == Pause::NothingRan
                || (pause == Pause::HandlersRan && !self.is_inherited() && is_wanted())
        });

        let mut store_is_failing = false;
        match &outcome {
            Some(Ok(Some(grant))) => return Ok(Some(*grant)),
            Some(Err(LockError::Store(error))) => {
                self.caller.note_failure(claim, error);
                store_is_failing = true;
            }
            Some(Err(error @ LockError::Timeout { .. })) => {
                let event = Event::new(Kind::TimedOut, claim).after(wait.elapsed());
                self.caller
                    .record(event.because(format_args!("it {error}")));
            }
            _ => {}
        }
        if self.is_inherited() {
            std::mem::forget(store);
        } else if waiter.left_a_trace() {
            self.caller.withdraw(claim, store_is_failing);
        }
        match outcome {
            Some(Err(error)) => Err(error),
            _ if pause == Pause::Stop => Err(LockError::Abandoned),
            _ => Ok(None),
        }
    }
}
