//! Locks on Redis: one server, Sentinel or Cluster. This file turns the store's operations into
//! script calls; `client` takes them from there.

mod batch;
mod calls;
mod census;
mod client;
mod cluster;
mod config;
mod connection;
mod directory;
mod dsn;
mod exchange;
mod keys;
mod link;
mod listener;
mod node;
mod reply;
mod script;
mod sentinel;
mod survey;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::{
    Answer, Batch, Busy, Claim, Cursor, Inspection, Mode, Name, Page, Place, Renewal, Renewed,
    Store, StoreResult, Wake,
};
use calls::{ModeOf, milliseconds, read_answer, read_inspection, read_renewed};
use client::{Client, Request, Topology};
use keys::Keys;
use node::Node;
use script::{ACQUIRE, INSPECT, RELEASE, RENEW, TRANSFER};

pub use dsn::{configure, is_scheme};

/// No request is on its way for longer, however long its lease.
const LONGEST_DELAY: Duration = Duration::from_secs(3600);

struct Redis {
    client: Client,
    prefix: String,
    is_cluster: bool,
    /// Names this client's receipts.
    id: String,
    /// Where a claim was last queued.
    queued_on: RefCell<Option<Rc<Node>>>,
}

impl Redis {
    fn new(client: Client, prefix: String, is_cluster: bool) -> Self {
        Self {
            client,
            prefix,
            is_cluster,
            id: Uuid::new_v4().simple().to_string(),
            queued_on: RefCell::default(),
        }
    }

    fn keys<'a>(&'a self, claim: &'a Claim) -> Keys<'a> {
        Keys::new(&self.prefix, &claim.name.key)
    }

    fn receipt_life(&self, claim: &Claim) -> u64 {
        milliseconds(claim.lease.min(self.client.timeout * 2))
    }

    /// Left on a deposed primary, a release would keep the next holder out for a lease. Nor
    /// does such a server know of later grants, so its "no" is not a loss.
    fn must_replicate_release(&self) -> fn(&bool) -> bool {
        match self.client.topology {
            Topology::Managed(_) => |_| true,
            Topology::Single(_) => |_| false,
        }
    }

    /// As for a release, the replicas vouch that a "gone" does not come from a deposed primary.
    fn must_replicate_renewal(&self, is_only_a_count: bool) -> fn(&Renewed) -> bool {
        match (&self.client.topology, is_only_a_count) {
            (Topology::Managed(_), false) => |_| true,
            (Topology::Managed(_), true) => |renewed| !is_kept(renewed),
            (Topology::Single(_), false) => is_kept,
            (Topology::Single(_), true) => |_| false,
        }
    }
}

