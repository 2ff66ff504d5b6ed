//! One operation on one claim, and the steps that operations have in common.

use std::sync::Arc;

use futures_util::future::{OptionFuture, join};
use parking_lot::MutexGuard;
use tokio::time::Instant;

use super::bid::{Bid, State};
use super::layout::{Entry, read_offset};
use super::lease::{Lease, Spares};
use super::link::Link;
use super::proto::{KeyValue, Txn, TxnReply};
use crate::store::{Fault, StoreError, StoreResult};
use crate::text;

/// Each further try means that a lease ran out, or that another request changed the entry.
pub const MOST_TRIES: usize = 8;

pub struct Request {
    pub link: Arc<Link>,
    pub bid: Arc<Bid>,
    pub spares: Arc<Spares>,
    /// The claim's round when the operation began.
    pub round: u32,
}

pub struct Reply {
    pub txn: TxnReply,
    /// How long the lease lasts, if it was kept alive.
    pub prolonged_until: Option<Instant>,
}

impl Request {
    /// Fails once this operation is overtaken, so that it cannot undo what came after it.
    pub fn state(&self) -> StoreResult<MutexGuard<'_, State>> {
        let state = self.bid.state.lock();
        match state.round == self.round && state.receipt.is_none() {
            true => Ok(state),
            false => Err(self.unsettled()),
        }
    }

    pub fn unsettled(&self) -> StoreError {
        let cause = "the lock's entry or lease keeps changing";
        self.link.error(Fault::Unsettled, cause)
    }

    /// A live lease of that length, which is this claim's until its release.
    pub async fn borrow(&self, ttl: i64) -> StoreResult<Lease> {
        let fits = |lease: &Lease| lease.ttl == ttl && lease.is_alive();
        if let Some(lease) = self.state()?.leases.iter().copied().find(fits) {
            return Ok(lease);
        }
        match self.spares.take(ttl) {
            Some(lease) => self.adopt(lease),
            None => self.adopt(Lease::grant(&self.link, ttl).await?),
        }
    }

    pub fn adopt(&self, lease: Lease) -> StoreResult<Lease> {
        let mut state = self.state().inspect_err(|_| self.spares.add([lease]))?;
        if state.unanswered == 0 {
            let in_use = state.entry.as_ref().map(|entry| entry.lease);
            let is_needed = |old: &Lease| old.is_alive() || Some(old.id) == in_use;
            state.leases.retain(is_needed);
        }
        state.leases.push(lease);
        Ok(lease)
    }

    /// Runs `txn`, and in the same round trip a keep-alive if the lease `is_stale`.
    /// None if the transaction needed the lease, which is gone.
    pub async fn send(&self, txn: &Txn, lease: i64, is_stale: bool) -> StoreResult<Option<Reply>> {
        let sent = Instant::now();
        let keep_alive = OptionFuture::from(is_stale.then(|| self.link.keep_alive(lease)));
        let (kept, txn) = join(keep_alive, self.link.txn(txn)).await;
        let (txn, kept) = (txn?, kept.transpose()?.flatten().filter(|it| it.ttl > 0));
        if txn.is_none() || (is_stale && kept.is_none()) {
            self.state()?.note_life(lease, sent);
        }
        Ok(txn.map(|txn| Reply {
            // A deposed leader still answers keep-alives. A transaction in its term proves that it
            // was in office, and any later leader starts each lease anew.
            prolonged_until: kept
                .filter(|kept| kept.header.raft_term == txn.header.raft_term)
                .map(|kept| sent + kept.life()),
            txn,
        }))
    }

    /// As `send`, for a transaction that may give the claim its entry.
    pub async fn create(
        &self,
        txn: &Txn,
        lease: i64,
        is_stale: bool,
    ) -> StoreResult<Option<Reply>> {
        self.state()?.unanswered += 1;
        let reply = self.send(txn, lease, is_stale).await?;
        // An overtaken request goes on counting, because nothing keeps track of what it made.
        self.state()?.unanswered -= 1;
        Ok(reply)
    }

    pub fn entry_in(&self, reply: &TxnReply, index: usize) -> StoreResult<Option<Entry>> {
        entry_in(&self.link, reply, index)
    }

    pub fn offset_in(&self, reply: &TxnReply, index: usize) -> StoreResult<u64> {
        reply.found(index).map_or(Ok(0), |found| {
            read_offset(found).ok_or_else(|| foreign(&self.link, &found.key))
        })
    }

    /// The entry of the lock's holder, and the offset of the fences.
    pub async fn find_holder(&self) -> StoreResult<(Option<Entry>, u64)> {
        let layout = &self.bid.layout;
        let reads = Txn::reading(vec![layout.get_first(), layout.get_offset()]);
        let reply = self.link.read(&reads).await?;
        Ok((self.entry_in(&reply, 0)?, self.offset_in(&reply, 1)?))
    }
}

pub fn entry_in(link: &Link, reply: &TxnReply, index: usize) -> StoreResult<Option<Entry>> {
    reply.found(index).map(|it| entry_of(link, it)).transpose()
}

pub fn entry_of(link: &Link, found: &KeyValue) -> StoreResult<Entry> {
    Entry::read(found).ok_or_else(|| foreign(link, &found.key))
}

fn foreign(link: &Link, key: &[u8]) -> StoreError {
    let cause = format!("the key {} was not written by distlock", text::quoted(key));
    link.error(Fault::Refused, &cause)
}
