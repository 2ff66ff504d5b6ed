//! A hold by a named owner. It lives in the store alone, so any process can act on it.

mod transfer;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use super::driver::Signals;
use super::error::LockError;
use super::inspection::claim_of;
use super::ledger::{FiberId, Purpose};
use super::session::{Holds, Session};
use super::terms::{self, Terms};
use super::token::{self, Claimant};
use super::waiter::Wait;
use crate::store::{Claim, Fault, Holder, Mode, Name, Renewal, Renewed, StoreError};
use crate::telemetry::{Event, Kind};

/// Each miss means that another process has just changed this owner's hold.
const MOST_MISSES: usize = 16;

thread_local! {
    /// How often this thread has acted on a hold that it had to look up. That may have been
    /// another object's, and a store answers a second release like the first.
    static LOOK_UPS: Cell<u64> = const { Cell::new(0) };
}

pub struct Lease {
    pub name: Name,
    pub owner: Box<[u8]>,
    ttl: Duration,
    /// The hold as this object last made it, which saves looking it up, and `LOOK_UPS` then.
    known: RefCell<Option<(Holder, u64)>>,
}

impl Lease {
    pub fn new(name: Name, ttl: Duration, owner: Box<[u8]>) -> Result<Self, LockError> {
        if !name.dsn.config().keeps_detached() {
            return Err(LockError::unsupported(
                &name.dsn,
                "outlive a connection, as a Lease must",
            ));
        }
        Ok(Self {
            name,
            owner,
            ttl,
            known: RefCell::default(),
        })
    }

    pub fn acquire(
        &self,
        mode: Mode,
        wait: Duration,
        mut signals: impl Signals,
    ) -> Result<(), LockError> {
        let wait = Wait::new(wait);
        // The store would take this owner for a second reader.
        if mode == Mode::Shared
            && let Some(own) = self.find()?.filter(|it| it.mode == mode)
        {
            let (key, waited) = (Arc::clone(&self.name.key), Duration::ZERO);
            return Err(LockError::Timeout {
                key,
                waited,
                holder: Some(own.token),
            });
        }
        loop {
            let session = Session::get()?;
            let claim = self.claim(session, mode, self.ttl)?;
            let outcome = session.contend(&claim, &wait, &mut signals, || true);
            if let Some(grant) = outcome.inspect_err(LockError::count)?
                && let Some(claim) = self.without_doubt(session, claim)?
            {
                let fence = (!grant.fence.needs_write_back).then_some(grant.fence.number);
                let event = Event::new(Kind::Acquired, &claim).after(wait.elapsed());
                session.caller.record(Event { fence, ..event });
                self.remember(&claim, fence);
                return Ok(());
            }
        }
    }

    /// Asks the store.
    pub fn find(&self) -> Result<Option<Holder>, LockError> {
        let is_ours = |holder: &Holder| {
            let claimant = Claimant::of(&holder.token);
            claimant.is_named && *claimant.owner == *self.owner
        };
        let holders = Session::get()?.inspect(&self.name)?.holders;
        Ok(holders.into_iter().find(is_ours))
    }

    pub fn release(&self) -> Result<bool, LockError> {
        let release = |session: &Session, holder: &Holder| {
            let is_released = session.release_holder(&self.name, holder)?;
            let event = || Event::new(Kind::Released, &claim_of(&self.name, holder));
            Ok(is_released.then(|| session.caller.record(event())))
        };
        Ok(self.act(release)?.is_some())
    }

    /// Sets the time left, by default to this object's, and the mode, by default the present one.
    pub fn change(&self, ttl: Option<Duration>, mode: Option<Mode>) -> Result<bool, LockError> {
        let change = |session: &Session, holder: &Holder| {
            let heir = self.claim(
                session,
                mode.unwrap_or(holder.mode),
                ttl.unwrap_or(self.ttl),
            )?;
            let is_only_longer =
                heir.mode == holder.mode && holder.time_left.is_some_and(|left| left <= heir.lease);
            if is_only_longer {
                return self.renew(session, holder, Renewal::lasting(heir.lease));
            }
            let fence = holder.fence.filter(|_| heir.mode == holder.mode);
            let transferred = self.transfer(session, holder, &heir)?;
            Ok(transferred.map(|_| self.remember(&heir, fence)))
        };
        Ok(self.act(change)?.is_some())
    }

    /// Written back first, since the store may be a quorum.
    pub fn fence(&self) -> Result<u64, LockError> {
        self.known.take();
        let write_back = |session: &Session, holder: &Holder| {
            let renewal = Renewal {
                fence: holder.fence,
                ..Renewal::lasting(Duration::ZERO)
            };
            Ok(self.renew(session, holder, renewal)?.and(holder.fence))
        };
        self.act(write_back)?.ok_or(LockError::NotHeldByOwner)
    }

