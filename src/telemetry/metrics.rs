//! Counters in memory that all processes forked from one share, such as an FPM master's workers.

use std::fmt::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Event, Kind};
use crate::process;

/// In microseconds.
const BOUNDS: [u64; 14] = [
    1_000,
    2_500,
    5_000,
    10_000,
    25_000,
    50_000,
    100_000,
    250_000,
    500_000,
    1_000_000,
    2_500_000,
    10_000_000,
    60_000_000,
    600_000_000,
];
/// A count for each bound, one for what is above them all, and the sum.
const HISTOGRAM: usize = BOUNDS.len() + 2;
const MOST_WAITERS: usize = 8192;

const COUNTERS: [(&str, &str); 5] = [
    ("grants", "Keys granted, without re-entries."),
    ("renewals", "Renewals in the background."),
    ("lost", "Holds that ended before their release."),
    (
        "release_failures",
        "Releases that had to be left to the background.",
    ),
    ("store_errors", "Requests that failed after their retries."),
];
const REASONS: [&str; 5] = ["busy", "timeout", "deadlock", "store", "other"];

/// In the order of `COUNTERS`.
#[derive(Clone, Copy)]
enum Counter {
    Grants,
    Renewals,
    Lost,
    ReleaseFailures,
    StoreErrors,
}

/// Why an acquire failed, in the order of `REASONS`.
#[derive(Clone, Copy)]
pub enum Reason {
    Busy,
    Timeout,
    Deadlock,
    Store,
    Other,
}

type Words = &'static [AtomicU64];

struct Table {
    counters: Words,
    failures: Words,
    waits: Words,
    holds: Words,
    /// The pid of each waiter, or 0. A count could not be put right when a waiter is killed.
    waiters: Words,
}

static TABLE: OnceLock<Table> = OnceLock::new();

/// Must run before the workers are forked.
pub fn share() -> std::io::Result<()> {
    let size = COUNTERS.len() + REASONS.len() + 2 * HISTOGRAM + MOST_WAITERS;
    let (counters, rest) = process::shared_words(size)?.split_at(COUNTERS.len());
    let (failures, rest) = rest.split_at(REASONS.len());
    let (waits, rest) = rest.split_at(HISTOGRAM);
    let (holds, waiters) = rest.split_at(HISTOGRAM);
    TABLE.get_or_init(|| Table {
        counters,
        failures,
        waits,
        holds,
        waiters,
    });
    Ok(())
}

pub(super) fn count(event: &Event) {
    match event.kind {
        Kind::Acquired => add(Counter::Grants),
        Kind::Lost => add(Counter::Lost),
        Kind::ReleaseFailed => add(Counter::ReleaseFailures),
        Kind::StoreError => add(Counter::StoreErrors),
        Kind::Waiting | Kind::Released | Kind::TimedOut | Kind::HeldLong => {}
    }
    if let Some(table) = TABLE.get() {
        match (event.kind, event.waited, event.held) {
            (Kind::Acquired | Kind::TimedOut, Some(waited), _) => observe(table.waits, waited),
            (Kind::Released | Kind::Lost, _, Some(held)) => observe(table.holds, held),
            _ => {}
        }
    }
}

pub fn count_renewal() {
    add(Counter::Renewals);
}

pub fn count_failure(reason: Reason) {
    TABLE
        .get()
        .map(|it| it.failures[reason as usize].fetch_add(1, Relaxed));
}

fn add(counter: Counter) {
    TABLE
        .get()
        .map(|it| it.counters[counter as usize].fetch_add(1, Relaxed));
}

fn observe(histogram: Words, duration: Duration) {
    let microseconds = duration.as_micros() as u64;
    histogram[BOUNDS.partition_point(|bound| *bound < microseconds)].fetch_add(1, Relaxed);
    histogram[HISTOGRAM - 1].fetch_add(microseconds, Relaxed);
}

/// Counts this process as a waiter, until it is dropped or the process dies.
pub struct Waiting(&'static AtomicU64);

impl Waiting {
    pub fn begin() -> Option<Self> {
        let (slots, pid) = (TABLE.get()?.waiters, u64::from(std::process::id()));
        let (before, after) = slots.split_at(pid as usize % MOST_WAITERS);
        let claim = |slot: &&AtomicU64| {
            !is_waiting(slot) && slot.compare_exchange(0, pid, Relaxed, Relaxed).is_ok()
        };
        after.iter().chain(before).find(claim).map(Self)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        // A child that a signal handler forked has a copy of this.
        let _ = self
            .0
            .compare_exchange(std::process::id().into(), 0, Relaxed, Relaxed);
    }
}

/// Frees the slot of a process that has died.
fn is_waiting(slot: &AtomicU64) -> bool {
    match slot.load(Relaxed) {
        0 => false,
        pid => process::exists(pid) || slot.compare_exchange(pid, 0, Relaxed, Relaxed).is_err(),
    }
}

/// In Prometheus's text format.
pub fn render() -> Result<String, std::fmt::Error> {
    let (table, mut text) = (TABLE.get().ok_or(std::fmt::Error)?, String::new());
    let introduce = |text: &mut String, name: &str, kind: &str, help: &str| {
        writeln!(text, "# HELP lock_{name} {help}\n# TYPE lock_{name} {kind}")
    };
    for ((name, help), value) in COUNTERS.iter().zip(table.counters) {
        introduce(&mut text, &format!("{name}_total"), "counter", help)?;
        writeln!(text, "lock_{name}_total {}", value.load(Relaxed))?;
    }

    let name = "acquire_failures_total";
    introduce(
        &mut text,
        name,
        "counter",
        "Calls that did not get their lock.",
    )?;
    for (reason, value) in REASONS.iter().zip(table.failures) {
        writeln!(
            text,
            "lock_{name}{{reason=\"{reason}\"}} {}",
            value.load(Relaxed)
        )?;
    }

    introduce(
        &mut text,
        "waiters",
        "gauge",
        "Calls that are waiting for a lock.",
    )?;
    let waiters = table.waiters.iter().filter(|slot| is_waiting(slot));
    writeln!(text, "lock_waiters {}", waiters.count())?;

    let seconds = |microseconds: u64| microseconds as f64 / 1e6;
    for (name, help, histogram) in [
        (
            "wait_duration_seconds",
            "Time until a grant or a timeout.",
            table.waits,
        ),
        (
            "hold_duration_seconds",
            "Time from a grant to its release or loss.",
            table.holds,
        ),
    ] {
        introduce(&mut text, name, "histogram", help)?;
        let bounds = BOUNDS.iter().map(|bound| seconds(*bound).to_string());
        let mut count = 0;
        for (bound, bucket) in bounds.chain(["+Inf".into()]).zip(histogram) {
            count += bucket.load(Relaxed);
            writeln!(text, "lock_{name}_bucket{{le=\"{bound}\"}} {count}")?;
        }
        let sum = seconds(histogram[HISTOGRAM - 1].load(Relaxed));
        writeln!(text, "lock_{name}_sum {sum}\nlock_{name}_count {count}")?;
    }
    Ok(text)
}
