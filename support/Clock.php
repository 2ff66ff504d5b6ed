<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** The monotonic clock in seconds. Its readings compare across the processes of one host. */
final class Clock
{
    public static function now(): float
    {
        return hrtime(true) / 1e9;
    }

    /** Sleeps the whole time, even if signals arrive. */
    public static function sleep(float $seconds): void
    {
        $end = self::now() + $seconds;
        while (($left = $end - self::now()) > 0) {
            usleep(max(1, (int) ($left * 1e6)));
        }
    }

    /**
     * @param callable(): bool $condition
     * @param string $what completes "waiting for ..."
     */
    public static function waitUntil(callable $condition, string $what, float $timeout = 10.0): void
    {
        $deadline = self::now() + $timeout;
        while (!$condition()) {
            if (self::now() > $deadline) {
                throw new RuntimeException("Gave up after $timeout s of waiting for $what");
            }
            usleep(2000);
        }
    }
}
