<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;

final class SaturatedKey extends Workload
{
    private const SECONDS = 1.5;
    private const WORKERS = 32;

    public function title(): string
    {
        return 'Saturated key';
    }

    public function method(): string
    {
        return 'For ' . self::SECONDS . ' s, ' . self::WORKERS . ' processes run empty sections under one key '
            . 'without a pause. The least-served worker is at 0 if it never got the lock, at 1 if it had its share.';
    }

    public function rounds(): int
    {
        return 3;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $run = Contention::run($contender, self::WORKERS, self::SECONDS * $scale, hold: 0, meanAway: 0);

        return (new Measurement())
            ->with(Metric::Sections, $run->sectionsPerSecond())
            ->with(Metric::LeastServed, fdiv(min($run->served) * self::WORKERS, array_sum($run->served)));
    }
}
