//! Moves a named owner's hold to another token, so that no request about the old one can touch it.

use std::sync::Arc;
use std::time::Duration;

use super::{Lease, holder_of};
use crate::lock::driver::Pause;
use crate::lock::error::LockError;
use crate::lock::hold::Grant;
use crate::lock::inspection::claim_of;
use crate::lock::retry::Answered;
use crate::lock::session::Session;
use crate::lock::token;
use crate::lock::waiter::Wait;
use crate::store::{Claim, Fence, Holder, Name, Renewed};

impl Lease {
    /// Two transfers at once could each win part of a quorum, and leave the hold to neither.
    /// So there they take turns, under a lock that is named after the hold.
    pub(super) fn transfer(
        &self,
        session: &Session,
        holder: &Holder,
        heir: &Arc<Claim>,
    ) -> Result<Option<Grant>, LockError> {
        let config = self.name.dsn.config();
        if !config.is_quorum() {
            return self.transfer_now(session, holder, heir);
        }
        let name = Name {
            key: holder.token.as_bytes().into(),
            dsn: Arc::clone(&self.name.dsn),
        };
        let lease = config
            .longest_lease()
            .unwrap_or(Duration::MAX)
            .min(config.timeout());
        let wait = Wait::new(2 * lease);
        loop {
            let token = token::of_named_owner(&self.owner, &session.signature);
            let turn = Arc::new(Claim::new(name.clone(), token, lease));
            if session
                .contend(&turn, &wait, &mut || Pause::NothingRan, || true)?
                .is_some()
            {
                let outcome = self.transfer_now(session, holder, heir);
                session.caller.withdraw(&turn, outcome.is_err());
                return outcome;
            }
        }
    }

    fn transfer_now(
        &self,
        session: &Session,
        holder: &Holder,
        heir: &Arc<Claim>,
    ) -> Result<Option<Grant>, LockError> {
        let (claim, caller) = (claim_of(&self.name, holder), &session.caller);
        let store = caller.store(heir)?;
        let asking = caller.ask(
            &*store,
            heir,
            || heir.doubt(),
            || store.transfer(&claim, heir),
        );
        let Answered { answer, sent } = caller.driver.run(asking)?;
        let Renewed::Kept { until } = answer else {
            return Ok(None);
        };
        Ok(Some(Grant {
            fence: Fence {
                number: holder.fence.unwrap_or_default(),
                needs_write_back: true,
            },
            sent,
            kept_until: until,
        }))
    }

    /// A copy of a winning request may yet arrive, after a release by a process that cannot know
    /// of it. So the grant moves to a new token, and the old one is made void. None if it is gone.
    pub(super) fn without_doubt(
        &self,
        session: &Session,
        claim: Arc<Claim>,
    ) -> Result<Option<Arc<Claim>>, LockError> {
        if !claim.is_in_doubt() {
            return Ok(Some(claim));
        }
        let heir = self.claim(session, claim.mode, claim.lease)?;
        let moved = self.transfer_now(session, &holder_of(&claim, None), &heir);
        session.caller.withdraw(&claim, moved.is_err());
        if !matches!(moved, Ok(Some(_))) {
            session.caller.withdraw(&heir, moved.is_err());
        }
        Ok(moved?.map(|_| heir))
    }
}
