//! The pause before a request is tried again.

use std::time::Duration;

use uuid::Uuid;

const FIRST: Duration = Duration::from_millis(2);
const LONGEST: Duration = Duration::from_millis(100);

/// Doubles with each earlier pause up to a limit, with jitter so that clients do not move in step.
pub fn pause(earlier_pauses: u32, limit: Duration) -> Duration {
    let ceiling = (FIRST * (1 << earlier_pauses.min(16))).min(limit.clamp(FIRST, LONGEST));
    // From the kernel: forked children would share the state of a generator.
    let [random, ..] = Uuid::new_v4().into_bytes();
    ceiling / 2 + ceiling * u32::from(random) / 512
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_the_limit_and_vary() {
        let pauses: Vec<_> = (0..40)
            .map(|earlier| pause(earlier, Duration::MAX))
            .collect();
        assert!(pauses[0] <= FIRST);
        assert!(
            pauses[10..]
                .iter()
                .all(|it| (LONGEST / 2..=LONGEST).contains(it))
        );
        assert!(pauses[10..].iter().any(|it| *it != pauses[10]));
    }
}
