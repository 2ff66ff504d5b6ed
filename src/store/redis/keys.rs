//! The names of what is stored in Redis. They are a stored format: see docs/redis.md.

use redis::{RedisWrite, ToRedisArgs};
use ring::digest::{Digest, SHA256, digest};

/// A lock's keys share a hash tag with one of this many fence counters. One counter would put all
/// locks in one Cluster slot, and one for each slot would leave 16,384 keys behind.
const BUCKETS: u32 = 64;
const LONGEST_REPEATED: usize = 128;
const SLOTS: u16 = 16_384;

/// The keys that concern one lock.
pub struct Keys<'a> {
    prefix: &'a str,
    tag: [u8; 5],
    name: &'a [u8],
    /// Stands in for a long name in the keys that need not be readable.
    digest: Option<Digest>,
}

pub struct Key<'a>([&'a [u8]; 4]);

impl<'a> Keys<'a> {
    pub fn new(prefix: &'a str, name: &'a [u8]) -> Self {
        let bucket = (crc32fast::hash(name) % BUCKETS) as usize;
        let hex = b"0123456789abcdef";
        let tag = [b'{', hex[bucket / 16], hex[bucket % 16], b'}', b':'];
        let digest = (name.len() > LONGEST_REPEATED).then(|| digest(&SHA256, name));
        Self {
            prefix,
            tag,
            name,
            digest,
        }
    }

    /// The Cluster slot of all these keys. The prefix may bring a hash tag of its own.
    pub fn slot(&self) -> u16 {
        let start = [self.prefix.as_bytes(), &self.tag].concat();
        let after_brace = start
            .splitn(2, |byte| *byte == b'{')
            .last()
            .unwrap_or_default();
        let hash_tag = after_brace
            .split(|byte| *byte == b'}')
            .next()
            .unwrap_or_default();
        crc16::State::<crc16::XMODEM>::calculate(hash_tag) % SLOTS
    }

    /// What a script needs to grant the lock and serve its queue.
    pub fn of_queue(&self) -> impl ToRedisArgs {
        (self.lock(), self.queue(), self.waiters(), self.fence())
    }

    pub fn lock(&self) -> Key<'_> {
        self.key("lock:", self.name)
    }

    pub fn queue(&self) -> Key<'_> {
        self.shortened("queue:", "queue#")
    }

    pub fn waiters(&self) -> Key<'_> {
        self.shortened("waiters:", "waiters#")
    }

    pub fn fence(&self) -> Key<'_> {
        self.key("fence", b"")
    }

    pub fn receipt(&'a self, client: &'a str) -> Key<'a> {
        self.key("receipt:", client.as_bytes())
    }

    pub fn void(&'a self, token: &'a str) -> Key<'a> {
        self.key("void:", token.as_bytes())
    }

    fn shortened(&'a self, kind: &'a str, kind_by_digest: &'a str) -> Key<'a> {
        match &self.digest {
            Some(digest) => self.key(kind_by_digest, digest.as_ref()),
            None => self.key(kind, self.name),
        }
    }

    fn key(&'a self, kind: &'a str, name: &'a [u8]) -> Key<'a> {
        Key([self.prefix.as_bytes(), &self.tag, kind.as_bytes(), name])
    }
}

impl ToRedisArgs for Key<'_> {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        let mut argument = out.writer_for_next_arg();
        for part in self.0 {
            // The writer is a Vec.
            let _ = std::io::Write::write_all(&mut argument, part);
        }
    }
}

/// Matches the name of every `Keys::lock`.
pub fn lock_pattern(prefix: &str) -> Vec<u8> {
    let escaped = prefix.bytes().flat_map(|byte| [b'\\', byte]);
    escaped.chain(*b"{??}:lock:*").collect()
}

/// The key in a name that `lock_pattern` matches.
pub fn of_lock<'a>(prefix: &str, name: &'a [u8]) -> Option<&'a [u8]> {
    name.get(prefix.len() + "{00}:lock:".len()..)
}

pub fn channel(prefix: &str, listener: &str) -> String {
    format!("{prefix}wake:{listener}")
}

/// Redis hashes a whole key whose first braces are empty, which would scatter a lock's keys.
pub fn check_prefix(prefix: &str) -> Result<(), String> {
    match prefix.split_once('{') {
        Some((_, rest)) if rest.starts_with('}') => Err("the prefix contains \"{}\"".into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_names_do_not_change() {
        let keys = Keys::new("distlock:", b"123456789");
        let name = |key: Key<'_>| String::from_utf8(key.to_redis_args().concat()).unwrap();
        assert_eq!(name(keys.lock()), "distlock:{26}:lock:123456789");
        assert_eq!(name(keys.queue()), "distlock:{26}:queue:123456789");
        assert_eq!(name(keys.waiters()), "distlock:{26}:waiters:123456789");
        assert_eq!(name(keys.fence()), "distlock:{26}:fence");
    }

    #[test]
    fn the_slot_is_that_of_the_first_hash_tag() {
        assert_eq!(Keys::new("{123456789}:", b"}{").slot(), 0x31c3);
        assert_eq!(
            Keys::new("a:", b"123456789").slot(),
            Keys::new("{26}", b"other").slot()
        );
    }
}
