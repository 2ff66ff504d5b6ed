//! Asks for a key until it is granted or the wait is over.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::backoff;
use super::error::LockError;
use super::hold::{Grant, reliable_part};
use super::retry::{Answered, Budget, persist};
use crate::store::{Answer, Busy, Claim, Fault, KeptUntil, Place, Store, StoreError, Wake};
use crate::telemetry::metrics::Waiting;
use crate::telemetry::{Event, Journal, Kind};

/// A waiter refreshes its place at least this often, which also covers a wake-up that was lost.
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(1);
/// A split vote does not show that anyone has the key, so even a single attempt votes again.
const LEAST_REVOTES: u32 = 6;
const REVOTE_PAUSE: Duration = Duration::from_millis(25);
const MOST_STALE_GRANTS: u32 = 3;

/// One call's wait, which may take several claims.
pub struct Wait {
    limit: Duration,
    deadline: Instant,
    split_votes: Cell<u32>,
    /// Set when the call first has to wait.
    waiting: OnceCell<Option<Waiting>>,
}

impl Wait {
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            deadline: Instant::now() + limit,
            split_votes: Cell::new(0),
            waiting: OnceCell::new(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        (self.deadline - self.limit).elapsed()
    }

    pub fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

pub struct Waiter<'a> {
    store: &'a dyn Store,
    claim: &'a Arc<Claim>,
    wait: &'a Wait,
    journal: &'a Journal,
    left_a_trace: Cell<bool>,
}

impl<'a> Waiter<'a> {
    pub fn new(
        store: &'a dyn Store,
        claim: &'a Arc<Claim>,
        wait: &'a Wait,
        journal: &'a Journal,
    ) -> Self {
        Self {
            store,
            claim,
            wait,
            journal,
            left_a_trace: Cell::new(false),
        }
    }

    /// Whether the store may have a grant or a place to clear up, if no hold comes of this.
    pub fn left_a_trace(&self) -> bool {
        self.left_a_trace.get() || self.claim.is_in_doubt()
    }

    /// None after a split vote: the claim has to be withdrawn, and a new one made.
    pub async fn win(
        &self,
        check_holder: impl Fn(&str) -> Result<(), LockError>,
    ) -> Result<Option<Grant>, LockError> {
        let Self { claim, wait, .. } = *self;
        let heartbeat = LONGEST_HEARTBEAT.min(claim.lease / 3);
        if let Some(earlier) = wait.split_votes.get().checked_sub(1) {
            sleep(backoff::pause(earlier, heartbeat).min(wait.left().max(REVOTE_PAUSE))).await;
        }
        let mut place = (!wait.limit.is_zero()).then_some(Place {
            ticket: 0,
            life: heartbeat * 3,
        });
        let (mut polls, mut stale_grants) = (0, 0);
        loop {
            let Answered { answer, sent } = self.ask(place).await?;
            let busy = match answer {
                Answer::Busy(busy) => busy,
                Answer::Granted {
                    fence, kept_until, ..
                } => {
                    stale_grants += 1;
                    if self.is_fresh(sent, kept_until, stale_grants)? {
                        return Ok(Some(Grant {
                            fence,
                            sent,
                            kept_until,
                        }));
                    }
                    continue;
                }
            };
            check_holder(busy.holder.as_deref().unwrap_or_default())?;
            if busy.is_split && wait.split_votes.get() < LEAST_REVOTES {
                wait.split_votes.update(|count| count + 1);
                return Ok(None);
            }
            let Some(place) = place.as_mut().filter(|_| !wait.left().is_zero()) else {
                return Err(LockError::Timeout {
                    key: Arc::clone(&claim.name.key),
                    waited: wait.limit,
                    holder: busy.holder,
                });
            };
            wait.waiting.get_or_init(|| {
                self.journal.record(Event::new(Kind::Waiting, claim));
                Waiting::begin()
            });
            if busy.is_split {
                wait.split_votes.update(|count| count + 1);
                return Ok(None);
            }
            place.ticket = busy.ticket;
            let expiry = Instant::now() + busy.expires_in.unwrap_or(heartbeat).min(heartbeat);
            let next_ask = wait.deadline.min(sent + heartbeat).min(expiry);
            // Even a hand-off is confirmed first: its one second would not last through an outage.
            let _ = timeout_at(next_ask, self.rest(&busy, &mut polls)).await;
        }
    }

    /// After a slow connect or a long pause it is better to ask again, which starts the lease anew.
    fn is_fresh(
        &self,
        sent: Instant,
        kept_until: KeptUntil,
        tries: u32,
    ) -> Result<bool, StoreError> {
        let lease = kept_until.map_or(self.claim.lease, |until| self.claim.lease.min(until - sent));
        let (age, lease) = (sent.elapsed(), reliable_part(lease));
        match tries {
            ..MOST_STALE_GRANTS => Ok(age < lease / 3),
            _ if age < lease => Ok(true),
            _ => {
                let cause = "it takes longer to answer than the lease lasts";
                Err(StoreError::new(Fault::Refused, &self.claim.name.dsn, cause))
            }
        }
    }

    async fn ask(&self, place: Option<Place>) -> Result<Answered<Answer>, StoreError> {
        let Self {
            store, claim, wait, ..
        } = *self;
        let had_left_a_trace = self.left_a_trace.replace(true);
        let budget = Budget::foreground(claim).through_failover(claim, wait.left());
        let send = || store.acquire(claim, place);
        let outcome = persist(store, claim, budget, || claim.doubt(), send).await;
        // A quorum's refusal may come with grants from a minority.
        let wrote = match &outcome {
            Ok(Answered {
                answer: Answer::Busy(_),
                ..
            }) => place.is_some() || claim.name.dsn.config().is_quorum(),
            Ok(_) => true,
            Err(error) => error.fault.may_have_run(),
        };
        self.left_a_trace.set(had_left_a_trace || wrote);
        outcome
    }

    async fn rest(&self, busy: &Busy, polls: &mut u32) {
        if let Wake::Never = self.store.woken(self.claim, busy).await {
            *polls += 1;
            sleep(backoff::pause(*polls - 1, self.claim.lease / 3)).await;
        }
    }
}
