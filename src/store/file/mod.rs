//! Locks in a directory, for one host with no server. Each operation reads a key's record,
//! changes it and writes it back, under an exclusive `flock`.

mod bell;
mod config;
mod directory;
mod record;

use std::cell::OnceCell;
use std::time::Duration;

use async_trait::async_trait;

use super::survey::checked;
use super::{
    Answer, Busy, Claim, Cursor, Fault, Holder, Inspection, Name, Page, Place, Renewal, Renewed,
    Store, StoreError, StoreResult, Wake,
};
use bell::Bell;
use directory::Directory;
use record::Record;

pub use config::configure;

struct Files {
    directory: Directory,
    /// Opened at the first wait. None where that failed.
    bell: OnceCell<Option<Bell>>,
}

impl Files {
    async fn change<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&mut Record) -> T,
    ) -> StoreResult<T> {
        let changed = self.directory.change(&name.key, change).await;
        changed.map_err(|cause| refused(name, cause))
    }
}

fn refused(name: &Name, cause: std::io::Error) -> StoreError {
    StoreError::new(Fault::Refused, &name.dsn, cause)
}

fn renewed(is_kept: bool) -> Renewed {
    match is_kept {
        true => Renewed::Kept { until: None },
        false => Renewed::Gone,
    }
}

#[async_trait(?Send)]
impl Store for Files {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let bell = place.and_then(|_| self.bell.get_or_init(|| Bell::open().ok()).as_ref());
        let bell = bell.map_or(bell::NONE, Bell::name);
        self.change(&claim.name, |record| record.acquire(claim, place, bell))
            .await
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        let renew = |record: &mut Record| renewed(record.renew(&claim.token, renewal));
        self.change(&claim.name, renew).await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        self.change(&claim.name, |record| record.release(&claim.token))
            .await
    }

    async fn transfer(&self, claim: &Claim, heir: &Claim) -> StoreResult<Renewed> {
        let transfer = |record: &mut Record| renewed(record.transfer(&claim.token, heir));
        self.change(&claim.name, transfer).await
    }

    async fn keys(&self, name: &Name, _: &Cursor) -> StoreResult<Page> {
        let keys = self
            .directory
            .keys()
            .map_err(|cause| refused(name, cause))?;
        Ok(Page { keys, next: None })
    }

    async fn diagnose(&self, name: &Name) -> StoreResult<Vec<String>> {
        let risk = format!(
            "Any user may write to {}, and so end or forge a hold.",
            name.dsn
        );
        let is_open = self
            .directory
            .is_open_to_all()
            .map_err(|cause| refused(name, cause));
        checked(
            "the directory's mode",
            is_open.map(|it| Vec::from_iter(it.then_some(risk))),
        )
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        let inspect = |record: &mut Record| Inspection {
            holders: (record.holders.iter())
                .map(|holder| Holder {
                    token: holder.token.clone(),
                    depth: holder.depth,
                    time_left: Some(record.time_until(holder.deadline)),
                    fence: Some(holder.fence),
                    mode: holder.mode,
                })
                .collect(),
            waiters: record.waiters.len() as u64,
        };
        self.change(name, inspect).await
    }

    async fn woken(&self, _: &Claim, _: &Busy) -> Wake {
        match self.bell.get() {
            Some(Some(bell)) if bell.rung().await.is_ok() => Wake::AskAgain,
            _ => Wake::Never,
        }
    }

    fn reconnect(&self, _: Duration) {}

    fn shard(&self, claim: &Claim) -> u64 {
        directory::guard_of(&directory::file_name(&claim.name.key))
            .unwrap_or(0)
            .into()
    }
}
