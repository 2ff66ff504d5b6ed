<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Statistics;
use DistLock\Support\Clock;

/** The outcome of workers competing for one key for a fixed time. */
final class Contention
{
    /**
     * @param list<int> $served each worker's sections within the time
     * @param list<float> $waits every wait, also those that ended after the time
     */
    private function __construct(
        public readonly array $served,
        private readonly array $waits,
        private readonly float $seconds,
    ) {
    }

    /** Between sections a worker is away for an exponentially distributed time. */
    public static function run(Contender $contender, int $workers, float $seconds, float $hold, float $meanAway): self
    {
        $job = static function (int $worker, float $start) use ($contender, $seconds, $hold, $meanAway): array {
            $work = static function () use ($hold): void {
                Clock::sleep($hold);
            };
            $sections = [];
            while (true) {
                Clock::sleep(-$meanAway * log(mt_rand(1, mt_getrandmax()) / mt_getrandmax()));
                if (Clock::now() >= $start + $seconds) {
                    return [$start + $seconds, $sections];
                }
                $sections[] = Section::record($contender, 'contended', $work);
            }
        };

        $served = [];
        $all = [];
        foreach (Workers::run($contender, $workers, $job) as [$end, $sections]) {
            $served[] = count(array_filter($sections, static fn (Section $section): bool => $section->entered < $end));
            $all = [...$all, ...$sections];
        }
        Section::assertExclusive($contender, $all);
        $waits = array_map(static fn (Section $section): float => $section->entered - $section->asked, $all);

        return new self($served, $waits, $seconds);
    }

    public function sectionsPerSecond(): float
    {
        return array_sum($this->served) / $this->seconds;
    }

    public function p99WaitMilliseconds(): float
    {
        return 1e3 * Statistics::percentile($this->waits, 99);
    }
}
