<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use DistLock\Support\Clock;
use DistLock\Torture\Check\Interruption;
use DistLock\Torture\History\FencedCounter;
use DistLock\Torture\History\Journal;
use DistLock\Torture\History\Mode;
use DistLock\Torture\History\Section;

/** What runs under the lock. An interruption can end it at any line. */
final class Work
{
    public const RECORDED_STEPS = 2 * Interruption::TOLERATED_STEPS;
    private const LONG = 0.1;

    public function __construct(private readonly Journal $journal, private readonly string $directory)
    {
    }

    public static function end(string $directory): void
    {
        touch("$directory/over");
    }

    public static function isOver(string $directory): bool
    {
        return file_exists("$directory/over");
    }

    /** @param non-empty-list<string> $keys */
    public function perform(Section $section, array $keys, Hold $hold, float $duration): void
    {
        $section->start = Clock::now();
        $section->fences = array_combine($keys, array_map($hold->fence, $keys));
        $this->journal->write($section);

        $counter = $section->kind->mode() === Mode::Exclusive ? new FencedCounter($this->directory, $keys[0]) : null;
        $fence = $section->fences[$keys[0]];
        $value = $counter?->read($fence);
        if ($duration < self::LONG) {
            Clock::sleep($duration);
        } elseif ($section->kind->isInterruptible()) {
            $this->runBlindly($section, $section->start + $duration);
        } else {
            $this->runWhileHeld($section, $hold, $section->start + $duration);
        }
        // It writes without asking the lock, as a holder does that is paused just after asking.
        $section->wasRefused = $counter !== null && ($value === null || !$counter->write($fence, $value + 1));

        self::noteIfHeld($section, $hold);
        $section->end = Clock::now();
    }

    /** Only an interruption tells this loop of a loss. */
    private function runBlindly(Section $section, float $until): void
    {
        $pid = (int) getmypid();
        $threads = array_diff(glob("/proc/$pid/task/*/stat") ?: [], ["/proc/$pid/task/$pid/stat"]);
        $isAwake = static fn (string $stat): bool => !str_contains((string) @file_get_contents($stat), ') S ');
        while (($now = Clock::now()) < $until && !self::isOver($this->directory)) {
            if (array_filter($threads, $isAwake) === []) {
                $section->steps[] = $now;
            }
            usleep(1000);
        }
    }

    private function runWhileHeld(Section $section, Hold $hold, float $until): void
    {
        while (Clock::now() < $until && !self::isOver($this->directory) && self::noteIfHeld($section, $hold)) {
            usleep(2000);
        }
    }

    private static function noteIfHeld(Section $section, Hold $hold): bool
    {
        $now = Clock::now();
        $isHeld = ($hold->isHeld)();
        $section->lastHeld = $isHeld ? $now : $section->lastHeld;

        return $isHeld;
    }
}
