<?php

/** A cron job that skips its turn while an earlier run, on any host, is still going. */

declare(strict_types=1);

// maxHold frees the lock from a run that hangs.
echo (new DistLock('cron:import', maxHold: 3600))->trySynchronized(
    function (): string {
        usleep(200_000); // the import

        return 'Imported';
    },
    busy: fn (): string => 'Skipped: the last run is still going',
), "\n";