#[async_trait(?Send)]
impl Store for Redis {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let keys = &self.keys(claim);
        let call = |node: &Node| {
            let mut call = ACQUIRE.call(5);
            call.arg((keys.of_queue(), keys.void(&claim.token)));
            call.arg((&claim.token, milliseconds(claim.lease), ModeOf(claim)));
            if let Some(Place { ticket, life }) = place {
                call.arg(milliseconds(life));
                match (node.channel(), ticket) {
                    (None, 0) => &mut call,
                    (channel, ticket) => call.arg((ticket, channel)),
                };
            }
            call
        };
        let request = Request {
            keys,
            script: &ACQUIRE,
            lease: claim.lease,
            read: read_answer,
            must_replicate: |(answer, _)| matches!(answer, Answer::Granted { .. }),
            is_vote: true,
        };
        let response = self.client.run(request, call).await?;
        Ok(match response.answer {
            (Answer::Granted { fence, .. }, _) => Answer::Granted {
                fence,
                server: response.server,
                kept_until: None,
            },
            (busy, place_was_lost) => {
                if place_was_lost {
                    // The server may have taken this waiter for dead because its subscription is.
                    response.node.stop_listening();
                }
                *self.queued_on.borrow_mut() = Some(response.node);
                busy
            }
        })
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        let keys = &self.keys(claim);
        let call = |_: &Node| {
            let is_plain = claim.mode == Mode::Exclusive && !claim.is_detached;
            let more_keys = (!is_plain || renewal.fence.is_some())
                .then(|| (keys.fence(), keys.void(&claim.token)));
            let mut call = RENEW.call(if more_keys.is_some() { 3 } else { 1 });
            call.arg((keys.lock(), more_keys));
            call.arg((&claim.token, milliseconds(renewal.lease)));
            call.arg((renewal.depth.unwrap_or(0), renewal.fence));
            call
        };
        let is_only_a_count = renewal.depth.is_some() && renewal.lease.is_zero();
        let request = Request {
            keys,
            script: &RENEW,
            lease: claim.lease,
            read: read_renewed,
            must_replicate: self.must_replicate_renewal(is_only_a_count),
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    async fn transfer(&self, claim: &Claim, heir: &Claim) -> StoreResult<Renewed> {
        let keys = &self.keys(claim);
        let call = |_: &Node| {
            let mut call = TRANSFER.call(5);
            call.arg((keys.of_queue(), keys.void(&heir.token)));
            call.arg((
                &heir.token,
                milliseconds(heir.lease),
                ModeOf(heir),
                &claim.token,
            ));
            call
        };
        let request = Request {
            keys,
            script: &TRANSFER,
            lease: heir.lease,
            read: read_renewed,
            must_replicate: self.must_replicate_renewal(false),
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    async fn keys(&self, _: &Name, from: &Cursor) -> StoreResult<Page> {
        self.scan(from).await
    }

    async fn diagnose(&self, _: &Name) -> StoreResult<Vec<String>> {
        self.risks().await
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        let keys = &Keys::new(&self.prefix, &name.key);
        let call = |_: &Node| {
            let mut call = INSPECT.call(3);
            call.arg((keys.lock(), keys.waiters(), keys.void("")));
            call
        };
        let request = Request {
            keys,
            script: &INSPECT,
            lease: self.client.timeout,
            read: read_inspection,
            must_replicate: |_| false,
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    fn batch(&self, claims: &[Arc<Claim>]) -> Option<&dyn Batch> {
        let mut slots = claims.iter().map(|claim| self.keys(claim).slot());
        let is_on_one_server = !self.is_cluster || {
            let first = slots.next();
            slots.all(|slot| Some(slot) == first)
        };
        is_on_one_server.then_some(self)
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let keys = &self.keys(claim);
        let call = |_: &Node| {
            let void_life = claim
                .is_in_doubt()
                .then(|| milliseconds(claim.lease.min(LONGEST_DELAY)));
            // A migrating slot runs a script whose keys all exist, and fails it midway once one is
            // deleted. A key that is missing makes it say TRYAGAIN instead.
            let void = (void_life.is_some() || self.is_cluster).then(|| keys.void(&claim.token));
            let mut call = RELEASE.call(5 + usize::from(void.is_some()));
            call.arg((keys.of_queue(), keys.receipt(&self.id), void));
            call.arg((&claim.token, self.receipt_life(claim), void_life));
            call
        };
        let request = Request {
            keys,
            script: &RELEASE,
            lease: claim.lease,
            read: reply::flag,
            must_replicate: self.must_replicate_release(),
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    async fn woken(&self, claim: &Claim, _: &Busy) -> Wake {
        let node = match (self.queued_on.borrow().clone(), &self.client.topology) {
            (Some(queued_on), _) => queued_on,
            // A quorum did not wait for this member's answer.
            (None, Topology::Single(node)) => Rc::clone(node),
            (None, Topology::Managed(_)) => return Wake::Never,
        };
        node.woken(&self.prefix, &claim.token).await
    }

    fn pipelines(&self) -> bool {
        true
    }

    fn reconnect(&self, silent_for: Duration) {
        self.client.reconnect(silent_for);
    }

    fn primary(&self, claim: &Claim) -> Option<String> {
        let Topology::Managed(directory) = &self.client.topology else {
            return None;
        };
        Some(
            directory
                .shard(self.keys(claim).slot())?
                .primary
                .to_string(),
        )
    }

    fn shard(&self, claim: &Claim) -> u64 {
        match &self.client.topology {
            Topology::Managed(directory) => directory.shard_id(self.keys(claim).slot()),
            Topology::Single(_) => 0,
        }
    }
}

fn is_kept(renewed: &Renewed) -> bool {
    matches!(renewed, Renewed::Kept { .. })
}
