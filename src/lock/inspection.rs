//! Looks at, and ends, the holds of any process.

use std::sync::Arc;
use std::time::Duration;

use super::error::LockError;
use super::hold::Loss;
use super::lease::Lease;
use super::session::Session;
use super::token::Claimant;
use crate::store::{Claim, Holder, Inspection, Name, StoreResult};

/// Stands for a holder that the store has named.
pub(super) fn claim_of(name: &Name, holder: &Holder) -> Arc<Claim> {
    let claim = Claim::new(name.clone(), holder.token.clone(), pace(name));
    Arc::new(claim.of_kind(holder.mode, Claimant::of(&holder.token).is_named))
}

/// A claim's lease sets the pace of its retries, also where it asks for no grant.
fn pace(name: &Name) -> Duration {
    name.dsn.config().timeout() * 2
}

impl Session {
    pub fn inspect(&self, name: &Name) -> Result<Inspection, LockError> {
        let claim = Arc::new(Claim::new(name.clone(), String::new(), pace(name)));
        let store = self.caller.store(&claim)?;
        Ok(self
            .caller
            .request(&*store, &claim, || store.inspect(name))?)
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
