//! One connection of a session, and what it proves about how long that session will last.
//!
//! The leader expires sessions, but a follower answers reads and keep-alives by itself, and tells
//! the leader of them only every half tick. So a keep-alive counts once a write, sent at least
//! that long after its answer, has been committed through the same connection.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, sleep_until};
use zookeeper_client::{Client, Error, MultiWriteResult, MultiWriter, SessionId, SessionState};

use crate::store::net::Address;
use crate::store::{Fault, StoreError};

/// Half a tick is at most this part of a session, which lasts two ticks or more.
const RELAYS_PER_TIMEOUT: u32 = 4;
const KEEP_ALIVES_PER_TIMEOUT: u32 = 12;
/// What the two above leave of a session is two thirds.
pub const TIMEOUT_PER_LEASE: f64 = 1.5;

pub struct Link {
    pub client: Client,
    pub address: Address,
    /// How long the server may owe an answer.
    patience: Duration,
    last_heard: Cell<Instant>,
    /// When each recent keep-alive was sent and answered.
    keep_alives: RefCell<VecDeque<(Instant, Instant)>>,
    /// The leader has heard of the session since then.
    vouched_at: Cell<Instant>,
    broken: SetOnce<()>,
}

impl Link {
    /// `dialled` is from before the handshake, which reaches the leader at once.
    pub fn new(client: Client, address: Address, dialled: Instant, timeout: Duration) -> Self {
        let patience = (timeout / 2).min(client.session_timeout() / 8);
        Self {
            // On a slow network every request would otherwise look lost.
            patience: patience.max(dialled.elapsed() * 2),
            last_heard: Cell::new(Instant::now()),
            keep_alives: RefCell::default(),
            vouched_at: Cell::new(dialled),
            broken: SetOnce::new(),
            client,
            address,
        }
    }

    pub fn session(&self) -> SessionId {
        self.client.session_id()
    }

    pub fn kept_until(&self) -> Instant {
        self.vouched_at.get() + self.client.session_timeout()
    }

    /// Whether a write now would add little to `kept_until`.
    pub fn is_freshly_vouched_for(&self) -> bool {
        self.vouched_at.get().elapsed() < self.client.session_timeout().mul_f64(0.4)
    }

    pub fn is_broken(&self) -> bool {
        self.broken.initialized() || self.client.state() != SessionState::SyncConnected
    }

    pub fn close(&self) {
        let _ = self.broken.set(());
    }

    pub async fn broken(&self) {
        let mut states = self.client.state_watcher();
        if !self.is_broken() {
            tokio::select! {
                _ = self.broken.wait() => {}
                _ = states.changed() => {}
            }
        }
    }

    /// Awaits an answer. After any error that leaves the outcome open, the link is broken.
    pub async fn read<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let (mut request, mut since) = (pin!(request), Instant::now());
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut request => break outcome,
                () = self.broken() => break Err(Error::ConnectionLoss),
                () = sleep_until(since + self.patience) => {}
            }
            if self.last_heard.get() <= since {
                break Err(Error::Timeout);
            }
            since = self.last_heard.get();
        };
        match &outcome {
            Err(error) if !is_answer(error) => self.close(),
            _ => self.last_heard.set(Instant::now()),
        }
        outcome
    }

    /// As `read`, for a request that was made just now and that a majority must commit.
    pub async fn write<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let relayed = self.last_relayed();
        let answer = self.read(request).await?;
        self.vouched_at.update(|known| known.max(relayed));
        Ok(answer)
    }

    /// Writes all of the steps or none.
    pub async fn transact(
        &self,
        add_steps: impl FnOnce(&mut MultiWriter<'_>) -> Result<(), Error>,
    ) -> Result<Vec<MultiWriteResult>, Error> {
        let mut steps = self.client.new_multi_writer();
        add_steps(&mut steps)?;
        self.write(async { Ok(steps.commit().await?) }).await
    }

    /// Asks a majority whether a node exists. Later reads see every write before this one.
    pub async fn confirm(&self, path: &str) -> Result<(), Error> {
        let check = self.transact(|steps| steps.add_check_version(path, -1));
        check.await.map(drop)
    }

    /// As `confirm`, for its effect alone.
    pub async fn catch_up(&self) -> Result<(), Error> {
        match self.confirm("/").await {
            Err(Error::NoAuth) => Ok(()),
            outcome => outcome,
        }
    }

    /// Returns when the link is broken.
    pub async fn keep_alive(&self, is_wanted: impl Fn() -> bool) {
        let period = self.client.session_timeout() / KEEP_ALIVES_PER_TIMEOUT;
        let beat = async {
            sleep(period).await;
            while is_wanted() {
                let sent = Instant::now();
                let _ = self.read(self.client.check_stat("/")).await;
                if self.is_broken() {
                    break;
                }
                self.last_relayed();
                let answered = Instant::now();
                self.keep_alives.borrow_mut().push_back((sent, answered));
                sleep_until(sent + period).await;
            }
        };
        tokio::select! {
            () = beat => {}
            () = self.broken() => {}
        }
        self.close();
    }

    pub fn explain(&self, error: &Error, base: &str) -> StoreError {
        let cause = match error {
            Error::Timeout => "timed out without an answer".into(),
            Error::NoAuth => {
                format!("an ACL on the way to {base}, or below it, refuses this login")
            }
            Error::InvalidAcl => "acl=creator needs a password or a client certificate".into(),
            Error::UnexpectedError(cause) => cause.clone(),
            Error::BadArguments(cause) => (**cause).into(),
            other => other.to_string(),
        };
        let fault = match error {
            Error::AuthFailed => Fault::Denied,
            Error::Throttled | Error::NotReadOnly | Error::RuntimeInconsistent => {
                Fault::Unavailable
            }
            answer if is_answer(answer) => Fault::Refused,
            _ => Fault::Broken,
        };
        StoreError::new(fault, &self.address, cause)
    }

    /// When the newest keep-alive was sent that is due at the leader. Older ones are forgotten.
    fn last_relayed(&self) -> Instant {
        let relay = self.client.session_timeout() / RELAYS_PER_TIMEOUT;
        let is_due = |(_, answered): &(Instant, Instant)| answered.elapsed() >= relay;
        let mut keep_alives = self.keep_alives.borrow_mut();
        while keep_alives.get(1).is_some_and(is_due) {
            keep_alives.pop_front();
        }
        let newest = keep_alives.front().filter(|it| is_due(it));
        newest.map_or(self.vouched_at.get(), |(sent, _)| *sent)
    }
}

/// Whether the request is known to have changed nothing, and the connection is still good.
pub fn is_answer(error: &Error) -> bool {
    matches!(
        error,
        Error::BadArguments(_)
            | Error::BadVersion
            | Error::InvalidAcl
            | Error::NoAuth
            | Error::NoChildrenForEphemerals
            | Error::NodeExists
            | Error::NoNode
            | Error::NotEmpty
            | Error::NotReadOnly
            | Error::QuotaExceeded
            | Error::RuntimeInconsistent
            | Error::Throttled
            | Error::Unimplemented
    )
}
