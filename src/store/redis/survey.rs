//! Lists the keys, and names the risks, of every primary.

use std::rc::Rc;

use futures_util::future::try_join_all;
use redis::{Cmd, FromRedisValue, InfoDict};

use super::Redis;
use super::client::Topology;
use super::keys;
use super::node::Node;
use crate::store::survey::{checked, not_checked};
use crate::store::{Cursor, Fault, Page, StoreResult};
use crate::text;

const PAGE: u32 = 1000;

impl Redis {
    pub(super) async fn scan(&self, from: &Cursor) -> StoreResult<Page> {
        let (slot, server) = &from.shard;
        let node = self.primary_of(*slot).await?;
        let address = node.address().to_string();
        // A position means nothing to the server that has taken over.
        let position = match *server == address {
            true => &from.position[..],
            false => b"0",
        };
        let mut scan = redis::cmd("SCAN");
        scan.arg((position, "MATCH", keys::lock_pattern(&self.prefix)));
        scan.arg(("COUNT", PAGE));
        let (position, names): (Vec<u8>, Vec<Vec<u8>>) = self.ask(&node, &scan).await?;
        let shard = match &position[..] {
            b"0" => (self.first_slots().into_iter())
                .find(|first| first > slot)
                .map(|first| (first, String::new())),
            _ => Some((*slot, address)),
        };
        let key = |name: &Vec<u8>| keys::of_lock(&self.prefix, name).map(Vec::from);
        Ok(Page {
            keys: names.iter().filter_map(key).collect(),
            next: shard.map(|shard| Cursor { position, shard }),
        })
    }

    pub(super) async fn risks(&self) -> StoreResult<Vec<String>> {
        self.primary_of(0).await?;
        let of_slot = async |slot| {
            let node = self.primary_of(slot).await?;
            let info = self.ask(&node, &redis::cmd("INFO")).await;
            let risks = info.map(|info| self.risks_in(&info, &node));
            checked("eviction, persistence and replicas", risks)
        };
        let risks = try_join_all(self.first_slots().into_iter().map(of_slot)).await?;
        Ok(risks.concat())
    }

    fn risks_in(&self, info: &InfoDict, node: &Node) -> Vec<String> {
        let (server, mut risks) = (node.address(), Vec::new());
        let mut field = |name| {
            let value = info.get::<String>(name);
            if value.is_none() {
                risks.push(not_checked(name, format!("{server} leaves it out of INFO")));
            }
            value.map(|it| text::printable(it.as_bytes()))
        };
        let policy = field("maxmemory_policy").filter(|it| it != "noeviction");
        let has_replicas = field("connected_slaves").is_some_and(|it| it != "0");
        // A quorum keeps a server that has restarted from voting.
        let forgets = self.client.max_ttl.is_none() && field("aof_enabled").as_deref() == Some("0");
        let is_plain = matches!(self.client.topology, Topology::Single(_));
        risks.extend(policy.map(|policy| {
            format!(
                "{server} has the maxmemory-policy {policy}, which can evict a lock that is held. \
                 Use noeviction."
            )
        }));
        let others = [
            (
                forgets,
                "has appendonly off, so a restart frees locks that are held.",
            ),
            (
                has_replicas && self.client.replicas == Some(0),
                "has replicas, but replicas=0 does not wait for them, so a failover can lose a lock.",
            ),
            (
                has_replicas && is_plain && self.client.replicas.is_none(),
                "has replicas behind a plain redis://, so after a failover the old primary can \
                 go on granting locks. Use redis+sentinel://, or set replicas in the DSN.",
            ),
            (
                is_plain && info.get::<u8>("cluster_enabled") == Some(1),
                "is a Cluster node, and serves only some keys. Use redis+cluster://.",
            ),
        ];
        let found = others.into_iter().filter(|(applies, _)| *applies);
        risks.extend(found.map(|(_, risk)| format!("{server} {risk}")));
        risks
    }

    async fn primary_of(&self, slot: u16) -> StoreResult<Rc<Node>> {
        match &self.client.topology {
            Topology::Single(node) => Ok(Rc::clone(node)),
            Topology::Managed(directory) => Ok(directory.route(slot).await?.0),
        }
    }

    fn first_slots(&self) -> Vec<u16> {
        match &self.client.topology {
            Topology::Single(_) => vec![0],
            Topology::Managed(directory) => directory.first_slots(),
        }
    }

    async fn ask<T: FromRedisValue>(&self, node: &Node, command: &Cmd) -> StoreResult<T> {
        node.query(command).await.inspect_err(|error| {
            if let Topology::Managed(directory) = &self.client.topology
                && error.fault != Fault::Refused
            {
                directory.doubt(None);
            }
        })
    }
}
