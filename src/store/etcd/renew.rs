//! Changes a grant: its time, its depth or its token.
//!
//! Whatever promises more time also rewrites the entry, on condition that it is unchanged. So a
//! request that arrives late cannot move the entry to a lease that ends sooner.

use tokio::time::Instant;

use super::bid::Bid;
use super::layout::Entry;
use super::lease::{Lease, whole_seconds};
use super::proto::{Compare, Operation, Txn};
use super::request::{MOST_TRIES, Request};
use crate::store::{Renewal, Renewed, StoreResult};

#[derive(Clone, Copy)]
pub struct Change {
    renewal: Renewal,
    /// The grant's fence, if the entry is now to become the claim's grant.
    starts_with: Option<u64>,
}

impl Change {
    pub fn start(bid: &Bid, fence: u64) -> Self {
        Self {
            renewal: Renewal::lasting(bid.lease),
            starts_with: Some(fence),
        }
    }
}

impl Request {
    pub async fn renew(&self, renewal: Renewal) -> StoreResult<Renewed> {
        let (entry, is_waiting) = {
            let state = self.bid.state.lock();
            (state.known_entry(), state.is_waiting)
        };
        let entry = match entry {
            _ if is_waiting => None,
            None => self.find_holder().await?.0,
            known => known,
        };
        // Without its fence, a detached claim's entry is only halfway to being granted.
        let is_granted = |entry: &Entry| {
            entry.token == self.bid.token && (entry.fence.is_some() || !self.bid.is_detached)
        };
        let change = Change {
            renewal,
            starts_with: None,
        };
        match entry.filter(is_granted) {
            Some(entry) => self.change(entry, change).await,
            None => Ok(Renewed::Gone),
        }
    }

    /// Takes over the grant of the claim that has that token.
    pub async fn inherit(&self, token: &str) -> StoreResult<Renewed> {
        let (holder, offset) = self.find_holder().await?;
        match holder.filter(|holder| holder.token == token || holder.token == self.bid.token) {
            Some(entry) => {
                let change = Change::start(&self.bid, entry.fence_with(offset));
                self.change(entry, change).await
            }
            None => Ok(Renewed::Gone),
        }
    }

    pub async fn change(&self, mut entry: Entry, change: Change) -> StoreResult<Renewed> {
        let Change { renewal, .. } = change;
        let needed_until = Instant::now() + renewal.lease;
        for _ in 0..MOST_TRIES {
            let mut next = entry.clone();
            next.token.clone_from(&self.bid.token);
            next.depth = renewal.depth.unwrap_or(entry.depth);
            if let Some(fence) = change.starts_with {
                next.fence = self.bid.is_detached.then_some(fence);
            }
            next.fence = next.fence.map(|it| it.max(renewal.fence.unwrap_or(0)));

            let known = self.state()?.lease(entry.lease);
            let is_enough = |it: &Lease| renewal.lease.is_zero() || it.until >= needed_until;
            let current = self.current_lease(&entry, &next, known).await?;
            let lease = match (current.filter(is_enough), whole_seconds(renewal.lease)) {
                (Some(lease), _) => lease,
                (None, ttl) if next.fence.is_none() => self.borrow(ttl).await?,
                (None, ttl) => self.adopt(Lease::grant(&self.link, ttl).await?)?,
            };
            next.lease = lease.id;
            let is_stale = !is_enough(&lease);
            // So a copy that another has overtaken only reads, and does not trip up the next.
            let is_promised = renewal.lease.is_zero() || known.as_ref().is_some_and(is_enough);
            let writes = !is_promised || next.value() != entry.value();
            let raise = |fence| self.bid.layout.raise_offset(&entry, fence);
            let success = [writes.then(|| next.put()), renewal.fence.and_then(raise)];
            let txn = Txn {
                compare: vec![Compare::modified_at(&entry.key, entry.modified)],
                success: success.into_iter().flatten().collect(),
                failure: vec![Operation::get(&entry.key)],
            };
            let reply = match entry.token == next.token {
                true => self.send(&txn, lease.id, is_stale).await?,
                false => self.create(&txn, lease.id, is_stale).await?,
            };
            let Some(reply) = reply else { continue };
            if !reply.txn.succeeded {
                self.discard_own_lease(&next, &entry).await;
                let is_same = |it: &Entry| it.continues(&entry) || it.continues(&next);
                let Some(current) = self.entry_in(&reply.txn, 0)?.filter(is_same) else {
                    return Ok(Renewed::Gone);
                };
                entry = current;
                continue;
            }
            if writes {
                next.modified = reply.txn.header.revision;
            }
            self.state()?.see(&next);
            self.discard_own_lease(&entry, &next).await;
            match reply.prolonged_until.or((!is_stale).then_some(lease.until)) {
                Some(until) => {
                    self.state()?.note_life(lease.id, until);
                    let until = next.fence.is_none().then_some(until);
                    return Ok(Renewed::Kept { until });
                }
                None => entry = next,
            }
        }
        Err(self.unsettled())
    }

    /// A detached claim's lease may be very long. One that stays is empty, and does no harm.
    async fn discard_own_lease(&self, obsolete: &Entry, valid: &Entry) {
        if obsolete.fence.is_some() && obsolete.lease != valid.lease {
            let _ = self.link.revoke(obsolete.lease).await;
        }
    }

    /// None if the entry changes hands or kind, and so cannot keep its lease.
    async fn current_lease(
        &self,
        entry: &Entry,
        next: &Entry,
        known: Option<Lease>,
    ) -> StoreResult<Option<Lease>> {
        if entry.token != next.token || entry.fence.is_some() != next.fence.is_some() {
            return Ok(None);
        }
        if known.is_some() {
            return Ok(known);
        }
        let asked = Instant::now();
        Ok(Some(Lease {
            id: entry.lease,
            ttl: 0,
            until: asked + self.link.time_to_live(entry.lease).await?,
        }))
    }
}
