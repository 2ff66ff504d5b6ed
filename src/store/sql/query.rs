//! The two statements that every hold needs, in a form that a server can parse once.

use super::dialect::Dialect;

/// What a template has in place of its values.
pub const NAME: &str = "$0";
pub const OWNER: &str = "$1";
pub const DIGEST: &str = "$2";
pub const LEASE: &str = "$3";

#[derive(Clone, Copy)]
pub enum Kind {
    Acquire,
    Release,
}

pub struct Query<'a> {
    pub kind: Kind,
    pub template: &'a str,
    pub name: &'a [u8],
    pub owner: &'a str,
    pub digest: String,
    pub lease: u64,
}

#[derive(Clone, Copy)]
pub enum Sql<'a> {
    Text(&'a str),
    Query(&'a Query<'a>),
}

pub enum Value<'a> {
    Bytes(&'a [u8]),
    Text(&'a str),
    Number(u64),
}

impl Query<'_> {
    /// In the order of their places in the template.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let places = self.template.match_indices('$');
        places.map(|(at, _)| match self.template.get(at..at + NAME.len()) {
            Some(NAME) => Value::Bytes(self.name),
            Some(OWNER) => Value::Text(self.owner),
            Some(DIGEST) => Value::Text(&self.digest),
            _ => Value::Number(self.lease),
        })
    }

    pub fn filled_with(&self, show: impl Fn(Value<'_>) -> String) -> String {
        let mut pieces = self.template.split('$');
        let mut sql = String::from_iter(pieces.next());
        for (value, piece) in self.values().zip(pieces) {
            sql.extend([&show(value), &piece[1..]]);
        }
        sql
    }

    pub fn text(&self, dialect: &dyn Dialect) -> String {
        self.filled_with(|value| value.literal(dialect))
    }
}

impl Value<'_> {
    /// Nothing is ever escaped, so no setting of the server can change what a value means: bytes
    /// are either all harmless, and readable in the server's logs, or written in hexadecimal.
    pub fn literal(&self, dialect: &dyn Dialect) -> String {
        let bytes = match self {
            Self::Bytes(bytes) => bytes,
            Self::Text(text) => text.as_bytes(),
            Self::Number(number) => return number.to_string(),
        };
        let is_harmless = |byte: &u8| byte.is_ascii_alphanumeric() || b" -./:_".contains(byte);
        if bytes.iter().all(is_harmless) {
            return format!("'{}'", String::from_utf8_lossy(bytes));
        }
        let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let hex = nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)]));
        dialect.hex_literal(&String::from_iter(hex), matches!(self, Self::Text(_)))
    }
}
