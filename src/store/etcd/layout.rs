//! The stored format, which every later release must read. docs/etcd.md describes it.

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use super::proto::{Compare, KeyValue, Operation, Range, Txn};

/// With its slashes escaped, no key's queue lies within another's.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'/');

/// The names that belong to one lock.
pub struct Layout {
    queue: String,
    prefix_length: usize,
}

impl Layout {
    pub fn new(prefix: &str, key: &[u8]) -> Self {
        Self {
            queue: format!("{prefix}lock/{}/", percent_encode(key, ESCAPED)),
            prefix_length: prefix.len(),
        }
    }

    /// etcd walks over deleted names until they are compacted, so a slot is used again and again.
    pub fn entry(&self, slot: i64) -> String {
        format!("{}{slot:016x}", self.queue)
    }

    /// One for each lease, so that each release overwrites the last one's.
    pub fn receipt(&self, entry: &Entry) -> String {
        format!("{}released/{:016x}", self.prefix(), entry.lease)
    }

    pub fn is_free(&self) -> Compare {
        Compare::nothing_between(&self.queue, self.queue_end())
    }

    pub fn get_first(&self) -> Operation {
        self.get_one(Range::ASCENDING, 0)
    }

    pub fn get_predecessor(&self, entry: &Entry) -> Operation {
        self.get_one(Range::DESCENDING, entry.created - 1)
    }

    pub fn get_offset(&self) -> Operation {
        Operation::get(&self.offset())
    }

    /// Makes every entry behind this one get a higher fence than `fence`.
    pub fn raise_offset(&self, entry: &Entry, fence: u64) -> Option<Operation> {
        let offset = fence.checked_sub(entry.created.unsigned_abs())?;
        let (key, value) = (self.offset(), format!("{offset:020}"));
        let too_low = format!("{:020}", offset.checked_sub(1)?);
        Some(Operation::txn(Txn {
            compare: vec![Compare::value_exceeds(&key, too_low)],
            success: Vec::new(),
            failure: vec![Operation::put(&key, value, 0)],
        }))
    }

    fn prefix(&self) -> &str {
        &self.queue[..self.prefix_length]
    }

    fn offset(&self) -> String {
        format!("{}fence", self.prefix())
    }

    /// "0" follows "/".
    fn queue_end(&self) -> String {
        format!("{}0", &self.queue[..self.queue.len() - 1])
    }

    fn get_one(&self, sort_order: i32, max_create_revision: i64) -> Operation {
        Operation::range(Range {
            key: self.queue.clone(),
            range_end: self.queue_end(),
            limit: 1,
            sort_order,
            sort_target: Range::BY_CREATION,
            max_create_revision,
        })
    }
}

pub fn read_offset(found: &KeyValue) -> Option<u64> {
    str::from_utf8(&found.value).ok()?.parse().ok()
}

/// A claim's key in the queue. The oldest one holds the lock.
#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub created: i64,
    pub modified: i64,
    pub lease: i64,
    pub depth: u64,
    /// Set for a detached claim, and only for that. Its lease never serves another claim.
    pub fence: Option<u64>,
    pub token: String,
    /// Fields that a later release has added.
    rest: String,
}

impl Entry {
    /// One that is yet to be created.
    pub fn new(key: String, token: &str, lease: i64) -> Self {
        Self {
            key,
            created: 0,
            modified: 0,
            lease,
            depth: 1,
            fence: None,
            token: token.into(),
            rest: String::new(),
        }
    }

    pub fn read(found: &KeyValue) -> Option<Self> {
        let value = str::from_utf8(&found.value).ok()?;
        let (line, rest) = value.split_at(value.find('\n').unwrap_or(value.len()));
        let mut fields = line.splitn(3, ' ');
        Some(Self {
            key: String::from_utf8(found.key.clone()).ok()?,
            created: Some(found.create_revision).filter(|revision| *revision > 0)?,
            modified: found.mod_revision,
            lease: found.lease,
            depth: fields.next()?.parse().ok()?,
            fence: Some(fields.next()?.parse().ok()?).filter(|fence| *fence != 0),
            token: fields.next()?.into(),
            rest: rest.into(),
        })
    }

    pub fn value(&self) -> String {
        let fence = self.fence.unwrap_or(0);
        format!("{} {fence} {}{}", self.depth, self.token, self.rest)
    }

    pub fn put(&self) -> Operation {
        Operation::put(&self.key, self.value(), self.lease)
    }

    pub fn fence_with(&self, offset: u64) -> u64 {
        let revision = self.created.unsigned_abs();
        self.fence.unwrap_or(revision.saturating_add(offset))
    }

    /// False for a key that was deleted and then made again, by a request that came late.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.token == earlier.token && [0, self.created].contains(&earlier.created)
    }
}
