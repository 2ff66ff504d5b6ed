//! Locks on ZooKeeper: a queue of ephemeral sequential nodes for each key.
//!
//! A node lasts only as long as its session is kept alive, so the sessions belong to neither
//! PHP's thread nor the watchdog. This file passes the store's operations to the `agent` thread.

mod agent;
mod bid;
mod config;
mod layout;
mod link;
mod locks;
mod queue;
mod session;
mod survey;
mod tenant;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::survey::too_few_voters;
use super::{
    Answer, Busy, Claim, Cursor, Inspection, Name, Page, Place, Renewal, Renewed, Store,
    StoreResult, Wake,
};
use config::Config;
use layout::Paths;

pub use config::{configure, is_scheme};

struct ZooKeeper(Arc<Config>);

impl ZooKeeper {
    fn paths(&self, claim: &Claim) -> Paths {
        Paths::new(&self.0.base, &claim.name.key, &claim.token)
    }
}

#[async_trait(?Send)]
impl Store for ZooKeeper {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let (paths, lease) = (self.paths(claim), claim.lease);
        let turn = agent::run(&self.0, move |locks| locks.acquire(paths, lease, place)).await?;
        Ok(match turn {
            bid::Turn::Granted { fence, kept_until } => Answer::Granted {
                fence: fence.into(),
                server: None,
                kept_until: Some(kept_until),
            },
            bid::Turn::Behind { holder } => Answer::Busy(Busy {
                holder,
                ..Busy::default()
            }),
        })
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        let paths = self.paths(claim);
        agent::run(&self.0, move |locks| locks.renew(paths, renewal)).await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        // Whoever forces a release has the holder's token, but a claim of its own.
        let (paths, releaser) = (self.paths(claim), std::ptr::from_ref(claim).addr());
        agent::run(&self.0, move |locks| locks.release(paths, releaser)).await
    }

    async fn woken(&self, claim: &Claim, _busy: &Busy) -> Wake {
        let paths = self.paths(claim);
        match agent::run(&self.0, async move |locks| Ok(locks.news(&paths))).await {
            Ok(Some(news)) => {
                news.notified().await;
                Wake::AskAgain
            }
            _ => Wake::Never,
        }
    }

    async fn keys(&self, _: &Name, _: &Cursor) -> StoreResult<Page> {
        agent::run(&self.0, |locks| locks.keys()).await
    }

    async fn diagnose(&self, name: &Name) -> StoreResult<Vec<String>> {
        let voters = agent::run(&self.0, |locks| locks.voters()).await;
        too_few_voters(&self.0, name, voters)
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        let paths = Paths::new(&self.0.base, &name.key, "");
        agent::run(&self.0, move |locks| locks.inspect(paths)).await
    }

    /// A session has one connection, so a second would end one that is only slow. Each `Link`
    /// judges its own silence instead.
    fn reconnect(&self, _silent_for: Duration) {}
}
