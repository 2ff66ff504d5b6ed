<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use Illuminate\Support\Facades\Redis;

/** How jobs and tasks in other processes talk to the test. */
final class Journal
{
    public static function write(string $entry): void
    {
        Redis::rpush('journal', $entry);
    }

    /** @return list<string> */
    public static function read(): array
    {
        return Redis::lrange('journal', 0, -1);
    }

    /** Stays until resume(). */
    public static function pause(): void
    {
        self::write('started');
        while (!Redis::lpop('resume')) {
            usleep(10_000);
        }
        self::write('finished');
    }

    public static function resume(): void
    {
        Redis::rpush('resume', '1');
    }
}
