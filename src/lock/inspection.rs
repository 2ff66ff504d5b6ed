//! Looks at, and ends, the holds of any process.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, join_all};

use super::error::LockError;
use super::hold::Loss;
use super::lease::Lease;
use super::retry::{Budget, persist};
use super::session::Session;
use super::token::Claimant;
use crate::store::{
    Claim, Cursor, Dsn, Holder, Inspection, Name, Store, StoreError, StoreResult, not_checked,
};

/// Stands for a holder that the store has named.
pub(super) fn claim_of(name: &Name, holder: &Holder) -> Arc<Claim> {
    let claim = Claim::new(name.clone(), holder.token.clone(), pace(name));
    Arc::new(claim.of_kind(holder.mode, Claimant::of(&holder.token).is_named))
}

/// A claim's lease sets the pace of its retries, also where it asks for no grant.
fn pace(name: &Name) -> Duration {
    name.dsn.config().timeout() * 2
}

/// For the requests that concern a whole store.
fn claim_on(dsn: &Arc<Dsn>) -> Arc<Claim> {
    let name = Name {
        key: Arc::default(),
        dsn: Arc::clone(dsn),
    };
    let pace = pace(&name);
    Arc::new(Claim::new(name, String::new(), pace))
}

/// Trips no circuit breaker: the server that fails need not be that of the claim's key.
async fn ask<'a, T>(
    store: &dyn Store,
    claim: &Claim,
    send: impl Fn() -> LocalBoxFuture<'a, StoreResult<T>>,
) -> StoreResult<T> {
    Ok(
        persist(store, claim, Budget::foreground(claim), || (), send)
            .await?
            .answer,
    )
}

/// Each page has its own time and its own retries.
async fn list(store: &dyn Store, claim: &Claim) -> StoreResult<Vec<Vec<u8>>> {
    let (mut keys, mut next) = (Vec::new(), Some(Cursor::default()));
    while let Some(cursor) = next {
        let page = ask(store, claim, || store.keys(&claim.name, &cursor)).await?;
        keys.extend(page.keys);
        next = page.next;
    }
    Ok(keys)
}

async fn diagnose(store: &dyn Store, claim: &Claim) -> StoreResult<Vec<String>> {
    ask(store, claim, || store.diagnose(&claim.name)).await
}

impl Session {
    pub fn inspect(&self, name: &Name) -> Result<Inspection, LockError> {
        let claim = Arc::new(Claim::new(name.clone(), String::new(), pace(name)));
        let store = self.caller.store(&claim)?;
        Ok(self
            .caller
            .request(&*store, &claim, || store.inspect(name))?)
    }

    /// Sorted. What counts as held is for `inspect` to say.
    pub fn keys(&self, dsn: &Arc<Dsn>) -> Result<Vec<Arc<[u8]>>, LockError> {
        let (listed, _) = self.survey(dsn, list)?;
        let mut held = Vec::new();
        for key in BTreeSet::from_iter(listed) {
            let name = Name {
                key: key.into(),
                dsn: Arc::clone(dsn),
            };
            if super::key(&name.key).is_ok() && !self.inspect(&name)?.holders.is_empty() {
                held.push(name.key);
            }
        }
        Ok(held)
    }

    pub fn diagnose(&self, dsn: &Arc<Dsn>) -> Result<Vec<String>, LockError> {
        let (mut findings, failures) = self.survey(dsn, diagnose)?;
        findings.extend(dsn.config().risks());
        findings.extend(
            failures
                .iter()
                .map(|it| not_checked("a member of the quorum", it)),
        );
        Ok(findings)
    }

    /// Asks the store and its members. A minority of those may fail, since any hold is on a majority.
    fn survey<T>(
        &self,
        dsn: &Arc<Dsn>,
        question: impl AsyncFn(&dyn Store, &Claim) -> StoreResult<Vec<T>>,
    ) -> StoreResult<(Vec<T>, Vec<StoreError>)> {
        let claim = claim_on(dsn);
        let store = self.caller.store(&claim)?;
        let (members, mut failures) = (store.members(), Vec::new());
        let mut answers = self.caller.driver.run(question(&*store, &claim))?;
        let asked = members.iter().map(|member| question(&**member, &claim));
        for outcome in self.caller.driver.run(join_all(asked)) {
            match outcome {
                Ok(answer) => answers.extend(answer),
                Err(failure) => failures.push(failure),
            }
        }
        match failures.len() > members.len().saturating_sub(1) / 2 {
            true => Err(StoreError::of_several("no majority answers", &failures)),
            false => Ok((answers, failures)),
        }
    }

    /// Says whether anyone held the key.
    pub fn force_release(&self, name: &Name) -> Result<bool, LockError> {
        let mut was_held = false;
        for holder in self.inspect(name)?.holders {
            if let Some(own) = self.ledger.borrow().find(&holder.token) {
                own.lose(Loss::Vanished);
            }
            was_held |= match Claimant::of(&holder.token) {
                // Its token may have changed by now.
                Claimant {
                    is_named: true,
                    owner,
                    ..
                } => Lease::new(name.clone(), Duration::ZERO, owner.into())?.release()?,
                _ => self.release_holder(name, &holder)?,
            };
        }
        Ok(was_held)
    }

    pub(super) fn release_holder(&self, name: &Name, holder: &Holder) -> StoreResult<bool> {
        let claim = claim_of(name, holder);
        let store = self.caller.store(&claim)?;
        self.caller
            .request(&*store, &claim, || store.release(&claim))
    }
}
