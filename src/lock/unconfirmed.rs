//! `confirm: false`: writes a release and returns. Its answer is read during the next acquire; if
//! that does not come soon, or the answer is a failure, the watchdog sends the release again.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use smallvec::SmallVec;
use tokio::time::{Instant, timeout};

use super::driver::Driver;
use super::watchdog::{Appointment, Watchdog};
use crate::store::{Claim, Store, StoreResult};

const REPEAT_AFTER: Duration = Duration::from_millis(50);

struct Release {
    answer: LocalBoxFuture<'static, StoreResult<bool>>,
    repeats: SmallVec<Appointment, 1>,
}

/// The last such release.
#[derive(Default)]
pub struct Unconfirmed(RefCell<Option<Release>>);

impl Unconfirmed {
    /// Runs inside the driver. Several claims must make a batch.
    pub fn write(
        &self,
        store: Rc<dyn Store>,
        claims: &[Arc<Claim>],
        until: Instant,
        watchdog: &Watchdog,
    ) {
        self.settle(watchdog);
        let due = Instant::now() + REPEAT_AFTER;
        let repeats = claims
            .iter()
            .map(|claim| watchdog.release_at(due, claim, until));
        let (repeats, claims) = (repeats.collect(), SmallVec::<_, 1>::from(claims));
        let mut answer =
            async move { super::caller::release(&*store, &claims).await }.boxed_local();
        if let Some(outcome) = answer.as_mut().now_or_never() {
            answer = std::future::ready(outcome).boxed_local();
        }
        self.0.replace(Some(Release { answer, repeats }));
    }

    /// Reads the answer, if it has come.
    pub fn read(&self, driver: &Driver, watchdog: &Watchdog) {
        if self.0.borrow().is_some() {
            driver.run(async { self.settle(watchdog) });
        }
    }

    /// For a process that is about to end.
    pub fn finish(&self, driver: &Driver, limit: Duration) {
        if let Some(Release { answer, .. }) = self.0.take() {
            let _ = driver.run(async { timeout(limit, answer).await });
        }
    }

    fn settle(&self, watchdog: &Watchdog) {
        if let Some(Release { answer, repeats }) = self.0.take()
            && let Some(Ok(_)) = answer.now_or_never()
        {
            repeats.into_iter().for_each(|it| watchdog.cancel(it));
        }
    }
}
