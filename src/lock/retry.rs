//! Sends a request until it is answered: the one place that decides what is tried again.

use std::collections::VecDeque;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, poll_fn};
use tokio::time::{Instant, sleep_until};

use super::{backoff, progress};
use crate::spin;
use crate::store::{Claim, Fault, Store, StoreError, StoreResult};

const MOST_IN_FLIGHT: usize = 4;
/// A stale connection breaks once. A server that breaks new ones too is down.
const MOST_BREAKS: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_millis(25);

pub struct Budget {
    started: Instant,
    until: Instant,
    /// After this much silence a copy goes out on a new connection. The first request is still
    /// awaited, since a slow server cannot be told from a connection that died without a word.
    patience: Duration,
    outlasts_outages: bool,
    is_awaited: bool,
    /// An acquire spends its wait on a server that is only short of connections.
    wait: Duration,
}

impl Budget {
    /// For a call that PHP waits for.
    pub fn foreground(claim: &Claim) -> Self {
        let (started, timeout) = (Instant::now(), claim.name.dsn.config().timeout());
        Self {
            started,
            until: started + timeout,
            patience: (timeout / 2).min(claim.lease / 3).max(LEAST_PATIENCE),
            outlasts_outages: claim.name.dsn.config().fails_over(),
            is_awaited: true,
            wait: Duration::ZERO,
        }
    }

    pub fn through_failover(mut self, claim: &Claim, wait: Duration) -> Self {
        self.until = self
            .until
            .max(self.started + time_for_failover(claim, wait));
        self.wait = wait;
        self
    }

    /// For the watchdog, which must get through as soon as an outage ends.
    pub fn background(claim: &Claim, until: Instant) -> Self {
        let patience = (claim.lease / 20).min(claim.name.dsn.config().timeout() / 2);
        Self {
            started: Instant::now(),
            until,
            patience: patience.max(LEAST_PATIENCE),
            outlasts_outages: true,
            is_awaited: false,
            wait: Duration::ZERO,
        }
    }

    fn give_up(&self, mut error: StoreError) -> StoreError {
        error.lasted = self.started.elapsed();
        error
    }

    fn allows_retry(&self, fault: Fault, failures: u32) -> bool {
        match fault {
            Fault::Unavailable | Fault::Unsettled | Fault::Full => true,
            Fault::Broken => self.outlasts_outages || failures < MOST_BREAKS,
            Fault::Unreachable => self.outlasts_outages,
            Fault::Denied | Fault::Refused => false,
        }
    }
}

/// Where another server will take over, an acquire spends its wait on that, up to a lease.
pub fn time_for_failover(claim: &Claim, wait: Duration) -> Duration {
    match claim.name.dsn.config().fails_over() {
        true => wait.min(claim.lease),
        false => Duration::ZERO,
    }
}

pub struct Answered<T> {
    pub answer: T,
    /// From before the request that was answered. A lease counts from here.
    pub sent: Instant,
}

type Attempts<'a, T> = VecDeque<(Instant, LocalBoxFuture<'a, StoreResult<T>>)>;

/// `on_doubt` is called whenever a request that may still run is left without its answer.
pub async fn persist<'a, T>(
    store: &dyn Store,
    claim: &Claim,
    mut budget: Budget,
    on_doubt: impl Fn(),
    send: impl Fn() -> LocalBoxFuture<'a, StoreResult<T>>,
) -> StoreResult<Answered<T>> {
    let mut attempts = Attempts::new();

    let mut failures = 0;
    let mut last_failure = None;
    let patience = budget.patience;
    let start = |attempts: &mut Attempts<'a, T>| {
        let sent = Instant::now();
        if attempts.len() == MOST_IN_FLIGHT {
            // The oldest stays: on a slow link it is the one that will be answered.
            attempts.remove(1);
        }
        attempts.push_back((sent, send()));
        sent + patience
    };
    let mut next_attempt = start(&mut attempts);
    loop {
        tokio::select! {
            biased;
            (sent, result) = first_finished(&mut attempts) => {
                let error = match result {
                    Ok(answer) => {
                        progress::note_answer(store, sent);
                        return Ok(Answered { answer, sent });
                    }
                    Err(error) => error,
                };
                failures += 1;
                if error.fault == Fault::Full {
                    let once_more = Instant::now() + claim.name.dsn.config().timeout();
                    budget.until = budget.until.max(once_more.min(budget.started + budget.wait));
                }
                if matches!(error.fault, Fault::Broken | Fault::Unsettled) {
                    on_doubt();
                }
                if attempts.is_empty() {
                    if !budget.allows_retry(error.fault, failures) {
                        return Err(budget.give_up(error));
                    }
                    let pause = if failures > 1 { backoff::pause(failures - 2, budget.patience / 4) } else { Duration::ZERO };
                    next_attempt = Instant::now() + pause;
                }
                last_failure = Some(error);
            }
            () = sleep_until(next_attempt.min(budget.until)) => {
                if let Some((sent, _)) = attempts.back() {
                    let moved = progress::last_answer_ahead_of(store, *sent);
                    next_attempt = moved.map_or(next_attempt, |moved| moved + patience);
                    if Instant::now() < next_attempt.min(budget.until) {
                        continue;
                    }
                    on_doubt();
                    store.reconnect(budget.patience / 2);
                }
                if Instant::now() >= budget.until {
                    let error = last_failure.unwrap_or_else(|| silence(store, claim));
                    return Err(budget.give_up(error));
                }
                next_attempt = start(&mut attempts);
            }
            () = spin::keep_awake(), if budget.is_awaited => {}
        }
    }
}

fn silence(store: &dyn Store, claim: &Claim) -> StoreError {
    let primary = store
        .primary(claim)
        .map(|it| format!(" (the last known primary is {it})"));
    let cause = format!("timed out without an answer{}", primary.unwrap_or_default());
    StoreError::new(Fault::Broken, &claim.name.dsn, cause)
}

async fn first_finished<T>(attempts: &mut Attempts<'_, T>) -> (Instant, StoreResult<T>) {
    poll_fn(|context| {
        for (index, (sent, attempt)) in attempts.iter_mut().enumerate() {
            if let Poll::Ready(result) = attempt.as_mut().poll(context) {
                let sent = *sent;
                attempts.remove(index);
                return Poll::Ready((sent, result));
            }
        }
        Poll::Pending
    })
    .await
}
