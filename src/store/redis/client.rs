//! Gets a script run on the right primary, and its writes onto that primary's replicas.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use redis::{Cmd, Value};

use super::cluster::redirection;
use super::directory::Directory;
use super::exchange::{Exchange, Replicas};
use super::keys::Keys;
use super::node::Node;
use super::script::Script;
use crate::store::net::Address;
use crate::store::{Fault, StoreError, StoreResult, notice};

pub enum Topology {
    Single(Rc<Node>),
    Managed(Box<Directory>),
}

pub struct Client {
    pub topology: Topology,
    /// From the DSN, in place of any count.
    pub replicas: Option<u32>,
    /// Set for a member of a quorum.
    pub max_ttl: Option<Duration>,
    pub timeout: Duration,
    pub has_reported_no_wait: Cell<bool>,
}

pub struct Request<'a, T> {
    pub keys: &'a Keys<'a>,
    pub script: &'a Script,
    pub lease: Duration,
    pub read: fn(&Address, Value) -> StoreResult<T>,
    /// Whether this answer counts only once the replicas have it.
    pub must_replicate: fn(&T) -> bool,
    /// Whether the server must be old enough to vote.
    pub is_vote: bool,
}

pub struct Response<T> {
    pub answer: T,
    pub node: Rc<Node>,
    pub server: Option<Rc<str>>,
}

impl Client {
    pub async fn route(&self, keys: &Keys<'_>) -> StoreResult<(Rc<Node>, Replicas)> {
        match &self.topology {
            Topology::Single(node) => Ok((Rc::clone(node), Replicas::ATTACHED)),
            // Boxed, to keep the futures of a single server small.
            Topology::Managed(directory) => Box::pin(directory.route(keys.slot())).await,
        }
    }

    pub async fn run<T>(
        &self,
        request: Request<'_, T>,
        call: impl Fn(&Node) -> Cmd,
    ) -> StoreResult<Response<T>> {
        let mut exchange = self.begin(self.route(request.keys).await?);
        let mut moved_to = None;
        let outcome = async {
            let run = self
                .max_ttl
                .map(|max_ttl| (exchange.prepare_to_vote(), max_ttl));
            let mut value = exchange
                .evaluate(request.script, &call(&exchange.node), false)
                .await?;
            if let Topology::Managed(directory) = &self.topology {
                if let Some(target) = redirection(&value, "ASK", exchange.address()) {
                    exchange = self.begin(directory.route_to(&target));
                    value = exchange
                        .evaluate(request.script, &call(&exchange.node), true)
                        .await?;
                }
                moved_to = redirection(&value, "MOVED", exchange.address());
            }
            let answer = (request.read)(exchange.address(), value)?;
            let needed = self.replicas_needed(&exchange, request.is_vote).await?;
            let mut server = None;
            if (request.must_replicate)(&answer) {
                if let Some((run, max_ttl)) = run.filter(|_| request.is_vote) {
                    server = Some(exchange.vote(run, max_ttl).await?);
                }
                if needed > 0 {
                    exchange
                        .replicate(needed, (self.timeout / 4).min(request.lease / 6))
                        .await?;
                }
            }
            let node = Rc::clone(&exchange.node);
            Ok(Response {
                answer,
                node,
                server,
            })
        }
        .await;
        outcome.inspect_err(|error: &StoreError| self.recover(&exchange, error.fault, moved_to))
    }

    pub fn reconnect(&self, silent_for: Duration) {
        match &self.topology {
            Topology::Single(node) => node.reconnect(silent_for),
            Topology::Managed(directory) => directory.reconnect(silent_for),
        }
    }

    fn begin(&self, (node, replicas): (Rc<Node>, Replicas)) -> Exchange {
        Exchange::new(node, self.replicas.map_or(replicas, Replicas::exactly))
    }

    async fn replicas_needed(&self, exchange: &Exchange, may_report: bool) -> StoreResult<u32> {
        Ok(exchange.replicas_needed().await?.unwrap_or_else(|refusal| {
            if may_report && !self.has_reported_no_wait.replace(true) {
                notice::post(format!(
                    "WAIT is refused, so a failover could lose a lock ({refusal}). \
                     Allow it, or add ?replicas=0 to the DSN if the server has no replicas"
                ));
            }
            0
        }))
    }

    fn recover(&self, exchange: &Exchange, fault: Fault, moved_to: Option<Address>) {
        match &self.topology {
            _ if fault == Fault::Refused => return,
            Topology::Managed(directory) => directory.doubt(moved_to),
            // A new connection counts the replicas again.
            Topology::Single(_) if fault == Fault::Unsettled => exchange.hang_up(),
            Topology::Single(_) => {}
        }
        if fault != Fault::Unsettled {
            exchange.hang_up();
        }
    }
}
