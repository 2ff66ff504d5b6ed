//! The table logic. What it stores is a format: see docs/mysql.md and docs/postgresql.md.
//!
//! A release never deletes a row, since INSERT against DELETE deadlocks and lets fences go back.

use std::time::Duration;

use ring::digest::{Context, SHA256};

use super::config::Config;
use super::connection::Server;
use super::dialect::{Dialect, Tables};
use super::query::{DIGEST, Kind, NAME, OWNER, Query, Value};
use super::receipts::RECEIPTS_LENGTH;
use super::waits::Listing;
use crate::store::{Claim, Renewal};

/// The longest prefix and the longest key.
pub const LONGEST_NAME: usize = 2048;
/// The marks of the last 64 claims that were withdrawn in doubt.
pub const WITHDRAWN_LENGTH: usize = 64 * 16;
/// Ten minutes. The sweep's index is on this coarse clock, so that few writes have to update it.
pub const ERA: u64 = 600_000_000;
const SWEEP_BATCH: u32 = 512;

pub enum Count<'a> {
    Nobody,
    AheadOf(&'a str),
    All,
}

/// The statements about one key.
pub struct Statements<'a> {
    dialect: &'a dyn Dialect,
    config: &'a Config,
    now: &'a str,
    templates: &'a Templates,
    bytes: Vec<u8>,
    /// `bytes`, as a literal.
    name: String,
}

pub struct Templates {
    acquire: String,
    release: String,
}

impl Templates {
    pub fn new(config: &Config) -> Self {
        let (dialect, now) = (config.dialect, config.dialect.now());
        let changes = format!(
            "owner = '', expires_at = {}, \
            receipts = LEFT(CONCAT({now}, {DIGEST}, receipts), {RECEIPTS_LENGTH})",
            dialect.time_of_release()
        );
        Self {
            acquire: dialect.acquire(&config.tables.locks, &is_not_withdrawn(config, DIGEST)),
            release: update_grant(config, NAME, &changes, &format!("owner = {OWNER}")),
        }
    }
}

impl<'a> Statements<'a> {
    pub fn new(server: &'a Server, key: &[u8]) -> Self {
        let config = &server.config;
        let bytes = [config.prefix.as_bytes(), key].concat();
        Self {
            dialect: config.dialect,
            templates: &server.templates,
            now: config.dialect.now(),
            name: Value::Bytes(&bytes).literal(config.dialect),
            bytes,
            config,
        }
    }

    pub fn turn(&self) -> u64 {
        let Config {
            database, table, ..
        } = self.config;
        digest(&[database, table, &self.name].map(String::as_bytes))
    }

