//! A store made of stores, which holds a lock when a majority of them do. Over Redis it is Redlock.
//!
//! Every request goes to all members at once, and returns as soon as the outcome is settled.

mod config;

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Answer, Busy, Claim, Cursor, Fault, Fence, Holder, Inspection, KeptUntil, Name, Page, Place,
    Renewal, Renewed, Store, StoreError, StoreResult, Wake,
};

pub use config::Config;

/// How much longer the other members get, once a majority has answered without settling it.
const LEAST_GRACE: Duration = Duration::from_millis(10);
const LONGEST_LINGER: Duration = Duration::from_millis(50);

struct Quorum(Vec<Rc<dyn Store>>);

struct Votes<T> {
    answers: Vec<T>,
    failures: Vec<StoreError>,
}

impl Quorum {
    fn majority(&self) -> usize {
        self.0.len() / 2 + 1
    }

    fn blocks_a_majority(&self, count: usize) -> bool {
        count > self.0.len() - self.majority()
    }

    /// Collects answers until they settle the matter, too many members fail, or the grace is over.
    async fn poll<'a, T>(
        &'a self,
        ask: impl Fn(&'a dyn Store) -> LocalBoxFuture<'a, StoreResult<T>>,
        is_settled: impl Fn(&[T]) -> bool,
        least_grace: impl Fn(&[T]) -> Option<Duration>,
    ) -> Votes<T> {
        let started = Instant::now();
        let mut pending: FuturesUnordered<_> = self.0.iter().map(|member| ask(&**member)).collect();
        let mut votes = Votes {
            answers: Vec::new(),
            failures: Vec::new(),
        };
        let mut time_to_majority = None;
        while !is_settled(&votes.answers) && !self.blocks_a_majority(votes.failures.len()) {
            if votes.answers.len() >= self.majority() {
                time_to_majority.get_or_insert_with(|| started.elapsed());
            }
            let grace_ends = time_to_majority
                .and_then(|taken| Some(started + taken + taken.max(least_grace(&votes.answers)?)));
            let vote = match grace_ends {
                Some(limit) => timeout_at(limit, pending.next()).await.ok().flatten(),
                None => pending.next().await,
            };
            match vote {
                Some(Ok(answer)) => votes.answers.push(answer),
                Some(Err(failure)) => votes.failures.push(failure),
                None => return votes,
            }
        }
        // A member that needs several steps gets nowhere once the call has returned, and a hold
        // without it could not lose another.
        if !pending.is_empty() && !self.pipelines() {
            let _ = timeout(
                started.elapsed().clamp(LEAST_GRACE, LONGEST_LINGER),
                pending.count(),
            )
            .await;
        }
        votes
    }

    /// Some(true) from a majority of yes, Some(false) from enough no to rule that out.
    fn verdict<T>(&self, answers: &[T], is_yes: fn(&&T) -> bool) -> Option<bool> {
        let yes = answers.iter().filter(is_yes).count();
        let is_ruled_out = self.blocks_a_majority(answers.len() - yes);
        (yes >= self.majority() || is_ruled_out).then_some(!is_ruled_out)
    }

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

    /// The holder that a majority names, with its shortest lease.
    fn holder(&self, answers: &[Inspection]) -> Option<Holder> {
        let all = || answers.iter().flat_map(|answer| &answer.holders);
        all().find_map(|holder| {
            let copies = || all().filter(|other| other.token == holder.token);
            (copies().count() >= self.majority()).then(|| Holder {
                fence: (self.agreed_fence(answers, holder))
                    .or(copies().filter_map(|copy| copy.fence).max()),
                time_left: copies().filter_map(|copy| copy.time_left).min(),
                ..holder.clone()
            })
        })
    }

    /// Each member makes a fence of its own, until one is written back. That one must stay.
    fn agreed_fence(&self, answers: &[Inspection], holder: &Holder) -> Option<u64> {
        let copies = answers.iter().flat_map(|answer| &answer.holders);
        let fences = copies.filter_map(|copy| copy.fence.filter(|_| copy.token == holder.token));
        let count = |fence: &u64| fences.clone().filter(|other| other == fence).count();
        fences.clone().find(|fence| count(fence) >= self.majority())
    }

    fn no_majority(&self, failures: &[StoreError]) -> StoreError {
        StoreError::of_several(format!("no majority of {} servers", self.0.len()), failures)
    }
}

/// How long to wait for the vote that tells a holder whether it has the key.
fn grace_to_decide(name: &Name) -> Duration {
    name.dsn.config().timeout() / 3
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
        // Members that name different holders may be in the middle of a transfer.
        let is_free = |answers: &[Inspection]| {
            self.blocks_a_majority(answers.iter().filter(|it| it.holders.is_empty()).count())
        };
        let is_settled = |answers: &[Inspection]| {
            let has_fence = |holder: Holder| holder.fence == self.agreed_fence(answers, &holder);
            is_free(answers) || self.holder(answers).is_some_and(has_fence)
        };
        let grace = |answers: &[Inspection]| match self.holder(answers) {
            Some(_) => Some(LEAST_GRACE),
            None => Some(grace_to_decide(name)),
        };
        let Votes { answers, failures } = self
            .poll(|member| member.inspect(name), is_settled, grace)
            .await;
        if answers.len() < self.majority() {
            return Err(self.no_majority(&failures));
        }
        let holder = self.holder(&answers);
        if holder.is_none() && !is_free(&answers) {
            let cause = "those of its servers that answer disagree about the holder";
            return Err(StoreError::new(Fault::Unsettled, &name.dsn, cause));
        }
        Ok(Inspection {
            holders: holder.into_iter().collect(),
            waiters: answers.iter().map(|it| it.waiters).max().unwrap_or(0),
        })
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
