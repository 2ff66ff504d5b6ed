<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use Closure;
use DistLock\Bench\Contender\Contender;
use DistLock\Support\Clock;
use RuntimeException;

/** When a worker asked for a lock, entered its section and left it. */
final class Section
{
    private function __construct(
        public readonly float $asked,
        public readonly float $entered,
        public readonly float $left,
    ) {
    }

    public static function record(Contender $contender, string $key, Closure $work): self
    {
        $entered = $left = NAN;
        $asked = Clock::now();
        $contender->synchronized($key, static function () use ($work, &$entered, &$left): void {
            $entered = Clock::now();
            $work();
            $left = Clock::now();
        });

        return new self($asked, $entered, $left);
    }

    /**
     * A lock that lets two in at once would be fast for the wrong reason.
     *
     * @param list<self> $sections all those of one key
     */
    public static function assertExclusive(Contender $contender, array $sections): void
    {
        usort($sections, static fn (self $one, self $other): int => $one->entered <=> $other->entered);
        $freeSince = -INF;
        foreach ($sections as $section) {
            if (is_nan($section->entered) || $section->entered < $freeSince) {
                throw new RuntimeException("{$contender->name()} skipped a section or ran two at once");
            }
            $freeSince = $section->left;
        }
    }
}
