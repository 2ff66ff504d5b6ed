//! What the locks tell operators: events, log lines and metrics.

mod event;
mod journal;
pub mod metrics;

pub use event::{Event, Kind};
pub use journal::{Journal, set_listened};
