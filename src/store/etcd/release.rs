//! Deletes a claim's entry, and makes sure that no late request brings it back.

use tokio::time::Instant;
use uuid::Uuid;

use super::layout::Entry;
use super::lease::Lease;
use super::proto::{Compare, Operation, Txn};
use super::request::{MOST_TRIES, Request};
use crate::store::StoreResult;

impl Request {
    pub async fn release(&self) -> StoreResult<bool> {
        let answer = self.bid.state.lock().had_grant;
        let was_deleted = match answer {
            Some(had_grant) => had_grant,
            None => self.delete_entry().await?,
        };
        let (had_grant, doomed) = {
            let mut state = self.bid.state.lock();
            let had_grant = was_deleted && !state.is_waiting;
            // An entry that was not found may have lost its lease, or live on as an heir's.
            if was_deleted && state.unanswered == 0 && !self.bid.is_detached {
                let leases = state.leases.extract_if(.., |it| it.is_worth_keeping());
                // The slot's lease goes last and is taken first, so that the slot stays the same.
                self.spares
                    .add(leases.collect::<Vec<_>>().into_iter().rev());
            }
            (
                *state.had_grant.get_or_insert(had_grant),
                state.leases.clone(),
            )
        };
        // A request that comes late fails without its lease, and one that has run loses its entry.
        for lease in doomed {
            self.link.revoke(lease.id).await?;
        }
        Ok(had_grant)
    }

    /// True if this release has deleted it, or a copy of this release.
    async fn delete_entry(&self) -> StoreResult<bool> {
        let (entry, signature) = {
            let mut state = self.bid.state.lock();
            let signature = state.receipt.get_or_insert_with(new_signature).clone();
            (state.entry.clone(), signature)
        };
        let entry = match entry {
            None => self.find_holder().await?.0,
            known => known,
        };
        let Some(mut entry) = entry.filter(|entry| entry.token == self.bid.token) else {
            return Ok(false);
        };
        for _ in 0..MOST_TRIES {
            let receipt = self.bid.layout.receipt(&entry);
            self.bid.state.lock().see(&entry);
            let compare = match entry.modified {
                // The acquire is yet to be answered.
                0 => vec![
                    Compare::value_is(&entry.key, entry.value()),
                    Compare::lease_is(&entry.key, entry.lease),
                ],
                revision => vec![Compare::modified_at(&entry.key, revision)],
            };
            let txn = Txn {
                compare,
                success: vec![
                    Operation::delete(&entry.key),
                    Operation::put(&receipt, signature.clone(), entry.lease),
                ],
                failure: vec![Operation::get(&entry.key), Operation::get(&receipt)],
            };
            let Some(reply) = self.link.txn(&txn).await? else {
                continue;
            };
            let signed = reply.found(1).map(|found| &found.value[..]);
            if reply.succeeded || signed == Some(signature.as_bytes()) {
                self.take_own_lease(&entry);
                return Ok(true);
            }
            match self.entry_in(&reply, 0)?.filter(|it| it.continues(&entry)) {
                Some(current) => entry = current,
                None => return Ok(false),
            }
        }
        Err(self.unsettled())
    }

    /// A detached claim's lease ends with it, whichever process made it.
    fn take_own_lease(&self, entry: &Entry) {
        let mut state = self.bid.state.lock();
        if entry.fence.is_some() && state.lease(entry.lease).is_none() {
            state.leases.push(Lease {
                id: entry.lease,
                ttl: i64::MAX,
                until: Instant::now(),
            });
        }
    }
}

fn new_signature() -> String {
    Uuid::new_v4().simple().to_string()
}
