//! PostgreSQL.

mod login;
mod protocol;

use super::dialect::{Dialect, Risk, Tables};
use super::query::{LEASE, NAME, OWNER};
use super::statements::ERA;

const NOW: &str = "(date_part('epoch', statement_timestamp()) * 1e6)::int8";
const IS_WRITABLE: &str = "(current_setting('transaction_read_only') = 'off')::int";

pub struct Postgres;

impl Dialect for Postgres {
    fn scheme(&self) -> &'static str {
        "postgres"
    }

    fn default_port(&self) -> u16 {
        5432
    }

    fn quote(&self, identifier: &str) -> String {
        format!("\"{identifier}\"")
    }

    fn hex_literal(&self, hex: &str, is_text: bool) -> String {
        match is_text {
            true => format!("convert_from(decode('{hex}', 'hex'), 'UTF8')"),
            false => format!("decode('{hex}', 'hex')"),
        }
    }

    fn to_hex(&self, column: &str) -> String {
        format!("encode({column}, 'hex')")
    }

    fn risks(&self) -> &'static [Risk] {
        &[
            Risk {
                subject: "synchronous_commit",
                condition: "current_setting('synchronous_commit') = 'off'",
                finding: "has synchronous_commit off, so a crash can lose a lock.",
            },
            Risk {
                subject: "fsync",
                condition: "current_setting('fsync') = 'off'",
                finding: "has fsync off, so a crash of its host can lose a lock.",
            },
            Risk {
                subject: "standbys",
                condition: "EXISTS (SELECT FROM pg_stat_replication) \
                    AND (current_setting('synchronous_standby_names') = '' \
                    OR current_setting('synchronous_commit') = 'local')",
                finding: "does not wait for its standbys, so a failover can lose a lock.",
            },
        ]
    }

    fn now(&self) -> &'static str {
        NOW
    }

    fn is_writable(&self) -> &'static str {
        IS_WRITABLE
    }

    fn if_writable(&self, value: &str) -> String {
        value.into()
    }

    /// A release that a crash undoes only costs the rest of its lease. Where that is under a
    /// minute, it does not wait for the disk; the next grant does, for both.
    fn time_of_release(&self) -> String {
        format!(
            "{NOW} + CASE WHEN expires_at > {NOW} + 60000000 THEN 0 \
            WHEN set_config('synchronous_commit', 'off', true) = 'off' THEN 0 END"
        )
    }

    fn on_conflict(&self, key: &str) -> String {
        format!("ON CONFLICT ({key}) DO UPDATE SET")
    }

    fn greeting(&self) -> String {
        format!(
            "SELECT date_part('epoch', pg_postmaster_start_time()), \
            LEAST(current_setting('max_connections')::int, \
            (SELECT NULLIF(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user), \
            (SELECT NULLIF(datconnlimit, -1) FROM pg_database WHERE datname = current_database())), \
            {IS_WRITABLE}, pg_backend_pid(); \
            SELECT '', SUM(pg_stat_get_db_numbackends(oid)) FROM pg_database"
        )
    }

    /// Before PostgreSQL 14 there is no such setting.
    fn limit_idling(&self, seconds: u32) -> String {
        format!(
            "SELECT set_config('idle_session_timeout', '{seconds}s', false) \
            WHERE current_setting('idle_session_timeout', true) IS NOT NULL"
        )
    }

    fn create_tables(&self, tables: &Tables) -> String {
        let Tables {
            locks,
            waiters,
            sweep_index,
        } = tables;
        format!(
            "CREATE UNLOGGED TABLE IF NOT EXISTS {waiters} (name bytea, waiter text, \
            arrived_at bigint NOT NULL, expires_at bigint NOT NULL, PRIMARY KEY (name, waiter)); \
            CREATE TABLE IF NOT EXISTS {locks} (name bytea PRIMARY KEY, owner text NOT NULL, \
            fence bigint NOT NULL, depth bigint NOT NULL, expires_at bigint NOT NULL, \
            receipts text NOT NULL DEFAULT '', withdrawn text NOT NULL DEFAULT '', \
            era bigint GENERATED ALWAYS AS (GREATEST(expires_at, fence) / {ERA} * {ERA}) STORED); \
            CREATE INDEX IF NOT EXISTS {sweep_index} ON {locks} (era)"
        )
    }

    /// NOT EXISTS only saves a refusal from locking the row, which would write to the log.
    fn acquire(&self, table: &str, is_not_withdrawn: &str) -> String {
        let is_live = format!("{table}.expires_at > excluded.fence");
        let is_own = format!("{table}.owner = excluded.owner");
        format!(
            "INSERT INTO {table} (name, owner, fence, depth, expires_at) \
            SELECT {NAME}, {OWNER}, now, 1, now + {LEASE} FROM (SELECT {NOW} AS now) AS clock \
            WHERE NOT EXISTS (SELECT FROM {table} \
            WHERE name = {NAME} AND owner NOT IN ('', {OWNER}) AND expires_at > now) \
            ON CONFLICT (name) DO UPDATE SET owner = excluded.owner, \
            fence = CASE WHEN {is_own} AND {is_live} THEN {table}.fence \
            ELSE GREATEST({table}.fence + 1, excluded.fence) END, \
            depth = CASE WHEN {is_own} THEN {table}.depth ELSE 1 END, \
            expires_at = GREATEST({table}.expires_at, excluded.expires_at) \
            WHERE ({table}.owner = '' OR NOT {is_live} OR {is_own}) AND {is_not_withdrawn} \
            RETURNING fence"
        )
    }

    fn delete_some(&self, table: &str, condition: &str, limit: u32) -> String {
        format!(
            "DELETE FROM {table} WHERE ctid = ANY(ARRAY( \
            SELECT ctid FROM {table} WHERE {condition} LIMIT {limit} FOR UPDATE SKIP LOCKED))"
        )
    }

    fn take_turn(&self, turn: u64, seconds: u32) -> String {
        format!(
            "SET LOCAL lock_timeout = '{seconds}s'; \
            SELECT 1 FROM pg_advisory_lock({}); LISTEN distlock_{turn:016x}",
            advisory_key(turn)
        )
    }

    fn pass_turn(&self, _turn: u64) -> String {
        "SELECT pg_advisory_unlock_all(); UNLISTEN *".into()
    }

    fn is_turn_free(&self, turn: u64) -> String {
        let key = advisory_key(turn);
        format!("SELECT pg_try_advisory_xact_lock_shared({key})::int")
    }

    /// Only if somebody has the turn: commits that notify wait for each other across the server.
    fn notification(&self, turn: u64) -> Option<String> {
        Some(format!(
            " RETURNING CASE WHEN NOT pg_try_advisory_xact_lock_shared({}) \
            THEN pg_notify('distlock_{turn:016x}', '') END",
            advisory_key(turn)
        ))
    }
}

fn advisory_key(turn: u64) -> u64 {
    turn >> 1
}
