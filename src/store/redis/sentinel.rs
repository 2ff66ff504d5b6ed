//! Asks one Sentinel about a primary.

use std::collections::HashMap;

use super::directory::Shard;
use super::exchange::Replicas;
use super::node::Node;
use super::reply;
use crate::store::net::Address;
use crate::store::{Fault, StoreError, StoreResult};
use crate::text;

/// In a partition, a Sentinel may miss a replica a ping sooner than it misses its own majority.
const WRITE_OFF_AFTER_MS: u64 = 2000;

type Instance = HashMap<String, String>;

pub async fn look_up(sentinel: &Node, name: &str) -> StoreResult<Shard> {
    let question = |word: &str| redis::cmd("SENTINEL").arg((word, name)).take();
    let primary = sentinel.query::<Instance>(&question("MASTER"));
    let replicas = sentinel.query::<Vec<Instance>>(&question("REPLICAS"));
    // One on the minority side of a partition calls the replicas down and the old primary up.
    let has_majority = sentinel.query::<()>(&question("CKQUORUM"));

    let unknown = |error: StoreError| error.explained(&format!("asked for {}", text::quoted(name)));
    let (primary, replicas) = (primary.await.map_err(unknown)?, replicas.await?);
    has_majority.await?;
    if has_flag(&primary, &["s_down", "o_down", "failover_in_progress"]) {
        let cause = "the primary is down or being replaced";
        return Err(StoreError::new(
            Fault::Unavailable,
            sentinel.address(),
            cause,
        ));
    }
    let port = primary.get("port").and_then(|port| port.parse().ok());
    let (host, port) = primary
        .get("ip")
        .zip(port)
        .ok_or_else(|| reply::unexpected(sentinel.address()))?;

    let up: Vec<_> = replicas.iter().filter(|it| !is_written_off(it)).collect();
    let linked = up
        .iter()
        .filter(|it| it.get("master-link-status").is_some_and(|it| it == "ok"));
    Ok(Shard {
        slots: 0..=u16::MAX,
        primary: Address::Tcp {
            host: host.clone(),
            port,
        },
        replicas: Replicas {
            least: linked.count() as u32,
            most: up.len() as u32,
        },
    })
}

fn is_written_off(replica: &Instance) -> bool {
    let down_for = replica
        .get("s-down-time")
        .and_then(|it| it.parse::<u64>().ok());
    down_for.is_some_and(|milliseconds| milliseconds >= WRITE_OFF_AFTER_MS)
}

fn has_flag(instance: &Instance, wanted: &[&str]) -> bool {
    instance
        .get("flags")
        .is_some_and(|flags| flags.split(',').any(|flag| wanted.contains(&flag)))
}
