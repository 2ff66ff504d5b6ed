<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

use Generator;

/**
 * A holder that runs PHP code, and never asks its lock, is stopped before its successor begins.
 *
 * No lock can stop a holder that is frozen, or whose watchdog is waiting for a processor. So the
 * measure is not the time at which it stopped, but the steps that it took while the watchdog slept.
 */
final class Interruption
{
    /** A virtual machine's host can make a sleeping thread's timer late, and nothing here would show it. */
    public const TOLERATED_STEPS = 25;

    /** @return Generator<int, Violation> */
    public static function check(Timeline $timeline): Generator
    {
        foreach (self::lateSteps($timeline) as $index => $count) {
            if ($count > self::TOLERATED_STEPS) {
                $pair = array_filter([$timeline->sections[$index], $timeline->successorOf($index)]);
                yield $timeline->violation(Rule::RanOn, ...$pair);
            }
        }
    }

    /** @return array<int, int> for the index of each section that took steps: how many came after its successor began */
    public static function lateSteps(Timeline $timeline): array
    {
        $counts = [];
        foreach ($timeline->sections as $index => $section) {
            if ($section->steps !== []) {
                $limit = $timeline->successorOf($index)->start ?? INF;
                $counts[$index] = count(array_filter($section->steps, static fn (float $it): bool => $it > $limit));
            }
        }

        return $counts;
    }
}
