groups:
  - name: distlock
    rules:
      - alert: LockLost
        expr: increase(lock_lost_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A hold ended before its release. PHP's error log names the key.
      - alert: LockStoreFailing
        expr: rate(lock_store_errors_total[5m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The lock store is unreachable or refuses requests.
      - alert: LockTimeouts
        expr: rate(lock_acquire_failures_total{reason="timeout"}[5m]) > 0.01 * rate(lock_grants_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one wait in a hundred runs out.
      - alert: LockWaitsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(lock_wait_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The slowest hundredth of waits takes over a second.
      - alert: LockWaitersPilingUp
        expr: lock_waiters > 20
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Waiters tie up workers. Set the threshold to a part of pm.max_children.
