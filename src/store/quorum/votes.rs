//! Asks all members at once, and counts their answers until the outcome is settled.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout, timeout_at};

use super::Quorum;
use crate::store::{Name, Store, StoreError, StoreResult};

/// How much longer the other members get, once a majority has answered without settling it.
pub const LEAST_GRACE: Duration = Duration::from_millis(10);
const LONGEST_LINGER: Duration = Duration::from_millis(50);

pub struct Votes<T> {
    pub answers: Vec<T>,
    pub failures: Vec<StoreError>,
}

impl Quorum {
    pub fn majority(&self) -> usize {
        self.0.len() / 2 + 1
    }

    pub fn blocks_a_majority(&self, count: usize) -> bool {
        count > self.0.len() - self.majority()
    }

    /// Collects answers until they settle the matter, too many members fail, or the grace is over.
    pub async fn poll<'a, T>(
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
    pub fn verdict<T>(&self, answers: &[T], is_yes: fn(&&T) -> bool) -> Option<bool> {
        let yes = answers.iter().filter(is_yes).count();
        let is_ruled_out = self.blocks_a_majority(answers.len() - yes);
        (yes >= self.majority() || is_ruled_out).then_some(!is_ruled_out)
    }

    pub fn no_majority(&self, failures: &[StoreError]) -> StoreError {
        StoreError::of_several(format!("no majority of {} servers", self.0.len()), failures)
    }
}

/// How long to wait for the vote that tells a holder whether it has the key.
pub fn grace_to_decide(name: &Name) -> Duration {
    name.dsn.config().timeout() / 3
}
