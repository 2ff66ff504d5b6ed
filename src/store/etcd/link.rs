//! A connection to one member: its login, its calls and what their failures mean.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::HeaderValue;
use http::uri::Scheme;
use parking_lot::Mutex;
use prost::Message;
use tokio::time::{Instant, timeout};

use super::config::Config;
use super::grpc::{Channel, Failure, Replies};
use super::proto::{LeaseReply, LeaseRequest, Login, LoginReply, MemberList};
use super::proto::{Txn, TxnReply, WatchReply, WatchRequest};
use crate::store::net::Address;
use crate::store::tls::Tls;
use crate::store::{Fault, StoreError, StoreResult};

const TXN: &str = "/etcdserverpb.KV/Txn";
const GRANT: &str = "/etcdserverpb.Lease/LeaseGrant";
const KEEP_ALIVE: &str = "/etcdserverpb.Lease/LeaseKeepAlive";
const TIME_TO_LIVE: &str = "/etcdserverpb.Lease/LeaseTimeToLive";
const REVOKE: &str = "/etcdserverpb.Lease/LeaseRevoke";
const WATCH: &str = "/etcdserverpb.Watch/Watch";
const MEMBER_LIST: &str = "/etcdserverpb.Cluster/MemberList";
const AUTHENTICATE: &str = "/etcdserverpb.Auth/Authenticate";

const NO_LEASE: &str = "requested lease not found";
/// The token has expired, a user or role has changed, or authentication has just been turned on.
const NEEDS_LOGIN: [&str; 3] = [
    "invalid auth token",
    "revision of auth store is old",
    "user name is empty",
];

pub struct Link {
    pub address: Address,
    channel: Channel,
    login: Option<Login>,
    token: Mutex<Option<HeaderValue>>,
    /// Checking a password is slow by design, so calls that need it share one check.
    logging_in: tokio::sync::Mutex<()>,
    timeout: Duration,
    /// When each call that awaits its answer was sent.
    owed: Mutex<Vec<Instant>>,
    has_failed: AtomicBool,
}

impl Link {
    pub async fn open(address: &Address, config: &Config, tls: Option<&Tls>) -> StoreResult<Self> {
        let unreachable = |cause: String| StoreError::new(Fault::Unreachable, address, cause);
        let failed = |error: std::io::Error| unreachable(error.to_string());
        let socket = address.connect().await.map_err(failed)?;
        let (socket, scheme) = match tls {
            Some(tls) => {
                let secured = tls.secure(socket, address).await;
                (secured.map_err(failed)?, Scheme::HTTPS)
            }
            None => (socket, Scheme::HTTP),
        };
        let channel = Channel::open(socket, scheme, &address.to_string()).await;
        // Either mistake makes the server hang up, often without a word.
        let hint = match tls {
            Some(_) => "does the server want a client certificate, or another one?",
            None => "if the server expects TLS, write etcds://",
        };
        let explained = |failure: Failure| format!("{} ({hint})", failure.into_cause());
        let channel = channel.map_err(explained).map_err(unreachable)?;
        Ok(Self {
            address: address.clone(),
            channel,
            login: config.login.clone(),
            token: Mutex::default(),
            logging_in: tokio::sync::Mutex::default(),
            timeout: config.timeout,
            owed: Mutex::default(),
            has_failed: AtomicBool::new(false),
        })
    }

    pub fn is_usable(&self) -> bool {
        !self.has_failed.load(Relaxed) && !self.channel.is_closed()
    }

    pub fn has_owed_for(&self, time: Duration) -> bool {
        let owed = self.owed.lock();
        owed.first().is_some_and(|sent| sent.elapsed() >= time)
    }

    pub fn error(&self, fault: Fault, cause: &str) -> StoreError {
        StoreError::new(fault, &self.address, cause)
    }

    /// Does nothing without a login, or if another call has replaced the `stale` token.
    pub async fn log_in(&self, stale: Option<HeaderValue>) -> StoreResult<()> {
        let _turn = self.logging_in.lock().await;
        let Some(login) = self.login.as_ref().filter(|_| *self.token.lock() == stale) else {
            return Ok(());
        };
        *self.token.lock() = match self.exchange(AUTHENTICATE, None, login).await {
            Ok(LoginReply { token }) => HeaderValue::try_from(token).ok(),
            Err(failure) if failure.says("authentication is not enabled") => None,
            Err(failure) => return Err(self.judge(failure)),
        };
        Ok(())
    }

    /// None if it would attach a key to a lease that is gone. Then it has done nothing.
    pub async fn txn(&self, txn: &Txn) -> StoreResult<Option<TxnReply>> {
        self.call(TXN, txn).await
    }

    pub async fn read(&self, txn: &Txn) -> StoreResult<TxnReply> {
        self.required(self.txn(txn).await?)
    }

    pub async fn grant(&self, ttl: i64) -> StoreResult<LeaseReply> {
        self.required(self.call(GRANT, &LeaseRequest { number: ttl }).await?)
    }

    pub async fn keep_alive(&self, lease: i64) -> StoreResult<Option<LeaseReply>> {
        self.call(KEEP_ALIVE, &LeaseRequest { number: lease }).await
    }

