//! MySQL and MariaDB.

mod login;
mod protocol;

use super::dialect::{Dialect, Risk, Tables};
use super::query::{LEASE, NAME, OWNER};
use super::receipts::RECEIPTS_LENGTH;
use super::statements::{ERA, LONGEST_NAME, WITHDRAWN_LENGTH};

/// Unlike UNIX_TIMESTAMP, it ignores the session's time zone.
const NOW: &str = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";
/// The variable is a number on some servers and a word on others.
const IS_WRITABLE: &str = "CONCAT(@@read_only) IN ('0', 'OFF')";

pub struct MySql;

impl Dialect for MySql {
    fn scheme(&self) -> &'static str {
        "mysql"
    }

    fn default_port(&self) -> u16 {
        3306
    }

    fn quote(&self, identifier: &str) -> String {
        format!("`{identifier}`")
    }

    fn hex_literal(&self, hex: &str, _is_text: bool) -> String {
        format!("X'{hex}'")
    }

    fn to_hex(&self, column: &str) -> String {
        format!("HEX({column})")
    }

    fn risks(&self) -> &'static [Risk] {
        &[
            Risk {
                subject: "innodb_flush_log_at_trx_commit",
                condition: "@@innodb_flush_log_at_trx_commit IN (0, 2)",
                finding: "does not have innodb_flush_log_at_trx_commit=1, \
                    so a crash can lose a lock.",
            },
            Risk {
                subject: "sync_binlog",
                condition: "CONCAT(@@log_bin) IN ('1', 'ON') AND @@sync_binlog <> 1",
                finding: "has a binary log without sync_binlog=1, so a crash can lose a lock.",
            },
        ]
    }

    fn now(&self) -> &'static str {
        NOW
    }

    fn is_writable(&self) -> &'static str {
        IS_WRITABLE
    }

    /// `read_only` does not bind an administrator, but NOT NULL does.
    fn if_writable(&self, value: &str) -> String {
        format!("IF({IS_WRITABLE}, {value}, NULL)")
    }

    fn on_conflict(&self, _key: &str) -> String {
        "ON DUPLICATE KEY UPDATE".into()
    }

    /// MariaDB skips the comment, and MySQL reads it.
    fn greeting(&self) -> String {
        format!(
            "SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'; \
            SELECT CONCAT_WS(' ', @@hostname, @@port /*!50700 , @@server_uuid */), \
            IF(@@max_user_connections > 0, LEAST(@@max_user_connections, @@max_connections), \
            @@max_connections), {IS_WRITABLE}, CONNECTION_ID() & 0xffffffff; \
            SHOW GLOBAL STATUS LIKE 'Threads_connected'"
        )
    }

    fn limit_idling(&self, seconds: u32) -> String {
        format!("SET wait_timeout = {seconds}")
    }

    fn create_tables(&self, tables: &Tables) -> String {
        let Tables {
            locks,
            waiters,
            sweep_index,
        } = tables;
        let (name, options) = (
            format!("name VARBINARY({LONGEST_NAME}) NOT NULL"),
            "ENGINE=InnoDB ROW_FORMAT=DYNAMIC",
        );
        format!(
            "CREATE TABLE IF NOT EXISTS {waiters} ({name}, waiter VARBINARY(16) NOT NULL, \
            arrived_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, PRIMARY KEY (name, waiter)) \
            {options}; \
            CREATE TABLE IF NOT EXISTS {locks} ({name} PRIMARY KEY, owner VARBINARY(1024) NOT NULL, \
            fence BIGINT NOT NULL, depth BIGINT NOT NULL, expires_at BIGINT NOT NULL, \
            receipts VARBINARY({RECEIPTS_LENGTH}) NOT NULL DEFAULT '', \
            withdrawn VARBINARY({WITHDRAWN_LENGTH}) NOT NULL DEFAULT '', \
            era BIGINT AS (GREATEST(expires_at, fence) DIV {ERA} * {ERA}) STORED, \
            INDEX {sweep_index} (era)) {options}"
        )
    }

    /// The fence comes back as the insert id, which is 0 for a refusal. Each assignment sees the
    /// ones before it, so `expires_at` is set last.
    fn acquire(&self, table: &str, is_not_withdrawn: &str) -> String {
        let expiry = self.if_writable(&format!("{NOW} + {LEASE}"));
        let is_free = format!("(owner = '' OR expires_at <= {NOW}) AND {is_not_withdrawn}");
        let is_own = format!("owner = {OWNER} AND {is_not_withdrawn}");
        format!(
            "INSERT INTO {table} (name, owner, fence, depth, expires_at) \
            VALUES ({NAME}, {OWNER}, LAST_INSERT_ID({NOW}), 1, {expiry}) ON DUPLICATE KEY UPDATE \
            fence = GREATEST(fence, LAST_INSERT_ID( \
            IF({is_free}, GREATEST(fence + 1, {NOW}), IF({is_own}, fence, 0)))), \
            depth = IF({is_free}, 1, depth), owner = IF({is_free}, {OWNER}, owner), \
            expires_at = IF({is_own}, GREATEST(expires_at, {NOW} + {LEASE}), expires_at)"
        )
    }

    fn delete_some(&self, table: &str, condition: &str, limit: u32) -> String {
        format!("DELETE FROM {table} WHERE {condition} LIMIT {limit}")
    }

    fn take_turn(&self, turn: u64, seconds: u32) -> String {
        format!("SELECT GET_LOCK('distlock_{turn:016x}', {seconds})")
    }

    fn pass_turn(&self, turn: u64) -> String {
        format!("DO RELEASE_LOCK('distlock_{turn:016x}')")
    }

    fn is_turn_free(&self, turn: u64) -> String {
        format!("SELECT IS_FREE_LOCK('distlock_{turn:016x}')")
    }

    fn notification(&self, _turn: u64) -> Option<String> {
        None
    }
}
