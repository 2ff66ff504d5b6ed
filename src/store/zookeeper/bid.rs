//! What one claim has in its key's queue, and how it gets, keeps and gives up its node.

use std::cell::Cell;

use tokio::join;
use tokio::time::Instant;
use zookeeper_client::{Error, SessionId};

use super::layout::Entry;
use super::link::is_answer;
use super::queue::{Node, Offset, Queue};
use crate::store::{Renewal, Renewed};

/// The server's 32-bit counter stops at its end, where it no longer orders the queue. From here
/// on nobody joins, so that the key's node empties and a new one starts at 0.
const LAST_SEQUENCE: u64 = 2_000_000_000;
/// Each step that is repeated lost a race to another client.
const MOST_STEPS: u32 = 16;

pub enum Turn {
    Granted { fence: u64, kept_until: Instant },
    Behind { holder: Option<String> },
}

#[derive(Default)]
pub struct Bid {
    node: Option<Node>,
    fence: Option<u64>,
    /// The node that a waiting claim has to watch.
    pub predecessor: Option<String>,
    /// A node with this token may exist besides `node`: its create or delete went unanswered.
    may_have_stray: bool,
    /// The session of a grant whose delete went unanswered.
    releasing_in: Option<SessionId>,
    had_grant: bool,
}

impl Bid {
    /// For a claim of which this process knows only the token.
    pub fn foreign() -> Self {
        Self {
            may_have_stray: true,
            ..Self::default()
        }
    }

    pub fn has_node(&self) -> bool {
        self.node.is_some()
    }

    pub fn is_granted_in(&self, session: SessionId) -> bool {
        self.fence.is_some() && self.node.as_ref().is_some_and(|it| it.session == session)
    }

    pub fn left_a_trace(&self) -> bool {
        self.has_node() || self.may_have_stray
    }

    pub fn had_grant(&self) -> bool {
        self.had_grant
    }

    /// `has_offset` remembers, from claim to claim, that the store is part of a quorum.
    pub async fn acquire(
        &mut self,
        queue: &Queue<'_>,
        waits: bool,
        has_offset: &Cell<bool>,
    ) -> Result<Turn, Error> {
        for _ in 0..MOST_STEPS {
            self.forget_if_expired(queue);
            if self.may_have_stray {
                self.leave(queue).await?;
            }
            (self.predecessor, self.had_grant) = (None, false);
            let turn = match self.node {
                None => self.arrive(queue, waits, has_offset).await?,
                Some(_) => {
                    let (entries, offset) = queue.entries_and_offset().await?;
                    self.judge(queue, &entries, offset, waits).await?
                }
            };
            if let Some(turn) = turn {
                return Ok(turn);
            }
        }
        Err(Error::RuntimeInconsistent)
    }

    pub async fn renew(&mut self, queue: &Queue<'_>, renewal: Renewal) -> Result<Renewed, Error> {
        self.forget_if_expired(queue);
        let Some(node) = self.node.as_ref().filter(|_| self.fence.is_some()) else {
            return Ok(Renewed::Gone);
        };
        if let Some(fence) = renewal.fence {
            // Before the check, so that whoever follows this node reads the new offset.
            match queue.raise_offset(fence.saturating_sub(node.czxid)).await {
                Err(Error::NoNode) => {}
                outcome => outcome?,
            }
        }
        if !queue.touch(node, renewal.depth).await? {
            (self.node, self.fence) = (None, None);
            return Ok(Renewed::Gone);
        }
        let until = Some(queue.link.kept_until());
        Ok(Renewed::Kept { until })
    }

