use std::time::Duration;

const FIRST: Duration = Duration::from_millis(2);
const LONGEST: Duration = Duration::from_millis(100);

/// Pauses that double up to a limit, with jitter so that clients do not move in step.
pub struct Backoff {
    ceiling: Duration,
    limit: Duration,
}

impl Backoff {
    pub fn up_to(limit: Duration) -> Self {
        Self {
            ceiling: FIRST,
            limit: limit.clamp(FIRST, LONGEST),
        }
    }

    pub fn next_pause(&mut self) -> Duration {
        // Not a thread's own generator, whose state forked children would share.
        let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
        let jitter = f64::from(random as u16) / f64::from(u16::MAX);
        let pause = self.ceiling.mul_f64(0.5 + jitter / 2.0);
        self.ceiling = self.limit.min(self.ceiling * 2);
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_the_limit_and_vary() {
        let mut backoff = Backoff::up_to(Duration::from_secs(5));
        let pauses: Vec<_> = (0..30).map(|_| backoff.next_pause()).collect();
        assert!(pauses[0] <= FIRST);
        assert!(
            pauses[10..]
                .iter()
                .all(|pause| (LONGEST / 2..=LONGEST).contains(pause))
        );
        assert!(pauses[10..].iter().any(|pause| *pause != pauses[10]));
    }
}
