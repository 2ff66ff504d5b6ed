//! The requests that read and change one key's queue.

use tokio::join;
use zookeeper_client::{CreateMode, Error, MultiWriteResult, SessionId, Stat};

use super::config::Config;
use super::layout::{Entry, Paths};
use super::link::Link;
use crate::store::{Holder, Inspection, Mode};

/// A claim's node.
pub struct Node {
    pub path: String,
    pub czxid: u64,
    pub session: SessionId,
    /// It was made together with the key's node, so it had nobody before it.
    pub is_founder: bool,
}

/// What is added to a czxid to make a fence. Only a quorum ever raises it above 0.
#[derive(Clone, Copy, Default)]
pub struct Offset {
    pub amount: u64,
    version: i32,
}

pub struct Queue<'a> {
    pub link: &'a Link,
    pub config: &'a Config,
    pub paths: &'a Paths,
}

impl Queue<'_> {
    /// Takes a free key in one request. `NodeExists` if the key has a node, `NoNode` if the base
    /// has none, and `BadVersion` if there is an offset that was not expected.
    pub async fn found(
        &self,
        expects_offset: bool,
    ) -> Result<(Node, Result<Offset, Error>), Error> {
        let (Paths { key, stem }, acls) = (self.paths, self.config.acls());
        let created = self.link.transact(|steps| {
            if !expects_offset {
                steps.add_check_version(&self.config.base, 0)?;
            }
            steps.add_create(key, &[], &CreateMode::Container.with_acls(acls))?;
            steps.add_create(stem, &[], &CreateMode::EphemeralSequential.with_acls(acls))
        });
        let offset = async {
            match expects_offset {
                true => self.offset().await,
                false => Ok(Offset::default()),
            }
        };
        let (created, offset) = join!(biased; created, offset);
        // Both nodes have one czxid, and some servers leave it out of an ordinary node's result.
        match created?.as_slice() {
            [
                ..,
                MultiWriteResult::Create { stat, .. },
                MultiWriteResult::Create { path, .. },
            ] if stat.czxid > 0 => Ok((self.node(path.clone(), stat, true), offset)),
            _ => Err(Error::UnexpectedError("it gave no czxid".into())),
        }
    }

    pub async fn create_base(&self) -> Result<(), Error> {
        let options = CreateMode::Persistent.with_acls(self.config.acls());
        let created = self.link.client.mkdir(&self.config.base, &options);
        self.link.read(created).await
    }

    /// `NoNode` if the key has no node.
    pub async fn append(&self) -> Result<Node, Error> {
        let options = CreateMode::EphemeralSequential.with_acls(self.config.acls());
        let created = self.link.client.create(&self.paths.stem, &[], &options);
        let (stat, sequence) = self.link.write(created).await?;
        Ok(self.node(format!("{}{sequence}", self.paths.stem), &stat, false))
    }

    pub async fn entries(&self) -> Result<Vec<Entry>, Error> {
        let children = self.link.client.list_children(&self.paths.key);
        let children = found(self.link.read(children).await)?;
        Ok(Entry::queue(children.unwrap_or_default()))
    }

    /// The offset is read last, so that it has what earlier holders wrote.
    pub async fn entries_and_offset(&self) -> Result<(Vec<Entry>, Offset), Error> {
        let (entries, offset) = join!(biased; self.entries(), self.offset());
        Ok((entries?, offset?))
    }

    /// Deletes the node, and the key's node if nobody waits. False if it was gone.
    pub async fn remove(&self, node: &Node) -> Result<bool, Error> {
        if node.is_founder {
            let both = self.link.transact(|steps| {
                steps.add_delete(&node.path, None)?;
                steps.add_delete(&self.paths.key, None)
            });
            match both.await {
                Err(Error::NotEmpty | Error::NoAuth) => {}
                outcome => return Ok(found(outcome)?.is_some()),
            }
        }
        self.delete(&node.path).await
    }

    /// Deletes every node with the claim's token, and says whether one of them had the lock.
    pub async fn purge(&self) -> Result<bool, Error> {
        let (caught_up, entries) = join!(biased; self.link.catch_up(), self.entries());
        let mut had_grant = false;
        for (index, entry) in caught_up.and(entries)?.iter().enumerate() {
            if self.paths.owns(entry) {
                had_grant |= self.delete(&self.paths.of(entry)).await? && index == 0;
            }
        }
        Ok(had_grant)
    }

    /// False if the node is gone.
    pub async fn touch(&self, node: &Node, depth: Option<u64>) -> Result<bool, Error> {
        let outcome = match depth.map(|depth| depth.to_string()) {
            None => self.link.confirm(&node.path).await,
            Some(depth) => {
                let set = self
                    .link
                    .client
                    .set_data(&node.path, depth.as_bytes(), None);
                self.link.write(set).await.map(drop)
            }
        };
        Ok(found(outcome)?.is_some())
    }

    pub async fn raise_offset(&self, least: u64) -> Result<(), Error> {
        loop {
            let Offset { amount, version } = self.offset().await?;
            if amount >= least {
                return Ok(());
            }
            let (base, data) = (&self.config.base, least.to_string());
            let set = (self.link.client).set_data(base, data.as_bytes(), Some(version));
            match self.link.write(set).await {
                Err(Error::BadVersion) => {}
                outcome => return outcome.map(drop),
            }
        }
    }

    pub async fn inspect(&self) -> Result<Inspection, Error> {
        loop {
            let (caught_up, read) = join!(biased; self.link.catch_up(), self.entries_and_offset());
            let (entries, offset) = caught_up.and(read)?;
            let Some(first) = entries.first() else {
                return Ok(Inspection::default());
            };
            let node = self.link.client.get_data(&self.paths.of(first));
            if let Some((depth, stat)) = found(self.link.read(node).await)? {
                let holder = Holder {
                    token: first.token(),
                    depth: number(&depth).unwrap_or(1),
                    time_left: None,
                    // The offset may have risen since the grant.
                    fence: (offset.amount == 0).then_some(stat.czxid.cast_unsigned()),
                    mode: Mode::Exclusive,
                };
                return Ok(Inspection {
                    holders: vec![holder],
                    waiters: entries.len() as u64 - 1,
                });
            }
        }
    }

    async fn offset(&self) -> Result<Offset, Error> {
        let base = self.link.client.get_data(&self.config.base);
        match found(self.link.read(base).await)? {
            Some((data, Stat { version, .. })) if version != 0 => {
                let foreign = Error::BadArguments(&"the prefix's node has data that is no number");
                let amount = number(&data).ok_or(foreign)?;
                Ok(Offset { amount, version })
            }
            _ => Ok(Offset::default()),
        }
    }

    /// The server would take minutes to remove the empty container.
    async fn delete(&self, path: &str) -> Result<bool, Error> {
        let delete = |path| self.link.write(self.link.client.delete(path, None));
        let (node, _key) = join!(biased; delete(path), delete(&self.paths.key));
        Ok(found(node)?.is_some())
    }

    fn node(&self, path: String, stat: &Stat, is_founder: bool) -> Node {
        Node {
            path,
            czxid: stat.czxid.cast_unsigned(),
            session: self.link.session(),
            is_founder,
        }
    }
}

fn found<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NoNode) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Half of PHP's integers are left for the czxid.
fn number(data: &[u8]) -> Option<u64> {
    let number = str::from_utf8(data).ok()?.parse().ok();
    number.filter(|number| *number < 1 << 62)
}
