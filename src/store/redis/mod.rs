//! Locks on Redis.

mod config;
mod connection;
mod keys;
mod link;
mod listener;
mod node;
mod reply;
mod script;

use std::time::Duration;

use async_trait::async_trait;
use redis::Value;
use uuid::Uuid;

use super::net::Address;
use super::{Answer, Busy, Claim, Holder, Place, Renewal, Store, StoreResult};
use crate::text;
use keys::Keys;
use node::Node;
use script::{ACQUIRE, RELEASE, RENEW};

pub use config::{Config, SCHEMES};

struct Redis {
    node: Node,
    prefix: String,
    timeout: Duration,
    /// Names this client's receipts.
    id: String,
}

impl Redis {
    fn new(node: Node, prefix: String, timeout: Duration) -> Self {
        Self {
            node,
            prefix,
            timeout,
            id: Uuid::new_v4().simple().to_string(),
        }
    }

    fn keys<'a>(&'a self, claim: &'a Claim) -> Keys<'a> {
        Keys::new(&self.prefix, &claim.name.key)
    }
}

#[async_trait(?Send)]
impl Store for Redis {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let keys = self.keys(claim);
        let mut call = ACQUIRE.call(5);
        call.arg((keys.lock(), keys.queue(), keys.waiters()));
        call.arg((keys.fence(), keys.void(&claim.token)));
        call.arg((&claim.token, milliseconds(claim.lease), &*claim.process));
        if let Some(Place { ticket, life }) = place {
            call.arg((milliseconds(life), ticket, self.node.channel()));
        }
        let (answer, place_was_lost) = self.node.run(&ACQUIRE, &call, read_answer).await?;
        if place_was_lost {
            // The server may have taken this waiter for dead because its subscription is.
            self.node.stop_listening();
        }
        Ok(answer)
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<bool> {
        let mut call = RENEW.call(1);
        call.arg(self.keys(claim).lock());
        call.arg((&claim.token, milliseconds(renewal.lease), renewal.depth));
        self.node.run(&RENEW, &call, reply::flag).await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let keys = self.keys(claim);
        let void = claim.is_in_doubt().then(|| keys.void(&claim.token));
        let void_life = void.as_ref().map(|_| milliseconds(claim.lease));
        let receipt_life = milliseconds(claim.lease.min(self.timeout * 2));
        let mut call = RELEASE.call(4 + usize::from(void.is_some()));
        call.arg((keys.lock(), keys.queue(), keys.waiters()));
        call.arg((keys.receipt(&self.id), void));
        call.arg((&claim.token, receipt_life, void_life));
        self.node.run(&RELEASE, &call, reply::flag).await
    }

    async fn woken(&self, claim: &Claim) -> bool {
        self.node.woken(&self.prefix, &claim.token).await
    }

    fn reconnect(&self, silent_for: Duration) {
        self.node.reconnect(silent_for);
    }
}

/// Rounds up, so that the server never keeps a key for less time than the client counts on.
fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}

fn read_answer(address: &Address, value: Value) -> StoreResult<(Answer, bool)> {
    // A fence is a time in microseconds; a small number is the answer to something else.
    if let Value::Int(fence @ 1_000_000_000_000..) = value {
        let fence = fence.unsigned_abs();
        return Ok((Answer::Granted { fence }, false));
    }
    let (left, ticket, place_was_lost, token, process): (i64, u64, bool, Vec<u8>, Vec<u8>) =
        reply::read(address, value)?;
    let busy = Busy {
        holder: (!token.is_empty()).then(|| Holder {
            token: text::printable(&token),
            process: text::printable(&process),
        }),
        expires_in: u64::try_from(left).ok().map(Duration::from_millis),
        ticket,
    };
    Ok((Answer::Busy(busy), place_was_lost))
}
