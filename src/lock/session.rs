//! Everything that one PHP thread has to do with locks. It outlives requests, but not a fork.

use std::cell::{Cell, RefCell};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use smallvec::SmallVec;

use super::bid::Bid;
use super::caller::Caller;
use super::driver::Signals;
use super::error::LockError;
use super::hold::{Grant, Hold, Loss};
use super::ledger::{Entry, FiberId, Ledger, Purpose};
use super::terms::{self, Terms};
use super::token;
use super::waiter::Wait;
use super::watchdog::Watchdog;
use crate::store::{Claim, Fault, Mode, Name, Renewal, StoreError, StoreResult};

/// How long an exiting process stays for releases that are being retried.
const EXIT_GRACE: Duration = Duration::from_millis(250);

thread_local! {
    // Never dropped once inherited: see `Generation`.
    static SESSION: Cell<Option<&'static Session>> = const { Cell::new(None) };
}

/// One for each key of a lock.
pub type Holds = SmallVec<Arc<Hold>, 1>;

pub struct Session {
    pub(super) caller: Caller,
    pub(super) ledger: RefCell<Ledger>,
    pub(super) signature: String,
}

/// An owner's holds on a lock, while all of them are good.
pub struct Standing {
    pub session: &'static Session,
    /// For a semaphore, one for each permit, latest first.
    pub holds: Holds,
    pub count: u64,
}

