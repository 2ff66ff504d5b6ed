//! What stores have in common when they list their keys and name their risks.

use std::fmt::Display;

use super::{Fault, StoreResult};

/// Where a listing goes on. Only the store that made it can read it.
#[derive(Clone, Default)]
pub struct Cursor {
    pub position: Vec<u8>,
    /// Where keys are spread over servers: a slot, and the server that gave the position.
    pub shard: (u16, String),
}

#[derive(Default)]
pub struct Page {
    /// They may repeat, and need not be held.
    pub keys: Vec<Vec<u8>>,
    pub next: Option<Cursor>,
}

#[cfg(any(feature = "mysql", feature = "postgres", feature = "etcd"))]
impl Cursor {
    pub fn at(position: Vec<u8>) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}

pub fn not_checked(subject: &str, cause: impl Display) -> String {
    format!("Not checked: {subject} ({cause}).")
}

/// Makes a finding of a check that the server refuses.
pub fn checked(subject: &str, findings: StoreResult<Vec<String>>) -> StoreResult<Vec<String>> {
    match findings {
        Err(error) if error.fault == Fault::Refused => Ok(vec![not_checked(subject, error)]),
        findings => findings,
    }
}

/// For a store that needs a majority of its own servers. In a quorum, the others stand in.
#[cfg(any(feature = "etcd", feature = "zookeeper"))]
pub fn too_few_voters(
    store: impl Display,
    name: &super::Name,
    voters: StoreResult<usize>,
) -> StoreResult<Vec<String>> {
    let risk = |voters| match voters {
        _ if name.dsn.config().is_quorum() => None,
        0 | 1 => Some("a single member"),
        2 => Some("only two voting members"),
        _ => None,
    };
    let finding =
        |size| format!("{store} has {size}, so one failure stops every lock. Run three or five.");
    let findings = voters.map(|it| Vec::from_iter(risk(it).map(finding)));
    checked("the number of members", findings)
}
