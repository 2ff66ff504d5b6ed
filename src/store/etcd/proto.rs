//! The fields of etcd's v3 messages that a lock uses. Declared here, so a build needs no `protoc`.

use prost::Message;

#[derive(Clone, Copy, Message)]
pub struct Header {
    #[prost(uint64, tag = 1)]
    pub cluster_id: u64,
    #[prost(int64, tag = 3)]
    pub revision: i64,
    #[prost(uint64, tag = 4)]
    pub raft_term: u64,
}

#[derive(Message)]
pub struct KeyValue {
    #[prost(bytes, tag = 1)]
    pub key: Vec<u8>,
    #[prost(int64, tag = 2)]
    pub create_revision: i64,
    #[prost(int64, tag = 3)]
    pub mod_revision: i64,
    #[prost(bytes, tag = 5)]
    pub value: Vec<u8>,
    #[prost(int64, tag = 6)]
    pub lease: i64,
}

#[derive(Message)]
pub struct Range {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(string, tag = 2)]
    pub range_end: String,
    #[prost(int64, tag = 3)]
    pub limit: i64,
    #[prost(int32, tag = 5)]
    pub sort_order: i32,
    #[prost(int32, tag = 6)]
    pub sort_target: i32,
    #[prost(int64, tag = 13)]
    pub max_create_revision: i64,
}

impl Range {
    pub const ASCENDING: i32 = 1;
    pub const DESCENDING: i32 = 2;
    pub const BY_CREATION: i32 = 2;
}

#[derive(Message)]
pub struct Found {
    #[prost(message, repeated, tag = 2)]
    pub kvs: Vec<KeyValue>,
    #[prost(uint64, tag = 4)]
    pub count: u64,
}

#[derive(Message)]
struct Put {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
    #[prost(int64, tag = 3)]
    lease: i64,
}

#[derive(Message)]
struct Delete {
    #[prost(string, tag = 1)]
    key: String,
}

/// Exactly one field is set.
#[derive(Message)]
pub struct Operation {
    #[prost(message, optional, tag = 1)]
    range: Option<Range>,
    #[prost(message, optional, tag = 2)]
    put: Option<Put>,
    #[prost(message, optional, tag = 3)]
    delete: Option<Delete>,
    #[prost(message, optional, tag = 4)]
    txn: Option<Txn>,
}

impl Operation {
    pub fn range(range: Range) -> Self {
        Self {
            range: Some(range),
            ..Self::default()
        }
    }

    pub fn get(key: &str) -> Self {
        Self::range(Range {
            key: key.into(),
            ..Range::default()
        })
    }

    pub fn put(key: &str, value: String, lease: i64) -> Self {
        let key = key.into();
        Self {
            put: Some(Put { key, value, lease }),
            ..Self::default()
        }
    }

    pub fn delete(key: &str) -> Self {
        Self {
            delete: Some(Delete { key: key.into() }),
            ..Self::default()
        }
    }

    pub fn txn(txn: Txn) -> Self {
        Self {
            txn: Some(txn),
            ..Self::default()
        }
    }
}

/// A missing key has the revisions and the lease 0, and fails any comparison of its value.
#[derive(Message)]
pub struct Compare {
    /// Equal unless it is set.
    #[prost(int32, tag = 1)]
    relation: i32,
    #[prost(int32, tag = 2)]
    target: i32,
    #[prost(string, tag = 3)]
    key: String,
    #[prost(int64, optional, tag = 5)]
    create_revision: Option<i64>,
    #[prost(int64, optional, tag = 6)]
    mod_revision: Option<i64>,
    #[prost(string, optional, tag = 7)]
    value: Option<String>,
    #[prost(int64, optional, tag = 8)]
    lease: Option<i64>,
    #[prost(string, tag = 64)]
    range_end: String,
}

impl Compare {
    fn of(key: &str, target: i32) -> Self {
        Self {
            key: key.into(),
            target,
            ..Self::default()
        }
    }

