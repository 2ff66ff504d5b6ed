//! A store made of stores, which holds a lock when a majority of them do. Over Redis it is Redlock.

mod config;
mod dsn;
mod inspection;
mod votes;

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout};

use super::{
    Answer, Busy, Claim, Cursor, Fault, Fence, Inspection, KeptUntil, Name, Page, Place, Renewal,
    Renewed, Store, StoreError, StoreResult, Wake,
};
use votes::{LEAST_GRACE, Votes, grace_to_decide};

pub use config::Config;
pub use dsn::configure;

struct Quorum(Vec<Rc<dyn Store>>);

impl Quorum {
    /// The holder that a majority names. Anything short of that may be a split vote.
    fn rival<'a>(&self, answers: &'a [Answer]) -> Option<&'a Busy> {
        refusals(answers).find(|busy| {
            refusals(answers)
                .filter(|other| other.holder == busy.holder)
                .count()
                >= self.majority()
        })
    }

    fn grant(&self, claim: &Claim, answers: &[Answer]) -> StoreResult<Answer> {
        let (mut servers, mut highest, mut kept) = (HashSet::new(), 0, None);
        for answer in answers {
            if let Answer::Granted {
                fence,
                server,
                kept_until,
            } = answer
            {
                kept = earlier(kept, *kept_until);
                highest = fence.number.max(highest);
                if server
                    .as_ref()
                    .is_some_and(|server| !servers.insert(server))
                {
                    let cause = "two of its addresses lead to the same server";
                    return Err(StoreError::new(Fault::Refused, &claim.name.dsn, cause));
                }
            }
        }
        let fence = Fence {
            number: highest,
            needs_write_back: true,
        };
        Ok(Answer::Granted {
            fence,
            server: None,
            kept_until: kept,
        })
    }

    async fn keep<'a>(
        &'a self,
        lease: Duration,
        ask: impl Fn(&'a dyn Store) -> LocalBoxFuture<'a, StoreResult<Renewed>>,
    ) -> StoreResult<Renewed> {
        let lease_ends = Instant::now() + lease;
        let verdict =
            |answers: &[Renewed]| self.verdict(answers, |it| matches!(it, Renewed::Kept { .. }));
        let is_settled = |answers: &[Renewed]| verdict(answers).is_some();
        let votes = self.poll(ask, is_settled, |_| None).await;
        if !verdict(&votes.answers).ok_or_else(|| self.no_majority(&votes.failures))? {
            return Ok(Renewed::Gone);
        }
        let until = votes
            .answers
            .iter()
            .fold(None, |kept, answer| match answer {
                Renewed::Kept { until } => earlier(kept, *until),
                Renewed::Gone => kept,
            });
        // Beside a session, the other members vouch only for what they were asked just now.
        let is_mixed = (votes.answers.iter()).any(|it| matches!(it, Renewed::Kept { until: None }));
        let until = until.map(|until| {
            if is_mixed {
                until.min(lease_ends)
            } else {
                until
            }
        });
        Ok(Renewed::Kept { until })
    }
}

/// Answers stop at the majority, so it lasts only as long as each of them.
fn earlier(one: KeptUntil, other: KeptUntil) -> KeptUntil {
    one.into_iter().chain(other).min()
}

fn refusals(answers: &[Answer]) -> impl Iterator<Item = &Busy> {
    answers.iter().filter_map(|answer| match answer {
        Answer::Busy(busy) => Some(busy),
        Answer::Granted { .. } => None,
    })
}

#[async_trait(?Send)]
impl Store for Quorum {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let is_won =
            |answers: &[Answer]| answers.len() - refusals(answers).count() >= self.majority();
        let is_settled = |answers: &[Answer]| is_won(answers) || self.rival(answers).is_some();
        let Votes { answers, failures } = self
            .poll(
                |member| member.acquire(claim, place),
                is_settled,
                |_| Some(LEAST_GRACE),
            )
            .await;
        if answers.len() < self.majority() || failures.iter().any(|it| it.fault == Fault::Broken) {
            claim.doubt();
        }
        if answers.len() < self.majority() {
            return Err(self.no_majority(&failures));
        }
        if is_won(&answers) {
            return self.grant(claim, &answers);
        }
        let rival = self.rival(&answers);
        Ok(Answer::Busy(Busy {
            holder: rival
                .or(refusals(&answers).next())
                .and_then(|busy| busy.holder.clone()),
            expires_in: refusals(&answers).filter_map(|busy| busy.expires_in).min(),
            is_split: rival.is_none(),
            ..Busy::default()
        }))
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        self.keep(renewal.lease, |member| member.renew(claim, renewal))
            .await
    }

    async fn transfer(&self, claim: &Claim, heir: &Claim) -> StoreResult<Renewed> {
        self.keep(heir.lease, |member| member.transfer(claim, heir))
            .await
    }

    async fn keys(&self, _: &Name, _: &Cursor) -> StoreResult<Page> {
        Ok(Page::default())
    }

    async fn diagnose(&self, _: &Name) -> StoreResult<Vec<String>> {
        Ok(Vec::new())
    }

    fn members(&self) -> &[Rc<dyn Store>] {
        &self.0
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        self.agreed_inspection(name).await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let verdict = |answers: &[bool]| self.verdict(answers, |had_grant| **had_grant);
        let is_settled = |answers: &[bool]| verdict(answers).is_some();
        let grace = match claim.is_withdrawn() {
            true => LEAST_GRACE,
            false => grace_to_decide(&claim.name),
        };
        let votes = self
            .poll(|member| member.release(claim), is_settled, |_| Some(grace))
            .await;
        // A majority without the key leaves it free, and a mixed one proves no loss.
        let is_free = (votes.answers.len() >= self.majority()).then_some(true);
        verdict(&votes.answers)
            .or(is_free)
            .ok_or_else(|| self.no_majority(&votes.failures))
    }

    /// A release reaches the members one by one, and asking after the first would split the vote.
    async fn woken(&self, claim: &Claim, busy: &Busy) -> Wake {
        let mut pending: FuturesUnordered<_> = self
            .0
            .iter()
            .map(|member| member.woken(claim, busy))
            .collect();
        let mut deaf = 0;
        while let Some(Wake::Never) = pending.next().await {
            deaf += 1;
            if self.blocks_a_majority(deaf) {
                return Wake::Never;
            }
        }
        let others = pending.filter(|wake| std::future::ready(!matches!(wake, Wake::Never)));
        let _ = timeout(LEAST_GRACE, others.take(self.majority() - 1).count()).await;
        Wake::AskAgain
    }

    fn pipelines(&self) -> bool {
        self.0.iter().all(|member| member.pipelines())
    }

    fn reconnect(&self, silent_for: Duration) {
        self.0
            .iter()
            .for_each(|member| member.reconnect(silent_for));
    }
}
