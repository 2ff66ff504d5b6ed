<?php

/**
 * Start this on several hosts. One leads; if it dies, the next takes over within a lease.
 *
 *     php examples/leader.php [SECONDS]
 */

declare(strict_types=1);

$end = microtime(true) + (int) ($argv[1] ?? 60);

$lead = function (DistLock $lock) use ($end): void {
    echo "Leading in term {$lock->fence()}\n";
    while (microtime(true) < $end) {
        usleep(50_000); // the leader's work
    }
};

while (microtime(true) < $end) {
    try {
        (new DistLock('leader:scheduler', wait: INF))->synchronized($lead);
    } catch (DistLock\LockLostException) {
        echo "Stepped down\n";
    } catch (DistLock\StoreException) {
        sleep(1);
    }
}
