<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

/** The ways in which fixtures/way-out.php can end, each with its exit status. */
final class WaysOut
{
    /** @return array<string, array{string, int}> */
    public static function all(): array
    {
        return [
            'exit' => ['exit', 3],
            'no release' => ['no release', 0],
            'an uncaught exception' => ['exception', 255],
            'a fatal error' => ['fatal', 255],
            'memory_limit' => ['memory', 255],
            'max_execution_time' => ['time', 255],
            'a fatal error in a Fiber' => ['fatal in fiber', 255],
            'a fatal error beside a suspended section' => ['fatal beside fiber', 255],
            'a section left suspended' => ['suspended', 0],
            'an acquire in a shutdown function' => ['shutdown function', 0],
            'an acquire in a late destructor' => ['destructor', 0],
        ];
    }
}
