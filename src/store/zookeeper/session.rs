//! The session that claims with the same lease share. It moves from member to member, and a new
//! one takes its place when it expires.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout};
use zookeeper_client::{Client, Error, SaslOptions, SessionInfo};

use super::config::Config;
use super::link::{Link, TIMEOUT_PER_LEASE};
use crate::store::net::Address;
use crate::store::race::first_success;
use crate::store::tls::Tls;
use crate::store::{Fault, StoreError, StoreResult};

/// The client gives a handshake part of the timeout that it asks for, so this cannot be tiny.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
/// A server takes few connections from each host, 60 by default.
const LONGEST_IDLE: Duration = Duration::from_secs(10);

type Connecting = Shared<LocalBoxFuture<'static, StoreResult<Rc<Link>>>>;

pub struct Session {
    config: Arc<Config>,
    tls: Option<Rc<Tls>>,
    asked: Duration,
    granted: Cell<Option<Duration>>,
    identity: RefCell<Option<SessionInfo>>,
    link: RefCell<Weak<Link>>,
    connecting: RefCell<Option<Connecting>>,
    next_member: Cell<usize>,
    last_used: Cell<Instant>,
    reservations: Rc<()>,
}

/// The session timeout that can vouch for a whole lease.
fn timeout_for(lease: Duration) -> Duration {
    let timeout = lease.mul_f64(TIMEOUT_PER_LEASE);
    Duration::from_millis(timeout.clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT).as_millis() as u64)
}

impl Session {
    pub fn new(config: Arc<Config>, tls: Option<Rc<Tls>>, lease: Duration) -> Self {
        let anyone = uuid::Uuid::new_v4().as_bytes()[0];
        Self {
            config,
            tls,
            asked: timeout_for(lease),
            granted: Cell::new(None),
            identity: RefCell::new(None),
            link: RefCell::default(),
            connecting: RefCell::new(None),
            next_member: Cell::new(anyone.into()),
            last_used: Cell::new(Instant::now()),
            reservations: Rc::default(),
        }
    }

    /// Whether the server would give this lease the same timeout: it has a least and a most.
    pub fn suits(&self, lease: Duration) -> bool {
        let wanted = timeout_for(lease);
        wanted == self.asked
            || self.granted.get().is_some_and(|granted| {
                (granted > self.asked && wanted <= granted)
                    || (granted < self.asked && wanted >= granted)
            })
    }

    /// Keeps the session alive for as long as the result is kept.
    pub fn reserve(&self) -> Rc<()> {
        Rc::clone(&self.reservations)
    }

    pub fn is_idle(&self) -> bool {
        Rc::strong_count(&self.reservations) == 1
    }

    pub fn open_link(&self) -> Option<Rc<Link>> {
        let link = self.link.borrow().upgrade();
        link.filter(|link| !link.is_broken())
    }

    /// Everyone who finds the link broken waits for the same new one.
    pub async fn link(self: &Rc<Self>) -> StoreResult<Rc<Link>> {
        self.last_used.set(Instant::now());
        if let Some(link) = self.open_link() {
            return Ok(link);
        }
        let start = || Rc::clone(self).connect_apart().boxed_local().shared();
        let connecting = self.connecting.take().unwrap_or_else(start);
        self.connecting.replace(Some(connecting.clone()));
        connecting.await
    }

    /// In a task of its own, so that a handshake that makes the client panic is only an error.
    async fn connect_apart(self: Rc<Self>) -> StoreResult<Rc<Link>> {
        let outcome = spawn_local(Rc::clone(&self).connect()).await;
        self.connecting.take();
        outcome.unwrap_or_else(|_| Err(unreachable(&self.config, "the client failed")))
    }

