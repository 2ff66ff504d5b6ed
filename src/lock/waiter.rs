//! Asks for a key until it is granted or the wait is over.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::backoff::Backoff;
use super::error::LockError;
use super::hold::reliable_part;
use super::retry::{Answered, Budget, persist};
use crate::store::{Answer, Busy, Claim, Fault, Holder, Place, Store, StoreError};

/// A waiter refreshes its place at least this often, which also covers a wake-up that was lost.
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(1);
const MOST_STALE_GRANTS: u32 = 3;

pub struct Waiter<'a> {
    store: &'a dyn Store,
    claim: &'a Claim,
    wait: Duration,
    left_a_trace: Cell<bool>,
}

impl<'a> Waiter<'a> {
    pub fn new(store: &'a dyn Store, claim: &'a Claim, wait: Duration) -> Self {
        Self {
            store,
            claim,
            wait,
            left_a_trace: Cell::new(false),
        }
    }

    /// Whether the store may have a grant or a place to clear up, if no hold comes of this.
    pub fn left_a_trace(&self) -> bool {
        self.left_a_trace.get() || self.claim.is_in_doubt()
    }

    /// Returns the fence.
    pub async fn win(&self, is_own: impl Fn(&Holder) -> bool) -> Result<Answered<u64>, LockError> {
        let deadline = Instant::now() + self.wait;
        let heartbeat = LONGEST_HEARTBEAT.min(self.claim.lease / 3);
        let mut place = (!self.wait.is_zero()).then_some(Place {
            ticket: 0,
            life: heartbeat * 3,
        });
        let mut backoff = Backoff::up_to(heartbeat);
        let mut stale_grants = 0;
        loop {
            let Answered { answer, sent } = self.ask(place).await?;
            match answer {
                Answer::Granted { fence } => {
                    // Asking again starts the lease anew, after a slow connect or a long pause.
                    let (age, lease) = (sent.elapsed(), reliable_part(self.claim.lease));
                    stale_grants += 1;
                    let is_last_try = stale_grants == MOST_STALE_GRANTS;
                    if age < lease / 3 || (is_last_try && age < lease) {
                        return Ok(Answered {
                            answer: fence,
                            sent,
                        });
                    } else if is_last_try {
                        let cause = "it takes longer to answer than the lease lasts";
                        Err(StoreError::new(Fault::Refused, &self.claim.name.dsn, cause))?;
                    }
                }
                Answer::Busy(Busy {
                    holder,
                    expires_in,
                    ticket,
                }) => {
                    if holder.as_ref().is_some_and(&is_own) {
                        return Err(LockError::HeldUnderAnotherDsn);
                    }
                    let now = Instant::now();
                    let Some(place) = place.as_mut().filter(|_| now < deadline) else {
                        return Err(LockError::Timeout {
                            waited: self.wait,
                            holder,
                        });
                    };
                    place.ticket = ticket;
                    let expiry = now + expires_in.unwrap_or(heartbeat).min(heartbeat);
                    let next_ask = deadline.min(sent + heartbeat).min(expiry);
                    let _ = timeout_at(next_ask, self.rest(&mut backoff)).await;
                }
            }
        }
    }

    async fn ask(&self, place: Option<Place>) -> Result<Answered<Answer>, StoreError> {
        let Self { store, claim, .. } = *self;
        let had_left_a_trace = self.left_a_trace.replace(true);
        let send = || store.acquire(claim, place);
        let outcome = persist(
            store,
            claim,
            Budget::foreground(claim),
            || claim.doubt(),
            send,
        )
        .await;
        let wrote = match &outcome {
            Ok(Answered { answer, .. }) => {
                place.is_some() || matches!(answer, Answer::Granted { .. })
            }
            Err(error) => error.fault.may_have_run(),
        };
        self.left_a_trace.set(had_left_a_trace || wrote);
        outcome
    }

    async fn rest(&self, backoff: &mut Backoff) {
        if !self.store.woken(self.claim).await {
            sleep(backoff.next_pause()).await;
        }
    }
}
