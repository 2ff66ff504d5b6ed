//! Takes a free key, joins its queue, and finds out when it is the claim's turn.

use std::time::Duration;

use futures_util::future::{select, try_join};
use tokio::time::Instant;

use super::layout::Entry;
use super::lease::{Lease, whole_seconds};
use super::proto::{Compare, Operation, Txn, TxnReply, WatchReply};
use super::renew::Change;
use super::request::{MOST_TRIES, Reply, Request};
use crate::store::{Answer, Busy, KeptUntil, Place, Renewed, StoreResult, Wake};

/// A detached claim gets its long lease only once it has won.
const DETACHED_BID: Duration = Duration::from_secs(10);

/// Unlike `Answer`, it can cross threads.
pub enum Verdict {
    Granted {
        fence: u64,
        grant: String,
        kept_until: KeptUntil,
    },
    HeldBy(String),
}

impl From<Verdict> for Answer {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Granted {
                fence,
                grant,
                kept_until,
            } => Self::Granted {
                fence: fence.into(),
                server: Some(grant.into()),
                kept_until,
            },
            Verdict::HeldBy(token) => Self::Busy(Busy {
                holder: Some(token),
                ..Busy::default()
            }),
        }
    }
}

impl Request {
    pub async fn acquire(&self, place: Option<Place>) -> StoreResult<Verdict> {
        for _ in 0..MOST_TRIES {
            let entry = self.state()?.known_entry();
            let verdict = match entry {
                None => self.arrive(place).await?,
                Some(entry) => Box::pin(self.check_turn(entry)).await?,
            };
            if let Some(verdict) = verdict {
                return Ok(verdict);
            }
        }
        Err(self.unsettled())
    }

    async fn arrive(&self, place: Option<Place>) -> StoreResult<Option<Verdict>> {
        let (bid, layout) = (&self.bid, &self.bid.layout);
        let life = match bid.is_detached {
            true => DETACHED_BID.min(bid.lease),
            false => bid.lease,
        };
        let lease = self.borrow(whole_seconds(life)).await?;
        let entry = self.plan_entry(lease)?;
        let txn = Txn {
            compare: vec![layout.is_free()],
            success: vec![entry.put(), layout.get_offset()],
            failure: vec![layout.get_first(), Operation::get(&entry.key)],
        };
        let is_stale = !lease.is_fresh();
        let Some(reply) = self.create(&txn, lease.id, is_stale).await? else {
            return Ok(None);
        };
        let until = self.note_keep_alive(lease.id, &reply)?;
        let until = until.or((!is_stale).then_some(lease.until));
        if reply.txn.succeeded {
            let entry = self.note_created(entry, &reply.txn)?;
            let fence = entry.fence_with(self.offset_in(&reply.txn, 1)?);
            let until = until.filter(|_| !bid.is_detached);
            let grant = |until| self.granted(&entry, fence, Some(until), &reply.txn);
            return until.map(grant).transpose();
        }
        let holder = self.link.required(self.entry_in(&reply.txn, 0)?)?;
        let entries = [Some(holder.clone()), self.entry_in(&reply.txn, 1)?];
        let own = entries.iter().flatten().find(|it| it.token == bid.token);
        match (own, place) {
            (Some(own), _) => self.state()?.see(own),
            (None, Some(place)) => Box::pin(self.join_queue(place)).await?,
            (None, None) => {
                self.give_up()?;
                return Ok(Some(Verdict::HeldBy(holder.token)));
            }
        }
        Ok(None)
    }

    /// A place hangs on a short lease, so that a dead waiter is soon out of the way.
    async fn join_queue(&self, place: Place) -> StoreResult<()> {
        let lease = self.borrow(whole_seconds(place.life)).await?;
        let entry = self.plan_entry(lease)?;
        self.state()?.is_waiting = true;
        let txn = Txn {
            compare: vec![Compare::created_at(&entry.key, 0)],
            success: vec![entry.put()],
            failure: Vec::new(),
        };
        if let Some(reply) = self.create(&txn, lease.id, !lease.is_fresh()).await? {
            self.note_keep_alive(lease.id, &reply)?;
            if reply.txn.succeeded {
                self.note_created(entry, &reply.txn)?;
            }
        }
        Ok(())
    }

