<?php

declare(strict_types=1);

namespace DistLock\Bridge;

/**
 * Fits the names and durations that frameworks allow to those that the extension takes.
 *
 * @internal
 */
final class Limits
{
    private const LONGEST_KEY = 1024;
    private const LONGEST_OWNER = 255;
    private const SHORTEST_TTL = 0.05;
    private const LONGEST_TTL = 366 * 86_400;

    public static function key(string $name): string
    {
        return self::fit($name, self::LONGEST_KEY);
    }

    public static function owner(string $name): string
    {
        return self::fit($name, self::LONGEST_OWNER);
    }

    /** Never less than was asked for, since a hold that ends early lets a second holder in. */
    public static function ttl(float $seconds): float
    {
        return $seconds > self::LONGEST_TTL ? INF : max($seconds, self::SHORTEST_TTL);
    }

    /** The result is a stored format: two versions that differ here would not exclude each other. */
    private static function fit(string $name, int $longest): string
    {
        if ($name !== '' && strlen($name) <= $longest) {
            return $name;
        }
        $digest = '#' . hash('sha256', $name);

        return substr($name, 0, $longest - strlen($digest)) . $digest;
    }
}
