<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Channel;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Statistics;
use DistLock\Support\Clock;

final class HandOff extends Workload
{
    // The pairs sleep nearly all of the time, so they can run side by side.
    private const PAIRS = 5;
    private const SAMPLES_PER_PAIR = 7;

    public function title(): string
    {
        return 'Hand-off';
    }

    public function method(): string
    {
        return 'One process holds a key for 20 to 120 ms while another waits. A sample is the time from the end of the '
            . "holder's section to the start of the waiter's; a round takes "
            . self::PAIRS * self::SAMPLES_PER_PAIR . ' from ' . self::PAIRS . ' such pairs.';
    }

    public function rounds(): int
    {
        return 3;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $samples = (int) ceil(self::SAMPLES_PER_PAIR * $scale);
        $holds = array_chunk(self::holds(self::PAIRS * $samples), max(1, $samples));
        $channels = array_map(static fn (): array => Channel::pair(timeout: 60), $holds);

        $job = static function (int $worker) use ($contender, $holds, $channels): array {
            $pair = intdiv($worker, 2);
            $partner = $channels[$pair][$worker % 2];

            return array_map(
                static fn (float $hold): Section => $worker % 2 === 0
                    ? self::hold($contender, "pair:$pair", $partner, $hold)
                    : self::wait($contender, "pair:$pair", $partner),
                $holds[$pair],
            );
        };

        $gaps = [];
        foreach (array_chunk(Workers::run($contender, 2 * self::PAIRS, $job), 2) as [$held, $waited]) {
            Section::assertExclusive($contender, [...$held, ...$waited]);
            foreach ($held as $sample => $section) {
                $gaps[] = 1e3 * ($waited[$sample]->entered - $section->left);
            }
        }

        return (new Measurement())
            ->with(Metric::HandOff, Statistics::median($gaps))
            ->with(Metric::SlowHandOff, Statistics::percentile($gaps, 90));
    }

    /**
     * Evenly spread, so that a release meets a polling waiter at every phase of its sleep.
     *
     * @return list<float>
     */
    private static function holds(int $count): array
    {
        $holds = array_map(static fn (int $step): float => 0.02 + 0.1 * ($step - 0.5) / $count, range(1, $count));
        shuffle($holds);

        return $holds;
    }

    private static function hold(Contender $contender, string $key, Channel $waiter, float $seconds): Section
    {
        $section = Section::record($contender, $key, static function () use ($waiter, $seconds): void {
            $waiter->send();
            Clock::sleep($seconds);
        });
        $waiter->receive();

        return $section;
    }

    private static function wait(Contender $contender, string $key, Channel $holder): Section
    {
        $holder->receive();
        $section = Section::record($contender, $key, static fn (): bool => true);
        $holder->send();

        return $section;
    }
}
