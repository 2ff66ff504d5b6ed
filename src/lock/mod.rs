//! The rules of a lock: owners, holds, waiting and renewal. Nothing here knows Zend or a wire format.

mod backoff;
mod breaker;
mod caller;
mod driver;
mod error;
mod hold;
mod ledger;
mod retry;
mod session;
mod spin;
mod terms;
mod waiter;
mod watchdog;

pub use breaker::share_breakers;
pub use driver::Pause;
pub use error::LockError;
pub use hold::Hold;
pub use ledger::{FiberId, Purpose};
pub use session::Session;
pub use terms::{Terms, key, lease, max_hold, wait};
