//! Locks on Redis: one server, Sentinel or Cluster. This file turns the store's operations into
//! script calls; `client` takes them from there.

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

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use redis::Value;
use uuid::Uuid;

use super::net::Address;
use super::{Answer, Busy, Claim, Place, Renewal, Renewed, Store, StoreResult, Wake};
use client::{Client, Request, Topology};
use keys::Keys;
use listener::News;
use node::Node;
use script::{ACQUIRE, RELEASE, RENEW};

pub use dsn::{configure, is_scheme};

/// As in queue.lua.
const HAND_OFF: Duration = Duration::from_secs(1);

struct Redis {
    client: Client,
    prefix: String,
    /// Names this client's receipts.
    id: String,
    /// Where a claim was last queued, and whether a grant there needs replicas.
    queued_on: RefCell<Option<(Rc<Node>, bool)>>,
}

impl Redis {
    fn new(client: Client, prefix: String) -> Self {
        Self {
            client,
            prefix,
            id: Uuid::new_v4().simple().to_string(),
            queued_on: RefCell::default(),
        }
    }

    fn keys<'a>(&'a self, claim: &'a Claim) -> Keys<'a> {
        Keys::new(&self.prefix, &claim.name.key)
    }
}

#[async_trait(?Send)]
impl Store for Redis {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let keys = &self.keys(claim);
        let call = |node: &Node| {
            let mut call = ACQUIRE.call(5);
            call.arg((keys.lock(), keys.queue(), keys.waiters()));
            call.arg((keys.fence(), keys.void(&claim.token)));
            call.arg((&claim.token, milliseconds(claim.lease)));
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
                *self.queued_on.borrow_mut() = Some((response.node, response.has_replicas));
                busy
            }
        })
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        let keys = &self.keys(claim);
        let call = |_: &Node| {
            let mut call = RENEW.call(1 + usize::from(renewal.fence.is_some()));
            call.arg((keys.lock(), renewal.fence.map(|_| keys.fence())));
            call.arg((&claim.token, milliseconds(renewal.lease)));
            call.arg((renewal.depth.unwrap_or(0), renewal.fence));
            call
        };
        let is_only_a_count = renewal.depth.is_some() && renewal.lease.is_zero();
        let request = Request {
            keys,
            script: &RENEW,
            lease: claim.lease,
            read: reply::flag,
            must_replicate: if is_only_a_count {
                |_| false
            } else {
                |is_held| *is_held
            },
            is_vote: false,
        };
        Ok(match self.client.run(request, call).await?.answer {
            true => Renewed::Kept { until: None },
            false => Renewed::Gone,
        })
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let keys = &self.keys(claim);
        let call = |_: &Node| {
            let void = claim.is_in_doubt().then(|| keys.void(&claim.token));
            let void_life = void.as_ref().map(|_| milliseconds(claim.lease));
            let receipt_life = milliseconds(claim.lease.min(self.client.timeout * 2));
            let mut call = RELEASE.call(5 + usize::from(void.is_some()));
            call.arg((keys.lock(), keys.queue(), keys.waiters()));
            call.arg((keys.fence(), keys.receipt(&self.id), void));
            call.arg((&claim.token, receipt_life, void_life));
            call
        };
        let request = Request {
            keys,
            script: &RELEASE,
            lease: claim.lease,
            read: reply::flag,
            // Left on a deposed primary, it would keep the next holder out for a lease.
            must_replicate: match self.client.topology {
                Topology::Managed(_) => |had_grant| *had_grant,
                Topology::Single(_) => |_| false,
            },
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    async fn woken(&self, claim: &Claim, busy: &Busy) -> Wake {
        let (node, has_replicas) = match (self.queued_on.borrow().clone(), &self.client.topology) {
            (Some(queued_on), _) => queued_on,
            // A quorum did not wait for this member's answer.
            (None, Topology::Single(node)) => (Rc::clone(node), true),
            (None, Topology::Managed(_)) => return Wake::Never,
        };
        // A shorter lease needs the confirming script, which warns the next waiter of it.
        let can_start_at_once = !has_replicas && claim.lease >= HAND_OFF;
        match node.woken(&self.prefix, &claim.token).await {
            Some(News { fence, stamp })
                if can_start_at_once && fence > 0 && stamp == busy.stamp =>
            {
                Wake::HandedOver {
                    fence,
                    lease: HAND_OFF,
                }
            }
            Some(_) => Wake::AskAgain,
            None => Wake::Never,
        }
    }

    fn reconnect(&self, silent_for: Duration) {
        self.client.reconnect(silent_for);
    }

    fn shard(&self, claim: &Claim) -> u64 {
        match &self.client.topology {
            Topology::Managed(directory) => directory.shard_id(self.keys(claim).slot()),
            Topology::Single(_) => 0,
        }
    }
}

/// Rounds up, so that the server never keeps a key for less time than the client counts on.
fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}

/// The answer, and whether the claim's place had been dropped from the queue.
fn read_answer(address: &Address, value: Value) -> StoreResult<(Answer, bool)> {
    if matches!(value, Value::BulkString(_)) {
        let fence = reply::read::<u64>(address, value)?.into();
        return Ok((
            Answer::Granted {
                fence,
                server: None,
                kept_until: None,
            },
            false,
        ));
    }
    let (left, ticket, place_was_lost, stamp, holder): (i64, u64, bool, u64, Vec<u8>) =
        reply::read(address, value)?;
    let busy = Busy {
        holder: Some(String::from_utf8_lossy(&holder).into()),
        expires_in: u64::try_from(left).ok().map(Duration::from_millis),
        ticket,
        stamp,
        is_split: false,
    };
    Ok((Answer::Busy(busy), place_was_lost))
}
