//! Stands in for async-io, whose one reactor and thread for each process do not survive `fork()`.
//! This is all that zookeeper-client uses of it, on the caller's tokio runtime.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep, sleep_until};

pub struct Timer {
    sleep: Pin<Box<Sleep>>,
    period: Option<Duration>,
}

impl Timer {
    pub fn never() -> Self {
        Self::after(Duration::MAX)
    }

    pub fn after(delay: Duration) -> Self {
        Self::new(sleep(delay), None)
    }

    pub fn at(time: Instant) -> Self {
        Self::new(sleep_until(time.into()), None)
    }

    /// Resolves again and again.
    pub fn interval(period: Duration) -> Self {
        Self::new(sleep(period), Some(period))
    }

    fn new(sleep: Sleep, period: Option<Duration>) -> Self {
        let sleep = Box::pin(sleep);
        Self { sleep, period }
    }
}

impl Future for Timer {
    type Output = Instant;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Instant> {
        ready!(self.sleep.as_mut().poll(context));
        if let Some(period) = self.period {
            self.sleep.set(sleep(period));
        }
        Poll::Ready(Instant::now())
    }
}