    /// Deletes whatever the claim has. After an error it must be called again.
    pub async fn leave(&mut self, queue: &Queue<'_>) -> Result<(), Error> {
        self.forget_if_expired(queue);
        let (session, had_stray) = (queue.link.session(), self.may_have_stray);
        let was_granted = self.fence.take().is_some();
        if let Some(node) = self.node.take() {
            (self.may_have_stray, self.releasing_in) = (true, was_granted.then_some(session));
            self.had_grant = queue.remove(&node).await? && was_granted;
            self.releasing_in = None;
        }
        if had_stray {
            // While its session lives, a node that is gone was deleted by the first request.
            self.had_grant |= queue.purge().await? || self.releasing_in == Some(session);
        }
        (self.may_have_stray, self.releasing_in) = (false, None);
        Ok(())
    }

    /// The server deletes an expired session's nodes a moment after it says so.
    fn forget_if_expired(&mut self, queue: &Queue<'_>) {
        let is_expired = |node: &mut Node| node.session != queue.link.session();
        if self.node.take_if(is_expired).is_some() {
            (self.fence, self.may_have_stray) = (None, true);
        }
    }

    /// None, here and in `judge`, if the queue has changed and must be looked at again.
    async fn arrive(
        &mut self,
        queue: &Queue<'_>,
        waits: bool,
        has_offset: &Cell<bool>,
    ) -> Result<Option<Turn>, Error> {
        match self.create(queue.found(has_offset.get())).await {
            Ok((node, offset)) => {
                let czxid = self.node.insert(node).czxid;
                let fence = *self.fence.insert(czxid + offset?.amount);
                let kept_until = queue.link.kept_until();
                return Ok(Some(Turn::Granted { fence, kept_until }));
            }
            Err(Error::NodeExists) => {}
            Err(Error::NoNode) => return queue.create_base().await.map(|()| None),
            Err(Error::BadVersion) => {
                has_offset.set(true);
                return Ok(None);
            }
            Err(error) => return Err(error),
        }
        if !waits && let Some(holder) = queue.entries().await?.first() {
            return Ok(Some(behind(holder)));
        }
        match join!(biased; self.create(queue.append()), queue.entries_and_offset()) {
            (Err(Error::NoNode), _) => Ok(None),
            (node, read) => {
                self.node = Some(node?);
                let (entries, offset) = read?;
                self.judge(queue, &entries, offset, waits).await
            }
        }
    }

    async fn create<T>(
        &mut self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        self.may_have_stray = true;
        let outcome = request.await;
        self.may_have_stray = outcome.as_ref().is_err_and(|error| !is_answer(error));
        outcome
    }

    async fn judge(
        &mut self,
        queue: &Queue<'_>,
        entries: &[Entry],
        offset: Offset,
        waits: bool,
    ) -> Result<Option<Turn>, Error> {
        let (paths, link) = (queue.paths, queue.link);
        if entries.iter().filter(|entry| paths.owns(entry)).count() > 1 {
            self.leave(queue).await?;
            let cause = &"two members of the quorum lead to the same ensemble";
            return Err(Error::BadArguments(cause));
        }
        let place = self.node.as_ref().and_then(|node| {
            let is_node = |entry| paths.owns(entry) && paths.of(entry) == node.path;
            Some((node, entries.iter().position(is_node)?))
        });
        let Some((node, index)) = place else {
            (self.node, self.fence) = (None, None);
            return Ok(None);
        };
        if entries[index].sequence > LAST_SEQUENCE || (index > 0 && !waits) {
            self.leave(queue).await?;
            return Ok(entries[..index].first().map(behind));
        }
        if let Some(predecessor) = entries[..index].last() {
            self.predecessor = Some(paths.of(predecessor));
            return Ok(Some(behind(&entries[0])));
        }
        if !link.is_freshly_vouched_for() && !queue.touch(node, None).await? {
            return Ok(None);
        }
        Ok(Some(Turn::Granted {
            fence: *self.fence.get_or_insert(node.czxid + offset.amount),
            kept_until: link.kept_until(),
        }))
    }
}

fn behind(holder: &Entry) -> Turn {
    Turn::Behind {
        holder: Some(holder.token()),
    }
}