    pub fn acquire(&self, claim: &'a Claim) -> Query<'_> {
        Query {
            kind: Kind::Acquire,
            template: &self.templates.acquire,
            name: &self.bytes,
            owner: &claim.token,
            digest: mark(&claim.token),
            lease: microseconds(claim.lease),
        }
    }

    pub fn renew(&self, token: &str, renewal: Renewal) -> String {
        let (now, lease) = (self.now, microseconds(renewal.lease));
        let expiry = format!("GREATEST(expires_at, {now} + {lease})");
        let mut changes = format!("expires_at = {}", self.dialect.if_writable(&expiry));
        changes.extend(renewal.depth.map(|depth| format!(", depth = {depth}")));
        changes.extend((renewal.fence).map(|it| format!(", fence = GREATEST(fence, {it})")));
        self.update_grant(&changes, &format!("owner = {}", self.owner(token)))
    }

    /// `owner` is set last, since MySQL's assignments see the ones before them.
    pub fn transfer(&self, token: &str, heir: &Claim) -> String {
        let (now, lease) = (self.now, microseconds(heir.lease));
        let (old, new) = (self.owner(token), self.owner(&heir.token));
        let floor = format!("CASE WHEN owner = {new} THEN expires_at ELSE 0 END");
        let expiry = (self.dialect).if_writable(&format!("GREATEST({floor}, {now} + {lease})"));
        let depth = format!("CASE WHEN owner = {new} THEN depth ELSE 1 END");
        let is_wanted = self.is_not_withdrawn(&heir.token);
        self.update_grant(
            &format!("expires_at = {expiry}, depth = {depth}, owner = {new}"),
            &format!("owner IN ({old}, {new}) AND {is_wanted}"),
        )
    }

    pub fn release(&self, token: &'a str, receipt: u64) -> Query<'_> {
        Query {
            kind: Kind::Release,
            template: &self.templates.release,
            name: &self.bytes,
            owner: token,
            digest: format!("{receipt:016x}"),
            lease: 0,
        }
    }

    /// Makes any acquire of this token that is still on its way void. The mark is in the key's own
    /// row, whose lock puts the two in order.
    pub fn withdraw(&self, token: &str) -> String {
        let (Self { now, name, .. }, table) = (self, &self.tables().locks);
        let (mark, on_conflict) = (mark(token), self.dialect.on_conflict("name"));
        let (is_new, expiry) = (self.is_not_withdrawn(token), self.dialect.if_writable(now));
        format!(
            "INSERT INTO {table} (name, owner, fence, depth, expires_at, withdrawn) \
            VALUES ({name}, '', 0, 0, {expiry}, '{mark}') {on_conflict} \
            expires_at = GREATEST({table}.expires_at, CASE WHEN {table}.owner = '' THEN {now} ELSE 0 END), \
            withdrawn = LEFT(CONCAT(CASE WHEN {is_new} THEN '{mark}' ELSE '' END, \
            {table}.withdrawn), {WITHDRAWN_LENGTH})"
        )
    }

    /// Selects a `Row`, also for a key that has none.
    pub fn look(&self, count: Count<'_>) -> String {
        let (Self { now, name, .. }, Tables { locks, waiters, .. }) = (self, self.tables());
        let of_key = format!("FROM {waiters} WHERE name = {name}");
        let live = format!("SELECT COUNT(*) {of_key} AND expires_at > {now}");
        let count = match count {
            Count::Nobody => "0".into(),
            Count::All => live,
            Count::AheadOf(token) => {
                let own = format!("SELECT arrived_at {of_key} AND waiter = '{}'", mark(token));
                format!("{live} AND arrived_at < ({own})")
            }
        };
        format!(
            "SELECT {}, {now}, ({count}), owner, expires_at, depth, fence, receipts, withdrawn \
            FROM (SELECT 1) AS one LEFT JOIN {locks} ON name = {name}",
            self.dialect.is_writable()
        )
    }

    pub fn enlist(&self, token: &str, listing: Listing) -> String {
        let (Self { now, name, .. }, table) = (self, &self.tables().waiters);
        let (waited, life) = (microseconds(listing.waited), microseconds(listing.life));
        let (mark, on_conflict) = (mark(token), self.dialect.on_conflict("name, waiter"));
        format!(
            "INSERT INTO {table} (name, waiter, arrived_at, expires_at) \
            VALUES ({name}, '{mark}', {now} - {waited}, {now} + {life}) \
            {on_conflict} expires_at = {now} + {life}"
        )
    }

    pub fn unlist(&self, token: &str) -> String {
        let (table, name, mark) = (&self.tables().waiters, &self.name, mark(token));
        format!("DELETE FROM {table} WHERE name = {name} AND waiter = '{mark}'")
    }

    /// Deletes rows of any key that have been unused for a whole era. By then the clock alone
    /// gives a higher fence, and no request about them is still on its way.
    pub fn sweep(&self) -> String {
        let (now, Tables { locks, waiters, .. }) = (self.now, self.tables());
        [
            (locks, format!("era <= {now} - 2 * {ERA}")),
            (waiters, format!("expires_at < {now} - {ERA}")),
        ]
        .map(|(table, is_old)| self.dialect.delete_some(table, &is_old, SWEEP_BATCH))
        .join("; ")
    }

    fn update_grant(&self, changes: &str, condition: &str) -> String {
        update_grant(self.config, &self.name, changes, condition)
    }

    fn is_not_withdrawn(&self, token: &str) -> String {
        is_not_withdrawn(self.config, &format!("'{}'", mark(token)))
    }

    fn owner(&self, token: &str) -> String {
        Value::Text(token).literal(self.dialect)
    }

    fn tables(&self) -> &Tables {
        &self.config.tables
    }
}

fn update_grant(config: &Config, name: &str, changes: &str, condition: &str) -> String {
    let (table, now) = (&config.tables.locks, config.dialect.now());
    format!(
        "UPDATE {table} SET {changes} WHERE name = {name} AND {condition} AND expires_at > {now}"
    )
}

fn is_not_withdrawn(config: &Config, mark: &str) -> String {
    format!("POSITION({mark} IN {}.withdrawn) = 0", config.tables.locks)
}

/// Rounds up, so that the server never keeps a key for less time than the client counts on.
fn microseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(1000)).unwrap_or(u64::MAX)
}

/// The first eight bytes of the SHA-256.
pub fn digest(parts: &[&[u8]]) -> u64 {
    let mut context = Context::new(&SHA256);
    parts.iter().for_each(|part| context.update(part));
    let first = context.finish().as_ref().first_chunk().copied();
    u64::from_be_bytes(first.unwrap_or_default())
}

/// Stands for a token where it need not be read back.
pub fn mark(token: &str) -> String {
    format!("{:016x}", digest(&[token.as_bytes()]))
}
