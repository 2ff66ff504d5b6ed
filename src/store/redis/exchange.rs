//! One run of a script on one server, and the wait for that server's replicas to have its writes.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use redis::{Cmd, Value};
use tokio::time::Instant;

use super::census::{Count, Finding, Run};
use super::node::{Line, Node};
use super::reply;
use super::script::Script;
use crate::store::net::Address;
use crate::store::{Fault, StoreError, StoreResult};

/// How many replicas must have a write: the primary's own count, held within these bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replicas {
    /// Those that Sentinel or Cluster calls healthy. A deposed primary would count none.
    pub least: u32,
    /// Those that it does not call down. The primary counts a frozen one for a minute.
    pub most: u32,
}

impl Replicas {
    pub const ATTACHED: Self = Self {
        least: 0,
        most: u32::MAX,
    };

    pub fn exactly(count: u32) -> Self {
        Self {
            least: count,
            most: count,
        }
    }
}

pub struct Exchange {
    pub node: Rc<Node>,
    line: Rc<Line>,
    replicas: Replicas,
    count: Option<Finding<Count>>,
    started: Instant,
    /// The script's number on the connection.
    sent_as: Cell<u64>,
}

impl Exchange {
    pub fn new(node: Rc<Node>, replicas: Replicas) -> Self {
        let line = node.line();
        let must_count = replicas.least < replicas.most;
        Self {
            count: must_count.then(|| line.census.count(&line.connection, node.address())),
            started: Instant::now(),
            sent_as: Cell::new(u64::MAX),
            node,
            line,
            replicas,
        }
    }

    pub fn address(&self) -> &Address {
        self.node.address()
    }

    /// For a member of a quorum, before `evaluate`. Its replies may go unread, NOSCRIPT included.
    pub fn prepare_to_vote(&self) -> Finding<Run> {
        let mut run = self.line.run.borrow_mut();
        run.take_if(|run| matches!(run.peek(), Some(Err(_))));
        let ask = || {
            self.line.connection.doubt_scripts();
            Run::ask(&self.line.connection, self.address().clone())
        };
        run.get_or_insert_with(ask).clone()
    }

    /// Returns the server's identity.
    pub async fn vote(&self, run: Finding<Run>, max_ttl: Duration) -> StoreResult<Rc<str>> {
        let run = run.await?;
        run.check_may_vote(self.address(), self.started, max_ttl)?;
        Ok(run.id)
    }

    /// `is_redirected` is for a slot that is moving to this server.
    pub async fn evaluate(
        &self,
        script: &Script,
        call: &Cmd,
        is_redirected: bool,
    ) -> StoreResult<Value> {
        let connection = &self.line.connection;
        let send = |command: &Cmd| {
            if is_redirected {
                drop(connection.send(&redis::cmd("ASKING")));
            }
            let reply = connection.send(command);
            self.sent_as.set(reply.number());
            reply
        };
        if !connection.take_doubt(script) {
            let value = send(call).await?;
            if !reply::has_code(&value, "NOSCRIPT") {
                return Ok(value);
            }
        }
        send(&script.with_source(call)).await
    }

    /// The inner error: no replica is demanded, and the server will not say whether it has any.
    pub async fn replicas_needed(&self) -> StoreResult<StoreResult<u32>> {
        let Replicas { least, most } = self.replicas;
        let Some(count) = &self.count else {
            return Ok(Ok(least));
        };
        let Count { replicas, .. } = match count.peek() {
            Some(count) => count.clone()?,
            None => count.clone().await?,
        };
        Ok(match replicas {
            Ok(attached) => Ok(attached.clamp(least, most)),
            Err(refusal) if self.replicas == Replicas::ATTACHED => Err(refusal),
            Err(_) => Ok(most),
        })
    }

    pub async fn replicate(&self, needed: u32, limit: Duration) -> StoreResult<()> {
        let value = self
            .line
            .wait_after(self.sent_as.get(), needed, limit)
            .await?;
        let have: u32 = reply::read(self.address(), value).map_err(|error| {
            error.explained("WAIT is needed because of the replicas; ?replicas=0 does without")
        })?;
        if have >= needed {
            return Ok(());
        }
        let cause = format!("only {have} of {needed} replicas confirmed the write");
        Err(StoreError::new(Fault::Unsettled, self.address(), cause))
    }

    pub fn hang_up(&self) {
        self.node.hang_up(&self.line);
    }
}