    pub fn created_at(key: &str, revision: i64) -> Self {
        Self {
            create_revision: Some(revision),
            ..Self::of(key, 1)
        }
    }

    pub fn nothing_between(key: &str, range_end: String) -> Self {
        Self {
            range_end,
            ..Self::created_at(key, 0)
        }
    }

    pub fn modified_at(key: &str, revision: i64) -> Self {
        Self {
            mod_revision: Some(revision),
            ..Self::of(key, 2)
        }
    }

    pub fn value_is(key: &str, value: String) -> Self {
        Self {
            value: Some(value),
            ..Self::of(key, 3)
        }
    }

    pub fn value_exceeds(key: &str, value: String) -> Self {
        Self {
            relation: 1,
            ..Self::value_is(key, value)
        }
    }

    pub fn lease_is(key: &str, lease: i64) -> Self {
        Self {
            lease: Some(lease),
            ..Self::of(key, 4)
        }
    }
}

#[derive(Message)]
pub struct Txn {
    #[prost(message, repeated, tag = 1)]
    pub compare: Vec<Compare>,
    #[prost(message, repeated, tag = 2)]
    pub success: Vec<Operation>,
    #[prost(message, repeated, tag = 3)]
    pub failure: Vec<Operation>,
}

impl Txn {
    pub fn reading(success: Vec<Operation>) -> Self {
        Self {
            success,
            ..Self::default()
        }
    }
}

#[derive(Message)]
struct Outcome {
    #[prost(message, required, tag = 1)]
    found: Found,
}

#[derive(Message)]
pub struct TxnReply {
    #[prost(message, required, tag = 1)]
    pub header: Header,
    #[prost(bool, tag = 2)]
    pub succeeded: bool,
    #[prost(message, repeated, tag = 3)]
    outcomes: Vec<Outcome>,
}

impl TxnReply {
    /// What the operation at that index read.
    pub fn found(&self, index: usize) -> Option<&KeyValue> {
        self.outcomes.get(index)?.found.kvs.first()
    }

    pub fn all_found(&self, index: usize) -> &[KeyValue] {
        self.outcomes.get(index).map_or(&[], |it| &it.found.kvs)
    }

    pub fn count(&self, index: usize) -> u64 {
        self.outcomes.get(index).map_or(0, |it| it.found.count)
    }
}

/// The TTL of a lease to grant, or else the ID of the lease in question.
#[derive(Message)]
pub struct LeaseRequest {
    #[prost(int64, tag = 1)]
    pub number: i64,
}

#[derive(Message)]
pub struct LeaseReply {
    #[prost(message, required, tag = 1)]
    pub header: Header,
    #[prost(int64, tag = 2)]
    pub id: i64,
    #[prost(int64, tag = 3)]
    pub ttl: i64,
}

#[derive(Message)]
struct NewWatch {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(int32, repeated, tag = 5)]
    filters: Vec<i32>,
}

#[derive(Message)]
pub struct WatchRequest {
    #[prost(message, required, tag = 1)]
    create: NewWatch,
}

impl WatchRequest {
    pub fn for_deletion_of(key: &str) -> Self {
        const NO_PUTS: i32 = 0;
        Self {
            create: NewWatch {
                key: key.into(),
                filters: vec![NO_PUTS],
            },
        }
    }
}

#[derive(Message)]
pub struct WatchReply {
    #[prost(bool, tag = 4)]
    pub canceled: bool,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Login {
    #[prost(string, tag = 1)]
    pub user: String,
    #[prost(string, tag = 2)]
    pub password: String,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct LoginReply {
    #[prost(string, tag = 2)]
    pub token: String,
}

#[derive(Message)]
pub struct Member {
    #[prost(bool, tag = 5)]
    pub is_learner: bool,
}

#[derive(Message)]
pub struct MemberList {
    #[prost(message, repeated, tag = 2)]
    pub members: Vec<Member>,
}
