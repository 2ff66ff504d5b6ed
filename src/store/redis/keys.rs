//! The names of what is stored in Redis. They are a stored format: see docs/redis.md.

use redis::{RedisWrite, ToRedisArgs};

/// A lock's keys share a hash tag with one of this many fence counters. One counter would put all
/// locks in one Cluster slot, and one for each slot would leave 16,384 keys behind.
const BUCKETS: u16 = 64;

/// The keys that concern one lock.
pub struct Keys<'a> {
    prefix: &'a str,
    tag: [u8; 5],
    name: &'a [u8],
}

pub struct Key<'a>([&'a [u8]; 4]);

impl<'a> Keys<'a> {
    pub fn new(prefix: &'a str, name: &'a [u8]) -> Self {
        let bucket = usize::from(crc16::State::<crc16::XMODEM>::calculate(name) % BUCKETS);
        let hex = b"0123456789abcdef";
        let tag = [b'{', hex[bucket / 16], hex[bucket % 16], b'}', b':'];
        Self { prefix, tag, name }
    }

    pub fn lock(&self) -> Key<'_> {
        self.key("lock:", self.name)
    }

    pub fn queue(&self) -> Key<'_> {
        self.key("queue:", self.name)
    }

    pub fn waiters(&self) -> Key<'_> {
        self.key("waiters:", self.name)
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
        assert_eq!(name(keys.lock()), "distlock:{03}:lock:123456789");
        assert_eq!(name(keys.queue()), "distlock:{03}:queue:123456789");
        assert_eq!(name(keys.waiters()), "distlock:{03}:waiters:123456789");
        assert_eq!(name(keys.fence()), "distlock:{03}:fence");
    }
}
