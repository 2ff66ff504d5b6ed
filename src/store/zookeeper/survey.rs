//! Lists the keys that have nodes, and counts the ensemble.

use zookeeper_client::Error;

use super::layout;
use super::link::Link;
use crate::store::Page;

/// ZooKeeper gives a node's children all at once.
pub async fn list(link: &Link, base: &str) -> Result<Page, Error> {
    link.catch_up().await?;
    let names = match link.read(link.client.list_children(base)).await {
        Err(Error::NoNode) => Vec::new(),
        names => names?,
    };
    Ok(Page {
        keys: names.iter().map(|name| layout::key_of(name)).collect(),
        next: None,
    })
}

/// A standalone server lists none.
pub async fn voters(link: &Link) -> Result<usize, Error> {
    let (members, _) = link.read(link.client.get_config()).await?;
    let is_voter = |line: &&str| line.starts_with("server.") && !line.contains(":observer");
    Ok(String::from_utf8_lossy(&members)
        .lines()
        .filter(is_voter)
        .count())
}
