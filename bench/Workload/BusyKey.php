<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Statistics;

final class BusyKey extends Workload
{
    private const SECONDS = 2;

    public function title(): string
    {
        return 'Busy key';
    }

    public function method(): string
    {
        return 'For ' . self::SECONDS . ' s, 16 processes each hold one key for 1 ms, then stay away for a random time '
            . "of 10 ms on average. Jain's fairness is 1 when all complete as many sections.";
    }

    public function rounds(): int
    {
        return 3;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $run = Contention::run($contender, workers: 16, seconds: self::SECONDS * $scale, hold: 0.001, meanAway: 0.01);

        return (new Measurement())
            ->with(Metric::Sections, $run->sectionsPerSecond())
            ->with(Metric::SlowWait, $run->p99WaitMilliseconds())
            ->with(Metric::Fairness, Statistics::fairness($run->served));
    }
}