impl Session {
    /// None until this process and thread first ask for a lock.
    pub fn current() -> Option<&'static Self> {
        SESSION.get().filter(|session| !session.is_inherited())
    }

    pub fn get() -> StoreResult<&'static Self> {
        Self::current().map_or_else(Self::start, Ok)
    }

    /// Takes or re-enters the lock. Returns the session that the holds belong to.
    pub fn acquire(
        terms: &Terms,
        wait: Duration,
        fiber: FiberId,
        purpose: Purpose,
        signals: impl Signals,
    ) -> Result<(&'static Self, Holds), LockError> {
        let wait = &Wait::new(wait);
        Self::bid(terms, wait, fiber, purpose, signals).inspect_err(LockError::count)
    }

    fn bid(
        terms: &Terms,
        wait: &Wait,
        fiber: FiberId,
        purpose: Purpose,
        mut signals: impl Signals,
    ) -> Result<(&'static Self, Holds), LockError> {
        loop {
            let session = Self::get()?;
            if purpose == Purpose::Section {
                session.ledger.borrow().check_nesting(fiber)?;
            }
            let bid = Bid {
                session,
                terms,
                wait,
                fiber,
                purpose,
            };
            let holds = match &terms.names[..] {
                [name] => bid.take(name, &mut signals)?.map(|it| [it].into()),
                _ => bid.take_all(&mut signals)?,
            };
            if let Some(holds) = holds {
                if purpose == Purpose::Section {
                    session.ledger.borrow_mut().count_section(fiber, 1);
                }
                let Caller {
                    unconfirmed,
                    driver,
                    watchdog,
                    ..
                } = &session.caller;
                unconfirmed.read(driver, watchdog);
                return Ok((session, holds));
            }
        }
    }

    pub fn standing(names: &[Name], mode: Mode, fiber: FiberId) -> Result<Standing, LockError> {
        let session = Self::current().ok_or(LockError::NotHeld)?;
        let ledger = session.ledger.borrow();
        let is_semaphore = matches!(mode, Mode::Permit(_));
        let (mut holds, mut count) = (Holds::new(), u64::MAX);
        for name in names {
            let entries = ledger.entries(fiber, name, mode);
            let mut depth = 0;
            for entry in entries.take(if is_semaphore { usize::MAX } else { 1 }) {
                entry.hold.valid_until().map_err(LockError::Lost)?;
                holds.push(Arc::clone(&entry.hold));
                depth += entry.depth;
            }
            count = count.min(depth);
        }
        let standing = Standing {
            session,
            holds,
            count,
        };
        (count > 0).then_some(standing).ok_or(LockError::NotHeld)
    }

    pub fn extend(&self, hold: &Hold, lease: Duration) -> Result<(), LockError> {
        terms::check_lease(&hold.claim.name.dsn, lease)?;
        self.renew(hold, Renewal::lasting(lease))
    }

    pub fn fence(&self, hold: &Hold) -> Result<u64, LockError> {
        hold.valid_until().map_err(LockError::Lost)?;
        hold.write_back()
            .map_or(Ok(()), |renewal| self.renew(hold, renewal))?;
        Ok(hold.fence)
    }

    /// Undoes one `acquire()`: of all the lock's keys, or of none.
    pub fn release(terms: &Terms, fiber: FiberId) -> Result<(), LockError> {
        let session = Self::current().ok_or(LockError::NotHeld)?;
        let acquired = |name| {
            let ledger = session.ledger.borrow();
            ledger.acquired(fiber, name, terms.mode).cloned()
        };
        let holds: Holds = terms.names.iter().map(acquired).collect::<Result<_, _>>()?;
        session.leave(&holds, Purpose::Manual(terms.mode), terms.confirm)
    }

    /// Ends a section. A child that was forked inside it leaves the holds to its parent.
    #[inline(never)]
    pub fn leave_section(
        &self,
        terms: &Terms,
        fiber: FiberId,
        holds: &[Arc<Hold>],
    ) -> Result<(), LockError> {
        if self.is_inherited() {
            return Ok(());
        }
        self.ledger.borrow_mut().count_section(fiber, -1);
        self.leave(holds, Purpose::Section, terms.confirm)
    }

    /// Runs a callback that is not a section, but takes as much of the stack.
    pub fn nest<T>(fiber: FiberId, callback: impl FnOnce() -> T) -> Result<T, LockError> {
        Self::get()?.ledger.borrow_mut().count_section(fiber, 1);
        let outcome = callback();
        Self::current().inspect(|session| session.ledger.borrow_mut().count_section(fiber, -1));
        Ok(outcome)
    }

    pub fn watchdog(&self) -> &Watchdog {
        &self.caller.watchdog
    }

    pub fn end_fiber(&self, fiber: FiberId) {
        let entries = self.ledger.borrow_mut().end_fiber(fiber);
        self.end_holds(&entries);
    }

    pub fn end_job(&self, fiber: FiberId, since: u64) {
        let entries = self.ledger.borrow_mut().end_job(fiber, since);
        self.end_holds(&entries);
    }

    pub fn end_request(&self) {
        let entries = self.ledger.borrow_mut().end_request();
        self.end_holds(&entries);
    }

    pub fn end_process(&self) {
        self.caller
            .unconfirmed
            .finish(&self.caller.driver, EXIT_GRACE);
        self.caller.watchdog.finish_releases(EXIT_GRACE);
    }

    /// Lets the watchdog end. Nothing finds this session any more, so it may be freed.
    pub fn end_thread(&self) {
        SESSION.set(None);
        self.caller
            .unconfirmed
            .finish(&self.caller.driver, EXIT_GRACE);
        self.caller.watchdog.retire();
    }

    pub fn is_inherited(&self) -> bool {
        self.caller.driver.generation.is_inherited()
    }

    /// Makes a hold of a grant, and has it renewed.
    pub(super) fn keep(
        &self,
        claim: Arc<Claim>,
        grant: &Grant,
        terms: &Terms,
        fiber: FiberId,
        purpose: Purpose,
    ) -> Arc<Hold> {
        let hold = Arc::new(Hold::new(claim, terms, grant));
        let appointment = self.caller.watchdog.watch(&hold, grant.sent);
        self.ledger
            .borrow_mut()
            .enter(fiber, &hold, purpose, appointment);
        hold
    }

    /// Counts one exit from each hold, and releases those that have none left.
    pub(super) fn leave(
        &self,
        holds: &[Arc<Hold>],
        purpose: Purpose,
        confirm: bool,
    ) -> Result<(), LockError> {
        let (mut outcome, mut ended) = (Ok(()), Holds::new());
        for hold in holds {
            let entry = self.ledger.borrow_mut().exit(hold, purpose);
            match entry {
                None => outcome = Err(Loss::Reset),
                Some(entry @ Entry { depth: 0, .. }) => ended.push(self.stop_watching(&entry)),
                Some(entry) => outcome = outcome.and(self.count(hold, entry.depth)),
            }
        }
        if !ended.is_empty() {
            outcome = outcome.and(self.caller.driver.run(self.caller.release(&ended, confirm)));
        }
        outcome.map_err(LockError::Lost)
    }

    /// The ledger's count decides when to release, so an outage here is only a stale number.
    pub(super) fn count(&self, hold: &Hold, depth: u64) -> Result<(), Loss> {
        let renewal = Renewal {
            depth: Some(depth),
            ..Renewal::lasting(Duration::ZERO)
        };
        let _ = self.caller.renew(hold, renewal);
        hold.valid_until().map(drop)
    }

    pub(super) fn renew(&self, hold: &Hold, renewal: Renewal) -> Result<(), LockError> {
        let outcome = self.caller.renew(hold, renewal);
        hold.valid_until().map_err(LockError::Lost)?;
        Ok(outcome?)
    }

    fn start() -> StoreResult<&'static Self> {
        let failed = |cause| StoreError::new(Fault::Unreachable, "starting the watchdog", cause);
        let session = Box::leak(Box::new(Self {
            caller: Caller::start().map_err(failed)?,
            ledger: RefCell::default(),
            signature: token::signature(),
        }));
        SESSION.set(Some(session));
        Ok(session)
    }

    fn end_holds(&self, entries: &[Entry]) {
        if entries.is_empty() {
            return;
        }
        let holds: Vec<_> = entries.iter().map(|it| self.stop_watching(it)).collect();
        let release = |hold| self.caller.release(slice::from_ref(hold), true);
        self.caller.driver.run(join_all(holds.iter().map(release)));
        holds.iter().for_each(|hold| hold.lose(Loss::Reset));
    }

    fn stop_watching(&self, entry: &Entry) -> Arc<Hold> {
        entry
            .appointment
            .inspect(|appointment| self.caller.watchdog.cancel(*appointment));
        Arc::clone(&entry.hold)
    }
}
