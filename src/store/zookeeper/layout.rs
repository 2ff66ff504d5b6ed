//! The names of the nodes: `<root>/<prefix>/<key>/<token>-<sequence>`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b':')
    .remove(b'_');
const SEQUENCE_DIGITS: usize = 10;

/// Where one claim's node goes.
pub struct Paths {
    /// The key's node, whose children are the queue.
    pub key: String,
    /// The claim's node, up to its sequence number.
    pub stem: String,
}

impl Paths {
    pub fn new(base: &str, key: &[u8], token: &str) -> Self {
        let key = format!("{base}/{}", segment(key));
        let stem = format!("{key}/{}-", percent_encode(token.as_bytes(), ESCAPED));
        Self { key, stem }
    }

    pub fn of(&self, entry: &Entry) -> String {
        format!("{}/{}", self.key, entry.name)
    }

    pub fn owns(&self, entry: &Entry) -> bool {
        entry.stem() == &self.stem[self.key.len() + 1..]
    }
}

/// A node in a key's queue.
pub struct Entry {
    name: String,
    pub sequence: u64,
}

impl Entry {
    /// In order of arrival. A child without a sequence number is no claim.
    pub fn queue(children: Vec<String>) -> Vec<Self> {
        let read = |name: String| {
            let digits = name.get(name.len().checked_sub(SEQUENCE_DIGITS)?..)?;
            let sequence = digits.parse().ok()?;
            Some(Self { name, sequence })
        };
        let mut queue: Vec<_> = children.into_iter().filter_map(read).collect();
        queue.sort_unstable_by_key(|entry| entry.sequence);
        queue
    }

    pub fn token(&self) -> String {
        let encoded = self.stem().trim_suffix('-');
        percent_decode_str(encoded).decode_utf8_lossy().into()
    }

    fn stem(&self) -> &str {
        &self.name[..self.name.len() - SEQUENCE_DIGITS]
    }
}

pub fn base(root: &str, prefix: &str) -> String {
    format!("{root}/{}", segment(prefix.as_bytes()))
}

/// The root is used as it is written, so it must be a path that ZooKeeper takes.
pub fn check_root(root: &str) -> Result<(), &'static str> {
    let is_refused =
        |c: char| c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fff0}'..);
    let mut segments = root.split('/').skip(1);
    if root.contains(is_refused) || segments.clone().any(|it| matches!(it, "" | "." | "..")) {
        return Err("its path has a character or a segment that ZooKeeper refuses");
    }
    match segments.next() {
        Some("zookeeper") => Err("its path is under /zookeeper, which is the server's own"),
        _ => Ok(()),
    }
}

/// Undoes `segment`.
pub fn key_of(name: &str) -> Vec<u8> {
    percent_decode_str(name.trim_suffix('%')).collect()
}

/// Any bytes as one name. A lone `%`, which no other name has, marks those that are taken.
fn segment(bytes: &[u8]) -> String {
    let name = percent_encode(bytes, ESCAPED).to_string();
    match name.as_str() {
        "" | "." | ".." | "zookeeper" => name + "%",
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_names_do_not_change() {
        let paths = Paths::new(&base("/app", "distlock:"), b"a/b.c \xff%", "id:1 7 host");
        assert_eq!(paths.key, "/app/distlock:/a%2Fb.c%20%FF%25");
        assert_eq!(paths.stem, format!("{}/id:1%207%20host-", paths.key));
        let taken = ["", ".", "..", "zookeeper"].map(|name| base("", name));
        assert_eq!(taken, ["/%", "/.%", "/..%", "/zookeeper%"]);
    }

    #[test]
    fn a_queue_is_ordered_by_sequence_and_skips_other_nodes() {
        let children = ["a-0000000010", "note", "ééééé1", "z%20--0000000009"];
        let queue = Entry::queue(children.map(String::from).into());
        let tokens: Vec<_> = queue.iter().map(Entry::token).collect();
        assert_eq!(tokens, ["z -", "a"]);
        let paths = Paths::new("/p", b"k", "a");
        assert!(paths.owns(&queue[1]) && !paths.owns(&queue[0]));
    }
}
