//! Keeps a link to one member of the cluster, and moves on to the next when that one fails.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::config::Config;
use super::link::Link;
use crate::store::race::first_success;
use crate::store::tls::Tls;
use crate::store::{Fault, StoreError, StoreResult};

/// How long a member has to answer a new connection before the next one is tried as well.
const HEAD_START: Duration = Duration::from_millis(100);
/// A write waits for disks, and a connection may cost a handshake and a password check. Replacing
/// it sooner would only add to the load on a member that is slow.
const LEAST_SILENCE: Duration = Duration::from_millis(200);

pub struct Members {
    config: Config,
    tls: Option<Tls>,
    current: Mutex<Option<Arc<Attempt>>>,
    /// Where the next attempt starts in the list.
    next: AtomicUsize,
}

struct Attempt {
    started: Instant,
    link: OnceCell<StoreResult<Arc<Link>>>,
}

impl Members {
    pub fn new(config: Config) -> Self {
        Self {
            tls: config.tls.clone().map(Tls::new),
            current: Mutex::default(),
            // Spreads a host's workers over the members.
            next: AtomicUsize::new(std::process::id() as usize),
            config,
        }
    }

    pub async fn link(&self) -> StoreResult<Arc<Link>> {
        let attempt = {
            let mut current = self.current.lock();
            current.take_if(|attempt| {
                let outcome = attempt.link.get();
                outcome.is_some_and(|link| !link.as_ref().is_ok_and(|link| link.is_usable()))
            });
            Arc::clone(current.get_or_insert_with(|| {
                let (started, link) = (Instant::now(), OnceCell::new());
                Arc::new(Attempt { started, link })
            }))
        };
        let link = attempt.link.get_or_init(|| Box::pin(self.connect())).await;
        link.clone()
    }

    pub fn reconnect(&self, silent_for: Duration) {
        let silent_for = silent_for.max(LEAST_SILENCE);
        let is_silent = |attempt: &mut Arc<Attempt>| match attempt.link.get() {
            Some(link) => link.as_ref().is_ok_and(|it| it.has_owed_for(silent_for)),
            None => attempt.started.elapsed() >= silent_for,
        };
        self.current.lock().take_if(is_silent);
    }

    async fn connect(&self) -> StoreResult<Arc<Link>> {
        let Self { config, tls, .. } = self;
        let first = self.next.fetch_add(1, Relaxed);
        let mut attempts = Vec::new();
        for index in first..first + config.addresses.len() {
            let address = &config.addresses[index % config.addresses.len()];
            attempts.push(async move {
                let opening = timeout(config.timeout, Link::open(address, config, tls.as_ref()));
                let silent = |_| StoreError::new(Fault::Unreachable, address, "timed out");
                Ok((index, opening.await.map_err(silent)??))
            });
        }
        let opened = first_success(attempts, HEAD_START).await;
        let (index, link) = opened.map_err(|failures| match &failures[..] {
            [only] => StoreError::clone(only),
            all => StoreError::of_several("no member of etcd answers", all),
        })?;
        self.next.fetch_max(index + 1, Relaxed);
        link.log_in(None).await?;
        Ok(Arc::new(link))
    }
}