    /// Only an entry that is seen to be the oldest is granted: a watch proves nothing.
    async fn check_turn(&self, entry: Entry) -> StoreResult<Option<Verdict>> {
        let (bid, layout) = (&self.bid, &self.bid.layout);
        let reads = Txn::reading(vec![
            Operation::get(&entry.key),
            layout.get_first(),
            layout.get_predecessor(&entry),
            layout.get_offset(),
        ]);
        let is_stale = (self.state()?.lease(entry.lease)).is_some_and(|it| !it.is_fresh());
        let reply = self.send(&reads, entry.lease, is_stale).await?;
        let reply = self.link.required(reply)?;
        self.note_keep_alive(entry.lease, &reply)?;
        let own = self.entry_in(&reply.txn, 0)?;
        let Some(own) = own.filter(|own| own.continues(&entry)) else {
            self.state()?.entry = None;
            return Ok(None);
        };
        let holder = self.link.required(self.entry_in(&reply.txn, 1)?)?;
        if holder.key != own.key {
            self.state()?.predecessor = self.entry_in(&reply.txn, 2)?.map(|it| it.key);
            return Ok(Some(Verdict::HeldBy(holder.token)));
        }
        let fence = own.fence_with(self.offset_in(&reply.txn, 3)?);
        match self.change(own.clone(), Change::start(bid, fence)).await? {
            Renewed::Kept { until } => self.granted(&own, fence, until, &reply.txn).map(Some),
            Renewed::Gone => Ok(None),
        }
    }

    /// Waits until the entry before the claim's, or the claim's own, is deleted.
    pub async fn await_turn(&self) -> Option<Wake> {
        let (own, predecessor) = {
            let state = self.state().ok()?;
            (state.known_entry()?.key, state.predecessor.clone()?)
        };
        // A watch from a past revision would be served only every 100 ms, if it is not compacted.
        let watch = async |key| self.link.watch(key).await.ok_or(());
        let (mut one, mut other) = try_join(watch(&own), watch(&predecessor)).await.ok()?;
        let reads = Txn::reading(vec![Operation::get(&own), Operation::get(&predecessor)]);
        let reply = self.link.read(&reads).await.ok()?;
        // The predecessor may have left, and come back behind this claim under the same name.
        if let (Some(own), Some(predecessor)) = (reply.found(0), reply.found(1))
            && predecessor.create_revision < own.create_revision
        {
            let (one, other) = (one.next::<WatchReply>(), other.next::<WatchReply>());
            select(std::pin::pin!(one), std::pin::pin!(other)).await;
        }
        Some(Wake::AskAgain)
    }

    fn plan_entry(&self, lease: Lease) -> StoreResult<Entry> {
        let mut state = self.state()?;
        let key = self.bid.layout.entry(*state.slot.get_or_insert(lease.id));
        let entry = Entry::new(key, &self.bid.token, lease.id);
        state.see(&entry);
        Ok(entry)
    }

    fn note_created(&self, mut entry: Entry, reply: &TxnReply) -> StoreResult<Entry> {
        (entry.created, entry.modified) = (reply.header.revision, reply.header.revision);
        self.state()?.see(&entry);
        Ok(entry)
    }

    fn note_keep_alive(&self, lease: i64, reply: &Reply) -> StoreResult<Option<Instant>> {
        if let Some(until) = reply.prolonged_until {
            self.state()?.note_life(lease, until);
        }
        Ok(reply.prolonged_until)
    }

    fn granted(
        &self,
        entry: &Entry,
        fence: u64,
        kept_until: KeptUntil,
        reply: &TxnReply,
    ) -> StoreResult<Verdict> {
        let mut state = self.state()?;
        (state.round, state.is_waiting) = (self.round + 1, false);
        Ok(Verdict::Granted {
            fence,
            // Unrelated clusters with default settings have the same ID, but not the same entry.
            grant: format!(
                "{} {} {}",
                reply.header.cluster_id, entry.created, entry.key
            ),
            kept_until,
        })
    }

    /// No release follows a single attempt that found the key busy.
    fn give_up(&self) -> StoreResult<()> {
        let mut state = self.state()?;
        if state.unanswered == 0 {
            (state.round, state.slot, state.entry) = (self.round + 1, None, None);
            self.spares.add(state.leases.drain(..));
        }
        Ok(())
    }
}
