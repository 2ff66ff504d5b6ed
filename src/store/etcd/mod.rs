//! Locks on etcd. Each claim puts an entry under the lock's name, attached to a lease. The oldest
//! entry holds the lock, its revision is the fence, and each waiter watches the one before its own.

mod acquire;
mod bid;
mod config;
mod grpc;
mod layout;
mod lease;
mod link;
mod members;
mod proto;
mod release;
mod renew;
mod request;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::survey::too_few_voters;
use super::{
    Answer, Busy, Claim, Cursor, Holder, Inspection, Mode, Name, Page, Place, Renewal, Renewed,
    Store, StoreResult, Wake,
};
use bid::Bid;
pub use bid::Bids;
use config::Config;
pub use config::configure;
use layout::Layout;
use lease::Spares;
use members::Members;
use proto::Txn;
use request::{Request, entry_in};

struct Etcd {
    members: Arc<Members>,
    spares: Arc<Spares>,
    cluster: Arc<str>,
    prefix: String,
}

impl Etcd {
    fn new(config: &Config) -> Self {
        Self {
            members: Arc::new(Members::new(config.clone())),
            spares: Arc::default(),
            cluster: config.to_string().into(),
            prefix: config.prefix.clone(),
        }
    }

    fn bid(&self, claim: &Claim) -> Arc<Bid> {
        Bid::of(claim, &self.cluster, &self.prefix)
    }

    fn request(&self, claim: &Claim) -> impl Future<Output = StoreResult<Request>> + use<> {
        let (members, spares) = (Arc::clone(&self.members), Arc::clone(&self.spares));
        let bid = self.bid(claim);
        let round = bid.state.lock().round;
        async move {
            Ok(Request {
                link: members.link().await?,
                bid,
                spares,
                round,
            })
        }
    }
}

#[async_trait(?Send)]
impl Store for Etcd {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let request = self.request(claim);
        let verdict = to_the_end(async move { request.await?.acquire(place).await }).await;
        // An error tells only of the last step.
        let bid = self.bid(claim);
        let state = bid.state.lock();
        if state.unanswered > 0 || (verdict.is_err() && state.entry.is_some()) {
            claim.doubt();
        }
        verdict.map(Answer::from)
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        let request = self.request(claim);
        to_the_end(async move { request.await?.renew(renewal).await }).await
    }

    async fn transfer(&self, claim: &Claim, heir: &Claim) -> StoreResult<Renewed> {
        let (request, token) = (self.request(heir), claim.token.clone());
        to_the_end(async move { request.await?.inherit(&token).await }).await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let request = self.request(claim);
        to_the_end(async move { request.await?.release().await }).await
    }

    async fn woken(&self, claim: &Claim, _busy: &Busy) -> Wake {
        match self.request(claim).await {
            Ok(request) => request.await_turn().await.unwrap_or(Wake::Never),
            Err(_) => Wake::Never,
        }
    }

    async fn keys(&self, _: &Name, from: &Cursor) -> StoreResult<Page> {
        survey::list(&*self.members.link().await?, &self.prefix, from).await
    }

    async fn diagnose(&self, name: &Name) -> StoreResult<Vec<String>> {
        let voters = self.members.link().await?.voters().await;
        too_few_voters(&self.cluster, name, voters)
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        let (members, layout) = (
            Arc::clone(&self.members),
            Layout::new(&self.prefix, &name.key),
        );
        to_the_end(async move {
            let link = members.link().await?;
            let reply = link.read(&Txn::reading(vec![layout.get_first()])).await?;
            let Some(entry) = entry_in(&link, &reply, 0)? else {
                return Ok(Inspection::default());
            };
            Ok(Inspection {
                holders: vec![Holder {
                    time_left: Some(link.time_to_live(entry.lease).await?),
                    token: entry.token,
                    depth: entry.depth,
                    fence: entry.fence,
                    mode: Mode::Exclusive,
                }],
                waiters: reply.count(0).saturating_sub(1),
            })
        })
        .await
    }

    fn reconnect(&self, silent_for: Duration) {
        self.members.reconnect(silent_for);
    }
}

/// Runs an operation in place, and in the background if it is dropped halfway.
///
/// Dropping a call would cancel it in etcd. A quorum does that to its slowest member, which would
/// then never get as far as a grant or a release.
async fn to_the_end<T: Send + 'static>(operation: impl Future<Output = T> + Send + 'static) -> T {
    struct Unfinished<T: Send + 'static>(Option<BoxFuture<'static, T>>);

    impl<T: Send + 'static> Drop for Unfinished<T> {
        fn drop(&mut self) {
            if let Some(operation) = self.0.take()
                && let Ok(runtime) = Handle::try_current()
                && !std::thread::panicking()
            {
                runtime.spawn(operation);
            }
        }
    }

    let mut unfinished = Unfinished(None);
    let output = unfinished.0.insert(Box::pin(operation)).await;
    unfinished.0 = None;
    output
}
