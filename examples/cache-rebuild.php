<?php

/**
 * Many requests miss the cache at once. One rebuilds the entry, and the others wait for it.
 *
 *     php examples/cache-rebuild.php DIRECTORY
 */

declare(strict_types=1);

// Stands for your cache.
$entry = ($argv[1] ?? sys_get_temp_dir()) . '/front-page.cache';
$cached = fn (): ?string => is_file($entry) ? (string) file_get_contents($entry) : null;

$rebuild = function () use ($entry): string {
    echo "Rebuilding\n";
    usleep(200_000); // the slow query
    file_put_contents("$entry.new", 'The front page');
    rename("$entry.new", $entry);

    return 'The front page';
};

// The second look is under the lock: whoever had it before may have done the work.
echo $cached() ?? (new DistLock('cache:front-page'))->synchronized(fn (): string => $cached() ?? $rebuild()), "\n";
