//! This process's claims on one ensemble. The requests about a claim take turns, and its node is
//! deleted when the claim ends, however long its session lives on.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout_at};
use zookeeper_client::Error;

use super::bid::{Bid, Turn};
use super::config::Config;
use super::layout::Paths;
use super::link::Link;
use super::queue::Queue;
use super::session::Session;
use super::survey;
use super::tenant::Tenant;
use crate::store::tls::Tls;
use crate::store::{Fault, Inspection, Page, Place, Renewal, Renewed, StoreResult};

const MOST_IDLE_SESSIONS: usize = 3;
const MOST_RECEIPTS: usize = 1024;
/// For a request that any session can make.
const ANY_LEASE: Duration = Duration::from_secs(10);
const CLEAN_UP_PAUSE: Duration = Duration::from_millis(100);

pub struct Locks {
    config: Arc<Config>,
    tls: Option<Rc<Tls>>,
    /// The most recently used comes first.
    sessions: RefCell<Vec<Rc<Session>>>,
    /// By the stem of their node.
    claims: RefCell<HashMap<String, Rc<Tenant>>>,
    /// The stem and the releaser of each recent release that had the grant.
    receipts: RefCell<VecDeque<(String, usize)>>,
    has_offset: Cell<bool>,
}

impl Locks {
    pub fn new(config: Arc<Config>) -> Self {
        Self {
            tls: config.tls.clone().map(|options| Rc::new(Tls::new(options))),
            config,
            sessions: RefCell::default(),
            claims: RefCell::default(),
            receipts: RefCell::default(),
            has_offset: Cell::new(false),
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn is_connected(&self) -> bool {
        let sessions = self.sessions.borrow();
        sessions.iter().any(|session| session.open_link().is_some())
    }

    pub async fn acquire(
        self: Rc<Self>,
        paths: Paths,
        lease: Duration,
        place: Option<Place>,
    ) -> StoreResult<Turn> {
        let tenant = self.tenant(&paths);
        let tenant = tenant.unwrap_or_else(|| self.admit(paths, Some(lease), Bid::default()));
        // A waiter that keeps asking keeps its place through a change of leader.
        place.inspect(|place| tenant.last(place.life));
        let link = tenant.session.link().await;
        let mut bid = tenant.bid.lock().await;
        let outcome = async {
            let link = link?;
            if tenant.releaser.get().is_some() {
                return Ok(Turn::Behind { holder: None });
            }
            tenant.news.notified().now_or_never();
            let acquire =
                async |queue| bid.acquire(&queue, place.is_some(), &self.has_offset).await;
            let turn = self.on(&link, &tenant.paths, acquire).await?;
            tenant.last(match (&turn, place) {
                (Turn::Behind { .. }, Some(place)) => place.life,
                _ => lease,
            });
            tenant.watch(bid.predecessor.take(), &link);
            Ok(turn)
        };
        let outcome = outcome.await;
        if !bid.has_node() {
            tenant.end();
        }
        outcome
    }

    pub async fn renew(self: Rc<Self>, paths: Paths, renewal: Renewal) -> StoreResult<Renewed> {
        let Some(tenant) = self.tenant(&paths) else {
            // The circuit breaker asks this way whether the server is back.
            let link = self.session(None).link().await?;
            self.on(&link, &paths, async |_| link.catch_up().await)
                .await?;
            return Ok(Renewed::Gone);
        };
        let renewals_before = tenant.renewals.get();
        let link = tenant.session.link().await?;
        let mut bid = tenant.bid.lock().await;
        // Copies queue up behind a slow renewal. Sending each would make the server slower still.
        let is_copy = tenant.renewals.get() > renewals_before
            && renewal.depth.or(renewal.fence).is_none()
            && bid.is_granted_in(link.session());
        let until = Some(link.kept_until());
        let renew = async |queue| bid.renew(&queue, renewal).await;
        let renewed = match is_copy {
            true => Renewed::Kept { until },
            false => self.on(&link, &paths, renew).await?,
        };
        if let Renewed::Kept { .. } = renewed {
            tenant.renewals.update(|count| count + 1);
            tenant.last(renewal.lease);
        }
        Ok(renewed)
    }

    pub async fn release(self: Rc<Self>, paths: Paths, releaser: usize) -> StoreResult<bool> {
        let is_receipt = |(stem, by): &(String, usize)| *by == releaser && *stem == paths.stem;
        let tenant = match self.tenant(&paths) {
            Some(tenant) => tenant,
            None if self.receipts.borrow().iter().any(is_receipt) => return Ok(true),
            None => self.admit(paths, None, Bid::foreign()),
        };
        let first = tenant.releaser.get().unwrap_or(releaser);
        tenant.releaser.set(Some(first));
        let outcome = self.evict(&tenant, || true).await;
        tenant.end();
        Ok(outcome? && first == releaser)
    }

    /// Rings when a waiting claim should look again. None if it has no place.
    pub fn news(&self, paths: &Paths) -> Option<Arc<Notify>> {
        let tenant = self.tenant(paths)?;
        (tenant.ends_at.get() > Instant::now()).then(|| Arc::clone(&tenant.news))
    }

    pub async fn inspect(self: Rc<Self>, paths: Paths) -> StoreResult<Inspection> {
        let link = self.session(None).link().await?;
        self.on(&link, &paths, async |queue| queue.inspect().await)
            .await
    }

    pub async fn keys(self: Rc<Self>) -> StoreResult<Page> {
        let (link, base) = (self.session(None).link().await?, &self.config.base);
        let page = survey::list(&link, base).await;
        page.map_err(|error| link.explain(&error, base))
    }

    pub async fn voters(self: Rc<Self>) -> StoreResult<usize> {
        let link = self.session(None).link().await?;
        let voters = survey::voters(&link).await;
        voters.map_err(|error| link.explain(&error, "/zookeeper/config"))
    }

    async fn on<'a, T>(
        &'a self,
        link: &'a Link,
        paths: &'a Paths,
        work: impl AsyncFnOnce(Queue<'a>) -> Result<T, Error>,
    ) -> StoreResult<T> {
        let config = &*self.config;
        let outcome = match link.is_broken() {
            true => Err(Error::ConnectionLoss),
            false => {
                work(Queue {
                    link,
                    config,
                    paths,
                })
                .await
            }
        };
        outcome.map_err(|error| link.explain(&error, &config.base))
    }

    fn session(&self, lease: Option<Duration>) -> Rc<Session> {
        let mut sessions = self.sessions.borrow_mut();
        let suits = |session: &Rc<Session>| lease.is_none_or(|lease| session.suits(lease));
        if let Some(index) = sessions.iter().position(suits) {
            sessions[..=index].rotate_right(1);
        } else {
            let mut idle = 0;
            sessions.retain(|session| {
                idle += usize::from(session.is_idle());
                !session.is_idle() || idle < MOST_IDLE_SESSIONS
            });
            let (config, lease) = (Arc::clone(&self.config), lease.unwrap_or(ANY_LEASE));
            sessions.insert(0, Rc::new(Session::new(config, self.tls.clone(), lease)));
        }
        Rc::clone(&sessions[0])
    }

    fn tenant(&self, paths: &Paths) -> Option<Rc<Tenant>> {
        self.claims.borrow().get(&paths.stem).cloned()
    }

    fn admit(self: &Rc<Self>, paths: Paths, lease: Option<Duration>, bid: Bid) -> Rc<Tenant> {
        let life = lease.unwrap_or(ANY_LEASE);
        let tenant = Rc::new(Tenant::new(paths, self.session(lease), bid, life));
        let stem = tenant.paths.stem.clone();
        self.claims.borrow_mut().insert(stem, Rc::clone(&tenant));
        spawn_local(Rc::clone(self).clean_up_after(Rc::clone(&tenant)));
        tenant
    }

    /// Never gives up on a node: in a session that lives on, it would keep everyone out.
    async fn clean_up_after(self: Rc<Self>, tenant: Rc<Tenant>) {
        let is_over = || tenant.releaser.get().is_some() || tenant.ends_at.get() <= Instant::now();
        let had_grant = loop {
            while !is_over() {
                let _ = timeout_at(tenant.ends_at.get(), tenant.ended.notified()).await;
            }
            // No request is under way if only `claims` and this task have it.
            match self.evict(&tenant, is_over).await {
                Ok(had_grant) if is_over() && Rc::strong_count(&tenant) == 2 => break had_grant,
                Err(error) if error.fault == Fault::Refused && Rc::strong_count(&tenant) == 2 => {
                    // The node goes with its session, which from now on takes no new claims.
                    let is_other = |session: &Rc<Session>| !Rc::ptr_eq(session, &tenant.session);
                    self.sessions.borrow_mut().retain(is_other);
                    break false;
                }
                _ => sleep(CLEAN_UP_PAUSE).await,
            }
        };
        tenant.stop_watching();
        let claim = self.claims.borrow_mut().remove_entry(&tenant.paths.stem);
        if let (Some((stem, _)), Some(releaser), true) = (claim, tenant.releaser.get(), had_grant) {
            let mut receipts = self.receipts.borrow_mut();
            receipts.truncate(MOST_RECEIPTS - 1);
            receipts.push_front((stem, releaser));
        }
    }

    /// Says whether the claim had the grant when its node was deleted.
    async fn evict(&self, tenant: &Tenant, is_due: impl Fn() -> bool) -> StoreResult<bool> {
        let bid = tenant.bid.lock().await;
        if !bid.left_a_trace() {
            return Ok(bid.had_grant());
        }
        drop(bid);
        let link = tenant.session.link().await?;
        let mut bid = tenant.bid.lock().await;
        if is_due() {
            let leave = async |queue| bid.leave(&queue).await;
            self.on(&link, &tenant.paths, leave).await?;
        }
        Ok(bid.had_grant())
    }
}
