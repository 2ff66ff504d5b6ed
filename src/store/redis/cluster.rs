//! Reads what a Cluster node says about slots.

use redis::{FromRedisValue, Value};

use super::directory::Shard;
use super::exchange::Replicas;
use super::node::Node;
use super::reply;
use crate::store::StoreResult;
use crate::store::net::Address;

pub async fn look_up(node: &Node) -> StoreResult<Vec<Shard>> {
    let ranges = node.query::<Vec<Vec<Value>>>(redis::cmd("CLUSTER").arg("SLOTS"));
    // SLOTS leaves out a replica until gossip has brought news of its first data.
    let members = node.query::<String>(redis::cmd("CLUSTER").arg("NODES"));
    let (ranges, members) = (ranges.await?, members.await?);
    let shards = ranges
        .iter()
        .map(|range| read_shard(range, &members, node.address()));
    shards
        .collect::<Option<_>>()
        .ok_or_else(|| reply::unexpected(node.address()))
}

fn read_shard(range: &[Value], members: &str, asked: &Address) -> Option<Shard> {
    fn read<T: FromRedisValue>(value: &Value) -> Option<T> {
        T::from_redis_value_ref(value).ok()
    }
    let [first, last, Value::Array(primary), listed @ ..] = range else {
        return None;
    };
    let [host, port, id, ..] = primary.as_slice() else {
        return None;
    };
    let (host, id): (Option<String>, String) = (read(host)?, read(id)?);
    let not_failed = members.lines().filter(|line| {
        let words: Vec<_> = line.splitn(5, ' ').collect();
        matches!(words[..], [_, _, flags, primary, _]
            if primary == id && !flags.split(',').any(|flag| flag == "fail"))
    });
    let least = listed.len() as u32;
    Some(Shard {
        slots: read(first)?..=read(last)?,
        primary: endpoint(host.as_deref().unwrap_or_default(), read(port)?, asked),
        replicas: Replicas {
            least,
            most: least.max(not_failed.count() as u32),
        },
    })
}

/// Where a `MOVED` or an `ASK` points.
pub fn redirection(value: &Value, code: &str, asked: &Address) -> Option<Address> {
    let Value::ServerError(error) = value else {
        return None;
    };
    let (_slot, target) = error
        .details()
        .filter(|_| error.code() == code)?
        .split_once(' ')?;
    let (host, port) = target.rsplit_once(':')?;
    Some(endpoint(host, port.parse().ok()?, asked))
}

/// A node that does not know its address leaves the host empty.
fn endpoint(host: &str, port: u16, asked: &Address) -> Address {
    let host = if host.is_empty() { asked.host() } else { host };
    Address::Tcp {
        host: host.into(),
        port,
    }
}
