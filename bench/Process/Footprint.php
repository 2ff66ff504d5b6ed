<?php

declare(strict_types=1);

namespace DistLock\Bench\Process;

use RuntimeException;

/** What a process uses, by the kernel's count. */
final class Footprint
{
    public static function residentKilobytes(int|string $pid = 'self'): int
    {
        return self::kilobytes($pid, 'Rss');
    }

    /** The pages that no other process maps. */
    public static function privateKilobytes(int $pid): int
    {
        return self::kilobytes($pid, 'Private_Clean') + self::kilobytes($pid, 'Private_Dirty');
    }

    /** Of all threads of this process. */
    public static function cpuSeconds(): float
    {
        /** @var array<string, int> $usage */
        $usage = getrusage();

        return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
            + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
    }

    /** The CPU time of another process's main thread. */
    public static function threadSeconds(int $pid): float
    {
        return (int) file_get_contents("/proc/$pid/schedstat") / 1e9;
    }

    private static function kilobytes(int|string $pid, string $field): int
    {
        if (preg_match("/^$field:\s*(\d+)/m", (string) file_get_contents("/proc/$pid/smaps_rollup"), $match) !== 1) {
            throw new RuntimeException("/proc/$pid/smaps_rollup shows no $field");
        }

        return (int) $match[1];
    }
}
