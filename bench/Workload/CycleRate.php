<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Target\Target;
use DistLock\Support\Clock;

/** Free keys for a fixed time, for contenders that use several servers or differ in their stores. */
final class CycleRate extends Workload
{
    /** @param list<Target> $targets */
    public function __construct(private readonly float $seconds, private readonly int $rounds, array $targets)
    {
        parent::__construct($targets);
    }

    public function title(): string
    {
        return 'Free keys';
    }

    public function method(): string
    {
        return "One process runs an empty section under one new key after another for $this->seconds s.";
    }

    public function rounds(): int
    {
        return $this->rounds;
    }

    public function admits(Contender $contender): bool
    {
        return true;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        return Workers::run($contender, 1, function () use ($contender, $scale): Measurement {
            $start = Clock::now();
            $cycles = 0;
            do {
                $contender->synchronized('order:' . ++$cycles, static fn (): bool => true);
                $elapsed = Clock::now() - $start;
            } while ($elapsed < $this->seconds * $scale);

            return (new Measurement())->with(Metric::Cycles, $cycles / $elapsed);
        })[0];
    }
}
