//! Takes all of a lock's keys or none.
//!
//! Where the store can, free keys are taken in one request. Otherwise each is waited for in turn,
//! in the order of their bytes: so two such locks never deadlock, and neither starves.

use std::sync::Arc;

use tokio::time::Instant;

use super::bid::Bid;
use super::driver::Signals;
use super::error::LockError;
use super::hold::{Grant, reliable_part};
use super::retry::Answered;
use super::session::Holds;
use super::terms::Terms;
use crate::store::{Claim, Fault, Name, Renewal, StoreError};

enum AtOnce {
    Taken(Holds),
    /// With the index of a key that is busy, if that is why.
    NotTaken(Option<usize>),
}

impl Bid<'_> {
    /// None if the wait must start over.
    pub fn take_all(&self, signals: &mut impl Signals) -> Result<Option<Holds>, LockError> {
        let mut holds = Holds::new();
        let outcome = self.gather(&mut holds, signals);
        if let Ok(true) = outcome {
            return Ok(Some(holds));
        }
        if !self.session.is_inherited() {
            let _ = self.session.leave(&holds, self.purpose, true);
        }
        outcome.map(|_| None)
    }

    fn gather(&self, holds: &mut Holds, signals: &mut impl Signals) -> Result<bool, LockError> {
        let (held, mut wanted): (Vec<_>, Vec<_>) =
            (self.terms.names.iter()).partition(|name| self.reentry(name).is_some());
        for name in held {
            holds.extend(self.take(name, signals)?);
        }
        match self.take_at_once(&wanted)? {
            AtOnce::Taken(taken) => {
                holds.extend(taken);
                return Ok(true);
            }
            // Without a wait there is no deadlock, and the refusal may as well come first.
            AtOnce::NotTaken(Some(busy)) if self.wait.left().is_zero() => wanted.swap(0, busy),
            AtOnce::NotTaken(_) => {}
        }

        // The wait for a later key must not eat an earlier one's fixed lease or maxHold.
        let unlimited = Terms {
            lease: self.terms.first_lease(),
            renew: true,
            max_hold: None,
            ..self.terms.clone()
        };
        let (terms, reentered) = (&unlimited, holds.len());
        for name in wanted {
            match (Bid { terms, ..*self }).take(name, signals)? {
                Some(hold) => holds.push(hold),
                None => return Ok(false),
            }
        }
        if !self.terms.renew || self.terms.max_hold.is_some() {
            for hold in &holds[reentered..] {
                hold.limit(self.terms, Instant::now());
                self.session
                    .caller
                    .renew(hold, Renewal::lasting(unlimited.lease))?;
            }
        }
        // A signal handler may have released one of them.
        if holds
            .iter()
            .any(|hold| self.reentry(&hold.claim.name).is_none())
        {
            return Ok(false);
        }
        match holds.iter().find_map(|hold| hold.valid_until().err()) {
            Some(loss) if self.wait.left().is_zero() => {
                let cause = format!("a key was lost before all were taken: {loss}");
                Err(StoreError::new(Fault::Refused, &self.terms.names[0].dsn, cause).into())
            }
            loss => Ok(loss.is_none()),
        }
    }

    fn take_at_once(&self, names: &[&Name]) -> Result<AtOnce, LockError> {
        let claims: Vec<Arc<Claim>> =
            (names.iter().map(|name| self.claim(name))).collect::<Result<_, _>>()?;
        let [first, _, ..] = &claims[..] else {
            return Ok(AtOnce::NotTaken(None));
        };
        let caller = &self.session.caller;
        let store = caller.store_within(first, self.wait.left())?;
        let Some(batch) = store.batch(&claims) else {
            return Ok(AtOnce::NotTaken(None));
        };
        let doubt = || claims.iter().for_each(|claim| claim.doubt());
        let outcome = caller
            .driver
            .run(caller.ask(&*store, first, doubt, || batch.acquire_all(&claims)));
        let is_fresh = |sent: Instant| sent.elapsed() < reliable_part(first.lease) / 3;
        let may_be_granted = match &outcome {
            Ok(Answered {
                answer: Ok(fences),
                sent,
            }) if fences.len() == claims.len() && is_fresh(*sent) => {
                let keep = |(claim, fence): (&Arc<Claim>, &u64)| {
                    let grant = Grant {
                        fence: (*fence).into(),
                        sent: *sent,
                        kept_until: None,
                    };
                    self.keep(Arc::clone(claim), &grant)
                };
                return Ok(AtOnce::Taken(claims.iter().zip(fences).map(keep).collect()));
            }
            Ok(answered) => answered.answer.is_ok(),
            Err(error) => error.fault.may_have_run(),
        };
        if may_be_granted || first.is_in_doubt() {
            let withdraw = |claim| caller.withdraw(claim, outcome.is_err());
            claims.iter().for_each(withdraw);
        }
        match outcome {
            Ok(Answered { answer, .. }) => Ok(AtOnce::NotTaken(
                answer.err().filter(|it| *it < claims.len()),
            )),
            // Waiting for a single key lasts through a failover.
            Err(_) if first.name.dsn.config().fails_over() && !self.wait.left().is_zero() => {
                Ok(AtOnce::NotTaken(None))
            }
            Err(error) => Err(error.into()),
        }
    }
}