    async fn connect(self: Rc<Self>) -> StoreResult<Rc<Link>> {
        let members = &self.config.addresses;
        let first = self.next_member.replace(self.next_member.get() + 1);
        let attempts = (first..first + members.len()).map(async |index| {
            let address = &members[index % members.len()];
            let silent = |_| Err(unreachable(address, "timed out without an answer"));
            let link = timeout(self.config.timeout, self.join(address)).await;
            link.unwrap_or_else(silent).map(|link| (index, link))
        });
        let head_start = (self.config.timeout / 8).min(self.asked / 8);
        let outcome = first_success(attempts, head_start).await;
        let (index, link) = outcome.map_err(|failures| match failures.as_slice() {
            [only] => only.clone(),
            _ => StoreError::of_several("no member of the ensemble", &failures),
        })?;
        // If this link breaks, its member is the last to be tried.
        self.next_member.set(index + 1);
        self.granted.set(Some(link.client.session_timeout()));
        self.identity.replace(Some(link.client.session().clone()));
        let link = Rc::new(link);
        self.link.replace(Rc::downgrade(&link));
        spawn_local(Self::tend(Rc::downgrade(&self), Rc::clone(&link)));
        Ok(link)
    }

    async fn tend(session: Weak<Self>, link: Rc<Link>) {
        let is_needed = |session: Rc<Self>| {
            !session.is_idle() || session.last_used.get().elapsed() < LONGEST_IDLE
        };
        let is_wanted = || session.upgrade().is_some_and(is_needed);
        link.keep_alive(is_wanted).await;
    }

    /// Only a server can say that the session has expired: it may outlive an outage of any length.
    async fn join(&self, address: &Address) -> StoreResult<Link> {
        let identity = self.identity.borrow().clone();
        if identity.is_some()
            && let Some(link) = self.handshake(address, identity).await?
        {
            // From here on, a request of the old connection has either run or never will.
            let caught_up = link.catch_up().await;
            caught_up.map_err(|error| link.explain(&error, "/"))?;
            return Ok(link);
        }
        let link = self.handshake(address, None).await?;
        link.ok_or_else(|| unreachable(address, "it grants no session"))
    }

    /// None if the session has expired.
    async fn handshake(
        &self,
        address: &Address,
        identity: Option<SessionInfo>,
    ) -> StoreResult<Option<Link>> {
        let socket = address.connect().await;
        let mut socket = socket.map_err(|error| unreachable(address, error))?;
        if let Some(tls) = &self.tls {
            let secured = tls.secure(socket, address).await;
            socket = secured.map_err(|error| unreachable(address, format!("TLS: {error}")))?;
        }
        // Detached, so that dropping a broken link leaves the session alone.
        let mut connector = Client::connector()
            .with_session_timeout(self.asked)
            .with_detached()
            .with_fail_eagerly();
        if let Some(identity) = identity {
            connector = connector.with_session(identity);
        }
        if let Some(login) = self.config.login.clone() {
            connector = match login.is_sasl {
                true => connector.with_sasl(SaslOptions::digest_md5(login.user, login.password)),
                false => {
                    let credentials = format!("{}:{}", login.user, login.password);
                    connector.with_auth("digest", credentials.as_bytes())
                }
            };
        }
        let dialled = Instant::now();
        match async_net::offer(socket, connector.connect("offered:1")).await {
            Ok(client) => {
                let link = Link::new(client, address.clone(), dialled, self.config.timeout);
                Ok(Some(link))
            }
            Err(Error::SessionExpired) => Ok(None),
            Err(Error::AuthFailed) => {
                let cause = "authentication failed (a server that requires SASL needs auth=sasl)";
                Err(StoreError::new(Fault::Denied, address, cause))
            }
            Err(_) => {
                let cause = "it opened no session: it may have no quorum, have reached \
                    maxClientCnxns, require TLS or a client certificate, or not be ZooKeeper";
                Err(StoreError::new(Fault::Unavailable, address, cause))
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.open_link().inspect(|link| link.close());
    }
}

fn unreachable(server: impl Display, cause: impl Display) -> StoreError {
    StoreError::new(Fault::Unreachable, server, cause)
}