    /// Rounded down to seconds.
    pub async fn time_to_live(&self, lease: i64) -> StoreResult<Duration> {
        let request = LeaseRequest { number: lease };
        let reply: Option<LeaseReply> = self.call(TIME_TO_LIVE, &request).await?;
        Ok(reply.map_or(Duration::ZERO, |reply| reply.life()))
    }

    pub async fn revoke(&self, lease: i64) -> StoreResult<()> {
        let request = LeaseRequest { number: lease };
        self.call::<()>(REVOKE, &request).await.map(drop)
    }

    pub async fn voters(&self) -> StoreResult<usize> {
        let MemberList { members } = self.required(self.call(MEMBER_LIST, &()).await?)?;
        Ok(members.iter().filter(|it| !it.is_learner).count())
    }

    /// Returns once the watch is in place. Its next reply tells of the key's deletion.
    pub async fn watch(&self, key: &str) -> Option<Replies> {
        let (token, request) = (self.token(), WatchRequest::for_deletion_of(key));
        let call = self.channel.start(WATCH, token, &request, true).ok()?;
        let mut replies = call.replies().await.ok()?;
        let created: WatchReply = replies.next().await.ok()??;
        (!created.canceled).then_some(replies)
    }

    fn token(&self) -> Option<HeaderValue> {
        self.token.lock().clone()
    }

    pub fn required<R>(&self, reply: Option<R>) -> StoreResult<R> {
        reply.ok_or_else(|| self.error(Fault::Broken, NO_LEASE))
    }

    async fn call<R: Message + Default>(
        &self,
        method: &'static str,
        request: &impl Message,
    ) -> StoreResult<Option<R>> {
        let token = self.token();
        let mut outcome = self.exchange(method, token.clone(), request).await;
        if self.login.is_some() && outcome.as_ref().is_err_and(Failure::needs_login) {
            self.log_in(token).await?;
            outcome = self.exchange(method, self.token(), request).await;
        }
        match outcome {
            Ok(reply) => Ok(Some(reply)),
            Err(failure) if failure.says(NO_LEASE) => Ok(None),
            Err(failure) => Err(self.judge(failure)),
        }
    }

    async fn exchange<R: Message + Default>(
        &self,
        method: &'static str,
        token: Option<HeaderValue>,
        request: &impl Message,
    ) -> Result<R, Failure> {
        let call = self.channel.start(method, token, request, false)?;
        // A keep-alive leaves with the transaction that follows it.
        if method != KEEP_ALIVE {
            self.channel.flush();
        }
        let _debt = Debt::new(&self.owed);
        let reply = timeout(self.timeout, call.only_reply()).await;
        reply.unwrap_or_else(|_| Err(Failure::Transport("timed out without an answer".into())))
    }

    /// Where another member may do better, this one is not asked again.
    fn judge(&self, failure: Failure) -> StoreError {
        const INVALID_ARGUMENT: u32 = 3;
        const PERMISSION_DENIED: u32 = 7;
        const RESOURCE_EXHAUSTED: u32 = 8;
        const UNIMPLEMENTED: u32 = 12;
        let lacks_login = self.login.is_none() && failure.needs_login();
        let fault = match &failure {
            _ if lacks_login || failure.says("authentication failed") => Fault::Denied,
            _ if failure.needs_login() => Fault::Unsettled,
            _ if failure.says("no leader") || failure.says("too many requests") => {
                Fault::Unavailable
            }
            Failure::Status { code, .. } => match *code {
                INVALID_ARGUMENT | PERMISSION_DENIED | RESOURCE_EXHAUSTED | UNIMPLEMENTED => {
                    Fault::Refused
                }
                // Among these is a proposal that timed out, and that may yet be applied.
                _ => Fault::Broken,
            },
            Failure::Transport(_) => Fault::Broken,
        };
        if matches!(fault, Fault::Broken | Fault::Unavailable) {
            self.has_failed.store(true, Relaxed);
        }
        let hint = match lacks_login {
            true => " (the server wants a user and a password)",
            false => "",
        };
        self.error(fault, &(failure.into_cause() + hint))
    }
}

impl Failure {
    fn says(&self, words: &str) -> bool {
        matches!(self, Self::Status { message, .. } if message.contains(words))
    }

    fn needs_login(&self) -> bool {
        NEEDS_LOGIN.iter().any(|words| self.says(words))
    }

    fn into_cause(self) -> String {
        let (Self::Transport(message) | Self::Status { message, .. }) = self;
        message
    }
}

impl LeaseReply {
    /// Zero for a lease that is gone.
    pub fn life(&self) -> Duration {
        Duration::from_secs(self.ttl.clamp(0, u32::MAX.into()).unsigned_abs())
    }
}

/// An entry in `Link::owed`, for as long as its call lasts.
struct Debt<'a>(&'a Mutex<Vec<Instant>>, Instant);

impl<'a> Debt<'a> {
    fn new(owed: &'a Mutex<Vec<Instant>>) -> Self {
        let sent = Instant::now();
        owed.lock().push(sent);
        Self(owed, sent)
    }
}

impl Drop for Debt<'_> {
    fn drop(&mut self) {
        let mut owed = self.0.lock();
        if let Some(index) = owed.iter().position(|sent| *sent == self.1) {
            owed.remove(index);
        }
    }
}
