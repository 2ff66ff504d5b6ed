//! The rules of a lock: owners, holds, waiting and renewal. Nothing here knows Zend or a wire format.

mod backoff;
mod bid;
mod breaker;
mod caller;
mod driver;
mod error;
mod hold;
mod inspection;
mod lease;
mod ledger;
mod progress;
mod retry;
mod session;
mod several;
mod terms;
mod token;
mod unconfirmed;
mod waiter;
mod watchdog;

pub use breaker::share_breakers;
pub use driver::Pause;
pub use error::LockError;
pub use hold::Hold;
pub use lease::Lease;
pub use ledger::{FiberId, Purpose, checkpoint};
pub use session::{Holds, Session, Standing};
pub use terms::{Terms, key, keys, lease, max_hold, owner, permits, seconds, ttl, wait};
pub use token::Claimant;
