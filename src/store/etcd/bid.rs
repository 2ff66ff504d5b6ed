//! What this process knows about one claim, whichever thread found it out.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::layout::{Entry, Layout};
use super::lease::Lease;
use crate::store::Claim;

/// A claim's bids, one for each etcd cluster: a quorum may have several.
#[derive(Default)]
pub struct Bids(Mutex<Vec<(Arc<str>, Arc<Bid>)>>);

pub struct Bid {
    pub layout: Layout,
    pub token: String,
    pub lease: Duration,
    pub is_detached: bool,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// Rises when an acquire is settled. Requests that began before then stop.
    pub round: u32,
    /// As last seen. Until etcd has answered, as it was sent.
    pub entry: Option<Entry>,
    /// The ID of the first lease, which names the entry.
    pub slot: Option<i64>,
    pub leases: Vec<Lease>,
    /// Requests that may yet give the claim an entry.
    pub unanswered: u32,
    pub is_waiting: bool,
    pub predecessor: Option<String>,
    /// Set by the first release. It tells this claim's receipt from that of a forced release.
    pub receipt: Option<String>,
    pub had_grant: Option<bool>,
}

impl Bid {
    pub fn of(claim: &Claim, cluster: &Arc<str>, prefix: &str) -> Arc<Self> {
        let mut bids = claim.etcd.0.lock();
        if let Some((_, bid)) = bids.iter().find(|(known, _)| known == cluster) {
            return Arc::clone(bid);
        }
        let bid = Arc::new(Self {
            layout: Layout::new(prefix, &claim.name.key),
            token: claim.token.clone(),
            lease: claim.lease,
            is_detached: claim.is_detached,
            state: Mutex::default(),
        });
        bids.push((Arc::clone(cluster), Arc::clone(&bid)));
        bid
    }
}

impl State {
    /// The entry, if etcd has told of it.
    pub fn known_entry(&self) -> Option<Entry> {
        self.entry.clone().filter(|entry| entry.created != 0)
    }

    /// Answers can overtake each other, so the later revision counts.
    pub fn see(&mut self, entry: &Entry) {
        if (self.entry.as_ref()).is_none_or(|known| known.modified <= entry.modified) {
            self.entry = Some(entry.clone());
        }
    }

    pub fn lease(&self, id: i64) -> Option<Lease> {
        self.leases.iter().copied().find(|lease| lease.id == id)
    }

    pub fn note_life(&mut self, id: i64, until: Instant) {
        if let Some(lease) = self.leases.iter_mut().find(|lease| lease.id == id) {
            lease.until = until;
        }
    }
}
