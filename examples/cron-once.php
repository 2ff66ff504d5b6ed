<?php

/**
 * A job that every host starts each minute, and that only one of them runs.
 *
 * A lock would be free again when the job ends, and a host that starts a second later would run it
 * too. So the job takes a lease on its minute, and leaves that to expire.
 *
 *     php examples/cron-once.php [MINUTE]
 */

declare(strict_types=1);

$minute = $argv[1] ?? gmdate('Y-m-d H:i');

if ((new DistLock\Lease("cron:report:$minute", ttl: 300))->tryAcquire()) {
    echo "Sent the report for $minute\n";
} else {
    echo "Another host has $minute\n";
}