    /// The terms under which `take_over` renews the hold.
    pub fn renewed_terms(&self, lease: Duration) -> Terms {
        let longest = self.name.dsn.config().longest_lease();
        Terms {
            names: [self.name.clone()].into(),
            mode: Mode::Exclusive,
            lease: longest.map_or(lease, |longest| longest.min(lease)),
            wait: Duration::ZERO,
            renew: true,
            max_hold: None,
            interrupt: true,
            confirm: true,
        }
    }

    /// Makes the hold this Fiber's, for a section. From then on the owner's name is nothing to it.
    pub fn take_over(
        &self,
        terms: &Terms,
        fiber: FiberId,
    ) -> Result<(&'static Session, Holds), LockError> {
        Session::get()?.ledger.borrow().check_nesting(fiber)?;
        self.known
            .borrow_mut()
            .take_if(|(it, _)| it.fence.is_none());
        let take_over = |session: &'static Session, holder: &Holder| {
            let token = (session.ledger.borrow_mut()).new_token(fiber, &session.signature);
            let heir = Claim::new(self.name.clone(), token, terms.lease);
            let heir = Arc::new(heir.of_kind(holder.mode, false));
            let transferred = self.transfer(session, holder, &heir);
            if heir.is_in_doubt() && !matches!(transferred, Ok(Some(_))) {
                session.caller.withdraw(&heir, transferred.is_err());
            }
            Ok(transferred?.map(|grant| {
                let hold = session.keep(heir, &grant, terms, fiber, Purpose::Section);
                session.ledger.borrow_mut().count_section(fiber, 1);
                (session, [hold].into())
            }))
        };
        self.act(take_over)?.ok_or(LockError::NotHeldByOwner)
    }

    /// Applies `action` to the owner's hold, if it has one. It gives None for a hold that is gone.
    fn act<T>(
        &self,
        action: impl Fn(&'static Session, &Holder) -> Result<Option<T>, LockError>,
    ) -> Result<Option<T>, LockError> {
        let session = Session::get()?;
        let mut missed = None;
        if let Some((holder, _)) = self.known.take().filter(|it| it.1 == LOOK_UPS.get()) {
            if let Some(done) = action(session, &holder)? {
                return Ok(Some(done));
            }
            missed = Some(holder.token);
        }
        for _ in 0..MOST_MISSES {
            let Some(holder) = self.find()?.filter(|it| Some(&it.token) != missed.as_ref()) else {
                return Ok(None);
            };
            LOOK_UPS.set(LOOK_UPS.get() + 1);
            if let Some(done) = action(session, &holder)? {
                return Ok(Some(done));
            }
            missed = Some(holder.token);
        }
        let cause = "other processes keep changing this owner's hold";
        Err(StoreError::new(Fault::Unsettled, &self.name.dsn, cause).into())
    }

    fn renew(
        &self,
        session: &Session,
        holder: &Holder,
        renewal: Renewal,
    ) -> Result<Option<()>, LockError> {
        let claim = claim_of(&self.name, holder);
        let store = session.caller.store(&claim)?;
        let renewed = session
            .caller
            .request(&*store, &claim, || store.renew(&claim, renewal))?;
        Ok(matches!(renewed, Renewed::Kept { .. }).then_some(()))
    }

    fn claim(&self, session: &Session, mode: Mode, ttl: Duration) -> Result<Arc<Claim>, LockError> {
        terms::check_mode(&self.name.dsn, mode)?;
        terms::check_lease(&self.name.dsn, ttl)?;
        let token = token::of_named_owner(&self.owner, &session.signature);
        Ok(Arc::new(
            Claim::new(self.name.clone(), token, ttl).of_kind(mode, true),
        ))
    }

    /// Not on a quorum, where only a look-up tells the fence, and whether a token can be kept.
    /// Nor a share: Redis would say that it released one that had expired beside other readers.
    fn remember(&self, claim: &Claim, fence: Option<u64>) {
        if claim.mode == Mode::Exclusive && !self.name.dsn.config().is_quorum() {
            self.known
                .replace(Some((holder_of(claim, fence), LOOK_UPS.get())));
        }
    }
}

fn holder_of(claim: &Claim, fence: Option<u64>) -> Holder {
    Holder {
        token: claim.token.clone(),
        depth: 1,
        time_left: None,
        fence,
        mode: claim.mode,
    }
}
